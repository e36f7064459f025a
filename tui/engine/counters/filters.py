"""Filters on launches (by GPU, by id or as a kernel's n-th), and kernels ranked by time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.base.errors import InputError
from tui.engine.base.formulas import Column
from tui.engine.model import Kernel
from tui.engine.model.launches import Launches, Profile

_RANGE = re.compile(r"([@#]?)(?:(\d{1,9})(?:[-:](\d{1,9}))?|([<>])(=?)(\d{1,9}))")


class Ids(NamedTuple):
    """With neither ids nor ranges, any launch passes."""

    ids: Sequence[int] = ()
    ranges: Sequence[tuple[bool, int, float]] = ()  # whether it is of places, and its ends

    def passed(self, numbers: Column) -> NDArray[np.bool_]:
        """The numbers are in the order of a kernel's launches, whose places `@` counts from 1."""
        if not (self.ids or self.ranges):
            return np.ones(len(numbers), np.bool_)
        passes, places = np.isin(numbers, self.ids), np.arange(1, len(numbers) + 1)
        for is_place, low, high in self.ranges:
            tested = places if is_place else numbers
            passes |= (low <= tested) & (tested <= high)
        return passes


def parse_ids(text: str) -> Ids:
    """Parse a list such as `0, 4-7, >20, @2`, or `all`."""
    ids: list[int] = []
    ranges: list[tuple[bool, int, float]] = []
    for word in re.findall(r"[^\s,;]+", re.sub(r"(?<=[-<>=:@#])\s+|\s+(?=[-:])", "", text.lower())):
        if word == "all":
            return Ids()
        match = _RANGE.fullmatch(word)
        if match is None or (match[3] and int(match[3]) < int(match[2])):
            raise InputError(
                f"'{word}' is not an id, a range such as 4-7, a bound such as >20, "
                "or @2 for each kernel's second launch."
            )
        is_place, low, high, side, or_equal, bound = match.groups()
        if side:
            edge = int(bound) + (0 if or_equal else 1 if side == ">" else -1)
            ranges.append((bool(is_place), edge, inf) if side == ">" else (bool(is_place), 0, edge))
        elif is_place or high:
            ranges.append((bool(is_place), int(low), int(high or low)))
        else:
            ids.append(int(low))
    return Ids(ids, ranges)


def parse_gpus(text: str) -> Ids:
    if "@" in text or "#" in text:
        raise InputError(f"'{text}' is not a list of GPU ids, such as 0,2-3.")
    return parse_ids(text)


@dataclass(frozen=True)
class Filter:
    dispatches: str = ""
    gpus: str = ""
    top: int | None = None  # it shortens lists, and changes no figure


class Timed(NamedTuple):
    kernel: Kernel
    launches: Launches


def select(kernels: Sequence[Kernel], wanted: Filter) -> list[Timed]:
    """Rank the kernels by time, leaving out those with no launch that passes the filter."""
    ids, gpus = parse_ids(wanted.dispatches), parse_gpus(wanted.gpus)

    def kept(profile: Profile, some: Sequence[int]) -> list[int]:
        rows = np.array(some, np.intp)
        rows = rows[gpus.passed(profile.gpu_ids[rows])]
        rows = rows[np.lexsort((rows, profile.dispatch_ids[rows]))]
        return list(np.sort(rows[ids.passed(profile.dispatch_ids[rows])]).tolist())

    chosen = []
    for kernel, launches in ((kernel, kernel.launches) for kernel in kernels if kernel.launches):
        if wanted.dispatches or wanted.gpus:
            parts = ((profile, kept(profile, rows)) for profile, rows in launches.parts)
            launches = Launches(tuple(part for part in parts if part[1]))
        chosen += [Timed(kernel, launches)] if launches else []
    return sorted(chosen, key=lambda timed: -(timed.launches.total_ns or 0))


def why_none(kernels: Sequence[Kernel], wanted: Filter) -> str:
    profiled = [kernel.launches for kernel in kernels if kernel.launches]
    dispatches = [each for launches in profiled for each in launches.dispatches]
    ids, gpus = [each.id for each in dispatches], sorted({each.gpu or 0 for each in dispatches})
    asked = [f"id {wanted.dispatches}"] if wanted.dispatches else []
    if wanted.gpus:
        asked.append(f"GPU {wanted.gpus}")
    there = []
    if ids:
        there.append(f"Ids go from {min(ids)} to {max(ids)}, on GPU {', '.join(map(str, gpus))}.")
    if ids and re.search("[@#]", wanted.dispatches):
        there.append(f"A kernel's launches count from @1 to @{max(map(len, profiled))} at most.")
    return " ".join([f"No launch has {' and '.join(asked)}.", *there])
