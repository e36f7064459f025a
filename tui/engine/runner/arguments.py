"""A case's arguments, with the values that they have before the launch."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from tui.engine.devices.launching import Argument, Array, Sampling
from tui.engine.errors import InputError
from tui.engine.roofline.quantities import spelled_bytes
from tui.engine.runner.element_types import DType, is_float, type_named
from tui.engine.runner.expressions import evaluate, whole_number
from tui.engine.runner.spec import Amounts, Arg, Spec

MOST_BYTES = 8 << 30  # of a case's buffers together
_IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
_PATTERNS = ("zeros", "ones", "range", "random", "normal", "identity")
Names = Mapping[str, Any]


def unwritten(kind: DType, shape: Sequence[int], attempt: int = 0) -> Array:
    """What an output starts as. For floats it is a NaN, which spreads if the kernel reads it."""
    byte = (0xFF if is_float(kind) else 0xCD, 0x7E)[attempt]
    return np.full(prod(shape) * kind.itemsize, byte, np.uint8).view(kind).reshape(shape)


def sizes(amounts: Amounts, names: Names, what: str) -> list[int]:
    found = [
        whole_number(e, names, what) for e in (amounts if isinstance(amounts, list) else [amounts])
    ]
    if not found or min(found) < 1:
        raise InputError(f"{what} is {found}, and each size must be 1 or more.")
    return found


def arguments_of(spec: Spec, args: Sequence[Arg], given: Names) -> Iterator[Argument]:
    """An expression can use every scalar, and the buffers before its own."""
    names, used = dict(given), 0
    for arg in sorted(args, key=lambda each: (each.is_buffer, isinstance(each.value, str))):
        try:
            kind = type_named(arg.type)
            values = (
                _buffer(spec, arg, kind, names, used)
                if arg.is_buffer
                else _scalar(arg, kind, names)
            )
            _check_image(arg, values)
        except InputError as error:
            raise InputError(f"`{arg.name}`: {error}") from error
        names[arg.name], used = values, used + values.nbytes
    for arg in args:
        sampling = Sampling(arg.edge, arg.filter == "linear", arg.normalized, arg.read == "float")
        yield Argument(arg.name, arg.bind if arg.is_buffer else "value", names[arg.name], sampling)


def _scalar(arg: Arg, kind: DType, names: Names) -> Array:
    if arg.bind != "buffer":
        raise InputError(f"a {arg.bind} needs a shape or a fill.")
    return _held_by(kind, evaluate(arg.value, names) if isinstance(arg.value, str) else arg.value)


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


def _buffer(spec: Spec, arg: Arg, kind: DType, names: Names, used: int) -> Array:
    fill, given = arg.fill, None
    word = fill.strip().lower() if isinstance(fill, str) else ""
    if isinstance(fill, str) and word.endswith(_IMAGES):
        given = _picture(spec.beside(fill), kind, arg.shape)
        names = {**names, "rows": given.shape[0], "columns": given.shape[1]}
    elif isinstance(fill, str) and word.endswith(".npy"):
        given = read_array(spec.beside(fill))
    elif isinstance(fill, list):
        given = _held_by(kind, fill)
    if arg.shape is None and given is None:
        raise InputError("it needs a shape.")
    shape = (
        list(given.shape)
        if arg.shape is None and given is not None
        else sizes(arg.shape or [], names, "its shape")
    )
    if used + prod(shape) * kind.itemsize > MOST_BYTES or len(shape) > 8 or not prod(shape):
        raise InputError(
            f"buffers have up to 8 axes, and from 1 B to {spelled_bytes(MOST_BYTES)} in all."
        )
    if fill is None:
        return unwritten(kind, shape)
    if word in _PATTERNS:
        return _pattern(word, arg, kind, shape)
    if given is None:
        return _spread(fill, kind, shape, names)
    if isinstance(fill, list) and given.ndim == 1 and given.size < prod(shape):
        given = np.concatenate([given, np.zeros(prod(shape) - given.size, kind)])
    if given.size != prod(shape) or (given.ndim == len(shape) and list(given.shape) != shape):
        raise InputError(f"its fill has the shape {list(given.shape)}, and not {shape}.")
    return _held_by(kind, given).reshape(shape)


def _spread(fill: Any, kind: DType, shape: list[int], names: Names) -> Array:
    """A number, or an expression, in which `i` is each element's place."""
    if isinstance(fill, str):
        if fill.isidentifier() and fill not in (*names, "i", "nan", "inf", "pi", "e"):
            raise InputError(f"there is no fill '{fill}'. The patterns are {', '.join(_PATTERNS)}.")
        fill = evaluate(fill, {"i": np.arange(prod(shape)).reshape(shape), **names})
    values = _held_by(kind, fill)
    try:
        whole = (
            values.reshape(shape) if values.size == prod(shape) else np.broadcast_to(values, shape)
        )
    except ValueError as error:
        raise InputError(
            f"its fill has the shape {list(values.shape)}, and not {shape}."
        ) from error
    return whole.copy()


