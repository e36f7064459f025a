"""Asking whether Python may be loaded, and the table of a Triton kernel's configurations."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from textual.app import App, ComposeResult
from textual.binding import Binding

from tui.engine.analysis.batches import analyse_all
from tui.engine.analysis.configurations import Table, configurations_of, table_of
from tui.engine.base.words import counted
from tui.engine.model import Kernel
from tui.screens.dialogs import Choice, Dialog, Picker
from tui.state.workbench import Workbench
from tui.views.configuration_rows import pruning_note, table_rows, title_of
from tui.views.spans import Paragraph, paragraph, plain
from tui.widgets.line_list import LineList
from tui.widgets.text_pane import TextPane

_FRAME, _NARROWEST = 6, 80  # columns: borders, padding, cursor and scroll bar; and the whole
_LEAST_PYTHON = 3  # rows


def ask_to_load(app: App[Any], bench: Workbench) -> None:
    files = list(bench.unloaded)
    choices: list[Choice[list[Path]]] = [Choice(plain("Load nothing"), [])]
    choices += (Choice(plain(f"Load {file}", "warning"), [file]) for file in files)
    if files[1:]:
        choices.append(Choice(plain(f"Load all {counted(len(files), 'file')}", "warning"), files))
    question = "Loading Python runs its imports and its kernels' constants"
    app.push_screen(
        Picker(question, choices), lambda chosen: bench.allow(chosen) if chosen else None
    )


class ConfigurationsDialog(Dialog[Kernel]):
    BINDINGS = [Binding("q,U", "close", show=False), Binding("y", "copy", "copy the pruned list")]
    KEYS = "enter select · y copy the pruned list · tab pane · escape close"

    def __init__(self, table: Table, selected: Kernel) -> None:
        super().__init__()
        self._table = table
        self._kernels = [row.analysis.kernel for row in table.configurations]
        self._start = self._kernels.index(selected)
        self.heading, self.rows = (
            LineList(id="heading", classes=None),
            LineList(id="rows", classes=None),
        )
        self.heading.can_focus = False
        self.pruned = TextPane(id="pruned", classes=None)
        self.rows.when_chosen = lambda pane: self.dismiss(self._kernels[pane.cursor])

    def compose(self) -> ComposeResult:
        with self.frame(title_of(self._table), self.KEYS):
            yield from (self.heading, self.rows, self.pruned)

    def on_mount(self) -> None:
        self.heading.styles.height = 1
        self.heading.has_cursor = False
        self.on_resize()
        self.rows.place(self._start)
        lines = self._table.as_python.splitlines() if self._table.kept else []
        code = (Paragraph([(line.strip(), "")], " " * 4 * line.startswith(" ")) for line in lines)
        self.pruned.write([paragraph(pruning_note(self._table), role="dim"), *code])

    def on_resize(self) -> None:
        """Give the table its rows first, and the Python what is left."""
        (width, height), box = self.app.size, self.query_one(".dialog")
        python = self._table.as_python.splitlines()
        wanted = max(
            len(line) for line in [*python, *(row.whole for row in table_rows(self._table))]
        )
        box.styles.width = box.styles.max_width = own = min(max(wanted + _FRAME, _NARROWEST), width)
        heading, *rows = table_rows(self._table, own - _FRAME)
        wrapped = sum(
            len(line) // (own - _FRAME) + 1 for line in [pruning_note(self._table), *python]
        )
        box.styles.height = box.styles.max_height = min(len(rows) + wrapped + 4, height - 1)
        self.rows.styles.height = max(min(len(rows), height - 1 - 4 - _LEAST_PYTHON), 1)
        self.pruned.styles.margin = (1, 0, 0, 0)
        self.heading.show(1, lambda _: heading)
        self.rows.show(len(rows), rows.__getitem__)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._table.as_python)


def show_configurations(app: App[Any], bench: Workbench, say: Callable[[str], None]) -> None:
    selected = bench.selected
    kernels = configurations_of(selected, bench.kernels) if selected else []
    if not (selected and kernels[1:]):
        say("That is for a Triton kernel with an autotune list, or with --sweep in b.")
        return
    known = {kernel: found for kernel in kernels if (found := bench.analyses.get(kernel))}

    def work() -> Table:
        fresh = analyse_all([kernel for kernel in kernels if kernel not in known])
        return table_of([known.get(kernel) or next(fresh) for kernel in kernels])

    def show(table: Table) -> None:
        dialog = ConfigurationsDialog(table, selected)
        app.push_screen(
            dialog, lambda kernel: bench.select(kernel) if kernel in bench.kernels else None
        )

    bench.tasks.start("configurations", work, show)
