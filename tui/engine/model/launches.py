"""A profile's launches and counters, whichever tool recorded them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.base.formulas import Column
from tui.engine.model.findings import Severity
from tui.engine.model.resources import Dim3

if TYPE_CHECKING:
    from tui.engine.model.trace import Trace
    from tui.engine.model.workload import Workload

DURATION = "gpu__time_duration.sum"  # in nanoseconds
SHARED_BYTES = "launch__shared_mem_per_block_requested"  # ours: static and dynamic together


class Dispatch(NamedTuple):
    id: int
    name: str
    gpu: int | None = None
    arch: str | None = None
    block: Dim3 | None = None
    grid: Dim3 | None = None
    process: str = ""


class Rule(NamedTuple):
    """A result of the profiler's own analysis."""

    name: str
    severity: Severity
    text: str
    speedup: float | None = None  # its estimate, in percent


@dataclass(frozen=True, eq=False)
class Profile:
    origin: str
    dispatches: Sequence[Dispatch]
    units: Mapping[str, str]  # by metric, in the order of the columns; never scaled
    values: Column  # a row for each dispatch
    texts: Mapping[str, str] = field(default_factory=dict)  # metrics that are not numbers
    rules: Mapping[int, Sequence[Rule]] = field(default_factory=dict)  # by row
    devices: Mapping[int | None, str] = field(default_factory=dict)  # names, by GPU
    caveat: str = ""
    workload: "Workload | None" = None  # AMD's counters, where `values` has only the durations
    trace: "Trace | None" = None  # that these are the kernel launches of

    @cached_property
    def columns(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.units)}

    @cached_property
    def dispatch_ids(self) -> Column:
        return np.array([each.id for each in self.dispatches], np.float64)

    @cached_property
    def gpu_ids(self) -> Column:
        return np.array([each.gpu or 0 for each in self.dispatches], np.float64)


@dataclass(frozen=True, eq=False)
class Launches:
    """Some rows of one profile or several."""

    parts: tuple[tuple[Profile, Sequence[int]], ...]

    @staticmethod
    def joined(many: Iterable["Launches"]) -> "Launches":
        rows: dict[Profile, list[int]] = {}
        for profile, some in (part for each in many for part in each.parts):
            rows.setdefault(profile, []).extend(some)
        return Launches(tuple((profile, sorted(some)) for profile, some in rows.items()))

    def __len__(self) -> int:
        return sum(len(rows) for _, rows in self.parts)

    @cached_property
    def dispatches(self) -> list[Dispatch]:
        return [profile.dispatches[row] for profile, rows in self.parts for row in rows]

    @cached_property
    def units(self) -> dict[str, str]:
        return {name: unit for profile, _ in self.parts for name, unit in profile.units.items()}

    def column(self, name: str) -> Column:
        pieces = [
            profile.values[:, profile.columns[name]][rows]
            if name in profile.columns
            else np.full(len(rows), np.nan)
            for profile, rows in self._indices
        ]
        return pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0), *pieces])

    @cached_property
    def _indices(self) -> list[tuple[Profile, NDArray[np.intp]]]:
        return [(profile, np.array(rows, np.intp)) for profile, rows in self.parts]

    @cached_property
    def durations(self) -> Column:
        return self.column(DURATION)

    @cached_property
    def _times(self) -> Column:
        return self.durations[~np.isnan(self.durations)]

    @cached_property
    def total_ns(self) -> float | None:
        return float(self._times.sum()) if self._times.size else None

    @property
    def mean_ns(self) -> float | None:
        return float(self._times.mean()) if self._times.size else None

    @property
    def median_ns(self) -> float | None:
        return float(np.median(self._times)) if self._times.size else None

    @cached_property
    def longest(self) -> "Launches":
        """The one launch that stands for them all, where figures cannot be averaged."""
        number = int(np.argmax(np.nan_to_num(self.durations)))
        profile, row = [(profile, row) for profile, rows in self.parts for row in rows][number]
        return Launches(((profile, [row]),))

    @property
    def shared_bytes(self) -> float | None:
        """Of the longest launch in a trace."""
        return self.longest.first(SHARED_BYTES)

    def each(self) -> Iterator["Launches"]:
        return (Launches(((profile, [row]),)) for profile, rows in self.parts for row in rows)

    @property
    def profile(self) -> Profile:
        return self.parts[0][0]

    @property
    def workload(self) -> "Workload | None":
        return self.profile.workload

    @property
    def gpu(self) -> int | None:
        profile, rows = self.parts[0]
        return profile.dispatches[rows[0]].gpu

    @property
    def device(self) -> str | None:
        return self.profile.devices.get(self.gpu)

    @property
    def rules(self) -> Sequence[Rule]:
        [(profile, [row])] = self.longest.parts
        return profile.rules.get(row, ())

    def first(self, name: str) -> float | None:
        known = (column := self.column(name))[~np.isnan(column)]
        return float(known[0]) if known.size else None


def merged(profiles: Sequence[Profile]) -> Profile:
    """Merge one report's exports. The fullest has the most digits, so its values win."""
    first, *others = sorted(profiles, key=lambda each: -len(each.units))
    units, blocks = dict(first.units), [first.values]
    for other in others:
        new = [name for name in other.units if name not in units]
        units.update((name, other.units[name]) for name in new)
        blocks += [other.values[:, [other.columns[name] for name in new]]] if new else []
    ordered = [*reversed(others), first]
    return Profile(
        first.origin,
        first.dispatches,
        units,
        np.hstack(blocks) if blocks[1:] else first.values,
        {name: text for each in ordered for name, text in each.texts.items()},
        {row: rules for each in ordered for row, rules in each.rules.items()},
        {gpu: name for each in ordered for gpu, name in each.devices.items()},
    )
