"""Choosing a GPU to measure, or a datasheet."""

from collections.abc import Sequence

from tui.engine.base.units import rate, spelled_bytes
from tui.engine.devices.nvml import Use
from tui.engine.model.architecture import Gpu
from tui.engine.model.roofline import Roofline
from tui.engine.roofline.datasheets import datasheets
from tui.engine.roofline.placement import roof_of
from tui.screens.dialogs import Choice, Picker
from tui.views.spans import Row


def gpu_picker(gpus: Sequence[Gpu], uses: Sequence[Use]) -> Picker[Gpu | Roofline]:
    choices: list[Choice[Gpu | Roofline]] = []
    for gpu, use in zip(gpus, uses, strict=True):
        about = f" {'MIG ' if gpu.is_mig else ''}{spelled_bytes(gpu.memory_bytes)} {gpu.uuid[:8]}"
        body = [(f"{gpu.address} {gpu.name}", "strong"), (about, "dim")]
        choices.append(
            Choice(Row(body, tail=[(f" {use}", "warning" if use.is_busy else "good")]), gpu)
        )
    for sheet in datasheets():
        figures = ", ".join(f"{e.name} {rate(e.value, e.unit)}" for e in roof_of(sheet))
        body = [(f"{sheet.device:<16}", ""), (figures, "dim")]
        choices.append(Choice(Row(body, tail=[(" datasheet", "dim")]), sheet))
    return Picker("A GPU to measure, or a datasheet" if gpus else "A GPU's datasheet", choices)
