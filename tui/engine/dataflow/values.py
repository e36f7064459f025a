"""Def-use in single-assignment form: every register write is one Value."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import count

from tui.engine.dataflow.flow import Block, FlowGraph, Loop, reachable
from tui.engine.dataflow.liveness import Liveness
from tui.engine.model.operation import Flow, Kind, Operand, registers_in

_serials = count()


class Origin(Enum):
    RESULT = auto()  # written by the instruction at `index`
    GUARDED = auto()  # inputs[0] where the guard of `index` held, else inputs[1]
    MERGE = auto()  # one of `inputs`, by the path that reached the block at `index`
    SYMBOL = auto()  # a constant, a special register or a loop's count, called `name`
    ENTRY = auto()  # what `register` holds when the kernel starts
    UNDEFINED = auto()


class Value:
    __slots__ = ("index", "inputs", "name", "origin", "register", "serial")

    def __init__(
        self,
        origin: Origin,
        index: int = -1,
        register: int = -1,
        inputs: Sequence["Value"] = (),
        name: str = "",
    ) -> None:
        self.origin = origin
        self.index = index
        self.register = register
        self.inputs = inputs
        self.name = name
        self.serial = next(_serials)

    def __repr__(self) -> str:
        return self.name or f"{self.origin.name.lower()}@{self.index}:{self.register}"


UNDEFINED = Value(Origin.UNDEFINED)
Condition = tuple[Value, bool]
"""A predicate and the truth that it has."""


class Values:
    def __init__(self, graph: FlowGraph, liveness: Liveness, entry: Mapping[int, Operand]) -> None:
        self.entry = {Value(Origin.ENTRY, -1, register): given for register, given in entry.items()}
        self._graph = graph
        self._liveness = liveness
        size = len(graph.instructions)
        self.inputs: list[dict[int, Value]] = [{}] * size
        self.outputs: list[Sequence[Value]] = [()] * size
        self._written = {loop: liveness.written_in(loop.blocks) for loop in graph.loops}
        self.incoming: dict[Value, dict[Block, Value]] = {}  # a merge's, by the block they leave
        self.at_returns: dict[str, dict[Block, dict[int, Value]]] = {}  # by routine
        self._controls: dict[Block, list[Value]] = {}
        self._choices: list[Value] = []  # the merges and the guarded values
        self._uses: dict[int, list[int]] = {}
        self._build()

    def _build(self) -> None:
        graph = self._graph
        at_end: dict[Block, dict[int, Value]] = {}
        merges: list[tuple[Block, Value]] = []
        for block in graph.order:
            current = self._at_start(block, at_end, merges)
            for index in block.indices:
                self._step(index, current)
            at_end[block] = current
            if graph.instructions[block.end - 1].operation.flow is Flow.RETURN:
                self.at_returns.setdefault(block.routine, {})[block] = current
        for block, merge in merges:
            ends = {each: at_end[each] for each in block.predecessors if each in at_end}
            self.incoming[merge] = {e: at.get(merge.register, UNDEFINED) for e, at in ends.items()}
            states = list(ends.values())
            if block.routine and block is graph.entries[block.routine]:
                states += [self.inputs[i] for i in self._liveness.calls if graph.callee(i) is block]
            incoming = dict.fromkeys(state.get(merge.register, UNDEFINED) for state in states)
            merge.inputs = [value for value in incoming if value not in (merge, UNDEFINED)]
            self._choices.append(merge)

    def _at_start(
        self,
        block: Block,
        at_end: dict[Block, dict[int, Value]],
        merges: list[tuple[Block, Value]],
    ) -> dict[int, Value]:
        known = [at_end[each] for each in block.predecessors if each in at_end]
        unsettled = 0
        if block.loop and block.loop.header is block:
            unsettled = self._written[block.loop]
        elif any(
            each not in at_end and each in self._graph.dominator for each in block.predecessors
        ):
            unsettled = -1  # a cycle with two ways in
        if block.routine and block is self._graph.entries[block.routine]:
            unsettled = -1  # the arguments
        for loop in self._loops_left(block):
            unsettled |= self._written[loop]  # lanes can leave a loop in different iterations
        given = () if block.start else self.entry
        current = dict(known[0]) if known else {value.register: value for value in given}
        live = self._liveness.live_in[block]
        for register in registers_in(live if len(known) > 1 else live & unsettled):
            first = current.get(register)
            if unsettled >> register & 1 or any(s.get(register) is not first for s in known):
                current[register] = Value(Origin.MERGE, block.start, register)
                merges.append((block, current[register]))
        return current

    def _step(self, index: int, current: dict[int, Value]) -> None:
        operation = self._graph.instructions[index].operation
        reads: Sequence[int] = operation.reads
        writes: Sequence[int] = operation.writes
        if operation.flow is Flow.CALL:
            reads = registers_in(self._liveness.reads[index])
            writes = registers_in(self._liveness.writes[index])
        inputs = self.inputs[index] = {each: current.get(each, UNDEFINED) for each in reads}
        results = self.outputs[index] = [Value(Origin.RESULT, index, each) for each in writes]
        guard = self.guard(index) if operation.guard else None
        if guard is None:
            for result in results:
                current[result.register] = result
            return
        for register, value in inputs.items():
            if value is not guard[0]:
                inputs[register] = self._under(value, guard)
        for result in results:
            otherwise = self._under(
                current.get(result.register, UNDEFINED), (guard[0], not guard[1])
            )
            current[result.register] = Value(
                Origin.GUARDED, index, result.register, (result, otherwise)
            )
            self._choices.append(current[result.register])

    def _under(self, value: Value, known: Condition) -> Value:
        """The value as seen by lanes for which `known` holds."""
        while value.origin is Origin.GUARDED:
            guard = self.guard(value.index)
            if guard is None or guard[0] is not known[0]:
                break
            value = value.inputs[0 if guard[1] == known[1] else 1]
        return value

    def guard(self, index: int) -> Condition | None:
        guard = self._graph.instructions[index].operation.guard
        if guard is None or guard.register is None:
            return None
        return self.inputs[index].get(guard.register, UNDEFINED), not guard.negated

    def branch_conditions(self, block: Block) -> list[Condition]:
        """What must all hold for the branch or exit that ends the block to be taken."""
        index = block.end - 1
        operation = self._graph.instructions[index].operation
        if operation.flow in (Flow.NEXT, Flow.CALL):
            return []
        conditions = [guard] if (guard := self.guard(index)) else []
        return conditions + [
            (self.inputs[index].get(source.register, UNDEFINED), not source.negated)
            for source in operation.sources
            if source.kind is Kind.PREDICATE and source.register is not None
        ]

    def controls(self, merge: Value) -> list[Value]:
        """The predicates that decide which of its inputs a merge takes."""
        block = self._graph.block_of[merge.index]
        if block not in self._controls:
            deciding = {inner for loop in self._loops_left(block) for inner, _ in loop.exits}
            above = self._graph.dominator.get(block)
            if above and len(block.predecessors) > 1 and not _is_header(block):
                between = reachable(block.predecessors, lambda b: b.predecessors, (above, block))
                meets = self._graph.meeting_point
                deciding |= {
                    each
                    for each in between | {above}
                    if len(each.successors) > 1 and meets.get(each) not in between
                }
            self._controls[block] = [
                value for each in deciding for value, _ in self.branch_conditions(each)
            ]
        return self._controls[block]

    def _loops_left(self, block: Block) -> Iterator[Loop]:
        for predecessor in block.predecessors:
            loop = predecessor.loop
            while loop and block not in loop.blocks:
                yield loop
                loop = loop.parent

    def definitions(self, value: Value) -> list[int]:
        """The instructions that can have written the value."""
        if value.origin is Origin.RESULT:
            return [value.index]
        found, seen, pending = set(), {value}, [value]
        while pending:
            each = pending.pop()
            if each.origin is Origin.RESULT:
                found.add(each.index)
            fresh = [source for source in each.inputs if source not in seen]
            seen.update(fresh)
            pending += fresh
        return sorted(found)

    def uses(self, index: int) -> list[int]:
        """The instructions that can read what the instruction writes."""
        if index not in self._uses:
            pending = list(self.outputs[index])
            seen = set(pending)
            for value in pending:
                fresh = [each for each in self._taken_by.get(value, ()) if each not in seen]
                seen.update(fresh)
                pending += fresh
            self._uses[index] = sorted({at for e in seen for at in self._readers.get(e, ())})
        return self._uses[index]

    @cached_property
    def _readers(self) -> dict[Value, list[int]]:
        readers: dict[Value, list[int]] = defaultdict(list)
        for reader, inputs in enumerate(self.inputs):
            for value in inputs.values():
                readers[value].append(reader)
        return readers

    @cached_property
    def _taken_by(self) -> dict[Value, list[Value]]:
        taken = defaultdict(list)
        for value in self._choices:
            for each in value.inputs:
                taken[each].append(value)
        return taken


def _is_header(block: Block) -> bool:
    return block.loop is not None and block.loop.header is block
