"""Division or remainder by a value that is only known when the kernel runs."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tui.engine.base.words import listed, shortened
from tui.engine.dataflow.expressions import Sum
from tui.engine.dataflow.program import Program
from tui.engine.model import Location
from tui.engine.model.estimate import Cure
from tui.engine.model.operation import Trait
from tui.engine.rules import source_text
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_STEPS_TO_USE = 24
_LINES_AHEAD = 12


class _Division(NamedTuple):
    indices: list[int]
    frames: tuple[Location, ...]
    divisors: list[str]


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    quotients = sorted(
        index
        for index in program.idioms.quotients()
        if program.loop_at(index) or _varies(program, index)
    )
    wide = list(_wide_divisions(subject, quotients))
    taken = {index for division in wide for index in division.indices}
    narrow = [
        _Division([index], subject.frames(index), _divisors(subject, subject.location(index)))
        for index in quotients
        if index not in taken
    ]
    divisions = [division for division in (*wide, *narrow) if _is_users(subject, division)]
    divisions.sort(key=lambda division: -program.depth_at(division.indices[0]))
    for line in grouped(divisions, lambda division: division.frames[:1]).values():
        indices = [index for division in line for index in division.indices]
        names = dict.fromkeys(name for division in line for name in division.divisors)
        divisor = listed(f"`{shortened(name, 30)}`" for name in names) or "a run-time value"
        is_wide = any(map(program.idioms.is_wide_division, indices))
        yield Observation(
            indices,
            f"{'64-bit' if is_wide else 'Integer'} division by {divisor}"
            + (" in a loop" if program.loop_at(indices[0]) else ""),
            "The GPU has no integer divide instruction. A divisor that is unknown at compile time "
            "costs about 20 instructions, and in 64 bits a call of about 70 more for large values.",
            ("Use 32-bit indices if they fit. " if is_wide else "")
            + "Make the divisor a template argument, take the indices from a 2-D grid, or multiply "
            "by a reciprocal precomputed on the host, as cuda::fast_mod_div does.",
            locations=line[0].frames,
        )


def _wide_divisions(subject: Subject, quotients: Sequence[int]) -> Iterator[_Division]:
    """Place each 64-bit division, with the 32-bit one that stands in for it on small values.

    The compiler gives both no line of their own, so they carry that of the code before them.
    """
    program = subject.program
    calls = filter(program.idioms.is_wide_division, quotients)
    for same in grouped(calls, subject.frames).values():
        written = _divisions_after(subject, same[0])
        unmatched = list(written)
        for call in same:
            signs = "%" if program.idioms.is_remainder(call) else "/"
            choices = [found for found in (*unmatched, *written) if found[0] == signs]
            sides = {side for way in program.block_at(call).predecessors for side in way.successors}
            indices = [call, *(index for index in quotients if program.block_at(index) in sides)]
            if not choices:
                yield _Division(indices, subject.frames(call), [])
                continue
            if choices[0] in unmatched:
                unmatched.remove(choices[0])
            _, frames, divisor = choices[0]
            yield _Division(indices, frames, [divisor])


def _divisions_after(subject: Subject, call: int) -> list[tuple[str, tuple[Location, ...], str]]:
    """List the signs, places and divisors from the call's line to the next line that has code."""
    frames = subject.frames(call)
    for depth, (file, first) in enumerate(frames):
        later = [
            place.line
            for index in range(call, len(subject.program.instructions))
            for place in subject.frames(index)
            if place.file == file and first < place.line <= first + _LINES_AHEAD
        ]
        # The next line that has code can have been moved ahead of the division.
        for last in (later[0], max(later)) if later else (first,):
            found = [
                (sign, (Location(file, line), *frames[depth + 1 :]), divisor)
                for line in range(first, last + 1)
                for sign in "/%"
                for divisor in _divisors(subject, Location(file, line), sign)
            ]
            if found:
                return found
    return []


def _divisors(subject: Subject, place: Location | None, signs: str = "/%") -> list[str]:
    source = subject.kernel.code.source(place.file) if place else None
    if not (source and place) or source.is_stale:
        return []
    found = source_text.divisors(source_text.line_of(source, place.line), signs)
    floats = source_text.declared_as(source, place.line, ("float", "double")) if found else set()
    return [name for name in found if not floats & source_text.names_in(name.partition("[")[0])]


def _varies(program: Program, index: int) -> bool:
    return program.threads.varies(Sum(tuple(program.values.inputs[index].values())))


def _is_users(subject: Subject, division: _Division) -> bool:
    """Tell the user's division from the one that gives an unrolled loop its trip count."""
    index = division.indices[0]
    text = subject.source_text(index)
    is_loop_head = bool(re.match(r"\s*for\b", text))
    if division.divisors and (division.frames != subject.frames(index) or not is_loop_head):
        return True
    may_be_elsewhere = subject.program.idioms.is_wide_division(index) and (
        not is_loop_head or subject.program.loop_at(index)
    )
    if text and not may_be_elsewhere and not source_text.divisors(text):
        return False
    program, level, seen = subject.program, {index}, {index}
    for _ in range(_STEPS_TO_USE):
        level = {use for each in level for use in program.values.uses(each)} - seen
        seen |= level
        level = {use for use in level if Trait.COMPARES not in program.operation(use).traits}
        if any(program.operation(e).accesses or program.operation(e).unit == "fma" for e in level):
            return True
    return False


RULE = Rule("integer-division", check, cure=Cure.MULTIPLICATIONS)
