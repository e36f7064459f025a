"""What encloses what on a trace's threads, and so which operator, line and step made a launch."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from tui.engine.model import Location
from tui.engine.model.trace import NONE, Event, Host, Ints, Mask, Trace

_FRAME = re.compile(r"(.+)\((\d{1,9})\): (.*)", re.DOTALL)
_PLUMBING = re.compile(r"(?:^|/)(?:torch|triton)/|^<(?!string|stdin|ipy)|(?:^|/)contextlib\.py")


def frame_location(frame: str) -> Location | None:
    match = _FRAME.fullmatch(frame)
    return Location(match[1], int(match[2])) if match else None


def spelled_frame(frame: str) -> str:
    match = _FRAME.fullmatch(frame)
    return f"{match[1].rpartition('/')[2]}:{match[2]} in {match[3]}" if match else frame


def _is_users(frame: str) -> bool:
    return bool(_FRAME.fullmatch(frame)) and not _PLUMBING.search(frame)


def at(column: Ints, rows: Ints) -> Ints:
    """Look rows up, of which some may be NONE."""
    return np.where(rows == NONE, NONE, column[rows]) if column.size else np.full_like(rows, NONE)


class Links:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.host = trace, trace.host
        self._marks: dict[re.Pattern[str], Mask] = {}
        self._lines = dict[str, int]()

    def named(self, pattern: re.Pattern[str]) -> Mask:
        """Mark the names that match."""
        if pattern not in self._marks:
            found = map(bool, map(pattern.search, self.trace.names))
            self._marks[pattern] = np.fromiter(found, bool)
        return self._marks[pattern]

    @cached_property
    def groups(self) -> dict[tuple[int, Host], slice]:
        """The rows of each thread and kind."""
        thread, kind = self.host.thread, self.host.kind
        changes = np.flatnonzero((thread[1:] != thread[:-1]) | (kind[1:] != kind[:-1])) + 1
        edges = [0, *changes.tolist(), len(thread)] if thread.size else [0]
        return {
            (int(thread[first]), Host(int(kind[first]))): slice(first, last)
            for first, last in pairwise(edges)
        }

    def rows_of(self, kind: Host) -> Ints:
        return np.flatnonzero(self.host.kind == kind)

    @cached_property
    def parent(self) -> Ints:
        """The event of its own kind that each lies in: the last before it to end no sooner."""
        end = self.host.end
        parent = np.arange(-1, len(end) - 1, dtype=np.int32)
        parent[[rows.start for rows in self.groups.values()]] = NONE
        pending = np.flatnonzero(parent != NONE)
        while (pending := pending[end[parent[pending]] < end[pending]]).size:
            parent[pending] = parent[parent[pending]]  # all jump at once, so the reach doubles
            pending = pending[parent[pending] != NONE]
        return parent

    def climb(self, rows: Ints, goes_on: Callable[[Ints, Ints], Mask]) -> Ints:
        """Move outwards from each row while `goes_on(rows, their places)` holds."""
        rows = rows.copy()
        pending = np.flatnonzero(rows != NONE)
        while (pending := pending[goes_on(rows[pending], pending)]).size:
            rows[pending] = self.parent[rows[pending]]
            pending = pending[rows[pending] != NONE]
        return rows

    def innermost(self, kind: Host, threads: Ints, times: Ints) -> Ints:
        found = np.full(len(times), NONE, np.int32)
        for thread in np.unique(threads).tolist():
            if rows := self.groups.get((thread, kind)):
                own = np.flatnonzero(threads == thread)
                begun = np.searchsorted(self.host.start[rows], times[own], "right")
                found[own] = np.where(begun > 0, rows.start + begun - 1, NONE)
        return self.climb(found, lambda rows, places: self.host.end[rows] <= times[places])

    def around(self, kind: Host, rows: Ints) -> Ints:
        """Find the innermost event of a kind that each host event starts in."""
        return self.innermost(kind, at(self.host.thread, rows), at(self.host.start, rows))

    def outwards(self, row: int) -> Iterator[int]:
        while row != NONE:
            yield row
            row = int(self.parent[row])

    @cached_property
    def operator(self) -> Ints:
        """Of each activity."""
        return self.around(Host.OPERATOR, self.trace.activities.call)

    @cached_property
    def steps(self) -> dict[int, Event]:
        rows = self.rows_of(Host.STEP)
        events = (Event(self.trace, False, row) for row in rows.tolist())
        return dict(sorted({int(e.name.partition("#")[2]): e for e in events}.items()))

    @cached_property
    def step(self) -> Ints:
        """Of each activity: the step in which its call starts, on any thread."""
        call, rows = self.trace.activities.call, self.rows_of(Host.STEP)
        if not rows.size:
            return np.full(len(call), NONE)
        rows = rows[np.argsort(self.host.start[rows], kind="stable")]
        names = (self.trace.names[name] for name in self.host.name[rows].tolist())
        numbers = np.array([int(name.partition("#")[2]) for name in names])
        times = at(self.host.start, call)
        last = np.searchsorted(self.host.start[rows], times, "right") - 1
        is_inside = (call != NONE) & (last >= 0) & (times < self.host.end[rows][last])
        return np.where(is_inside, numbers[last], NONE)

    def lines_of(self, rows: Ints) -> Ints:
        """Find the Python frame behind each host event, as a number for `line_text`.

        That is the innermost frame outside PyTorch. The backward pass has none, and takes its
        forward operator's.
        """
        lines = self._own_lines(rows)
        lacking = np.flatnonzero(lines == NONE)
        forward = self.host.forward
        operators = self.around(Host.OPERATOR, rows[lacking])
        backward = self.climb(operators, lambda rows, _: forward[rows] == NONE)
        lines[lacking] = self._own_lines(at(forward, backward))
        return lines

    def users_frames(self, rows: Ints) -> int:
        """Count the frames among these that are outside PyTorch."""
        return int((self._line_numbers[0][self.host.name[rows]] != NONE).sum())

    def line_text(self, line: int) -> str:
        return self._line_texts[line]

    def _own_lines(self, rows: Ints) -> Ints:
        inner, name = self.around(Host.FRAME, rows), self.host.name
        of_frames, of_stacks = self._line_numbers
        frames = self.climb(inner, lambda rows, _: of_frames[name[rows]] == NONE)
        lines = at(of_frames, at(name, frames))
        if (of_stacks != NONE).any():
            stacked = at(of_stacks, at(self.host.inputs, self.around(Host.OPERATOR, rows)))
            lines = np.where(lines == NONE, stacked, lines)
        return lines

    @cached_property
    def _line_numbers(self) -> tuple[Ints, Ints]:
        """By a frame's name, and by an operator's inputs."""

        def number(frame: str | None) -> int:
            return NONE if frame is None else self._lines.setdefault(frame, len(self._lines))

        of_frames = np.full(len(self.trace.names), NONE)
        for name in np.unique(self.host.name[self.rows_of(Host.FRAME)]).tolist():
            if _is_users(self.trace.names[name]):
                of_frames[name] = number(self.trace.names[name])
        stacks = (inputs.stack.split(";") for inputs in self.trace.inputs)
        of_stacks = [number(next(filter(_is_users, stack), None)) for stack in stacks]
        return of_frames, np.array(of_stacks, int)

    @cached_property
    def _line_texts(self) -> list[str]:
        return list(self._lines)

    def line_of(self, row: int) -> str | None:
        line = int(self.lines_of(np.array([row]))[0])
        return None if line == NONE else self.line_text(line)

    def enclosing(self, kind: Host, row: int) -> list[Event]:
        """List the events of a kind around a host event, innermost first."""
        inner = int(self.around(kind, np.array([row]))[0])
        return [Event(self.trace, False, outer) for outer in self.outwards(inner)]

    def launched_by(self, row: int) -> Ints:
        """Find the activities whose calls start inside a host event."""
        host, call = self.host, self.trace.activities.call
        if host.kind[row] == Host.CALL:
            return np.flatnonzero(call == row)
        start = at(host.start, call)
        is_inside = (call != NONE) & (start >= host.start[row]) & (start < host.end[row])
        if host.kind[row] != Host.STEP:
            is_inside &= at(host.thread, call) == host.thread[row]
        return np.flatnonzero(is_inside)
