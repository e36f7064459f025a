"""Threads and streams against time, with a cursor on one event."""

from collections.abc import Callable, Sequence

import numpy as np
from rich.style import Style
from textual.binding import Binding

from tui.engine.base.words import shortened
from tui.engine.model.trace import Event, Ints
from tui.engine.traces.tracks import UNIMPORTANT, Timeline, Track
from tui.views.spans import Row, Span
from tui.views.timeline import FILLED, Window, ruler, track_spans
from tui.widgets.headed_list import HeadedList
from tui.widgets.tints import Tint

_SHORTEST_NS = 200


class TimelinePane(HeadedList):
    BINDINGS = [
        Binding("right,l", "along(1)", "timeline: next event"),
        Binding("left,h", "along(-1)", "timeline: previous event"),
        Binding("shift+right,L", "pan(0.5)", "timeline: pan right"),
        Binding("shift+left,H", "pan(-0.5)", "timeline: pan left"),
        Binding("plus,equals_sign", "scale(0.5)", "timeline: zoom in"),
        Binding("minus,underscore", "scale(2)", "timeline: zoom out"),
        Binding("f", "fit", "timeline: zoom to this event"),
        Binding("0", "whole", "timeline: show all of it"),
        Binding("x", "levels", "timeline: every level of nesting, or those that fit"),
    ]

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self._timeline: Timeline | None = None
        self._all: Sequence[Track] = ()
        self.tracks: Sequence[Track] = ()
        self._home = self.window = Window(0, 1)
        self._time, self._place = 0.0, 0  # of the cursor, and its event in the cursor's track
        self._label: Callable[[str], str] = str
        self._room, self._is_expanded = 0, False
        self._wanted: Track | None = None  # shown whatever its priority
        self._matches: dict[Track, Ints] = {}
        self._drawn: dict[int, list[Span]] = {}
        self._drawn_window, self._drawn_index = self.window, 0
        self._role_styles: dict[tuple[str, str], Style] = {}

    def open(
        self, timeline: Timeline, tracks: Sequence[Track], home: Window, label: Callable[[str], str]
    ) -> None:
        self._timeline, self._all, self._label = timeline, tracks, label
        self._matches, self._wanted, self.tracks = {}, None, ()
        self._home = self.window = self._within(home.start, home.length)
        self._time = home.start
        self._list_tracks()

    @property
    def most_rows(self) -> int:
        """How many it can put to use, with the ruler."""
        return 1 + sum(self._is_expanded or track.priority < UNIMPORTANT for track in self._all)

    @property
    def fewest_rows(self) -> int:
        """How many it takes not to scroll."""
        return 1 + sum(not track.priority for track in self._all)

    def give_room(self, rows: int) -> None:
        if rows != self._room:
            self._room = rows
            self._list_tracks()

    def _list_tracks(self) -> None:
        current = self.track
        ranked = sorted(self._all, key=lambda track: (track is not self._wanted, track.priority))
        fitting = {t for t in ranked[: max(self._room - 1, 0)] if t.priority < UNIMPORTANT}
        self.tracks = [
            track
            for track in self._all
            if self._is_expanded or not track.priority or track in fitting or track is self._wanted
        ]
        self._drawn.clear()
        self.show_under(self._ruler, len(self.tracks), self._track_row)
        self.place_item(self.tracks.index(current) if current in self.tracks else 0)

    @property
    def hidden(self) -> int:
        return len(self._all) - len(self.tracks)

    @property
    def track(self) -> Track | None:
        return self.tracks[self.index] if self.index < len(self.tracks) else None

    @property
    def event(self) -> Event | None:
        return self.track.event(self._place) if self.track else None

    def place(self, index: int) -> None:
        super().place(index)
        if track := self.track:
            start, end = track.times.start, track.times.end
            own = min(self._place, len(start) - 1)
            self._place = own if start[own] <= self._time <= end[own] else track.nearest(self._time)
        self._show_cursor()

    def _show_cursor(self) -> None:
        """While the window stays, only the ruler and the cursor's rows change."""
        changed, self._drawn_index = {self._drawn_index, self.index}, self.index
        if self.window != self._drawn_window:
            self._redraw()
            return
        for index in changed:
            self._drawn.pop(index, None)
        self._refresh_rows([self.scroll_offset.y, *(index + 1 for index in changed)])

    def _redraw(self) -> None:
        self._drawn.clear()
        self._drawn_window = self.window
        self.refresh()

    def on_resize(self) -> None:
        self._redraw()

    @property
    def _gutter(self) -> int:
        return 16 if self.size.width < 110 else 30

    @property
    def _cells(self) -> int:
        return max(self.size.width - self._gutter - 2, 10)

    def _ruler(self) -> Row:
        return Row(ruler(self.window, self._cells, self._time), [(" " * self._gutter, "")])

    def _track_row(self, index: int) -> Row:
        if index not in self._drawn:
            track = self.tracks[index]
            selected = self._place if index == self.index else None
            matches = self._matches.get(track)
            spans = track_spans(track, self.window, self._cells, selected, matches, self._label)
            self._drawn[index] = spans
        above = self.tracks[index - 1] if index > self.scroll_offset.y else None
        return Row(self._drawn[index], self._heading_of(self.tracks[index], above))

    def _bring_into_view(self, is_jump: bool = False) -> None:
        if self.cursor < self.size.height - 1:  # the GPUs come first, so keep them in view
            self.scroll_to(y=0, animate=False, immediate=True, force=True)
        else:
            super()._bring_into_view(is_jump)

    def _heading_of(self, track: Track, above: Track | None) -> list[tuple[str, str]]:
        is_first = above is None or above.owner != track.owner
        is_wide = self._gutter > 16
        title = track.title if is_first or (above and above.title != track.title) else ""
        owner = track.owner.replace("thread ", "T") if is_first else ""
        if not is_wide:
            title = title.replace("stream ", "s").replace("API ", "").replace("operators", "ops")
            owner = owner.partition(" (")[0].replace("rank ", "r")
        room = self._gutter - 1 - len(title := shortened(title, 12))
        return [(shortened(owner, room - 1).ljust(room), "strong"), (f"{title} ", "dim")]

    def _style(self, role: str, backdrop: str, tint: Tint | None) -> Style:
        if (style := self._role_styles.get((role, backdrop))) is None:
            if role.startswith(FILLED):
                style = super()._style(role.removeprefix(FILLED), "", None) + Style(reverse=True)
            else:
                style = super()._style(role, "" if self.app.native_ansi_color else backdrop, tint)
            self._role_styles[role, backdrop] = style
        return style

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._role_styles.clear()

    def _within(self, start: float, length: float) -> Window:
        end = max(self._timeline.end if self._timeline else 0, _SHORTEST_NS) + 1
        length = min(max(int(length), _SHORTEST_NS), end)
        first = max(min(int(start), end - length), 0)
        return Window(first, first + length)

    def _select(self, place: int) -> None:
        """Move the cursor along its track, and the window with it if need be."""
        assert self.track
        start, end = int(self.track.times.start[place]), int(self.track.times.end[place])
        window = self.window
        if end <= window.start or start >= window.end:
            margin = max(window.length - (end - start), 0) / 2
            self.window = window = self._within(start - margin, window.length)
        self._place, self._time = place, (max(start, window.start) + min(end, window.end)) / 2
        self._show_cursor()

    def go_to(self, event: Event, fit: float = 0) -> None:
        """`fit` zooms, to that many times the event's length."""
        offset = self._timeline.offsets.get(event.trace, 0) if self._timeline else 0
        for track in self._all:
            if (place := track.place_of(event, offset)) is not None:
                self._go(track, place, fit)
                return

    def _go(self, track: Track, place: int, fit: float) -> None:
        if track not in self.tracks:
            self._wanted = track
            self._list_tracks()
        self.place_item(self.tracks.index(track))
        if fit:
            start, end = int(track.times.start[place]), int(track.times.end[place])
            length = max((end - start) * fit, _SHORTEST_NS)
            self.window = self._within((start + end - length) / 2, length)
        self._select(place)

    def frame(self, start: int, end: int, event: Event) -> None:
        """Show a stretch of a trace's time, with room on both sides."""
        offset = self._timeline.offsets.get(event.trace, 0) if self._timeline else 0
        self.window = self._within(offset + start - (end - start) / 2, 2 * (end - start))
        self.go_to(event)

    def search(self, text: str) -> int:
        """Mark the events whose names hold the text, and count them."""
        wanted, self._matches = text.lower(), {}
        marks = {
            trace: np.array([wanted in name.lower() for name in trace.names], bool)
            for trace in {track.trace for track in self._all if wanted}
        }
        for track in self._all if wanted else ():
            if (places := np.flatnonzero(marks[track.trace][track.names])).size:
                self._matches[track] = places
        self._redraw()
        return sum(map(len, self._matches.values()))

    def go_to_match(self, step: int) -> bool:
        """Go in the order of starts, and round at the ends."""
        if not (self._matches and (current := self.track)):
            return False
        here = int(current.times.start[self._place]), self._all.index(current), self._place
        candidates = []
        for track, places in self._matches.items():
            own = self._place if track is current else np.searchsorted(track.times.start, here[0])
            at, number = int(np.searchsorted(places, own)), self._all.index(track)
            for place in {int(places[near % len(places)]) for near in (0, -1, at - 1, at, at + 1)}:
                candidates.append((int(track.times.start[place]), number, place))
        ahead = [key for key in candidates if key != here and (key > here) == (step > 0)]
        _, number, place = (min if step > 0 else max)(ahead or candidates)
        self._go(self._all[number], place, 0)
        return True

    def action_along(self, step: int) -> None:
        """Go to the next event, or to the next cell where several share one."""
        if track := self.track:
            start, cell = track.times.start, self.window.length // self._cells
            beyond = int(np.searchsorted(start, int(start[self._place]) + step * cell))
            place = max(beyond, self._place + 1) if step > 0 else min(beyond, self._place - 1)
            self._select(max(min(place, len(start) - 1), 0))
            self.when_moved(self)

    def _look_at(self, window: Window) -> None:
        self.window = window
        self._time = min(max(self._time, window.start), window.end - 1)
        self.move(self.cursor)

    def action_pan(self, share: float) -> None:
        old = self.window
        new = self._within(old.start + share * old.length, old.length)
        self._time += new.start - old.start
        self._look_at(new)

    def action_scale(self, factor: float) -> None:
        if track := self.track:  # zooming in must not lose the event
            start, end = track.times.start[self._place], track.times.end[self._place]
            if end >= self.window.start and start <= self.window.end and factor < 1:
                self._select(self._place)
        length = self.window.length * factor
        self._look_at(self._within(self._time - length / 2, length))

    def action_fit(self) -> None:
        if self.track:
            self._go(self.track, self._place, 1.5)
            self.when_moved(self)

    def action_whole(self) -> None:
        self._look_at(self._within(0, 2**62) if self.window == self._home else self._home)

    def action_levels(self) -> None:
        self._is_expanded = not self._is_expanded
        self._list_tracks()
        self.when_moved(self)
