"""An array of the caller's, from NumPy or through DLPack, where it lies in memory.

The capsule is read here, as `numpy.from_dlpack` refuses bfloat16 and a GPU's memory.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.devices.driver import call
from tui.engine.devices.launch import Array

_ON_HOST, _ON_GPU = (1, 3), (2, 13)  # plain or pinned; a device's or managed
_TYPE_NAMES = {0: "int{}", 1: "uint{}", 2: "float{}", 4: "bfloat{}", 5: "complex{}", 6: "bool"}
_READ_ONLY_OR_A_COPY = 0b11
_IMMUTABLE = ("jax", "jaxlib", "tensorflow")  # whose older capsules cannot say so


class _Tensor(ctypes.Structure):
    _fields_ = [
        *(("data", c_void_p), ("device_type", c_int32), ("device", c_int32), ("axes", c_int32)),
        *(("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)),
        *(("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)), ("offset", c_uint64)),
    ]


class _Versioned(ctypes.Structure):
    _fields_ = [
        *(("major", c_uint32), ("minor", c_uint32), ("manager", c_void_p), ("deleter", c_void_p)),
        *(("flags", c_uint64), ("tensor", _Tensor)),
    ]


_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass(frozen=True, eq=False)
class ForeignArray:
    owner: object  # keeps the memory
    address: int  # of its first element
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    type_name: str  # NumPy's, or empty for a struct or another type with no name here
    item_bytes: int
    is_writable: bool
    gpu: int | None = None  # whose memory it is in

    @property
    def start(self) -> int:
        return self.address + sum(min(reach, 0) for reach in self._reaches)

    @property
    def end(self) -> int:
        return self.address + sum(max(reach, 0) for reach in self._reaches) + self.item_bytes

    @property
    def _reaches(self) -> list[int]:
        return [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]

    @property
    def is_dense(self) -> bool:
        return self.end - self.start == prod(self.shape) * self.item_bytes


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or hasattr(value, "__dlpack__")


def foreign_array(value: Any) -> ForeignArray:
    if not isinstance(value, np.ndarray):
        return _from_dlpack(value)
    kind = value.dtype
    if kind.hasobject or kind.kind in "SUMm" or not kind.isnative:
        raise InputError(f"a kernel cannot read {kind}.")
    name = "" if kind.fields else kind.name
    facts = value.shape, value.strides, name, kind.itemsize, value.flags.writeable
    return ForeignArray(value, value.ctypes.data, *facts)


def _capsule_of(value: Any) -> object:
    plain = value.detach() if getattr(value, "requires_grad", False) else value
    try:
        try:
            return plain.__dlpack__(max_version=(1, 0))
        except TypeError:  # it is older than DLPack 1.0
            return plain.__dlpack__()
    except (BufferError, RuntimeError, ValueError) as error:
        raise InputError(f"its memory cannot be shared: {str(error).rstrip('.')}.") from error


def _from_dlpack(value: Any) -> ForeignArray:
    """The capsule is kept and never marked as consumed, so that it frees its own tensor."""
    capsule = _capsule_of(value)
    name = _name_of(capsule)
    is_writable = type(value).__module__.partition(".")[0] not in _IMMUTABLE
    if name == b"dltensor_versioned":
        managed = _Versioned.from_address(_pointer_in(capsule, name))
        if managed.major != 1:
            raise InputError(f"it comes in DLPack {managed.major}, and gpulens reads 1.")
        tensor, is_writable = (
            managed.tensor,
            is_writable and not managed.flags & _READ_ONLY_OR_A_COPY,
        )
    else:
        tensor = _Tensor.from_address(_pointer_in(capsule, name))
    if tensor.device_type not in (*_ON_HOST, *_ON_GPU):
        raise InputError("it is neither in the CPU's memory nor in a CUDA GPU's.")
    item_bytes, spare_bits = divmod(tensor.bits * tensor.lanes, 8)
    if spare_bits:
        raise InputError("its elements are not whole bytes. View it as uint8.")
    shape = tuple(tensor.shape[: tensor.axes])
    in_rows = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
    steps = tensor.strides[: tensor.axes] if tensor.strides else in_rows
    return ForeignArray(
        capsule,
        (tensor.data or 0) + tensor.offset,
        shape,
        tuple(step * item_bytes for step in steps),
        _TYPE_NAMES.get(tensor.code, "").format(tensor.bits),
        item_bytes,
        is_writable,
        tensor.device if tensor.device_type in _ON_GPU else None,
    )


def read_bytes(address: int, into: Array, gpu: int | None) -> None:
    if gpu is None:
        ctypes.memmove(into.ctypes.data, address, into.nbytes)
        return
    with _idle_context(gpu):
        call("cuMemcpyDtoH", into.ctypes.data, address, into.nbytes)


def write_bytes(address: int, values: Array, gpu: int | None) -> None:
    if gpu is None:
        ctypes.memmove(address, values.ctypes.data, values.nbytes)
        return
    with _idle_context(gpu):
        call("cuMemcpyHtoD", address, values.ctypes.data, values.nbytes)


@contextmanager
def _idle_context(gpu: int) -> Iterator[None]:
    """Enter the context that the caller's library uses, with all its streams done before and after.

    Only copies are made in it, so no kernel's fault can spoil it.
    """
    call("cuInit", 0)
    device = call("cuDeviceGet", gpu)
    call("cuCtxPushCurrent", call("cuDevicePrimaryCtxRetain", device))
    try:
        call("cuCtxSynchronize")
        yield
        call("cuCtxSynchronize")
    finally:
        call("cuCtxPopCurrent")
        call("cuDevicePrimaryCtxRelease", device)
