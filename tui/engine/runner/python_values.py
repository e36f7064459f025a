"""A caller's Python values as a kernel's arguments."""

import ctypes
from collections.abc import Collection, Mapping, Sequence
from math import prod
from numbers import Real
from typing import Any

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.words import counted
from tui.engine.cpp.declared_types import variable_type
from tui.engine.dataflow.parameters import Declared
from tui.engine.devices.foreign_arrays import ForeignArray, foreign_array, is_array
from tui.engine.devices.launch import Argument, Array, Buffers
from tui.engine.runner.builds import Compiled
from tui.engine.runner.mirrors import Mirror, element_type, mirrors_of
from tui.engine.runner.signatures import check_arguments, with_symbols
from tui.engine.spec.cases import Arg
from tui.engine.spec.element_types import cuda_type, is_float
from tui.engine.spec.fills import scalar_of, unwritten

_NULL = np.zeros((), np.uint64)


class Given:
    """The arguments of one launch, and the way back into the caller's arrays."""

    def __init__(
        self,
        built: Compiled,
        values: Sequence[object],
        outputs: Collection[object],
        symbols: Mapping[str, object],
    ) -> None:
        if len(values) != len(wanted := built.parameters):
            texts = ", ".join(parameter.text or parameter.type_text for parameter in wanted)
            takes = f"{counted(len(wanted), 'argument')} ({texts})"
            raise InputError(f"`{built.kernel.name}` takes {takes}, and was given {len(values)}.")
        if not {*map(id, outputs)} <= {*map(id, filter(is_array, values))}:
            raise InputError("Each of `outputs` must be one of the arrays among the arguments.")
        names = [parameter.name or f"argument_{parameter.position + 1}" for parameter in wanted]
        given = [*map(_named, names, values, wanted)]
        arrays = {name: value for name, value in given if isinstance(value, ForeignArray)}
        self._mirrors = [*mirrors_of(arrays)]
        self._outputs = {n for n, v in zip(names, values, strict=True) if id(v) in map(id, outputs)}
        # A pointer into another's buffer has no type by the time that the runner checks it.
        list(check_arguments(built, [_as_typed(name, value) for name, value in given]))
        self.arguments = [self._argument(name, value) for name, value in given]
        for name, value in symbols.items():
            self._add_symbol(built, name, value)

    @property
    def args(self) -> list[Arg]:
        """The buffers as a spec would have them, where one with no fill must be written."""
        return [
            Arg(
                name,
                values.dtype.name,
                shape=values.size,
                fill=None if name in self._outputs else 0,
            )
            for name, binding, values, *_ in self.arguments
            if binding == "buffer"
        ]

    def _argument(self, name: str, value: "ForeignArray | Array") -> Argument:
        if not isinstance(value, ForeignArray):
            return Argument(name, "value", value)
        mirror = next((mirror for mirror in self._mirrors if name in mirror.arrays), None)
        if mirror is None:
            return Argument(name, "value", _NULL)
        if name in self._outputs and not (mirror.is_plain and value.is_writable):
            needs = "writable, with no gaps, aligned to 16 bytes and apart from the other arrays"
            raise InputError(f"`{name}` is among the `outputs`, so must be {needs}.")
        offset, values = mirror.offset_of(name), mirror.values
        if name != mirror.name:
            return Argument(name, "value", _NULL, within=mirror.name, offset=offset)
        if name in self._outputs:
            blank = unwritten(values.dtype, values.shape)
            return Argument(name, "buffer", blank, is_output=True, offset=offset)
        return Argument(name, "buffer", values, offset=offset)

    def _add_symbol(self, built: Compiled, name: str, value: object) -> None:
        (found,) = with_symbols([Arg(name, bind="symbol")], built)
        label = f"::{name}"  # as a parameter may have its name
        try:
            if is_array(value):
                array = foreign_array(value)
                self._mirrors.append(mirror := _whole_mirror(label, array))
                values = mirror.values
            else:
                values = np.atleast_1d(
                    _scalar(value, variable_type(name.split("::")[-1], built.code))
                )
        except InputError as error:
            raise InputError(f"`{name}`: {error}") from error
        self.arguments.append(Argument(label, "symbol", values, symbol=found.symbol or name))

    def complaints(self, after: Buffers) -> list[str]:
        return [*filter(None, (mirror.complaint(after[mirror.name]) for mirror in self._mirrors))]

    def write_back(self, after: Buffers) -> None:
        for mirror in self._mirrors:
            mirror.write_back(after[mirror.name])


def _whole_mirror(name: str, array: ForeignArray) -> Mirror:
    if not (prod(array.shape) and array.start == array.address and array.is_dense):
        raise InputError("a variable takes a contiguous array that is not empty.")
    return Mirror({name: array}, keeps_alignment=False)


def _as_typed(name: str, value: "ForeignArray | Array") -> Argument:
    if isinstance(value, ForeignArray):
        return Argument(name, "buffer", np.zeros(1, element_type(value)))
    return Argument(name, "value", value)


def _named(name: str, value: Any, parameter: Declared) -> tuple[str, "ForeignArray | Array"]:
    is_by_value = parameter.place.size != 8 or parameter.is_pointer is False
    try:
        if is_array(value) and not isinstance(value, np.generic):
            is_number = cuda_type(parameter.type_text) and not parameter.is_pointer
            if not (is_by_value or is_number) or tuple(getattr(value, "shape", [1])):
                return name, foreign_array(value)
            value = value.item()  # as a reduction gives it
        if value is None:
            if is_by_value:
                raise InputError(f"None is a null pointer, and it is {parameter.type_text}.")
            return name, _NULL
        if parameter.is_pointer:
            raise InputError(f"a pointer takes an array or None, not {type(value).__name__}.")
        return name, _scalar(value, parameter.type_text)
    except InputError as error:
        raise InputError(f"`{name}`: {error}") from error


def _scalar(value: Any, type_text: str) -> Array:
    """Convert to the declared type. Where that is unknown, the value must have its own."""
    if isinstance(value, bytes | np.void | ctypes.Structure):
        return np.frombuffer(
            value.tobytes() if isinstance(value, np.void) else bytes(value), np.uint8
        )
    if known := cuda_type(type_text):
        plain = value.item() if isinstance(value, np.generic) else value
        if isinstance(plain, str) or not isinstance(plain, Real | Sequence):
            raise InputError(f"{type_text} takes a number, not {type(value).__name__}.")
        if isinstance(plain, float) and not is_float(known[0]):
            raise InputError(f"{type_text} takes a whole number, not {plain}.")
        given: Any = list(plain) if isinstance(plain, Sequence) else plain
        return scalar_of(Arg("", type_text, given), {})
    if isinstance(value, np.generic):
        return np.array(value)
    raise InputError(
        f"the type {type_text or 'of it'} is not known here. Give a NumPy scalar, as in "
        "numpy.int32(3), or for a struct a ctypes.Structure or its bytes."
    )
