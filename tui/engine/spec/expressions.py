"""A spec's array arithmetic, evaluated from its syntax tree and never by `eval`."""

import ast
import math
import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache, partial, reduce
from itertools import accumulate
from keyword import kwlist
from typing import Any

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.words import shortened
from tui.engine.spec import functions
from tui.engine.spec.element_types import dtype_of, widened
from tui.engine.spec.functions import applied

_MOST_CHARACTERS = 4000
_CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan, "newaxis": None}
# Kernels have parameters named `in` and `lambda`, which Python would not parse.
_RESERVED = {*kwlist} - {"and", "or", "not", "True", "False", "None"}
_ESCAPE = "\u01c2"  # a letter to Python, which no name in C has
_FROM_C = (
    (rf"\b({'|'.join(_RESERVED)})\b", rf"\1{_ESCAPE}"),
    (r"(?<![\w.])(\d+\.?\d*(?:[eE][-+]?\d+)?|\.\d+)(?:[fF]|[uUlL]+)\b", r"\1"),
    *(("&&", " and "), (r"\|\|", " or "), ("\xa0", " ")),
)
_HINTS = {r"\?.*:|\bif\b.*\belse\b": "where(test, a, b)", "!(?!=)": "not, in place of !"}


def names_in(text: str) -> set[str]:
    """List the names, with each prefix of a dotted one: `a.data.T` reads the member `a.data`."""
    paths = (each.split(".") for each in re.findall(r"[\w.]+", text))
    return {name for path in paths for name in accumulate(path, "{}.{}".format)}


@lru_cache(maxsize=256)  # a sweep works out the same few for every combination
def parsed(text: str) -> ast.expr:
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"an expression has at most {_MOST_CHARACTERS:,} characters.")
    if not text.strip():
        raise InputError("it is empty.")
    python = text
    for pattern, replacement in _FROM_C:
        python = re.sub(pattern, replacement, python)
    try:
        return ast.parse(f"({python}\n)", mode="eval").body
    except SyntaxError as error:
        hints = (f"use {hint}" for sign, hint in _HINTS.items() if re.search(sign, text))
        raise InputError(next(hints, error.msg)) from error


def _named(name: str, names: Mapping[str, Any]) -> Any:
    if name not in names:
        if name in functions.CASTS:
            return dtype_of(functions.CASTS[name])
        if name not in _CONSTANTS:
            raise InputError(_unknown("name", name, names))
        return _CONSTANTS[name]
    if not isinstance(found := names[name], np.ndarray):
        return found
    # NumPy would wrap a size_t below 0, and make floats of it with a signed number.
    if found.dtype == np.uint64 and not found.ndim and found < 1 << 63:
        return int(found)
    view = widened(found).view()
    view.flags.writeable = False
    return view


def value_of(node: ast.expr | None, names: Mapping[str, Any]) -> Any:
    value = partial(value_of, names=names)
    match node:
        case None:
            return None
        case ast.Constant(constant) if not isinstance(constant, bytes | complex):
            return constant
        case ast.Name(name) | ast.Attribute(ast.Name("np" | "numpy"), name):
            return _named(name.removesuffix(_ESCAPE), names)
        case ast.Attribute() if (member := _text(node)) in names:
            return _named(member, names)
        case ast.Attribute(owner, "T" | "shape" | "size" as name):
            return getattr(np.asarray(value(owner)), name)
        case ast.Tuple(items) | ast.List(items):
            return _sequence(node, items, names)
        case ast.Slice(low, high, step):
            return slice(value(low), value(high), value(step))
        case ast.Subscript(owner, index):
            return functions.indexed(np.asarray(value(owner)), value(index))
        case ast.UnaryOp(op, operand):
            return applied(op, value(operand))
        case ast.BinOp(left, op, right):
            return applied(op, value(left), value(right))
        case ast.BoolOp(op, items):
            return reduce(partial(applied, op), map(value, items))
        case ast.Compare(left, ops, others) if all(type(op) in functions.OPERATORS for op in ops):
            sides = [*map(value, (left, *others))]
            return reduce(partial(applied, ast.And()), map(applied, ops, sides, sides[1:]))
        case ast.Call(ast.Name() | ast.Attribute()):
            return _call(node, names)
    raise InputError(f"an expression cannot hold '{shortened(_text(node), 40)}'.")


def _text(node: ast.expr) -> str:
    return ast.unparse(node).replace(_ESCAPE, "")


def _sequence(node: ast.expr, items: list[ast.expr], names: Mapping[str, Any]) -> Any:
    values, elements = [], 0
    for item in items:
        values.append(value_of(item, names))
        functions.require_room(elements := elements + getattr(values[-1], "size", 1))
    return tuple(values) if isinstance(node, ast.Tuple) else values


def call_parts(node: ast.Call) -> tuple[str, list[ast.expr]]:
    """The function's name and its arguments, of which a method's owner is the first."""
    name, arguments = _text(node.func).rpartition(".")[2], node.args
    if name.removesuffix("f") in functions.FUNCTIONS:  # as in expf
        name = name.removesuffix("f")
    if name not in functions.FUNCTIONS:
        raise InputError(_unknown("function", name, functions.FUNCTIONS))
    match node.func:
        case ast.Attribute(ast.Name("np" | "numpy")):
            pass
        case ast.Attribute(owner):
            is_spread = name in ("reshape", "transpose") and arguments[1:]
            arguments = [owner, *([ast.Tuple(arguments, ast.Load())] if is_spread else arguments)]
    return name, arguments


def _call(node: ast.Call, names: Mapping[str, Any]) -> Any:
    name, arguments = call_parts(node)
    values = [value_of(argument, names) for argument in arguments]
    named = {each.arg: value_of(each.value, names) for each in node.keywords}
    return functions.called(name, values, named, is_bare=isinstance(node.func, ast.Name))


def evaluate(text: str, names: Mapping[str, Any]) -> Any:
    try:
        with np.errstate(all="ignore"):
            return np.asarray(functions.numbers(value_of(parsed(text), names)))
    except (RecursionError, MemoryError) as error:
        raise InputError(f"'{shortened(text, 60)}' is too large to evaluate.") from error
    except Exception as error:  # NumPy has an error of nearly every kind for some bad argument
        why = str(error).strip().rstrip(".")
        raise InputError(f"in '{shortened(text, 60)}': {why}{'' if '?' in why else '.'}") from error


def _unknown(kind: str, name: str, known: Mapping[str, Any]) -> str:
    close = get_close_matches(name, known, n=1)
    others = f" There are {', '.join(known)}." if 0 < len(known) < 20 else ""
    return f"there is no {kind} '{name}'." + (f" Did you mean '{close[0]}'?" if close else others)


def whole_number(amount: int | str, names: Mapping[str, Any], what: str) -> int:
    if isinstance(amount, int):
        if abs(amount) >> 63:
            raise InputError(f"{what} does not fit in 64 bits.")
        return amount
    number = evaluate(amount, names)
    if number.size != 1 or not np.isfinite(number) or number != np.floor(number):
        hint = " ceil(a / b) rounds up." if number.size == 1 else ""
        raise InputError(f"{what} is {shortened(str(number), 30)}, which is not an integer.{hint}")
    return int(number.item())
