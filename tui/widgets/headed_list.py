"""A list whose heading stays in view."""

from collections.abc import Callable

from tui.views.spans import Row
from tui.widgets.line_list import LineList


class HeadedList(LineList):
    """The heading is row 0, and is drawn over whichever row has scrolled to the top."""

    _heading: Callable[[], Row] | None = None

    def show_under(
        self,
        heading: Callable[[], Row] | None,
        count: int,
        draw: Callable[[int], Row],
        notice: str = "",
    ) -> None:
        index, self._heading = self.index, heading if count else None
        first = self._first
        self.show(count + first, lambda row: draw(row - first), notice)
        self.cursor = max(min(index, count - 1), 0) + first

    @property
    def _first(self) -> int:
        return 1 if self._heading else 0

    @property
    def index(self) -> int:
        """The cursor's place among the items."""
        return max(self.cursor - self._first, 0)

    def place_item(self, index: int) -> None:
        self.place(index + self._first)

    def place(self, index: int) -> None:
        super().place(max(index, self._first))

    def row(self, index: int) -> Row:
        is_on_top = index == 0 or (index == self.scroll_offset.y and index != self.cursor)
        return self._heading() if self._heading and is_on_top else super().row(index)
