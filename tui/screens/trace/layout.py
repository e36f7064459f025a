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
_FEWEST_LAUNCHES = 4

Fill = Callable[[int, int], int]
"""Fills the list for so many columns and rows, and says how many rows it has."""


def _set(tab: "TraceTab", heights: dict[Widget, int], is_stacked: bool) -> None:
    """A pane with no rows gives up its place."""
    is_zoomed = tab.has_class("zoomed")
    for pane in tab.panes:
        pane.set_class(not heights.get(pane), "off")
        pane.styles.height = None if is_zoomed else heights.get(pane)
    listed, found, about = (heights.get(pane, 0) for pane in (tab.list, tab.findings, tab.about))
    box = tab.query_one("#trace-upper")
    upper = found + (listed + about if is_stacked else max(listed, about))
    box.styles.height = None if is_zoomed else upper
    box.styles.layout = "vertical" if is_stacked else "horizontal"
    box.styles.dock = "bottom" if tab.view == TIMELINE and not is_zoomed else "none"
    tab.timeline.styles.dock = "top" if tab.view == TIMELINE and not is_zoomed else "none"
    tab.findings.styles.dock = "none" if is_stacked else "bottom"
    tab.list.styles.width = "100%" if is_stacked else _list_width(tab)
    tab.about.styles.width = "100%" if is_stacked else "1fr"
    tab.findings.styles.width = "100%"
    tab.query_one("#trace-body").styles.layout = "vertical"
    tab.about.styles.padding = (0, 0, 0, 1)


def _list_width(tab: "TraceTab") -> int:
    return tab.size.width // 2 if tab.view == OVERVIEW else tab.size.width * 3 // 5


def show_only_list(tab: "TraceTab") -> None:
    _set(tab, {tab.list: max(tab.size.height, 1)}, True)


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
    if tab.has_class("zoomed"):
        fill(width - margin, room - frame)
        tab.timeline.give_room(room - frame)
        _set(tab, {pane: room for pane in tab.panes if not pane.has_class("off")}, True)
        return
    if view == BASELINE:
        fill(columns, room)
        _set(tab, {tab.list: room}, True)
        return
    if view == TIMELINE:
        lower, about = min(timeline, room - details), details
        space = room - lower - (details if is_stacked else 0)
        # Its list changes with the window, and the layout must not.
        listed = min(tab.most_names + 1 + frame, space) if space >= frame + 3 else 0
        fill(columns, listed)
    else:
        # The lower pane is sure of its share, and takes what the list leaves.
        most = room if has_chart else timeline if is_tall else 0
        lower = min(most, room * (3 if has_chart else 2) // 5)
        if not (is_stacked or has_chart) and is_tall:
            lower = max(lower, min(tab.timeline.fewest_rows + frame, room - details - findings))
        about = 0 if is_stacked and has_chart and not is_tall else details
        space = max(room - lower - findings - (about if is_stacked else 0), frame + 3)
        listed = max(min(fill(columns, space - frame) + frame, space), frame + 1)
        spare = room - findings - (listed + about if is_stacked else max(listed, about))
        lower = min(most or timeline, spare) if spare >= frame + 3 else 0
    upper = room - lower - findings
    spare = upper - (listed + about if is_stacked else max(listed, about))
    launches = spare if spare >= frame + _FEWEST_LAUNCHES else 0
    upper -= launches
    listed, about = (listed, upper - listed if about else 0) if is_stacked else (upper, upper)
    heights: dict[Widget, int] = {tab.list: listed, tab.findings: findings, tab.launches: launches}
    heights |= {tab.about: max(about, 0), tab.chart if has_chart else tab.timeline: lower}
    if lower and not has_chart:
        tab.timeline.give_room(lower - frame)
    _set(tab, heights, is_stacked)
