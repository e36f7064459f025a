"""NVIDIA's metrics, computed from the counters of Nsight Compute."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from tui.engine.base import formulas
from tui.engine.base.formulas import Column
from tui.engine.counters.catalogue import nvidia
from tui.engine.counters.counter_sheet import CounterSheet, Divisor, known_mean
from tui.engine.counters.figures import DIVISOR, Figure, Method, Table, Verdict
from tui.engine.counters.tensor_work import TensorWork
from tui.engine.counters.verdict import verdict_of
from tui.engine.model import Samples
from tui.engine.model.exports import FROM_SOURCE
from tui.engine.model.launches import Launches
from tui.engine.model.metric_definition import MetricDefinition
from tui.engine.model.trace import Trace
from tui.engine.model.workload import Counts

SPEED_OF_LIGHT, STALLS = "2.1", "2.2"  # ids of tables
_COUNTS = ("inst", "request", "byte", "wavefront", "FLOP")  # the units that are normalized
_RATE = re.compile(r"\.(pct|ratio|per_)")
_STALL_COUNTERS = (
    r"smsp__average_warps?_(?:latency_)?issue_stalled_(\w+?)(?:_per_issue_active)?\.ratio",
    r"smsp__warp_issue_stalled_(\w+)_per_warp_active\.pct",
    r"smsp__pcsamp_warps_issue_stalled_(\w+)(?<!_not_issued)",
)


class NvidiaSheet(CounterSheet):
    DIVISORS = {
        "per_kernel": Divisor("1", ""),
        "per_wave": Divisor("warps_launched", "warp"),
        "per_cycle": Divisor("cycles", "cycle"),
        "per_second": Divisor("duration / 1e9", "s"),
    }

    def __init__(
        self, launches: Launches, method: Method | None = None, samples: Samples | None = None
    ) -> None:
        self.catalogue, self._samples = nvidia(), samples
        self.tensor_work = TensorWork(launches.units)
        super().__init__(launches, method, {**self.catalogue.terms, **self.tensor_work.terms})

    @property
    def metrics(self) -> Mapping[str, MetricDefinition]:
        return self.catalogue.metrics

    @property
    def table_ids(self) -> list[str]:
        return sorted([STALLS, *(section.id for section in self.catalogue.sections)])

    def table(self, table_id: str, in_detail: bool = True) -> Table:
        if table_id == STALLS:
            return stall_table(self.stalls)
        [section] = (section for section in self.catalogue.sections if section.id == table_id)
        rows = [self._figure(metric, in_detail) for metric in section.metrics]
        return Table(table_id, section.title, rows)

    @cached_property
    def every_counter(self) -> Table:
        rows = []
        for name, unit in sorted(self.launches.units.items()):
            why_empty = self.launches.profile.texts.get(name) or "the file has no value for it"
            meaning = self.catalogue.explain(name)
            rows.append(self._counter_figure(name, unit, self._input(name), meaning, why_empty))
        return counter_table(rows)

    @cached_property
    def verdict(self) -> Verdict:
        if trace := self.trace:
            advice = "unknown_on_amd" if trace.vendor == "amd" else "unknown"
            return Verdict(None, "a trace has no counters", self.catalogue.advice[advice])
        return verdict_of(self, self.stalls)

    @property
    def trace(self) -> Trace | None:
        """The launches' trace, unless a profile with counters has some of them."""
        traces = [profile.trace for profile, _ in self.launches.parts]
        return traces[0] if traces and all(traces) else None

    @cached_property
    def stalls(self) -> dict[str, float]:
        for pattern in _STALL_COUNTERS:
            matches = filter(None, (re.fullmatch(pattern, name) for name in self.launches.units))
            amounts = {match[1]: self.value(match[0]) or 0 for match in matches}
            if any(amounts.values()):
                return amounts if pattern.endswith("pct") else _percentages(amounts)
        return sampled_stalls(self._samples)

    def _input(self, name: str) -> Counts:
        return self.launches.column(name)[:, None]

    def _average(self, name: str, counts: Counts) -> Column:
        """Weight a rate by time, so that it equals the rate of the sums."""
        if _RATE.search(name):
            known = slice(None) if not (gaps := np.isnan(counts[:, 0])).any() else ~gaps
            rates, weights = counts[known, 0], self.launches.durations[known]
            if rates.size and weights.min() > 0:
                return np.full((1, 1), (rates * weights).sum() / weights.sum())
        return known_mean(counts)

    def _total(self, formula: str) -> Column:
        """Give no value unless some launch has one: profiles can hold different counters."""
        total = super()._total(formula)
        return total * np.nan if np.isnan(self.per_launch(formula)).all() else total

    def _normalized(self, metric: MetricDefinition) -> tuple[str, str]:
        if self.per and metric.unit in _COUNTS:
            return f"{metric.key} / {DIVISOR}", f"{metric.unit}/{self.per}"
        return metric.key, metric.unit

    def _explained(self, figure: Figure, metric: MetricDefinition) -> Figure:
        formula = " ".join(metric.formula.split())
        inputs = {name: self.value(name) for name in formulas.names_in(formula)}
        reason = None
        if figure.value is None and self.trace:
            reason = "the trace does not record it"
        elif figure.value is None:
            missing = next(self._missing(self._normalized(metric)[0]), None)
            is_idle = missing is None or (0 in inputs.values() and "/" in formula)
            reason = "there was nothing to measure" if is_idle else f"{missing} was not collected"
        return figure._replace(reason=reason, formula=formula, inputs=inputs)

    def _missing(self, formula: str) -> Iterator[str]:
        """Yield the counters whose absence leaves a formula unknown."""
        for name in (name for name in formulas.names_in(formula) if self.value(name) is None):
            if name in self._terms:
                yield from self._missing(self._terms[name])
            elif not name.startswith(("gpuscout", FROM_SOURCE)):
                yield name


def counter_table(rows: list[Figure]) -> Table:
    return Table("9.1", "Every counter", rows)


def _percentages(amounts: Mapping[str, float]) -> dict[str, float]:
    whole = sum(amounts.values())
    return {name: 100 * amount / whole for name, amount in amounts.items()} if whole else {}


def sampled_stalls(samples: Samples | None) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for reasons in (samples or {}).values():
        counts.update(reasons)
    return _percentages(counts)


def stall_meaning(reason: str) -> str:
    return nvidia().stalls.get(reason.replace("instructions", "instruction"), "")


def stall_table(stalls: Mapping[str, float]) -> Table:
    rows = [
        Figure(
            reason, reason.replace("_", " "), "%", share, peak=100.0, meaning=stall_meaning(reason)
        )
        for reason, share in sorted(stalls.items(), key=lambda item: -item[1])
        if share
    ]
    return Table(STALLS, "Stalls", rows)
