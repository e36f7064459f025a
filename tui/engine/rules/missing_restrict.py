"""Pointers that are only read, yet not loaded through the read-only cache."""

from collections.abc import Iterator

from tui.engine.base.words import capitalised
from tui.engine.dataflow.program import MemoryAccess
from tui.engine.model import Remedy
from tui.engine.model.estimate import Cure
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
    # One edit fixes all of a pointer's loads, so it is reported once, at its deepest.
    by_pointer = grouped(plain, buffers.of).values()
    for pointers in subject.by_line(by_pointer, lambda loads: loads[0].index):
        yield _observation(subject, [place for loads in pointers for place in loads])


def _observation(subject: Subject, loads: list[MemoryAccess]) -> Observation:
    buffers, remedy = subject.buffers, None
    names, parameters = buffers.names(loads, "a pointer argument"), buffers.parameters(loads)
    bases = {base for place in loads for base in buffers.of(place)}
    declared = list(map(buffers.declared, bases))
    condition = "If no other argument aliases this memory"
    if all(parameter and parameter.is_restrict for parameter in declared):
        advice = "The compiler made no use of __restrict__ here. Load with __ldg() to force it."
    elif any(parameter.is_pointer is False or parameter.place.size > 8 for parameter in parameters):
        advice = f"{condition}, load with __ldg(): __restrict__ on a member is mostly ignored."
    else:
        advice = f"{condition}, declare {names} const and __restrict__."
        if words := tuple(parameter.name for parameter in parameters if parameter.name):
            remedy = Remedy("restrict", words, _CONDITION)
    verb = "are" if len(set(map(buffers.label, bases))) > 1 else "is"
    return Observation(
        [place.index for place in loads],
        f"{capitalised(names)} {verb} only read, but not through the read-only cache",
        "The compiler must assume that another pointer aliases this data. So it cannot use "
        "read-only loads (LDG.CONSTANT), move a load ahead of a store, or keep a value in a "
        "register across one.",
        advice,
        remedy=remedy,
    )


RULE = Rule("missing-restrict", check, cure=Cure.FREE_LOADS)
