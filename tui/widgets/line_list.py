"""A list that draws only the rows in view, so that its length costs nothing."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from itertools import groupby

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from tui.engine.base.words import printable
from tui.views.spans import Row, fitted, plain, with_match, wrapped
from tui.widgets.tints import Tint

_MARGIN = 2  # rows kept in view beyond the cursor
_SIDEWAYS = 8


class LineList(ScrollView, can_focus=True):
    COMPONENT_CLASSES = {"row--cursor", "row--linked"}
    BINDINGS = [
        Binding("down,j", "step(1)", "down a row"),
        Binding("up,k", "step(-1)", "up a row"),
        Binding("pagedown,ctrl+f,space", "page(1)", "down a page"),
        Binding("pageup", "page(-1)", "up a page"),
        Binding("ctrl+d", "page(0.5)", "down half a page"),
        Binding("ctrl+u", "page(-0.5)", "up half a page"),
        Binding("g,home", "first", "first row"),
        Binding("G,end", "last", "last row"),
        Binding("right,l", "shift(1)", "scroll right"),
        Binding("left,h", "shift(-1)", "scroll left"),
        Binding("enter", "choose", show=False),
    ]
    ALLOW_SELECT = False
    has_cursor = True

    def __init__(self, *, id: str | None = None, classes: str | None = "pane") -> None:
        super().__init__(id=id, classes=classes)
        # Called, where a message would be posted, so that linked panes change in the same frame.
        self.when_moved: Callable[[LineList], None] = lambda pane: None  # by the user only
        self.when_chosen: Callable[[LineList], Awaitable[None] | None] = lambda pane: None
        self.count = 0
        self.cursor = 0
        self.linked: Collection[int] = ()
        self.highlight = self._title = ""
        self._draw: Callable[[int], Row] = lambda index: Row()
        self._notice: Sequence[Row] = ()
        self._shift = self._height = 0
        self._styles: dict[tuple[str, str, Tint | None], Style] = {}

    def set_title(self, title: str) -> None:
        if title != self._title:  # setting it repaints the whole pane
            self._title, self.border_title = title, Content(f" {printable(title)} ")

    def show(self, count: int, draw: Callable[[int], Row], notice: str = "") -> None:
        """The notice says why there is nothing to list."""
        self.count, self._draw, self.linked = count, draw, ()
        self._notice = [plain(line, "dim") for line in notice.splitlines()]
        self.cursor = min(self.cursor, max(count - 1, 0))
        self.virtual_size = Size(0, count)
        self.refresh()

    def row(self, index: int) -> Row:
        return self._draw(index) if 0 <= index < self.count else Row()

    def place(self, index: int) -> None:
        old = self.cursor
        self.cursor = max(min(index, self.count - 1), 0)
        self._refresh_rows({old, self.cursor})
        self._bring_into_view()

    def link(self, rows: Collection[int]) -> None:
        """Mark the counterparts of another pane's cursor."""
        old, self.linked = self.linked, rows
        top = self.scroll_offset.y
        in_view = range(top, top + self.size.height)
        self._refresh_rows([row for row in in_view if (row in old) != (row in rows)])

    def move(self, index: int) -> None:
        self.place(index)
        if self.count:
            self.when_moved(self)

    def _refresh_rows(self, rows: Collection[int]) -> None:
        top, (width, height) = self.scroll_offset.y, self.size
        if regions := [Region(0, row - top, width, 1) for row in rows if 0 <= row - top < height]:
            self.refresh(*regions)

    def _bring_into_view(self, is_jump: bool = False) -> None:
        top, height = self.scroll_offset.y, self.size.height
        margin = min(_MARGIN, (height - 1) // 3)
        if not height or not self.has_cursor:
            return
        if is_jump or not top - 1 <= self.cursor <= top + height:
            top = self.cursor - height // 3  # a jump lands with room on both sides
        top = min(max(top, self.cursor + margin + 1 - height), self.cursor - margin)
        self.scroll_to(y=max(top, 0), animate=False, immediate=True, force=True)

    def on_resize(self) -> None:
        self._bring_into_view(is_jump=self.size.height != self._height)
        self._height = self.size.height

    async def on_click(self, event: events.Click) -> None:
        if self.has_cursor and (offset := event.get_content_offset(self)):
            self.move(self.scroll_offset.y + offset.y)
            if event.chain == 2:
                await self.action_choose()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styles.clear()

    def action_step(self, rows: int) -> None:
        if self.has_cursor:
            self.move(self.cursor + rows)
        else:
            self.scroll_relative(y=rows, animate=False, immediate=True)

    def action_page(self, pages: float) -> None:
        rows = round(pages * max(self.size.height - 1, 2))
        if self.has_cursor:
            self.scroll_relative(y=rows, animate=False, immediate=True)
        self.action_step(rows)

    def action_first(self) -> None:
        self.action_step(-self.count)

    def action_last(self) -> None:
        self.action_step(self.count)

    def action_shift(self, direction: int) -> None:
        top = self.scroll_offset.y
        rows = map(self.row, range(top, top + self.size.height))
        longest = max((len(row.text) for row in rows), default=0)
        self._shift = max(min(self._shift + direction * _SIDEWAYS, longest - 2 * _SIDEWAYS), 0)
        self.refresh()

    async def action_choose(self) -> None:
        if self.count and (pending := self.when_chosen(self)):
            await pending

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.size.width
        row, marker, backdrop = self.row(index), " ", ""
        if not self.count:
            notice = [line for each in self._notice for line in wrapped(each, width - 2)]
            row = notice[y] if y < len(notice) else row
        elif self.has_cursor and index == self.cursor:
            marker, backdrop = "▸", "cursor"
        elif index in self.linked:
            marker, backdrop = "▎", "linked"
        in_gutter, in_body = (Tint.of(row.tint, is_gutter) for is_gutter in (True, False))
        row = Row(
            with_match(row.body, self.highlight),
            [(marker if self.has_cursor else "", "strong"), *row.gutter],
            [*row.tail, (self._thumb(y), "dim")],
        )
        gutter_spans = sum(bool(text) for text, _ in row.gutter)
        pieces = (
            (text, self._style(role, backdrop, in_gutter if place < gutter_spans else in_body))
            for place, (text, role) in enumerate(fitted(row, width, self._shift))
        )
        segments = (
            Segment("".join(text for text, _ in run), style)
            for style, run in groupby(pieces, lambda piece: piece[1])
        )
        return Strip(segments, width)

    def _thumb(self, y: int) -> str:
        """Draw the scroll bar with the row: a widget adds a fifth to the time of a page."""
        height = self.size.height
        if self.count <= height:
            return " "
        length = max(height * height // self.count, 1)
        start = round((height - length) * self.scroll_offset.y / (self.count - height))
        return "▐" if start <= y < start + length else " "

    @property
    def _is_active(self) -> bool:
        return self.has_focus or not self.can_focus  # a picker's list is moved from its field

    def _colour_of(self, tint: Tint, backdrop: str) -> Color | None:
        if self.app.native_ansi_color:  # the terminal's own colours have no faint ones
            return None
        has_256 = self.app.console.color_system == "256"
        return tint.colour(self.background_colors[1], backdrop, has_256)

    def _style(self, role: str, backdrop: str, tint: Tint | None) -> Style:
        if (role, backdrop, tint) not in self._styles:
            style = self.rich_style
            if tint and (colour := self._colour_of(tint, backdrop)):
                style += Style(bgcolor=colour)
            elif backdrop:
                style += Style(bgcolor=self.get_component_rich_style(f"row--{backdrop}").bgcolor)
            if role:
                style += self.app.get_component_styles(f"row--{role}").partial_rich_style
            if backdrop == "cursor" and self.app.native_ansi_color and self._is_active:
                # The terminal's own colours have no shade that every other can be read on.
                style = self.rich_style + Style(reverse=True, underline=role == "match")
            self._styles[role, backdrop, tint] = style
        return self._styles[role, backdrop, tint]
