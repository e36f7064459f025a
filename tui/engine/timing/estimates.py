"""A launch on one GPU: its estimate, and what a cure would gain."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil, prod

import numpy as np

from tui.engine.access_model.costs import SECTOR
from tui.engine.dataflow.flow import Loop
from tui.engine.gpu.machine import Machine
from tui.engine.model import Location
from tui.engine.model.estimate import Cure, Estimate, LoopCost, Unit
from tui.engine.model.operation import Trait
from tui.engine.model.pipes import Pipe
from tui.engine.timing import doubts
from tui.engine.timing.code import LANES, TimedCode
from tui.engine.timing.cures import Run, cured
from tui.engine.timing.launch_work import LaunchWork
from tui.engine.timing.one_warp import OneWarp
from tui.engine.timing.waves import timed
from tui.engine.timing.work import Work, weighted_sum

_LEAST_BUSY = 0.005  # of the time, for a unit to be listed


class Modelled:
    def __init__(
        self, launch: LaunchWork, work: Work, machine: Machine, is_as_profiled: bool
    ) -> None:
        self._launch, self._code, self._work, self._machine = launch, launch.code, work, machine
        self._is_as_profiled = is_as_profiled
        self._timing = timed(launch.code, work, machine)

    @property
    def time_ns(self) -> float:
        return self._timing.time_ns

    def speedup(self, cure: Cure, indices: Sequence[int]) -> float:
        if not self._work.executed[list(indices)].any():
            return 1
        after = timed(*cured(Run(self._code, self._work), cure, indices), self._machine)
        return max(self.time_ns / after.time_ns, 1)

    def speedups(self, cure: Cure, findings: Sequence[Sequence[int]]) -> list[float]:
        """Price findings with one run, and share its gain out by how often their code runs."""
        gain = 1 - 1 / self.speedup(cure, sorted({index for own in findings for index in own}))
        counts = [self.executed(indices) for indices in findings]
        whole = sum(counts) or 1
        return [1 / (1 - gain * count / whole) for count in counts]

    def executed(self, indices: Sequence[int]) -> float:
        return float(self._work.executed[list(indices)].sum())

    @cached_property
    def _warp(self) -> OneWarp:
        return OneWarp(self._code, self._work, self._machine)

    def regrouped(self, threads: int, resident: int) -> float:
        """Give the ns that the same threads take in blocks of another size."""
        work, warps = self._work, -(-threads // LANES)
        blocks = ceil(work.blocks * prod(self._launch.given.block) / threads)
        work = replace(
            work.scaled(blocks * warps / work.warps),
            blocks=blocks,
            warps_per_block=warps,
            resident=resident,
        )
        work = replace(work, sectors=self._work.sectors, queued=self._work.queued)
        return timed(self._code, work, self._machine, self._warp).time_ns

    @cached_property
    def estimate(self) -> Estimate:
        launch, work, machine, timing = self._launch, self._work, self._machine, self._timing
        low, high = doubts.error_factors(launch, machine)
        others = (timed(self._code, other, machine) for other in doubts.extremes(launch, work))
        ends = [1, *(other.time_ns / timing.time_ns for other in others)]
        missing = doubts.missing(launch, max(ends) / min(ends))
        bounds = {u: ns for u, ns in timing.bounds.items() if not (missing and u is Unit.LAUNCH)}
        return Estimate(
            gpu=machine.name,
            clock_mhz=machine.clock_mhz,
            clock_origin=machine.clock_origin,
            is_held=machine.pipes.held,
            block=launch.given.block,
            grid=launch.given.grid,
            counts_from="profile" if launch.is_counted else "code",
            missing=missing,
            assumptions=tuple(doubts.assumptions(launch, machine, self._is_as_profiled)),
            modelled_ns=timing.time_ns,
            spread=(low * min(ends), high * max(ends)),
            measured_ns=None,
            busy=largest_first({unit: ns / timing.time_ns for unit, ns in bounds.items()}, 1),
            traffic=work.traffic,
            l1_bytes=SECTOR * float(work.sectors.sum()),
            flops=dict(flops_of(self._code, work)),
            loops=tuple(sorted(self._loops(), key=lambda loop: -loop.share)),
            offsets=tuple(each.offset for each in self._code.program.instructions),
            counts=tuple(work.executed.tolist()),
            shares=tuple(timing.samples.tolist()),
        )

    def _loops(self) -> Iterator[LoopCost]:
        code, work, timing = self._code, self._work, self._timing
        busiest = work.blocks_on_busiest(self._machine.multiprocessors)
        for loop in code.program.graph.loops:
            if not (per_block := work.reached[loop.header.start] / work.blocks):
                continue
            inside = np.array(loop.indices)
            share = float(timing.samples[inside].sum())
            cycles = share * timing.running_clocks / busiest / per_block
            bounds = {
                unit: float(clocks[inside].sum() / per_block)
                for unit, clocks in timing.busy.items()
            }
            bounds[Unit.LATENCY] = float(
                timing.waits[inside].sum() / per_block / min(work.resident, busiest)
            )
            is_known = self._launch.is_length_known(loop)
            yield LoopCost(
                code.program.instructions[loop.header.start].offset,
                self._place_of(loop),
                code.iterations(loop, work.reached) if is_known else None,
                share,
                float(max(cycles, *bounds.values())),
                largest_first(bounds, cycles),
            )

    def _place_of(self, loop: Loop) -> Location | None:
        """Take the line of the branch that goes back, which is that of the loop's head."""
        ends = (block.end - 1 for block in loop.header.predecessors if block in loop.blocks)
        return self._code.place_of(max(ends, default=loop.header.start))


def largest_first(amounts: dict[Unit, float], whole: float) -> dict[Unit, float]:
    ordered = sorted(amounts, key=amounts.__getitem__, reverse=True)
    kept = (unit for unit in ordered if amounts[unit] >= _LEAST_BUSY * whole or unit is ordered[0])
    return {unit: float(amounts[unit]) for unit in kept}


def flops_of(code: TimedCode, work: Work) -> Iterator[tuple[str, float]]:
    program = code.program
    others = code.mask([*program.conversions, *program.having(Trait.COMPARES)])
    per_lane = (
        code.passes * (1 + code.mask(program.having(Trait.FUSED_MULTIPLY_ADD))) * (1 - others)
    )
    for precision, pipe in (("fp32", Pipe.FP32), ("fp64", Pipe.FP64)):
        if flops := weighted_sum(work.lanes, per_lane * code.on(pipe)):
            yield precision, flops
    by_matrices = Counter[str]()
    for index in np.flatnonzero(code.on(Pipe.TENSOR) * work.executed):
        by_matrices[code.loads[index].precision] += code.loads[index].flops * work.executed[index]
    yield from ((precision, float(flops)) for precision, flops in by_matrices.items() if flops)
