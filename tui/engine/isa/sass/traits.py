"""An instruction's traits and conversion, in the terms that every instruction set shares."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tui.engine.model.operation import Conversion, Kind, Operand, Trait

# By a pattern that the whole mnemonic must match, up to a dot.
_PATTERNS = {
    Trait.MOVE: r".*MOV\w*",
    Trait.LOADS_CONSTANT: r"U?LDCU?",
    Trait.READS_SPECIAL: r"S2U?R",
    Trait.COMPARES: r"\w*SETP\w*",
    Trait.CLAMPS: r"U?V?IMNMX",
    Trait.FUSED_MULTIPLY_ADD: r"[DFH]FMA\w*",
    Trait.ASYNC_MATRIX: r"\w*GMMA",
    Trait.FETCHES_TEXEL: r"TEX|TLD",
    Trait.BULK_WRITE: r"UBLKCP|UBLKRED|UTMASTG|UTMAREDG",
    Trait.VARIABLE_LATENCY: r"LDC|S2R|SHFL",
    Trait.ELECTS_LANE: r"ELECT",
    Trait.BUTTERFLY: r"SHFL\.BFLY",
    Trait.BARRIER: r"BAR",
    Trait.ARRIVES_ONLY: r"BAR.*\.ARV",
    Trait.WARP_SYNC: r"WARPSYNC|.*\.(DIV|CONV)",
    Trait.IF_DIVERGED: r".*\.DIV",
    Trait.IF_CONVERGED: r".*\.CONV",
    Trait.ORDERS_MEMORY: r"BAR|MEMBAR|WARPSYNC|FENCE|CALL",
    Trait.CLUSTER: r"\w*CGA\w*",
    Trait.WAITS_FOR_GRID: r"ACQBULK",
}
_TYPES = {
    **{"F16": "half", "BF16": "bfloat16", "F32": "float", "F64": "double"},
    **{"S8": "int8", "S16": "int16", "S32": "int", "S64": "int64"},
    **{"U8": "uint8", "U16": "uint16", "U32": "unsigned", "U64": "uint64"},
}


def traits_of(mnemonic: str, sources: Sequence[Operand]) -> frozenset[Trait]:
    traits = _by_mnemonic(mnemonic)
    if Trait.BARRIER in traits or Trait.WARP_SYNC in traits:
        return traits.union(_by_operands(mnemonic, traits, sources))
    return traits


@lru_cache(maxsize=1 << 12)
def _by_mnemonic(mnemonic: str) -> frozenset[Trait]:
    return frozenset(
        trait for trait, pattern in _PATTERNS.items() if re.match(rf"({pattern})(\.|$)", mnemonic)
    )


def _by_operands(
    mnemonic: str, traits: frozenset[Trait], sources: Sequence[Operand]
) -> Iterator[Trait]:
    if Trait.BARRIER in traits:  # a second number is a count of threads
        if sum(source.kind is not Kind.PREDICATE for source in sources) == 1:
            yield Trait.ALL_THREADS
    elif "ALL" in mnemonic.split(".") or (sources and sources[0].text == "~URZ"):
        yield Trait.ALL_THREADS


def conversion_of(opcode: str, modifiers: Sequence[str]) -> Conversion | None:
    """I2FP, F2IP and F2FP are left out: they are ordinary arithmetic, on the ordinary pipes."""
    plain = opcode.removeprefix("U")
    if plain not in ("F2F", "I2F", "F2I"):
        return None
    floats = [name for name in modifiers if re.fullmatch(r"B?F\d+", name)] or ["F32"]
    integer = next((name for name in modifiers if re.fullmatch(r"[SU]\d+", name)), "S32")
    source = integer if plain == "I2F" else floats[-1]
    target = integer if plain == "F2I" else floats[0]
    return Conversion(
        _TYPES.get(source, source),
        _TYPES.get(target, target),
        from_integer=plain == "I2F",
        to_integer=plain == "F2I",
        is_slow=opcode == plain,
    )
