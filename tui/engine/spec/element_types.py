"""The types of scalars and buffers, by NumPy's names and by CUDA's."""

import re
from difflib import get_close_matches
from typing import Any

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.devices.launch import Array

DType = np.dtype[Any]
_WHOLE = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
TYPES = ("float16", "float32", "float64", *_WHOLE, "bool", "bfloat16")
_IN_CUDA = {
    **{"float": "float32", "double": "float64", "half": "float16", "nv_bfloat16": "bfloat16"},
    **{"char": "int8", "signed char": "int8", "short": "int16", "int": "int32", "long": "int64"},
    **{"long long": "int64", "longlong": "int64", "unsigned": "uint32", "size_t": "uint64"},
}
_VECTOR = re.compile(r"(u?(?:char|short|int|long|longlong)|float|double|half|nv_bfloat16)([1-4])")


def dtype_of(name: str) -> DType:
    if name == "bfloat16":
        import ml_dtypes  # which takes over a second

        kind: DType = np.dtype(ml_dtypes.bfloat16)
        return kind
    return np.dtype(name)


def cuda_type(text: str) -> tuple[DType, int] | None:
    """The type of its elements, and how many it has, as 4 for a float4. None if it is not known."""
    words = re.sub(
        r"\b(const|volatile|__restrict\w*|__grid_constant__|struct)\b|std::|\*", " ", text
    )
    name, count = " ".join(words.split()).removeprefix("__"), 1
    if name == "dim3":
        return dtype_of("uint32"), 3
    if vector := _VECTOR.fullmatch(name):
        name, count = vector[1], int(vector[2])
    signed = re.sub(r"^(unsigned |u)", "", name)
    name = _IN_CUDA.get(name) or ("u" + _IN_CUDA[signed] if signed in _IN_CUDA else name)
    name = name.removesuffix("_t")
    return (dtype_of(name), count) if name in TYPES else None


def type_named(text: str) -> tuple[DType, int]:
    if (found := cuda_type(text)) is None:
        close = get_close_matches(text, TYPES, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else f"There are {', '.join(TYPES)}."
        raise InputError(f"there is no type '{text}'. {hint}")
    return found


def alignment_of(text: str) -> int:
    """CUDA aligns vectors of two and of four to their size, up to 16 bytes."""
    kind, count = type_named(text)
    return kind.itemsize if count == 3 else min(kind.itemsize * count, 16)


def is_float(kind: DType) -> bool:
    return kind.kind not in "iub"


def widened(values: Array) -> Array:
    """Widen for computing a reference, so that its own rounding does not count."""
    if values.dtype in (np.uint64, np.bool_):
        return values
    return values.astype(np.float64 if is_float(values.dtype) else np.int64)
