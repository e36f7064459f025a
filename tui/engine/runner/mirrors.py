"""Copies of a caller's arrays that lie as the arrays do: strides, overlaps and alignment."""

from collections.abc import Iterator, Mapping
from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tui.engine.base.errors import InputError
from tui.engine.devices.foreign_arrays import ForeignArray, read_bytes, write_bytes
from tui.engine.devices.launch import Array
from tui.engine.spec.element_types import TYPES, DType, dtype_of
from tui.engine.spec.fills import MOST_BYTES

_WIDEST_ACCESS = 16  # bytes. A view that is not aligned to it makes a float4 fault
_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}


def element_type(array: ForeignArray) -> DType:
    """A struct, or a float of 8 bits, is taken as its bytes."""
    name = _PARTS.get(array.type_name, array.type_name)
    return dtype_of(name if name in TYPES else "uint8")


class Mirror:
    """One buffer, for arrays that overlap. It is named after the first of them."""

    def __init__(self, arrays: Mapping[str, ForeignArray], keeps_alignment: bool = True) -> None:
        self.arrays = arrays
        self.name, first = next(iter(arrays.items()))
        self._gpu, kind = first.gpu, element_type(first)
        self._start = min(array.start for array in arrays.values())
        size = max(array.end for array in arrays.values()) - self._start
        if size > MOST_BYTES:
            raise InputError(f"`{self.name}` spans over {MOST_BYTES >> 30} GiB.")
        lead = self._start % _WIDEST_ACCESS if keeps_alignment else 0
        self._origin, self._theirs = self._start - lead, slice(lead, lead + size)
        self.values: Array = np.zeros(-(-(lead + size) // kind.itemsize), kind)
        read_bytes(self._start, _bytes_of(self.values)[self._theirs], self._gpu)
        self.is_plain = len(arrays) == 1 and first.is_dense and not lead

    def offset_of(self, name: str) -> int:
        return self.arrays[name].address - self._origin

    def complaint(self, after: Array) -> str:
        """Say if the kernel changed a byte that the caller did not give it to change."""
        if self.is_plain and self.arrays[self.name].is_writable:
            return ""
        changed = _bytes_of(after) != _bytes_of(self.values)
        for name in (name for name, array in self.arrays.items() if array.is_writable):
            self._elements_in(changed, name)[...] = False
        if not changed.any():
            return ""
        for name in self.arrays:
            if self._elements_in(changed, name).any():
                return f"The kernel writes to `{name}`, which is read-only."
        offset, array = int(changed.argmax()) - self.offset_of(self.name), self.arrays[self.name]
        offset -= offset % array.item_bytes
        why = "" if array.is_dense else f" It is a view, with strides of {array.strides} bytes."
        return (
            f"The kernel writes at offset {offset} of `{self.name}`, where it has no element.{why}"
        )

    def _elements_in(self, of_bytes: Array, name: str) -> Array:
        array, start = self.arrays[name], of_bytes[self.offset_of(name) :]
        return as_strided(start, (*array.shape, array.item_bytes), (*array.strides, 1))

    def write_back(self, after: Array) -> None:
        if any(array.is_writable for array in self.arrays.values()):
            write_bytes(self._start, _bytes_of(after)[self._theirs], self._gpu)


def _bytes_of(values: Array) -> Array:
    return values.reshape(-1).view(np.uint8)


def mirrors_of(arrays: Mapping[str, ForeignArray]) -> Iterator[Mirror]:
    """Empty arrays have none."""
    groups: list[list[str]] = []
    filled = (name for name, array in arrays.items() if prod(array.shape))
    reach = (-2, 0)
    for name in sorted(filled, key=lambda name: _place(arrays[name], arrays[name].start)):
        array = arrays[name]
        if _place(array, array.start) >= reach:
            groups.append([])
        groups[-1].append(name)
        reach = max(reach, _place(array, array.end))
    for group in groups:
        yield Mirror({name: array for name, array in arrays.items() if name in group})


def _place(array: ForeignArray, address: int) -> tuple[int, int]:
    return -1 if array.gpu is None else array.gpu, address
