"""The order in which a grid's blocks are run."""

import re
from collections.abc import Sequence
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tui.engine.base.errors import InputError
from tui.engine.base.user_files import Limit, text_in
from tui.engine.model import Dim3
from tui.engine.spec.cases import ORDERS, Order

_MOST_ORDERED = 1 << 26  # blocks
LIMIT = Limit(16 << 20, "an order")
_CELL = re.compile(r'[\s"]*([0-9]{1,10})(?:\.0{1,2})?[\s"]*')


def blocks_in(order: Order, grid: Dim3, folder: Path) -> NDArray[np.uint32] | None:
    """List the blocks' linear indices, unlisted blocks last. None for the linear order."""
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
    return _numbers([[each] if isinstance(each, int) else each for each in entries], grid)


def entries_in(path: Path) -> list[list[int]]:
    """A line has a number, or an x, y and z, and then perhaps a count."""
    if not path.is_file():
        raise InputError(f"order is '{path.name}': not a file, nor one of {', '.join(ORDERS)}.")
    entries: list[list[int]] = []
    for number, line in enumerate(text_in(path, LIMIT).split("\n"), 1):
        text = line.partition("#")[0].rstrip(",; \t").lstrip(" ")
        cells = text.split(next((each for each in ";\t," if each in text), None))
        found = [int(match[1]) for match in map(_CELL.fullmatch, cells) if match]
        if len(found) == len(cells) <= 4:
            if found:
                entries.append(found)
        elif text.strip('",; \t') and (
            entries or 2 * len(found) >= len(cells) or text[0].isdigit()
        ):
            # Words above the first numbers are a heading.
            why = "Write up to four whole numbers: x, y, z and a count."
            raise InputError(f"{path}:{number}: this line is not a block. {why}")
    if not entries:
        raise InputError(f"{path} lists no blocks.")
    return entries


def padded(entry: Sequence[int]) -> list[int]:
    """Complete an entry to x, y, z and count."""
    if not 0 < len(entry) < 5 or min(entry) < 0:
        raise InputError(f"order has {list(entry)}, which is not x, y, z and a count.")
    return [*entry, *[0, 0, 0, 1][len(entry) :]]


def _numbers(entries: Sequence[Sequence[int]], grid: Dim3) -> NDArray[np.uint32]:
    (width, height, _), is_listed, runs = grid, np.zeros(prod(grid), bool), []
    for entry in entries:
        x, y, z, count = padded(entry)
        first = (z * height + y) * width + x
        if (entry[1:] and (x >= width or y >= height)) or first + count > is_listed.size:
            raise InputError(f"order has {list(entry)}, which is not in a grid of {list(grid)}.")
        if is_listed[first : first + count].any():
            raise InputError(f"order lists a block twice, in {list(entry)}.")
        is_listed[first : first + count] = True
        runs.append(np.arange(first, first + count, dtype=np.uint32))
    return np.concatenate([*runs, np.flatnonzero(~is_listed).astype(np.uint32)])
