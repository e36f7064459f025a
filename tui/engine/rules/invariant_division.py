"""IEEE division, repeated with the same divisor."""

from collections.abc import Iterator

from tui.engine.base.words import shortened
from tui.engine.dataflow.expressions import Node
from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import Origin
from tui.engine.model.estimate import Cure
from tui.engine.rules import source_text
from tui.engine.rules.repetition import unrolled
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_PURE_UNITS = ("fma", "fp64", "integer", "convert", "special", "uniform", "other")


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    divisors = {
        index: divisor
        for index, divisor in program.idioms.float_divisors().items()
        if _is_users(subject, index)
    }
    repeated = {index for index in divisors if _is_invariant(program, index, divisors[index])}
    for same in grouped(divisors, lambda index: program.resolve(divisors[index])).values():
        repeated |= unrolled(subject, same)
    for line in subject.by_line(sorted(repeated), lambda index: index):
        names = set(source_text.divisors(subject.source_text(line[0]), with_numbers=True))
        name = f"`{shortened(names.pop(), 30)}`" if len(names) == 1 else "a value"
        yield Observation(
            line,
            f"Division by {name}, which is the same in every loop iteration",
            "An IEEE division takes about 10 instructions, with a reciprocal on the slow XU pipe "
            "and a branch to a slow path. The compiler repeats them all, since multiplying by "
            "the reciprocal would round differently.",
            "Compute the reciprocal once before the loop, and multiply by it. "
            "The last bit of the result can change.",
            loop_depth=max(1, *map(program.depth_at, line)),
        )


def _is_users(subject: Subject, index: int) -> bool:
    """The divisions inside a maths function carry the line of its call."""
    text = subject.source_text(index)
    return not text or "/" in text


def _is_invariant(program: Program, index: int, divisor: Node) -> bool:
    """What is computed inside the loop from values outside it counts too. A load does not."""
    loop = program.loop_at(index)
    return loop is not None and all(
        value.origin is Origin.RESULT and program.operation(value.index).unit in _PURE_UNITS
        for value in program.semantics.history(divisor, through_loads=False)
        if program.polynomials.is_inside(value, loop)
    )


RULE = Rule("invariant-division", check, cure=Cure.MULTIPLICATIONS)
