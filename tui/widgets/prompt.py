"""The one-line field for a search, a filter or a value."""

from collections.abc import Callable

from textual.binding import Binding
from textual.geometry import Region
from textual.widgets import Input


class Prompt(Input):
    """A field applied at every key. Enter keeps the result, and Escape undoes it."""

    BINDINGS = [
        Binding("escape", "cancel", show=False),
        Binding("up", "step(1)", show=False),
        Binding("down", "step(-1)", show=False),
    ]

    def __init__(
        self,
        label: str,
        value: str,
        on_change: Callable[[str], None],
        on_enter: Callable[[], None],
        on_end: Callable[[], None],
    ) -> None:
        hint = f"{label}: enter keeps it, escape cancels" if label else ""
        super().__init__(value, placeholder=hint, compact=True)
        self._first_value = value
        self._apply, self._accept, self._finish = on_change, on_enter, on_end
        self._stepped: Callable[[int], str] | None = None
        self._has_ended = False

    def edit_in_place(self, region: Region, stepped: Callable[[int], str]) -> None:
        """Move over the value on screen, in place of the bottom line."""
        self.add_class("in-place")
        self.styles.offset, self.styles.width = region.offset, region.width
        self._stepped = stepped

    def on_input_changed(self, event: Input.Changed) -> None:
        if not self._has_ended:
            self._apply(event.value)

    def action_step(self, steps: int) -> None:
        if self._stepped:
            self.value = self._stepped(steps)
            self.action_end()

    def action_cancel(self) -> None:
        self._apply(self._first_value)
        self.end()

    def on_input_submitted(self) -> None:
        self.end()
        self._accept()

    def on_blur(self) -> None:
        if self.app.app_focus:
            self.end()

    def end(self) -> None:
        if not self._has_ended:
            self._has_ended = True
            self._finish()
            self.remove()
