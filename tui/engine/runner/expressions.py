"""A spec's array arithmetic, evaluated from its syntax tree and never by `eval`."""

import ast
import math
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import partial, reduce
from typing import Any

import numpy as np

from tui.engine.devices.launching import Array
from tui.engine.errors import InputError
from tui.engine.runner.element_types import TYPES, widened
from tui.engine.words import shortened

MOST_ELEMENTS = 1 << 30
_MOST_CHARACTERS = 4000
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.true_divide},
    **{ast.FloorDiv: np.floor_divide, ast.Mod: np.mod, ast.Pow: np.power, ast.MatMult: np.matmul},
    **{ast.BitAnd: np.bitwise_and, ast.BitOr: np.bitwise_or, ast.BitXor: np.bitwise_xor},
    **{ast.LShift: np.left_shift, ast.RShift: np.right_shift, ast.Invert: np.invert},
    **{ast.USub: np.negative, ast.UAdd: np.positive, ast.Not: np.logical_not},
    **{ast.And: np.logical_and, ast.Or: np.logical_or, ast.Eq: np.equal, ast.NotEq: np.not_equal},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
}
_ELEMENTWISE = """abs sqrt cbrt square exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos
arctan arctan2 sinh cosh tanh hypot floor ceil trunc rint round sign minimum maximum fmin fmax fmod
power clip where isnan isfinite logaddexp"""
_OVER_AXES = """sum prod mean var std median argmin argmax any all count_nonzero cumsum cumprod sort
argsort unique diff dot vdot inner matmul tensordot einsum trace convolve correlate searchsorted
transpose swapaxes moveaxis reshape ravel squeeze expand_dims flip roll concatenate stack take
take_along_axis tril triu diagonal zeros_like ones_like full_like array"""
_SIZED = "arange zeros ones full eye linspace tile repeat pad bincount outer broadcast_to"
_KEYWORDS = {
    *("axis", "axes", "keepdims", "mode", "minlength", "weights", "constant_values", "ddof"),
    *("k", "decimals", "side", "kind"),
}


def _extreme(
    whole: Callable[..., Any], pairwise: Callable[..., Any], *values: Any, **named: Any
) -> Any:
    """Of one array it is NumPy's, and of several it is C's."""
    return reduce(pairwise, values) if values[1:] else whole(*values, **named)


def _as_type(values: Any, kind: np.dtype[Any]) -> Array:
    return widened(np.asarray(values).astype(kind))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in f"{_ELEMENTWISE} {_OVER_AXES} {_SIZED}".split()},
    **{name: partial(_as_type, kind=kind) for name, kind in TYPES.items()},
    "min": partial(_extreme, np.min, np.minimum),
    "max": partial(_extreme, np.max, np.maximum),
    "erf": np.vectorize(math.erf, [np.float64]),
    "norm": np.linalg.norm,
    "astype": _as_type,
    "flatten": np.ravel,
    "len": len,
}
_CONSTANTS = {
    "pi": math.pi,
    "e": math.e,
    "inf": math.inf,
    "nan": math.nan,
    "newaxis": None,
    **TYPES,
}


