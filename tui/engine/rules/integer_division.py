"""Division or remainder by a value that is only known when the kernel runs."""

import re
from collections.abc import Iterator

from tui.engine.base.words import listed, shortened
from tui.engine.dataflow.expressions import Sum
from tui.engine.dataflow.program import Program
from tui.engine.model.operation import Trait
from tui.engine.rules import source_text
from tui.engine.rules.subject import Observation, Rule, Subject

_DIVISOR = re.compile(
    r"(?<![/*])[/%]=?\s*((?!sizeof)[A-Za-z_][\w.:]*(?:\[[^\]]*\])?|\([^()]*[A-Za-z][^()]*\))"
)
_STEPS_TO_USE = 24


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    quotients = {
        index
        for index in program.idioms.quotients()
        if (program.loop_at(index) or _varies(program, index)) and _is_users(subject, index)
    }
    for line in subject.by_line(sorted(quotients), lambda index: index):
        names = _divisors(subject, line[0])
        divisor = listed(f"`{shortened(each, 30)}`" for each in names) or "a run-time value"
        is_wide = any(map(program.idioms.is_wide_division, line))
        yield Observation(
            line,
            f"{'64-bit' if is_wide else 'Integer'} division by {divisor}"
            + (" in a loop" if program.loop_at(line[0]) else ""),
            "The GPU has no integer divide instruction. A divisor that is unknown at compile time "
            "costs about 20 instructions, and in 64 bits a call of about 70 more for large values.",
            ("Use 32-bit indices if they fit. " if is_wide else "")
            + "Make the divisor a template argument, take the indices from a 2-D grid, or multiply "
            "by a reciprocal precomputed on the host, as cuda::fast_mod_div does.",
        )


def _divisors(subject: Subject, index: int) -> list[str]:
    source, location = subject.source(index), subject.location(index)
    if not (source and location):
        return []
    floats = source_text.declared_as(source, location.line, ("float", "double"))
    found = dict.fromkeys(_DIVISOR.findall(subject.source_text(index)))
    return [each for each in found if not floats & source_text.names_in(each.partition("[")[0])]


def _varies(program: Program, index: int) -> bool:
    return program.threads.varies(Sum(tuple(program.values.inputs[index].values())))


def _is_users(subject: Subject, index: int) -> bool:
    """Tell the user's division from the one that gives an unrolled loop its trip count."""
    text = subject.source_text(index)
    if text and not _DIVISOR.search(text):
        return False
    if text and not re.match(r"\s*for\b", text):
        return True
    program, level, seen = subject.program, {index}, {index}
    for _ in range(_STEPS_TO_USE):
        level = {use for each in level for use in program.values.uses(each)} - seen
        seen |= level
        level = {use for use in level if Trait.COMPARES not in program.operation(use).traits}
        if any(program.operation(e).accesses or program.operation(e).unit == "fma" for e in level):
            return True
    return False


RULE = Rule("integer-division", check)
