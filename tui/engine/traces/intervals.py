"""Sets of moments, as sorted intervals that do not touch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tui.engine.model.trace import Ints


@dataclass(frozen=True, eq=False)
class Intervals:
    start: Ints
    end: Ints

    @cached_property
    def _sums(self) -> Ints:
        return np.concatenate([[0], np.cumsum(self.end - self.start)])

    @property
    def total(self) -> int:
        return int(self._sums[-1])

    def before(self, times: Ints) -> Ints:
        """Measure how much of them lies before each time."""
        if not self.start.size:
            return np.zeros_like(times)
        begun = np.searchsorted(self.start, times)
        beyond = np.where(begun > 0, np.maximum(self.end[begun - 1] - times, 0), 0)
        return self._sums[begun] - beyond

    def within(self, start: Ints, end: Ints) -> Ints:
        return self.before(end) - self.before(start)


def union(start: Ints, end: Ints) -> Intervals:
    if not start.size:
        return Intervals(start, end)
    order = np.argsort(start, kind="stable")
    start, reach = start[order], np.maximum.accumulate(end[order])
    firsts = np.flatnonzero(start[1:] > reach[:-1]) + 1
    return Intervals(start[np.append(0, firsts)], reach[np.append(firsts - 1, -1)])


def sums_by(keys: Ints, values: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Group by key. Return the keys, counts, sums and the place of each group's largest value."""
    order = np.lexsort((-values, keys))
    distinct, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    sums = np.add.reduceat(values[order], firsts) if firsts.size else values[:0]
    return distinct, counts, sums, order[firsts]
