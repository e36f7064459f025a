"""A launch's work, from its code, its shape and its arguments alone."""

from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from tui.engine.access_model.costs import SECTOR
from tui.engine.dataflow.arguments import Arguments
from tui.engine.gpu.machine import Machine
from tui.engine.interpreter.words import DATA
from tui.engine.model import Dim3
from tui.engine.model.estimate import Traffic
from tui.engine.timing.code import LANES, TimedCode
from tui.engine.timing.counts import Counter
from tui.engine.timing.requests import Costs
from tui.engine.timing.sample_blocks import LaunchSamples
from tui.engine.timing.traffic import Group, Reuse, groups_of, through_caches
from tui.engine.timing.work import Counts, Work, weighted_sum

_LIVE_STACK = 0.5  # of a thread's stack, at any moment


class Room(NamedTuple):
    """What a launch gets of an SM."""

    resident: int  # blocks
    l1_bytes: int
    stack_bytes: int  # per thread


def _counted(code: TimedCode, arguments: Arguments, block: Dim3, grid: Dim3) -> Counter:
    """Count again with larger arguments, if those assumed leave most blocks out of bounds."""
    counter = Counter(code, LaunchSamples(code.program, arguments, block, grid))
    tested = counter.in_loop_tests | counter.in_other_tests
    if (
        prod(grid) > max(grid)
        and counter.samples.arguments_among(tested)
        and counter.evenness < 0.9
    ):
        flat = Counter(code, LaunchSamples(code.program, arguments, block, grid, is_flat=True))
        return max(counter, flat, key=lambda tried: round(tried.evenness, 1))
    return counter


class Derived:
    """The counts hold for every GPU. The traffic is worked out for each."""

    def __init__(self, code: TimedCode, arguments: Arguments, block: Dim3, grid: Dim3) -> None:
        self._code, self._grid = code, grid
        self.counter = counter = _counted(code, arguments, block, grid)
        self.samples = counter.samples
        self._streams = counter.requests.streams
        self._trips = {
            loop: float(counter.runs[loop.header].sum() / max(entries.sum(), 1e-9))
            for loop, entries in counter.entries.items()
        }

    @cached_property
    def work(self) -> Work:
        """With no traffic."""
        counter, shares = self.counter, self.samples.shares
        executed, lanes = np.zeros((2, len(self._code.operations)))
        for part, warps in counter.runs.items():
            executed[part.start : part.end] = warps @ shares * prod(self._grid)
            lanes[part.start : part.end] = counter.lanes[part]
        sizes = counter.block_sizes
        far, shared = self._columns(False), self._columns(True)
        is_access = self._code.memory.size > 0
        return Work(
            prod(self._grid),
            self.samples.present.shape[2],
            1,
            executed,
            executed,
            np.where(is_access, np.maximum(far.lanes, shared.lanes), lanes),
            np.where(is_access, np.maximum(far.requests, shared.requests), executed),
            far.cost,
            far.ideal,
            far.lines,
            shared.cost,
            shared.ideal,
            self._queued(),
            longest_block=max(float(np.max(sizes) / max(sizes @ shares, 1)), 1),
        )

    def _columns(self, is_shared: bool) -> Costs:
        """Give the costs by instruction."""
        columns = np.zeros((len(Costs._fields), len(self._code.operations)))
        for (index, space), stream in self._streams.items():
            if (space == "shared") == is_shared:
                columns[:, index] = stream.totals
        return Costs(*columns)

    def _queued(self) -> Counts:
        queued = np.zeros(len(self._code.operations))
        for (index, space), stream in self._streams.items():
            is_atomic = space != "shared" and stream.access.verb == "atomic"
            if is_atomic and (groups := groups_of([stream], self.samples)):
                reuse = Reuse(groups, self._trips, self._grid)
                addresses = reuse.touched((), 0, prod(self._grid), stream.access.size)[1]
                queued[index] = stream.costs.lanes * stream.access.size / addresses
        return queued

    @cached_property
    def scattered(self) -> list[int]:
        """The accesses that cost over their ideal only as their addresses were made up."""
        return [
            index
            for (index, _), stream in self._streams.items()
            if stream.unknowns & DATA and stream.costs.cost > 1.5 * stream.costs.ideal
        ]

    def is_led_by_data(self, work: Work) -> bool:
        """Tell whether most of what it loads is at addresses that come from data."""
        loaded = work.sectors * self._code.memory.loads
        indices = {index for (index, _), stream in self._streams.items() if stream.unknowns & DATA}
        return weighted_sum(loaded, self._code.mask(indices)) > float(loaded.sum()) / 2

    @cached_property
    def _groups(self) -> list[Group]:
        far = (s for s in self._streams.values() if s.access.space in ("global", "generic"))
        return groups_of(far, self.samples)

    def touched(self) -> tuple[float, float]:
        """Give the bytes of its buffers that it reads and that it writes, each counted once."""
        reuse = Reuse(self._groups, self._trips, self._grid)
        read, written = reuse.touched((), 0, prod(self._grid), SECTOR)
        return read, written

    def traffic(self, work: Work, machine: Machine, room: Room) -> Traffic:
        """Work it out for these counts, which may be a profile's."""
        code, memory = self._code, self._code.memory
        trips = self._trips
        if work.reached is not self.work.reached:
            trips = {loop: code.iterations(loop, work.reached) for loop in trips}
        resident = min(room.resident, work.blocks_on_busiest(machine.multiprocessors))
        stack = _LIVE_STACK * room.stack_bytes * LANES * work.warps_per_block * resident
        left = max(round(room.l1_bytes - stack), room.l1_bytes // 4)
        known = through_caches(self._groups, trips, self._grid, machine, resident, left)

        def asked(is_load: bool, mask: Counts | float) -> float:
            return SECTOR * float(np.sum(work.sectors * (memory.loads == is_load) * mask))

        past_l1 = max(1 - room.l1_bytes / max(stack, 1), 0)
        past_l2 = max(1 - machine.l2_bytes / max(stack * machine.multiprocessors, 1), 0)
        local_reads, local_writes = asked(True, memory.local) * past_l1, asked(False, memory.local)
        reads, writes = asked(True, 1 - memory.local), asked(False, 1 - memory.local)
        uncached = asked(True, memory.uncached)
        return Traffic(
            min(known.l2_read, reads - uncached) + uncached + self.counter.bulk_bytes + local_reads,
            writes + local_writes,
            min(known.dram_read, reads) + local_reads * past_l2,
            min(known.dram_written, writes) + local_writes * past_l2,
        )
