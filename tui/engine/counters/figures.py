"""Metrics once they are worked out, for either vendor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple

AGGREGATES = ("total", "mean")
NORMALIZATIONS = ("per_kernel", "per_wave", "per_cycle", "per_second")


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
    inputs: Mapping[str, float | None] = {}  # the counters that it comes down to, for a launch
    spread: Spread | None = None
    channels: Sequence["Figure"] = ()


class Table(NamedTuple):
    id: str
    title: str
    rows: list[Figure]

    @property
    def is_empty(self) -> bool:
        return all(row.value is None for row in self.rows)


def finite(value: float) -> float | None:
    return float(value) if isfinite(value) else None
