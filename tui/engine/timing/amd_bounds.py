"""The least time that each unit of an AMD GPU needs for a launch, at its peak rate.

None of it has been held against measured times. Latency, and misses in the caches, are left out.
"""

from functools import cached_property

import numpy as np

from tui.engine.gpu.amd import AmdTarget, find_amd_board
from tui.engine.gpu.machine import Machine
from tui.engine.isa.amdgcn.accesses import SEGMENT
from tui.engine.model.estimate import Estimate, Traffic, Unit
from tui.engine.model.pipes import Pipe
from tui.engine.timing import doubts
from tui.engine.timing.estimates import flops_of, largest_first
from tui.engine.timing.launch_work import LaunchWork
from tui.engine.timing.work import Counts, weighted_sum

_SPECIAL_PASSES = 4
_VECTOR_PIPES = (Pipe.FP32, Pipe.HALF, Pipe.SUM, Pipe.LOGIC, Pipe.MULTIPLY)
_CAVEAT = (
    "These are throughput bounds, which have never been held against measured times. Latency is "
    "left out, and each byte comes from memory once."
)


class AmdBounds:
    def __init__(self, launch: LaunchWork, machine: Machine, target: AmdTarget) -> None:
        self._launch, self._machine, self._target = launch, machine, target
        self._code, self._work = launch.code, launch.counts

    @cached_property
    def _traffic(self) -> Traffic:
        memory = self._code.memory
        asked = SEGMENT * self._work.sectors * (1 - memory.local)
        reads, writes = weighted_sum(asked, memory.loads), weighted_sum(asked, 1 - memory.loads)
        read, written = map(min, self._launch.derived.touched(), (reads, writes))
        return Traffic(read, writes, read, written)

    def _demands(self) -> dict[Unit, Counts]:
        """Give the ns of the whole GPU that each instruction takes of each unit."""
        code, work, machine, target = self._code, self._work, self._machine, self._target
        ns = 1e3 / machine.clock_mhz / min(machine.multiprocessors, work.blocks)  # of a CU's clock
        cus = 2 if target.is_rdna else 1
        passes = code.on(*_VECTOR_PIPES) + code.on(Pipe.SPECIAL) * _SPECIAL_PASSES
        passes += code.on(Pipe.FP64) * target.fp32_lanes / target.fp64_lanes
        lanes = code.program.isa.lanes
        segments_per_clock = cus * (1 if target.name in ("gfx908", "gfx90a") else 2)
        moved = work.sectors * (1 - code.memory.local)
        dram_ns = (self._traffic.dram_read + self._traffic.dram_written) / machine.dram_gbytes
        return {
            Unit.VALU: work.executed * passes * lanes / target.fp32_lanes * ns,
            Unit.SALU: work.executed * code.on(Pipe.UNIFORM) / cus**2 * ns,
            Unit.MATRIX: work.executed * self._matrix_clocks() * ns,
            Unit.LDS: work.wavefronts / cus * ns,
            Unit.L1: work.sectors / segments_per_clock * ns,
            Unit.DRAM: moved / max(moved.sum(), 1) * dram_ns,
        }

    def _matrix_clocks(self) -> Counts:
        """Scale the target's FP16 rate by the GPU's peak for each precision."""
        board = find_amd_board(self._machine.name)
        peaks = board.tflops if board else {}
        fp16 = peaks.get("tensor-fp16", 1)
        rates = (peaks.get(load.precision, fp16) / fp16 for load in self._code.loads)
        flops = np.array([load.flops for load in self._code.loads], float)
        return np.asarray(flops / (2 * self._target.matrix_products * np.fromiter(rates, float)))

    @cached_property
    def estimate(self) -> Estimate:
        launch, machine, work, demands = self._launch, self._machine, self._work, self._demands()
        bounds = {unit: float(ns.sum()) for unit, ns in demands.items()}
        limiter = max(bounds, key=bounds.__getitem__)
        time = max(bounds[limiter], 1e-3)
        weights = demands[limiter] if bounds[limiter] else work.executed
        built = self._code.program.arch
        other_build = f"The code is that for {built}. A build for this GPU would differ."
        return Estimate(
            gpu=machine.name,
            clock_mhz=machine.clock_mhz,
            clock_origin=machine.clock_origin,
            is_held=False,
            block=launch.given.block,
            grid=launch.given.grid,
            counts_from="code",
            missing=doubts.missing(launch, 1),
            assumptions=(
                _CAVEAT,
                *([] if built == self._target.name else [other_build]),
                *doubts.of_samples(launch),
            ),
            modelled_ns=time,
            spread=(1, 1),
            measured_ns=None,
            busy=largest_first({unit: ns / time for unit, ns in bounds.items()}, 1),
            traffic=self._traffic,
            l1_bytes=SEGMENT * float(work.sectors.sum()),
            flops=dict(flops_of(self._code, work)),
            loops=(),
            offsets=tuple(found.offset for found in self._code.program.instructions),
            counts=tuple(work.executed.tolist()),
            shares=tuple((weights / max(weights.sum(), 1e-30)).tolist()),
            is_bound=True,
        )