def _pattern(name: str, arg: Arg, kind: DType, shape: list[int]) -> Array:
    if name in ("zeros", "ones"):
        return np.full(shape, name == "ones", kind)
    if name == "range":  # which wraps, in a type too narrow for it
        with np.errstate(over="ignore"):
            return np.arange(prod(shape)).astype(kind).reshape(shape)
    if name == "identity":
        if len(shape) != 2:
            raise InputError("an identity needs a shape of two sizes.")
        return np.eye(shape[0], shape[1], dtype=kind)
    chance = np.random.default_rng(zlib.crc32(arg.name.encode()) if arg.seed is None else arg.seed)
    if name == "normal":
        return _held_by(kind, chance.standard_normal(shape))
    usual = 1 if is_float(kind) else 2 if kind.kind == "b" else 256 if kind == np.uint8 else 100
    low, high = arg.low or 0, usual if arg.high is None else arg.high
    if not -1e300 < low < high < 1e300:
        raise InputError(f"low is {low}, which must be under high, {high}.")
    if is_float(kind):
        return _held_by(kind, chance.uniform(low, high, shape))
    ends = _held_by(kind, [low, high - 1])
    return chance.integers(ends[0], ends[1], shape, kind, endpoint=True)


def read_array(path: Path) -> Array:
    try:
        values: Array = np.load(path, mmap_mode="r", allow_pickle=False)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise InputError(f"{path} is not a whole .npy file of numbers.") from error
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiub":
        raise InputError(f"{path} does not hold one array of plain numbers.")
    return values


def _picture(path: Path, kind: DType, shape: Amounts | None) -> Array:
    """A float type takes its levels from 0 to 1. The shape's last size chooses the channels."""
    from PIL import Image

    wanted = (shape[2] if len(shape) == 3 else 1) if isinstance(shape, list) and shape[1:] else 4
    mode = {1: "L", 2: "LA", 3: "RGB"}.get(wanted if isinstance(wanted, int) else 4, "RGBA")
    try:
        with Image.open(path) as image:
            levels = np.asarray(image.convert(mode))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{path}: {getattr(error, 'strerror', None) or 'it is no image'}."
        ) from error
    return levels / 255 if is_float(kind) else levels.view(np.int8) if kind == np.int8 else levels


def _check_image(arg: Arg, values: Array) -> None:
    if arg.bind not in ("texture", "surface"):
        return
    kind = values.dtype
    if values.ndim > 3 or values.shape[2:] not in ((), (1,), (2,), (4,)):
        raise InputError(
            f"a {arg.bind} is [width], [height, width] or that with 1, 2 or 4 channels."
        )
    if kind.kind not in "fiu" or kind.itemsize > 4:
        raise InputError(f"a {arg.bind} cannot hold {kind}.")
    if arg.read == "float" and kind.itemsize > 2 and kind.kind != "f":
        raise InputError("only integers of 8 or 16 bits can be read as floats.")
    if arg.filter == "linear" and kind.kind != "f" and arg.read != "float":
        raise InputError('a linear filter needs floats, or read = "float".')
