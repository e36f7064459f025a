"""Which instructions a thread repeats, in a loop or in the copies that unrolling left of one."""

from collections.abc import Iterable

from tui.engine.rules.subject import Subject, grouped

_LEAST_COPIES = 4


def unrolled(subject: Subject, indices: Iterable[int]) -> set[int]:
    """Find those whose line has several copies. That was a loop in C++; in Triton it is a tile."""
    copies = grouped(indices, lambda index: subject.program.instructions[index].locations)
    return {
        index
        for chain, same in copies.items()
        if chain and len(same) >= _LEAST_COPIES and not subject.is_generated
        for index in same
    }
