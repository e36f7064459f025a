"""A launch as it would be without one fault. Timing it again tells what the fault costs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from tui.engine.access_model.costs import SECTOR
from tui.engine.dataflow.flow import reachable
from tui.engine.model.estimate import Cure, Traffic
from tui.engine.model.operation import Flow, Trait
from tui.engine.model.pipes import Load, Pipe
from tui.engine.timing.code import LANES, LINE, TimedCode
from tui.engine.timing.work import Counts, Work, weighted_sum

_WIDEST = 16  # bytes per lane
_TILE = 16  # how many threads use what one of them has staged in shared memory
# What a division takes beyond a multiplication: with its reciprocal at hand, and without.
_DIVISION, _WHOLE_DIVISION = 8, 20
_AROUND_CALL = 4  # instructions that pass the arguments and the return address


class Run(NamedTuple):
    code: TimedCode
    work: Work


Indices = Sequence[int]


def cured(before: Run, cure: Cure, indices: Indices) -> Run:
    code, work = _CURES[cure](*before, indices)
    return Run(code, replace(work, traffic=_traffic_left(code, before.work, work)))


def _traffic_left(code: TimedCode, before: Work, after: Work) -> Traffic:
    """An access keeps its share of the traffic, unless it now asks for fewer bytes than that."""

    def left(size: float, mask: Counts) -> float:
        asked = before.sectors * mask
        if (total := SECTOR * asked.sum()) < size:  # the rest is of bulk copies and textures
            return size - float(total) + SECTOR * weighted_sum(after.sectors, mask)
        shares = asked * (size / asked.sum()) if size else asked * 0
        return float(np.minimum(shares, SECTOR * after.sectors).sum())

    loads, traffic = code.memory.loads, before.traffic
    return Traffic(*map(left, traffic, (loads, 1 - loads, loads, 1 - loads)))


def ideal(code: TimedCode, work: Work, indices: Indices) -> Run:
    marked = code.mask(indices) > 0
    lines = np.minimum(np.maximum(work.ideal_sectors * SECTOR / LINE, work.requests), work.lines)
    return Run(
        code,
        replace(
            work,
            sectors=np.where(marked, work.ideal_sectors, work.sectors),
            lines=np.where(marked, lines, work.lines),
            wavefronts=np.where(marked, work.ideal_wavefronts, work.wavefronts),
        ),
    )


def _removed(code: TimedCode, work: Work, indices: Iterable[int]) -> Run:
    graph, gone, kept = code.program.graph, set(indices), np.ones_like(work.reached)
    for index in gone:
        if (callee := graph.callee(index)) and (calls := work.reached[callee.start]):
            body = [
                at
                for block in graph.blocks
                if block.routine == callee.routine
                for at in block.indices
            ]
            kept[body] -= work.reached[index] / calls
    return Run(code, work.scaled(np.maximum(kept, 0)).scaled(1 - code.mask(gone), False))


def _one_address(code: TimedCode, work: Work, indices: Indices) -> Run:
    return Run(code.with_loads(dict.fromkeys(indices, Load(Pipe.CONSTANT))), work)


def _in_registers(code: TimedCode, work: Work, indices: Indices) -> Run:
    """The finding has the accesses with an index that varies. The array's others go with them."""
    return _removed(code, work, np.flatnonzero(code.memory.local).tolist())


def _single_precision(code: TimedCode, work: Work, indices: Indices) -> Run:
    """A call of a double's routine stands for about as many instructions as a float's takes."""
    program = code.program
    pending, chain = list(indices), set(indices)
    while pending:
        index = pending.pop()
        for near in {*program.feeders(index), *program.values.uses(index)} - chain:
            if code.loads[near].pipe is Pipe.FP64:
                chain.add(near)
                pending += [] if near in program.conversions else [near]
    for callee in filter(None, map(program.graph.callee, indices)):
        own = (block for block in program.graph.blocks if block.routine == callee.routine)
        chain.update(index for block in own for index in block.indices)
    doubles = [index for index in chain if code.loads[index].pipe is Pipe.FP64]
    single = code.with_loads(dict.fromkeys(doubles, Load(Pipe.FP32)))
    between_floats = (
        index
        for index in doubles
        if (kind := program.conversions.get(index)) and not (kind.from_integer or kind.to_integer)
    )
    return _removed(single, work, between_floats)


