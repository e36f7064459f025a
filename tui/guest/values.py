"""A launch's arguments as JSON, and the objects that stand in for them when compiling.

Numbers, text, booleans and None are themselves. Anything else is a table with one of these keys:
`pointer` or `scalar` with a type, `dtype`, `function`, `items`, `descriptor`, or `opaque`.
"""

import importlib
import math
import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import triton.language as tl

_ALIGNMENT = 16
_PRINTED_LENGTH = 60


def element_type(name: str) -> Any:
    return tl.int1 if name in ("i1", "u1") else tl.dtype(_spelled_out(name))


def _spelled_out(name: str) -> str:
    whole = {"i": "int", "u": "uint"}.get(name[0])
    return whole + name[1:] if whole and name[1:].isdigit() else name


class Pointer:
    """A tensor as Triton's launcher, and most heuristics, see it."""

    def __init__(self, value: dict[str, Any]) -> None:
        self.dtype, self._offset = element_type(value["pointer"]), value.get("offset", 0)
        self.device = SimpleNamespace(type="cuda", index=0)
        if "shape" in value:
            self.shape, strides = tuple(value["shape"]), tuple(value["strides"])
            self.ndim = len(self.shape)
            self.size = lambda axis=None: self.shape if axis is None else self.shape[axis]
            self.stride = lambda axis=None: strides if axis is None else strides[axis]
            self.numel = lambda: math.prod(self.shape)

    def data_ptr(self) -> int:
        return int((1 << 32) + self._offset)

    def ptr_range(self) -> int:
        return 0

    def element_size(self) -> int:
        return int(max(self.dtype.primitive_bitwidth // 8, 1))

    def zero_(self) -> None:
        """A configuration's hook may clear an output."""


def stand_in(value: Any, module: ModuleType) -> Any:
    if not isinstance(value, dict):
        return value
    if "pointer" in value:
        return Pointer(value)
    if "scalar" in value:  # known only by its type, and by whether 16 divides it
        is_whole = value["scalar"][0] in "iu"
        usual = _ALIGNMENT + (not value.get("is_aligned")) if is_whole else 0.5
        is_true = not is_whole or (value.get("value", 1) % _ALIGNMENT == 0) == value["is_aligned"]
        return value["value"] if is_true and value.get("value", 1) != 1 else usual
    if "float" in value:
        return float(value["float"])
    if "dtype" in value:
        return element_type(value["dtype"])
    if "function" in value:
        home, _, name = value["function"].rpartition(":")
        return getattr(importlib.import_module(home) if home else module, name)
    if "items" in value:
        return tuple(stand_in(item, module) for item in value["items"])
    if "descriptor" in value:
        from triton.tools.tensor_descriptor import TensorDescriptor

        base = Pointer(value["descriptor"])
        return TensorDescriptor(base, value["shape"], value["strides"], value["block"])
    raise TypeError(f"{value['opaque']} cannot be passed again. Open the capture itself")


def described(argument: Any, home: str) -> Any:
    """Describe an argument of a kernel that is defined in the module `home`."""
    from triton.runtime.jit import mangle_type

    if isinstance(argument, tl.constexpr):
        argument = argument.value
    if isinstance(argument, float) and not math.isfinite(argument):
        return {"float": str(argument)}
    if argument is None or type(argument) in (bool, int, float, str):
        return argument
    if isinstance(argument, tl.dtype):
        return {"dtype": argument.name}
    if isinstance(argument, tuple) and not hasattr(argument, "_fields"):
        return {"items": [described(item, home) for item in argument]}
    if hasattr(argument, "data_ptr"):
        found = {"pointer": mangle_type(argument)[1:], "offset": argument.data_ptr() % _ALIGNMENT}
        if hasattr(argument, "shape") and hasattr(argument, "stride"):
            return {**found, "shape": list(argument.shape), "strides": list(argument.stride())}
        return found
    if type(argument).__module__ == "triton.tools.tensor_descriptor":
        sizes = argument.shape, argument.strides, argument.block_shape
        lists = zip(("shape", "strides", "block"), map(list, sizes), strict=True)
        return {"descriptor": described(argument.base, home), **dict(lists)}
    if hasattr(argument, "cache_key") and argument.__module__ in sys.modules:
        where = "" if argument.__module__ == home else argument.__module__
        return {"function": f"{where}:{argument.__name__}"}
    return {"opaque": repr(argument)[:_PRINTED_LENGTH]}
