"""The order in which a grid's blocks are run."""

import re
from collections.abc import Sequence
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tui.engine.errors import InputError
from tui.engine.files import read_text
from tui.engine.model import Dim3
from tui.engine.runner.spec import ORDERS, Order

_MOST_ORDERED = 1 << 26  # blocks


def blocks_in(order: Order, grid: Dim3, folder: Path) -> NDArray[np.uint32] | None:
    """Their linear numbers, or None for the linear order. Those not listed come last."""
    word, count = order.lower() if isinstance(order, str) else "", prod(grid)
    if word == "linear":
        return None
    if count > _MOST_ORDERED:
        raise InputError(f"At most {_MOST_ORDERED:,} blocks can be put in another order.")
    every = np.arange(count, dtype=np.uint32)
    if word == "random":
        return np.random.default_rng(count).permutation(every)
    if word == "reverse":
        return every[::-1].copy()
    if word == "alternating":
        return np.concatenate([every[::2], every[1::2]])
    entries = entries_in(folder / order) if isinstance(order, str) else order
    listed = _numbers([[each] if isinstance(each, int) else each for each in entries], grid)
    return np.concatenate([listed, np.setdiff1d(every, listed)])


def entries_in(path: Path) -> list[list[int]]:
    """A line has a number, or an x, y and z, and then perhaps a count."""
    if not path.is_file():
        raise InputError(f"order is '{path.name}': no file, nor one of {', '.join(ORDERS)}.")
    entries: list[list[int]] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        words = re.findall(r'[^\s,;"]+', line.partition("#")[0])
        if all(re.fullmatch(r"[0-9]{1,10}", each) for each in words):
            entries += [[*map(int, words)]] * bool(words)
        elif entries or words[0][0].isdigit():  # words above the first numbers are a heading
            raise InputError(f"{path}:{number}: '{line[:40]}' is not a block.")
    if not entries:
        raise InputError(f"{path} lists no blocks.")
    return entries


def padded(entry: Sequence[int]) -> list[int]:
    """Its x, y, z and count."""
    if not 0 < len(entry) < 5 or min(entry) < 0:
        raise InputError(f"order has {list(entry)}, which is not x, y, z and a count.")
    return [*entry, *[0, 0, 0, 1][len(entry) :]]


def _numbers(entries: Sequence[Sequence[int]], grid: Dim3) -> NDArray[np.uint32]:
    (width, height, _), numbers = grid, list[int]()
    for entry in entries:
        x, y, z, count = padded(entry)
        first = (z * height + y) * width + x
        if (entry[1:] and (x >= width or y >= height)) or first + count > prod(grid):
            raise InputError(f"order has {list(entry)}, which is not in a grid of {list(grid)}.")
        numbers += range(first, first + count)
        if len(numbers) > prod(grid):
            break
    if len(set(numbers)) < len(numbers):
        raise InputError("order lists a block twice.")
    return np.array(numbers, np.uint32)
