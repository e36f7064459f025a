"""bfloat16 for Triton's interpreter, which keeps it as integers and would compute on those."""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter


def _is_narrow(handle: Any) -> bool:
    return isinstance(handle, interpreter.TensorHandle) and handle.dtype.scalar == tl.bfloat16


def _widened(handle: Any) -> Any:
    if not _is_narrow(handle):
        return handle
    values = (handle.data.astype(np.uint32) << 16).view(np.float32)
    return interpreter.TensorHandle(values, tl.float32)


def _narrowed(values: Any) -> Any:
    """Round to the nearest, and a tie to the even one."""
    floats = np.asarray(values, np.float32)
    bits = floats.view(np.uint32).astype(np.uint64)
    rounded = np.where(np.isnan(floats), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
    return interpreter.TensorHandle(rounded.astype(np.uint16), tl.bfloat16)


def _in_floats(operation: Callable[..., Any], gives_its_type: bool) -> Callable[..., Any]:
    def computed(*arguments: Any) -> Any:
        if not any(map(_is_narrow, arguments)):
            return operation(*arguments)
        result = operation(*map(_widened, arguments))
        is_float = result.data.dtype.kind == "f"
        return _narrowed(result.data) if gives_its_type and is_float else result

    return computed


def teach(builder: Any) -> None:
    for name in ("binary_op", "unary_op", "create_fabs", "create_fma", "create_clampf"):
        setattr(builder, name, _in_floats(getattr(builder, name), gives_its_type=True))
    builder.create_dot = _in_floats(builder.create_dot, gives_its_type=False)
    builder.get_bf16 = lambda value: _narrowed([value])
    cast, reduce = builder.cast_impl, interpreter.ReduceOps.apply

    def cast_impl(handle: Any, kind: Any) -> Any:
        wide = _widened(handle)
        return _narrowed(wide.data) if kind.scalar == tl.bfloat16 else cast(wide, kind)

    def apply(own: Any, inputs: Any) -> Any:
        tensors = inputs if isinstance(inputs, tuple) else (inputs,)
        if any(_is_narrow(getattr(tensor, "handle", None)) for tensor in tensors):
            raise NotImplementedError("a reduction of bfloat16, which is not cast to float32")
        return reduce(own, inputs)

    builder.cast_impl = cast_impl
    interpreter.ReduceOps.apply = interpreter.ScanOps.apply = apply