def evaluate(text: str, names: Mapping[str, Any]) -> Any:
    def named(name: str) -> Any:
        if name in names:
            found = names[name]
            if not isinstance(found, np.ndarray):
                return found
            # NumPy would wrap a size_t below 0, and make floats of it with a signed number.
            is_size = found.dtype == np.uint64 and not found.ndim and found < 1 << 63
            return int(found) if is_size else widened(found)
        if name not in _CONSTANTS:
            raise InputError(_unknown("name", name, names))
        return _CONSTANTS[name]

    def value(node: ast.expr | None) -> Any:
        match node:
            case None:
                return None
            case ast.Constant(constant) if not isinstance(constant, bytes | complex):
                return constant
            case ast.Name(name) | ast.Attribute(ast.Name("np" | "numpy"), name):
                return named(name)
            case ast.Attribute(owner, "T" | "shape" | "size" as name):
                return getattr(np.asarray(value(owner)), name)
            case ast.Tuple(items) | ast.List(items):
                return (tuple if isinstance(node, ast.Tuple) else list)(map(value, items))
            case ast.Slice(low, high, step):
                return slice(value(low), value(high), value(step))
            case ast.Subscript(owner, index):
                return np.asarray(value(owner))[value(index)]
            case ast.UnaryOp(op, operand):
                return _applied(op, value(operand))
            case ast.BinOp(left, op, right):
                return _applied(op, value(left), value(right))
            case ast.BoolOp(op, items):
                return reduce(partial(_applied, op), map(value, items))
            case ast.Compare(left, ops, others) if all(type(op) in _OPERATORS for op in ops):
                sides = [*map(value, (left, *others))]
                return reduce(np.logical_and, map(_applied, ops, sides, sides[1:]))
            case ast.Call(
                ast.Name(name) | ast.Attribute(ast.Name("np" | "numpy"), name), args, keys
            ):
                return _called(name, [*map(value, args)], {e.arg: value(e.value) for e in keys})
            case ast.Call(ast.Attribute(owner, name), args, keys):
                rest = [*map(value, args)]
                rest = [tuple(rest)] if name in ("reshape", "transpose") and rest[1:] else rest
                return _called(name, [value(owner), *rest], {e.arg: value(e.value) for e in keys})
        raise InputError(f"an expression cannot hold '{shortened(ast.unparse(node), 40)}'.")

    try:
        if len(text) > _MOST_CHARACTERS:
            raise InputError(f"an expression has at most {_MOST_CHARACTERS:,} characters.")
        with np.errstate(all="ignore"):
            result = np.asarray(value(ast.parse(f"({text}\n)", mode="eval").body))
        if result.dtype.kind not in "fiub":
            raise InputError("that is no number, nor an array of them.")
    except (InputError, SyntaxError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        why = error.msg if isinstance(error, SyntaxError) else str(error).strip()
        raise InputError(
            f"in '{shortened(text, 60)}': {why.rstrip('.')}{'.' * ('?' not in why)}"
        ) from error
    except (RecursionError, MemoryError) as error:
        raise InputError(f"'{shortened(text, 60)}' is too large to work out.") from error
    return result


def _unknown(kind: str, name: str, known: Mapping[str, Any]) -> str:
    close = get_close_matches(name, known, n=1)
    others = f" There are {', '.join(known)}." if 0 < len(known) < 20 else ""
    return f"there is no {kind} '{name}'." + (f" Did you mean '{close[0]}'?" if close else others)


def _require_room(count: float) -> None:
    if count > MOST_ELEMENTS:
        raise InputError(f"that would make over {MOST_ELEMENTS:,} elements.")


def _applied(op: ast.AST, *sides: Any) -> Any:
    shapes = [np.shape(each) for each in sides]
    if isinstance(op, ast.MatMult):
        _require_room(math.prod(shapes[0][:-1]) * math.prod(shapes[1][-1:]) * (len(shapes[1]) > 1))
    else:
        _require_room(math.prod(np.broadcast_shapes(*shapes)))
    if isinstance(op, ast.Pow) and np.any(np.less(sides[1], 0)):
        return np.float_power(*sides)
    return _OPERATORS[type(op)](*sides)


def _called(name: str, values: list[Any], named: Mapping[str | None, Any]) -> Any:
    if name not in _FUNCTIONS:
        raise InputError(_unknown("function", name, _FUNCTIONS))
    if refused := [key for key in named if key not in _KEYWORDS]:
        raise InputError(f"{name} cannot take '{refused[0]}' here.")
    function = _FUNCTIONS[name]
    if (
        isinstance(function, np.ufunc) and len(values) != function.nin
    ):  # one more would be written to
        raise InputError(f"{name} takes {function.nin}, and not {len(values)}, arguments.")
    if name in _SIZED.split():
        for each in (each for each in (*values, *named.values()) if np.size(each) <= 8):
            _require_room(0 if isinstance(each, str) else np.prod(np.abs(each), dtype=np.float64))
    return function(*values, **{str(key): each for key, each in named.items()})


def whole_number(amount: int | str, names: Mapping[str, Any], what: str) -> int:
    if isinstance(amount, int) and abs(amount) >> 63:
        raise InputError(f"{what} does not fit in 64 bits.")
    number = evaluate(amount, names) if isinstance(amount, str) else np.asarray(amount)
    if number.size != 1 or not np.isfinite(number) or number != np.floor(number):
        hint = " ceil(a / b) rounds up." * (number.size == 1)
        raise InputError(f"{what} is {shortened(str(number), 30)}, which is no whole number.{hint}")
    return int(number.item())
