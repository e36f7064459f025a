"""The Compare tab: the baseline's kernels against those that are open."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding

from tui.engine.base.jobs import progress
from tui.engine.base.words import counted
from tui.engine.comparison.changes import Comparison, compared
from tui.engine.comparison.pairs import Pair
from tui.engine.model import Kernel
from tui.screens.dialogs import Choice, Picker
from tui.screens.open_dialog import ask_for_path
from tui.screens.tab import Tab
from tui.state.workbench import ANALYSED_UNASKED, Workbench
from tui.views import comparison_rows
from tui.views.spans import Row, Span, plain
from tui.widgets.line_list import LineList

_CODE, _GRAPHS, _EVERY_FIGURE = "Code", "Memory graphs", "Every figure"
_VIEWS = ("Changes", _CODE, _GRAPHS, _EVERY_FIGURE)
_START = """There is no baseline yet.

P  pins what is open now. Then edit and save, and this shows what changed.
R  takes what is open, as it was at a git revision, as the baseline.
B  opens a file as the baseline: source, a binary, a profile or a GPUscout result.
c  compares the selected kernel with another that is open."""
_STATUS_ROLES = {"changed": "info", "unchanged": "dim", "added": "good", "removed": "warning"}


class CompareTab(Tab):
    BINDINGS = [
        Binding("v", "view(1)", "next view: changes, code, memory graphs, every figure"),
        Binding("V", "view(-1)", "previous view"),
        Binding("n", "hunk(1)", "next change in the code"),
        Binding("N", "hunk(-1)", "previous change in the code"),
        Binding("R", "revision", "compare with a git revision"),
        Binding("B", "baseline(False)", "open a file as the baseline"),
        Binding("T", "baseline(True)", "add to the baseline: its topology, profile or source"),
        Binding("c", "choose_partner", "choose the kernel to compare this one with"),
        Binding("escape", "back", "unzoom, or go back to the kernels"),
    ]
    HINTS = ("v view", "P pin", "R revision", "B baseline", "c pair", "n next change", "z zoom")

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.pair_list, self.body = LineList(id="pairs"), LineList(id="differences")
        self.body.has_cursor = False
        self._pairs: Sequence[Pair] = ()
        self._done: dict[Pair, Comparison] = {}
        self._asked: object = None
        self._view = 0
        self._rows: list[Row] = []
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield from (self.pair_list, self.body)

    def on_resize(self) -> None:
        self.sync()
        self.call_after_refresh(self.sync)

    @property
    def pair(self) -> Pair | None:
        return self._pairs[self.pair_list.cursor] if self._pairs else None

    def sync(self) -> None:
        baseline, pane = self.bench.baseline, self.pair_list
        was_on_removed = self.pair and self.pair.new is None
        if (pairs := baseline.pairs) is not self._pairs:
            self._pairs, self._done = pairs, {e: self._done[e] for e in pairs if e in self._done}
            was_on_removed = False
        pane.show(len(pairs), lambda row: self._pair_row(pairs[row]))
        self.list_above(pane, self.body)
        if not was_on_removed:
            pane.place(
                next((row for row, e in enumerate(pairs) if e.new is self.bench.selected), 0)
            )
        failing = sum(bool(each.regressions) for each in self._done.values())
        title = f"Baseline: {baseline.state.label}" if baseline.state else "Baseline"
        pane.set_title(title + (f" · {counted(failing, 'kernel')} regressed" if failing else ""))
        self._compare_more()
        self._show_body()
        self.lens.show_conclusion()

    def conclusion(self) -> Iterable[Span]:
        if self.pair and (done := self._done.get(self.pair)):
            return comparison_rows.conclusion(done)
        return [("Comparing…" if self.pair else "There is nothing to compare yet.", "dim")]

    def _pair_row(self, pair: Pair) -> Row:
        done = self._done.get(pair)
        status = (
            ("regressed", "error")
            if done and done.regressions
            else (done.status, _STATUS_ROLES[done.status])
            if done
            else ("·", "dim")
        )
        return Row(
            [(pair.name, "strong"), (f"  {done.summary}" if done else "", "dim")],
            [(f"{status[0]:<10}", status[1])],
        )

    def _compare_more(self) -> None:
        """The one that is shown first, and then the others in small steps."""
        old, pair = self.bench.baseline.state, self.pair
        others = self._pairs if len(self._pairs) <= ANALYSED_UNASKED else ()
        pending = (
            [pair]
            if pair and pair not in self._done
            else [e for e in others if e not in self._done][:24]
        )
        if old is None or not pending or pending == self._asked:
            return
        self._asked, new = pending, self.bench.baseline.current()

        def work() -> list[Comparison]:
            progress("Comparing")
            return list(compared(pending, old, new))

        def add(comparisons: Iterable[Comparison]) -> None:
            self._done.update((each.pair, each) for each in comparisons)
            self._asked = None
            self.sync()

        self.bench.tasks.start("compare", work, add)

    def _show_body(self) -> None:
        baseline, pair = self.bench.baseline.state, self.pair
        done, width, view = (
            self._done.get(pair) if pair else None,
            self.body.size.width - 1,
            _VIEWS[self._view],
        )
        if self._shown == (
            state := (baseline, pair, done, view, self.body.size, self.bench.topologies)
        ):
            return
        self._shown, notice = (
            state,
            "Comparing…"
            if pair
            else "Press o to open what to compare it with."
            if baseline
            else _START,
        )
        rows: Iterable[Row] = ()
        if done and baseline and view == _CODE:
            rows, notice = comparison_rows.code_rows(done), "One side has no code to compare."
        elif done and baseline and view == _GRAPHS:
            rows = comparison_rows.graph_rows(
                done, (baseline.topologies, self.bench.topologies), width
            )
            notice = "Neither side has memory counters. gpulens profile collects them."
        elif done:
            rows = [
                *(comparison_rows.baseline_rows(baseline) if baseline else ()),
                *comparison_rows.explanation_rows(done),
                *comparison_rows.summary_rows(
                    done, with_unchanged=view == _EVERY_FIGURE or done.status == "unchanged"
                ),
            ]
            if done.status == "changed" and len(rows) + 4 < self.body.size.height:
                code = islice(
                    comparison_rows.code_rows(done), self.body.size.height - len(rows) - 1
                )
                rows += [Row(), *code]
        if pair and not any(each.old and each.new for each in self._pairs):
            rows = [
                plain("The two have no kernel in common. Press c to pair two by hand.", "warning"),
                *rows,
            ]
        self._rows = shown = list(rows)
        self.body.set_title(
            f"{view} · v: {self._view + 1}/{len(_VIEWS)}" if baseline else "Compare"
        )
        self.body.show(len(shown), shown.__getitem__, notice)
        self.body.scroll_to(y=0, animate=False, immediate=True)

    def moved(self, pane: LineList) -> None:
        if pane is self.pair_list and self.pair and self.pair.new:
            self.bench.select(self.pair.new)
        else:
            self.sync()

    async def chosen(self, pane: LineList) -> None:
        self.focus_pane(self.body)

    def action_view(self, step: int) -> None:
        self._view = (self._view + step) % len(_VIEWS)
        self.sync()

    def action_hunk(self, step: int) -> None:
        if _VIEWS[self._view] != _CODE:
            self.action_view(_VIEWS.index(_CODE) - self._view)
            return
        top = self.body.scroll_offset.y
        starts = [
            row
            for row, each in enumerate(self._rows)
            if each.text.startswith("@@") and (row - top) * step > 1 - (step < 0)
        ]
        if starts:
            self.body.scroll_to(y=starts[0 if step > 0 else -1], animate=False, immediate=True)

    def action_baseline(self, in_addition: bool) -> None:
        def chosen(path: Path) -> None:
            self.bench.baseline.open([path], in_addition)

        ask_for_path(
            self.app, "Add to the baseline" if in_addition else "Open as the baseline", chosen
        )

    def action_revision(self) -> None:
        def chosen() -> None:
            self.bench.baseline.open_revision(field.value.strip() or "HEAD")

        field = self.lens.prompt("git revision, or none for HEAD", "", lambda text: None, chosen)

    def action_choose_partner(self) -> None:
        baseline = self.bench.baseline
        kernel = self.pair.new if self.pair else self.bench.selected
        if kernel is None:
            self.lens.say("This takes the cursor on a kernel that is open.")
            return

        def chosen(kernel: Kernel, partner: Kernel | None) -> None:
            if partner:
                baseline.choose(kernel, partner)

        others = [each for each in self.bench.kernels if each is not kernel]
        choices = [
            Choice(Row([(each.label, "")], tail=[(f" {each.arch or ''}", "dim")]), each)
            for each in (baseline.state.kernels if baseline.state else others)
        ]
        self.app.push_screen(
            Picker(f"Compare {kernel.label} with", choices), partial(chosen, kernel)
        )

    def action_back(self) -> None:
        if not self.unzoom():
            self.focus_pane(self.pair_list if self._pairs else self.body)

    def text_to_copy(self) -> str:
        return "\n".join(each.whole for each in self._rows)
