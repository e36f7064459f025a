"""Global atomics that each thread repeats, that share one address, or that are emulated."""

from collections.abc import Iterator
from enum import Enum
from math import prod

from tui.engine.dataflow.ancestry import Ingredient
from tui.engine.dataflow.conditions import Crowd, crowd_at
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.dataflow.variation import BLOCKS, THREADS
from tui.engine.model.estimate import Cure
from tui.engine.rules.repetition import unrolled
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.rules.swap_loops import is_retried, updates_16_bits

_WHO = {Crowd.ONE_PER_BLOCK: "One thread per block", Crowd.ONE_PER_WARP: "Every warp"}
_PER_BLOCK = "across the warp and the block, and issue one atomic per block."
_PER_WARP = "across the warp, with shuffles or cooperative_groups::reduce, and let one lane add it."


class _Sharers(Enum):
    """The threads that update the same address. Each value is its wording."""

    GRID = "all threads"
    BLOCK = "a block's threads"
    WARP = "a warp's threads"


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    emulated = [
        place
        for place in program.accesses
        if place.is_swap and program.bases(place) and _is_emulated(subject, place)
    ]
    for places in subject.by_line(emulated, lambda place: place.index):
        yield _emulated(subject, places)
    left_out = set(emulated)
    atomics = [
        place
        for place in program.accesses
        if place.access.verb == "atomic"
        and place not in left_out
        and (place.access.space == "global" or _is_surely_global(subject, place))
        and not _is_once_per_block(program, place)
        and not _merges_block_results(program, place)
    ]
    copies = unrolled(subject, (place.index for place in atomics))
    repeated = {place for place in atomics if _depth(program, place) or place.index in copies}
    found = [place for place in atomics if place in repeated or _is_contended(subject, place)]
    for places in subject.by_line(found, lambda place: place.index):
        is_by_warp = _crowd(program, places) is Crowd.ONE_PER_WARP
        if places[0] not in repeated:
            yield _contended(subject, places)
        elif not (is_by_warp and _moves(program, places)):  # else nothing is left to accumulate
            yield _repeated(subject, places)


def _is_emulated(subject: Subject, place: MemoryAccess) -> bool:
    """AMD's compiler also makes loops of float atomics. One that is written as a loop is meant."""
    program = subject.program
    if not subject.is_amd:
        return updates_16_bits(program, place)
    loop = program.loop_at(place.index) if is_retried(program, place) else None
    is_on_floats = loop and not {"fma", "fp64"}.isdisjoint(program.mix(loop.indices))
    is_written = "CAS" in subject.source_text(place.index)
    return bool(is_on_floats) and not is_written and not _is_once_per_block(program, place)


def _emulated(subject: Subject, places: list[MemoryAccess]) -> Observation:
    if subject.is_amd:
        kind, swapped, changed = "Float", "the value", "it"
        advice = (
            "For a sum in memory from hipMalloc, call unsafeAtomicAdd or build with "
            "-munsafe-fp-atomics. Otherwise reduce within the block first, so that fewer contend."
        )
    else:
        kind, swapped, changed = "16-bit", "the whole 32-bit word", "either half"
        advice = (
            "Sum in a float buffer and convert once at the end, which is also more accurate. Or "
            "add aligned pairs: __half2 has a native atomic, and __nv_bfloat162 has one from sm_90."
        )
    return Observation(
        [place.index for place in places],
        f"{kind} atomic on {subject.buffers.names(places, 'global memory')} is compiled to a "
        "compare-and-swap loop",
        f"Each thread swaps {swapped} ({places[0].operation.mnemonic}), and tries again whenever "
        f"another has changed {changed}, so contention multiplies the work.",
        advice,
        loop_depth=max(subject.program.depth_at(place.index) - 1 for place in places),
    )


def _crowd(program: Program, places: list[MemoryAccess]) -> Crowd:
    """The copies of a line share a condition, which may be understood at only some of them."""
    crowds = {crowd_at(program, place.index) for place in places}
    return next((crowd for crowd in _WHO if crowd in crowds), Crowd.MANY)


