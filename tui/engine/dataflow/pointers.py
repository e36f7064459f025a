"""Which pointer an address is formed from."""

from tui.engine.dataflow.expressions import And, Choice, Load, Node, Or, Product, Sum, Upper, leaves
from tui.engine.dataflow.solver import Solver
from tui.engine.dataflow.values import Value
from tui.engine.model.operation import Operand

_NONE: frozenset[Value] = frozenset()


class Pointers(Solver[frozenset[Value]]):
    """The fact is the constants and loaded words that are added into a value without scaling."""

    def bases(self, index: int, address: Operand) -> frozenset[Value]:
        """The lower words of the pointers. An offset is no pointer: its upper word is not added."""
        lower = self.of(self.semantics.address(index, address))
        upper = self.of(self.semantics.upper_address(index, address))
        uppers = {self._place(value) for value in upper}
        return frozenset(value for value in lower if self._place(value, 1) in uppers)

    def _place(self, value: Value, words_on: int = 0) -> tuple[int, int, int]:
        bank, offset = self.semantics.constants.get(value, (-1, 4 * value.register))
        return value.index, bank, offset + 4 * words_on

    def join(self, old: frozenset[Value], new: frozenset[Value]) -> frozenset[Value]:
        return old | new

    def needs(self, value: Value) -> list[Value]:
        meaning = self.semantics.meaning(value)
        return [] if meaning is value else leaves(Sum(_addends(meaning)))

    def transfer(self, value: Value) -> frozenset[Value]:
        if value in self.semantics.constants or isinstance(self.semantics.meaning(value), Load):
            return frozenset((value,))
        return super().transfer(value)

    def evaluate(self, node: Node) -> frozenset[Value]:
        return _NONE.union(*(self.facts.get(value, _NONE) for value in _addends(node)))


def _addends(node: Node) -> tuple[Value, ...]:
    match node:
        case Value():
            return (node,)
        case Sum() | And() | Or():
            added = node.operands
        case Upper():
            added = node.operands[: node.addends]
        case Choice():
            added = node.operands[: node.options]
        case Product((factor, 1)):
            added = (factor,)
        case _:
            return ()
    return tuple(value for operand in added for value in _addends(operand))
