"""How a request's lanes lie, as figures and in words."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from tui.engine.access_model.predictions import Prediction

# Longer distances come of the values that unknown arguments, or the grid's size, are tried with.
_LONGEST_STATED, _LONGEST_IF_CONDITIONAL = 1 << 16, 255
_WORD = 1 << 32
Item = TypeVar("Item")


class Spacing(NamedTuple):
    """Lanes form runs of contiguous bytes, which are single lanes in a strided access."""

    run: int = 0  # lanes in a run; 0 if they are scattered
    run_bytes: int = 0
    step: int | None = None  # bytes from run to run; None if that is a pitch that is not known

    def __str__(self) -> str:
        apart = "a whole row apart" if self.step is None else f"{self.step:,} bytes apart"
        if not self.run:
            return "consecutive threads access scattered addresses"
        if self.run == 1:
            return f"consecutive threads are {apart}"
        return f"each {self.run} threads cover {self.run_bytes} bytes, and such groups are {apart}"


def distance(start: int, end: int) -> int:
    """Subtract addresses, which wrap at 32 bits."""
    return (end - start + _WORD // 2) % _WORD - _WORD // 2


def spacing_of(prediction: Prediction) -> Spacing:
    """Describe the worst request, by what most of its lanes do."""
    if not (prediction.worst and prediction.shape):
        return Spacing()
    size = prediction.shape.size
    runs = _runs([lane for lane in prediction.worst.lanes if lane is not None], size)
    lanes, extent = _commonest([(len(run), _extent(run) + size) for run in runs]) or (0, 0)
    if len(runs) == 1:
        return Spacing(lanes, extent, extent) if extent == lanes * size else Spacing()
    step = _commonest([abs(distance(one[0], other[0])) for one, other in pairwise(runs)])
    if not (lanes and step):
        return Spacing()
    longest = _LONGEST_IF_CONDITIONAL if prediction.conditions else _LONGEST_STATED
    return Spacing(lanes, extent, step if step <= longest else None)


def _runs(lanes: Sequence[int], size: int) -> list[list[int]]:
    runs: list[list[int]] = []
    for address in lanes:
        if runs and abs(distance(runs[-1][-1], address)) <= size:
            runs[-1].append(address)
        else:
            runs.append([address])
    return runs


def _extent(run: Sequence[int]) -> int:
    offsets = [distance(run[0], address) for address in run]
    return max(offsets) - min(offsets)


def _commonest(items: Sequence[Item]) -> Item | None:
    """Find what at least half of them are."""
    ranked = Counter(items).most_common(1)
    return ranked[0][0] if ranked and 2 * ranked[0][1] >= len(items) else None
