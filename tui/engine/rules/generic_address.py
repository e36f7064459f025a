"""Loads and stores through a pointer whose kind of memory the compiler has lost."""

from collections.abc import Iterator

from tui.engine.dataflow.program import MemoryAccess
from tui.engine.model.operation import Trait
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.rules.swap_loops import updates_16_bits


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
        if any(_is_atomic_of_header(subject, place) for place in line):
            continue
        verbs = " and ".join(sorted({place.access.verb for place in line}))
        is_called = bool(program.block_at(line[0].index).routine)
        yield Observation(
            [place.index for place in line],
            f"Generic {verbs}: the compiler cannot tell if this is global or shared memory",
            "The address space is lost when a pointer is selected at run time, stored in memory, "
            "or passed to a function that is not inlined. The hardware then resolves it on each "
            "access, with 64-bit addresses and no read-only cache.",
            f"{'Inline the function' if is_called else 'Index the array or argument directly'}. "
            "If the pointer is always to one kind of memory, you can state that instead: "
            "__builtin_assume(__isGlobal(p)), or __isShared(p).",
        )


def _is_atomic_of_header(subject: Subject, place: MemoryAccess) -> bool:
    """CUDA's headers write 16-bit atomics in PTX with no address space, whatever the pointer."""
    if place.access.verb != "atomic":
        return False
    bases = subject.program.bases(place)
    is_of_argument = bool(bases) and all(map(subject.buffers.is_argument, bases))
    return is_of_argument or updates_16_bits(subject.program, place)


RULE = Rule("generic-address", check)
