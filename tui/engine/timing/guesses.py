"""Which way lanes are taken to go at a branch that depends on data."""

from enum import Enum, auto
from functools import cache

from tui.engine.dataflow.flow import Block, Loop, reachable
from tui.engine.model.operation import Flow
from tui.engine.timing.code import TimedCode

_ASKS_LITTLE = 2  # instructions


class Way(Enum):
    TAKEN = auto()
    NOT_TAKEN = auto()
    BOTH = auto()


class Guesses:
    """Work is done and not skipped, except on the slow paths of arithmetic and on error paths."""

    def __init__(self, code: TimedCode) -> None:
        self._code, self._program = code, code.program
        self.way = cache(self._way)
        self.optional: set[Block] = set()  # that run only by a guess
        self.branches: set[int] = set()  # that the user's data decides

    def _way(self, block: Block) -> Way:
        if (
            self._program.operation(block.end - 1).flow is not Flow.BRANCH
            or len(block.successors) < 2
        ):
            self._note(block, reachable(block.successors, lambda b: b.successors))
            return Way.NOT_TAKEN
        meeting = self._program.graph.meeting_point.get(block)
        header = block.loop.header if block.loop else None
        taken, other = (
            reachable([start], lambda b: b.successors, (meeting, header))
            for start in block.successors[:2]
        )
        taken, other = taken - other, other - taken
        is_rare = [self._is_rare(side) for side in (taken, other)]
        if is_rare[0] != is_rare[1]:
            return Way.NOT_TAKEN if is_rare[0] else Way.TAKEN
        sizes = [sum(len(part.indices) for part in side) for side in (taken, other)]
        if self._program.is_library(block.end - 1):  # its special cases are the shorter ones
            return Way.TAKEN if sizes[0] > sizes[1] else Way.NOT_TAKEN
        if min(sizes) <= _ASKS_LITTLE:
            self._note(block, taken | other)
            return Way.TAKEN if sizes[0] > sizes[1] else Way.NOT_TAKEN
        self._note(block, other if sizes[0] < sizes[1] else taken)
        return Way.BOTH

    def _note(self, branch: Block, optional: set[Block]) -> None:
        self.branches.add(branch.end - 1)
        self.optional |= optional

    def _is_rare(self, side: set[Block]) -> bool:
        """Tell a slow path: it calls the compiler's own routine, traps, or reduces a huge angle."""
        if not side:
            return False
        graph, first = self._program.graph, min(side, key=lambda block: block.start)
        for index in first.indices:
            operation, callee = self._program.operation(index), graph.callee(index)
            if operation.flow is Flow.CALL and not operation.guard:
                is_short = sum(len(block.indices) for block in side) < 16
                return callee is None or (is_short and self._program.is_library(callee.start))
        loops = {block.loop for block in side if block.loop and block.loop.header in side}
        return len(loops) == 1 and self._reduces_an_angle(loops.pop(), side)

    def _reduces_an_angle(self, loop: Loop, side: set[Block]) -> bool:
        """Tell sinf's loop over a table of 2/pi, which multiplies it into a local array."""
        own = [self._code.operations[index] for index in loop.indices]
        accesses = [
            access
            for block in side
            for index in block.indices
            for access in self._code.operations[index].accesses
        ]
        is_plain = all(
            a.space == "local" or (a.is_read_only and a.verb == "load") for a in accesses
        )
        return is_plain and len(own) < 32 and not any(op.unit in ("fma", "fp64") for op in own)

    def is_retry(self, loop: Loop) -> bool:
        """Tell a loop that waits or tries again, which is taken to succeed at once."""
        accesses = (a for index in loop.indices for a in self._code.operations[index].accesses)
        is_swap = len(loop.indices) < 32 and any(access.update for access in accesses)
        return is_swap or loop in self._code.polling_loops
