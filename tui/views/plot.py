"""The one place that plotext is used."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isfinite
from typing import NamedTuple

from tui.views.chart_labels import Cell, Label, write_labels
from tui.views.spans import ROLES, Row, Span

Point = tuple[float, float]
CURRENT, CURSOR = "●", "◆"
FRAMED_FROM = 12  # rows
# plotext is given a numbered colour for each role, and the app's theme decides how that looks.
_FIRST_COLOUR = 16
_COLOURED = re.compile(r"(?:\x1b\[(?:38;5;(\d+)|[\d;]*)m)?([^\x1b]*)")


class Line(NamedTuple):
    role: str
    points: Sequence[Point]
    labels: Sequence[str] = ()  # the first that finds room is written beside it
    label_along: Sequence[Point] = ()  # another line to write it beside, in its place


class Mark(NamedTuple):
    symbol: str
    role: str
    point: Point
    labels: Sequence[str] = ()


@dataclass(frozen=True)
class Plot:
    lines: Sequence[Line]
    marks: Sequence[Mark]
    x_ticks: Mapping[float, str]
    y_ticks: Mapping[float, str]
    corners: tuple[Point, Point] | None = None  # lower left and upper right; else the ticks' own

    @property
    def ranges(self) -> tuple[Point, Point]:
        xs, ys = zip(*self.corners, strict=True) if self.corners else (self.x_ticks, self.y_ticks)
        return (min(xs), max(xs)), (min(ys), max(ys))


def plotted(plot: Plot, width: int, height: int) -> list[Row]:
    if width < 12 or height < 3:
        return []
    import plotext

    def marker(symbol: str, role: str) -> object:
        return plotext.marker(symbol, plotext.pixel(foreground=_FIRST_COLOUR + ROLES.index(role)))

    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(width, height)
    figure.theme("colorless")
    figure.legend(False)
    figure.axes(height >= FRAMED_FROM)

    def draw(symbol: str, role: str, points: Sequence[Point]) -> None:
        for part in _visible_parts(plot, points):
            signal = figure.signal(*zip(*part, strict=True), marker=marker(symbol, role))
            figure.draw(signal.lines() if len(part) > 1 else signal)

    for mark in (each for each in plot.marks if each.role == "dim"):
        draw(mark.symbol, mark.role, [mark.point])
    for line in reversed(plot.lines):  # the first ends on top
        draw("braille", line.role, line.points)
    for mark in (each for each in plot.marks if each.role != "dim"):
        draw(mark.symbol, mark.role, [mark.point])
    for axis, ticks, limits in zip("xy", (plot.x_ticks, plot.y_ticks), plot.ranges, strict=True):
        figure.ruler(axis).lim(*limits)
        figure.ruler(axis).ticks(list(ticks), list(ticks.values()))
    rows = [_spans(line) for line in figure.build().string().splitlines()]
    return [Row(each) for each in _labelled(plot, rows, width, height)]


def _visible_parts(plot: Plot, points: Sequence[Point]) -> list[list[Point]]:
    """plotext aborts the whole process on a NaN, or on a line that runs far off the canvas."""
    (left, right), (bottom, top) = plot.ranges
    nudge = (top - bottom) / 1e4  # exactly between two rows, a mark and its line round apart
    finite = [(x, y) for x, y in points if isfinite(x) and isfinite(y)]
    parts: list[list[Point]] = []
    for (x0, y0), (x1, y1) in pairwise(finite * 2 if len(finite) == 1 else finite):
        first, last = 0.0, 1.0
        for start, change, low, high in ((x0, x1 - x0, left, right), (y0, y1 - y0, bottom, top)):
            if change:
                enters, leaves = sorted([(low - start) / change, (high - start) / change])
                first, last = max(first, enters), min(last, leaves)
            elif not low <= start <= high:
                last = -1
        if first <= last:
            ends = [(x0 + (x1 - x0) * at, y0 + (y1 - y0) * at) for at in (first, last)]
            inside = [(min(max(x, left), right), min(max(y - nudge, bottom), top)) for x, y in ends]
            if first or not parts:
                parts.append(inside[:1])
            if len(finite) > 1:
                parts[-1] += inside[1:]
    return parts


def _spans(line: str) -> list[Span]:
    return [
        (text, ROLES[int(colour) - _FIRST_COLOUR] if colour else "dim")
        for colour, text in _COLOURED.findall(line)
        if text
    ]


def _labelled(plot: Plot, rows: list[list[Span]], width: int, height: int) -> list[list[Span]]:
    frame = int(height >= FRAMED_FROM)
    columns = range(max(map(len, plot.y_ticks.values()), default=0) + frame, width - frame)
    lines = range(frame, height - 1 - frame)
    (left, right), (bottom, top) = plot.ranges

    def cells(points: Sequence[Point]) -> Iterator[Cell]:
        for part in _visible_parts(plot, points):
            spots = [
                (
                    columns[0] + (x - left) / (right - left) * (len(columns) - 1),
                    lines[0] + (top - y) / (top - bottom) * (len(lines) - 1),
                )
                for x, y in part
            ]
            for (x0, y0), (x1, y1) in pairwise([*spots, spots[-1]]):
                steps = int(max(abs(x1 - x0), abs(y1 - y0))) + 1
                for step in range(steps):
                    yield round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps)

    if not (columns and lines):
        return rows
    # A kernel's point is named before the roofs are, and other marks after.
    marks = [Label(e.labels, e.role, [*cells([e.point])]) for e in plot.marks if e.labels]
    named = [
        Label(e.labels, e.role, [*dict.fromkeys(cells(e.label_along or e.points))])
        for e in plot.lines
        if e.labels
    ]
    first = [each for each in marks if each.role == "strong"]
    labels = [*first, *named, *(each for each in marks if each not in first)]
    return write_labels(rows, labels, columns, lines) if labels else rows
