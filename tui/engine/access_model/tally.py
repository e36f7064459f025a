"""The requests that the sample warps make at one access, added up."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.access_model.costs import Shape, copy_cost, cost_of, has_repeats, lines_apart
from tui.engine.interpreter.walk import Visit
from tui.engine.interpreter.words import DATA, UNSURE, Bits, Lanes
from tui.engine.model.operation import Access


class Request(NamedTuple):
    """The request of one warp."""

    base: Bits
    offset: int
    active: Bits
    width: int  # the lanes that give an address
    row: int  # among the blocks and warps of the first trial

    @property
    def lanes(self) -> list[int | None]:
        both = np.broadcast_arrays(self.base[0], self.active[0])
        pairs = zip(
            *(each.reshape(-1, each.shape[-1])[self.row, : self.width].tolist() for each in both),
            strict=True,
        )
        return [(base + self.offset) % 2**32 if is_active else None for base, is_active in pairs]


class _Costs(NamedTuple):
    """Means over blocks and warps, where one that makes no request counts as 0."""

    cost: float
    changes: NDArray[np.float64] | None
    ideal: float
    requests: float
    pattern: int  # tells the first trial's addresses from others
    worst_row: int
    worst_excess: int


class _Same:
    """An array as a key, by its identity."""

    def __init__(self, bits: Bits) -> None:
        self.bits = bits

    def __hash__(self) -> int:
        return id(self.bits)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.bits is self.bits


@lru_cache(maxsize=64)  # unrolled accesses differ only in their offsets
def _costs_at(
    base: _Same, offset: int, active: _Same, shape: Shape, parts: _Same | None
) -> _Costs | None:
    bits = base.bits + np.uint32(offset)
    # From the middle of 32 bits, so that none is negative or wraps.
    moved = bits - (bits[..., :1] & np.uint32(2**32 - shape.period)) + np.uint32(1 << 31)
    rows = np.where(active.bits & (np.arange(shape.warp) < shape.lanes), moved.astype(np.int64), -1)
    if parts is None:
        return _costs(rows.tobytes(), rows.shape, shape, None)
    rows, numbers = np.broadcast_arrays(rows, parts.bits)
    return _costs(rows.tobytes(), rows.shape, shape, numbers.tobytes())


@lru_cache(maxsize=256)  # and most others only in where they start
def _costs(
    content: bytes, axes: tuple[int, ...], shape: Shape, parts: bytes | None
) -> _Costs | None:
    addresses = np.frombuffer(content, np.int64).reshape(axes)
    if shape.is_atomic and shape.space == "shared" and has_repeats(addresses[0]):
        return None
    if parts is None:
        cost, ideal = cost_of(addresses, shape)
    else:
        cost, ideal = copy_cost(addresses, np.frombuffer(parts, np.int64).reshape(axes), shape)
    lanes = (addresses[0] >= 0).sum(-1)
    excess = ((cost[0] - ideal[0]) * 65 + lanes).ravel()  # of equals, the fullest
    least, requests = (float(each.mean()) for each in (ideal[0], lanes > 0))
    pattern = hash(addresses[0].tobytes())
    means, worst = cost.mean((1, 2)), (int(excess.argmax()), int(excess.max()))
    changes = means - means[0] if means.size > 1 else None
    return _Costs(float(means[0]), changes, least, requests, pattern, *worst)


@dataclass(eq=False)
class Tally:
    shape: Shape
    why_unknown: str = ""
    cost: float = 0
    changes: NDArray[np.float64] | None = None  # what each trial adds to it
    ideal: float = 0
    requests: float = 0
    unknowns: int = 0
    spread: int = 0
    is_forced: bool = True  # so far, only lanes that a test of their own turned away have come
    lanes: Lanes = Lanes.SURE
    worst: Request | None = None
    _worst_excess: int = -1

    @staticmethod
    def of(access: Access) -> "Tally":
        return Tally(Shape.of(access))

    def add(self, visit: Visit) -> int:
        """Return a number that is the same for the same requests."""
        base, offset, active, is_forced, lanes, source = visit
        parts = None
        if source and not source.spread & (DATA | UNSURE):
            numbers = lines_apart(source.bits, self.shape)
            if numbers[0].any():
                parts, self.spread = _Same(numbers), self.spread | source.spread
        start = offset % self.shape.period
        costs = _costs_at(_Same(base.bits), start, _Same(active), self.shape, parts)
        if costs is None:
            self.why_unknown = (
                "threads update the same address, and how the GPU merges them is not documented"
            )
            return 0
        self.cost, self.ideal = self.cost + costs.cost, self.ideal + costs.ideal
        self.requests += costs.requests
        if costs.changes is not None:
            self.changes = costs.changes + (0 if self.changes is None else self.changes)
        self.is_forced, self.lanes = self.is_forced and is_forced, max(self.lanes, lanes)
        self.unknowns, self.spread = self.unknowns | base.unknowns, self.spread | base.spread
        if costs.worst_excess > self._worst_excess:
            self.worst = Request(base.bits, offset, active, self.shape.lanes, costs.worst_row)
            self._worst_excess = costs.worst_excess
        return costs.pattern