def _around(code: TimedCode, start: int, most: int) -> list[int]:
    """List the arithmetic that is nearest in the flow of data, of the same line and loop."""
    program = code.program
    place, loop = program.instructions[start].locations[:1], program.loop_at(start)
    found, pending = {start: None}, deque([start])
    while pending:
        index = pending.popleft()
        for near in (*program.feeders(index), *program.values.uses(index)):
            operation = code.operations[near]
            is_own = (
                program.instructions[near].locations[:1] == place and program.loop_at(near) is loop
            )
            if (
                near not in found
                and is_own
                and not operation.accesses
                and operation.flow is Flow.NEXT
            ):
                found[near] = None
                pending.append(near)
        if len(found) >= most:
            break
    return list(found)[:most]


def _slow_path_test(code: TimedCode, index: int) -> Iterator[int]:
    """Yield the branch past a division's slow path, and what brings the lanes together again."""
    program, block = code.program, code.program.block_at(index)
    calls = (program.graph.callee(at) for after in block.successors for at in after.indices[:8])
    if code.branches[block.end - 1] and any(calls):
        yield block.end - 1
        yield from (at for at in block.indices if code.loads[at] == Load(Pipe.NONE))
        meeting = program.graph.meeting_point.get(block)
        if meeting and code.loads[meeting.start].pipe is Pipe.BRANCH:
            yield meeting.start


def _multiplications(code: TimedCode, work: Work, indices: Indices) -> Run:
    gone: set[int] = set()
    for index in indices:
        if index not in gone:
            steps = _around(code, index, _WHOLE_DIVISION)
            is_whole = any(step in code.program.conversions for step in steps)
            slow = (step for step in steps if code.loads[step].pipe is Pipe.SPECIAL)
            gone.update(steps if is_whole else (*steps[:_DIVISION], *slow))
            gone.update(_slow_path_test(code, index))
    return _removed(code, work, gone)


