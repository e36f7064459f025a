"""Paddings and swizzles of a shared array, tried on the addresses that the sample warps make."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.access_model.costs import BANK, BANKS, Rows, Shape, cost_of
from tui.engine.access_model.requests import Requests

ALL_BANKS = BANKS * BANK  # bytes
_HELPS = 0.75  # of the cost before
_ROWS_PER_KEY = (1, 2, 4, 8)


class Padding(NamedTuple):
    """Unused bytes after every `row` bytes."""

    row: int
    size: int

    def moved(self, offsets: Rows) -> Rows:
        return offsets + offsets // self.row * self.size


class Swizzle(NamedTuple):
    """Chunks that trade places within a row: `offset ^ (offset / span % keys * chunk)`."""

    span: int
    keys: int
    chunk: int

    def moved(self, offsets: Rows) -> Rows:
        return offsets ^ (offsets // self.span % self.keys * self.chunk)


Layout = Padding | Swizzle


def paddings(row: int, granule: int) -> Iterator[Padding]:
    """List them from the smallest. `granule` is the widest access, which must stay aligned."""
    return (Padding(row, size) for size in range(granule, min(ALL_BANKS, row + 1), granule))


def swizzles(row: int, granule: int) -> Iterator[Swizzle]:
    """List those that keep each chunk in its row."""
    width = min(row & -row, ALL_BANKS)
    for rows in _ROWS_PER_KEY:
        chunk = granule
        while chunk < width:
            yield Swizzle(row * rows, width // chunk, chunk)
            chunk *= 2


class Outcome(NamedTuple):
    layout: Layout
    cost: float  # wavefronts per request, of the access that it was sought for


class Array:
    """The accesses to one array, by instruction. Its first byte is the lowest that they touch."""

    def __init__(self, accesses: Mapping[int, Requests]) -> None:
        self._accesses = accesses
        lanes = np.concatenate([access.rows.ravel() for access in accesses.values()])
        self._start = int(lanes[lanes >= 0].min())
        self.size = int(lanes.max()) - self._start + 1
        self._all = _Batch(list(accesses.values()), self._start)

    def best(
        self, wanted: int, conflicting: Iterable[int], candidates: Iterable[Layout]
    ) -> Outcome | None:
        """Find the layout that leaves the least conflicts, helps `wanted` and harms no access.

        Of equally good candidates, the first is taken.
        """
        own = _Batch([self._accesses[wanted]], self._start)
        others = [self._accesses[index] for index in conflicting if index in self._accesses]
        conflicts = _Batch(others, self._start)
        helping = [
            Outcome(layout, cost)
            for layout in candidates
            if (cost := float(own.costs(layout)[0])) <= _HELPS * own.before[0]
        ]
        helping.sort(key=lambda outcome: conflicts.costs(outcome.layout).sum())
        harmless = (
            outcome
            for outcome in helping
            if (self._all.costs(outcome.layout) <= self._all.before).all()
        )
        return next(harmless, None)


class _Batch:
    """Requests of several accesses, stacked by shape so that each layout takes few steps."""

    def __init__(self, accesses: Sequence[Requests], start: int) -> None:
        self._start, self._counts = start, np.array([len(access.rows) for access in accesses])
        self._stacks: list[tuple[Shape, Rows, Rows, Rows]] = []
        for shape in {access.shape for access in accesses}:
            numbers = [at for at, access in enumerate(accesses) if access.shape == shape]
            rows = np.concatenate([accesses[at].rows for at in numbers])
            owners = np.repeat(numbers, self._counts[numbers])
            whole = rows.view(np.dtype((np.void, rows[0].nbytes))).ravel()
            _, firsts, which = np.unique(whole, return_index=True, return_inverse=True)
            self._stacks.append((shape, rows[firsts], which, owners))
        self.before = self.costs(None)

    def costs(self, layout: Layout | None) -> NDArray[np.float64]:
        """Give each access's mean wavefronts per request."""
        totals = np.zeros(len(self._counts))
        for shape, rows, which, owners in self._stacks:
            moved = layout.moved(rows - self._start) + self._start if layout else rows
            costs = cost_of(np.where(rows >= 0, moved, -1), shape)[0]
            totals += np.bincount(owners, costs[which], len(totals))
        return np.asarray(totals / self._counts)
