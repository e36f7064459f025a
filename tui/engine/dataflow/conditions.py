"""What is known to hold wherever an instruction runs, and so how many threads run it."""

from collections.abc import Callable, Iterator, Set
from enum import Enum, auto
from functools import cache
from math import prod
from typing import TYPE_CHECKING, Generic, TypeVar

from tui.engine.dataflow.ancestry import Ingredient
from tui.engine.dataflow.expressions import And, Compare, Logic, Node, Or
from tui.engine.dataflow.flow import Block, Loop
from tui.engine.dataflow.values import Condition, Origin, Value
from tui.engine.model.operation import Flow

if TYPE_CHECKING:
    from tui.engine.dataflow.program import Program

Fact = TypeVar("Fact")
_DEEPEST = 12


class Crowd(Enum):
    ONE_PER_BLOCK = auto()
    PERHAPS_ONE = auto()  # picked by their index, in a way that is not understood
    ONE_PER_WARP = auto()
    FIRST_FEW = auto()  # those below some index
    MANY = auto()


def conditions_at(program: "Program", index: int) -> Iterator[Condition]:
    if guard := program.values.guard(index):
        yield guard
    block: Block | None = program.block_at(index)
    while block is not None:
        yield from _conditions_into(program, block)
        block = program.graph.dominator.get(block)


def _conditions_into(program: "Program", block: Block) -> list[Condition]:
    ways_in = [way for way in block.predecessors if not program.graph.dominates(block, way)]
    return conditions_on_edge(program, ways_in[0], block) if len(ways_in) == 1 else []


class Inherited(Generic[Fact]):
    """Gathers facts about all of `conditions_at`, looking at each condition once.

    Those that lead into `below`, or to it, are left out.
    """

    def __init__(
        self,
        program: "Program",
        facts_of: Callable[[Condition], Set[Fact]],
        below: Block | None = None,
    ) -> None:
        self._program, self._facts_of = program, cache(facts_of)
        self._known: dict[Block | None, frozenset[Fact]] = dict.fromkeys((None, below), frozenset())

    def at(self, index: int) -> frozenset[Fact]:
        program, unknown = self._program, []
        block: Block | None = program.block_at(index)
        while block is not None and block not in self._known:
            unknown.append(block)
            block = program.graph.dominator.get(block)
        facts = self._known[block]
        for block in reversed(unknown):
            own = map(self._facts_of, _conditions_into(program, block))
            facts = self._known[block] = facts.union(*own)
        guard = program.values.guard(index)
        return facts.union(self._facts_of(guard)) if guard else facts


def conditions_on_edge(program: "Program", source: Block, target: Block) -> list[Condition]:
    conditions = program.values.branch_conditions(source)
    is_branch = program.operation(source.end - 1).flow is Flow.BRANCH
    if is_branch and len(source.successors) != 2:
        return []
    if is_branch and target is source.successors[0]:
        return conditions
    return [(value, not truth) for value, truth in conditions] if len(conditions) == 1 else []


def implied(
    program: "Program", node: Node, truth: bool, depth: int = 0
) -> Iterator[tuple[Node, bool]]:
    """The simplest tests whose outcome follows from that of a predicate."""
    meaning = program.resolve(node)
    if not isinstance(meaning, Logic) or depth > _DEEPEST:
        yield (meaning if isinstance(meaning, Compare) else node), truth
        return
    shifts = range(len(meaning.operands) - 1, -1, -1)
    operands = list(zip(meaning.operands, shifts, strict=True))
    rows = [
        row
        for row in range(1 << len(operands))
        if meaning.table >> row & 1 == truth
        and all(row >> shift & 1 == each for each, shift in operands if isinstance(each, int))
    ]
    for operand, shift in operands:
        outcomes = {row >> shift & 1 for row in rows}
        if len(outcomes) == 1 and not isinstance(operand, int):
            yield from implied(program, operand, bool(outcomes.pop()), depth + 1)


