"""Trying a finding's remedy on a copy, and making it in the user's file if they say so."""

from collections.abc import Iterator
from functools import partial

from textual.binding import Binding
from textual.widgets import Input

from tui.engine.base.errors import InputError
from tui.engine.fixing.trial import TIME, Trial, try_remedy, with_outputs_compared
from tui.engine.model import Finding
from tui.engine.spec.nearby import specs_for
from tui.screens.dialogs import Reader
from tui.screens.tab import Tab
from tui.views.spans import Block, Paragraph, Row, paragraph


def try_fix(tab: Tab, finding: Finding | None) -> None:
    bench, lens = tab.bench, tab.lens
    analysis, files = bench.analysis, list(bench.files)
    report = bench.report_of(analysis.kernel) if analysis else None
    if not (analysis and report and finding and finding.remedy):
        lens.say("This finding has no change that can be made mechanically and safely.")
        return

    def work() -> Trial:
        specs = [each for each in specs_for(files, ())[0] if not isinstance(each, InputError)]
        specs.sort(key=lambda spec: spec.identity not in bench.agreed_specs)
        trial = try_remedy(report, analysis, finding, specs)
        is_agreed = trial.runnable and trial.runnable[0].identity in bench.agreed_specs
        return with_outputs_compared(trial) if is_agreed else trial

    bench.tasks.start("fix", work, partial(_show, tab))


def _show(tab: Tab, trial: Trial) -> None:
    """Its keys write the user's file, so it must not catch those meant for something else."""
    app = tab.app
    if tab.display and len(app.screen_stack) == 1 and not isinstance(app.focused, Input):
        app.push_screen(FixDialog(tab, trial))
    else:
        tab.lens.say("The fix has been tried. t on its finding shows it.")


class FixDialog(Reader):
    BINDINGS = [
        Binding("w", "write", "write it to your file"),
        Binding("r", "run", "run the spec on both versions"),
    ]

    def __init__(self, tab: Tab, trial: Trial) -> None:
        super().__init__(trial.edit.title, _blocks(trial))
        self._tab, self._trial = tab, trial
        run = "r run the spec · " if trial.runnable else ""
        self.KEYS = f"w write it to your file · {run}y copy · escape leave it"

    def action_run(self) -> None:
        if self._trial.runnable:
            self.action_close()
            bench = self._tab.bench
            bench.agreed_specs.add(self._trial.runnable[0].identity)
            work = partial(with_outputs_compared, self._trial)
            bench.tasks.start("fix", work, partial(_show, self._tab))

    def action_write(self) -> None:
        self.action_close()
        if (baseline := self._tab.bench.baseline).state is None:
            baseline.pin()  # so that the Compare tab has what the fix changed
        try:
            self._trial.edit.apply()
        except InputError as error:
            self._tab.bench.tasks.fail(error)
        else:
            self._tab.lens.say(f"Wrote {self._trial.edit.path.name}.")


def _blocks(trial: Trial) -> Iterator[Block]:
    yield paragraph(trial.verdict, role="warning" if trial.objections else "good")
    yield from (paragraph(text, role="strong") for label, text in trial.facts if label == TIME)
    yield Row()
    for number, old, new in trial.edit.lines:
        yield Row([(f"{trial.edit.path.name}:{number}", "dim")])
        yield Paragraph([(old.strip(), "error")], "- ")
        yield Paragraph([(new.strip(), "good")], "+ ")
    yield Row()
    yield from (paragraph(text, label.ljust(7)) for label, text in trial.facts if label != TIME)
    if trial.runnable:
        offer = f"runs {trial.runnable[0].path.name}, and so this project's code, to compare."
        yield Paragraph([("Not compared. ", ""), ("r", "info"), (f" {offer}", "")], "Output ")