def _repeated(subject: Subject, places: list[MemoryAccess]) -> Observation:
    program, first = subject.program, places[0]
    crowd = _crowd(program, places)
    sharers = None if crowd is Crowd.ONE_PER_BLOCK else _sharers(program, first)
    if not sharers:
        advice = (
            "If many updates go to few addresses, accumulate them in shared memory "
            "and merge that into global memory once per block."
        )
    elif _moves(program, places):
        sharers = _Sharers.WARP
        advice = f"The address changes with each iteration, so reduce each value {_PER_WARP}"
    else:
        reduction = _PER_WARP if sharers is _Sharers.WARP else _PER_BLOCK
        advice = f"Accumulate in a register, then reduce {reduction}"
    return Observation(
        [place.index for place in places],
        f"Global atomic in a loop{f', {sharers.value} on one address' if sharers else ''}",
        f"{_WHO.get(crowd, 'Every thread')} updates "
        f"{subject.buffers.names(places, 'global memory')} in every loop iteration. "
        "Atomics execute in L2, where those on the same address are serialized.",
        advice,
        loop_depth=max(1, *(_depth(program, place) for place in places)),
    )


def _contended(subject: Subject, places: list[MemoryAccess]) -> Observation:
    sharers = _sharers(subject.program, places[0]) or _Sharers.WARP
    return Observation(
        [place.index for place in places],
        f"Global atomic with {sharers.value} on one address",
        f"Each {'warp' if subject.is_amd else 'thread'} updates "
        f"{subject.buffers.names(places, 'global memory')} by itself. "
        "Atomics execute in L2, where those on the same address are serialized.",
        f"Reduce the values {_PER_WARP if sharers is _Sharers.WARP else _PER_BLOCK}",
    )


def _is_contended(subject: Subject, place: MemoryAccess) -> bool:
    """Tell whether the lanes of a warp bring their values to one address, each by itself."""
    program = subject.program
    if place.is_swap or crowd_at(program, place.index) is not Crowd.MANY:
        return False
    # The same value from every lane marks or counts events, which may well be rare.
    data = program.semantics.word(place.index, place.operation.sources[-1])
    if not program.lanes.varies(data) and any(program.on_data.at(place.index)):
        return False
    if prod(subject.block.shape) == 1 or not _sharers(program, place):
        return False
    if subject.is_amd:  # whose compiler has one lane do it, however many take part
        return _has_threads(program) and Crowd.FIRST_FEW not in program.crowds.at(place.index)
    prediction = subject.predictions.get((place.index, "global"))
    if prediction is None or prediction.worst is None or prediction.is_forced:
        return program.lanes.varies(data)
    lanes = sum(lane is not None for lane in prediction.worst.lanes)
    return lanes > program.isa.lanes // 4 and _has_threads(program)


def _has_threads(program: Program) -> bool:
    """A kernel that never asks which thread it is may be meant for one per block."""
    return any(not names.isdisjoint(THREADS) for names in program.specials.values())


def _is_surely_global(subject: Subject, place: MemoryAccess) -> bool:
    bases = subject.program.bases(place) if place.access.space == "generic" else ()
    return bool(bases) and all(map(subject.buffers.is_argument, bases))


def _sharers(program: Program, place: MemoryAccess) -> _Sharers | None:
    # A bin that is computed from floats is each thread's own.
    if program.comes_from_floats(place.address) or program.lanes.varies(place.address):
        return None
    names = {value.name for value in program.semantics.history(place.address)}
    if not names.isdisjoint(THREADS) and program.threads.varies(place.address):
        return _Sharers.WARP
    # What shared memory holds is a block's own.
    is_from_shared = Ingredient.SHARED_MEMORY in program.ingredients(place.address)
    return _Sharers.BLOCK if is_from_shared or not names.isdisjoint(BLOCKS) else _Sharers.GRID


def _moves(program: Program, places: list[MemoryAccess]) -> bool:
    """Tell whether the address changes from one iteration, or unrolled copy, to the next."""
    if loop := program.loop_at(places[0].index):
        return program.polynomials.changes_in(places[0].address, loop)
    addresses = [program.polynomials.of(place.address) for place in places]
    return any(address != addresses[0] for address in addresses)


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
    retries = any(
        program.loop_at(other.index) is loop
        and program.polynomials.of(other.address) == address
        and is_retried(program, other)
        for other in program.accesses_in(loop)
    )
    return program.depth_at(place.index) - retries


def _merges_block_results(program: Program, place: MemoryAccess) -> bool:
    """Threads that share out a table in shared memory add each entry once per block."""
    data = program.semantics.word(place.index, place.operation.sources[-1])
    return (
        program.ingredients(data) & Ingredient.MEMORY == Ingredient.SHARED_MEMORY
        and program.threads.varies(place.address)
        and not program.comes_from_memory(place.address)
    )


RULE = Rule("global-atomic", check, cure=Cure.ONE_ATOMIC_PER_BLOCK)
