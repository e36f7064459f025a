"""Kernels, copies, operators, ranges and Python lines, each ranked by GPU time."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tui.engine.cpp.labels import distinct, label_of
from tui.engine.cpp.names import demangle, short_name
from tui.engine.model.trace import NONE, Event, Host, Ints, Mask
from tui.engine.traces.intervals import sums_by
from tui.engine.traces.parts import Part, places_by


@dataclass(frozen=True)
class Ranked:
    name: str
    count: int  # of launches; of an operator or a range, the calls that launched something
    gpu_ns: int  # a plain sum, over all the GPUs chosen
    example: Event  # the costliest one
    example_ns: int
    bytes: int = 0


def kernel_label(name: str) -> str:
    return label_of(short_name(demangle(name.removesuffix(".kd"))))


def kernel_labels(names: Sequence[str]) -> dict[str, str]:
    """Shorten names, so that no two are alike."""
    return dict(zip(names, distinct([*map(kernel_label, names)], names), strict=True))


def _merged(entries: Iterable[Ranked]) -> list[Ranked]:
    found: dict[str, Ranked] = {}
    for entry in entries:
        if old := found.get(entry.name):
            best = max(old, entry, key=lambda one: one.example_ns)
            sums = old.count + entry.count, old.gpu_ns + entry.gpu_ns
            entry = Ranked(old.name, *sums, best.example, best.example_ns, old.bytes + entry.bytes)
        found[entry.name] = entry
    return sorted(found.values(), key=lambda entry: (-entry.gpu_ns, entry.name))


def _entries(
    keys: Ints, times: Ints, name_of: Callable[[int], str], event_of: Callable[[int], Event]
) -> Iterator[Ranked]:
    for key, count, total, place in zip(*(c.tolist() for c in sums_by(keys, times)), strict=True):
        if key != NONE:
            yield Ranked(name_of(key), count, total, event_of(place), int(times[place]))


def activities(part: Part, chosen: Mask) -> list[Ranked]:
    """Rank the chosen activities by their names."""
    keys = np.where(chosen, part.name, NONE)
    distinct_keys, _, sizes, _ = sums_by(keys, part.trace.activities.bytes[part.rows])
    entries = _entries(keys, part.duration, part.trace.names.__getitem__, part.event)
    moved = sizes[distinct_keys != NONE].tolist()
    return _merged(
        Ranked(e.name, e.count, e.gpu_ns, e.example, e.example_ns, size)
        for e, size in zip(entries, moved, strict=True)
    )


def kernels(parts: Sequence[Part]) -> list[Ranked]:
    return _merged(entry for part in parts for entry in activities(part, part.is_kernel))


def copies(parts: Sequence[Part]) -> list[Ranked]:
    return _merged(entry for part in parts for entry in activities(part, ~part.is_kernel))


def exposed_ns(parts: Sequence[Part]) -> Counter[str]:
    """Add up each name's part of the split of time."""
    totals = Counter[str]()
    for part in parts:
        sums = np.bincount(part.name, part.exposed)
        totals.update({part.trace.names[n]: int(sums[n]) for n in np.flatnonzero(sums).tolist()})
    return totals


def all_activities(parts: Sequence[Part]) -> list[Ranked]:
    every = ((part, np.ones(len(part.rows), bool)) for part in parts)
    return _merged(entry for part, chosen in every for entry in activities(part, chosen))


def joined_by_trace(parts: Sequence[Part]) -> list[Part]:
    """Join a trace's GPUs, as one call may launch on several. The result has no one device."""
    rows: dict[int, list[Part]] = {}
    for part in parts:
        rows.setdefault(id(part.links), []).append(part)
    return [
        Part(some[0].links, NONE, np.sort(np.concatenate([part.rows for part in some])))
        if some[1:]
        else some[0]
        for some in rows.values()
    ]


def _of_host(part: Part, rows: Ints, times: Ints) -> Iterator[Ranked]:
    trace = part.trace
    return _entries(
        trace.host.name[rows],
        times,
        trace.names.__getitem__,
        lambda place: Event(trace, False, int(rows[place])),
    )


def operators(parts: Sequence[Part]) -> list[Ranked]:
    """Count an operator's own kernels: no copies, and none of its children's."""
    entries: list[Ranked] = []
    for part in joined_by_trace(parts):
        operator = part.links.operator[part.rows]
        own = part.is_kernel & (operator != NONE)
        rows, _, times, _ = sums_by(operator[own], part.duration[own])
        entries += _of_host(part, rows, times)
    return _merged(entries)


def no_operator_ns(parts: Sequence[Part]) -> int:
    return sum(
        int(part.duration[part.is_kernel & (part.links.operator[part.rows] == NONE)].sum())
        for part in parts
    )


def ranges(parts: Sequence[Part]) -> list[Ranked]:
    """Count all that is launched inside a range on its thread, copies too."""
    return _merged(entry for part in joined_by_trace(parts) for entry in _ranges(part))


def _ranges(part: Part) -> Iterator[Ranked]:
    links, host = part.links, part.trace.host
    known = np.flatnonzero(part.call != NONE)
    for thread, places in places_by(host.thread[part.call[known]]):
        if (group := links.groups.get((thread, Host.RANGE))) is None:
            continue
        own = known[places][np.argsort(part.call[known[places]], kind="stable")]
        launched, sums = host.start[part.call[own]], np.append(0, np.cumsum(part.duration[own]))
        rows = np.arange(group.start, group.stop)
        first, last = (np.searchsorted(launched, edge[rows]) for edge in (host.start, host.end))
        chosen = (last > first) & ~_is_inside_namesake(part, rows)
        yield from _of_host(part, rows[chosen], (sums[last] - sums[first])[chosen])


def _is_inside_namesake(part: Part, rows: Ints) -> Mask:
    name, links = part.trace.host.name, part.links
    outer = links.climb(links.parent[rows], lambda outer, own: name[outer] != name[rows[own]])
    return np.asarray(outer != NONE)


def lines(parts: Sequence[Part]) -> list[Ranked]:
    return _merged(
        entry
        for part in parts
        for entry in _entries(
            part.links.lines_of(part.call), part.duration, part.links.line_text, part.event
        )
    )
