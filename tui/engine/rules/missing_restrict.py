"""Pointers that are only read, yet not loaded through the read-only path."""

import re
from collections.abc import Iterator

from tui.engine.base.words import capitalised
from tui.engine.dataflow.program import MemoryAccess
from tui.engine.model import Remedy
from tui.engine.model.operation import Trait
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_CONDITION = "no other pointer or kernel writes that memory while this one runs"


def check(subject: Subject) -> Iterator[Observation]:
    program, buffers = subject.program, subject.buffers
    # After cudaGridDependencySynchronize(), a read-only load may move ahead of the wait.
    if program.having(Trait.WAITS_FOR_GRID):
        return
    plain = [
        place
        for place in buffers.read_only_loads
        # With a hint, the author chose another path.
        if not (place.access.is_read_only or place.access.has_cache_hint)
    ]
    plain.sort(key=lambda place: -program.depth_at(place.index))
    # One edit mends all of a pointer's loads, so it is reported once, at its deepest.
    by_pointer = grouped(plain, buffers.of).values()
    for pointers in subject.by_line(by_pointer, lambda loads: loads[0].index):
        loads = [place for each in pointers for place in each]
        names = buffers.names(loads, "a pointer argument")
        yield Observation(
            [place.index for place in loads],
            f"{capitalised(names)} {'are' if ' and ' in names else 'is'} only read, "
            "but not through the read-only path",
            "Nothing here is written through it, but the compiler must assume that a store through "
            "another pointer can change the data. So it cannot use read-only loads "
            "(LDG.CONSTANT), move a load ahead of a store, or keep a value across one.",
            advice := _advice(subject, loads, names),
            remedy=Remedy("restrict", tuple(re.findall(r"`(\w+)`", names)), _CONDITION)
            if "declare `" in advice
            else None,
        )


def _advice(subject: Subject, loads: list[MemoryAccess], names: str) -> str:
    buffers = subject.buffers
    declared = [buffers.declared(base) for place in loads for base in buffers.of(place)]
    condition = "If no other argument writes the same memory"
    if all(each and each.is_restrict for each in declared):
        return "The compiler made no use of __restrict__ here. Load with __ldg() to insist."
    if any(each and (each.is_pointer is False or each.place.size > 8) for each in declared):
        return f"{condition}, load with __ldg(): __restrict__ on a member is mostly ignored."
    return f"{condition}, declare {names} const and __restrict__."


RULE = Rule("missing-restrict", check, is_about_cpp=True)
