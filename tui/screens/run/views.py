"""What the Run tab's lower pane shows of a case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.files import read_text
from tui.engine.cpp.sources import source_of_text
from tui.engine.devices.launch import Array
from tui.engine.model import Location
from tui.engine.runner.buffer_files import summary
from tui.engine.runner.result import Result
from tui.engine.spec.cases import Tune
from tui.screens.run.state import Listed, RunState
from tui.views import buffer_rows, run_rows
from tui.views.excerpts import source_excerpt
from tui.views.panel_rows import Entry
from tui.views.panel_rows import Listed as LazyRows
from tui.views.run_rows import ROLES, labelled
from tui.views.spans import Row, plain, wrapped

_NAMES = "Result", "Buffers", "Timeline", "Tuning", "Log", "Spec"
RESULT, BUFFERS, TIMELINE, TUNING, LOG, SPEC = _NAMES
_NOT_RUN = "r runs this case. Nothing runs until you ask."
_START = """No spec goes with what is open.

n  drafts one from the selected kernel's signature
o  opens one, in TOML or JSON, or a file of gpumkat's"""


class Buffer(NamedTuple):
    name: str
    values: Array
    side: str  # before or after


@dataclass(frozen=True)
class View:
    name: str = RESULT
    form: int = 0  # this and the rest are of the buffers
    buffer_name: str = ""
    is_before: bool = False

    def turned(self, step: int) -> "View":
        return replace(self, name=_NAMES[(_NAMES.index(self.name) + step) % len(_NAMES)])

    def with_next_form(self) -> "View":
        return replace(self, form=(self.form + 1) % len(buffer_rows.FORMS))

    def with_other_buffer(self, result: Result | None, step: int) -> "View":
        if result is None or (shown := self.buffer(result)) is None:
            return self
        names = list(result.before)
        return replace(self, buffer_name=names[(names.index(shown.name) + step) % len(names)])

    def buffer(self, result: Result | None) -> Buffer | None:
        """The buffer shown: at first one that is wrong, or else one that is checked."""
        if not (result and result.before):
            return None
        compared = sorted(result.comparisons.values(), key=lambda each: not each.wrong.any())
        wanted = self.buffer_name, *(each.label for each in compared), *result.before
        name = next(each for each in wanted if each in result.before)
        if result.after and not self.is_before:
            return Buffer(name, result.after[name], "after")
        return Buffer(name, result.before[name], "before")

    def title(self, result: Result | None) -> str:
        title = f"{self.name} · v: {_NAMES.index(self.name) + 1}/{len(_NAMES)}"
        if self.name == BUFFERS and (shown := self.buffer(result)):
            title += f" · s: {shown.name} · B: {shown.side} · f: {buffer_rows.FORMS[self.form]}"
        return title

    def notice(self, state: RunState, chosen: Listed | None) -> str:
        """The text for when there are no rows."""
        if chosen is None:
            return _START
        if state.running:
            return "Running…"
        if self.name == TUNING and chosen.case.tune == Tune():
            return "Add a [tune] table, as with block = [128, 256], and press t."
        if self.name == TUNING:
            return "t tunes this case."
        if result := state.results.get(chosen.key):
            is_released = result.buffer_bytes and result.shape
            return "Its buffers were let go. r runs it again." if is_released else result.message
        return _NOT_RUN

    def entries(
        self, state: RunState, chosen: Listed | None, width: int, height: int
    ) -> Sequence[Entry]:
        result = state.result_of(chosen)
        rows = [row for each in state.problems for row in labelled("✗", str(each), width, "error")]
        if state.paused:
            text = f"{state.paused[0].rstrip('.')}. c goes on, and Escape stops."
            rows += labelled("Paused", text, width, "warning")
        if self.name == BUFFERS and result and (shown := self.buffer(result)):
            rows += wrapped(plain(summary(shown.name, shown.values), "strong"), width)
            compared = result.comparisons.get(shown.name) if shown.side == "after" else None
            drawn = buffer_rows.buffer_entries(
                buffer_rows.FORMS[self.form], shown.values, compared, width, height - len(rows)
            )
            return LazyRows(map(Entry, rows), len(drawn), drawn.__getitem__)
        rows += self._rows(state, chosen, width) if chosen else ()
        return [*map(Entry, rows)]

    def _rows(self, state: RunState, chosen: Listed, width: int) -> Iterator[Row]:
        result = state.results.get(chosen.key)
        journal = state.journal if state.running == chosen.key else result and result.journal
        if self.name == SPEC:
            yield from _file_rows(chosen.spec.path)
        elif self.name == LOG and journal:
            lines = journal.log("debug").splitlines()
            yield from (row for line in lines for row in wrapped(plain(line), width))
        elif self.name == TIMELINE and journal:
            yield from run_rows.timeline_rows(journal, width)
        elif self.name == TUNING and chosen.key in state.trials:
            yield from run_rows.trial_rows(state.trials[chosen.key], width)
        elif self.name == RESULT:
            yield from _result_rows(state, chosen, width)


def _result_rows(state: RunState, chosen: Listed, width: int) -> Iterator[Row]:
    if (result := state.result_of(chosen)) and not state.paused:
        if chosen.key in state.stale:
            yield from labelled("Stale", "Its source or spec has changed since.", width, "warning")
        yield from labelled(result.outcome, result.message, width, ROLES[result.outcome])
        yield from _excerpt(result.location)
        if result.other_location != result.location:
            yield from _excerpt(result.other_location)
        if chosen.key in state.changes:
            yield from labelled("Change", state.changes[chosen.key], width, "info")
    for each in state.errors.get(chosen.key, ()):
        yield from labelled("▲", f"{each.rule}: {each.message}. {each.cause}", width, "error")
        yield from _excerpt(each.location)
    yield from run_rows.result_rows(result, width) if result else ()
    for note in chosen.spec.notes:
        yield from labelled("Note", note, width, "dim")
    if not (result or state.running):
        yield from (*wrapped(plain(_NOT_RUN, "info"), width), Row())
        yield from _file_rows(chosen.spec.path)


def _file_rows(path: Path) -> Iterator[Row]:
    try:
        yield from map(plain, source_of_text(read_text(path)).lines)
    except OSError as error:
        yield plain(f"{path}: {error.strerror}.", "error")


def _excerpt(place: Location | None) -> Iterator[Row]:
    if place and place.line and Path(place.file).is_file():
        yield from source_excerpt(source_of_text(read_text(Path(place.file))), place, 1)
