"""The form for one kernel's launch, which can be saved in the project's settings."""

from dataclasses import replace
from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Input, Label

from tui.engine.analysis.launch_text import launch_lines
from tui.engine.base.errors import InputError
from tui.engine.model import Kernel
from tui.engine.model.launch import LaunchEntry, LaunchFacts, Rank, spelled_shape
from tui.engine.project.launch_saving import save_launch, settings_file_for
from tui.engine.project.launch_table import KEYS, facts_in, table_of
from tui.engine.project.settings_file import find_project
from tui.screens.dialogs import Dialog
from tui.state.workbench import Workbench
from tui.views.spans import Paragraph, Row, paragraph
from tui.widgets.text_pane import TextPane

_LABELS = ("Block", "Grid", "Dynamic shared", "Arguments")
_EXAMPLES = ("256, or 32x8", "1024, or 64x64", "48K", "n=4096 p.stride=1")


class LaunchDialog(Dialog[str]):
    """Ends with what to tell the user."""

    DEFAULT_CSS = """
    LaunchDialog Horizontal { height: 1; }
    LaunchDialog Label { width: 16; }
    LaunchDialog Horizontal Input { width: 1fr; dock: none; }
    """
    BINDINGS = [
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
        Binding("ctrl+w", "save", priority=True),
    ]

    def __init__(self, bench: Workbench, kernel: Kernel) -> None:
        super().__init__()
        self._bench, self._kernel = bench, kernel
        self._glob = kernel.triton.function if kernel.triton else kernel.name
        texts = _texts(self._entered())
        self.fields = {
            key: Input(texts.get(key, ""), example, compact=True)
            for key, example in zip(KEYS, _EXAMPLES, strict=True)
        }
        self.text = TextPane(classes=None)
        self.text.can_focus = False

    def _entered(self) -> LaunchFacts | None:
        """Find what the user has already said of this kernel, here or in the settings."""
        try:
            project = find_project(Path(self._kernel.input))
        except InputError:
            project = None
        entries = (*self._bench.options.launches, *(project.launches if project else ()))
        return next((facts for glob, facts in entries if glob == self._glob), None)

    def compose(self) -> ComposeResult:
        keys = "enter apply · ctrl+w apply and save · ↑ ↓ field · escape close"
        with self.frame(f"Launch of {self._kernel.label}", keys):
            for label, field in zip(_LABELS, self.fields.values(), strict=True):
                yield Horizontal(Label(label), field)
            yield self.text

    def on_mount(self) -> None:
        self._show("")

    def _show(self, error: str) -> None:
        kernel = self._kernel
        known = list(launch_lines(kernel, self._bench.analyses.get(kernel))) or ["nothing is known"]
        self.text.write(
            [
                Paragraph([(error, "error")]) if error else Row(),
                *(Paragraph([(line, "")], "Now    ") for line in known),
                Paragraph([(str(settings_file_for(Path(kernel.input))), "")], "Saves  "),
                paragraph("An empty field keeps what the other sources say.", role="dim"),
            ]
        )

    def on_input_submitted(self) -> None:
        self._apply(is_saved=False)

    def action_save(self) -> None:
        self._apply(is_saved=True)

    def _apply(self, is_saved: bool) -> None:
        kernel, options = self._kernel, self._bench.options
        typed = {key: field.value for key, field in self.fields.items()}
        try:
            entry = LaunchEntry(
                self._glob, facts_in(typed, Rank.FORM, "entered", bool(kernel.triton))
            )
            file = save_launch(Path(kernel.input), entry) if is_saved else None
        except (InputError, OSError) as error:
            self._show(str(error))
            return
        entries = [other for other in options.launches if other.glob != entry.glob]
        # A saved block would give way to --block and to a spec that is open.
        is_outranked = any(Rank.FORM < f.rank < Rank.KERNELS_TABLE for f in kernel.launch_facts)
        if table_of(entry.facts) and (is_outranked or not is_saved):
            entries.append(entry)
        self._bench.rebuild(replace(options, launches=tuple(entries)))
        self.dismiss(f"Saved in {file}." if file else "")


def _texts(facts: LaunchFacts | None) -> dict[str, str]:
    if facts is None:
        return {}
    size = facts.dynamic_shared_bytes
    texts = (
        spelled_shape(facts.block) if facts.block else "",
        spelled_shape(facts.grid) if facts.grid else facts.grid_text,
        "" if size is None else str(size),
        " ".join(f"{name}={text}" for name, text in facts.texts),
    )
    return dict(zip(KEYS, texts, strict=True))
