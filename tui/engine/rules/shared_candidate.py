"""Global data that the threads of a block all read in a loop."""

from collections.abc import Iterator, Mapping
from functools import cache

from tui.engine.dataflow import variation
from tui.engine.dataflow.conditions import Crowd, crowd_at
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.model.estimate import Cure
from tui.engine.model.operation import Trait
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_UNROLLED = 16  # this many copies of one line were a loop in the source


def _axes(lanes: int) -> Mapping[str, Mapping[str, int]]:
    """The threads that can share an element, by how a message names them."""
    return {
        "Every thread of the block reads": variation.THREADS,
        "Threads that differ only in threadIdx.x read": variation.COLUMNS,
        "Threads that differ only in threadIdx.y read": variation.ROWS,
        "All threads of a warp read": variation.lanes_axis(None, lanes),
        "Every warp of the block reads": variation.warps_axis(lanes),
    }


def check(subject: Subject) -> Iterator[Observation]:
    program, loads = subject.program, subject.buffers.read_only_loads
    axes = _axes(program.isa.lanes)
    named = {
        source.name
        for index in program.having(Trait.READS_SPECIAL)
        for source in program.operation(index).sources
    }

    @cache
    def is_used(readers: str) -> bool:
        """A block has several threads along an axis only if they work on different data."""
        along = program.along(axes[readers])
        in_global = (place for place in program.accesses if place.access.space == "global")
        return any(along.varies(place.address) for place in in_global)

    def readers_of(place: MemoryAccess) -> str | None:
        differs_by_lane = program.lanes.varies(place.address)
        for readers, axis in axes.items():
            is_ruled_out = (differs_by_lane and "LANEID" in axis) or named.isdisjoint(axis)
            if (
                not is_ruled_out
                and not program.along(axis).varies(place.address)
                and is_used(readers)
            ):
                return readers
        return None

    copies = grouped(loads, lambda e: (program.instructions[e.index].locations, program.bases(e)))
    unrolled = {
        place
        for (chain, _), places in copies.items()
        if chain and len({each.access.address.number for each in places}) >= _UNROLLED
        for place in places
    }
    shared = [
        (place, readers)
        for place in loads
        if (place in unrolled or _walks_in_loop(program, place))
        and (readers := readers_of(place))
        and crowd_at(program, place.index) is Crowd.MANY
        and not _is_staged(program, place)
    ]
    for group in subject.by_line(shared, lambda each: each[0].index):
        places = [place for place, _ in group]
        by_readers = grouped(group, lambda each: each[1])
        reads = [
            f"{readers} the same elements of "
            f"{subject.buffers.names((place for place, _ in each), 'one buffer')}."
            for readers, each in by_readers.items()
        ]
        yield Observation(
            [place.index for place in places],
            f"Threads read the same elements of {subject.buffers.names(places, 'a buffer')} "
            "in a loop",
            f"{' '.join(reads)} Each warp loads them again in every loop iteration, "
            "from L1 at best.",
            "Load a tile into shared memory cooperatively, synchronize, and loop over the tile. "
            "For a small table that a warp reads uniformly, __constant__ memory also works.",
            loop_depth=max(1, *(program.depth_at(place.index) for place in places)),
        )


def _walks_in_loop(program: Program, place: MemoryAccess) -> bool:
    """A loop with a barrier is tiled already, and a grid-stride loop shares nothing out."""
    loop = program.loop_at(place.index)
    if loop is None or not program.polynomials.changes_in(place.address, loop):
        return False
    count = program.polynomials.count_of(loop)
    steps = [term for term in program.polynomials.of(place.address) if count in term]
    is_grid_stride = any(value.name.startswith("NCTAID") for term in steps for value in term)
    return not is_grid_stride and not program.has_barrier(loop)


def _is_staged(program: Program, place: MemoryAccess) -> bool:
    return any(
        program.operation(use).is_plain("store", "shared")
        for use in program.values.uses(place.index)
    )


RULE = Rule("shared-candidate", check, cure=Cure.SHARED_LOADS)
