"""A kernel's instructions as the time model needs them, worked out once for all its runs."""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.cpp.sources import user_frames
from tui.engine.dataflow.flow import Block, Loop
from tui.engine.dataflow.program import Program
from tui.engine.model import Location
from tui.engine.model.operation import Flow, Operation
from tui.engine.model.pipes import Load, Order, Pipe
from tui.engine.timing.work import Counts

Step = Block | Loop
SCHEDULERS, LANES, LINE = 4, 32, 128
SCOREBOARDS = 1 << 12  # where they are numbered, among the registers


class Memory(NamedTuple):
    """Masks over the instructions."""

    through_l1: Counts  # global, local and generic accesses
    shared: Counts
    local: Counts
    uncached: Counts  # those that pass L1 by
    loads: Counts
    atomics: Counts
    size: Counts  # bytes per lane


class TimedCode:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.operations: list[Operation] = [each.operation for each in program.instructions]
        self.schedules = [each.schedule for each in program.instructions]
        self._set_loads(list(map(program.isa.load, self.operations)))

    def _set_loads(self, loads: list[Load]) -> None:
        self.loads = loads
        self.passes = np.array([load.passes for load in loads], float)
        self._pipes = np.array([load.pipe.value for load in loads])

    def with_loads(self, changed: Mapping[int, Load]) -> "TimedCode":
        other = copy(self)
        other._set_loads([changed.get(index, load) for index, load in enumerate(self.loads)])
        return other

    def on(self, *pipes: Pipe) -> Counts:
        """Mark the instructions of some pipes."""
        return np.asarray(sum(self._pipes == pipe.value for pipe in pipes), float)

    def mask(self, indices: Iterable[int]) -> Counts:
        marked = np.zeros(len(self.operations))
        marked[list(indices)] = 1
        return marked

    def place_of(self, index: int) -> Location | None:
        return next(iter(user_frames(self.program.instructions[index].locations)), None)

    def iterations(self, loop: Loop, reached: Counts) -> float:
        """Give how often a loop goes round each time that it is entered."""
        outside = (block for block in loop.header.predecessors if block not in loop.blocks)
        entries, count = sum(reached[block.start] for block in outside), reached[loop.header.start]
        # A block before the loop may lead past it, and one after it may be reached in other ways.
        leaving = sum(reached[block.start] for block in {after for _, after in loop.exits})
        return float(count / min(filter(None, (entries, leaving, count)), default=1))

    @cached_property
    def awaited(self) -> list[tuple[int, ...]]:
        """The registers and the scoreboards that each instruction waits for."""
        return [
            (*operation.reads, *(SCOREBOARDS + board for board in schedule.waits))
            if schedule and schedule.waits
            else operation.reads
            for operation, schedule in zip(self.operations, self.schedules, strict=True)
        ]

    @cached_property
    def stack_bytes(self) -> int:
        """As far as its accesses show, for a listing that comes with no resources."""
        accesses = (access for operation in self.operations for access in operation.accesses)
        return max((a.stack_slot + a.size for a in accesses if a.stack_slot is not None), default=0)

    @cached_property
    def bulk_copies(self) -> Counts:
        return np.array([load.order is Order.STARTS_BULK_COPY for load in self.loads], float)

    @cached_property
    def branches(self) -> Counts:
        jumps = (Flow.BRANCH, Flow.CALL, Flow.RETURN)
        return np.array([operation.flow in jumps for operation in self.operations], float)

    @cached_property
    def falls_only(self) -> Counts:
        """Mark the instructions whose next one is reached from no other."""
        blocks = self.program.graph.blocks
        return 1 - self.mask(b.start - 1 for b in blocks if b.start and len(b.predecessors) > 1)

    @cached_property
    def phases(self) -> NDArray[np.intp]:
        """Number the stretches that a block's warps go through together, by loops and barriers."""
        phase, numbers, last = 0, [], None
        for load, block in zip(self.loads, self.program.graph.block_of, strict=True):
            outermost = block.loop
            while outermost and outermost.parent:
                outermost = outermost.parent
            phase += outermost is not last
            numbers.append(phase)
            phase += load.order is Order.BARRIER
            last = outermost
        return np.array(numbers)

    @cached_property
    def memory(self) -> Memory:
        masks = Memory(*np.zeros((len(Memory._fields), len(self.operations))))
        for index, operation in enumerate(self.operations):
            for access in operation.accesses:
                (masks.shared if access.space == "shared" else masks.through_l1)[index] = 1
                if (
                    access.space != "shared" or len(operation.accesses) == 1
                ):  # a copy counts as its global half
                    masks.loads[index] = access.verb == "load"
                    masks.atomics[index] = access.verb == "atomic"
                masks.size[index], masks.local[index] = access.size, access.space == "local"
                if access.space not in ("shared", "local"):
                    masks.uncached[index] = access.is_volatile or access.bypasses_l1
        return masks

    @cached_property
    def bodies(self) -> dict[Loop | str, list[Step]]:
        """The blocks and inner loops of each loop and routine, in the order of execution."""
        found: dict[Loop | str, list[Step]] = {}
        for block in self.program.graph.order:
            found.setdefault(block.loop or block.routine, []).append(block)
            if (loop := block.loop) and loop.header is block:
                found.setdefault(loop.parent or block.routine, []).append(loop)
        return found

    @cached_property
    def polling_loops(self) -> list[Loop]:
        """Loops that only wait. Their counts follow from the time, and so say nothing of it."""
        outer = {loop.parent for loop in self.program.graph.loops}
        return [
            loop for loop in self.program.graph.loops if loop not in outer and self._polls(loop)
        ]

    def _polls(self, loop: Loop) -> bool:
        accesses = [access for index in loop.indices for access in self.operations[index].accesses]
        pipes = {self.loads[index].pipe for index in loop.indices}
        if pipes & {Pipe.FP32, Pipe.FP64, Pipe.HALF, Pipe.TENSOR} or len(loop.indices) > 24:
            return False
        if any(self.loads[index].order is Order.POLLS for index in loop.indices):
            return all(access.verb != "store" for access in accesses)
        places = [
            place
            for place in self.program.accesses
            if self.program.block_at(place.index) in loop.blocks
        ]
        return bool(places) and all(
            place.access.is_volatile
            and place.access.verb == "load"
            and not self.program.polynomials.changes_in(place.address, loop)
            for place in places
        )
