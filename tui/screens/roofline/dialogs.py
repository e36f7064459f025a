"""The tab's questions: which GPU, where to write, and whether to go on."""

from collections.abc import Callable, Sequence
from os.path import expanduser
from pathlib import Path
from typing import Any

from textual.app import App

from tui.engine.devices.cuda import Gpu
from tui.engine.devices.nvml import Use
from tui.engine.roofline.datasheets import datasheets
from tui.engine.roofline.export import ENDINGS
from tui.engine.roofline.model import Roofline
from tui.engine.roofline.placing import roof_of
from tui.engine.roofline.quantities import rate, spelled_bytes
from tui.screens.dialogs import Choice, Picker
from tui.widgets.spans import Row, plain


def confirm(app: App[Any], question: str, no: str, yes: str, then: Callable[[], object]) -> None:
    def answered(is_wanted: bool | None) -> None:
        if is_wanted:
            then()

    choices = [Choice(plain(no), False), Choice(plain(yes, "warning"), True)]
    app.push_screen(Picker(question, choices), answered)


def gpu_picker(gpus: Sequence[Gpu], uses: Sequence[Use]) -> Picker[Gpu | Roofline]:
    choices: list[Choice[Gpu | Roofline]] = []
    for gpu, use in zip(gpus, uses, strict=True):
        about = f" {'MIG ' * gpu.is_mig}{spelled_bytes(gpu.memory_bytes)} {gpu.uuid[:8]}"
        body = [(f"{gpu.address} {gpu.name}", "strong"), (about, "dim")]
        choices.append(
            Choice(Row(body, tail=[(f" {use}", "warning" if use.is_busy else "good")]), gpu)
        )
    for sheet in datasheets():
        figures = ", ".join(f"{e.name} {rate(e.value, e.unit)}" for e in roof_of(sheet))
        body = [(f"{sheet.device:<16}", ""), (figures, "dim")]
        choices.append(Choice(Row(body, tail=[(" datasheet", "dim")]), sheet))
    return Picker("A GPU to measure, or a datasheet" if gpus else "A GPU's datasheet", choices)


class ExportDialog(Picker[Path]):
    KEYS = "↑ ↓ choose the form · enter write · escape close"
    PLACEHOLDER = "type a path, or take one of these in the current folder"

    def __init__(self) -> None:
        super().__init__("Write", [])

    def choices_for(self, text: str) -> Sequence[Choice[Path]]:
        typed = text.strip()
        typed += "roofline" * (not typed or typed.endswith("/"))
        given = next((each for each in ENDINGS if typed.lower().endswith(each)), None)
        names = {typed: given} if given else {typed + each: each for each in reversed(ENDINGS)}
        return [
            Choice(Row([(name, "strong"), (f"  {ENDINGS[ending]}", "dim")]), Path(expanduser(name)))  # noqa: PTH111
            for name, ending in names.items()
        ]