def tests_of(program: "Program", node: Node, depth: int = 0) -> Iterator[Node]:
    """The simplest tests that a predicate combines."""
    meaning = program.resolve(node)
    if isinstance(meaning, Logic) and depth <= _DEEPEST:
        for operand in meaning.operands:
            yield from tests_of(program, operand, depth + 1)
    else:
        yield meaning if isinstance(meaning, Compare) else node


def repeats_until(program: "Program", index: int, loop: Loop) -> bool:
    """Whether every way out of the loop depends on the instruction's result, flags included."""

    def depends(value: Value) -> bool:
        pending, seen = [value], {value}
        while pending:
            each = pending.pop()
            if each.origin is Origin.RESULT and each.index == index:
                return True
            if each.index >= 0 and program.block_at(each.index) in loop.blocks:
                fresh = set(program.semantics.operands(each)) - seen
                seen |= fresh
                pending += fresh
        return False

    return bool(loop.exits) and all(
        any(depends(value) for value, _ in program.values.branch_conditions(block))
        for block, _ in loop.exits
    )


def crowds_of(program: "Program", condition: Condition) -> set[Crowd]:
    return {_crowd(program, test, outcome) for test, outcome in implied(program, *condition)}


def crowd_at(program: "Program", index: int) -> Crowd:
    found = program.crowds.at(index)
    if Crowd.ONE_PER_WARP in found:
        is_one_warp = program.block is not None and prod(program.block) <= program.isa.lanes
        if is_one_warp or found & {Crowd.PERHAPS_ONE, Crowd.FIRST_FEW}:
            return Crowd.ONE_PER_BLOCK
    return min(found - {Crowd.FIRST_FEW}, key=lambda crowd: crowd.value, default=Crowd.MANY)


def _crowd(program: "Program", test: Node, outcome: bool) -> Crowd:
    if not program.threads.varies(test):
        return Crowd.MANY
    ingredients = program.ingredients(test)
    if Ingredient.ELECTION in ingredients:
        return Crowd.ONE_PER_WARP if outcome and not program.isa.merges_atomics else Crowd.MANY
    if not isinstance(test, Compare):
        is_on_data = ingredients & (Ingredient.MEMORY | Ingredient.COMPARISON)
        return Crowd.MANY if is_on_data else Crowd.PERHAPS_ONE
    if test.relation == ("NE" if outcome else "EQ"):
        return Crowd.MANY
    if test.relation not in ("EQ", "NE"):
        first, bound = map(program.resolve, test.operands[:2])
        is_below = (test.relation in ("LT", "LE")) == outcome
        if isinstance(first, int):  # AMD's comparisons have their constant first
            bound, is_below = first, not is_below
        is_low = is_below and isinstance(bound, int) and bound <= program.isa.lanes
        return Crowd.FIRST_FEW if is_low and not program.comes_from_memory(test) else Crowd.MANY
    moving = [side for side in test.operands if program.lanes.varies(side)]
    if len(moving) == 1 and (known := _crowd_of_equality(program, moving[0])):
        return known
    return Crowd.MANY if program.comes_from_memory(test) else Crowd.PERHAPS_ONE


def _crowd_of_equality(program: "Program", moving: Node) -> Crowd | None:
    meaning = program.resolve(moving)
    if isinstance(meaning, And):
        is_lane = program.threads.of(meaning).varying == program.isa.lanes - 1
        return Crowd.ONE_PER_WARP if is_lane and not program.comes_from_memory(moving) else None
    for part in meaning.operands if isinstance(meaning, Or) else [moving]:
        names = {term[0].name for term in program.polynomials.of(part) if len(term) == 1}
        if "TID.X" in names:
            return Crowd.ONE_PER_BLOCK
        if "LANEID" in names:
            return Crowd.PERHAPS_ONE if isinstance(meaning, Or) else Crowd.ONE_PER_WARP
    return None
