"""The metrics that gpulens names and explains, and words for all the others."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple

import tomli


class Metric(NamedTuple):
    key: str
    name: str
    unit: str
    formula: str  # over counters, and the keys of other metrics
    meaning: str


class Section(NamedTuple):
    id: str
    title: str
    metrics: tuple[Metric, ...]


class Evidence(NamedTuple):
    """What bears on a kind of finding."""

    metrics: list[str]
    stalls: list[str]
    spaces: list[str]


@dataclass(frozen=True)
class Catalogue:
    sections: tuple[Section, ...]
    metrics: dict[str, Metric]
    stalls: dict[str, str]  # what each reason means
    evidence: dict[str, Evidence]  # by rule
    _glossary: dict[str, dict[str, str]]

    @cached_property
    def _meanings(self) -> dict[str, str]:
        own = {e.formula: e.meaning for e in reversed(self.metrics.values()) if e.meaning}
        return self._glossary["counters"] | own

    def explain(self, counter: str) -> str:
        """Its name is a unit, what it counts and how that is summed up, so it can be read."""
        if counter in self._meanings:
            return self._meanings[counter]
        unit, _, rest = counter.removeprefix("derived__").partition("__")
        subject, *suffixes = (rest or unit).split(".")
        words = "_" + subject + "_"
        for short, long in self._glossary["words"].items():
            if short in words:
                words = words.replace(f"_{short}_", f"_{long}_" if long else "_")
        place = self._glossary["units"].get(unit) if rest else None
        summed = (self._glossary["suffixes"].get(each, each.replace("_", " ")) for each in suffixes)
        text = ", ".join([re.sub("_+", " ", words).strip(), *summed])
        return f"{place}: {text}." if place else f"{text[:1].upper()}{text[1:]}."


def _read(name: str) -> dict[str, Any]:
    return tomli.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


@cache
def nvidia() -> Catalogue:
    document, glossary = _read("nvidia.toml"), _read("nvidia_words.toml")
    sections = tuple(
        Section(each["id"], each["title"], tuple(Metric(*row) for row in each["metrics"]))
        for each in document["sections"]
    )
    metrics = {key: Metric(key, key, "", formula, "") for key, formula in document["terms"].items()}
    metrics |= {metric.key: metric for section in sections for metric in section.metrics}
    evidence = {rule: Evidence(**each) for rule, each in document["evidence"].items()}
    return Catalogue(sections, metrics, glossary["stalls"], evidence, glossary)


@cache
def nvidia_names() -> dict[str, dict[str, str]]:
    """Other names of Nsight Compute's counters: `display` in its pages, and `gpuscout`."""
    return _read("nvidia_names.toml")
