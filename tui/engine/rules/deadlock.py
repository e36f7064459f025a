"""Spin locks that can hang."""

from collections.abc import Iterator

from tui.engine.dataflow.conditions import Crowd, conditions_at, crowd_at, repeats_until
from tui.engine.dataflow.expressions import WORD
from tui.engine.dataflow.flow import Loop, reachable
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.model.operation import Kind, Trait
from tui.engine.rules.subject import Observation, Rule, Subject

_ONE_THREAD = "let one thread take and release the lock, with __syncthreads() around the work."


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    locks = [
        (place, loop)
        for place in program.accesses
        if (loop := program.loop_at(place.index))
        and _is_acquire(program, place, loop)
        and crowd_at(program, place.index) in (Crowd.ONE_PER_WARP, Crowd.MANY)
    ]
    for group in subject.by_line(locks, lambda lock: lock[0].index):
        judged = [found for lock in group if (found := _judge(subject, *lock))]
        yield from sorted(judged, key=lambda found: found.severity != "warning")[:1]


def _is_acquire(program: Program, place: MemoryAccess, loop: Loop) -> bool:
    """A retry loop offers a new value each time; a lock offers the same until it is let in."""
    if place.access.verb != "atomic" or not place.is_swap:
        return False
    data = [each for each in place.operation.sources if each.kind is Kind.REGISTER]
    step = max(place.access.size // 4, 1)  # AMD has both values of a swap in one operand
    words = [
        program.semantics.word(place.index, e, at) for e in data for at in range(0, e.width, step)
    ]
    offered = [program.polynomials.of(word) for word in words]
    if offered[1:] == offered[:1] or (offered == [{}] and place.access.update == "or"):
        return False  # swapping a value for itself, or setting no bits, only reads it
    rereads = any(
        program.block_at(index) in loop.blocks and program.operation(index).accesses
        for word in words
        for index in program.producers(word)
    )
    changes = any(program.polynomials.changes_in(each, loop) for each in (place.address, *words))
    return not rereads and not changes and repeats_until(program, place.index, loop)


def _judge(subject: Subject, lock: MemoryAccess, loop: Loop) -> Observation | None:
    program = subject.program
    address = program.polynomials.of(lock.address)
    releases = {
        place.index
        for place in program.accesses
        if place.access.verb != "load"
        and place.index != lock.index
        and program.polynomials.of(place.address) == address
    }
    held = _while_held(program, lock, loop, releases)
    if not held:
        return None  # nothing releases it, so it is a flag that is waited for
    is_whole_warp = crowd_at(program, lock.index) is Crowd.MANY
    has_rivals = is_whole_warp or (subject.kernel.resources.max_threads or 1024) > program.isa.lanes
    lanes_contend = is_whole_warp and not program.lanes.varies(lock.address)
    threads_contend = lanes_contend or (has_rivals and not program.threads.varies(lock.address))
    barriers = [index for index in held if _is_block_barrier(program, index)]
    warp_syncs = [index for index in held if _waits_for_warp(program, index)]
    if barriers and has_rivals and not threads_contend and program.comes_from_memory(lock.address):
        return Observation(
            [lock.index, *barriers],
            "Data-dependent spin locks are held across a barrier",
            "If two threads of a block pick the same lock, one waits at the barrier for the "
            "other, which is still spinning.",
            "Release the lock before the barrier.",
        )
    if waits := (barriers if threads_contend else []) or (warp_syncs if lanes_contend else []):
        what, others = ("a barrier", "block") if barriers else ("a warp-wide operation", "warp")
        at = f" at {place}" if (place := subject.location(waits[0])) else ""
        return Observation(
            [lock.index, *waits],
            f"Spin lock is held across {what}",
            f"The thread that wins the lock waits{at} for the rest of its {others}, "
            "which is still spinning on the lock, so the lock is never released.",
            f"Release the lock before that point, or {_ONE_THREAD}",
            "warning",
        )
    if not lanes_contend or program.block_at(held[0]) in loop.blocks:
        return None
    if not program.isa.has_independent_lanes:
        return Observation(
            [lock.index],
            "Threads of one warp spin on the same lock",
            f"On {program.arch} the thread that wins waits after the loop for the rest of its "
            "warp, which spins until it releases the lock.",
            f"Do the work and the release inside the loop, or {_ONE_THREAD}",
            "warning",
        )
    return Observation(
        [lock.index],
        "Threads of one warp contend for the same lock",
        "This terminates only with independent thread scheduling (sm_70 and later); older GPUs and "
        "AMD's hang. The warp runs the critical section one thread at a time.",
        f"Use an atomic for the update itself if one fits, or {_ONE_THREAD}",
    )


def _while_held(program: Program, lock: MemoryAccess, loop: Loop, releases: set[int]) -> list[int]:
    """The instructions that only the lock's holder runs, up to the first release on each way."""
    last = {program.block_at(index): index for index in sorted(releases, reverse=True)}
    start = program.block_at(lock.index)
    after = reachable(
        start.successors, lambda block: () if block in last else block.successors, [start]
    )
    between = reachable(
        after & last.keys(),
        lambda block: (each for each in block.predecessors if each in after and each not in last),
    )
    return sorted(
        index
        for block in between
        # The threads that are still spinning also run what every iteration does.
        if block not in loop.blocks
        or any(
            lock.index in program.producers(test) for test, _ in conditions_at(program, block.start)
        )
        for index in block.indices
        if index <= last.get(block, index)
    )


def _is_block_barrier(program: Program, index: int) -> bool:
    traits = program.operation(index).traits
    return Trait.BARRIER in traits and Trait.ARRIVES_ONLY not in traits


def _waits_for_warp(program: Program, index: int) -> bool:
    """Tell a wait for all lanes, the only kind sure to include those that are spinning."""
    operation = program.operation(index)
    if Trait.WARP_SYNC not in operation.traits:
        return False
    return Trait.ALL_THREADS in operation.traits or any(
        program.resolve(program.semantics.word(index, mask)) == WORD
        for mask in operation.sources[:1]
    )


RULE = Rule("deadlock", check, is_of_correctness=True)
