"""Puts a warp's waits and the units' demands together, for a block, a wave and a launch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from tui.engine.gpu.machine import Machine
from tui.engine.model.estimate import Unit
from tui.engine.timing.code import TimedCode
from tui.engine.timing.demand import demands
from tui.engine.timing.one_warp import OneWarp
from tui.engine.timing.work import Counts, Work

_SHARED_BY_SMS = (Unit.L2, Unit.DRAM, Unit.ATOMICS, Unit.BLOCKS)
# The units of one group count the same work, so only the busiest of each gets in the others' way.
_GROUPS = (
    (Unit.ISSUE, Unit.FP32, Unit.HALF),
    (Unit.LSU, Unit.L1, Unit.TEXTURE),
    (Unit.CONSTANT,),
    *(
        (unit,)
        for unit in (Unit.ALU, Unit.MULTIPLY, Unit.SPECIAL, Unit.FP64, Unit.TENSOR, Unit.LINK)
    ),
)
# Fitted: how sharp the corner is between an SM's units, an SM and memory, and waiting and working.
_AMONG_UNITS, _WITH_MEMORY, _WITH_WAITS = 3, 4, 2
_BLOCK_CLOCKS = 300  # to start and to retire one
_COLD_CLOCKS = 3  # to fetch an instruction for the first time


@dataclass(frozen=True, eq=False)
class Timing:
    time_ns: float
    running_clocks: float  # without the launch
    bounds: dict[Unit, float]  # ns
    busy: dict[Unit, Counts]  # clocks of one SM for one block, by instruction
    waits: Counts  # clocks of one warp that is alone
    samples: Counts  # each instruction's share, where a profiler would sample it


def _blend(values: Iterable[Counts | float], power: float) -> Counts:
    """A maximum with a soft corner: two limits that are close get in each other's way."""
    return np.asarray(sum(np.power(value, power) for value in values) ** (1 / power))


def _working(clocks: Mapping[Unit, Counts]) -> Counts:
    """Give the clocks of a block among many, from those that it keeps each unit busy."""
    near = _blend([np.max([clocks[unit] for unit in group], 0) for group in _GROUPS], _AMONG_UNITS)
    return _blend([near, np.max([clocks[unit] for unit in _SHARED_BY_SMS], 0)], _WITH_MEMORY)


def _one_block(code: TimedCode, busy: Mapping[Unit, Counts], waits: Counts) -> float:
    """Give the clocks of a block that is alone. What it does in turn cannot overlap."""

    def by_phase(clocks: Counts) -> Counts:
        return np.bincount(code.phases, clocks).astype(float)

    working = _working({unit: by_phase(clocks) for unit, clocks in busy.items()})
    return float(_blend([by_phase(waits), working], _WITH_WAITS).sum())


def timed(code: TimedCode, work: Work, machine: Machine, warp: OneWarp | None = None) -> Timing:
    """A warp's waits do not depend on the size of its block, so they can be handed in."""
    busy, warp = demands(code, work, machine), warp or OneWarp(code, work, machine)
    waits = warp.waits * work.executed / work.warps
    totals = {unit: float(clocks.sum()) for unit, clocks in busy.items()}
    demand = float(_working({unit: np.asarray(total) for unit, total in totals.items()}))
    alone = _one_block(code, busy, waits) + _BLOCK_CLOCKS
    cold = _COLD_CLOCKS * int(np.count_nonzero(work.executed))

    def wave(blocks: int, extra: float = 0) -> float:
        others = (blocks**_WITH_WAITS - 1) * demand**_WITH_WAITS
        return (
            float(((alone + extra) ** _WITH_WAITS + others) ** (1 / _WITH_WAITS)) if blocks else 0
        )

    most = work.blocks_on_busiest(machine.multiprocessors)
    resident = min(work.resident, most)
    full, rest = divmod(most, resident)
    clocks = wave(resident, cold) + (full - 1) * wave(resident) + wave(rest)
    clocks += (work.longest_block - 1) * wave(1)
    ns, waiting = 1e3 / machine.clock_mhz, float(waits.sum()) + _BLOCK_CLOCKS
    bounds = {unit: total * most * ns for unit, total in totals.items() if total}
    bounds[Unit.LATENCY] = waiting * -(-most // resident) * ns
    bounds[Unit.LAUNCH] = machine.pipes.launch_ns + min(cold, clocks) * ns
    top = max(totals, key=totals.__getitem__)
    samples = waits + _queues(code, warp, top, busy[top]) * max(wave(resident) - waiting, 0)
    time_ns = clocks * ns + machine.pipes.launch_ns
    return Timing(time_ns, clocks, bounds, busy, waits, samples / samples.sum())


def _queues(code: TimedCode, warp: OneWarp, unit: Unit, clocks: Counts) -> Counts:
    """Share out the waiting for the busiest unit. Memory holds up the user of a load."""
    shares = clocks / max(clocks.sum(), 1e-9)
    for source, consumer in warp.consumers.items() if unit in (*_SHARED_BY_SMS, Unit.LINK) else ():
        if code.memory.loads[source]:
            shares[consumer], shares[source] = shares[consumer] + shares[source], 0
    return np.asarray(shares)
