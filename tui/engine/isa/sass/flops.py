"""The arithmetic that an instruction does, under the names that a roofline has for it."""

import re
from functools import lru_cache
from math import nan
from typing import NamedTuple

from tui.engine.isa.sass.decode import decode
from tui.engine.isa.sass.pipes import load_of

_ARITHMETIC = re.compile(r"\s*(@\S+\s+)?(?:([FD])(ADD|MUL|FMA)(2|32I)?\b|\w+MMA\b)")


class Flops(NamedTuple):
    precision: str  # as in fp32, tensor-bf16 or tensor-fp16-acc16-sparse
    operations: float  # NaN where the shape is in a descriptor, as tcgen05's is
    is_per_warp: bool  # or else per thread
    is_predicated: bool


@lru_cache(maxsize=1 << 14)
def flops_in(text: str) -> Flops | None:
    if not (match := _ARITHMETIC.match(text)):
        return None
    guard, letter, operation, form = match.groups()
    if letter:
        per_thread = (2 if operation == "FMA" else 1) * (2 if form == "2" else 1)
        return Flops("fp32" if letter == "F" else "fp64", per_thread, False, bool(guard))
    load = load_of(decoded := decode(" ".join(text.rstrip(" ;").split())))
    if load.is_guessed:
        return Flops("tensor", nan, True, bool(guard))
    is_narrow = "F16" in decoded.modifiers and "F32" not in decoded.modifiers
    traits = [*(["acc16"] if is_narrow else []), *(["sparse"] if "SP" in decoded.modifiers else [])]
    # Volta splits four products of 8x8x4 into four steps, or into two with 16-bit sums.
    count = load.flops * (2 if is_narrow and "884" in decoded.modifiers else 1)
    return Flops("-".join([load.precision, *traits]), count, True, bool(guard))
