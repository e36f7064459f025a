"""Branches on which the lanes of a warp disagree, with real work on both sides."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tui.engine.dataflow.ancestry import Ingredient
from tui.engine.dataflow.conditions import tests_of
from tui.engine.dataflow.expressions import Compare, Node
from tui.engine.dataflow.flow import Block, reachable
from tui.engine.dataflow.polynomials import add
from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import Value
from tui.engine.model import Location
from tui.engine.model.estimate import Cure
from tui.engine.model.operation import Flow, use_same_opcodes
from tui.engine.rules.subject import Observation, Rule, Subject

# Copying or clearing one element, as the edge of a guard does, stays under the threshold.
_REAL_WORK = 8
_COSTS = {
    **dict.fromkeys(("fma", "integer"), 1),
    **dict.fromkeys(("fp64", "special", "convert", "tensor"), 2),
    **dict.fromkeys(("global", "shared", "local", "texture"), 2),
}
_CALL_COST, _ITERATIONS = 8, 4  # a loop on one side is taken to run this often

Sides = dict[bool, set[int]]


class _Split(NamedTuple):
    at: int
    sizes: list[int]
    is_branch: bool


def check(subject: Subject) -> Iterator[Observation]:
    for splits in subject.by_line(_splits(subject), lambda split: split.at):
        short, long = max(split.sizes for split in splits)
        how = "one after the other" if splits[0].is_branch else "as predicated instructions"
        yield Observation(
            [split.at for split in splits],
            f"Divergent branch: a warp can execute both paths ({long} and {short} instructions)",
            f"The condition differs between the threads of a warp. The two paths run {how}, "
            "each with some threads inactive, so the warp takes as long as both together.",
            "Make the condition uniform across a warp: sort or partition the data, or branch on "
            "threadIdx.x / 32. Move common work out of the branch.",
        )


def _splits(subject: Subject) -> Iterator[_Split]:
    program = subject.program
    for condition, (branch, sides) in _decisions(program).items():
        index = condition.index if branch is None else branch
        if index < 0 or min(len(sides[True]), len(sides[False])) < 2:
            continue
        if subject.is_in_library(index) or not program.lanes.varies(condition):
            continue
        own = _own_work(subject, index, sides)
        is_real = all(_cost(program, side, program.depth_at(index)) >= _REAL_WORK for side in own)
        if is_real and not all(
            _is_harmless(subject, each) for each in tests_of(program, condition)
        ):
            yield _Split(index, sorted(map(len, own)), branch is not None)


def _decisions(program: Program) -> dict[Value, tuple[int | None, Sides]]:
    """Find each predicate's branch, and what runs only when it holds or only when not."""
    sides: dict[Value, Sides] = defaultdict(lambda: {True: set(), False: set()})
    branches: dict[Value, int] = {}
    for index, instruction in enumerate(program.instructions):
        if instruction.operation.guard and (guard := program.values.guard(index)):
            value, truth = program.idioms.as_first_tested(guard)
            sides[value][truth].add(index)
    for block in program.graph.order:
        conditions = program.values.branch_conditions(block)
        if len(conditions) != 1 or not program.lanes.varies(conditions[0][0]):
            continue
        value, truth = program.idioms.as_first_tested(conditions[0])
        taken, passed = _arms(program, block, has_work=len(sides[value][truth]) > 1)
        if taken or passed:
            branches.setdefault(value, block.end - 1)
            sides[value][truth].update(index for each in taken for index in each.indices)
            sides[value][not truth].update(index for each in passed for index in each.indices)
    return {value: (branches.get(value), each) for value, each in sides.items()}


def _arms(program: Program, block: Block, has_work: bool) -> tuple[set[Block], set[Block]]:
    """The blocks that run only when the branch is taken, and those only when it is not."""
    graph, loop = program.graph, block.loop
    if loop and any(each not in loop.blocks for each in block.successors):
        return set(), set()  # lanes that leave a loop only wait
    stop = (graph.meeting_point.get(block), block, loop.header if loop else None)
    if program.operation(block.end - 1).flow is not Flow.BRANCH and not loop:
        # All that follows a guarded EXIT is one side, and only guarded work can be the other.
        return set(), reachable(block.successors, lambda b: b.successors) if has_work else set()
    arms = [reachable([each], lambda b: b.successors, stop) for each in block.successors]
    return (arms[0] - arms[1], arms[1] - arms[0]) if len(arms) == 2 else (set(), set())


def _own_work(subject: Subject, index: int, sides: Sides) -> list[list[int]]:
    """A line on both sides is the compiler's doing, such as the cases of a maths routine."""
    program = subject.program
    arms = [sorted(sides[True] - sides[False]), sorted(sides[False] - sides[True])]
    if not subject.has_lines:
        is_alike = use_same_opcodes(*(map(program.operation, arm) for arm in arms))
        is_copied_loop = is_alike and all(any(map(program.loop_at, arm)) for arm in arms)
        return [[], []] if is_copied_loop else arms
    here = subject.frames(index)
    holds_both = bool(re.search(r"\belse\b|\?", subject.source_text(index)))
    counts = [Counter(map(subject.frames, arm)) for arm in arms]

    def is_own(line: tuple[Location, ...], side: int) -> bool:
        # Scheduling gives a few instructions the line of their neighbours.
        return holds_both if line == here else counts[side][line] >= 4 * counts[1 - side][line]

    return [[i for i in arm if is_own(subject.frames(i), side)] for side, arm in enumerate(arms)]


def _cost(program: Program, indices: Iterable[int], depth: int) -> int:
    return sum(
        (_CALL_COST if operation.flow is Flow.CALL else _COSTS.get(operation.unit, 0))
        * (_ITERATIONS if program.depth_at(index) > depth else 1)
        for index in indices
        for operation in [program.operation(index)]
    )


def _is_harmless(subject: Subject, test: Node) -> bool:
    program = subject.program
    if not program.lanes.varies(test):
        return True
    # A butterfly reduction leaves every lane with the same result.
    if Ingredient.BUTTERFLY in program.ingredients(test):
        return True
    if not subject.has_lines and isinstance(test, Value) and test.index >= 0:
        # Without lines, a maths routine's cases are known by their test of a magnitude.
        return any(source.is_absolute for source in program.operation(test.index).sources)
    return isinstance(test, Compare) and _is_bounds_guard(program, test)


def _is_bounds_guard(program: Program, test: Compare) -> bool:
    """A position in the grid against a size, which splits only the warps on the edge."""
    left, right = (program.polynomials.of(operand) for operand in test.operands)
    values = {value for term in add(left, right, -1) for value in term}
    moving = {value.name for value in values if program.lanes.varies(value)}
    return moving <= {"TID.X", "TID.Y"} and any(
        not value.name.startswith("TID") for value in values
    )


RULE = Rule("divergent-branch", check, cure=Cure.ONE_PATH)
