"""Which registers hold a value that is still needed. Sets of registers are integer bit masks."""

from collections import defaultdict
from functools import cached_property

from tui.engine.dataflow.flow import Block, FlowGraph
from tui.engine.isa.interface import Abi
from tui.engine.model.operation import GENERAL_MASK, Flow


class Liveness:
    def __init__(self, graph: FlowGraph, abi: Abi) -> None:
        self._graph = graph
        self._abi = abi
        self._stack = 0 if abi.stack_pointer is None else 1 << abi.stack_pointer
        operations = [instruction.operation for instruction in graph.instructions]
        # A call reads and writes what its routine does, so these can exceed the operation's own.
        self.reads = [operation.read_mask for operation in operations]
        self.writes = [operation.write_mask for operation in operations]
        self._is_guarded = [operation.guard is not None for operation in operations]
        self.calls = [i for i, operation in enumerate(operations) if operation.flow is Flow.CALL]
        self._blocks: dict[str, list[Block]] = defaultdict(list)
        for block in graph.order:
            self._blocks[block.routine].append(block)
        self.live_in: dict[Block, int] = dict.fromkeys(graph.blocks, 0)
        self._live_out = dict(self.live_in)
        self._summaries: dict[str, tuple[int, int]] = {}
        for routine in graph.entries:
            self._summary(routine)
        # Callers were summarised last, so in reverse each routine knows what outlives it.
        for routine in reversed(self._summaries):
            if routine:
                self._solve(routine, self._needed_after(routine))

    def _summary(self, routine: str) -> tuple[int, int]:
        """What a call to the routine reads and writes."""
        if routine in self._summaries:
            return self._summaries[routine]
        # The calling convention stands in during recursion.
        self._summaries[routine] = (self._abi.argument_registers, self._abi.result_registers)
        for index in self.calls:
            if self._graph.block_of[index].routine == routine:
                callee = self._graph.callee(index)
                reads, writes = self._summary(callee.routine) if callee else self._outside(index)
                self.reads[index] |= reads
                self.writes[index] |= writes & ~self._stack
        self._solve(routine, 0)
        written = self.written_in(self._blocks[routine])
        del self._summaries[routine]
        self._summaries[routine] = (self.live_in[self._graph.entries[routine]], written)
        return self._summaries[routine]

    def _outside(self, call: int) -> tuple[int, int]:
        """The arguments of a routine that is not in the listing are set up just before the call."""
        prepared = 0
        for index in range(self._graph.block_of[call].start, call):
            prepared = prepared & ~self.reads[index] | self.writes[index]
        return prepared & self._abi.argument_registers, self._abi.result_registers

    def written_in(self, blocks: "list[Block] | set[Block]") -> int:
        written = 0
        for block in blocks:
            for mask in self.writes[block.start : block.end]:
                written |= mask
        return written

    def _needed_after(self, routine: str) -> int:
        needed = 0
        for index in self.calls:
            if self._graph.callee(index) is self._graph.entries[routine]:
                block = self._graph.block_of[index]
                needed |= self._before(range(index + 1, block.end), self._live_out[block])
        return needed

    def _before(self, indices: range, live: int) -> int:
        reads, writes, is_guarded = self.reads, self.writes, self._is_guarded
        for index in reversed(indices):
            if not is_guarded[index]:  # lanes that skip a guarded write keep the old value
                live &= ~writes[index]
            live |= reads[index]
        return live

    def _solve(self, routine: str, at_return: int) -> None:
        blocks = self._blocks[routine][::-1]
        needs = {block: self._before(block.indices, 0) for block in blocks}
        keeps = {block: self._before(block.indices, -1) for block in blocks}
        changed = True
        while changed:
            changed = False
            for block in blocks:
                returns = self._graph.instructions[block.end - 1].operation.flow is Flow.RETURN
                live = at_return if returns else 0
                for successor in block.successors:
                    live |= self.live_in[successor]
                self._live_out[block] = live
                live = needs[block] | live & keeps[block]
                if live != self.live_in[block]:
                    self.live_in[block] = live
                    changed = True

    @cached_property
    def occupied(self) -> list[int]:
        """The registers live before each instruction, and those that it writes."""
        masks = [0] * len(self.reads)
        for block in self._graph.blocks:
            live = self._live_out[block]
            for index in reversed(block.indices):
                if not self._is_guarded[index]:
                    live &= ~self.writes[index]
                live |= self.reads[index]
                masks[index] = live | self.writes[index] | self._stack
        return masks

    @cached_property
    def general_counts(self) -> list[int]:
        return [(mask & GENERAL_MASK).bit_count() for mask in self.occupied]
