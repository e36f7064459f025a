"""A chart as an image for a paper: one column wide, and legible in grey."""

import warnings
from collections.abc import Iterator
from io import BytesIO
from itertools import product
from math import atan2, degrees
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter

from tui.engine.base.words import printable
from tui.engine.roofline.diagrams import XY, Axis, Diagram, Series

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
    "FLOP/s": "Performance (FLOP/s)",
    "FLOP/B": "Arithmetic intensity (FLOP/byte)",
    "OP/s": "Performance (operations/s)",
    "OP/B": "Arithmetic intensity (operations/byte)",
    "f": "Offloaded share f",
    "working set": "Working set (bytes)",
}


def image_of(diagram: Diagram, subject: str, kind: str) -> bytes:
    """Render the diagram. `kind` is svg, png or pdf."""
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
        for place, offset, options in _places(axes, series) if series.label else ():
            text = axes.annotate(
                printable(series.label),
                tuple(axes.transData.inverted().transform(place)),
                offset,
                textcoords="offset points",
                fontsize=7.5,
                color="black" if series.style == "placed" else _colour(series.colour),
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.85},
                **options,
            )
            box = text.get_window_extent().padded(1)
            is_inside = axes.bbox.contains(box.x0, box.y0) and axes.bbox.contains(box.x1, box.y1)
            if is_inside and not box.count_overlaps(taken):
                taken.append(box)
                break
            text.remove()


def _places(axes: Axes, series: Series) -> Iterator[tuple[XY, XY, dict[str, Any]]]:
    """List places in pixels, each with an offset in points and the text's alignment."""
    points = [(x, y) for x, y in axes.transData.transform(series.points)]
    if series.style == "line" and len(points) <= 3:  # a roof, along which its label runs
        (x0, y0), (x1, y1) = points[-2:]
        angle = degrees(atan2(y1 - y0, x1 - x0))
        along = {"rotation": angle, "rotation_mode": "anchor", "ha": "left" if angle else "right"}
        for step in range(1, 34) if angle else range(39, 6, -1):
            place = x0 + (x1 - x0) * step / 40, y0 + (y1 - y0) * step / 40
            yield place, (0, 0 if angle else 2), {**along, "va": "center" if angle else "bottom"}
    start = len(points) * (series.colour * 2 + 1) // 12 % len(points)
    rises = ((-4, "top"), (3, "bottom"))[:: 1 if series.style in ("ridge", "placed") else -1]
    for place in points[start:] + points[:start]:
        for (rise, edge), (shift, side) in product(rises, ((4, "left"), (-4, "right"))):
            yield place, (shift, rise), {"ha": side, "va": edge}
