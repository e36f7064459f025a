"""A metric of each L2 channel, as shaded cells."""

from collections.abc import Iterator
from math import ceil

from tui.engine.counters import phrases
from tui.engine.counters.figures import Figure
from tui.views.panel_rows import Entry, about, figure_entries
from tui.views.spans import Row, Span

LEGEND = "Against the mean: · none, ░ under 0.9, ▒ about it, ▓ over 1.1, █ over 1.5, ▲ 2 or more."
# The least times the mean for each shade, and its colour.
_SHADES = (
    (2.0, ("▲", "error")),
    (1.5, ("█", "warning")),
    (1.1, ("▓", "warning")),
    (0.9, ("▒", "info")),
    (0.0, ("░", "good")),
)
_GROUP = 8


def heat_map_entries(figure: Figure, width: int) -> Iterator[Entry]:
    mean, most = figure.value, figure.max
    if not (mean and most and figure.channels):
        yield from figure_entries([figure], width)
        return

    def cell(channel: Figure) -> Span:
        if not channel.value:
            return "-" if channel.value is None else "·", "dim"
        return next((shade for least, shade in _SHADES if channel.value / mean >= least), ("░", ""))

    hottest = next(each.name for each in figure.channels if each.value == most)
    least, middle, top = (phrases.spelled(each, figure.unit) for each in (figure.min, mean, most))
    spread = (
        f", from {least.split()[0]} to {top.split()[0]} (channel {hottest})" if least != top else ""
    )
    heading = [
        (f"{figure.name} ", ""),
        (middle, "strong"),
        ("?" if figure.doubt else "", "warning"),
    ]
    yield Entry(Row([*heading, (spread, "dim")]), about(figure), figure)
    across = 64 if width >= 78 and len(figure.channels) > 32 else 32 if width >= 42 else 16
    size = min(max((width - 6 - across // _GROUP) // across, 1), 3)
    for line in range(ceil(len(figure.channels) / across)):
        spans: list[Span] = [(f"{line * across:>4} ", "dim")]
        for at, (text, role) in enumerate(map(cell, figure.channels[line * across :][:across])):
            spans += [(" " if at > 0 and at % _GROUP == 0 else "", ""), (text * size, role)]
        yield Entry(Row(spans), f"{LEGEND} Enter lists every channel.", figure)
