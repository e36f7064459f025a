"""Commands by name: those of the keys, and those that have none."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from tui.looks import THEMES
from tui.screens.dialogs import Choice, Picker
from tui.screens.help import documented, key_names
from tui.widgets.spans import Row, plain

if TYPE_CHECKING:
    from tui.app import GpuLens

Command = Callable[[], object]


def ask_for_command(app: "GpuLens") -> None:
    def choice(about: str, keys: str, command: Command) -> Choice[Command]:
        return Choice(Row([(about, "")], tail=[(f" {keys}", "info")]), command)

    choices = [
        choice(each.description, key_names(each), partial(app.run_action, each.action, owner))
        for owner in (app.tab, app)
        for each in documented(owner.BINDINGS)
        if each.action != "palette"
    ]
    other = "Unicode" if app.ascii_only.enabled else "ASCII"
    choices += [
        choice("change the colour theme", "", partial(_ask_for_theme, app)),
        choice(f"draw with {other} symbols", "", app.switch_symbols),
        choice("report a bug: write versions and the last error to a file", "", app.report_bug),
    ]
    app.push_screen(Picker("Commands", choices), lambda it: app.call_next(it) if it else None)


def _ask_for_theme(app: "GpuLens") -> None:
    choices = [Choice(plain(name), name) for name in THEMES]
    picker = Picker("Theme", choices, list(THEMES.values()).index(app.theme))
    app.push_screen(picker, lambda name: app.choose_theme(name) if name else None)
