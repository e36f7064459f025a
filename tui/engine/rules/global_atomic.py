"""Global atomics and reductions that each thread repeats."""

from collections.abc import Iterator

from tui.engine.dataflow.conditions import Crowd, crowd_at, repeats_until
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.dataflow.variation import BLOCKS, THREADS
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_WHO = {Crowd.ONE_PER_BLOCK: "One thread per block", Crowd.ONE_PER_WARP: "Every warp"}
_UNROLLED = 4  # this many copies of one line were a loop in C++; in Triton they are one tile


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    atomics = [
        place
        for place in program.accesses
        if place.access.verb == "atomic"
        and (place.access.space == "global" or _is_surely_global(subject, place))
        and not _is_once_per_block(program, place)
        and not _merges_block_results(program, place)
    ]
    copies = grouped(atomics, lambda place: program.instructions[place.index].locations)
    repeated = [
        place
        for chain, places in copies.items()
        for place in places
        if _depth(program, place)
        or (chain and len(places) >= _UNROLLED and not subject.is_generated)
    ]
    for places in subject.by_line(repeated, lambda place: place.index):
        first = places[0]
        name = subject.buffers.names(places, "global memory")
        is_one_address = _is_one_address(program, first)
        who = _WHO.get(crowd_at(program, first.index), "Every thread")
        yield Observation(
            [place.index for place in places],
            f"Global atomic in a loop{', all threads on one address' if is_one_address else ''}",
            f"{who} updates {name} in every loop iteration. Atomics execute in L2, "
            "where those on the same address are serialized across the whole GPU.",
            "Accumulate in a register, reduce across the warp and the block, "
            "and issue one atomic per block."
            if is_one_address
            else "If many updates go to few addresses, accumulate them in shared memory "
            "and merge that into global memory once per block.",
            loop_depth=max(1, *(_depth(program, place) for place in places)),
        )


def _is_surely_global(subject: Subject, place: MemoryAccess) -> bool:
    bases = subject.program.bases(place) if place.access.space == "generic" else ()
    return bool(bases) and all(map(subject.buffers.is_argument, bases))


def _is_one_address(program: Program, place: MemoryAccess) -> bool:
    # The walk stops at the first index that it meets, which mostly spares the full solution.
    names = (value.name for value in program.semantics.history(place.address))
    is_indexed = any(name in THREADS or name in BLOCKS for name in names)
    return not is_indexed and not program.threads.varies(place.address)


def _is_once_per_block(program: Program, place: MemoryAccess) -> bool:
    """Once per tile that the block works through together counts too."""
    if crowd_at(program, place.index) is not Crowd.ONE_PER_BLOCK:
        return False
    loop = program.loop_at(place.index)
    return loop is None or place.is_swap or program.has_barrier(loop)


def _depth(program: Program, place: MemoryAccess) -> int:
    """Trying a swap until it succeeds is one update, and so is letting go of a lock so taken."""
    loop = program.loop_at(place.index)
    if loop is None or not place.is_swap:
        return program.depth_at(place.index)
    address = program.polynomials.of(place.address)
    is_retried = any(
        other.is_swap
        and program.loop_at(other.index) is loop
        and program.polynomials.of(other.address) == address
        and not program.polynomials.changes_in(other.address, loop)
        and repeats_until(program, other.index, loop)
        for other in program.accesses
    )
    return program.depth_at(place.index) - is_retried


def _merges_block_results(program: Program, place: MemoryAccess) -> bool:
    """Threads that share out a table in shared memory add each entry once per block."""
    data = program.semantics.word(place.index, place.operation.sources[-1])
    feeding = (program.operation(index) for index in program.producers(data))
    return (
        {access.space for operation in feeding for access in operation.accesses} == {"shared"}
        and program.threads.varies(place.address)
        and not program.comes_from_memory(place.address)
    )


RULE = Rule("global-atomic", check)
