"""The one-line field for a search or a filter."""

from collections.abc import Callable

from textual.binding import Binding
from textual.widgets import Input


class Prompt(Input):
    """Applies its text at every key. Enter keeps the result, and Escape undoes it."""

    BINDINGS = [Binding("escape", "cancel", show=False)]

    def __init__(
        self, label: str, value: str, on_change: Callable[[str], None], on_end: Callable[[], None]
    ) -> None:
        super().__init__(
            value, placeholder=f"{label}: enter keeps it, escape cancels", compact=True
        )
        self.cursor_blink = False
        self._first_value = value
        self._on_change, self._on_end = on_change, on_end
        self._has_ended = False

    def on_input_changed(self, event: Input.Changed) -> None:
        if not self._has_ended:
            self._on_change(event.value)

    def action_cancel(self) -> None:
        self._on_change(self._first_value)
        self.end()

    def on_input_submitted(self) -> None:
        self.end()

    def on_blur(self) -> None:
        if self.app.app_focus:
            self.end()

    def end(self) -> None:
        if not self._has_ended:
            self._has_ended = True
            self._on_end()
            self.remove()
