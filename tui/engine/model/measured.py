"""A profiler's measurements of one kernel or one instruction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

Samples = Mapping[int, Mapping[str, int]]
"""Program-counter samples, by instruction offset and then by stall reason."""


class Executed(NamedTuple):
    """A profile's counts for one instruction, over all launches."""

    warps: int
    threads: int | None  # whose predicate held
    traffic: Mapping[str, tuple[int, int | None]]  # sectors or wavefronts by space, and the ideal
    tags: int = 0  # the lines that L1 looked up

    @property
    def is_unused(self) -> bool:
        return not self.warps or (self.threads == 0 and not self.traffic)

    def per_request(self, space: str) -> tuple[float | None, float | None]:
        """Return the measured and the ideal sectors or wavefronts per request."""
        measured, ideal = self.traffic.get(space, (None, None)) if self.warps else (None, None)
        return (measured / self.warps if measured else None, ideal / self.warps if ideal else None)


@dataclass(frozen=True)
class Metric:
    value: float | None
    reason: str | None = None  # why the value is unknown
    is_junk: bool = False  # the file has a value, which cannot be true
