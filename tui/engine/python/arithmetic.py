"""Working out sizes and grids from their syntax trees, with nothing run."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

from tui.engine.python.syntax import last_name

LookUp = Callable[[str], Any]
_LARGEST = 1 << 64
_OPERATORS: Mapping[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Div: operator.truediv},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne},
}
_FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    "cdiv": lambda count, size: -(-count // size),
    "next_power_of_2": lambda count: 1 << (count - 1).bit_length(),
    "ceil": lambda number: -int(-number // 1),
    **{"min": min, "max": max, "int": int},
}


class UnknownError(Exception):
    """It depends on something that only running it would tell."""


def value_of(node: ast.expr, look_up: LookUp) -> Any:
    try:
        return _value_of(node, look_up)
    except (ArithmeticError, TypeError, ValueError, LookupError, AttributeError) as error:
        raise UnknownError(str(error)) from error
    except RecursionError as error:
        raise UnknownError("it is nested too deeply") from error


def _value_of(node: ast.expr, look_up: LookUp) -> Any:
    def number(inner: ast.expr) -> int | float:
        value = _value_of(inner, look_up)
        if not isinstance(value, int | float) or abs(value) > _LARGEST:
            raise UnknownError(ast.unparse(inner))
        return value

    match node:
        case ast.Constant(value=bool() | int() | float() | str() | None):
            return node.value
        case ast.Name():
            return look_up(node.id)
        case ast.Tuple() | ast.List():
            return tuple(_value_of(element, look_up) for element in node.elts)
        case ast.UnaryOp(op=ast.USub()):
            return -number(node.operand)
        case ast.BinOp():
            return _OPERATORS[type(node.op)](number(node.left), number(node.right))
        case ast.Compare(ops=[sign], comparators=[right]):
            return _OPERATORS[type(sign)](number(node.left), number(right))
        case ast.IfExp():
            return _value_of(node.body if number(node.test) else node.orelse, look_up)
        case ast.Subscript():
            return _value_of(node.value, look_up)[_value_of(node.slice, look_up)]
        case ast.Call(keywords=[]) if last_name(node) in _FUNCTIONS:
            return _FUNCTIONS[last_name(node)](*map(number, node.args))
    raise UnknownError(ast.unparse(node))


def grid_from(value: object) -> tuple[int, int, int] | None:
    sides = value if isinstance(value, tuple) else (value,)
    if not (0 < len(sides) <= 3 and all(type(side) is int and 0 < side < 2**31 for side in sides)):
        return None
    x, y, z = (*sides, 1, 1)[:3]
    return x, y, z
