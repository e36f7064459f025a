"""Loads and stores through a pointer whose kind of memory the compiler has lost."""

from collections.abc import Iterator

from tui.engine.model.operation import Trait
from tui.engine.rules.subject import Observation, Rule, Subject


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    places = [
        place
        for place in program.accesses
        if place.access.space == "generic" and not subject.is_in_library(place.index)
    ]
    if places and program.having(Trait.CLUSTER):
        return  # it is how another block's shared memory is reached
    for line in subject.by_line(places, lambda place: place.index):
        verbs = " and ".join(sorted({place.access.verb for place in line}))
        yield Observation(
            [place.index for place in line],
            f"Generic {verbs}: the compiler cannot tell if this is global or shared memory",
            "The address space is lost when a pointer is selected at run time, stored in memory, "
            "or passed to a function that is not inlined. The hardware then resolves it on each "
            "access, with 64-bit addresses and no read-only cache.",
            "Index the array or argument directly, or state the address space: "
            "__builtin_assume(__isGlobal(p)), or __isShared(p).",
        )


RULE = Rule("generic-address", check, is_about_cpp=True)
