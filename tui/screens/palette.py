"""Commands by name: those of the keys, and those that have none."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from textual.app import App

from tui.screens.dialogs import Choice, Picker
from tui.screens.help import documented, key_names
from tui.screens.tab import Tab
from tui.terminal.looks import THEMES
from tui.views.spans import Row, plain

Command = Callable[[], object]


def ask_for_command(app: App[Any], tab: Tab, keyless: Mapping[str, Command]) -> None:
    def choice(about: str, keys: str, command: Command) -> Choice[Command]:
        return Choice(Row([(about, "")], tail=[(f" {keys}", "info")]), command)

    choices = [
        choice(each.description, key_names(each), partial(app.run_action, each.action, owner))
        for owner in (tab, app)
        for each in documented(owner.BINDINGS)
        if each.action != "palette"
    ]
    choices += (choice(about, "", command) for about, command in keyless.items())
    app.push_screen(Picker("Commands", choices), lambda it: app.call_next(it) if it else None)


def ask_for_theme(app: App[Any], choose: Callable[[str], None]) -> None:
    choices = [Choice(plain(name), name) for name in THEMES]
    picker = Picker("Theme", choices, list(THEMES.values()).index(app.theme))
    app.push_screen(picker, lambda name: choose(name) if name else None)
