"""The metrics of some launches, worked out from their counters."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from tui.engine.base import formulas
from tui.engine.base.formulas import Column
from tui.engine.counters.catalogue import nvidia
from tui.engine.counters.figures import Figure, Method, Table, finite
from tui.engine.model import Samples
from tui.engine.model.launches import Launches

# What counts are divided by, and the word for it.
_DIVISORS = {
    "per_kernel": ("1", ""),
    "per_wave": ("warps_launched", "warp"),
    "per_cycle": ("cycles", "cycle"),
    "per_second": ("duration / 1e9", "s"),
}
_COUNTS = ("inst", "request", "byte", "wavefront", "FLOP")
_RATE = re.compile(r"\.(pct|ratio|per_)")
_STALLS = (
    r"smsp__average_warps?_(?:latency_)?issue_stalled_(\w+?)(?:_per_issue_active)?\.ratio",
    r"smsp__warp_issue_stalled_(\w+)_per_warp_active\.pct",
    r"smsp__pcsamp_warps_issue_stalled_(\w+)(?<!_not_issued)",
)


class Sheet:
    """Each column here holds the launches' aggregate, and then each launch's own value."""

    def __init__(self, launches: Launches, method: Method | None = None) -> None:
        self.launches, self.method, self.catalogue = launches, method or Method(), nvidia()
        self._columns: dict[str, Column] = {}

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            metric = self.catalogue.metrics.get(name)
            own = formulas.evaluate(metric.formula, self._column) if metric else self._counter(name)
            self._columns[name] = own
        return self._columns[name]

    def _counter(self, name: str) -> Column:
        """A rate is weighted by time, so that it equals the rate of the sums."""
        values, durations = self.launches.column(name), self.launches.durations
        known = slice(None) if not (gaps := np.isnan(values)).any() else ~gaps
        some, weights = values[known], durations[known]
        if _RATE.search(name) and some.size and weights.min() > 0:
            mean = (some * weights).sum() / weights.sum()
        else:
            mean = some.mean() if some.size else np.nan
        return np.concatenate([[mean], values])

    def _figures(self, column: Column) -> tuple[float | None, float | None, float | None]:
        each = column[1:]
        if np.isnan(least := np.fmin.reduce(each, initial=np.nan)):
            return None, None, None
        value = each[~np.isnan(each)].mean() if self.method.aggregate == "mean" else column[0]
        return finite(value), float(least), float(np.fmax.reduce(each))

    def value(self, key: str) -> float | None:
        """For one launch, whatever the normalization."""
        return self._figures(self._column(key))[0]

    def _missing(self, name: str) -> Iterator[str]:
        if metric := self.catalogue.metrics.get(name):
            unknown = (
                each for each in formulas.names_in(metric.formula) if self.value(each) is None
            )
            yield from (counter for each in unknown for counter in self._missing(each))
        elif not name.startswith("gpuscout"):
            yield name

    def figure(self, key: str) -> Figure:
        metric, (divisor, per) = (
            self.catalogue.metrics[key],
            _DIVISORS[self.method.normalization],
        )
        formula, unit = key, metric.unit
        if per and unit in _COUNTS:
            formula, unit = f"{key} / ({divisor})", f"{unit}/{per}"
        value, least, most = self._figures(formulas.evaluate(formula, self._column))
        reason = None
        if value is None:
            inputs = [each for each in formulas.names_in(metric.formula) if self.value(each) == 0]
            unknown = (each for each in formulas.names_in(formula) if self.value(each) is None)
            missing = [counter for each in unknown for counter in self._missing(each)]
            is_idle = (inputs and "/" in metric.formula) or not missing
            reason = (
                "there was nothing to measure it on"
                if is_idle
                else f"{missing[0]} was not collected"
            )
        peak = 100.0 if unit == "%" else None
        written = " ".join(metric.formula.split())
        figure = Figure(
            metric.name, unit, value, least, most, peak, reason, metric.meaning, written
        )
        return figure._replace(
            inputs={each: self.value(each) for each in formulas.names_in(written)}
        )

    @cached_property
    def tables(self) -> list[Table]:
        tables = [
            Table(section.id, section.title, [self.figure(each.key) for each in section.metrics])
            for section in self.catalogue.sections
        ]
        return sorted([*tables, stall_table(self.stalls)], key=lambda table: table.id)

    @cached_property
    def stalls(self) -> dict[str, float]:
        """The percentage of warps' time, by reason."""
        for pattern in _STALLS:
            matches = filter(None, (re.fullmatch(pattern, name) for name in self.launches.units))
            amounts = {each[1]: self.value(each[0]) or 0 for each in matches}
            if any(amounts.values()):
                return amounts if pattern.endswith("pct") else shares(amounts)
        return {}

    @cached_property
    def every_counter(self) -> Table:
        rows = []
        for name, unit in self.launches.units.items():
            value, least, most = self._figures(self._counter(name))
            text = self.launches.profile.texts.get(name)
            reason = None if value is not None else text or "the file has no value for it"
            peak = 100.0 if unit == "%" else None
            rows.append(
                Figure(name, unit, value, least, most, peak, reason, self.catalogue.explain(name))
            )
        return Table("9.1", "Every counter", sorted(rows, key=lambda each: each.name))


def shares(amounts: Mapping[str, float]) -> dict[str, float]:
    whole = sum(amounts.values())
    return {name: 100 * amount / whole for name, amount in amounts.items()} if whole else {}


def sampled_stalls(samples: Samples | None) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for reasons in (samples or {}).values():
        counts.update(reasons)
    return shares(counts)


def stall_meaning(reason: str) -> str:
    return nvidia().stalls.get(reason.replace("instructions", "instruction"), "")


def stall_table(stalls: Mapping[str, float]) -> Table:
    rows = [
        Figure(reason.replace("_", " "), "%", share, peak=100.0, meaning=stall_meaning(reason))
        for reason, share in sorted(stalls.items(), key=lambda item: -item[1])
        if share
    ]
    return Table("2.2", "Stalls", rows)
