"""The pipe that each instruction runs on, and what it waits for."""

import re
from functools import lru_cache

from tui.engine.model.operation import Operation
from tui.engine.model.pipes import Load, Order, Pipe

_BY_UNIT = {
    **{"fma": Pipe.FP32, "fp64": Pipe.FP64, "special": Pipe.SPECIAL, "uniform": Pipe.UNIFORM},
    **dict.fromkeys(("global", "shared", "local"), Pipe.MEMORY),
    **{"texture": Pipe.TEXTURE, "control": Pipe.BRANCH, "sync": Pipe.NONE},
}
_PRECISIONS = {"xf32": "tf32", "i8": "int8", "iu8": "int8", "bf8": "fp8", "f8f6f4": "fp8"}
_LOADS_LEFT = re.compile(r"vmcnt\((\d+)\)|s_wait_loadcnt (\w+)|s_wait_loadcnt_dscnt (\w+)")
_MATRIX = re.compile(r"_(\d+)x(\d+)x(\d+)(?:_(\d+)b)?_?([a-z]+\d+(?:f6f4)?)")


@lru_cache(maxsize=1 << 15)
def load_of(operation: Operation) -> Load:
    name = operation.opcode
    if wait := _LOADS_LEFT.search(operation.text):
        count = wait[1] or wait[2] or wait[3]
        pending = int(count, 0) if re.fullmatch(r"0x[0-9a-f]+|0|[1-9]\d*", count) else 0
        return Load(Pipe.NONE, order=Order.AWAITS_LOADS, pending=pending >> (8 if wait[3] else 0))
    if name.startswith("s_barrier"):
        return Load(Pipe.NONE, order=Order.BARRIER)
    if operation.unit == "tensor":
        return _matrix(operation)
    if operation.unit == "fma" and re.search(r"f16$", name):
        return Load(Pipe.HALF)
    if operation.conversion and operation.conversion.is_slow:
        return Load(Pipe.FP64)
    is_scalar = operation.text.startswith("s_") and operation.unit in ("other", "convert")
    if is_scalar or name == "s_load_words":
        return Load(Pipe.NONE)
    is_product = re.match(r"v_(mul_(lo|hi)_[iu]32$|mad_(co_)?[iu]64)", name)
    is_packed = name.startswith("v_pk_") and name.endswith("f32")
    return Load(
        Pipe.MULTIPLY if is_product else _BY_UNIT.get(operation.unit, Pipe.LOGIC), 1 + is_packed
    )


def _matrix(operation: Operation) -> Load:
    shape = _MATRIX.search(operation.opcode)
    if shape is None or not operation.results:
        return Load(Pipe.TENSOR, is_guessed=True)
    rows, columns, depth = (int(size) for size in shape.groups()[:3])
    # Older names leave out the number of blocks, which the accumulator's size still tells.
    words = 2 if "_f64_" in operation.opcode else 1
    is_mfma = "mfma" in operation.opcode
    blocks = max(64 * operation.results[0].width // words // (rows * columns), 1) if is_mfma else 1
    is_sparse = operation.opcode.startswith(("v_smfmac", "v_swmmac"))
    flops = 2 * rows * columns * depth * blocks // (2 if is_sparse else 1)
    return Load(
        Pipe.TENSOR, precision=f"tensor-{_PRECISIONS.get(shape[5], _float(shape[5]))}", flops=flops
    )


def _float(kind: str) -> str:
    return kind if kind.startswith(("bf", "fp")) else kind.replace("f", "fp")
