"""The operators and functions of expressions. One that would be too large is refused unstarted."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.devices.launch import Array
from tui.engine.spec.element_types import TYPES, dtype_of, widened

MOST_ELEMENTS = 1 << 30
MOST_STEPS = 1 << 42  # the multiply-adds of two matrices of side 16,384
_MOST_BITS = 128  # of a whole number on the way to a result, as in 2**64 - 1
Function = Callable[..., Any]

CASTS = {**{name: name for name in TYPES}, "int": "int64", "float": "float64"}
# Python's own, so that two plain numbers never wrap unseen.
_EXACT: dict[type[ast.AST], Function] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Pow: pow},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.USub: operator.neg},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift, ast.BitAnd: operator.and_},
}
OPERATORS: dict[type[ast.AST], Function] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.true_divide},
    **{ast.FloorDiv: np.floor_divide, ast.Mod: np.mod, ast.Pow: np.power},
    **{ast.BitAnd: np.bitwise_and, ast.BitOr: np.bitwise_or, ast.BitXor: np.bitwise_xor},
    **{ast.LShift: np.left_shift, ast.RShift: np.right_shift, ast.Invert: np.invert},
    **{ast.USub: np.negative, ast.UAdd: np.positive, ast.Not: np.logical_not},
    **{ast.And: np.logical_and, ast.Or: np.logical_or, ast.Eq: np.equal, ast.NotEq: np.not_equal},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
}
_ELEMENTWISE = """abs sqrt cbrt square exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos
arctan arctan2 sinh cosh tanh hypot floor ceil trunc rint sign minimum maximum fmin fmax fmod
power fabs clip where isnan isfinite logaddexp"""
_OTHERS = """round sum prod mean var std median argmin argmax any all count_nonzero cumsum cumprod
sort argsort unique diff dot vdot inner tensordot trace convolve correlate searchsorted transpose
swapaxes moveaxis reshape ravel squeeze expand_dims flip roll concatenate stack take take_along_axis
tril triu diagonal zeros_like ones_like full_like array arange zeros ones full eye linspace tile
repeat pad bincount outer broadcast_to"""
_KEYWORDS = {
    *("axis", "axes", "keepdims", "mode", "minlength", "weights", "constant_values", "ddof"),
    *("k", "decimals", "side", "kind"),
}


def require_room(elements: float, steps: float = 0) -> None:
    if elements > MOST_ELEMENTS:
        raise InputError(f"that would make over {MOST_ELEMENTS:,} elements.")
    if steps > MOST_STEPS:
        raise InputError(f"that would take over {MOST_STEPS:.1e} steps. Give a .npy file instead.")


def _spread_over(*values: Any) -> int:
    return prod(np.broadcast_shapes(*map(np.shape, values)))


def _count(sizes: Any) -> float:
    return float(np.prod(sizes, dtype=np.float64))


def _last(values: Any) -> int:
    return max((1, *np.shape(values))[-1], 1)


def _along(values: Any, axis: int | None) -> int:
    return max(np.size(values, axis), 1)


def _contraction(one: Any, other: Any, summed: int) -> tuple[float, float]:
    return (steps := np.size(one) * np.size(other) / max(summed, 1)) / max(summed, 1), steps


def _tensordot_cost(one: Any, other: Any, axes: Any = 2) -> tuple[float, float]:
    own = np.ravel(axes[0]) if isinstance(axes, tuple | list) else range(-axes, 0)
    return _contraction(one, other, prod(np.shape(one)[each] for each in own))


def _padded_size(values: Any, widths: Any, *_: Any, **__: Any) -> tuple[float]:
    return (_count(np.shape(values) + np.broadcast_to(widths, (np.ndim(values), 2)).sum(1)),)


# The elements of a result that can be larger than what it is made from, and perhaps its steps.
_COSTS: dict[str, Callable[..., tuple[float, ...]]] = {
    **dict.fromkeys(_ELEMENTWISE.split(), lambda *values: (_spread_over(*values),)),
    **dict.fromkeys(("zeros", "ones", "full"), lambda shape, *_: (_count(shape),)),
    **dict.fromkeys(
        ("dot", "inner"), lambda a, b: _contraction(a, b, _last(a) if np.ndim(b) else 1)
    ),
    **dict.fromkeys(("convolve", "correlate"), lambda a, b, mode="": (0, np.size(a) * np.size(b))),
    **dict.fromkeys(("tril", "triu"), lambda a, k=0: (np.size(a) ** (1 + (np.ndim(a) == 1)),)),
    "arange": lambda start, stop=0, step=1, *_: (abs((stop - start) / step),),
    "linspace": lambda start, stop, count=50, *_: (_spread_over(start, stop) * count,),
    "eye": lambda rows, columns=None, k=0: (_count((rows, columns or rows)),),
    "broadcast_to": lambda a, shape: (_count(shape),),
    "tile": lambda a, times: (np.size(a) * _count(times),),
    "repeat": lambda a, times, axis=None: (np.size(a) * np.mean(times),),
    "take": lambda a, places, axis=None, **_: (np.size(places) * np.size(a) / _along(a, axis),),
    "bincount": lambda a, weights=None, minlength=0: (np.max(a, initial=minlength),),
    "outer": lambda a, b: (np.size(a) * np.size(b),),
    "diff": lambda a, times=1, axis=-1: (0, times * max(np.size(a), 1 << 20)),
    "tensordot": _tensordot_cost,
    "pad": _padded_size,
}


def _matmul(one: Any, other: Any) -> Any:
    one, other = np.asarray(one), np.asarray(other)
    batches = prod(np.broadcast_shapes(one.shape[:-2], other.shape[:-2]))
    elements = batches * prod(one.shape[-2:-1]) * (_last(other) if other.ndim > 1 else 1)
    require_room(elements, elements * _last(one))
    if one.dtype == other.dtype == np.int64:
        # NumPy takes minutes over large matrices of integers, which doubles often hold exactly.
        wide = one.astype(np.float64), other.astype(np.float64)
        if prod(np.abs(each).max(initial=0) for each in wide) * _last(one) < 1 << 53:
            return np.matmul(*wide).astype(np.int64)
    return one @ other


def _einsum(pattern: Any, *operands: Any) -> Any:
    given, arrow, wanted = str(pattern).replace(" ", "").partition("->")
    sizes = {".": 1}
    for labels, operand in zip(given.split(","), operands, strict=False):
        (first, _, last), shape = labels.partition("..."), np.shape(operand)
        named = (*zip(first, shape, strict=False), *zip(last[::-1], shape[::-1], strict=False))
        for label, size in (*named, (".", prod(shape[len(first) : len(shape) - len(last)]))):
            sizes[label] = max(size, sizes.get(label, 0))
    kept = (e for e in sizes if e == "." or (e in wanted if arrow else given.count(e) == 1))
    require_room(prod(sizes[each] for each in kept), prod(sizes.values()))
    return np.einsum(str(pattern), *operands, optimize=True)


def _cast(name: str, value: Any) -> Any:
    return _as_type(dtype_of(name), value)


def _as_type(kind: np.dtype[Any], values: Any) -> Array:
    return widened(np.asarray(values).astype(kind))


def _erf(values: Any) -> Array:
    given = np.asarray(values)
    return np.fromiter(map(math.erf, given.flat), np.float64, given.size).reshape(given.shape)


FUNCTIONS: dict[str, Function] = {
    **{name: getattr(np, name) for name in f"{_ELEMENTWISE} {_OTHERS} min max".split()},
    **{name: partial(_cast, kind) for name, kind in CASTS.items()},
    **{"matmul": _matmul, "einsum": _einsum, "erf": _erf, "norm": np.linalg.norm},
    **{"pow": lambda a, b: applied(ast.Pow(), a, b), "rsqrt": lambda a: 1 / np.sqrt(a)},
    **{"astype": lambda values, kind: _as_type(kind, values), "flatten": np.ravel, "len": len},
}


def _is_whole(value: Any) -> bool:
    return type(value) is int or (
        isinstance(value, np.ndarray | np.int64) and (value.dtype == np.int64 and not value.ndim)
    )


def _exactly(op: ast.AST, *sides: int) -> int | float:
    is_growing = isinstance(op, ast.LShift) or (isinstance(op, ast.Pow) and abs(sides[0]) > 1)
    result: int | float = (
        math.inf if is_growing and sides[1] > _MOST_BITS else _EXACT[type(op)](*sides)
    )
    if abs(result) > 1 << _MOST_BITS:
        raise InputError("a whole number is too large. A float, such as 2.0, can be larger.")
    return result


def applied(op: ast.AST, *sides: Any) -> Any:
    if isinstance(op, ast.MatMult):
        return _matmul(*sides)
    if type(op) in _EXACT and all(map(_is_whole, sides)):
        return _exactly(op, *map(int, sides))
    require_room(_spread_over(*sides))
    if isinstance(op, ast.Pow) and np.any(np.less(sides[1], 0)):
        return np.float_power(*sides)
    return OPERATORS[type(op)](*sides)


def indexed(values: Array, index: Any) -> Any:
    parts = index if isinstance(index, tuple) else (index,)
    arrays = [each for each in parts if np.ndim(each) and np.asarray(each).dtype != bool]
    if arrays and values.size:
        one = values[tuple(0 if any(e is a for a in arrays) else e for e in parts)]
        require_room(_spread_over(*arrays) * np.size(one))
    return values[index]


def called(name: str, values: Sequence[Any], named: Mapping[str | None, Any], is_bare: bool) -> Any:
    """A bare `max(a, b)` is C's, where `a.max(1)` and `np.max(a, 1)` take an axis."""
    if is_bare and name in ("min", "max") and values[1:] and not named:
        return reduce(lambda *pair: called(f"{name}imum", pair, {}, is_bare), values)
    if refused := [key for key in named if key not in _KEYWORDS]:
        raise InputError(f"{name} cannot take '{refused[0]}' here.")
    function, options = FUNCTIONS[name], {str(key): each for key, each in named.items()}
    # Later arguments are NumPy's arrays to write to, and shapes.
    if name != "einsum" and len(values) > (most := getattr(function, "nin", 3)):
        raise InputError(f"{name} takes at most {most} arguments, not {len(values)}.")
    try:
        require_room(*_COSTS[name](*values, **options) if name in _COSTS else (0,))
        result = function(*values, **options)
    except TypeError as error:
        raise InputError(re.sub(r"^(<lambda>|_\w+)\(\)", name, str(error))) from error
    return numbers(result)


def numbers(value: Any) -> Any:
    if (kind := np.asarray(value).dtype).kind not in "fiub" and kind.name not in TYPES:
        is_large = isinstance(value, int)
        raise InputError(
            "that does not fit in 64 bits."
            if is_large
            else "that is not a number or an array of numbers."
        )
    return value
