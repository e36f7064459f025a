"""Choosing what to open: a recent file, a typed path, or one found by browsing."""

import os
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from pathlib import Path
from typing import Any

from rich.text import Text
from textual.app import App
from textual.binding import Binding
from textual.screen import Screen

from tui.engine.base.files import real_path, working_folder
from tui.engine.workspace.recent import recent_paths
from tui.screens.dialogs import Choice, Picker
from tui.state.workbench import Workbench
from tui.views.spans import Row, plain

_MOST_ENTRIES = 500


class Browse(Enum):
    FILE = "Browse for a file…"
    FOLDER = "Browse for a folder…"


class OpenDialog(Picker[Path | Browse]):
    BINDINGS = [Binding("tab", "complete", priority=True)]
    KEYS = "↑ ↓ move · tab complete · enter open · escape close"
    PLACEHOLDER = "type a path, or part of a recent one"

    def __init__(
        self, title: str, already_open: Sequence[Path], offered: Mapping[Path, str] = {}
    ) -> None:
        """`offered` come first, each with why it is."""
        taken = [real_path(path) for path in already_open]
        tags = {**offered} or dict.fromkeys(_companions(taken[-1]) if taken else (), "beside it")
        tags |= {path: "recent" for path in recent_paths() if path not in tags}
        recent = [_choice(path, tag) for path, tag in tags.items() if path not in taken]
        browse = [Choice[Path | Browse](plain(each.value, "info"), each) for each in Browse]
        super().__init__(title, [*recent, *browse])

    def choices_for(self, text: str) -> Sequence[Choice[Path | Browse]]:
        on_disk = [_choice(path, "") for path in _completions(text.strip())]
        return (
            [*on_disk, *super().choices_for(text)] if text else [*super().choices_for(""), *on_disk]
        )

    def action_complete(self) -> None:
        if self.shown and isinstance(path := self.shown[self.list.cursor].value, Path):
            self.field.value = _spelled(path)
            self.field.action_end()


def _companions(path: Path) -> list[Path]:
    """Files of the same first name, as the pages of one profile and its source are."""
    return _completions(f"{path.parent / path.name.partition('.')[0]}.")


def _completions(text: str) -> list[Path]:
    """What was typed, if it exists, and then what starts with it."""
    typed = os.path.expanduser(text)  # noqa: PTH111
    folder, start = os.path.split(typed)
    try:
        names = sorted(
            entry.name
            for entry in Path(folder).iterdir()
            if entry.name.startswith(start) and (start or not entry.name.startswith("."))
        )
        exact = [Path(typed)] if text and Path(typed).exists() else []
    except (OSError, ValueError):
        return []
    return list(dict.fromkeys(exact + [Path(folder, name) for name in names[:_MOST_ENTRIES]]))


def _spelled(path: Path) -> str:
    return f"{path}{os.sep if os.path.isdir(path) else ''}"


def _choice(path: Path, tag: str) -> Choice[Path | Browse]:
    folder, name = ("", _spelled(path)) if not tag else (f"  {path.parent}", path.name)
    return Choice(
        Row([(name, "strong" if tag else ""), (folder, "dim")], tail=[(f" {tag}", "dim")]), path
    )


def _browser(kind: Browse) -> Screen[Path | None]:
    from textual_fspicker import FileOpen, Icons, SelectDirectory  # it needs a working folder

    # Terminals disagree on the width of its emoji.
    Icons.set_picker(lambda path: Text("/" if os.path.isdir(path) else " "))
    # Its completion takes what is typed for a pattern, and raises on `a*`.
    return FileOpen(suggest_completions=False) if kind is Browse.FILE else SelectDirectory()


def ask_for_path(
    app: App[Any],
    title: str,
    then: Callable[[Path], None],
    already_open: Sequence[Path] = (),
    offered: Mapping[Path, str] = {},
) -> None:
    def chosen(choice: Path | Browse | None) -> None:
        if isinstance(choice, Path):
            then(choice)
        elif choice and not os.path.isdir(working_folder()):
            app.push_screen(OpenDialog("The working folder is gone: type a path", ()), chosen)
        elif choice:
            app.push_screen(_browser(choice), chosen)

    app.push_screen(OpenDialog(title, already_open, offered), chosen)


def ask_what_to_open(app: App[Any], bench: Workbench, in_addition: bool) -> None:
    title = "Open as well" if in_addition else "Open"
    ask_for_path(app, title, lambda path: bench.open([path], in_addition), bench.paths)
