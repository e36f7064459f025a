"""A timeline's rows, drawn in time that grows with the width and not with the events."""

from collections.abc import Callable
from functools import lru_cache
from itertools import groupby
from math import ceil, floor, log10
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from tui.engine.base.words import printable, shortened
from tui.engine.model.trace import Event, Host, Ints, Work
from tui.engine.traces.links import spelled_frame
from tui.engine.traces.parts import COMMUNICATION
from tui.engine.traces.tracks import Track
from tui.views.spans import Span

FILLED = "filled "
"""Before a role: that colour is the background."""
_HEIGHTS = "▁▂▃▄▅▆▇█"
_HOST_ROLES = {
    Host.STEP: "dim",
    Host.RANGE: "number",
    Host.FRAME: "dim",
    Host.OPERATOR: "info",
    Host.CALL: "warning",
}
_UNITS = ((10**9, "s"), (10**6, "ms"), (10**3, "us"), (1, "ns"))


class Window(NamedTuple):
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    def column(self, time: float, width: int) -> int:
        return floor((time - self.start) * width / self.length)


def _activity_role(event: Event) -> str:
    kind = int(event.columns.kind[event.row])
    return (
        "info" if kind > Work.GRAPH else "warning" if COMMUNICATION.search(event.name) else "good"
    )


def event_label(event: Event, kernel_label: Callable[[str], str]) -> str:
    if event.is_kernel:
        return kernel_label(event.name)
    if not event.is_on_gpu and event.trace.host.kind[event.row] == Host.FRAME:
        return spelled_frame(event.name)
    return event.name


def ruler(window: Window, width: int, cursor: float | None) -> list[Span]:
    least = window.length * (11 if window.end < 1000 * window.length else 16) / width
    power = 10 ** max(floor(log10(least)), 0)
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    scale, unit = next((pair for pair in _UNITS if window.end >= pair[0]), _UNITS[-1])
    decimals = max(ceil(log10(scale / step) - 1e-9), 0)
    cells = [" "] * width
    for tick in range(-(-window.start // step) * step, window.end, step):
        text, at = f"▏{tick / scale:.{decimals}f} {unit}", window.column(tick, width)
        if at + len(text) <= width:
            cells[at : at + len(text)] = text
    line = "".join(cells)
    if cursor is None or not 0 <= (at := window.column(cursor, width)) < width:
        return [(line, "dim")]
    first, last = line.rfind("▏", 0, at + 1), line.find("  ", at)
    if line[at] != " " or line[at + 1 : at + 2].isalpha():  # half a number would be misread
        first = max(first, 0)
        last = min(n for n in (last, line.find("▏", at + 1), width) if n > 0)
        line = line[:first] + " " * (last - first) + line[last:]
    return [(line[:at], "dim"), ("▼", "strong"), (line[at + 1 :], "dim")]


def track_spans(
    track: Track,
    window: Window,
    width: int,
    selected: int | None,
    matches: Ints | None,
    kernel_label: Callable[[str], str],
) -> list[Span]:
    """Draw an event of two cells or more with its name. Elsewhere, height shows how busy it is.

    `matches` are the places of the events that a search found.
    """
    start, end = track.times.start, track.times.end
    edges = window.start + np.rint(np.arange(width + 1) * (window.length / width)).astype(np.int64)
    busy = np.diff(track.times.before(edges)) / np.maximum(np.diff(edges), 1)
    begun = np.searchsorted(start, edges)
    middles = (edges[:-1] + edges[1:]) // 2
    last = (np.searchsorted(start, middles, "right") - 1).clip(min=0)
    is_covered = (start[last] <= middles) & (middles < end[last])
    owner = np.where(is_covered & (end[last] - start[last] >= 2 * window.length / width), last, -1)
    typical = np.where(is_covered, last, (begun[1:] - 1).clip(min=0)).tolist()
    is_used = ((busy > 0) | (np.diff(begun) > 0)).tolist()
    heights = np.minimum(busy * 8, 7).astype(int).tolist()
    found = [False] * width
    if matches is not None and matches.size:
        found = (np.diff(np.searchsorted(matches, begun)) > 0).tolist()
    marked = -1
    if selected is not None and selected not in owner and end[selected] >= window.start:
        marked = max(window.column((start[selected] + end[selected]) / 2, width), 0)
        owner[marked : marked + 1] = -1
    roles: dict[int, str] = {}

    def role(place: int) -> str:
        if track.kind is not None:
            return _HOST_ROLES[track.kind]
        name = int(track.names[place])
        return roles.get(name) or roles.setdefault(name, _activity_role(track.event(place)))

    spans: list[Span] = []
    for place, run in groupby(range(width), owner.tolist().__getitem__):
        cells = list(run)
        if place >= 0:
            is_found = matches is not None and _holds(matches, place)
            edge = "▏" if start[place] >= window.start else "◂"
            edge = "◆" if place == selected else "*" if is_found else edge
            text = _labelled(edge, event_label(track.event(place), kernel_label), len(cells))
            own = "strong" if place == selected else "error" if is_found else role(place)
            spans.append((text, FILLED + own))
            continue
        for cell in cells:
            if cell == marked:
                spans.append(("◆", "match"))
            elif found[cell]:
                spans.append(("*", FILLED + "error"))
            elif is_used[cell]:
                spans.append((_HEIGHTS[heights[cell]], role(typical[cell])))
            else:
                spans.append((" ", ""))
    # A span costs more to draw than a cell does.
    runs = groupby(spans, itemgetter(1))
    return [("".join(map(itemgetter(0), run)), role) for role, run in runs]


def _holds(places: Ints, place: int) -> bool:
    at = int(np.searchsorted(places, place))
    return at < len(places) and bool(places[at] == place)


@lru_cache(maxsize=4096)
def _labelled(edge: str, name: str, width: int) -> str:
    # A letter of two cells would shift all that follows.
    name = printable(name[:200]).removeprefix("aten::")
    name = "".join(char if " " <= char < "\u0300" or char == "…" else "?" for char in name)
    text = f"{edge}{shortened(name, width - 1)} " if width > 3 else edge
    return text.ljust(width, "─")[:width]
