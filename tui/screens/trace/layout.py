"""Sharing the Trace tab's rows out among its panes, by what each has to show."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.widget import Widget

from tui.screens.trace.views import BASELINE, GPUS, OVERVIEW, STEPS, TIMELINE

if TYPE_CHECKING:
    from tui.screens.trace.tab import TraceTab

_BARS = 2
_WIDE, _TALL = 120, 33  # the app's own breakpoints, less its bars
_DETAILS = 10  # rows, where there is room

Fill = Callable[[int, int], int]
"""Fills the list for so many columns and rows, and says how many rows it has."""


def _set(tab: "TraceTab", heights: dict[Widget, int], upper: int, is_stacked: bool) -> None:
    """A pane with no rows gives up its place."""
    is_zoomed, side = tab.has_class("zoomed"), tab.query_one("#trace-side")
    for pane in (tab.list, tab.findings, tab.about, tab.timeline, tab.chart):
        pane.set_class(not heights.get(pane), "off")
        pane.styles.height = None if is_zoomed else heights.get(pane)
    beside = heights.get(tab.findings, 0) + heights.get(tab.about, 0)
    side.set_class(not beside, "off")
    side.styles.height = None if is_zoomed else beside
    box = tab.query_one("#trace-upper")
    box.styles.height = None if is_zoomed else upper
    box.styles.layout = "vertical" if is_stacked else "horizontal"
    box.styles.dock = "bottom" if tab.view == TIMELINE and not is_zoomed else "none"
    tab.list.styles.width = "100%" if is_stacked else _list_width(tab)
    side.styles.width = "100%" if is_stacked else "1fr"
    side.styles.layout = tab.query_one("#trace-body").styles.layout = "vertical"
    tab.about.styles.padding = (0, 0, 0, 1)


def _list_width(tab: "TraceTab") -> int:
    return tab.size.width // 2 if tab.view == OVERVIEW else tab.size.width * 3 // 5


def show_only_list(tab: "TraceTab") -> None:
    _set(tab, {tab.list: max(tab.size.height, 1)}, max(tab.size.height, 1), True)


def arrange(tab: "TraceTab", fill: Fill, has_chart: bool) -> None:
    width, room, view = tab.size.width, max(tab.size.height - _BARS, 8), tab.view
    is_wide, is_tall = width >= _WIDE, tab.size.height >= _TALL
    frame = 2 if is_wide else 1
    margin = 2 * frame  # the border, the cursor's mark and the scroll bar
    details = frame + (_DETAILS if is_tall else 5)
    findings = min(tab.findings.count, 8 if is_wide else 3) + frame if tab.findings.count else 0
    is_stacked = not is_wide or view in (GPUS, STEPS, BASELINE)
    columns = (width if is_stacked else _list_width(tab)) - margin
    timeline = tab.timeline.most_rows + frame
    heights: dict[Widget, int] = {}
    if tab.has_class("zoomed"):
        fill(width - margin, room - frame)
        tab.timeline.give_room(room - frame)
        shown = (tab.list, tab.findings, tab.about, tab.timeline, tab.chart)
        _set(tab, {pane: room for pane in shown if not pane.has_class("off")}, room, True)
        return
    if view == TIMELINE:
        lower = min(timeline, room - details)
        rest = room - lower
        listed = rest if is_wide else rest - details if rest - details >= frame + 3 else 0
        fill(columns, listed)
        heights = {
            tab.timeline: lower,
            tab.list: listed,
            tab.about: rest if is_wide else rest - listed,
        }
    elif view == BASELINE:
        fill(columns, room)
        lower, heights = 0, {tab.list: room}
    else:
        # The lower pane is sure of its share, and takes what the list leaves.
        most = room if has_chart else timeline if is_tall else 0
        lower = min(most, room * (3 if has_chart else 2) // 5)
        if not (is_stacked or has_chart) and is_tall:
            lower = max(lower, min(tab.timeline.fewest_rows + frame, room - details - findings))
        if is_stacked:
            details = 0 if has_chart and not is_tall else details
            space = room - lower - details - findings
            listed = min(fill(columns, space - frame) + frame, max(space, frame + 3))
            listed = max(listed, frame + 1)
            spare = room - listed - details - findings
            lower = min(most or timeline, spare) if spare >= frame + 3 else 0
            about = room - listed - findings - lower if details else 0
        else:
            listed = fill(columns, room - lower - frame) + frame
            listed = min(max(listed, details + findings, room - most), room - lower)
            lower, about = room - listed, listed - findings
        heights = {tab.list: listed, tab.findings: findings, tab.about: max(about, 0)}
        heights[tab.chart if has_chart else tab.timeline] = lower
    if heights.get(tab.timeline):
        tab.timeline.give_room(lower - frame)
    _set(tab, heights, room - lower, is_stacked)
