"""What the app and a tab expect of each other."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from textual.binding import Binding
from textual.containers import Container

from tui.engine.model import Finding, Location
from tui.state.workbench import Workbench
from tui.views.spans import Span
from tui.widgets.line_list import LineList

if TYPE_CHECKING:
    from tui.engine.analysis.hot_spots import HotSpot
    from tui.widgets.prompt import Prompt


class Lens(Protocol):
    """What a tab may ask of the app."""

    def say(self, message: str) -> None: ...

    def prompt(
        self,
        label: str,
        value: str,
        on_change: Callable[[str], None],
        on_enter: Callable[[], None] = ...,
    ) -> "Prompt": ...

    async def show_code(self, place: "Finding | HotSpot | None") -> None: ...

    def show_conclusion(self) -> None: ...

    async def action_tab(self, number: int) -> None: ...


_TALL, _FEW_ROWS = 36, 3


class Tab(Container):
    BINDINGS = [Binding("z", "zoom", "zoom the pane, or unzoom")]
    PANE_KEYS: tuple[Binding, ...] = ()  # for the help only: its panes bind them
    HINTS: tuple[str, ...] = ()  # "key meaning", the most useful first

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.bench = bench
        self._last_pane: LineList | None = None

    @property
    def lens(self) -> Lens:
        return cast("Lens", self.app)

    @property
    def pane(self) -> LineList:
        """The one that has the focus, or had it before a prompt or another tab took it."""
        focused = self.screen.focused
        if isinstance(focused, LineList) and self in focused.ancestors:
            self._last_pane = focused
        return self._last_pane or next(each for each in self.query(LineList) if each.can_focus)

    def on_mount(self) -> None:
        for pane in self.query(LineList):
            pane.when_moved, pane.when_chosen = self.moved, self.chosen

    def moved(self, pane: LineList) -> None:
        """The user moved that pane's cursor."""

    async def chosen(self, pane: LineList) -> None:
        """The user pressed Enter in it."""

    def on_descendant_focus(self) -> None:
        self._mark_zoomed(self.pane)

    def sync(self) -> None:
        """Shows the workbench as it now is. Called often, so must be quick when little changed."""

    def conclusion(self) -> Iterable[Span]:
        """The tab's first line. It is asked for after every key and `sync`, so must be quick."""
        return ()

    def place_to_edit(self) -> Location | None:
        return None

    def path_to_edit(self) -> tuple[Path, int] | None:
        location, kernel = self.place_to_edit(), self.bench.selected
        source = kernel.code.source(location.file) if kernel and location else None
        return (source.path, location.line) if location and source and source.path else None

    def text_to_copy(self) -> str:
        return self.pane.row(self.pane.cursor).text

    def action_zoom(self) -> None:
        self.toggle_class("zoomed")
        self._mark_zoomed(self.pane)
        self.sync()
        self.call_after_refresh(self.sync)  # when the panes know their new sizes

    def rows_for(self, count: int, most: int) -> int:
        """Size a list above the main pane. On a tall screen, a few more rows may show it whole."""
        spare = _FEW_ROWS if self.size.height >= _TALL else 0
        return max(count, 1) if count <= most + spare else most

    def fit(self, pane: LineList, most: int) -> None:
        """Give a list the rows that it needs, up to about `most`."""
        rows = self.rows_for(pane.count or 2, max(most, 3))
        pane.styles.height = None if self.has_class("zoomed") else rows + pane.gutter.height

    def list_above(self, pane: LineList, main: LineList) -> None:
        """Fit a list that gives up its place, and the focus, for as long as it is empty."""
        was_off = pane.has_class("off")
        pane.set_class(not pane.count, "off")
        if self.pane.has_class("off") or (pane.count and was_off):
            self.focus_pane(pane if pane.count else main)
        self.fit(pane, self.size.height // 4)

    async def laid_out(self) -> None:
        drawn = asyncio.Event()
        self.screen.call_after_refresh(drawn.set)
        with suppress(TimeoutError):
            await asyncio.wait_for(drawn.wait(), 0.5)

    def unzoom(self) -> bool:
        was_zoomed = self.has_class("zoomed")
        if was_zoomed:
            self.action_zoom()
        return was_zoomed

    def _mark_zoomed(self, shown: LineList) -> None:
        is_zoomed = self.has_class("zoomed")
        for widget in self.query(".pane, .panes"):
            holds_it = widget is shown or widget in shown.ancestors
            widget.set_class(is_zoomed and not holds_it, "put-away")

    def focus_next_pane(self, step: int) -> None:
        panes = [
            pane for pane in self.query(LineList) if pane.can_focus and not pane.has_class("off")
        ]
        at = panes.index(self.pane) if self.pane in panes else -step  # it has just gone
        self.focus_pane(panes[(at + step) % len(panes)])

    def focus_pane(self, pane: LineList) -> None:
        self._last_pane = pane
        self._mark_zoomed(pane)
        self.screen.set_focus(pane, scroll_visible=False)
