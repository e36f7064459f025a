"""The clocks that each instruction keeps each unit busy, on one SM, for one block."""

import numpy as np

from tui.engine.access_model.costs import SECTOR
from tui.engine.gpu.machine import Machine
from tui.engine.model.estimate import Unit
from tui.engine.model.pipes import Order, Pipe
from tui.engine.timing.code import LANES, LINE, SCHEDULERS, TimedCode
from tui.engine.timing.work import Counts, Work

_HALF_RATE, _SPECIAL_LANES = 64, 16  # lanes per SM and clock
_TEXTURE_CLOCKS = 8  # an SM filters four texels per clock
_FROM_L2, _TO_L2 = 64, 32  # bytes per clock, between it and one SM
_ATOMIC_CLOCKS = 2  # that an L2 slice takes for a sector, or for each update of one address
_WRITE_CLOCKS = 2  # for a write to one line: its header, and then its data
_BULK_SECTORS = 64  # the weight of a bulk copy, when the traffic is shared out
# These two are fitted: the first to profiles, and the second to launches of empty blocks.
_SLOTS_PER_JUMP = 4  # issue slots that a taken branch wastes
_DISPATCH_CLOCKS = 1  # between two blocks, over the whole GPU


def pipe_clocks(code: TimedCode, machine: Machine) -> Counts:
    """Give the clocks that one warp's instruction holds its scheduler's part of its pipe."""
    pipes = machine.pipes
    lanes = {
        Pipe.FP32: pipes.fp32,
        Pipe.HALF: pipes.half2,
        Pipe.SUM: pipes.alu,
        Pipe.SPECIAL: _SPECIAL_LANES,
        Pipe.FP64: pipes.fp64,
        **dict.fromkeys((Pipe.MULTIPLY, Pipe.LOGIC, Pipe.UNIFORM, Pipe.CONSTANT), _HALF_RATE),
    }
    clocks = sum(code.on(pipe) * (SCHEDULERS * LANES / count) for pipe, count in lanes.items())
    held: Counts = clocks * code.passes
    for index in np.flatnonzero(code.on(Pipe.TENSOR)):
        load, rate = code.loads[index], float(pipes.tensor)
        if load.precision == "tensor-fp64":
            rate = pipes.fp64 * (2 if pipes.name in ("8.0", "9.0") else 1)
        elif load.order is not Order.STARTS_MATRIX:
            rate *= pipes.mma
        if load.sums_in_fp32 and machine.halves_fp32_sums:
            rate /= 2
        held[index] = SCHEDULERS * load.passes / rate
    return held


def wavefronts(code: TimedCode, work: Work) -> Counts:
    """Count the passes through L1 and shared memory. Each serves one line."""
    cached = np.maximum(work.lines, work.sectors * SECTOR / LINE) * code.memory.through_l1
    return np.asarray(cached + work.wavefronts)


def demands(code: TimedCode, work: Work, machine: Machine) -> dict[Unit, Counts]:
    memory, pipes, traffic = code.memory, machine.pipes, work.traffic
    busy = pipe_clocks(code, machine) * work.executed / SCHEDULERS
    multiply, texels = busy * code.on(Pipe.MULTIPLY), work.requests * code.on(Pipe.TEXTURE)
    loaded, stored = work.sectors * memory.loads, work.sectors * (1 - memory.loads)
    # Bytes that no sector accounts for are those of bulk copies and textures.
    reads = _spread(loaded + (work.executed * code.bulk_copies + texels) * _BULK_SECTORS)
    writes = _spread(stored if stored.any() else work.executed * code.bulk_copies)
    # A load of one address still writes a register in every lane.
    returned = work.requests * memory.loads * memory.through_l1 * memory.size * LANES / LINE
    shuffles = work.requests * code.on(Pipe.MEMORY) * (memory.size == 0)
    own = {
        Unit.ISSUE: (work.executed + _SLOTS_PER_JUMP * _jumps(code, work)) / SCHEDULERS,
        Unit.ALU: busy * code.on(Pipe.SUM, Pipe.LOGIC),
        # Integer products take one of the two FP32 pipes, where there are two.
        Unit.FP32: busy * code.on(Pipe.FP32) + multiply * (_HALF_RATE / pipes.fp32),
        Unit.MULTIPLY: multiply,
        Unit.HALF: busy * code.on(Pipe.HALF),
        Unit.SPECIAL: busy * code.on(Pipe.SPECIAL),
        Unit.FP64: busy * code.on(Pipe.FP64),
        Unit.TENSOR: busy * code.on(Pipe.TENSOR),
        Unit.LSU: work.executed * code.on(Pipe.MEMORY) * pipes.lsu,
        Unit.TEXTURE: texels * _TEXTURE_CLOCKS,
        # The least that it can take: a clock for each further address.
        Unit.CONSTANT: work.requests * code.on(Pipe.CONSTANT) * (code.passes - 1),
        Unit.L1: (np.maximum(wavefronts(code, work), returned) + shuffles) * pipes.wavefront,
        Unit.LINK: max(
            reads * traffic.l2_read / _FROM_L2, writes * traffic.l2_written / _TO_L2, key=np.sum
        ),
    }
    # What all SMs share counts as if it were spread over the blocks of the busiest one.
    most = work.blocks_on_busiest(machine.multiprocessors)
    shared = _of_whole_gpu(code, work, machine, reads, writes)
    return {unit: clocks / work.blocks for unit, clocks in own.items()} | {
        unit: clocks / most for unit, clocks in shared.items()
    }


def _of_whole_gpu(
    code: TimedCode, work: Work, machine: Machine, reads: Counts, writes: Counts
) -> dict[Unit, Counts]:
    traffic, width = work.traffic, machine.pipes.slice
    # A slice looks up one line per clock, so scattered sectors do not get its full width.
    per_byte = work.lines / np.maximum(SECTOR * work.sectors, 1)
    read_clocks = reads * traffic.l2_read * np.maximum(per_byte, 1 / width)
    write_clocks = writes * traffic.l2_written * np.maximum(per_byte * _WRITE_CLOCKS, 1 / width)
    dram_rate = machine.dram_gbytes * machine.dram_share * 1e3 / machine.clock_mhz
    updated = work.sectors * code.memory.atomics / machine.l2_slices
    return {
        Unit.L2: (read_clocks + write_clocks) / (machine.l2_slices * machine.l2_share),
        Unit.DRAM: (reads * traffic.dram_read + writes * traffic.dram_written) / dram_rate,
        Unit.BLOCKS: code.mask([0]) * work.blocks * _DISPATCH_CLOCKS,
        Unit.ATOMICS: max(work.queued, updated, key=np.sum) * _ATOMIC_CLOCKS,
    }


def _spread(weights: Counts) -> Counts:
    total = weights.sum()
    return weights / total if total else np.full_like(weights, 1 / len(weights))


def _jumps(code: TimedCode, work: Work) -> Counts:
    """Count the branches that are taken, as far as the counts of what follows them tell."""
    following = np.append(work.reached[1:], 0) * code.falls_only
    return np.asarray(code.branches * np.maximum(work.executed - following, 0))
