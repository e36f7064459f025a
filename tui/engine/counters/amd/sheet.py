"""AMD's metrics, computed from the counters of some of a workload's dispatches."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tui.engine.base import formulas
from tui.engine.base.formulas import Column
from tui.engine.counters.amd.limits import verdict_of
from tui.engine.counters.amd.plausibility import doubts_in
from tui.engine.counters.counter_sheet import CounterSheet, Divisor
from tui.engine.counters.figures import (
    DIVISOR,
    Doubt,
    Figure,
    Method,
    Spread,
    Table,
    Verdict,
    finite,
)
from tui.engine.model.launches import Launches
from tui.engine.model.metric_definition import MetricDefinition
from tui.engine.model.workload import TIME, Counts, counter_name

# A dispatch with 0 of these was not measured, and must stay out of the ratios that use them.
_NEVER_ZERO = ("GRBM_GUI_ACTIVE", "SQ_WAVES")
_BLOCKS = {
    "SQ": "the CUs' instruction sequencers",
    "SQC": "the scalar and instruction caches",
    "TA": "the address processing units",
    "TD": "the data-return paths",
    "TCP": "the vector L1 caches",
    "TCC": "L2",
    "SPI": "the workgroup managers",
    "CPC": "the packet processor",
    "CPF": "the command fetcher",
    "GRBM": "the whole GPU, summed over its dies",
}
_UNKNOWN = np.full((1, 1), np.nan)


class AmdSheet(CounterSheet):
    DIVISORS = {
        "per_kernel": Divisor("1", "dispatch"),
        "per_wave": Divisor("SQ_WAVES", "wave"),
        "per_cycle": Divisor("GRBM_GUI_ACTIVE / num_xcd", "cycle"),
        "per_second": Divisor(f"{TIME} / 1e9", "s"),
    }

    def __init__(self, launches: Launches, method: Method | None = None) -> None:
        [(profile, rows)] = launches.parts
        assert profile.workload
        self.workload, self.catalogue = profile.workload, profile.workload.catalogue
        super().__init__(launches, method, self.catalogue.terms)
        self._rows = np.asarray(rows, np.intp)
        self._gaps: dict[str, NDArray[np.bool_] | None] = {}  # the dispatches that lack an input
        self._parts: dict[bytes, AmdSheet] = {}

    @cached_property
    def metrics(self) -> Mapping[str, MetricDefinition]:
        sections = reversed([*self.catalogue.sections.values()])
        return {key: metric for section in sections for key, metric in section.metrics.items()}

    @property
    def table_ids(self) -> Collection[str]:
        return self.catalogue.sections.keys()

    def table(self, table_id: str, in_detail: bool = True) -> Table:
        section = self.catalogue.sections[table_id]
        rows = [self._figure(metric, in_detail) for metric in section.metrics.values()]
        if section.is_rounded and self.method.aggregate == "mean":
            rows = [row._replace(value=row.value and float(round(row.value))) for row in rows]
        return Table(table_id, section.title.replace(f"per {DIVISOR})", f"per {self.per})"), rows)

    @cached_property
    def every_counter(self) -> Table:
        rows = []
        for name, counts in sorted(self.workload.counters.items()):
            block = _BLOCKS.get(name.rpartition(".")[2].partition("_")[0])
            meaning = f"Counted by {block}." if block else "Recorded with the dispatch."
            if name.endswith("[c]"):
                meaning += " The mean of the channels."
            unit, own = "ns" if name == TIME else "", self._own_rows(counts)
            rows.append(self._counter_figure(name, unit, own, meaning, "its column is empty"))
        return Table("raw", "Every counter", rows)

    @cached_property
    def verdict(self) -> Verdict:
        return verdict_of(self._totals, self.catalogue, self._totals.why_unknown)

    @cached_property
    def doubts(self) -> list[Doubt]:
        return doubts_in(self._totals, self.workload)

    @property
    def _totals(self) -> "AmdSheet":
        """The sheet that judgements rest on, whichever way the figures are aggregated."""
        return self if self.method.aggregate == "total" else self._summed

    @cached_property
    def _summed(self) -> "AmdSheet":
        return AmdSheet(self.launches)

    def _recorded(self, name: str) -> Counts | None:
        counters, name = self.workload.counters, counter_name(name)
        if one := re.fullmatch(r"(\w+)\[(\d+)\]", name):
            channels, at = counters.get(f"{one[1]}[c]", _UNKNOWN[:, :0]), int(one[2])
            return channels[:, at : at + 1] if at < channels.shape[1] else None
        # The long layout has no level files, and so one counter of each name.
        return counters.get(name, counters.get(name.rpartition(".")[2]))

    def _own_rows(self, counts: Counts) -> Counts:
        return counts if len(self._rows) == len(counts) else counts.take(self._rows, axis=0)

    def _input(self, name: str) -> Counts:
        if name in self.workload.system:
            return np.full((1, 1), self.workload.number(name) or np.nan)
        if (recorded := self._recorded(name)) is None:
            return _UNKNOWN
        counts = self._own_rows(recorded)
        if name in _NEVER_ZERO:
            counts = np.where(counts > 0, counts, np.nan)
        if name not in self._gaps:
            gaps = np.asarray(np.isnan(counts).all(axis=1))
            self._gaps[name] = gaps if gaps.any() and not gaps.all() else None
        return counts

    def _gaps_in(self, formula: str) -> list[NDArray[np.bool_]]:
        return [gap for name in self.inputs(formula) if (gap := self._gaps.get(name)) is not None]

    def _total(self, formula: str) -> Column:
        """Use only the dispatches that have every input, so that both sums cover the same ones."""
        total = super()._total(formula)
        if not (gaps := self._gaps_in(formula)):
            return total
        lacking = np.logical_or.reduce(gaps)
        if lacking.all():
            return total * np.nan
        if (key := lacking.tobytes()) not in self._parts:
            complete = Launches(((self.launches.profile, self._rows[~lacking].tolist()),))
            self._parts[key] = AmdSheet(complete, self.method)
        return self._parts[key]._total(formula)

    def why_unknown(self, formula: str) -> str:
        for name in self.inputs(formula):
            if not np.isnan(self._mean(name)).all():
                continue
            if name == TIME:
                return "the timestamps give no duration"
            if name == "hbm_bw" and self.workload.number("num_hbm_channels"):
                return "sysinfo.csv has no hbm_bw or max_mclk"
            if name in self.workload.system:
                return f"sysinfo.csv has no {name}"
            if name.islower() and self._recorded(name) is None:
                return f"{name} is not a counter, sysinfo value or term for {self.catalogue.arch}"
            if (recorded := self._recorded(name)) is None:
                return f"{name.removesuffix('[c]')} was not collected"
            return f"{name} is {'empty' if np.isnan(recorded[self._rows]).all() else '0'}"
        if any(np.isnan(self._mean(name)).any() for name in self.inputs(formula)):
            return "a channel's column is empty or missing"
        zeros = [name for name in self.inputs(formula) if not self._mean(name).any()]
        if zeros:
            return f"it divides by zero, as {zeros[-1].removesuffix('[c]')} is 0"
        return (
            "no dispatch has all its counters" if self._gaps_in(formula) else "it divides by zero"
        )

    def _normalized(self, metric: MetricDefinition) -> tuple[str, str]:
        return metric.formula, re.sub(rf"/{DIVISOR}$", f"/{self.per}", metric.unit)

    def _explained(self, figure: Figure, metric: MetricDefinition) -> Figure:
        if not metric.is_counted:
            return figure._replace(reason=f"{self.catalogue.arch} has no counters for it")
        formula = metric.formula
        terms = {name: self._terms[name] for name in self.catalogue.terms_in(formula)}
        if any(DIVISOR in formulas.names_in(text) for text in (formula, *terms.values())):
            terms[DIVISOR] = self._divisor
        return figure._replace(
            reason=self.why_unknown(formula) if figure.value is None else None,
            formula=formula,
            terms=terms,
            inputs={name: finite(self._mean(name).mean()) for name in self.inputs(formula)},
        )

    def _with_range(self, figure: Figure, values: Counts) -> Figure:
        """Add the quartiles too, as rocprofiler-compute reports them."""
        known = np.sort(values[~np.isnan(values)].astype(np.float64, copy=False))
        if not known.size:
            return figure
        places = np.array([0.25, 0.5, 0.75]) * (len(known) - 1)
        below, above = known[np.floor(places).astype(int)], known[np.ceil(places).astype(int)]
        q1, median, q3 = (below + (above - below) * (places % 1)).tolist()
        spread = Spread(q1, median, q3, finite(known.std(ddof=1)) if len(known) > 1 else None)
        return figure._replace(min=float(known[0]), max=float(known[-1]), spread=spread)
