"""Metrics computed from the counters of some launches: the interface, and what vendors share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from tui.engine.base import formulas
from tui.engine.base.formulas import Column
from tui.engine.counters.figures import DIVISOR, Doubt, Figure, Method, Table, Verdict, finite
from tui.engine.model.launches import Launches
from tui.engine.model.metric_definition import MetricDefinition
from tui.engine.model.workload import Counts


class Divisor(NamedTuple):
    """A normalization's denominator."""

    formula: str
    unit: str


class CounterSheet(ABC):
    """Evaluates formulas on arrays with a row per launch and a column per channel.

    Every formula is a ratio of sums of counters. On the counters' means it therefore gives sums
    over sums, and for a count with no divisor, the mean per launch.
    """

    DIVISORS: ClassVar[Mapping[str, Divisor]]  # by normalization

    def __init__(self, launches: Launches, method: Method | None, terms: Mapping[str, str]) -> None:
        self.launches, self.method = launches, method or Method()
        self._divisor, self.per = self.DIVISORS[self.method.normalization]
        self._terms = {**terms, DIVISOR: self._divisor}
        self._count = len(launches)
        self._inputs: dict[str, tuple[str, ...]] = {}
        self._columns: dict[str, Column] = {}
        self._means: dict[str, Column] = {}

    @property
    @abstractmethod
    def metrics(self) -> Mapping[str, MetricDefinition]:
        """The catalogue's metrics by key. A key that several tables have means the first."""

    @property
    @abstractmethod
    def table_ids(self) -> Collection[str]: ...

    @abstractmethod
    def table(self, table_id: str, in_detail: bool = True) -> Table:
        """The detail is how each row varies over the launches, which is slow by channel."""

    @property
    @abstractmethod
    def every_counter(self) -> Table:
        """The raw counters, as the mean per launch."""

    @property
    @abstractmethod
    def verdict(self) -> Verdict: ...

    @property
    def stalls(self) -> dict[str, float]:
        """The percentage of warps' time by stall reason, where the profiler records that."""
        return {}

    @property
    def doubts(self) -> Sequence[Doubt]:
        """The counters that cannot be true."""
        return ()

    @abstractmethod
    def _input(self, name: str) -> Counts:
        """Look up a name that is not a term. NaN is not recorded."""

    @abstractmethod
    def _normalized(self, metric: MetricDefinition) -> tuple[str, str]:
        """Return its formula and unit under this sheet's normalization."""

    @abstractmethod
    def _explained(self, figure: Figure, metric: MetricDefinition) -> Figure:
        """Add the formula and its inputs, and the reason if there is no value."""

    @cached_property
    def tables(self) -> list[Table]:
        return [*map(self.table, self.table_ids)]

    def figure(self, key: str) -> Figure:
        return self._figure(self.metrics[key])

    def value(self, formula: str) -> float | None:
        """Aggregate a formula or a metric's key over the launches, and over its channels."""
        return _mean_of_channels(self.by_channel(formula))

    def trusted_value(self, formula: str) -> float | None:
        return None if self.doubt_on(formula) else self.value(formula)

    def doubt_on(self, formula: str) -> Doubt | None:
        inputs = set(self.inputs(formula) if self.doubts else ())
        return next((doubt for doubt in self.doubts if not inputs.isdisjoint(doubt.inputs)), None)

    def inputs(self, formula: str) -> tuple[str, ...]:
        """List the counters and system values that a formula comes down to."""
        if formula not in self._inputs:
            leaves = (
                leaf
                for name in formulas.names_in(formula)
                for leaf in (self.inputs(self._terms[name]) if name in self._terms else [name])
            )
            self._inputs[formula] = tuple(dict.fromkeys(leaves))
        return self._inputs[formula]

    def by_channel(self, formula: str) -> Column:
        is_mean = self.method.aggregate == "mean"
        rows = known_mean(self.per_launch(formula)) if is_mean else self._total(formula)
        values: Column = rows[0]
        return values

    def per_launch(self, formula: str) -> Column:
        values = np.atleast_2d(formulas.evaluate(formula, self._column))
        return np.broadcast_to(values, (self._count, values.shape[1]))

    def _column(self, name: str) -> Column:
        if (column := self._columns.get(name)) is None:
            column = (
                formulas.evaluate(self._terms[name], self._column)
                if name in self._terms
                else self._input(name).astype(np.float64, copy=False)
            )
            if column.size <= self._count:  # arrays by channel are too large to keep
                self._columns[name] = column
        return column

    def _average(self, name: str, counts: Counts) -> Column:
        return known_mean(counts)

    def _mean(self, name: str) -> Column:
        if name not in self._means:
            self._means[name] = (
                formulas.evaluate(self._terms[name], self._mean)
                if name in self._terms
                else self._average(name, self._input(name))
            )
        return self._means[name]

    def _total(self, formula: str) -> Column:
        return np.atleast_2d(formulas.evaluate(formula, self._mean))

    def _figure(self, metric: MetricDefinition, in_detail: bool = True) -> Figure:
        formula, unit = self._normalized(metric)
        peak = self.value(metric.peak) if metric.peak else 100.0 if unit == "%" else None
        figure = Figure(metric.key, metric.name, unit, None, peak=peak, meaning=metric.meaning)
        if metric.is_counted:
            per_launch = self.per_launch(formula) if in_detail else None
            figure = self._filled(figure, self.by_channel(formula), per_launch)
        if figure.value is not None and (doubt := self.doubt_on(formula)):
            figure = figure._replace(doubt=doubt.message)
        return self._explained(figure, metric)

    def _counter_figure(
        self, name: str, unit: str, counts: Counts, meaning: str, why_empty: str
    ) -> Figure:
        is_mean = self.method.aggregate == "mean"
        means = (known_mean(counts) if is_mean else self._average(name, counts))[0]
        blank = Figure(name, name, unit, None, peak=100.0 if unit == "%" else None, meaning=meaning)
        figure = self._filled(blank, means, counts if len(means) == 1 else None)
        return figure._replace(reason=why_empty) if figure.value is None else figure

    def _filled(self, blank: Figure, by_channel: Column, per_launch: Counts | None) -> Figure:
        figure = blank._replace(value=_mean_of_channels(by_channel))
        if len(by_channel) == 1:
            return figure if per_launch is None else self._with_range(figure, per_launch[:, 0])
        channels = [
            Figure(str(channel), str(channel), figure.unit, finite(value))
            for channel, value in enumerate(by_channel)
        ]
        if per_launch is not None:
            channels = [*map(self._with_range, channels, np.ascontiguousarray(per_launch.T))]
        return self._with_range(figure, by_channel)._replace(channels=channels)

    def _with_range(self, figure: Figure, values: Counts) -> Figure:
        least, most = (end.reduce(values, initial=np.nan) for end in (np.fmin, np.fmax))
        return figure._replace(min=finite(least), max=finite(most))


def known_mean(counts: Counts) -> Column:
    """Average each column over the rows that have a value."""
    mean: Column = counts.mean(axis=0, dtype=np.float64, keepdims=True)
    if not np.isnan(mean).any():
        return mean
    is_known = ~np.isnan(counts)
    with np.errstate(invalid="ignore"):
        sums = counts.sum(axis=0, dtype=np.float64, where=is_known, keepdims=True)
        return np.asarray(sums / is_known.sum(axis=0))


def _mean_of_channels(values: Column) -> float | None:
    return finite(values[0] if len(values) == 1 else known_mean(values[:, None])[0, 0])
