"""A chart as an image for a paper: one column wide, and legible in grey."""

import warnings
from io import BytesIO
from math import atan2, degrees
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter

from tui.engine.roofline.diagrams import Axis, Diagram, Series
from tui.engine.words import printable

# Okabe and Ito's, which stay apart for readers who are colour-blind.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES: Any = ("-", "--", "-.", ":")
_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # a $ in a name is only a $
    "svg.fonttype": "none",  # text stays text
    "pdf.fonttype": 42,  # publishers refuse Type 3
}
_UNITS = {
    "FLOP/B": "Arithmetic intensity (FLOP/byte)",
    "f": "Offloaded share f",
    "working set": "Working set (bytes)",
}


def image_of(diagram: Diagram, subject: str, kind: str) -> bytes:
    """`kind` is svg, png or pdf."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(6.5, 4.2), layout="constrained")
        axes = figure.subplots()
        _frame(axes, diagram, subject)
        for series in diagram.series:
            _draw(axes, series, has_dashes=bool(diagram.legend))
        figure.draw_without_rendering()  # labels are placed in the final layout
        figure.set_layout_engine("none")
        _label_all(axes, diagram)
        content = BytesIO()
        figure.savefig(content, format=kind, dpi=300)
    return content.getvalue()


def _frame(axes: Axes, diagram: Diagram, subject: str) -> None:
    def label(axis: Axis) -> str:
        return _UNITS.get(axis.label, axis.label[0].upper() + axis.label[1:])

    x, y = diagram.x, diagram.y
    for axis, drawn, set_scale in (
        (x, axes.xaxis, axes.set_xscale),
        (y, axes.yaxis, axes.set_yscale),
    ):
        if axis.base:
            set_scale("log", base=axis.base)
        drawn.set_major_formatter(
            FuncFormatter(lambda at, _, axis=axis: axis.spell(at) if at else "0")
        )
        drawn.set_minor_formatter(NullFormatter())
    axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high), xlabel=label(x), ylabel=label(y))
    axes.set_title(
        printable(f"{diagram.title}: {subject}" if subject else diagram.title),
        fontsize=10,
        wrap=True,
    )
    axes.grid(color="0.9", linewidth=0.6)
    for name, size in diagram.borders.items():
        if x.low < size < x.high:
            axes.axvline(size, color="0.5", linewidth=0.7, linestyle=":")
            axes.text(
                size,
                0.98,
                f"{printable(name)} ",
                transform=axes.get_xaxis_transform(),
                ha="right",
                va="top",
                color="0.3",
            )
    if diagram.legend:
        lines = [
            Line2D(
                [],
                [],
                color=_colour(number),
                linestyle=_DASHES[number % len(_DASHES)],
                label=printable(name),
            )
            for name, number in diagram.legend
        ]
        axes.figure.legend(handles=lines, loc="outside lower center", fontsize=8, frameon=False)


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _draw(axes: Axes, series: Series, has_dashes: bool) -> None:
    colour = _colour(series.colour)
    looks: dict[str, dict[str, Any]] = {
        "line": {"linestyle": _DASHES[series.colour * has_dashes % len(_DASHES)], "linewidth": 1.4},
        "drop": {"linestyle": ":", "linewidth": 0.9},
        "dots": {"linestyle": "", "marker": "o", "markersize": 4, "clip_on": False},
        "ridge": {"linestyle": "", "marker": "D", "markersize": 4, "markerfacecolor": "white"},
        "placed": {"linestyle": "", "marker": "o", "markersize": 6, "color": "black"},
    }
    axes.plot(*zip(*series.points, strict=True), **{"color": colour, **looks[series.style]})


def _label_all(axes: Axes, diagram: Diagram) -> None:
    """Each label takes the first of its places where it covers no other."""
    taken = [each.get_window_extent() for each in axes.texts]
    for series in sorted(diagram.series, key=lambda each: each.style == "ridge"):
        is_roof = len(series.points) == 2 and diagram.x.label == "FLOP/B"
        unit = (
            ""
            if not is_roof or diagram.title.startswith("Scaled")
            else " GFLOP/s"
            if series.points[0][1] == series.points[1][1]
            else " GB/s"
        )
        for place, angle, offset, align in _places(axes, series) if series.label else ():
            text = axes.annotate(
                printable(series.label + unit),
                tuple(axes.transData.inverted().transform(place)),
                offset,
                textcoords="offset points",
                rotation=angle,
                rotation_mode="anchor",
                ha=align,
                va="bottom" if offset[1] >= 0 else "top",
                fontsize=7.5,
                color="black" if series.style == "placed" else _colour(series.colour),
            )
            box = text.get_window_extent()
            core = (
                box.expanded(0.45, 0.45) if angle else box.padded(-0.5)
            )  # a slanted one fills little of its box
            is_inside = axes.bbox.contains(box.x0, box.y0) and axes.bbox.contains(box.x1, box.y1)
            if is_inside and not core.count_overlaps(taken):
                taken.append(core)
                break
            text.remove()


def _places(
    axes: Axes, series: Series
) -> list[tuple[tuple[float, float], float, tuple[int, int], str]]:
    points = [(x, y) for x, y in axes.transData.transform(series.points)]
    if series.style == "line" and len(points) == 2:
        (x0, y0), (x1, y1) = points
        angle = degrees(atan2(y1 - y0, x1 - x0))
        steps = [step / 40 for step in (range(1, 36) if angle else range(39, 3, -1))]
        return [
            (
                (x0 + (x1 - x0) * at, y0 + (y1 - y0) * at),
                angle,
                (0, rise),
                "left" if angle else "right",
            )
            for rise in (1, -2)
            for at in steps
        ]
    start = len(points) * (series.colour * 2 + 1) // 12 % len(points)
    sides = [((4, 2), "left"), ((-4, 2), "right"), ((4, -3), "left"), ((-4, -3), "right")]
    if series.style == "ridge":
        sides = sides[2:] + sides[:2]
    return [(at, 0, *side) for at in points[start:] + points[:start] for side in sides]
