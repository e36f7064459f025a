"""What is known to hold wherever an instruction runs, and so how many threads run it."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING

from tui.engine.sass.expressions import And, Compare, Logic, Node, Or
from tui.engine.sass.flow import Block, Loop
from tui.engine.sass.operation import Flow
from tui.engine.sass.values import Condition, Origin, Value

if TYPE_CHECKING:
    from tui.engine.sass.program import Program

_DEEPEST = 12


class Crowd(Enum):
    ONE_A_BLOCK = auto()
    ONE_A_WARP = auto()
    MANY = auto()


def conditions_at(program: "Program", index: int) -> Iterator[Condition]:
    graph = program.graph
    if guard := program.values.guard(index):
        yield guard
    block: Block | None = graph.block_of[index]
    while block is not None:
        ways_in = [each for each in block.predecessors if not graph.dominates(block, each)]
        if len(ways_in) == 1:
            yield from conditions_on_edge(program, ways_in[0], block)
        block = graph.dominator.get(block)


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


def decides_exit(program: "Program", index: int, loop: Loop) -> bool:
    """Whether leaving the loop depends on the instruction's result."""
    return any(
        index in program.producers(value)
        for block, _ in loop.exits
        for value, _ in program.values.branch_conditions(block)
    )


def crowd_at(program: "Program", index: int) -> Crowd:
    found = {
        _crowd(program, test, outcome)
        for value, truth in conditions_at(program, index)
        for test, outcome in implied(program, value, truth)
    }
    return min(found, key=lambda crowd: crowd.value, default=Crowd.MANY)


def _crowd(program: "Program", test: Node, outcome: bool) -> Crowd:
    if isinstance(test, Value) and test.origin is Origin.RESULT:
        is_elected = outcome and program.operation(test.index).opcode == "ELECT"
        return Crowd.ONE_A_WARP if is_elected else Crowd.MANY
    if not isinstance(test, Compare) or test.relation != ("EQ" if outcome else "NE"):
        return Crowd.MANY
    moving = [side for side in test.operands if program.lanes.varies(side)]
    if len(moving) != 1:
        return Crowd.MANY
    meaning = program.resolve(moving[0])
    is_masked = isinstance(meaning, And)
    if is_masked and program.lanes.of(meaning).varying & 0x1F != 0x1F:
        return Crowd.MANY
    for part in meaning.operands if isinstance(meaning, Or | And) else moving:
        names = {term[0].name for term in program.polynomials.of(part) if len(term) == 1}
        if "TID.X" in names and not is_masked:
            return Crowd.ONE_A_BLOCK
        if names & {"TID.X", "LANEID"}:
            return Crowd.ONE_A_WARP
    return Crowd.MANY
