"""The clocks from each instruction's issue until its result can be used."""

import numpy as np

from tui.engine.access_model.costs import SECTOR
from tui.engine.gpu.machine import Machine
from tui.engine.model.pipes import Pipe
from tui.engine.timing.code import TimedCode
from tui.engine.timing.demand import wavefronts
from tui.engine.timing.work import Counts, Work, weighted_sum

# ptxas schedules by the first three. The others are from published microbenchmarks.
_ARITHMETIC, _HALF, _UNIFORM = 4, 6, 8
_SPECIAL, _CONSTANT, _FP64, _SLOW_FP64, _FILTERING = 20, 22, 8, 45, 60
_PER_WAVEFRONT = 2  # after the first
_IN_FLIGHT = 2  # loads or sectors, of which a warp waits for the slowest. Fitted to profiles


def memory_latency(code: TimedCode, work: Work, machine: Machine) -> tuple[float, float]:
    """Give the mean clocks of a global load, and of one that passes L1 by."""
    pipes, traffic = machine.pipes, work.traffic
    asked = SECTOR * weighted_sum(work.sectors, code.memory.loads)

    def some_miss(missed: float, of: float) -> float:
        return 1 - (1 - min(missed / of, 1)) ** _IN_FLIGHT if of else 0

    dram = pipes.dram_ns * machine.clock_mhz / 1e3
    from_l2 = pipes.l2 + some_miss(traffic.dram_read, traffic.l2_read) * dram
    return pipes.l1 + some_miss(traffic.l2_read, asked) * (from_l2 - pipes.l1), from_l2


def latencies(code: TimedCode, work: Work, machine: Machine, held: Counts) -> Counts:
    """`held` are the clocks that each keeps its pipe."""
    pipes, memory = machine.pipes, code.memory
    through_l1, from_l2 = memory_latency(code, work, machine)
    fixed = {
        Pipe.HALF: _HALF,
        Pipe.UNIFORM: _UNIFORM,
        Pipe.SPECIAL: _SPECIAL,
        Pipe.FP64: _SLOW_FP64 if pipes.fp64 < 16 else _FP64,
        Pipe.MEMORY: pipes.shared,
        Pipe.CONSTANT: _CONSTANT,
        Pipe.TEXTURE: through_l1 + _FILTERING,
    }
    clocks = np.maximum(sum(code.on(pipe) * wait for pipe, wait in fixed.items()), _ARITHMETIC)
    of_matrix = np.maximum(pipes.mma_wait - 8, held + 8)  # the table's is for a 16-clock MMA
    clocks = np.where(code.on(Pipe.TENSOR), of_matrix, np.maximum(clocks, held))
    passes = wavefronts(code, work) / np.maximum(work.requests, 1e-9)
    far = np.where(memory.atomics + memory.uncached, from_l2, through_l1)
    of_access = np.where(memory.through_l1, far, pipes.shared)
    of_access += _PER_WAVEFRONT * np.maximum(passes - 1, 0)
    made = np.minimum(work.requests / np.maximum(work.executed, 1e-9), 1)
    made *= 1 - code.mask(work.early_loads)
    return np.where(memory.size, _ARITHMETIC + made * (of_access - _ARITHMETIC), clocks)
