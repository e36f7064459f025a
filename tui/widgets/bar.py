"""A single line above or below the tabs."""

from tui.views.spans import Row
from tui.widgets.line_list import LineList


class Bar(LineList, can_focus=False):
    has_cursor = False
    current = Row()

    def __init__(self, id: str) -> None:
        super().__init__(id=id, classes=None)
        self.show(1, lambda _: self.current)

    def set(self, row: Row) -> None:
        if row != self.current:
            self.current = row
            self.refresh()
