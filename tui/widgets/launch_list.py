"""A GPU's launches in the order that they ran, kept at the event that is selected elsewhere."""

from tui.engine.analysis.traces import Summary
from tui.engine.model.trace import Event, Trace
from tui.engine.traces.parts import Part
from tui.views import trace_rows
from tui.views.spans import Row
from tui.views.trace_rows import Line, Table
from tui.widgets.headed_list import HeadedList


class LaunchList(HeadedList):
    _part: Part | None = None
    _table = Table.of(Row(), [])

    @property
    def line(self) -> Line | None:
        return self._table.line(self.index) if self.index < self._table.count else None

    def follow(self, summary: Summary, event: Event | None, offsets: dict[Trace, int]) -> None:
        part, place = summary.place_of(event) if event else (summary.parts[0], 0)
        if part is not self._part:
            self._part = part
            self._table = table = trace_rows.in_order(summary, part, offsets[part.trace])
            self.show_under(lambda: table.heading, table.count, lambda row: table.line(row).row)
            self.set_title(f"Launches in order · {part.label}")
        self.place_item(place)
