"""The metrics of some of a workload's dispatches."""

import re
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tui.engine.base import formulas
from tui.engine.base.formulas import Column
from tui.engine.counters.amd.catalogue import DIVISOR
from tui.engine.counters.figures import Figure, Method, Spread, Table, finite
from tui.engine.model.amd_metrics import Metric
from tui.engine.model.launches import Launches
from tui.engine.model.workload import TIME, Counts, Workload, counter_name

# What counts are divided by, and the word for it.
_DIVISORS = {
    "per_kernel": ("1", "dispatch"),
    "per_wave": ("SQ_WAVES", "wave"),
    "per_cycle": ("GRBM_GUI_ACTIVE / num_xcd", "cycle"),
    "per_second": (f"{TIME} / 1e9", "s"),
}
# A dispatch with none of these was not measured, and its counts must not join the sums above them.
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


class WorkloadSheet:
    """Columns here have a row for each dispatch, or one row for them all.

    Every formula is a ratio of sums of counters. So on the counters' means it gives sums over sums,
    and for a count with no divisor the mean of a dispatch.
    """

    def __init__(self, workload: Workload, rows: NDArray[np.intp], method: Method) -> None:
        self.workload, self.rows, self.method = workload, rows, method
        self.catalogue = workload.catalogue
        self._divisor, self.per = _DIVISORS[method.normalization]
        self._terms = {**self.catalogue.terms, DIVISOR: self._divisor}
        self._columns: dict[str, Column] = {}
        self._means: dict[str, Column] = {}
        self._gaps: dict[str, NDArray[np.bool_] | None] = {}
        self._parts: dict[bytes, WorkloadSheet] = {}

    @staticmethod
    def of(launches: Launches, method: Method | None = None) -> "WorkloadSheet":
        [(profile, rows)] = launches.parts
        assert profile.workload
        return WorkloadSheet(profile.workload, np.asarray(rows, np.intp), method or Method())

    def _recorded(self, name: str) -> Counts | None:
        counters, name = self.workload.counters, counter_name(name)
        if one := re.fullmatch(r"(\w+)\[(\d+)\]", name):
            channels, at = counters.get(f"{one[1]}[c]", _UNKNOWN[:, :0]), int(one[2])
            return channels[:, at : at + 1] if at < channels.shape[1] else None
        # The long layout has no level files, and so one counter of each name.
        return counters.get(name, counters.get(name.rpartition(".")[2]))

    def _own_rows(self, counts: Counts) -> Counts:
        return counts if len(self.rows) == len(counts) else counts.take(self.rows, axis=0)

    def as_recorded(self, name: str) -> Counts:
        return self._own_rows(self.workload.counters[name])

    def _input(self, name: str) -> Counts:
        if name in self.workload.system:
            return np.full((1, 1), self.workload.number(name) or np.nan)
        if (recorded := self._recorded(name)) is None:
            return _UNKNOWN
        counts = self._own_rows(recorded)
        return np.where(counts > 0, counts, np.nan) if name in _NEVER_ZERO else counts

    def _column(self, name: str) -> Column:
        if (column := self._columns.get(name)) is None:
            column = (
                formulas.evaluate(self._terms[name], self._column)
                if name in self._terms
                else self._input(name).astype(np.float64)
            )
            if column.size <= len(self.rows):  # those by channel are too large to keep
                self._columns[name] = column
        return column

    def _mean(self, name: str) -> Column:
        if name in self._means:
            return self._means[name]
        if name in self._terms:
            return self._means.setdefault(name, formulas.evaluate(self._terms[name], self._mean))
        counts = self._input(name)
        gaps = np.asarray(np.isnan(counts).all(axis=1))
        self._gaps[name] = gaps if gaps.any() and not gaps.all() else None
        return self._means.setdefault(name, _known_mean(counts))

    def inputs(self, formula: str) -> list[str]:
        names = self.catalogue.inputs(formula)
        divisor = formulas.names_in(self._divisor) if DIVISOR in names else []
        return [each for each in dict.fromkeys([*names, *divisor]) if each != DIVISOR]

    def each(self, formula: str) -> Column:
        """For each dispatch."""
        values = np.atleast_2d(formulas.evaluate(formula, self._column))
        return np.broadcast_to(values, (len(self.rows), values.shape[1]))

    def _total(self, formula: str) -> Column:
        """Over the dispatches that have all its inputs, so that both sums are of the same ones."""
        total = np.atleast_2d(formulas.evaluate(formula, self._mean))
        gaps = [each for name in self.inputs(formula) if (each := self._gaps[name]) is not None]
        if not gaps:
            return total
        lacking = np.logical_or.reduce(gaps)
        if lacking.all():
            return total * np.nan
        if (key := lacking.tobytes()) not in self._parts:
            self._parts[key] = WorkloadSheet(self.workload, self.rows[~lacking], self.method)
        return self._parts[key]._total(formula)

    def by_channel(self, formula: str) -> Column:
        is_mean = self.method.aggregate == "mean"
        values: Column = (_known_mean(self.each(formula)) if is_mean else self._total(formula))[0]
        return values

    def value(self, formula: str) -> float | None:
        """Of a formula by channel, the mean of the channels."""
        values = self.by_channel(formula)
        return finite(values[0] if len(values) == 1 else _known_mean(values[:, None])[0, 0])

    def why_unknown(self, formula: str) -> str:
        for name in self.inputs(formula):
            if not np.isnan(self._mean(name)).all():
                continue
            if name == TIME:
                return "the timestamps give no duration"
            if name == "hbm_bw" and self.workload.number("num_hbm_channels"):
                return "sysinfo.csv has no hbm_bw, nor max_mclk"
            if name in self.workload.system:
                return f"sysinfo.csv has no {name}"
            if name.islower() and self._recorded(name) is None:
                return f"{name} is no counter, sysinfo value or term for {self.catalogue.arch}"
            if (recorded := self._recorded(name)) is None:
                return f"{name.removesuffix('[c]')} was not collected"
            return f"{name} is {'empty' if np.isnan(recorded[self.rows]).all() else '0'}"
        if any(np.isnan(self._mean(name)).any() for name in self.inputs(formula)):
            return "a channel's column is empty or missing"
        zeros = [name for name in self.inputs(formula) if not self._mean(name).any()]
        if zeros:
            return f"it divides by zero, as {zeros[-1].removesuffix('[c]')} is 0"
        is_patchy = any(self._gaps[name] is not None for name in self.inputs(formula))
        return "no dispatch has all its counters" if is_patchy else "it divides by zero"

    def figure(self, metric: Metric, in_detail: bool = True) -> Figure:
        """The detail is how it varies over the dispatches, which takes far longer by channel."""
        unit = re.sub(rf"/{DIVISOR}$", f"/{self.per}", metric.unit)
        peak = self.value(metric.peak) if metric.peak else 100.0 if unit == "%" else None
        blank = Figure(metric.name, unit, None, peak=peak, meaning=metric.meaning)
        if not metric.is_counted:
            return blank._replace(reason=f"{self.catalogue.arch} has no counters for it")
        formula, values = metric.formula, self.by_channel(metric.formula)
        terms = [*self.catalogue.terms_in(formula)]
        terms += [DIVISOR] * (DIVISOR in self.catalogue.inputs(formula))
        value = finite(_known_mean(values[:, None])[0, 0])
        figure = blank._replace(
            value=value,
            reason=self.why_unknown(formula) if value is None else None,
            formula=formula,
            terms={name: self._terms[name] for name in terms},
            inputs={name: finite(self._mean(name).mean()) for name in self.inputs(formula)},
        )
        if len(values) == 1:
            return _detailed(figure, self.each(formula)[:, 0]) if in_detail else figure
        channels = [Figure(str(at), unit, finite(each)) for at, each in enumerate(values)]
        if in_detail:
            channels = [*map(_detailed, channels, np.ascontiguousarray(self.each(formula).T))]
        return _detailed(figure, values)._replace(channels=channels)

    def table(self, number: str, in_detail: bool = True) -> Table:
        section = self.catalogue.sections[number]
        rows = [self.figure(each, in_detail) for each in section.metrics.values()]
        if section.is_rounded and self.method.aggregate == "mean":
            rows = [each._replace(value=each.value and float(round(each.value))) for each in rows]
        return Table(number, section.title.replace(f"per {DIVISOR})", f"per {self.per})"), rows)

    @cached_property
    def tables(self) -> list[Table]:
        return [*map(self.table, self.catalogue.sections)]

    def counters(self) -> Table:
        """As recorded, for a dispatch."""
        rows = []
        for name in sorted(self.workload.counters):
            counts = self.as_recorded(name)
            block = _BLOCKS.get(name.rpartition(".")[2].partition("_")[0])
            meaning = f"Counted by {block}." if block else "Recorded with the dispatch."
            meaning += " The mean of the channels." * name.endswith("[c]")
            means = _known_mean(counts)[0]
            value = finite(_known_mean(means[:, None])[0, 0])
            reason = "its column is empty" if value is None else None
            figure = Figure(name, "ns" * (name == TIME), value, reason=reason, meaning=meaning)
            if len(means) > 1:
                channels = [Figure(str(at), "", finite(each)) for at, each in enumerate(means)]
                figure = _detailed(figure, means)._replace(channels=channels)
            rows.append(_detailed(figure, counts[:, 0]) if len(means) == 1 else figure)
        return Table("raw", "Every counter", rows)


def _known_mean(counts: Counts) -> Column:
    """Of each column, over the rows that have a value."""
    mean: Column = counts.mean(axis=0, dtype=np.float64, keepdims=True)
    if not np.isnan(mean).any():
        return mean
    is_known = ~np.isnan(counts)
    with np.errstate(invalid="ignore"):
        sums = counts.sum(axis=0, dtype=np.float64, where=is_known, keepdims=True)
        return np.asarray(sums / is_known.sum(axis=0))


def _detailed(figure: Figure, values: Counts) -> Figure:
    known = np.sort(values[~np.isnan(values)].astype(np.float64, copy=False))
    if not known.size:
        return figure
    places = np.array([0.25, 0.5, 0.75]) * (len(known) - 1)
    below, above = known[np.floor(places).astype(int)], known[np.ceil(places).astype(int)]
    q1, median, q3 = (below + (above - below) * (places % 1)).tolist()
    spread = Spread(q1, median, q3, finite(known.std(ddof=1)) if len(known) > 1 else None)
    return figure._replace(min=float(known[0]), max=float(known[-1]), spread=spread)
