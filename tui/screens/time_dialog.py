"""The selected kernel's modelled time in full, the same on other GPUs, and choosing one of them."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from textual.app import App
from textual.binding import Binding

from tui.engine.analysis import time_text
from tui.engine.analysis.launch_text import launch_lines
from tui.engine.analysis.times import times_of
from tui.engine.base.words import capitalised
from tui.engine.gpu.machine import machines
from tui.engine.model import Analysis
from tui.engine.model.estimate import Estimate
from tui.engine.project.build_options import with_gpu
from tui.screens.dialogs import Choice, Picker, Reader
from tui.state.workbench import Workbench
from tui.views import time_rows
from tui.views.spans import Block, Paragraph, Row, paragraph, plain

Others = Sequence[tuple[str, Estimate | None]]


def show_time(app: App[Any], bench: Workbench, analysis: Analysis, estimate: Estimate) -> None:
    def on_others() -> Others:
        found = times_of(analysis.kernel, analysis.listing).on_other_gpus()
        return [(machine.name, other) for machine, other in found]

    def show(others: Others) -> None:
        title = f"Time of {analysis.kernel.label}"
        app.push_screen(TimeDialog(bench, title, _blocks(analysis, estimate, others)))

    bench.tasks.start("time", on_others, show)


class TimeDialog(Reader):
    BINDINGS = [Binding("d", "device", "model another GPU"), Binding("E", "close", show=False)]
    KEYS = "d choose the GPU · j k scroll · y copy · escape close"

    def __init__(self, bench: Workbench, title: str, blocks: Iterator[Block]) -> None:
        super().__init__(title, blocks)
        self._bench = bench

    def action_device(self) -> None:
        self.action_close()
        choices = [Choice(plain("the profiled or installed one"), "")]
        choices += (
            Choice(
                Row(
                    [(gpu.name, "")],
                    tail=[(f"{gpu.capability.arch}, {gpu.multiprocessors} SMs", "dim")],
                ),
                gpu.name,
            )
            for gpu in reversed(machines())
        )
        self.app.push_screen(Picker("GPU to model", choices), partial(_choose, self._bench))


def _choose(bench: Workbench, name: str | None) -> None:
    if name is not None:
        bench.rebuild(with_gpu(bench.options, name or None))


def _blocks(analysis: Analysis, estimate: Estimate, others: Others) -> Iterator[Block]:
    yield paragraph(capitalised(time_text.headline(estimate)), role="strong")
    notes = time_text.wanted(estimate, as_options=False), time_text.at_roof(analysis)
    yield from map(paragraph, filter(None, notes))
    yield from time_rows.unit_rows(estimate)
    yield from time_rows.loop_rows(estimate)
    yield from time_rows.gpu_rows(estimate, others)
    for number, line in enumerate(launch_lines(analysis.kernel, analysis)):
        yield Paragraph([(line, "")], time_rows.INDENT if number else "Launch ")
    yield from time_rows.assumption_blocks(estimate)
