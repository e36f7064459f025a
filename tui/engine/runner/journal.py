"""What happened in a run, and when: the log, the timeline and the Chrome trace are made of it."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from datetime import datetime
from typing import NamedTuple, get_args

from tui.engine.base.words import printable
from tui.engine.spec.cases import Level

HOST, GPU, EMULATOR = "host", "GPU", "emulator (on the CPU, so not the kernel's time)"
LEVELS: tuple[Level, ...] = get_args(Level)
LOG_START = "# gpulens log\n"
TRACE_START = (
    '{"traceEvents": [{"pid": 1, "ph": "M", "name": "process_name", "tid": 1, '
    '"args": {"name": "gpulens"}}'
)


class Span(NamedTuple):
    name: str
    track: str
    start_s: float
    seconds: float
    is_long: bool = False


class Line(NamedTuple):
    at_s: float
    level: Level
    text: str


class Journal:
    """Times count from its start."""

    def __init__(self) -> None:
        self._began, self._epoch_s = time.perf_counter(), time.time()
        self.spans: list[Span] = []
        self.lines: list[Line] = []
        self.readings: list[tuple[float, Mapping[str, float]]] = []

    @property
    def now_s(self) -> float:
        return time.perf_counter() - self._began

    @contextmanager
    def span(self, name: str, track: str = HOST, long_s: float = float("inf")) -> Iterator[None]:
        start_s = self.now_s
        self.say("debug", name)
        try:
            yield
        finally:
            seconds = self.now_s - start_s
            self.spans.append(Span(name, track, start_s, seconds, seconds > long_s))

    def say(self, level: Level, text: str) -> None:
        self.lines.append(Line(self.now_s, level, text))

    @property
    def mark(self) -> tuple[int, int, int]:
        return len(self.spans), len(self.lines), len(self.readings)

    def since(self, mark: tuple[int, int, int]) -> "Journal":
        part, (spans, lines, readings) = copy(self), mark
        part.spans, part.lines = self.spans[spans:], self.lines[lines:]
        part.readings = self.readings[readings:]
        return part

    def log(self, level: Level, with_times: bool = True) -> str:
        def stamp(line: Line) -> str:
            moment = datetime.fromtimestamp(self._epoch_s + line.at_s)
            return f"{moment.isoformat(' ', 'milliseconds')} " if with_times else ""

        kept = (each for each in self.lines if LEVELS.index(each.level) <= LEVELS.index(level))
        lines = (f"{stamp(e)}{e.level.upper():<7} {printable(e.text)}\n" for e in kept)
        return LOG_START + "".join(lines)

    def trace(self) -> str:
        """The spans in Chrome's format, whose times are microseconds."""
        tracks = {
            name: at
            for at, name in enumerate(dict.fromkeys([HOST, *(e.track for e in self.spans)]), 1)
        }
        events: list[dict[str, object]] = [
            {"ph": "M", "name": "process_name", "tid": 1, "args": {"name": "gpulens"}},
            *(
                {"ph": "M", "name": "thread_name", "tid": at, "args": {"name": name}}
                for name, at in tracks.items()
            ),
        ]
        # Rounded alike at both ends, as a slice that pokes out of the one around it is dropped.
        for each in sorted(self.spans, key=lambda each: (each.start_s, -each.seconds)):
            start, end = (round(at * 1e9) for at in (each.start_s, each.start_s + each.seconds))
            times = {"ts": start / 1e3, "dur": (end - start) / 1e3, "args": {"long": each.is_long}}
            events.append({"ph": "X", "name": each.name, "tid": tracks[each.track], **times})
        for at_s, figures in self.readings:
            for name, value in figures.items():
                events.append(
                    {"ph": "C", "name": name, "tid": 1, "ts": at_s * 1e6, "args": {"value": value}}
                )
        for line in (each for each in self.lines if each.level in LEVELS[:2]):
            events.append({"ph": "i", "s": "t", "name": line.text, "tid": 1, "ts": line.at_s * 1e6})
        return json.dumps(
            {"traceEvents": [{"pid": 1, **e} for e in events], "displayTimeUnit": "ms"}
        )