def _vector_accesses(code: TimedCode, work: Work, indices: Indices) -> Run:
    """The first of each run moves the bytes of all."""
    factors, ordered = np.ones_like(work.reached), sorted(indices)
    sizes = np.ones_like(factors)
    for block in dict.fromkeys(map(code.program.block_at, ordered)):
        own = [index for index in ordered if index in block.indices]
        width = max(_WIDEST // int(code.memory.size[own[0]]), 1)
        for start in range(0, len(own), width):
            first, *rest = own[start : start + width]
            factors[rest], sizes[first] = 0, 1 + len(rest)
    work = work.scaled(factors, False)
    sectors = np.maximum(work.sectors, work.ideal_sectors * sizes)
    wavefronts = np.maximum(work.wavefronts, work.ideal_wavefronts * sizes)
    return Run(code, replace(work, sectors=sectors, wavefronts=wavefronts))


def _more_per_thread(code: TimedCode, work: Work, indices: Indices) -> Run:
    """There are fewer threads or iterations, and each does the arithmetic of several."""
    program, width = code.program, _WIDEST / code.memory.size[indices[0]]
    sums, pending = set[int](), [index for index in indices if code.memory.loads[index]]
    while pending:
        uses = {use for use in program.values.uses(pending.pop()) if not code.memory.size[use]}
        pending += uses - sums
        sums |= uses
    longer = {
        index: code.loads[index]._replace(passes=code.loads[index].passes * width) for index in sums
    }
    loop = program.loop_at(indices[0])
    fewer = work.scaled(1 - (code.mask(loop.indices) if loop else 1) * (1 - 1 / width))
    fewer = replace(fewer, sectors=work.sectors, ideal_sectors=work.ideal_sectors)
    return Run(
        code.with_loads(longer),
        replace(fewer, blocks=work.blocks if loop else ceil(work.blocks / width)),
    )


def _shared_loads(code: TimedCode, work: Work, indices: Indices) -> Run:
    """One load in so many fills a tile. Some reads of it are vectorized; strides still cost."""
    ordered = sorted(indices)
    staged = code.mask(indices) > 0
    moved = replace(
        work,
        sectors=np.where(staged, work.sectors / _TILE, work.sectors),
        lines=np.where(staged, work.lines / _TILE, work.lines),
        wavefronts=np.where(staged, work.lines, work.wavefronts),
        early_loads=frozenset(ordered),
    )
    cheap = [index for index in ordered if work.lines[index] < 2 * work.requests[index]]
    return _removed(code, moved, cheap[2::3])


def _free_loads(code: TimedCode, work: Work, indices: Indices) -> Run:
    program, marked = code.program, set(indices)
    seen, gone, early, last_store = set[object](), set[int](), set[int](), -1
    for place in program.accesses:
        block, index = program.block_at(place.index), place.index
        if place.access.verb != "load" and place.access.space in ("global", "generic"):
            last_store = index
        elif index in marked:
            key = block, frozenset(program.polynomials.of(place.address).items())
            is_invariant = block.loop and not program.polynomials.changes_in(
                place.address, block.loop
            )
            if key in seen or is_invariant:
                gone.add(index)
            elif last_store in block.indices:
                early.add(index)
            seen.add(key)
    return _removed(code, replace(work, early_loads=frozenset(early)), gone)


def _one_atomic_per_block(code: TimedCode, work: Work, indices: Indices) -> Run:
    lanes = max(work.lanes[list(indices)].sum(), 1)
    return Run(code, work.scaled(1 - code.mask(indices) * max(1 - work.blocks / lanes, 0), False))


def _shuffles(code: TimedCode, work: Work, indices: Indices) -> Run:
    """Each step loses its store, its second load and its barrier. The first load is the shuffle."""
    program, gone = code.program, set(indices)
    barriers = program.having(Trait.BARRIER)
    for store in indices:
        feeding = (load for index in program.feeders(store) for load in program.feeders(index))
        gone.update([index for index in feeding if code.memory.shared[index]][1:])
        gone.update([index for index in barriers if index > store][:1])
    return _removed(code, work, gone)


def _inlined(code: TimedCode, work: Work, indices: Indices) -> Run:
    graph, gone = code.program.graph, set(indices)
    for call in indices:
        before = range(max(call - _AROUND_CALL, graph.block_of[call].start), call)
        gone.update(index for index in before if Trait.MOVE in code.operations[index].traits)
        if callee := graph.callee(call):
            ends = (block.end - 1 for block in graph.blocks if block.routine == callee.routine)
            gone.update(index for index in ends if code.operations[index].flow is Flow.RETURN)
    return Run(code, work.scaled(1 - code.mask(gone), False))


def _one_path(code: TimedCode, work: Work, indices: Indices) -> Run:
    """Each path is run by as many full warps as its lanes would fill."""
    graph, kept = code.program.graph, np.ones_like(work.reached)
    for block in map(code.program.block_at, indices):
        stops = graph.meeting_point.get(block), block.loop.header if block.loop else None
        filled = work.lanes[block.start] / max(work.reached[block.start], 1)
        for part in reachable(block.successors, lambda part: part.successors, stops):
            own = work.lanes[part.start : part.end].max() / max(work.reached[part.start], 1)
            kept[part.start : part.end] = min(own / max(filled, 1), 1)
    return Run(code, replace(work.scaled(kept), sectors=work.sectors))


def _full_warps(code: TimedCode, work: Work, indices: Indices) -> Run:
    """The same threads, in blocks of four full warps or more."""
    filled, warps = work.lanes[0] / (LANES * work.reached[0]), max(work.warps_per_block, 4)
    fewer = replace(work.scaled(filled), sectors=work.sectors)
    blocks, resident = (
        ceil(work.warps * filled / warps),
        ceil(work.resident * work.warps_per_block / warps),
    )
    return Run(code, replace(fewer, blocks=blocks, warps_per_block=warps, resident=resident))


def _one_more_block(code: TimedCode, work: Work, indices: Indices) -> Run:
    return Run(code, replace(work, resident=work.resident + 1))


_CURES: dict[Cure, Callable[[TimedCode, Work, Indices], Run]] = {
    Cure.IDEAL_ACCESSES: ideal,
    Cure.ONE_ADDRESS: _one_address,
    Cure.REMOVED: _removed,
    Cure.REGISTERS: _in_registers,
    Cure.SINGLE_PRECISION: _single_precision,
    Cure.MULTIPLICATIONS: _multiplications,
    Cure.VECTOR_ACCESSES: _vector_accesses,
    Cure.MORE_PER_THREAD: _more_per_thread,
    Cure.SHARED_LOADS: _shared_loads,
    Cure.FREE_LOADS: _free_loads,
    Cure.ONE_ATOMIC_PER_BLOCK: _one_atomic_per_block,
    Cure.SHUFFLES: _shuffles,
    Cure.INLINED: _inlined,
    Cure.ONE_PATH: _one_path,
    Cure.FULL_WARPS: _full_warps,
    Cure.ONE_MORE_BLOCK: _one_more_block,
}
