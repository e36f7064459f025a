"""What went into a value, worked out once for each value, so that long chains cost little."""

from collections.abc import Callable
from enum import IntFlag, auto

from tui.engine.dataflow.expressions import Load, Node, PerThread, leaves
from tui.engine.dataflow.semantics import Semantics
from tui.engine.dataflow.solver import Solver
from tui.engine.dataflow.values import Value
from tui.engine.model.operation import Operation, Trait


class Marks(Solver[int]):
    """The fact is the bits that `mark` gives to all of a value's history, or-ed together."""

    def __init__(
        self,
        semantics: Semantics,
        mark: Callable[[Value], int],
        through_loads: bool = False,
        is_followed: Callable[[Value], bool] = lambda value: True,
    ) -> None:
        super().__init__(semantics)
        self._mark, self._through_loads, self._is_followed = mark, through_loads, is_followed

    def needs(self, value: Value) -> list[Value]:
        if not self._is_followed(value):
            return []
        is_loaded = isinstance(self.semantics.meaning(value), Load | PerThread)
        return [] if is_loaded and not self._through_loads else self.semantics.parts(value)

    def transfer(self, value: Value) -> int:
        return self._mark(value) | self._together(self.needs(value))

    def evaluate(self, node: Node) -> int:
        return self._together(leaves(node))

    def join(self, old: int, new: int) -> int:
        return old | new

    def _together(self, values: list[Value]) -> int:
        bits = 0
        for value in values:
            bits |= self.facts.get(value, 0)
        return bits


class Ingredient(IntFlag):
    """The kinds of instruction that a value is computed by, back to the loads that feed them."""

    SHARED_MEMORY = auto()
    OTHER_MEMORY = auto()
    FLOATS = auto()
    COMPARISON = auto()
    ELECTION = auto()
    BUTTERFLY = auto()
    MEMORY = SHARED_MEMORY | OTHER_MEMORY


_OF_TRAITS = {
    Trait.COMPARES: Ingredient.COMPARISON,
    Trait.ELECTS_LANE: Ingredient.ELECTION,
    Trait.BUTTERFLY: Ingredient.BUTTERFLY,
}


def ingredients_of(operation: Operation) -> int:
    bits = sum(_OF_TRAITS.get(trait, 0) for trait in operation.traits)
    if operation.unit in ("fma", "fp64") and operation.reads:
        bits += Ingredient.FLOATS
    for access in operation.accesses:
        bits |= Ingredient.SHARED_MEMORY if access.space == "shared" else Ingredient.OTHER_MEMORY
    return int(bits)
