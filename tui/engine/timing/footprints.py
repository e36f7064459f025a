"""Sets of bytes, as intervals that loops and grids repeat."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_MOST_INTERVALS = 8192
Places = NDArray[np.int64]
Repeat = tuple[int, float]
"""A stride in bytes, and how many times it is taken."""


class Footprint(NamedTuple):
    starts: Places
    ends: Places
    scale: float = 1  # where there would be too many intervals, these stand for so many times more
    span: float = 0  # from the first byte to the last, of them all

    def size(self, unit: int) -> float:
        """Give its bytes, in whole sectors or lines."""
        starts, ends = _merged(self.starts // unit, -(-self.ends // unit))
        return min(float((ends - starts).sum()) * unit * self.scale, self.span + 2 * unit)


def _merged(starts: Places, ends: Places) -> tuple[Places, Places]:
    if len(starts) < 2:
        return starts, ends
    order = np.argsort(starts, kind="stable")
    starts, reached = starts[order], np.maximum.accumulate(ends[order])
    is_first = np.concatenate(([True], starts[1:] > reached[:-1]))
    return starts[is_first], reached[np.concatenate((is_first[1:], [True]))]


def of_accesses(starts: Places, sizes: Places | int) -> Footprint:
    starts, ends = _merged(starts, starts + sizes)
    return Footprint(starts, ends, 1, float(ends[-1] - starts[0]))


def repeated(footprint: Footprint, repeats: Iterable[Repeat]) -> Footprint:
    """Shorter strides come first: they join intervals, which leaves fewer to repeat."""
    starts, ends, scale, span = footprint
    for stride, times in sorted(repeats, key=lambda repeat: abs(repeat[0])):
        if not stride or times <= 1:
            continue
        whole, step = max(round(times), 1), abs(stride)
        span += step * (times - 1)
        if stride < 0:
            starts, ends = starts - step * (whole - 1), ends - step * (whole - 1)
        if (ends - starts).min() >= step:
            starts, ends = _merged(starts, ends + round(step * (times - 1)))
            continue
        copies = min(whole, max(_MOST_INTERVALS // len(starts), 2))
        shifts = np.arange(copies)[:, None] * step
        starts, ends = _merged((starts + shifts).ravel(), (ends + shifts).ravel())
        is_solid = (ends - starts).max() >= step * max(copies // 2, 2)
        if copies < whole and is_solid:  # the copies fill each other's gaps
            starts, ends = _merged(starts, ends + step * (whole - copies))
        else:
            scale *= times / copies
    return Footprint(starts, ends, scale, span)


def size_together(footprints: Sequence[Footprint], unit: int) -> float:
    """Give the size of the union of some footprints in one buffer."""
    if len(footprints) == 1:
        return footprints[0].size(unit)
    sizes = [footprint.size(unit) for footprint in footprints]
    starts, ends = (np.concatenate(arrays) for arrays in [*zip(*footprints, strict=True)][:2])
    listed = sum(footprint._replace(scale=1).size(unit) for footprint in footprints)
    union = Footprint(starts, ends, 1, np.inf).size(unit)
    return max(sum(sizes) * union / listed, *sizes)
