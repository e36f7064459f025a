"""The two shapes of dialog: a text to read, and a list to pick from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input

from tui.engine.base.words import printable
from tui.views.spans import Block, Row, plain
from tui.widgets.line_list import LineList
from tui.widgets.text_pane import TextPane

Picked = TypeVar("Picked")
_TALLEST = 60  # rows


class Dialog(ModalScreen[Picked | None]):
    BINDINGS = [Binding("escape", "close", "close")]

    def frame(self, title: str, keys: str) -> Container:
        box = Container(classes="dialog")
        box.border_title, box.border_subtitle = Content(printable(title)), Content(keys)
        return box

    def action_close(self) -> None:
        if self.is_current:
            self.dismiss(None)


class Reader(Dialog[None]):
    BINDINGS = [Binding("q,question_mark,x", "close", show=False), Binding("y", "copy", "copy")]
    KEYS = "j k scroll · y copy · escape close"

    def __init__(self, title: str, blocks: Iterable[Block]) -> None:
        super().__init__()
        self._heading = title
        self._blocks = list(blocks)
        self.text = TextPane(classes=None)
        self.text.when_wrapped = self._fit

    def compose(self) -> ComposeResult:
        with self.frame(self._heading, self.KEYS):
            yield self.text

    def on_mount(self) -> None:
        self.text.write(self._blocks)

    def _fit(self) -> None:
        """A short text leaves what it is about in view."""
        if self.text.size.width:
            box = self.query_one(".dialog")
            box.styles.max_height = min(self.text.count + box.gutter.height, _TALLEST)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(printable(self.text.text))


@dataclass(frozen=True)
class Choice(Generic[Picked]):
    row: Row
    value: Picked


class Picker(Dialog[Picked]):
    """Typing narrows the list."""

    BINDINGS = [
        Binding("down,ctrl+n", "step(1)"),
        Binding("up,ctrl+p", "step(-1)", priority=True),
        Binding("pagedown", "step(10)"),
        Binding("pageup", "step(-10)"),
    ]
    KEYS = "↑ ↓ move · enter choose · escape close"
    PLACEHOLDER = "type to narrow"

    def __init__(self, title: str, choices: Sequence[Choice[Picked]], cursor: int = 0) -> None:
        super().__init__()
        self._heading, self._choices, self._start = title, choices, cursor
        self.shown = choices
        self.field = Input(placeholder=self.PLACEHOLDER, compact=True)
        self.list = LineList(classes=None)
        self.list.can_focus = False
        self.list.when_chosen = lambda pane: self.on_input_submitted()

    def compose(self) -> ComposeResult:
        with self.frame(self._heading, self.KEYS):
            yield self.field
            yield self.list

    def on_mount(self) -> None:
        self._narrow("")
        self.list.place(self._start)

    def choices_for(self, text: str) -> Sequence[Choice[Picked]]:
        words = text.lower().split()
        return [
            each
            for each in self._choices
            for whole in ["".join(part for part, _ in (*each.row.gutter, *each.row.body)).lower()]
            if all(word in whole for word in words)
        ]

    def _narrow(self, text: str) -> None:
        shown = self.shown = self.choices_for(text)
        self.list.show(len(shown), lambda row: shown[row].row, "Nothing matches.")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value)
        self.list.place(0 if event.value else self._start)

    def action_step(self, rows: int) -> None:
        self.list.move(self.list.cursor + rows)

    def on_input_submitted(self) -> None:
        if self.shown and self.is_current:
            self.dismiss(self.shown[self.list.cursor].value)


def confirm(app: App[Any], question: str, no: str, yes: str, then: Callable[[], object]) -> None:
    def answered(is_wanted: bool | None) -> None:
        if is_wanted:
            then()

    choices = [Choice(plain(no), False), Choice(plain(yes, "warning"), True)]
    app.push_screen(Picker(question, choices), answered)
