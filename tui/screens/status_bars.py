"""The lines above and below the tabs."""

import re
from collections.abc import Mapping

from textual.geometry import Size

from tui.engine.base.words import shortened
from tui.screens.tab import Tab
from tui.state.workbench import Workbench
from tui.views.bar_rows import bottom_row, top_row
from tui.views.spans import Row, Span
from tui.widgets.bar import Bar

_FOLDER = re.compile(r"^[^:]*/")  # of the file that a message starts with
_PROGRESS_ROOM = 26  # columns, for the count that it starts with
_SMALLEST = Size(72, 20)  # below it, some panes have no room


class StatusBars:
    def __init__(self, bench: Workbench, tab_names: Mapping[int, str]) -> None:
        self._bench, self._tab_names = bench, tab_names
        self.top, self.conclusion = Bar("top"), Bar("conclusion")
        self.guide, self.bottom = Bar("guide"), Bar("bottom")
        self.message = ""  # in place of the bottom line

    def show(self, tab: Tab, number: int, size: Size) -> None:
        bench, selected = self._bench, self._bench.selected
        is_outdated = bench.is_outdated(selected)
        self.top.set(top_row(self._tab_names, number, selected, size.width, is_outdated))
        if self.message:
            tail: list[Span] = []
            if bench.loading and bench.tasks.progress:  # a build can outlast its news by minutes
                room = max(size.width - len(self.message) - 4, _PROGRESS_ROOM)
                tail = [(f" {shortened(f'{bench.tasks.progress}…', room)}", "info")]
            self.bottom.set(Row([(self.message, "good")], [(" ", "")], tail))
        else:
            problems, unchecked = len(bench.errors), len(bench.unchecked)
            self.bottom.set(
                bottom_row(self._news(size), tab.HINTS, problems, unchecked, size.width)
            )

    def _news(self, size: Size) -> Span | None:
        if self._bench.tasks.progress:
            return f"{self._bench.tasks.progress}…", "info"
        if error := self._bench.outdating_error:
            return f"✗ {_FOLDER.sub('', str(error).splitlines()[0])}", "error"
        if size.width < _SMALLEST.width or size.height < _SMALLEST.height:
            return "Needs 80x24; z zooms", "warning"
        return None
