"""A barrier of the whole block that only some of its threads reach."""

from collections.abc import Iterator

from tui.engine.dataflow.flow import Block, reachable
from tui.engine.dataflow.program import Program
from tui.engine.model.operation import Flow, Operation, Trait
from tui.engine.rules.subject import Observation, Rule, Subject


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    barriers = [at for at in program.having(Trait.BARRIER) if _is_for_all(program.operation(at))]
    tests = {
        index: guard[0].index
        for index in barriers
        if (guard := program.values.guard(index)) and program.threads.varies(guard[0])
    }
    for block in program.graph.order if barriers else ():
        tests = dict.fromkeys(_skipped_by(program, block, barriers), block.end - 1) | tests
    for line in subject.by_line(sorted(tests), lambda index: index):
        at = f" at {place}" if (place := subject.location(tests[line[0]])) else ""
        yield Observation(
            line,
            "Barrier in divergent code: not all threads of a block may reach it",
            f"The condition{at} can send some threads of a block past this barrier. They then meet "
            "the others at a later barrier, or the block hangs.",
            "Move __syncthreads() out of the branch, and give a loop around it the same trip "
            "count in every thread. Guard only the work.",
        )


def _is_for_all(operation: Operation) -> bool:
    """A barrier that is given a count of threads is meant for some of them."""
    return Trait.ALL_THREADS in operation.traits and Trait.ARRIVES_ONLY not in operation.traits


def _skipped_by(program: Program, branch: Block, barriers: list[int]) -> list[int]:
    tests = [value for value, _ in program.values.branch_conditions(branch)]
    if len(branch.successors) != 2 or not any(map(program.threads.varies, tests)):
        return []
    meeting = program.graph.meeting_point.get(branch)
    sides = [
        reachable([each], lambda block: block.successors, [meeting]) for each in branch.successors
    ]
    one, other = ([e for e in barriers if program.block_at(e) in side] for side in sides)
    if one and other:  # whole warps may each have their own
        return one + other if any(map(program.lanes.varies, tests)) and one != other else []
    is_loop = any(branch in side for side in sides)
    # Threads that have ended count as arrived, which the everyday bounds guard relies on.
    return one + other if is_loop or (meeting and not _only_ends(program, meeting)) else []


def _only_ends(program: Program, block: Block) -> bool:
    operations = map(program.operation, block.indices)
    return not block.successors and all(
        e.flow is Flow.EXIT or e.unit in ("control", "sync", "other") for e in operations
    )


RULE = Rule("divergent-barrier", check, is_of_correctness=True)
