"""The rows of a timeline, in each of which no two events overlap."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tui.engine.base.jobs import checkpoint
from tui.engine.model.trace import Event, Host, Ints, Trace
from tui.engine.traces.intervals import Intervals
from tui.engine.traces.parts import Part, places_by

_MOST_LEVELS = 200
_TITLES = {
    Host.STEP: "steps",
    Host.RANGE: "ranges",
    Host.FRAME: "Python",
    Host.OPERATOR: "operators",
    Host.CALL: "API calls",
}
UNIMPORTANT = 1000
"""From this priority on, a track is shown only when asked for."""


@dataclass(frozen=True, eq=False)
class Track:
    trace: Trace
    owner: str  # the GPU or the thread
    title: str
    kind: Host | None  # None on a GPU
    lane: int  # the device or the thread
    level: int
    priority: int  # where rows are short, the lowest are shown; 0 always is
    rows: Ints
    times: Intervals  # on the timeline's clock

    def event(self, place: int) -> Event:
        return Event(self.trace, self.kind is None, int(self.rows[place]))

    @cached_property
    def names(self) -> Ints:
        columns = self.trace.activities if self.kind is None else self.trace.host
        return columns.name[self.rows]

    def nearest(self, time: float) -> int:
        """Find the event at a time, or else the closest."""
        start, end = self.times.start, self.times.end
        after = int(np.searchsorted(start, int(time), "right"))
        is_earlier = after == len(start) or (after and time - end[after - 1] <= start[after] - time)
        return after - 1 if is_earlier else after

    def place_of(self, event: Event, offset: int) -> int | None:
        if event.trace is not self.trace or event.is_on_gpu != (self.kind is None):
            return None
        first, last = (
            int(np.searchsorted(self.times.start, event.start + offset, side))
            for side in ("left", "right")
        )
        found = np.flatnonzero(self.rows[first:last] == event.row)
        return first + int(found[0]) if found.size else None


def _levels(rows: Ints, start: Ints, end: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Peel off the events that start after all before them have ended, level by level."""
    for _ in range(_MOST_LEVELS):
        checkpoint()
        is_free = np.append(True, start[1:] >= np.maximum.accumulate(end)[:-1])
        if is_free.all():
            yield rows, start, end
            return
        yield rows[is_free], start[is_free], end[is_free]
        rows, start, end = rows[~is_free], start[~is_free], end[~is_free]
    yield rows, start, np.minimum(end, np.append(start[1:], end[-1]))


class Timeline:
    """Traces on one clock. Those that do not overlap in time are of other runs or clocks."""

    def __init__(self, parts: Sequence[Part]) -> None:
        links = {part.trace: part.links for part in parts}
        ends = {trace: _end_of(trace) for trace in links}
        first = min(trace.base_ns for trace in links)
        is_one_clock = all(trace.base_ns - first <= max(ends.values()) for trace in links)
        self.offsets = {trace: trace.base_ns - first if is_one_clock else 0 for trace in links}
        self.end = max(max(end + self.offsets[trace] for trace, end in ends.items()), 1)
        self._streams = {(part.trace, part.device): [*self._of_gpu(part)] for part in parts}
        self._threads = [
            track
            for trace in links
            for track in self._of_host([part for part in parts if part.trace is trace], len(links))
        ]
        for track in self.tracks_of(parts):
            _ = track.times.total, track.names  # now, and not at a key

    def tracks_of(self, parts: Sequence[Part]) -> list[Track]:
        """List the streams of these GPUs, and then the threads of their traces."""
        traces = {part.trace for part in parts}
        streams = [track for part in parts for track in self._streams[part.trace, part.device]]
        return [*streams, *(track for track in self._threads if track.trace in traces)]

    def _of_gpu(self, part: Part) -> Iterator[Track]:
        trace, offset = part.trace, self.offsets[part.trace]
        streams = sorted(
            places_by(trace.activities.stream[part.rows]),
            key=lambda stream: -int(part.duration[stream[1]].sum()),
        )
        for number, (stream, own) in enumerate(streams):
            levels = _levels(part.rows[own], part.start[own] + offset, part.end[own] + offset)
            for level, (rows, start, end) in enumerate(levels):
                is_slight = int((end - start).sum()) * 200 < part.split.busy_ns
                priority = 2 if is_slight and (number or level) else 0
                names = part.label, f"stream {stream}"
                yield Track(
                    trace, *names, None, part.device, level, priority, rows, Intervals(start, end)
                )

    def _of_host(self, parts: Sequence[Part], trace_count: int) -> Iterator[Track]:
        trace, links = parts[0].trace, parts[0].links
        host, offset = trace.host, self.offsets[trace]
        launching = {thread for part in parts for thread in part.threads.tolist()}
        prefix = f"{parts[0].label.partition(' GPU ')[0]} " if trace_count > 1 else ""
        stepping = {thread for thread, kind in links.groups if kind is Host.STEP}
        groups = sorted(
            links.groups.items(),
            key=lambda item: (item[0][0] not in stepping, item[0][0] not in launching, item[0]),
        )
        for (thread, kind), group in groups:
            own = np.arange(group.start, group.stop, dtype=np.int32)
            levels = list(_levels(own, host.start[group] + offset, host.end[group] + offset))
            priorities = list(range(len(levels)))
            if kind is Host.FRAME:
                priorities = _frame_priorities([links.users_frames(rows) for rows, _, _ in levels])
            is_bystander = bool(launching) and thread not in launching and kind is not Host.STEP
            for level, (rows, start, end) in enumerate(levels):
                priority = priorities[level] + (UNIMPORTANT if is_bystander else 0)
                names = prefix + trace.threads[thread], _TITLES[kind]
                yield Track(
                    trace, *names, kind, thread, level, priority, rows, Intervals(start, end)
                )


def _frame_priorities(counts: Sequence[int]) -> list[int]:
    """Prefer the levels with most of the user's calls. The outer ones are main() and the like."""
    order = sorted(range(len(counts)), key=lambda level: (-counts[level], -level))
    return [
        1 + order.index(level) + (0 if count > 1 or level == order[0] else UNIMPORTANT)
        for level, count in enumerate(counts)
    ]


def _end_of(trace: Trace) -> int:
    return max(int(columns.end.max(initial=0)) for columns in (trace.activities, trace.host))
