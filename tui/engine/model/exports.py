"""The pages that a profiler exports of one report."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tui.engine.base.formulas import Column
from tui.engine.model.code import Location
from tui.engine.model.launches import Profile
from tui.engine.model.measured import Executed, Samples

SAMPLES, WARPS, THREADS = "samples", "warps", "threads"  # among the figures of a source page
FROM_SOURCE = "source."  # starts the names of the counters that are added up from one
_MOST_KEPT_APART = 32  # launches of one kernel


@dataclass(eq=False)
class ProfiledCode:
    """One kernel's instructions, with the counts of all its launches added up."""

    name: str
    offsets: list[int]
    texts: list[str]
    start: int  # the address of the first
    figures: dict[str, Column]
    lines: dict[int, tuple[Location, ...]] = field(default_factory=dict)  # by offset
    launches: int = 1
    apart: list[dict[str, Column]] = field(default_factory=list)  # the first launches' own figures
    flops: list[dict[str, float]] = field(default_factory=list)  # of each launch, by precision

    def keep_apart(self, later: "ProfiledCode") -> None:
        """Note another launch's figures, before they are added to these."""
        self.apart = self.apart or [dict(self.figures)]
        if len(self.apart) < _MOST_KEPT_APART:
            self.apart.append(later.figures)

    def of_launch(self, number: int) -> "ProfiledCode | None":
        if self.launches == 1:
            return self
        return replace(self, figures=self.apart[number]) if number < len(self.apart) else None

    @property
    def samples(self) -> Samples | None:
        stalls = {
            name.removeprefix("stall "): each
            for name, each in self.figures.items()
            if name.startswith("stall ")
        }
        if SAMPLES in self.figures:  # some versions have no column for a reason or two
            stalls["other"] = np.maximum(self.figures[SAMPLES] - sum(stalls.values()), 0)
        samples: dict[int, dict[str, int]] = {}
        for reason, counts in stalls.items():
            for index in np.flatnonzero(counts > 0):
                samples.setdefault(self.offsets[index], {})[reason] = int(counts[index])
        return samples if stalls else None

    @property
    def executed(self) -> dict[int, Executed] | None:
        if WARPS not in self.figures:
            return None
        absent = [None] * len(self.offsets)
        kinds = ("global", "shared", "local")
        of = {
            name: [int(each) for each in self.figures[name]] if name in self.figures else absent
            for name in (WARPS, THREADS, "tags", *kinds, *(f"{kind} ideal" for kind in kinds))
        }
        found = {}
        for index, offset in enumerate(self.offsets):
            traffic = {
                space: (of[space][index] or 0, of[f"{space} ideal"][index])
                for space in kinds
                if of[space][index]
            }
            warps, tags = of[WARPS][index] or 0, of["tags"][index] or 0
            found[offset] = Executed(warps, of[THREADS][index], traffic, tags)
        return found


@dataclass
class SourcePage:
    kernels: list[ProfiledCode]
    sources: dict[str, dict[int, str]]  # the lines that it quotes, by file
    has_lines: bool


@dataclass(frozen=True, eq=False)
class Export:
    path: Path
    profile: Profile | None = None
    page: SourcePage | None = None
