"""What a launch does, whichever way that was found out. Arrays have an element per instruction."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tui.engine.model.estimate import Traffic

Counts = NDArray[np.float64]
NO_TRAFFIC = Traffic(0, 0, 0, 0)
_AMOUNTS = (
    "executed",
    "lanes",
    "requests",
    "sectors",
    "ideal_sectors",
    "lines",
    "wavefronts",
    "ideal_wavefronts",
    "queued",
)


def weighted_sum(amounts: Counts, weights: ArrayLike) -> float:
    """Not `@`: past 10,000 instructions that wakes BLAS's threads, which then spin on each core."""
    return float(np.multiply(amounts, weights).sum())


@dataclass(frozen=True, eq=False)
class Work:
    blocks: int
    warps_per_block: int
    resident: int  # blocks that fit on one SM
    reached: Counts  # by a warp
    executed: Counts  # the same, unless a cure has removed the instruction
    lanes: Counts
    requests: Counts  # executions in which some lane takes part
    sectors: Counts  # of global and local memory
    ideal_sectors: Counts
    lines: Counts  # of 128 bytes, each of which takes a tag look-up
    wavefronts: Counts  # of shared memory
    ideal_wavefronts: Counts
    queued: Counts  # atomic updates that wait for each other, at the busiest address
    traffic: Traffic = NO_TRAFFIC
    longest_block: float = 1  # its work over the mean
    early_loads: frozenset[int] = frozenset()  # that a cure issues long before their use

    @property
    def warps(self) -> int:
        return self.blocks * self.warps_per_block

    def blocks_on_busiest(self, multiprocessors: int) -> int:
        return -(-self.blocks // multiprocessors)

    def scaled(self, factors: Counts | float, with_flow: bool = True) -> "Work":
        """Multiply what each instruction does. Without the flow, 0 takes it out of the code."""
        names = ("reached", *_AMOUNTS) if with_flow else _AMOUNTS
        return replace(self, **{name: getattr(self, name) * factors for name in names})
