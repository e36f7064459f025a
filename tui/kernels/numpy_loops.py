"""The work of `vector_loops`, as NumPy's ufuncs do it: a call and a pass for each operation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_BLOCK = 1 << 14  # elements; it stays in cache between the calls, so memory is passed over once


def run(pattern: str, first: Array, second: Array, operations: int, trials: int) -> int:
    checksum = 0
    sums, products = np.empty((2, min(_BLOCK, len(first))), first.dtype)
    for _ in range(trials):
        if not operations:
            checksum += int(np.add.reduce(first, dtype=first.dtype))
            continue
        for start in range(0, len(first), _BLOCK):
            source = first[start : start + _BLOCK]
            if pattern == "read":
                checksum += _read(source, sums[: len(source)], products[: len(source)], operations)
            else:
                target = second[start : start + _BLOCK] if pattern == "copy" else source
                _write(source, target, operations)
        if pattern == "copy":
            first, second = second, first
    return checksum % 2**32


def _read(source: Array, sums: Array, products: Array, operations: int) -> int:
    multiply_adds, adds = divmod(operations, 2)
    total = np.add.reduce(source) if adds else 0
    if multiply_adds:
        one = source.dtype.type(1)
        np.multiply(source, one, out=sums)
        for _ in range(multiply_adds - 1):
            np.add(sums, np.multiply(source, one, out=products), out=sums)
        total += np.add.reduce(sums)
    return int(total)


def _write(source: Array, target: Array, operations: int) -> None:
    one = source.dtype.type(1)
    for left in range(operations, 0, -1):
        source = (np.add if left % 2 else np.multiply)(source, one, out=target)
