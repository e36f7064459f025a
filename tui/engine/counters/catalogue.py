"""NVIDIA's catalogue: the metrics that gpulens defines, and a glossary for raw counters."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from itertools import starmap
from typing import Any, NamedTuple

import tomli

from tui.engine.model.exports import FROM_SOURCE
from tui.engine.model.metric_definition import MetricDefinition


class Section(NamedTuple):
    id: str
    title: str
    metrics: tuple[MetricDefinition, ...]


class Evidence(NamedTuple):
    """The measurements shown beside one rule's findings."""

    metrics: list[str]
    stalls: list[str]
    spaces: list[str]


@dataclass(frozen=True)
class Catalogue:
    sections: tuple[Section, ...]
    metrics: dict[str, MetricDefinition]
    stalls: dict[str, str]  # what each reason means
    evidence: dict[str, Evidence]  # by rule
    _glossary: dict[str, dict[str, str]]

    @cached_property
    def terms(self) -> dict[str, str]:
        """The formulas by key, since any metric can be used in another's."""
        return {key: metric.formula for key, metric in self.metrics.items()}

    @property
    def advice(self) -> dict[str, str]:
        return self._glossary["advice"]

    @cached_property
    def _meanings(self) -> dict[str, str]:
        metrics = reversed(self.metrics.values())
        own = {metric.formula: metric.meaning for metric in metrics if metric.meaning}
        return self._glossary["counters"] | own

    def explain(self, counter: str) -> str:
        """Spell out a counter's name, which gives a unit, a quantity and a roll-up."""
        if counter in self._meanings:
            return self._meanings[counter]
        if counter.startswith(FROM_SOURCE):
            return "Added up by gpulens from the source page's instructions and their counts."
        unit, _, rest = counter.removeprefix("derived__").partition("__")
        subject, *suffixes = (rest or unit).split(".")
        words = "_" + subject + "_"
        for short, long in self._glossary["words"].items():
            if short in words:
                words = words.replace(f"_{short}_", f"_{long}_" if long else "_")
        place = self._glossary["units"].get(unit) if rest else None
        summed = (self._glossary["suffixes"].get(end, end.replace("_", " ")) for end in suffixes)
        text = ", ".join([re.sub("_+", " ", words).strip(), *summed])
        return f"{place}: {text}." if place else f"{text[:1].upper()}{text[1:]}."


def _read(name: str) -> dict[str, Any]:
    return tomli.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


@cache
def nvidia() -> Catalogue:
    document, glossary = _read("nvidia.toml"), _read("nvidia_words.toml")
    sections = tuple(
        Section(table["id"], table["title"], tuple(starmap(MetricDefinition, table["metrics"])))
        for table in document["sections"]
    )
    metrics = {
        key: MetricDefinition(key, key, "", formula, "")
        for key, formula in document["terms"].items()
    }
    metrics |= {metric.key: metric for section in sections for metric in section.metrics}
    evidence = {rule: Evidence(**lists) for rule, lists in document["evidence"].items()}
    return Catalogue(sections, metrics, glossary["stalls"], evidence, glossary)


@cache
def nvidia_names() -> dict[str, dict[str, str]]:
    """Other names of Nsight Compute's counters: `display` in its pages, and `gpuscout`."""
    return _read("nvidia_names.toml")
