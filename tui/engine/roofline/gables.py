"""The Gables model of processors that work at once (Hill and Janapa Reddi, HPCA 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from math import inf, isclose
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.model.roofline import Mix, Processor

MEMORY = "memory"
MOST_PROCESSORS = 8


class Bound(NamedTuple):
    """A scaled roofline, and where the work meets it."""

    name: str
    slope: float
    top: float  # infinite for the memory
    intensity: float

    @property
    def gflops(self) -> float:
        return min(self.slope * self.intensity, self.top)

    @property
    def cause(self) -> str:
        if self.name == MEMORY:
            return "the shared memory"
        return f"{self.name}'s {'peak' if self.top <= self.slope * self.intensity else 'link'}"


@dataclass(frozen=True)
class Model:
    processors: tuple[Processor, ...]
    shares: tuple[float, ...]  # of the work
    bandwidth: float

    def __post_init__(self) -> None:
        if abs(sum(self.shares) - 1) > 0.011:  # thirds are typed as 0.33
            raise InputError(
                f"The shares of the work add up to {sum(self.shares):g}, and not to 1."
            )

    @property
    def bounds(self) -> list[Bound]:
        shares = (each / sum(self.shares) for each in self.shares)
        used = [(each, share) for each, share in zip(self.processors, shares, strict=True) if share]
        bounds = [
            Bound(each.name, each.link / share, each.peak / share, each.intensity)
            for each, share in used
        ]
        shared_bytes = sum(share / each.intensity for each, share in used if each.shares_memory)
        if shared_bytes:
            bounds.append(Bound(MEMORY, self.bandwidth, inf, 1 / shared_bytes))
        return bounds

    @property
    def gflops(self) -> float:
        return min(each.gflops for each in self.bounds)

    @property
    def bottlenecks(self) -> list[Bound]:
        return [each for each in self.bounds if isclose(each.gflops, self.gflops, rel_tol=1e-3)]

    @property
    def is_balanced(self) -> bool:
        """Whether every bound is met at once."""
        return len(self.bottlenecks) == len(self.bounds) > 1

    def best(self) -> "Model":
        """Find the fastest shares, by giving bandwidth first to the highest intensities."""
        rates, left = [0.0] * len(self.processors), self.bandwidth
        bytes_per_operation = [unit.shares_memory / unit.intensity for unit in self.processors]
        order = sorted(range(len(rates)), key=bytes_per_operation.__getitem__)
        for cost, equals in groupby(order, bytes_per_operation.__getitem__):
            alone = {at: _alone(self.processors[at]) for at in equals}
            wanted = sum(alone.values()) * cost
            granted = min(left / wanted, 1) if wanted else 1
            left = max(left - wanted, 0)
            for at, rate in alone.items():
                rates[at] = rate * granted
        return replace(self, shares=tuple(rate / sum(rates) for rate in rates))

    def offloading(self, offload: float) -> "Model":
        """Move so much work from the first processor. The others keep their proportions."""
        others: Sequence[float] = self.shares[1:]
        if not any(others):
            others = [1] * len(others)
        return replace(
            self, shares=(1 - offload, *(offload * each / sum(others) for each in others))
        )


# Inputs to start from, after the paper's example of a phone's CPU and GPU.
EXAMPLE = Model((Processor("IP0", 40, 6, 8), Processor("IP1", 200, 15, 0.1)), (0.25, 0.75), 10)


def _alone(processor: Processor) -> float:
    return min(processor.peak, processor.link * processor.intensity)


def model_of(mix: Mix, offload: float) -> Model:
    return Model(mix.processors, (1 - offload, offload), mix.bandwidth)
