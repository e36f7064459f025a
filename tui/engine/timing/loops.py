"""Skipping the iterations of a loop that are all alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from tui.engine.dataflow.flow import Loop
from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import Origin, Value
from tui.engine.interpreter.words import Bits
from tui.engine.model.operation import Flow, Trait, is_predicate

NEVER = 1 << 40


@dataclass(frozen=True)
class Exits:
    """What the tests that leave a loop rest on."""

    comparisons: frozenset[int]
    registers: frozenset[int]  # that are carried from one iteration to the next


def exits_of(program: Program, loop: Loop) -> Exits:
    values = program.values
    leaving = [
        block
        for block in loop.blocks
        if not loop.blocks.issuperset(block.successors)
        or program.operation(block.end - 1).flow is Flow.EXIT
    ]
    pending = [(value, True) for block in leaving for value, _ in values.branch_conditions(block)]
    seen: set[Value] = set()
    comparisons, registers = set[int](), set[int]()
    while pending:
        value, is_test = pending.pop()
        if value in seen or not program.polynomials.is_inside(value, loop):
            continue
        seen.add(value)
        if value.origin is Origin.MERGE and value.index == loop.header.start:
            registers.add(value.register)
        if value.origin is Origin.RESULT:
            operation = program.operation(value.index)
            if is_test and Trait.COMPARES in operation.traits:
                comparisons.add(value.index)
            sources = [] if operation.accesses else [*values.inputs[value.index].values()]
        else:
            sources = list(value.inputs)
        pending += ((source, is_test and is_predicate(source.register)) for source in sources)
    return Exits(frozenset(comparisons), frozenset(registers))


@dataclass
class Iteration:
    """What one iteration started with, and what each of its comparisons saw."""

    start: Mapping[int, Bits]
    gaps: dict[int, tuple[Bits, Bits]] = field(default_factory=dict)  # between operands; the lanes


def steady_steps(
    first: Iteration, second: Iteration, now: Mapping[int, Bits], active: Bits
) -> tuple[dict[int, Bits], set[int]]:
    """Give what each iteration adds to the registers that count, and list the unsteady ones."""
    steps, unsteady = {}, set()
    for register, bits in now.items():
        before, between = first.start.get(register), second.start.get(register)
        if before is None or between is None or (bits is between and bits is before):
            continue
        if bits.itemsize == 1 or before.itemsize == 1:
            if ((bits != between) & active).any():
                unsteady.add(register)
            continue
        step = bits - between
        if ((step != between - before) & active).any():
            unsteady.add(register)
        elif step.any():
            steps[register] = step
    return steps, unsteady


def horizons(first: Iteration, second: Iteration) -> Iterator[tuple[int, Bits]]:
    """Yield for each comparison how many more iterations give each lane the same result."""
    for index, (gap, lanes) in second.gaps.items():
        if index in first.gaps:
            now = gap.view(np.int32).astype(np.int64)
            change = (gap - first.gaps[index][0]).view(np.int32).astype(np.int64)
            is_closing = (now * change <= 0) & (change != 0) & lanes & first.gaps[index][1]
            if is_closing.any():
                left = np.maximum(np.abs(now) - 1, 0) // np.maximum(np.abs(change), 1)
                yield index, np.where(is_closing, left, NEVER)
