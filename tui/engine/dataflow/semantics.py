"""What each value is, as an expression over earlier values."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial

from tui.engine.dataflow.expressions import (
    WORD,
    Choice,
    Expression,
    Load,
    Logic,
    Node,
    PerThread,
    Product,
    Sum,
    leaves,
)
from tui.engine.dataflow.flow import FlowGraph
from tui.engine.dataflow.idioms import Idioms
from tui.engine.dataflow.values import UNDEFINED, Origin, Value, Values
from tui.engine.isa.interface import InstructionSet
from tui.engine.model.operation import Kind, Operand, Operation, is_predicate


class Semantics:
    def __init__(
        self, graph: FlowGraph, values: Values, isa: InstructionSet, idioms: Idioms
    ) -> None:
        self._instructions = graph.instructions
        self._values = values
        self.isa = isa
        self._idioms = idioms
        self._sequences = idioms.sequence_meanings()
        self._symbols: dict[str, Value] = {}
        self._meanings: dict[Value, Node] = {}
        self._operands: dict[Value, list[Value]] = {}
        self.constants: dict[Value, tuple[int, int]] = {}  # bank and offset of such symbols

    def symbol(self, name: str) -> Value:
        if name not in self._symbols:
            self._symbols[name] = Value(Origin.SYMBOL, name=name)
        return self._symbols[name]

    def constant(self, bank: int, offset: int) -> Value:
        if name := self.isa.abi.launch_names.get((bank, offset)):
            return self.symbol(name)
        symbol = self.symbol(f"c[{bank:#x}][{offset:#x}]")
        self.constants[symbol] = (bank, offset)
        return symbol

    def meaning(self, value: Value) -> Node:
        """A symbol means itself."""
        if value not in self._meanings:
            self._meanings[value] = self._describe(value)
        return self._meanings[value]

    def operands(self, value: Value) -> list[Value]:
        if value not in self._operands:
            meaning = self.meaning(value)
            self._operands[value] = [] if meaning is value else leaves(meaning)
        return self._operands[value]

    def parts(self, value: Value) -> list[Value]:
        """List the operands without the predicates that only pick among them."""
        meaning = self.meaning(value)
        if isinstance(meaning, Choice):
            return leaves(Sum(meaning.operands[: meaning.options]))
        return self.operands(value)

    def history(self, node: Node, through_loads: bool = True) -> Iterator[Value]:
        """Every value that the node is computed from, the nearest first."""
        pending = leaves(node)
        seen = set(pending)
        for value in pending:
            yield value
            is_hidden = not through_loads and isinstance(self.meaning(value), Load | PerThread)
            earlier = [] if is_hidden else self.parts(value)
            pending += [each for each in earlier if each not in seen]
            seen.update(earlier)

    def word(self, index: int, operand: Operand, position: int = 0) -> Node:
        """The 32-bit word at `position` of a source operand of the instruction."""
        node: Node
        if operand.kind is Kind.INTEGER:
            return operand.number >> 32 * position & WORD
        if operand.kind is Kind.SPECIAL:
            return 0 if operand.name == "ZERO" else self.symbol(operand.name)
        if operand.kind is Kind.PREDICATE:
            if operand.register is None:
                return int(not operand.negated)
            node = self._input(index, operand.register)
            return Logic((node,), 0b01) if operand.negated else node
        if operand.parts:
            return Load((self.address(index, operand),))
        if operand.kind is Kind.CONSTANT:
            node = self.constant(operand.bank, operand.number + 4 * position)
        elif operand.kind is Kind.REGISTER:
            if operand.register is None:
                return 0
            node = self._input(index, operand.register + position)
        else:
            return self.symbol(operand.text)
        if operand.altered:
            return Expression((node,))
        return Product((WORD, node)) if operand.negated else node

    def address(self, index: int, operand: Operand) -> Node:
        terms = [
            Product((part.scale, value)) if part.scale > 1 else value
            for part in operand.parts
            for value in [self._input(index, part.register)]
        ]
        return Sum((*terms, operand.number & WORD))

    def upper_address(self, index: int, operand: Operand) -> Node:
        wide = [part for part in operand.parts if part.width == 2]
        return Sum(tuple(self._input(index, part.register + 1) for part in wide))

    def _input(self, index: int, register: int) -> Value:
        return self._values.inputs[index].get(register, UNDEFINED)

    def _describe(self, value: Value) -> Node:
        if value.origin is Origin.RESULT:
            return self._result(value)
        options = tuple(each for each in value.inputs if each is not UNDEFINED)
        if value.origin is Origin.MERGE:
            return Choice((*options, *self._values.controls(value)), len(options))
        if value.origin is Origin.GUARDED:
            guard = self._values.guard(value.index)
            if guard and len(options) > 1:
                return Choice((*options, guard[0]), len(options))
            return options[0]
        if value.origin is Origin.ENTRY:
            return self._idioms.at_entry(self._values.entry[value])
        return value

    def _result(self, value: Value) -> Node:
        index = value.index
        operation = self._instructions[index].operation
        written = [each for each in operation.writes if not is_predicate(each)]
        position = written.index(value.register) if value.register in written else 0
        if index in self._sequences:
            return self._sequences[index]
        if operation.accesses:
            return self._loaded(index, operation, position)
        read = partial(self.word, index)
        if (node := self._idioms.meaning(operation, read, position, value.register)) is not None:
            return node
        guard = operation.guard.register if operation.guard else None
        inputs = [each for key, each in self._values.inputs[index].items() if key != guard]
        named = [
            self.word(index, source)
            for source in operation.sources
            if source.kind in (Kind.CONSTANT, Kind.SPECIAL)
        ]
        return Expression((*inputs, *named))

    def _loaded(self, index: int, operation: Operation, position: int) -> Node:
        access = operation.accesses[0]
        address = self.address(index, access.address)
        if access.space == "local":
            slot = operation.stack_slot
            stored = self._stack.get(slot + 4 * position) if slot is not None else None
            return Choice(tuple(stored), len(stored)) if stored else PerThread((address,))
        return PerThread((address,)) if access.verb == "atomic" else Load((address,))

    @cached_property
    def _stack(self) -> dict[int, list[Node]]:
        """What each fixed stack slot is given, so that a value keeps its meaning when spilled."""
        stored: dict[int, list[Node]] = defaultdict(list)
        for index, instruction in enumerate(self._instructions):
            operation = instruction.operation
            if operation.is_plain("store", "local") and (slot := operation.stack_slot) is not None:
                for position in range(max(operation.accesses[0].size // 4, 1)):
                    data = self.word(index, operation.sources[-1], position)
                    stored[slot + 4 * position].append(data)
        return stored
