"""The metrics that apply to one AMD architecture, and the terms that they share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tui.engine.base import formulas
from tui.engine.model.metric_definition import MetricDefinition


class Section(NamedTuple):
    id: str
    title: str
    metrics: dict[str, MetricDefinition]  # by key, which is the name on most architectures
    is_rounded: bool  # to whole numbers, in Omniperf's own way of aggregating


@dataclass(frozen=True, eq=False)
class Catalogue:
    arch: str
    is_known: bool
    terms: Mapping[str, str]
    sections: Mapping[str, Section]

    def terms_in(self, formula: str) -> Iterator[str]:
        for name in filter(self.terms.__contains__, formulas.names_in(formula)):
            yield name
            yield from self.terms_in(self.terms[name])
