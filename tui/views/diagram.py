"""A roofline diagram in the terminal. Logarithms are taken here, as plotext's lose their ticks."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, floor, log, log10

from tui.engine.base.words import printable
from tui.engine.roofline.diagrams import Axis, Diagram, Series
from tui.views.plot import CURRENT, CURSOR, Line, Mark, Plot, Point, plotted
from tui.views.spans import Row, Span, plain

_COLOURS = ("info", "good", "warning", "error", "strong", "keyword")
_SYMBOLS = {"dots": "•", "ridge": "◇", "placed": CURRENT}
_BORDER_STEPS = 48


def _role(colour: int) -> str:
    return _COLOURS[colour % len(_COLOURS)]


def _along(axis: Axis, value: float) -> float:
    return log(value, axis.base) if axis.base else value


def _ticks(axis: Axis, most: int) -> dict[float, str]:
    low, high = _along(axis, axis.low), _along(axis, axis.high)
    values: Sequence[float]
    if axis.base:
        powers = range(ceil(low - 1e-9), floor(high + 1e-9) + 1)
        stride = max(ceil(len(powers) / most), 1)
        values = [float(axis.base) ** each for each in powers if each % stride == 0]
        if axis.base == 10 and len(powers) * 2 <= most and len(powers) < 3:
            values = [10.0**each * m for each in range(floor(low), ceil(high)) for m in (1, 3)]
    else:
        unit = 10 ** floor(log10(high / most))
        step = next(each * unit for each in (1, 2, 5, 10, 20) if high / (each * unit) <= most)
        values = [step * each for each in range(int(high / step + 1e-9) + 1)]
    inside = [each for each in values if axis.low <= each <= axis.high * 1.000001]
    return {_along(axis, e): axis.spell(e) if e else "0" for e in inside or [axis.low, axis.high]}


def stops_of(diagram: Diagram) -> list[float]:
    """The positions where the cursor can stand."""
    x = diagram.x
    if x.label in ("FLOP/B", "OP/B"):
        return [2.0**each for each in range(ceil(log(x.low, 2)), floor(log(x.high, 2)) + 1)]
    if not x.base:
        return [each / 16 for each in range(17)]
    return sorted({at for each in diagram.series for at, _ in each.points})


def _height_at(diagram: Diagram, series: Series, at: float) -> float | None:
    x, y = diagram.x, diagram.y
    if series.style != "line":
        return dict(series.points).get(at) if series.style == "dots" else None
    for (x0, y0), (x1, y1) in pairwise(series.points):
        if x0 <= at <= x1 and x0 < x1:
            share = (_along(x, at) - _along(x, x0)) / (_along(x, x1) - _along(x, x0))
            return float(y0 * (y1 / y0) ** share if y.base else y0 + (y1 - y0) * share)
    return None


def _footer(diagram: Diagram, cursor: float | None) -> list[Row]:
    x, y = diagram.x, diagram.y
    rows = [Row([(f"━ {name}", _role(colour))]) for name, colour in diagram.legend]
    if cursor is None:
        return [plain(f"{y.label} against {x.label}", "dim"), *rows]
    reading: list[Span] = [(f"{CURSOR} {x.spell(cursor) if cursor else 0}:", "strong")]
    for series in diagram.series:
        if (height := _height_at(diagram, series, cursor)) is not None:
            name = series.short_label.rpartition(" ")[0] or series.label
            reading.append((f"  {name} {y.spell(height)}", _role(series.colour)))
    return [Row(reading), *rows]


def _stacked(lines: Sequence[Line], near: float) -> list[Line]:
    """Sloping roofs too close to tell apart have their names in a stack, in their own order."""
    stacked = list(lines)
    slopes = [
        at for at, e in enumerate(lines) if len(e.points) == 2 and e.points[0][1] < e.points[1][1]
    ]
    for upper, lower in pairwise(sorted(slopes, key=lambda at: -lines[at].points[0][1])):
        if lines[upper].points[0][1] - lines[lower].points[0][1] < near:
            along = stacked[upper].label_along or lines[upper].points[::-1]
            for at in (upper, lower):
                stacked[at] = lines[at]._replace(label_along=along, labels=lines[at].labels[-1:])
    return stacked


def diagram_rows(diagram: Diagram, width: int, height: int, cursor: float | None) -> list[Row]:
    x, y = diagram.x, diagram.y

    def placed(points: Sequence[Point]) -> list[Point]:
        return [(_along(x, across), _along(y, up)) for across, up in points]

    (left, bottom), (right, top) = corners = placed([(x.low, y.low), (x.high, y.high)])
    lines, marks = [], []
    for name, size in diagram.borders.items():
        for step in range(_BORDER_STEPS + 1):
            point = _along(x, size), top - (top - bottom) * step / _BORDER_STEPS
            marks.append(Mark("┊", "dim", point, [printable(name)] if step == 0 else []))
    for series in diagram.series:
        labels = [printable(each) for each in (series.label, series.short_label) if each]
        role = "strong" if series.style == "placed" else _role(series.colour)
        if series.style == "placed" and len(series.label) == 1:  # a letter is its own mark
            marks.append(Mark(series.label, role, placed(series.points)[0]))
        elif series.style in _SYMBOLS or len(series.points) == 1:
            symbol = _SYMBOLS.get(series.style, "•")
            points = enumerate(placed(series.points))
            marks += [
                Mark(symbol, role, point, labels if number == len(series.points) // 4 else [])
                for number, point in points
            ]
        else:
            role = "dim" if series.style == "drop" else role
            lines.append(Line(role, placed(series.points), labels))
        if cursor is not None and (reading := _height_at(diagram, series, cursor)) is not None:
            marks.append(Mark(CURSOR, role, placed([(cursor, reading)])[0]))
    marks.sort(key=lambda each: each.symbol == CURRENT)  # drawn last, so never hidden
    footer = _footer(diagram, cursor)[: max(height // 3, 1)]
    ticks = _ticks(x, max(width // 8, 2)), _ticks(y, max(height // 3, 2))
    plot = Plot(
        _stacked(lines, 1.5 * (top - bottom) / max(height, 1)),
        marks,
        *ticks,
        (corners[0], corners[1]),
    )
    return [*plotted(plot, width, height - len(footer)), *footer] if left < right else []
