"""Division by multiplying and shifting, with a multiplier and a count that the host worked out.

Those two and the divisor are three arguments that stand for one. Their samples would not agree, so
the shift is run as the division that it is.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from tui.engine.dataflow.expressions import WORD, Node, Product, Sum
from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import Origin, Value
from tui.engine.interpreter.sass.integers import funnel_shift
from tui.engine.interpreter.sass.site import Results, Site
from tui.engine.model.operation import Kind, Operand, Trait

_STEPS_TO_REMAINDER = 3  # a choice where the divisor is 1, a negation, and the product
_DEEPEST_SUM = 6


class Division(NamedTuple):
    dividend: Value
    divisor: Operand

    def quotient(self, site: Site) -> Results:
        if not site.is_unknown_count(1):
            return funnel_shift(site)
        return [[site.other(self.dividend) // np.maximum(site.other(self.divisor), 1)]]


def division_at(program: Program, index: int) -> Division | None:
    """Recognise `(umulhi(n, m) + n) >> s` or `umulhi(n, m) >> s`, of which `n - q * d` is taken."""
    shift = program.operation(index)
    if "R" not in shift.modifiers or len(shift.sources) != 3:
        return None
    if shift.sources[1].kind is Kind.INTEGER:
        return None
    shifted = program.semantics.word(index, shift.sources[2 if "HI" in shift.modifiers else 0])
    dividend = next(_dividends(program, shifted), None)
    place = next(_divisors(program, index), None) if dividend else None
    if dividend is None or place is None:
        return None
    return Division(dividend, Operand(Kind.CONSTANT, "", bank=place[0], number=place[1]))


def _dividends(program: Program, shifted: Node) -> Iterator[Value]:
    """Yield what is multiplied by an argument, where the product's upper word is shifted."""
    meaning = program.resolve(shifted)
    for value in (shifted, *(meaning.operands if isinstance(meaning, Sum) else ())):
        if not (isinstance(value, Value) and value.origin is Origin.RESULT):
            continue
        maker = program.operation(value.index)
        is_upper = "WIDE" in maker.modifiers and value.register != maker.writes[0]
        if maker.opcode.endswith("IMAD") and ("HI" in maker.modifiers or is_upper):
            a, b = (program.semantics.word(value.index, source) for source in maker.sources[:2])
            for factor, other in ((a, b), (b, a)):
                is_scaled = _argument(program, other) and not _argument(program, factor)
                if is_scaled and isinstance(factor, Value) and factor.origin is not Origin.SYMBOL:
                    yield factor


def _divisors(program: Program, shift: int) -> Iterator[tuple[int, int]]:
    """Yield the arguments whose product with the quotient is subtracted.

    The compiler turns `q * pitch + n - q * d` into `q * (pitch - d) + n`.
    """
    level, copies = [shift], {shift}
    for _ in range(_STEPS_TO_REMAINDER):
        users = [use for index in level for use in program.values.uses(index)]
        for index in users:
            operation = program.operation(index)
            if not (operation.opcode.endswith("IMAD") and len(operation.sources) == 3):
                continue
            factors = (program.semantics.word(index, source) for source in operation.sources[:2])
            a, b = (list(_terms(program, factor)) for factor in factors)
            for (quotient, sign), (other, other_sign) in (*product(a, b), *product(b, a)):
                makers = program.values.definitions(quotient) if isinstance(quotient, Value) else ()
                place = _argument(program, other) if copies.intersection(makers) else None
                if place and (sign != other_sign) != _is_subtracted(program, index):
                    yield place
        level = [index for index in users if _passes_on(program, index)]
        copies.update(level)


def _argument(program: Program, node: Node) -> tuple[int, int] | None:
    node = program.resolve(node)
    return program.semantics.constants.get(node) if isinstance(node, Value) else None


def _terms(
    program: Program, node: Node, sign: int = 1, depth: int = 0
) -> Iterator[tuple[Node, int]]:
    """Yield what is added up to make it, each with its sign."""
    match program.resolve(node) if depth < _DEEPEST_SUM else node:
        case Product((factor, inner)) if factor in (1, WORD):
            yield from _terms(program, inner, sign if factor == 1 else -sign, depth + 1)
        case Product((inner, 1)):
            yield from _terms(program, inner, sign, depth + 1)
        case Sum(terms):
            for term in terms:
                yield from _terms(program, term, sign, depth + 1)
        case _:
            yield node, sign


def _is_subtracted(program: Program, made: int) -> bool:
    register = program.operation(made).writes[0]
    return any(
        source.negated and source.register == register
        for index in program.values.uses(made)
        for source in program.operation(index).sources
    )


def _passes_on(program: Program, index: int) -> bool:
    """Tell whether it only copies, negates or chooses."""
    operation = program.operation(index)
    is_sum = operation.opcode.removeprefix("U") in ("IADD", "IADD3", "VIADD")
    is_negation = is_sum and len(operation.reads) == 1
    return is_negation or Trait.MOVE in operation.traits or operation.opcode.endswith("SEL")
