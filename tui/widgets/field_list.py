"""A form as a list: a row for each field, stepped with the arrows or typed over in place."""

from textual.binding import Binding
from textual.geometry import Region

from tui.widgets.line_list import LineList


class FieldList(LineList):
    BINDINGS = [
        Binding("right,l,plus", "change(1)", show=False),
        Binding("left,h,minus", "change(-1)", show=False),
        Binding("shift+right,L", "change(8)", show=False),
        Binding("shift+left,H", "change(-8)", show=False),
    ]
    LABEL_WIDTH, VALUE_WIDTH = 13, 9

    @property
    def value_region(self) -> Region:
        """The screen region of the value under the cursor."""
        x, y = self.content_region.offset
        row = y + self.cursor - self.scroll_offset.y
        return Region(x + 1 + self.LABEL_WIDTH, row, self.VALUE_WIDTH + 1, 1)

    def action_change(self, steps: int) -> None:
        raise NotImplementedError
