"""Formulas over columns of counters, evaluated from a checked syntax tree and never by `eval`.

They have numbers, names with dots in them, `+ - * /`, and these functions:

- `max(a, b, ...)`, `min(a, b, ...)`: unknown if any is.
- `first(a, b, ...)`: for each launch, the first that is known.
- `total(a, b, ...)`, `largest(a, b, ...)`: the sum, or the largest, of those that are known.
- `chsum(X[c])`: the sum over channels. `X[c]` is X on every channel, and `X[3]` on one.
"""

import ast
import operator
from collections.abc import Callable
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.base.errors import InputError
from tui.engine.base.words import shortened

Column = NDArray[np.float64]  # NaN where a launch lacks the value

Lookup = Callable[[str], Column]
Pairwise = Callable[[Column, Column], Column]
_MOST_PARTS = 400  # operators and brackets, which bound how deep the tree can be


def _divided(a: Column, b: Column) -> Column:
    return np.asarray(a / np.where(b == 0, np.nan, b))


_OPERATORS: dict[type[ast.operator], Pairwise] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _divided,
}
_FUNCTIONS: dict[str, Pairwise] = {
    "max": np.maximum,
    "min": np.minimum,
    "first": lambda a, b: np.where(np.isnan(a), b, a),
    "total": lambda a, b: np.where(np.isnan(a), b, a + np.nan_to_num(b)),
    "largest": np.fmax,
}


class _Compiled(NamedTuple):
    run: Callable[[Lookup], Column]
    names: list[str]
    mentions: list[str]  # the names, as often as they come


def _name(node: ast.expr) -> str | None:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name) if start := _name(owner):
            return f"{start}.{name}"
        case ast.Subscript(ast.Name(name), ast.Name("c" as at) | ast.Constant(int() as at)):
            return f"{name}[{at}]"
    return None


@cache
def _compiled(formula: str) -> _Compiled:
    names: list[str] = []

    def build(node: ast.expr) -> Callable[[Lookup], Column]:
        if name := _name(node):
            names.append(name)
            return lambda lookup: lookup(name)
        match node:
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
                constant = np.array(number, np.float64)
                return lambda lookup: constant
            case ast.UnaryOp(ast.USub(), operand):
                negated = build(operand)
                return lambda lookup: -negated(lookup)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                apply, one, other = _OPERATORS[type(op)], build(left), build(right)
                return lambda lookup: apply(one(lookup), other(lookup))
            case ast.Call(ast.Name("chsum"), [argument], []):
                summed = build(argument)
                return lambda lookup: np.atleast_2d(summed(lookup)).sum(axis=1, keepdims=True)
            case ast.Call(ast.Name(called), [_, *_] as arguments, []) if called in _FUNCTIONS:
                parts = [*map(build, arguments)]
                return lambda lookup: reduce(_FUNCTIONS[called], (each(lookup) for each in parts))
        raise InputError(f"A formula cannot hold '{shortened(ast.unparse(node), 60)}'.")

    if sum(not (each.isalnum() or each in "_ \n") for each in formula) > _MOST_PARTS:
        raise InputError(f"A formula has at most {_MOST_PARTS} operators and brackets.")
    try:
        run = build(ast.parse(f"({formula}\n)", mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        why = getattr(error, "msg", "it is too long")
        raise InputError(f"'{shortened(formula, 60)}' is not a formula: {why}.") from error
    return _Compiled(run, list(dict.fromkeys(names)), names)


def evaluate(formula: str, column_of: Lookup) -> Column:
    """What cannot be known, such as a share of nothing, is NaN."""
    with np.errstate(all="ignore"):
        result = _compiled(formula).run(column_of)
    is_infinite = np.isinf(result)
    return np.where(is_infinite, np.nan, result) if is_infinite.any() else result


def names_in(formula: str) -> list[str]:
    return _compiled(formula).names


def mentions_in(formula: str) -> list[str]:
    return _compiled(formula).mentions
