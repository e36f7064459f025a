"""Compare-and-swap loops, which stand in for the atomics that the hardware lacks."""

from tui.engine.dataflow.conditions import repeats_until
from tui.engine.dataflow.expressions import WORD, And
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.model.pipes import Pipe

_WORD_OF_HALF = WORD & ~2


def is_retried(program: Program, place: MemoryAccess) -> bool:
    """Tell whether its loop repeats it on one address until it succeeds."""
    loop = program.loop_at(place.index)
    return (
        place.is_swap
        and loop is not None
        and not program.polynomials.changes_in(place.address, loop)
        and repeats_until(program, place.index, loop)
    )


def updates_16_bits(program: Program, place: MemoryAccess) -> bool:
    """Tell whether it swaps the word around a 16-bit value, or a pair of 16-bit floats."""
    if place.access.update != "compare-and-swap" or not is_retried(program, place):
        return False
    meanings = map(program.semantics.meaning, program.semantics.history(place.address, False))
    if any(isinstance(mask, And) and _WORD_OF_HALF in mask.operands for mask in meanings):
        return True
    loop = program.loop_at(place.index)
    operations = map(program.operation, loop.indices if loop else ())
    return any(step.reads and program.isa.load(step).pipe is Pipe.HALF for step in operations)
