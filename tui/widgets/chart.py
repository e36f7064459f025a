"""The one place that plotext is used."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite

from textual.binding import Binding

from tui.widgets.line_list import LineList
from tui.widgets.spans import Row, Span

Point = tuple[float, float]
CURRENT, CURSOR = "●", "◆"
_ROLES = re.compile(
    f"(?P<info>[\u2800-\u28ff]+)|(?P<warning>{CURRENT})|(?P<strong>{CURSOR})|[^\u2800-\u28ff{CURRENT}{CURSOR}]+"
)


@dataclass(frozen=True)
class Plot:
    """The ticks set the range of each axis."""

    line: Sequence[Point]
    marks: Sequence[tuple[str, Point]]
    x_ticks: Mapping[float, str]
    y_ticks: Mapping[float, str]


class Chart(LineList):
    """Its cursor is a position along the x axis, whose meaning is its owner's."""

    BINDINGS = [
        Binding("right,l", "along(1)", show=False),
        Binding("left,h", "along(-1)", show=False),
        Binding("shift+right,pagedown", "along(4)", show=False),
        Binding("shift+left,pageup", "along(-4)", show=False),
        Binding("G,end", "along(9999)", show=False),
        Binding("g,home", "along(-9999)", show=False),
    ]
    has_cursor = False
    steps = 0  # taken since the owner last looked
    _plot: Plot | None = None
    _drawn: object = None

    def draw(self, plot: Plot | None) -> None:
        self._plot = plot
        if self.display and self._drawn != (state := (plot, self.size)):
            self._drawn = state
            width, height = self.size.width - 1, self.size.height
            rows = _rows(plot, width, height) if plot and width >= 12 and height >= 3 else []
            self.show(len(rows), rows.__getitem__)

    def on_resize(self) -> None:
        self.draw(self._plot)

    def action_along(self, steps: int) -> None:
        self.steps += steps
        self.when_moved(self)


def _rows(plot: Plot, width: int, height: int) -> list[Row]:
    import plotext

    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(width, height)
    figure.theme("colorless")  # coloured below, so as to follow the app's theme
    figure.legend(False)
    figure.axes(height >= 12)
    if line := _inside(plot, plot.line):
        figure.draw(figure.signal(*zip(*line, strict=True), marker="braille").lines())
    for symbol, point in plot.marks:
        for x, y in _inside(plot, [point]):
            figure.draw(figure.signal([x], [y], marker=symbol))
    for axis, ticks in (("x", plot.x_ticks), ("y", plot.y_ticks)):
        figure.ruler(axis).lim(min(ticks), max(ticks))
        figure.ruler(axis).ticks(list(ticks), list(ticks.values()))
    return [Row(_spans(line)) for line in plotext.uncolorize(figure.build().string()).splitlines()]


def _inside(plot: Plot, points: Sequence[Point]) -> list[Point]:
    """plotext aborts the whole process on a NaN, or on a line that runs far off the canvas."""
    (left, right), (bottom, top) = ((min(each), max(each)) for each in (plot.x_ticks, plot.y_ticks))
    nudge = (top - bottom) / 1e4  # exactly between two rows, a mark and its line round apart
    return [
        (min(max(x, left), right), min(max(y - nudge, bottom), top))
        for x, y in points
        if isfinite(x) and isfinite(y)
    ]


def _spans(line: str) -> list[Span]:
    return [(match[0], match.lastgroup or "dim") for match in _ROLES.finditer(line)]
