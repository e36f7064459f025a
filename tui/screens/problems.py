"""What could not be opened, with each compile error at its line, and what is unchecked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from textual.app import App
from textual.binding import Binding

from tui.engine.analysis import descriptions
from tui.engine.base.errors import InputError
from tui.engine.base.files import read_text
from tui.engine.cpp.sources import source_of_text
from tui.engine.model import Unchecked
from tui.engine.model.compile_errors import CompileError, Diagnostic
from tui.screens.dialogs import Reader
from tui.state.workbench import Workbench
from tui.views.excerpts import source_excerpt
from tui.views.spans import Block, Paragraph, Row, paragraph

_MOST_ERRORS = 20


class ProblemDialog(Reader):
    BINDINGS = [
        Binding("e", "edit", "edit at the first error"),
        Binding("b", "then('build')", "build options"),
        Binding("o", "then('open(False)')", "open another"),
        Binding("r", "then('reload')", "try again"),
        Binding("L", "then('load_python')", "load Python"),
        Binding("q", "app.quit", "quit"),
    ]
    KEYS = "e edit · b build options · o open · r retry · escape close · q quit"

    def __init__(
        self,
        problems: Sequence[InputError],
        unchecked: Sequence[Unchecked] = (),
        follows_inputs: bool = True,
    ) -> None:
        super().__init__("Problem" if problems else "Unchecked", _blocks(problems, unchecked))
        self.follows_inputs = follows_inputs
        if any(gap.kind == "input" and gap.input.endswith(".py") for gap in unchecked):
            self.KEYS = f"L load Python · {self.KEYS}"
        self.problems, self._unchecked = problems, unchecked

    def show(self, problems: Sequence[InputError], unchecked: Sequence[Unchecked]) -> None:
        before, now = ([(str(e), e.stamps) for e in each] for each in (self.problems, problems))
        if (before, self._unchecked) != (now, unchecked):
            self.problems, self._unchecked = problems, unchecked
            self.text.write(_blocks(problems, unchecked))

    async def action_then(self, action: str) -> None:
        self.action_close()
        await self.app.run_action(action)

    async def action_edit(self) -> None:
        errors = (each.location for problem in self.problems for each in _diagnostics(problem))
        if first := next(filter(None, [*errors, *(e.location for e in self._unchecked)]), None):
            await self.app.run_action(f"edit_at({first.file!r}, {first.line})")


def report_bug(app: App[Any], bench: Workbench, error: InputError | None) -> None:
    from tui.engine.diagnostics.bug_report import write_report

    def show(written: tuple[Path, str]) -> None:
        path, text = written
        heading = f"Wrote {path}. Nothing was sent. Read it before you send it: it has your paths."
        lines = (Paragraph([(line, "")]) for line in text.splitlines())
        app.push_screen(Reader("Bug report", [Paragraph([(heading, "good")]), Row(), *lines]))

    bench.tasks.start("report", partial(write_report, bench.files, error, tuple(app.size)), show)


def _diagnostics(problem: InputError) -> Sequence[Diagnostic]:
    return problem.diagnostics[:_MOST_ERRORS] if isinstance(problem, CompileError) else ()


def _blocks(problems: Sequence[InputError], unchecked: Sequence[Unchecked]) -> Iterator[Block]:
    for problem in problems:
        first, *others = str(problem).splitlines() or [""]
        if not _diagnostics(problem):
            yield Paragraph([(first, "error")], "✗ ")
        for number, diagnostic in enumerate(_diagnostics(problem)):
            file, line = diagnostic.location
            place = f"{file}:{line}" if line else file
            yield Paragraph([(f"{place}: ", "strong"), (diagnostic.message, "error")], "✗ ")
            with suppress(OSError):
                source = source_of_text(read_text(Path(file)))
                yield from source_excerpt(source, diagnostic.location, 2) if line else ()
            if number == 0:
                yield from (Paragraph([(each, "")], "  ") for each in others)
                others = []
        yield from (Paragraph([(each, "")], "  ") for each in others)
        yield Row()
    for what, why in descriptions.unchecked_groups(unchecked):
        yield Paragraph([(f"Unchecked {what}", "warning")], "? ")
        yield from (paragraph(line, "  ") for line in why.splitlines())
        yield Row()
