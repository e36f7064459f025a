"""Formulas over columns of counters, evaluated from a checked syntax tree and never by `eval`.

They have numbers, names with dots in them, `+ - * /`, and three functions:

- `first(a, b, ...)`: for each launch, the first that is known.
- `total(a, b, ...)`: the sum of those that are known.
- `largest(a, b, ...)`: the largest of those that are known.
"""

import ast
import operator
from collections.abc import Callable, Iterator
from functools import cache, reduce

import numpy as np

from tui.engine.counters.profile import Column
from tui.engine.errors import InputError

Pairwise = Callable[[Column, Column], Column]
_OPERATORS: dict[type[ast.operator], Pairwise] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_FUNCTIONS: dict[str, Pairwise] = {
    "first": lambda a, b: np.where(np.isnan(a), b, a),
    "total": lambda a, b: np.where(np.isnan(a), b, a + np.nan_to_num(b)),
    "largest": np.fmax,
}


@cache
def _tree(formula: str) -> ast.expr:
    try:
        return ast.parse(f"({formula})", mode="eval").body
    except SyntaxError as error:
        raise InputError(f"'{formula}' is not a formula: {error.msg}.") from error


def evaluate(formula: str, column_of: Callable[[str], Column]) -> Column:
    """What cannot be known, such as a share of nothing, is NaN."""

    def value(node: ast.expr) -> Column:
        match node:
            case ast.Constant(value=int() | float() as number):
                return np.array(number, np.float64)
            case ast.Name() | ast.Attribute():
                return column_of(ast.unparse(node))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                result = _OPERATORS[type(op)](value(left), value(right))
                return np.where(np.isinf(result), np.nan, result)
            case ast.Call(ast.Name(name), [_, *_] as arguments, []) if name in _FUNCTIONS:
                return reduce(_FUNCTIONS[name], map(value, arguments))
        raise InputError(f"A formula cannot hold '{ast.unparse(node)}'.")

    with np.errstate(all="ignore"):
        return value(_tree(formula))


def names_in(formula: str) -> list[str]:
    def names(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Name | ast.Attribute):
            yield ast.unparse(node)
        else:
            children = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
            yield from (name for child in children for name in names(child))

    return list(dict.fromkeys(names(_tree(formula))))
