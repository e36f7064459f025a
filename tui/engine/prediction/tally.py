"""The requests that the sample warps make at one access, added up."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.prediction.costs import Shape, cost_of, has_repeats
from tui.engine.prediction.words import Bits, Word


class Request(NamedTuple):
    """One warp's."""

    addresses: Bits
    active: Bits
    row: int  # among the blocks and warps of the first trial

    @property
    def lanes(self) -> list[int | None]:
        addresses, active = np.broadcast_arrays(self.addresses[0], self.active[0])
        pairs = zip(
            addresses.reshape(-1, 32)[self.row], active.reshape(-1, 32)[self.row], strict=True
        )
        return [int(address) if is_active else None for address, is_active in pairs]


class _Costs(NamedTuple):
    """Means over blocks and warps, where one that makes no request counts as 0."""

    cost: NDArray[np.float64]  # for each trial
    ideal: float
    requests: float
    pattern: int  # tells the first trial's addresses from others
    worst_row: int
    worst_excess: int


@lru_cache(maxsize=256)  # most accesses of a kernel differ only in where they start
def _costs(content: bytes, axes: tuple[int, ...], shape: Shape) -> _Costs | None:
    addresses = np.frombuffer(content, np.int64).reshape(axes)
    if shape.is_atomic and has_repeats(addresses[0]):
        return None
    cost, ideal = cost_of(addresses, shape)
    lanes = (addresses[0] >= 0).sum(-1)
    excess = ((cost[0] - ideal[0]) * 33 + lanes).ravel()  # of equals, the fullest
    least, requests = (float(each.mean()) for each in (ideal[0], lanes > 0))
    pattern = hash(addresses[0].tobytes())
    return _Costs(
        cost.mean((1, 2)), least, requests, pattern, int(excess.argmax()), int(excess.max())
    )


@dataclass(eq=False)
class Tally:
    shape: Shape
    why_unknown: str = ""
    cost: NDArray[np.float64] | float = 0
    ideal: float = 0
    requests: float = 0
    unknowns: int = 0
    spread: int = 0
    is_forced: bool = True  # so far, only lanes that a test of their own turned away have come
    worst: Request | None = None
    _worst_excess: int = -1

    def add(self, address: Word, active: Bits, is_forced: bool) -> int:
        """Returns a number that is the same for the same requests."""
        bits, period = address.bits, self.shape.period
        if self.shape.lanes < 32:
            active = active & (np.arange(32) < self.shape.lanes)
        # From the middle of 32 bits, so that none is negative or wraps.
        moved = bits - (bits[..., :1] & np.uint32(2**32 - period)) + np.uint32(1 << 31)
        rows = np.where(active, moved.astype(np.int64), -1)
        costs = _costs(rows.tobytes(), rows.shape, self.shape)
        if costs is None:
            self.why_unknown = "lanes update one address, and how they are merged is not published"
            return 0
        self.cost, self.ideal = self.cost + costs.cost, self.ideal + costs.ideal
        self.requests += costs.requests
        self.is_forced &= is_forced
        self.unknowns, self.spread = self.unknowns | address.unknowns, self.spread | address.spread
        if costs.worst_excess > self._worst_excess:
            self.worst = Request(bits, active, costs.worst_row)
            self._worst_excess = costs.worst_excess
        return costs.pattern
