"""The metrics that apply to one AMD architecture, and the terms that they share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tui.engine.base import formulas


class Metric(NamedTuple):
    name: str
    unit: str
    formula: str
    meaning: str
    peak: str
    better: str
    is_counted: bool  # whether this architecture has the counters


class Section(NamedTuple):
    id: str
    title: str
    metrics: dict[str, Metric]  # by the name that holds for most architectures
    is_rounded: bool  # to whole numbers, in Omniperf's own way of aggregating


@dataclass(frozen=True, eq=False)
class Catalogue:
    arch: str
    is_known: bool
    terms: Mapping[str, str]
    sections: Mapping[str, Section]
    _inputs: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def inputs(self, formula: str) -> tuple[str, ...]:
        """The counters and sysinfo values that it comes down to, and `N` if it has that."""
        if formula not in self._inputs:
            found = (
                leaf
                for name in formulas.names_in(formula)
                for leaf in (self.inputs(self.terms[name]) if name in self.terms else [name])
            )
            self._inputs[formula] = tuple(dict.fromkeys(found))
        return self._inputs[formula]

    def terms_in(self, formula: str) -> Iterator[str]:
        for name in (each for each in formulas.names_in(formula) if each in self.terms):
            yield name
            yield from self.terms_in(self.terms[name])
