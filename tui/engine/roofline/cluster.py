"""Results from many nodes: how far they spread, and which are slow."""

from collections.abc import Iterable
from statistics import median_high
from typing import NamedTuple

from tui.engine.model.roofline import Roofline

SLOW_SHARE = 0.9  # of the median


class Spread(NamedTuple):
    """One roof's values on devices of one kind that were measured alike."""

    device: str
    name: str
    unit: str
    values: dict[str, float]  # by node, slowest first

    @property
    def median(self) -> float:
        return median_high(self.values.values())  # of two nodes, the faster is the standard

    @property
    def slow(self) -> dict[str, float]:
        return {node: each for node, each in self.values.items() if each < SLOW_SHARE * self.median}


def node_of(result: Roofline) -> str:
    rank = "" if result.rank is None else f" rank {result.rank}"
    return f"{result.host}{rank}{f' {result.address}' if result.kind == 'gpu' else ''}"


def spreads(results: Iterable[Roofline]) -> list[Spread]:
    """Group each roof across nodes, taking the newest run on each."""
    groups: dict[tuple[object, ...], Spread] = {}
    for result in sorted(results, key=lambda each: each.time or ""):
        if result.source != "measured" or result.kind == "mixer":
            continue
        team = max((each.threads or 0 for each in result.ceilings), default=0)
        for each in result.ceilings:
            if result.kind == "gpu" or each.threads == team:
                name = f"{each.name} {each.pattern or ''}".strip()
                key = (result.device, result.loop, result.kind == "cpu" and team, name)
                group = groups.setdefault(key, Spread(result.device, name, each.unit, {}))
                group.values[node_of(result)] = each.value
    return [
        each._replace(values=dict(sorted(each.values.items(), key=lambda item: item[1])))
        for each in groups.values()
        if len(each.values) > 1
    ]


def missing_ranks(results: Iterable[Roofline]) -> list[int]:
    ranked = [each for each in results if each.ranks]
    counts = {each.ranks or 0 for each in ranked}
    if len(counts) != 1 or len(ranked) < 2:  # several jobs, or one rank's file opened alone
        return []
    return sorted(set(range(min(counts.pop(), 1 << 20))) - {each.rank for each in ranked})
