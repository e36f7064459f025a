"""Filters on launches (by GPU, by id or as a kernel's n-th), and kernels ranked by time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.model import Kernel
from tui.engine.model.launches import Launches, Profile

_RANGE = re.compile(r"([@#]?)(?:(\d{1,9})(?:[-:](\d{1,9}))?|([<>])(=?)(\d{1,9}))")


def parse_ids(text: str) -> Callable[[int, int], bool]:
    """Parse a list such as `0, 4-7, >20, @2` into a test. An empty one, or `all`, passes any.

    The test takes an id, and the launch's place among its kernel's, from 1, which `@` is for.
    """
    ids: set[int] = set()
    ranges: list[tuple[bool, int, float]] = []
    for word in re.findall(r"[^\s,;]+", re.sub(r"(?<=[-<>=:@#])\s+|\s+(?=[-:])", "", text.lower())):
        if word == "all":
            return lambda number, place: True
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
            ids.add(int(low))

    def has(number: int, place: int) -> bool:
        return number in ids or any(
            low <= (place if is_place else number) <= high for is_place, low, high in ranges
        )

    return has if ids or ranges else lambda number, place: True


def parse_gpus(text: str) -> Callable[[int, int], bool]:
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
    has_id, has_gpu = parse_ids(wanted.dispatches), parse_gpus(wanted.gpus)

    def kept(profile: Profile, rows: Sequence[int]) -> list[int]:
        gpus = {gpu for gpu in {profile.dispatches[r].gpu for r in rows} if has_gpu(gpu or 0, 0)}
        on_gpus = ((d.id, r) for r in rows if (d := profile.dispatches[r]).gpu in gpus)
        places = enumerate(sorted(on_gpus), 1)
        return sorted(row for place, (number, row) in places if has_id(number, place))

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
