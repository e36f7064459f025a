"""Which shared rules hold on an AMD GPU, and what they say there."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tui.engine.gpu.amd_words import in_amds_words
from tui.engine.rules.subject import Observation, Rule, Subject


class _Wording(NamedTuple):
    """None keeps the rule's own."""

    cause: str | None = None
    advice: str | None = None


_OF_TILES = ("block", "blocks")
# A rule that is left out is about hardware that AMD's lacks, so is silent.
_RULES: Mapping[str, _Wording] = {
    **dict.fromkeys(("uncoalesced-access", "bank-conflict", "narrow-access"), _Wording()),
    **dict.fromkeys(("register-spill", "local-array", "memory-accumulator"), _Wording()),
    **dict.fromkeys(("accidental-fp64", "global-atomic", "occupancy-cliff"), _Wording()),
    **dict.fromkeys(("cannot-launch", "idle-lanes", "divergent-barrier", "deadlock"), _Wording()),
    "leftover-printf": _Wording(),
    "scalar-access": _Wording(
        "Each is a separate request that touches the same cache lines again. The compiler merges "
        "such accesses by itself, unless a store between them may alias.",
        "Declare the pointers __restrict__, do all the loads before the stores, or use a vector "
        "type such as float4.",
    ),
    "integer-division": _Wording(
        "The GPU has no integer divide instruction. A divisor that is unknown at compile time "
        "costs about 25 instructions, and in 64 bits over 100.",
        "Make the divisor a template argument, take the indices from a 2-D grid, or multiply by a "
        "reciprocal precomputed on the host. Use 32-bit indices if they fit.",
    ),
    "invariant-division": _Wording(
        "An IEEE division takes about 10 instructions. The compiler repeats them all, since "
        "multiplying by the reciprocal would round differently."
    ),
    "generic-address": _Wording(
        "The address space is lost when a pointer is selected at run time, stored in memory, or "
        "passed to a function that is not inlined. A flat instruction takes a 64-bit address in "
        "each lane, and a wait for it drains both the memory and the LDS counter.",
        "Index the array or argument directly, or inline the function. If the pointer is always to "
        "global memory, cast it to `__attribute__((address_space(1)))`.",
    ),
    "divergent-branch": _Wording(
        advice="Make the condition uniform across a wave: sort or partition the data, or branch "
        "on threadIdx.x / warpSize. Move common work out of the branch."
    ),
    "barrier-reduction": _Wording(
        "Each step halves the active threads, passes their values through LDS, and makes the whole "
        "workgroup wait. The last steps involve only one wave.",
        "Reduce each wave in registers with __shfl_down, store one value per wave, and let one "
        "wave reduce those after a single barrier. rocprim::block_reduce does this.",
    ),
    "call-in-loop": _Wording(
        advice="Inline it: remove __noinline__, or declare it __forceinline__."
    ),
}


def for_amd(rules: Iterable[Rule]) -> list[Rule]:
    kept = (rule for rule in rules if rule.name in _RULES)
    return [replace(rule, check=partial(_reworded, rule, _RULES[rule.name])) for rule in kept]


def in_words_of_amd(rules: Iterable[Rule]) -> list[Rule]:
    """Translate Triton's rules, in which a block is a tile and so stays one."""
    return [
        replace(rule, check=partial(_reworded, rule, _Wording(), kept=_OF_TILES)) for rule in rules
    ]


def _reworded(
    rule: Rule, wording: _Wording, subject: Subject, kept: Container[str] = ()
) -> Iterator[Observation]:
    cause, advice = wording
    for found in rule.check(subject):
        yield replace(
            found,
            message=in_amds_words(found.message, kept=kept),
            cause=cause or in_amds_words(found.cause, kept=kept),
            advice=advice or in_amds_words(found.advice, kept=kept),
        )
