"""The pipe that each SASS instruction runs on, and how long it holds it."""

import re
from functools import lru_cache

from tui.engine.model.operation import Kind, Operation
from tui.engine.model.pipes import Load, Order, Pipe

_PIPES = {
    Pipe.FP32: r"F(ADD|MUL|FMA)(2|32I)?",
    Pipe.MULTIPLY: r"IMAD|IMUL|IDP|XMAD",
    Pipe.HALF: r"H(ADD|MUL|FMA|SET|SETP|MNMX)2",
    Pipe.SUM: r"V?IADD\w*|ISETP?|V?IMNMX3?|MOV(32I)?",
    Pipe.SPECIAL: r"MUFU|F2F|F2I|I2F|I2I|FRND|POPC|FLO|BREV|FCHK",
    Pipe.FP64: r"D(ADD|MUL|FMA|SETP|MNMX)",
    Pipe.TENSOR: r"\w+MMA",
    Pipe.MEMORY: r"(LD|ST)[GSL]?|LDGSTS|(LD|ST)SM|ATOM[GS]?|REDG?|STAS|REDAS|SHFL|MATCH|MOVM|SYNCS",
    Pipe.TEXTURE: r"TEXS?|TLDS?|TLD4|TXD|TXQ|SULD|SUST",
    Pipe.CONSTANT: r"LDCU?|S2U?R|C?REDUX|R2UR|LDTM|STTM",
    Pipe.BRANCH: r"BRA|BRXU?|JMP|CALL|RET|BSYNC|WARPSYNC",
    Pipe.NONE: r"NOP|EXIT|BSSY|BREAK|YIELD|(MEM|\w*DEP|\w*ERR)?BAR|FENCE|WARPGROUP|NANOSLEEP",
    Pipe.UNIFORM: r"U\w+|VOTEU",
}
_ORDERS = {
    Order.BARRIER: r"BAR(?!.*ARV).*|UCGABAR_WAIT",
    Order.FENCE: r"MEMBAR.*(GPU|SYS).*",
    Order.COMMITS_COPIES: r"LDGDEPBAR",
    Order.AWAITS_COPIES: r"DEPBAR.*",
    Order.STARTS_BULK_COPY: r"(UTMALDG|UTMASTG|UTMAREDG|UBLKCP|UBLKRED).*",
    Order.EXPECTS_BYTES: r"SYNCS\.ARRIVE\.TRANS64(?!.*A1T0).*",
    Order.STARTS_MATRIX: r"(\wGMMA|UTC\wMMA).*",
    Order.AWAITS_MATRICES: r"WARPGROUP\.DEPBAR.*",
    Order.POLLS: r"SYNCS\.PHASECHK.*|NANOSLEEP.*",
}
# The time of one multiply-add, over that of one in FP16, by the opcode's first letter.
_TIMES = {"H": 1.0, "I": 0.5, "Q": 0.5, "O": 0.25, "B": 1 / 16, "D": 1.0}
_PRECISIONS = {"I": "int8", "Q": "fp8", "O": "fp4", "D": "fp64", "B": "int1"}
_NAMED_TYPES = {"TF32": "tf32", "BF16": "bf16", "S4": "int4", "U4": "int4"}
_WARPS_PER_GROUP = 4
_USUAL_TILE = 128 * 256 * 16  # of an MMA whose shape is in a descriptor, in FP16's terms


@lru_cache(maxsize=1 << 16)
def load_of(operation: Operation) -> Load:
    pipe, order = _pipe_and_order(operation.opcode, operation.mnemonic)
    modifiers = operation.modifiers
    if pipe is Pipe.TENSOR:
        return _matrix(operation, order)
    if order in (Order.AWAITS_COPIES, Order.AWAITS_MATRICES):
        counts = (source.number for source in operation.sources if source.kind is Kind.INTEGER)
        return Load(pipe, order=order, pending=next(counts, 0))
    if pipe is Pipe.SPECIAL and operation.opcode != "MUFU" and "64" in "".join(modifiers):
        return Load(Pipe.FP64, 1) if "F64" in modifiers else Load(pipe, 2)
    is_packed = pipe is Pipe.FP32 and operation.opcode.endswith("2")
    is_wide = pipe in (Pipe.MULTIPLY, Pipe.SUM) and not {"WIDE", "HI", "64"}.isdisjoint(modifiers)
    return Load(pipe, 2 if is_packed or is_wide else 1, order)


@lru_cache(maxsize=1 << 12)
def _pipe_and_order(opcode: str, mnemonic: str) -> tuple[Pipe, Order]:
    pipes = (pipe for pipe, pattern in _PIPES.items() if re.fullmatch(pattern, opcode))
    orders = (order for order, pattern in _ORDERS.items() if re.fullmatch(pattern, mnemonic))
    return next(pipes, Pipe.LOGIC), next(orders, Order.NONE)


def _matrix(operation: Operation, order: Order) -> Load:
    opcode, modifiers = operation.opcode, operation.modifiers
    if opcode.startswith("UTC"):  # one warp starts it, and it runs on all four tensor cores
        return Load(Pipe.TENSOR, _USUAL_TILE, order, is_guessed=True)
    shapes = (re.fullmatch(r"(\d+)x(\d+)x(\d+)|(16|8)(8)(\d+)", name) for name in modifiers)
    shape = next(filter(None, shapes), None)
    rows, columns, depth = map(int, filter(None, shape.groups())) if shape else (16, 8, 16)
    time = _TIMES.get(opcode[0], 1.0)
    if "TF32" in modifiers:
        time *= 2
    if not {"S4", "U4"}.isdisjoint(modifiers):
        time /= 2
    if "SP" in modifiers:
        time /= 2
    named = (_NAMED_TYPES[modifier] for modifier in modifiers if modifier in _NAMED_TYPES)
    precision = next(named, _PRECISIONS.get(opcode[0], "fp16"))
    warps = _WARPS_PER_GROUP if order is Order.STARTS_MATRIX else 1
    return Load(
        Pipe.TENSOR,
        rows * columns * depth * time / warps,
        order,
        ends_group="gsb" in operation.text,
        sums_in_fp32="F32" in modifiers and "SF" not in modifiers,
        precision=f"tensor-{precision}",
        flops=2 * rows * columns * depth / warps,
    )
