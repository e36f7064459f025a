"""What an expression can stand for, and C++'s arithmetic on it."""

import math
import operator
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from tui.engine.cpp.layouts import scalar_named


class Named(NamedTuple):
    """A type or a function."""

    name: str
    scope: tuple[str, ...] = ()  # as written
    arguments: tuple["Value", ...] = ()  # of a template
    is_function: bool = False  # as only a demangled name can tell


class Free(NamedTuple):
    """A template parameter that no caller is seen to give. A kernel's own name can settle it."""

    key: Hashable


Number = int | float
Value = Number | Named | Free | None
Path = tuple[str | int, ...]
"""The members and elements that are wanted of a value, outermost first."""

_LARGEST = 2**64


def _divide(a: Number, b: Number) -> Number:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _rounded(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda number: float(rounding(number))


_UNARY: Mapping[str, Callable[[Any], Any]] = {
    "-": operator.neg,
    "+": operator.pos,
    "!": operator.not_,
    "~": operator.invert,
    "abs": abs,
    **dict.fromkeys(("ceil", "ceilf"), _rounded(math.ceil)),
    **dict.fromkeys(("floor", "floorf"), _rounded(math.floor)),
}
_BINARY: Mapping[str, Callable[[Any, Any], Any]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divide},
    **{"%": lambda a, b: a - _divide(a, b) * b, "<<": lambda a, b: a << min(b, 64)},
    **{">>": operator.rshift, "&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<": operator.lt, "<=": operator.le, "==": operator.eq, "min": min},
    **{">": operator.gt, ">=": operator.ge, "!=": operator.ne, "max": max},
}


def operator_named(name: str, operands: int) -> Callable[..., Any] | None:
    return _UNARY.get(name) if operands == 1 else _BINARY.get(name) if operands == 2 else None


def applied(name: str, operands: Sequence[Value]) -> Value:
    function = operator_named(name, len(operands))
    if function is None or not all(isinstance(operand, int | float) for operand in operands):
        return None
    try:
        result: Number = function(*operands) + 0  # a truth value becomes a number
    except (ArithmeticError, TypeError, ValueError):
        return None
    return result if abs(result) < _LARGEST else None


def converted(value: Value, type_name: str) -> Value:
    """Convert to a scalar type. A value that it cannot hold is unknown."""
    scalar = scalar_named(type_name)
    if scalar is None or not isinstance(value, int | float):
        return value
    if type_name == "bool":
        return int(bool(value))
    if not scalar.is_integer:
        return float(value)
    is_unsigned = type_name.startswith(("u", "size_t"))
    fits = abs(value) < 1 << 8 * scalar.size and not (is_unsigned and value < 0)
    return int(value) if fits else None


def number_in(literal: str) -> Number | None:
    text = literal.replace("'", "").lower()
    try:
        if whole := re.fullmatch(r"(-?)(0x[\da-f]+|0b[01]+|\d+)[ulz]*", text):
            is_octal = re.fullmatch(r"0\d+", whole[2])
            return int(whole[1] + whole[2], 8 if is_octal else 0)
        real = float(text.rstrip("fl"))
    except ValueError:
        return None
    return real if math.isfinite(real) else None
