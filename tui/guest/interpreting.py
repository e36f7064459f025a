"""One launch in Triton's interpreter, on buffers that are files, with every access checked."""

import json
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from . import absent_gpu, bfloat16, loading
from .failures import causes_of, failure_of
from .values import Pointer, element_type, stand_in
from .variants import layers_of, variants_of

# The builder's methods that take addresses first, with what they do and where their mask is.
_ACCESSES = {
    "create_masked_load": ("reads", 1),
    "create_masked_store": ("writes", 2),
    "create_atomic_load": ("reads", 1),
    "create_atomic_store": ("writes", 2),
    "create_atomic_cas": ("updates", None),
    "create_atomic_rmw": ("updates", 2),
}
_GAP = 64 << 20  # bytes


class _FaultError(Exception):
    """The kernel's own, where any other error is something that the interpreter lacks."""


class _TimeoutError(Exception):
    pass


class _Buffer(Pointer):
    def __init__(self, name: str, value: dict[str, Any], path: Path) -> None:
        super().__init__(value)
        # In the middle of pages that are never touched, so that an overrun meets no other buffer.
        size = path.stat().st_size
        self.name, self.content = name, np.empty(size + 2 * _GAP, np.uint8)[_GAP : _GAP + size]
        self.content[:] = np.fromfile(path, np.uint8)
        self.start = self.content.ctypes.data

    def zero_(self) -> None:
        self.content[:] = 0


def main(request: dict[str, Any]) -> None:
    file, out = Path(request["file"]), Path(request["out"])
    absent_gpu.pretend(absent_gpu.Gpu(**request["gpu"]), lambda *arguments: None)
    module = loading.module_of(file, loading.open_project(file, Path(request["root"])))
    given = {name: stand_in(value, module) for name, value in request["given"].items()}
    buffers = [
        _Buffer(label, request["given"][name], out / f"{label}.bin")
        for name, label in request["buffers"].items()
    ]
    given.update(zip(request["buffers"], buffers, strict=True))
    result = {"kind": "done"}
    try:
        layers = layers_of(getattr(module, request["name"]))
        variant = variants_of(layers, given, {})[0]
        if variant.hook:
            variant.hook(dict(variant.arguments))
        arguments = {n: _passed(v, request["given"].get(n)) for n, v in variant.arguments.items()}
        _watch(buffers, request["order"])
        signal.signal(signal.SIGALRM, _time_out)
        signal.setitimer(signal.ITIMER_REAL, request["timeout_s"])
        with np.errstate(all="ignore"):
            layers[-1].run(grid=tuple(request["grid"]), warmup=False, **arguments)
    except Exception as error:
        result = {**failure_of(error), **_ending(list(causes_of(error))[-1])}
    signal.setitimer(signal.ITIMER_REAL, 0)
    for buffer in buffers:
        buffer.content.tofile(out / f"{buffer.name}.bin")
    (out / "result.json").write_text(json.dumps(result))


def _time_out(*arguments: object) -> None:
    raise _TimeoutError


def _ending(cause: BaseException) -> dict[str, str]:
    program = f"program {interpreter.interpreter_builder.grid_idx}"
    if isinstance(cause, _TimeoutError):
        return {"kind": "timeout", "message": f"{program} was still running"}
    if isinstance(cause, _FaultError):
        return {"kind": "fault", "message": f"{program} {cause}"}
    return {"kind": "unsupported"}


def _passed(argument: Any, described: Any) -> Any:
    """Make the interpreter's own value, as it would copy a tensor through PyTorch."""
    if isinstance(argument, _Buffer):
        kind = tl.pointer_type(argument.dtype)
        return tl.tensor(
            interpreter.TensorHandle(np.array([argument.start], np.uint64), kind), kind
        )
    if isinstance(described, dict) and described.get("scalar", "bf16") != "bf16":
        kind = element_type(described["scalar"])
        values = np.array([described["value"]], interpreter._get_np_dtype(kind))
        return tl.tensor(interpreter.TensorHandle(values, kind), kind)
    return argument


def _watch(buffers: list[_Buffer], order: list[int] | None) -> None:
    builder = interpreter.interpreter_builder
    bfloat16.teach(builder)
    for name, (verb, mask_at) in _ACCESSES.items():
        if hasattr(builder, name):
            is_second = name == "create_atomic_rmw"  # its operation comes first
            checked = _checked(getattr(builder, name), buffers, verb, mask_at, is_second)
            setattr(builder, name, checked)

    def create_assert(condition: Any, message: str) -> None:
        if not np.all(condition.data):
            raise _FaultError(f"fails an assertion: {message}".rstrip(": "))

    builder.create_assert = create_assert
    if order is not None:
        start, places = builder.set_grid_idx, iter(order)

        def start_another(*unused: int) -> None:
            place, (width, height, _) = next(places), builder.grid_dim
            start(place % width, place // width % height, place // width // height)

        builder.set_grid_idx = start_another


def _checked(
    access: Callable[..., Any], buffers: list[_Buffer], verb: str, mask_at: int | None, skip: int
) -> Callable[..., Any]:
    def checked(*arguments: Any, **named: Any) -> Any:
        pointers, own = arguments[skip], arguments[skip:]
        mask = True if mask_at is None else own[mask_at].data.astype(bool)
        addresses = pointers.data[np.broadcast_to(mask, pointers.data.shape)].astype(np.int64)
        size = max(pointers.get_element_ty().primitive_bitwidth // 8, 1)
        for buffer in buffers:
            last = buffer.start + buffer.content.size - size
            addresses = addresses[(addresses < buffer.start) | (addresses > last)]
        if addresses.size:
            raise _FaultError(f"{verb} {_place_of(int(addresses[0]), buffers)}")
        return access(*arguments, **named)

    return checked


def _place_of(address: int, buffers: list[_Buffer]) -> str:
    def distance(buffer: _Buffer) -> int:
        return int(max(buffer.start - address, address - buffer.start - buffer.content.size))

    if (nearest := min(buffers, key=distance, default=None)) is None:
        return "outside every buffer"
    size = nearest.element_size()
    index, count = (address - nearest.start) // size, nearest.content.size // size
    return f"out of bounds: element {index:,} of `{nearest.name}`, which has {count:,}"
