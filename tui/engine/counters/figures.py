"""Computed metrics and the conclusions drawn from them, for either vendor."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import isfinite
from typing import NamedTuple

from tui.engine.model import Finding

AGGREGATES = ("total", "mean")
NORMALIZATIONS = ("per_kernel", "per_wave", "per_cycle", "per_second")
DIVISOR = "N"  # in formulas, what counts are divided by: waves, cycles, seconds or 1
BUSY_PERCENT = 60  # of its peak. Below that a unit is not the limit, as in Nsight Compute


@dataclass(frozen=True)
class Method:
    normalization: str = "per_kernel"
    aggregate: str = "total"  # sums over sums, where `mean` is the mean of each launch's ratio


class Spread(NamedTuple):
    q1: float
    median: float
    q3: float
    std: float | None


class Figure(NamedTuple):
    id: str  # the key in the catalogue, a stall reason or a counter's name
    name: str
    unit: str
    value: float | None
    min: float | None = None  # these two, and the spread, over the launches or else the channels
    max: float | None = None
    peak: float | None = None
    reason: str | None = None  # why there is no value
    meaning: str = ""
    formula: str = ""
    doubt: str | None = None  # why the value cannot be believed
    terms: Mapping[str, str] = {}  # the formulas of the names in the formula
    inputs: Mapping[str, float | None] = {}  # the counters that it comes down to, per launch
    spread: Spread | None = None
    channels: Sequence["Figure"] = ()


class Table(NamedTuple):
    id: str
    title: str
    rows: list[Figure]

    @property
    def is_empty(self) -> bool:
        return all(row.value is None for row in self.rows)


class Bound(StrEnum):
    COMPUTE = "compute"
    BANDWIDTH = "bandwidth"
    LATENCY = "latency"


_CAUSES = {
    Bound.LATENCY: "No unit is near its peak, so the time is spent waiting.",
    None: "No unit that was measured is near its peak, but this one may be.",
}


class Verdict(NamedTuple):
    bound: Bound | None
    evidence: str
    advice: str = ""

    def __str__(self) -> str:
        start = f"{self.bound.capitalize()}-bound" if self.bound else "No verdict"
        return f"{start}: {self.evidence}."

    @property
    def finding(self) -> Finding:
        rule = f"{self.bound}-bound" if self.bound else "no-verdict"
        cause = _CAUSES.get(
            self.bound, "The first of these is nearest its peak, so the others wait."
        )
        return Finding(rule, "info", str(self).rstrip("."), cause, self.advice, (), None)


class Doubt(NamedTuple):
    message: str
    advice: str
    inputs: Collection[str]  # the counters and system values that cannot be believed
    spares_rules: bool = False  # the verdict and the rules can do without those


def finite(value: float) -> float | None:
    return float(value) if isfinite(value) else None
