"""A kernel that streams 1- or 2-byte elements, one per thread."""

from collections.abc import Iterator

from tui.engine.access_model.patterns import spacing_of
from tui.engine.dataflow.program import MemoryAccess
from tui.engine.model.estimate import Cure
from tui.engine.rules.subject import Observation, Rule, Subject

_NARROW, _WIDEST = 2, 16  # bytes per thread


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    moves = [
        place
        for place in program.accesses
        if place.access.space in ("global", "generic") and not program.is_library(place.index)
    ]
    if all(place.access.size > _NARROW for place in moves):
        return
    # Beside wider accesses to the same buffer, narrow ones only serve its unaligned ends.
    wide = {subject.buffers.of(place) for place in moves if place.access.size > _NARROW}
    by_lane = [place for place in moves if program.lanes.varies(place.address)]
    depth = max((program.depth_at(place.index) for place in by_lane), default=0)
    hottest = [place for place in by_lane if program.depth_at(place.index) == depth]
    narrow = [
        place
        for place in hottest
        if place.access.size <= _NARROW
        and subject.buffers.of(place) not in wide
        and _is_streamed(subject, place)
    ]
    is_matrix_product = program.mix(range(len(program.instructions)))["tensor"] if narrow else 0
    if not narrow or 2 * len(narrow) < len(hottest) or is_matrix_product:
        return
    size, lanes = narrow[0].access.size, program.isa.lanes
    yield Observation(
        [place.index for place in narrow],
        f"Narrow accesses to {subject.buffers.names(narrow, 'global memory')}: "
        f"{size * lanes} bytes per request (possible: {_WIDEST * lanes})",
        f"Each thread moves one {size}-byte element per instruction. The accesses are coalesced, "
        "but with so few bytes in flight per warp, a kernel seldom reaches DRAM's bandwidth.",
        f"Give each thread {_WIDEST // size} consecutive elements, and move them as one "
        f"{_WIDEST}-byte vector (uint4, or a struct with alignas({_WIDEST})). Each row must then "
        f"start at a multiple of {_WIDEST} bytes, and any remainder needs its own code.",
    )


def _is_streamed(subject: Subject, place: MemoryAccess) -> bool:
    """Tell whether a whole warp moves consecutive elements."""
    access, prediction = place.access, subject.predictions.get((place.index, "global"))
    if access.verb == "atomic" or access.is_volatile or not prediction or prediction.is_forced:
        return False
    return spacing_of(prediction).run == subject.program.isa.lanes


RULE = Rule("narrow-access", check, cure=Cure.MORE_PER_THREAD)
