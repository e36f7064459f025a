"""Trying a finding's remedy on a copy, and making it in the user's file if they say so."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from textual.binding import Binding

from tui.engine.errors import InputError
from tui.engine.fixing.trial import Trial, try_remedy
from tui.engine.model import Finding
from tui.engine.runner.finding_specs import specs_for
from tui.screens.dialogs import Reader
from tui.screens.tab import Tab
from tui.widgets.spans import Row
from tui.widgets.text_pane import Block, Paragraph, paragraph

if TYPE_CHECKING:
    from tui.app import GpuLens


def try_fix(tab: Tab, finding: Finding | None) -> None:
    bench, lens = tab.bench, tab.lens
    analysis, files = bench.analysis, list(bench.files)
    report = bench.report_of(analysis.kernel) if analysis else None
    if not (analysis and report and finding and finding.remedy):
        lens.say(
            "t tries __restrict__, float literals, padding and launch bounds, on their findings."
        )
        return

    def work() -> Trial:
        specs = [each for each in specs_for(files, ())[0] if not isinstance(each, InputError)]
        return try_remedy(report, analysis, finding, specs)

    bench.tasks.start("fix", work, lambda trial: lens.push_screen(FixDialog(lens, trial)))


class FixDialog(Reader):
    BINDINGS = [Binding("w", "write", "write it to your file")]
    KEYS = "w write it to your file · y copy · escape leave the file alone"

    def __init__(self, lens: "GpuLens", trial: Trial) -> None:
        super().__init__(trial.edit.title, _blocks(trial))
        self._lens, self._edit = lens, trial.edit

    def action_write(self) -> None:
        self.action_close()
        try:
            self._edit.apply()
        except InputError as error:
            self._lens.bench.tasks.fail(error)
        else:
            self._lens.say(f"Wrote {self._edit.path.name}.")


def _blocks(trial: Trial) -> Iterator[Block]:
    yield paragraph(trial.verdict, role="warning" if trial.objections else "good")
    yield Row()
    for number, old, new in trial.edit.lines:
        yield Row([(f"{trial.edit.path.name}:{number}", "dim")])
        yield Paragraph([(old.strip(), "error")], "- ")
        yield Paragraph([(new.strip(), "good")], "+ ")
    yield Row()
    yield from (paragraph(text, label.ljust(7)) for label, text in trial.facts)
