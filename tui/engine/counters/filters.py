"""Choosing launches: by kernel, by id, by GPU, and the kernels that take longest."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from tui.engine.counters.profile import Launches
from tui.engine.errors import InputError
from tui.engine.model import Kernel

_RANGE = re.compile(r"(\d{1,9})(?:[-:](\d{1,9}))?|([<>])(=?)(\d{1,9})")


def parse_ids(text: str) -> Callable[[int | None], bool]:
    """From a list such as `0, 4-7, >20`. Nothing, or `all`, is every one."""
    ranges = []
    for word in re.findall(r"[^\s,;]+", re.sub(r"(?<=[-<>=:])\s+|\s+(?=[-:])", "", text.lower())):
        if word == "all":
            return lambda number: True
        match = _RANGE.fullmatch(word)
        if match is None or (match[2] and int(match[2]) < int(match[1])):
            raise InputError(f"'{word}' is not an id, a range such as 4-7, or a bound such as >20.")
        if match[3]:
            edge = int(match[5]) + (0 if match[4] else 1 if match[3] == ">" else -1)
            ranges.append((edge, inf) if match[3] == ">" else (0, edge))
        else:
            ranges.append((int(match[1]), int(match[2] or match[1])))
    return lambda number: not ranges or any(low <= (number or 0) <= high for low, high in ranges)


@dataclass(frozen=True)
class Filter:
    dispatches: str = ""
    gpus: str = ""
    top: int | None = None


class Timed(NamedTuple):
    kernel: Kernel
    launches: Launches


def select(kernels: Sequence[Kernel], wanted: Filter) -> list[Timed]:
    """The longest first. Kernels with no launch left are left out."""
    has_id, has_gpu = parse_ids(wanted.dispatches), parse_ids(wanted.gpus)
    chosen = []
    for kernel, launches in ((each, each.launches) for each in kernels if each.launches):
        if wanted.dispatches or wanted.gpus:
            parts = (
                (
                    profile,
                    [r for r in rows if has_id((d := profile.dispatches[r]).id) and has_gpu(d.gpu)],
                )
                for profile, rows in launches.parts
            )
            launches = Launches(tuple(part for part in parts if part[1]))
        chosen += [Timed(kernel, launches)] if launches else []
    return sorted(chosen, key=lambda each: -(each.launches.total_ns or 0))[: wanted.top]


def why_none(kernels: Sequence[Kernel], wanted: Filter) -> str:
    dispatches = [
        each for kernel in kernels if kernel.launches for each in kernel.launches.dispatches
    ]
    ids, gpus = [each.id for each in dispatches], sorted({each.gpu or 0 for each in dispatches})
    asked = [f"id {wanted.dispatches}"] * bool(wanted.dispatches) + [f"GPU {wanted.gpus}"] * bool(
        wanted.gpus
    )
    there = (
        f"Ids go from {min(ids)} to {max(ids)}, on GPU {', '.join(map(str, gpus))}." if ids else ""
    )
    return f"No launch has {' and '.join(asked)}. {there}".strip()
