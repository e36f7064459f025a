"""The data that kernels are timed on, and what they must make of it.

Small whole numbers keep floating-point sums exact, so a check needs no tolerance, and a single
operation left out shows.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tui.engine.model.roofline import Case

Array = NDArray[Any]
PERIOD = 1021  # a prime, so that every lane of every stride meets all of the values
EXACT = 2**23  # whole numbers up to twice this are exact in fp32
LARGEST = 3


@cache
def tile(precision: str | None) -> Array:
    """Repeats through a buffer. Its running sum stays small, and is never zero."""
    random = np.random.default_rng(0)
    if precision is None:
        return random.integers(2**32, size=PERIOD, dtype=np.uint32)
    running = np.cumsum(random.integers(1, LARGEST, size=PERIOD)) % LARGEST + 1
    running[-1] = 1
    return np.diff(running, prepend=0).astype(np.float32 if precision == "fp32" else np.float64)


def gain(case: Case) -> int:
    """How many times a trial adds each element to the checksum, or 1 to each element."""
    return max((case.operations + 1) // 2, 1)


def checksum(case: Case, elements: int, trials: int) -> int:
    values = tile(case.precision).astype(np.int64)
    tiles, rest = divmod(elements, PERIOD)
    return (tiles * int(values.sum()) + int(values[:rest].sum())) * gain(case) * trials % 2**32


def after(case: Case, trials: int) -> Array:
    """The tile, once it has been updated or copied so many times."""
    start = tile(case.precision)
    return (start + gain(case) * trials).astype(start.dtype)
