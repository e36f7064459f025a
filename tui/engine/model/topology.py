"""A GPU's memories as a microbenchmark found them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Level(NamedTuple):
    name: str
    size_bytes: int | None
    latency_cycles: float | None
    is_at_least: bool  # the benchmark did not reach its end
    facts: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Topology:
    name: str
    levels: tuple[Level, ...]
    facts: Mapping[str, str]

    def level(self, name: str) -> Level | None:
        return next((each for each in self.levels if each.name.lower() == name.lower()), None)

    def is_of(self, device: str) -> bool:
        return _words(self.name) == _words(device)


def _words(name: str) -> list[str]:
    return [
        each for each in re.findall(r"[a-z0-9]+", name.lower()) if each not in ("nvidia", "amd")
    ]


def topology_for(device: str | None, opened: Sequence[Topology]) -> Topology | None:
    """The device's own, or else the one opened last."""
    own = [each for each in opened if device and each.is_of(device)]
    return next(reversed(own or opened), None)
