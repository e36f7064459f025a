"""The values that a scalar or a buffer has before the launch."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.devices.launch import Array
from tui.engine.spec.array_files import IMAGES, read_array, read_image
from tui.engine.spec.cases import Amounts, Arg, Spec
from tui.engine.spec.element_types import DType, is_float, type_named
from tui.engine.spec.expressions import evaluate, names_in, whole_number
from tui.engine.spec.functions import require_room

MOST_BYTES = 8 << 30  # of a case's buffers together
_MOST_AXES = 8
_PIECE = 1 << 20  # elements made at a time, so that no wider copy of a buffer is ever held
_PATTERNS = ("zeros", "ones", "range", "random", "normal", "identity")
Names = Mapping[str, Any]


def unwritten(kind: DType, shape: Sequence[int], attempt: int = 0) -> Array:
    """Give an output's initial value: for floats a NaN, which spreads if the kernel reads it."""
    byte = (0xFF if is_float(kind) else 0xCD, 0x7E)[attempt]
    return np.full(prod(shape) * kind.itemsize, byte, np.uint8).view(kind).reshape(shape)


def sizes(amounts: Amounts, names: Names, what: str) -> list[int]:
    found = [
        whole_number(e, names, what) for e in (amounts if isinstance(amounts, list) else [amounts])
    ]
    if not found or min(found) < 1:
        raise InputError(f"{what} is {found}, and each size must be 1 or more.")
    return found


def scalar_of(arg: Arg, names: Names) -> Array:
    if arg.is_null:
        return np.zeros((), np.uint64)
    kind, count = type_named(arg.type)
    values = _held_by(kind, evaluate(arg.value, names) if isinstance(arg.value, str) else arg.value)
    if not values.size or values.size % count:
        raise InputError(f"its value has {values.size} numbers, and a {arg.type} has {count}.")
    return values


def buffer_of(spec: Spec, arg: Arg, names: Names, used_bytes: int) -> Array:
    (kind, width), fill, given = type_named(arg.type), arg.fill, None
    word = fill.strip().lower() if isinstance(fill, str) else ""
    if isinstance(fill, str) and word.endswith(IMAGES):
        channels = width if width > 1 else _channels(arg.shape, names)
        given = read_image(spec.beside(fill), kind, channels)
        names = {**names, "rows": given.shape[0], "columns": given.shape[1]}
    elif isinstance(fill, str) and word.endswith(".npy"):
        given = read_array(spec.beside(fill))
    elif isinstance(fill, list):
        given = _held_by(kind, fill)
    if arg.shape is not None:
        shape = sizes(arg.shape, names, "its shape") + ([width] if width > 1 else [])
    elif given is not None:
        shape = list(np.atleast_1d(given).shape)
    else:
        raise InputError("it needs a shape.")
    count = prod(shape)
    if used_bytes + count * kind.itemsize > MOST_BYTES or len(shape) > _MOST_AXES or not count:
        most = f"{MOST_BYTES >> 30} GiB"
        raise InputError(f"buffers have up to {_MOST_AXES} axes, and from 1 B to {most} in all.")
    if fill is None:
        return unwritten(kind, shape)
    if word in _PATTERNS:
        return _pattern(word, arg, kind, shape)
    if given is None:
        return _spread(fill, kind, shape, names)
    if isinstance(fill, list) and given.ndim == 1 and given.size < count:
        given = np.concatenate([given, np.zeros(count - given.size, kind)])
    if given.size != count or (given.ndim == len(shape) and list(given.shape) != shape):
        raise _other_shape(given, shape)
    flat = given.reshape(-1)
    return _in_pieces(kind, shape, lambda start, size: _held_by(kind, flat[start : start + size]))


def _channels(shape: Amounts | None, names: Names) -> int:
    if not (isinstance(shape, list) and shape[1:]):
        return 4
    return whole_number(shape[2], names, "its shape") if len(shape) == 3 else 1


def _other_shape(fill: Array, shape: list[int]) -> InputError:
    return InputError(f"its fill has the shape {list(fill.shape)}, not {shape}.")


def _in_pieces(kind: DType, shape: list[int], piece: Callable[[int, int], Array]) -> Array:
    whole = np.empty(prod(shape), kind)
    with np.errstate(over="ignore"):
        for start in range(0, whole.size, _PIECE):
            whole[start : start + _PIECE] = piece(start, min(_PIECE, whole.size - start))
    return whole.reshape(shape)


def _held_by(kind: DType, given: Any) -> Array:
    """Floats are rounded. A whole number must fit."""
    try:
        values = np.asarray(given)
        if values.dtype.kind not in "fiub" and values.dtype != kind:
            raise ValueError
    except ValueError as error:
        raise InputError("its values must be numbers that fit, in rows of one length.") from error
    with np.errstate(all="ignore"):
        held = np.array(values, order="C").astype(kind, copy=False)
    is_lost = np.isinf(held) & np.isfinite(values) if is_float(kind) else held != values
    if is_lost.any():
        raise InputError(f"{kind} cannot hold {values[is_lost].flat[0]}.")
    return held


def _spread(fill: Any, kind: DType, shape: list[int], names: Names) -> Array:
    """A number, or an expression, in which `i` is each element's place."""
    if isinstance(fill, str):
        if fill.isidentifier() and fill not in (*names, "i", "nan", "inf", "pi", "e"):
            raise InputError(f"there is no fill '{fill}'. The patterns are {', '.join(_PATTERNS)}.")
        if "i" in names_in(fill):
            require_room(prod(shape))
            names = {"i": np.arange(prod(shape)).reshape(shape), **names}
        fill = evaluate(fill, names)
    values = _held_by(kind, fill)
    if values.size == prod(shape):
        return values.reshape(shape)
    try:
        return np.broadcast_to(values, shape).copy()
    except ValueError as error:
        raise _other_shape(values, shape) from error


def _pattern(name: str, arg: Arg, kind: DType, shape: list[int]) -> Array:
    if name in ("zeros", "ones"):
        return np.full(shape, name == "ones", kind)
    if name == "range":  # which wraps, in a type too narrow for it
        return _in_pieces(kind, shape, lambda start, size: np.arange(start, start + size))
    if name == "identity":
        if len(shape) != 2:
            raise InputError("an identity needs a shape of two sizes.")
        return np.eye(shape[0], shape[1], dtype=kind)
    chance = np.random.default_rng(zlib.crc32(arg.name.encode()) if arg.seed is None else arg.seed)
    if name == "normal":
        if not is_float(kind):
            raise InputError("normal needs a float type. Use random, with low and high.")
        return _in_pieces(kind, shape, lambda _, size: chance.standard_normal(size))
    usual = 1 if is_float(kind) else 2 if kind.kind == "b" else 256 if kind == np.uint8 else 100
    low, high = arg.low or 0, usual if arg.high is None else arg.high
    if not -1e300 < low < high < 1e300:
        raise InputError(f"low is {low}, which must be under high, {high}.")
    if is_float(kind):
        _held_by(kind, [float(low), float(high)])
        return _in_pieces(kind, shape, lambda _, size: chance.uniform(low, high, size))
    first, last = (_held_by(kind, each).item() for each in (low, high - 1))
    return chance.integers(first, last, shape, kind, endpoint=True)
