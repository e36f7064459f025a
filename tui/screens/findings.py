"""The Findings tab: kernels, what was found in the selected one, and why it matters."""

from collections.abc import Iterable, Iterator, Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from tui.engine.analysis import descriptions, time_text
from tui.engine.analysis.causes import Cause, causes_in, shared_with
from tui.engine.model import Analysis, Finding, Kernel, Location, Report
from tui.engine.model.findings import MINOR_SHARE
from tui.engine.workspace.selection import (
    FINDING_ORDERS,
    KERNEL_ORDERS,
    finding_matches,
    kernel_matches,
    likeliest,
)
from tui.screens import details
from tui.screens.tab import Tab
from tui.state.workbench import ANALYSED_UNASKED, Workbench
from tui.views import conclusions, excerpts
from tui.views.finding_rows import KernelRows, finding_row, folded_row
from tui.views.spans import Block, Row, Span
from tui.views.triton_names import fitted_label
from tui.widgets.line_list import LineList
from tui.widgets.text_pane import TextPane

_BRIEF_ROWS = 16  # of code, under a finding on a narrow screen
_ROOM_FOR_BOTH_LISTS = 190  # columns; with fewer, side by side they would cut every name


class FindingsTab(Tab):
    BINDINGS = [
        Binding("slash", "filter", "filter the list by name, rule, severity or origin"),
        Binding("s", "sort", "sort the list another way"),
        Binding("n", "finding(1)", "next finding"),
        Binding("N", "finding(-1)", "previous finding"),
        Binding("m", "metrics", "explain the metrics beside a finding, or hide them"),
        Binding("t", "fix", "try this finding's fix on a copy"),
        Binding("x", "grouping", "list each finding, or one row for each cause"),
        Binding("f", "fold", "show or fold the findings that cost under 2% of the time"),
        Binding("A", "analyse_all", "analyse every kernel of a large library"),
        Binding("escape", "back", "unzoom, clear the filter, or go back to the kernels"),
    ]
    PANE_KEYS = (Binding("enter", "", "go to the findings, and from one to its code"),)
    _HINTS = (
        "enter in",
        "/ filter",
        "s sort",
        "t try",
        "E time",
        "e edit",
        "o open",
        "b build",
        "a arch",
    )

    @property
    def HINTS(self) -> tuple[str, ...]:  # type: ignore[override]
        own = ["U configurations"] if self._configurations()[1:] else []
        return (self._HINTS[0], *own, *self._HINTS[1:])

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.kernel_list = LineList(id="kernels")
        self.finding_list = LineList(id="findings")
        self.detail = TextPane(id="detail")
        self.excerpt = TextPane(id="excerpt")
        self._lists = Container(self.kernel_list, self.finding_list, id="lists", classes="panes")
        self._details = Container(self.detail, self.excerpt, id="details", classes="panes")
        self.detail.when_wrapped = self._size_panes
        self.excerpt.when_resized = self._show_detail
        self.kernels: Sequence[Kernel] = ()
        self.causes: Sequence[Cause] = ()
        self._folded: Sequence[Cause] = ()
        self._is_grouped = self._is_folding = True
        self._filters = {self.kernel_list: "", self.finding_list: ""}
        self._orders = {self.kernel_list: "", self.finding_list: ""}
        self._openings = 0
        self._metrics = "shown"
        self._listed: object = None
        self._concluded: tuple[object, list[Span]] = None, []
        self._analysis: Analysis | None = None

    def compose(self) -> ComposeResult:
        yield from (self._lists, self._details)

    @property
    def findings(self) -> Sequence[Finding]:
        """The finding that leads each row."""
        return [cause.lead for cause in self.causes]

    @property
    def finding(self) -> Finding | None:
        row = self.finding_list.cursor
        return self.causes[row].lead if row < len(self.causes) else None

    def on_resize(self) -> None:
        self.set_class(self.size.width >= _ROOM_FOR_BOTH_LISTS, "roomy")
        self.sync()

    def on_descendant_focus(self) -> None:
        self._show_detail()

    def sync(self) -> None:
        for part in (self.finding_list, self.detail, self._details):
            part.set_class(not self.bench.kernels, "off")
        self._show_kernels()
        self._show_findings()
        self._show_detail()
        self._size_panes()

    def conclusion(self) -> Iterable[Span]:
        kernel, analysis = self.bench.selected, self.bench.analysis
        if kernel is None:
            return [("Opening…" if self.bench.loading else "No kernel is open.", "dim")]
        if analysis is None:
            return [conclusions.name_of(kernel), (" is being analysed…", "dim")]
        family = [*map(self.bench.analyses.get, self._configurations())]
        basis = analysis, all(family)
        if self._concluded[0] != basis:
            has_gaps = _has_gaps(self.bench.report_of(kernel))
            known = [found for found in family if found] if all(family) else []
            self._concluded = basis, [*conclusions.of_findings(analysis, has_gaps, known)]
        return self._concluded[1]

    def _configurations(self) -> list[Kernel]:
        if not (self.bench.selected and self.bench.selected.triton):
            return []
        from tui.engine.analysis.configurations import configurations_of

        return configurations_of(self.bench.selected, self.bench.kernels)

    def _size_panes(self) -> None:
        """The kernels' rows must not depend on the one selected, or they would jump about."""
        height, frame = self.size.height, self.kernel_list.gutter.height
        is_alone = self.has_class("zoomed") or not self.bench.kernels
        is_roomy = self.has_class("roomy")
        most_kernels = max(height // (3 if is_roomy else 4) - frame, 3)
        kernels = self.rows_for(len(self.kernels), most_kernels) + frame
        findings = max(self.finding_list.count, 2 if frame == 1 else 1) + frame
        details = self.detail.count + frame
        if is_roomy:
            rows = max(kernels, min(findings, max(height - details, height // 3)))
        else:
            rows = kernels + min(findings, max(height - kernels - details, height // 4))
        self._lists.styles.height = None if is_alone else rows
        self.kernel_list.styles.height = None if is_alone or is_roomy else kernels

    def list_kernels(self) -> None:
        """Filtered and sorted: the order in which every tab steps through them."""
        bench, pane = self.bench, self.kernel_list
        if self._openings != bench.openings:  # a filter would hide the file just opened
            self._openings, self._filters = bench.openings, dict.fromkeys(self._filters, "")
        wanted, order = self._filters[pane], self._orders[pane]
        state = (bench.kernels, wanted, order, len(bench.analyses) if order or wanted else 0)
        if state != self._listed:
            self._listed = state
            kept = [
                each
                for each in bench.kernels
                if kernel_matches(each, bench.analyses.get(each), wanted)
            ]
            key = KERNEL_ORDERS[order]
            self.kernels = sorted(kept, key=lambda each: key(each, bench.analyses.get(each)))

    def _show_kernels(self) -> None:
        self.list_kernels()
        bench, pane = self.bench, self.kernel_list
        wanted = self._filters[pane]
        empty = "Opening…" if bench.loading else "Press o to open source, a binary or a result."
        notice = f"No kernel matches '{wanted}'. Escape clears the filter." if wanted else empty
        pane.show(
            len(self.kernels),
            KernelRows(
                self.kernels, bench.analyses, bench.occupancy_of, bench.is_outdated, pane.size.width
            ).draw,
            notice,
        )
        if bench.selected in self.kernels:
            pane.place(self.kernels.index(bench.selected))
        elif self.kernels:
            bench.select(self.kernels[0])
        is_partial = len(bench.kernels) > max(ANALYSED_UNASKED, len(bench.analyses))
        count = (f"{len(self.kernels):,} of " if wanted else "") + f"{len(bench.kernels):,}"
        self._set_title(pane, f"Kernels ({count})", "A analyses all" if is_partial else "")

    def _show_findings(self) -> None:
        pane, kernel, analysis = self.finding_list, self.bench.selected, self.bench.analysis
        before, wanted = self.finding, self._filters[pane]
        kept = [f for f in (analysis.findings if analysis else ()) if finding_matches(f, wanted)]
        kept.sort(key=FINDING_ORDERS[self._orders[pane]])
        every = (
            causes_in(kept, analysis)
            if analysis and self._is_grouped
            else [Cause([f]) for f in kept]
        )
        folds = self._is_folding and not wanted
        self.causes = [cause for cause in every if not (folds and cause.is_minor)]
        self._folded = folded = [cause for cause in every if folds and cause.is_minor]
        if analysis is None:
            notice = "Analysing…" if kernel else ""
        elif analysis.findings:
            notice = f"No finding matches '{wanted}'. Escape clears the filter."
        elif analysis.kernel.is_of_workload:
            notice = "No rule could be tried on these counters. Tab 3 shows them."
        elif not analysis.instruction_count:
            notice = descriptions.why_no_code(analysis.kernel)
        elif analysis.unchecked or _has_gaps(self.bench.report_of(analysis.kernel)):
            notice = "Nothing found, but some things were not checked. ! lists them."
        elif descriptions.unknown_reasons(analysis):
            count = descriptions.unknown_count(analysis)
            notice = f"Nothing found, but with {count}. Enter shows its code."
        elif roof := time_text.at_roof(analysis):
            notice = f"Nothing found. {roof}"
        else:
            notice = "Nothing found in this kernel. Enter shows its code."
        causes, by_rule = self.causes, self._orders[pane] == "analysis"
        has_shares = any(f.speedup or f.samples is not None for f in self.findings)

        def draw(row: int) -> Row:
            if row == len(causes):
                return folded_row(folded)
            return finding_row(causes[row], kernel, by_rule or pane.size.width > 100, has_shares)

        pane.show(len(causes) + bool(folded), draw, notice)
        previous, self._analysis = self._analysis, analysis
        is_same = previous and analysis and previous.kernel.name == analysis.kernel.name
        pane.place(likeliest(before, self.findings) if before and is_same else 0)
        name = f": {fitted_label(kernel, pane.size.width // 3 + 8)}" if kernel else ""
        facts = descriptions.resource_facts(kernel, analysis) if kernel else []
        if kernel and (estimate := self.bench.occupancy_of(kernel)):
            facts.insert(1, str(estimate))
        if analysis and descriptions.unknown_reasons(analysis):
            facts.insert(0, descriptions.unknown_count(analysis))
        if (
            analysis
            and analysis.estimate
            and analysis.estimate.time_ns
            and not analysis.kernel.time_ns
        ):
            facts.insert(0, f"{time_text.brief_time(analysis.estimate)} on {analysis.estimate.gpu}")
        self._set_title(pane, f"Findings{name}", *facts)

    def _show_detail(self) -> None:
        kernel, analysis, finding = self.bench.selected, self.bench.analysis, self.finding
        has_room = self.screen.has_class("-wide") and bool(analysis and analysis.instruction_count)
        self.excerpt.set_class(not has_room, "off")
        if self.pane.has_class("off"):
            self.focus_pane(self.detail if self.bench.kernels else self.kernel_list)
        is_about_finding = finding is not None and (
            self.screen.has_class("-wide") or self.pane is not self.kernel_list
        )
        summary = list(details.kernel_summary(kernel, self.bench)) if kernel else []
        self.detail.set_title("Finding" if is_about_finding else "Kernel")
        if analysis and has_room:
            focus = excerpts.focus_of(finding, analysis)
            self.excerpt.set_title(focus.title)
            self.excerpt.write(excerpts.filling(focus, analysis, self.excerpt.size.height))
        if not (kernel and analysis and finding and is_about_finding):
            self.detail.write(summary)
        elif self.screen.has_class("-wide"):
            self.detail.write([*self._explained(finding, kernel), Row(), *summary])
        else:
            heading, *rest = self._explained(finding, kernel)
            excerpt = excerpts.filling(excerpts.focus_of(finding, analysis), analysis, _BRIEF_ROWS)
            self.detail.write(
                [heading, *excerpts.one_line(finding, kernel), *rest, Row(), *excerpt]
            )

    def _explained(self, finding: Finding, kernel: Kernel) -> Iterator[Block]:
        yield from details.explanation(finding, kernel)
        cause = self.causes[self.finding_list.cursor]
        yield from details.companions(
            cause, shared_with(cause, kernel, self.bench.analyses.values())
        )
        if self._metrics != "hidden" and (kernel.launches or kernel.samples):
            from tui.screens.evidence import evidence

            yield from evidence(finding, kernel, with_meanings=self._metrics == "explained")

    def action_grouping(self) -> None:
        self._is_grouped = not self._is_grouped
        self.lens.say(
            "One row for each cause." if self._is_grouped else "One row for each finding."
        )
        self.sync()

    def action_fold(self) -> None:
        self._is_folding = not self._is_folding
        state = "folded" if self._is_folding else "shown"
        self.lens.say(f"Findings under {MINOR_SHARE:.0%} of the time are {state}.")
        self.sync()

    def action_metrics(self) -> None:
        self._metrics = {"shown": "explained", "explained": "hidden"}.get(self._metrics, "shown")
        self.lens.say(f"Metrics are {self._metrics}.")
        self._show_detail()

    def _set_title(self, pane: LineList, *parts: str) -> None:
        wanted, order = self._filters[pane], self._orders[pane]
        first, *others = parts
        shown = (first, f"/{wanted}" if wanted else "", f"by {order}" if order else "", *others)
        pane.set_title(" · ".join(filter(None, shown)))

    def moved(self, pane: LineList) -> None:
        if pane is self.kernel_list:
            self.bench.select(self.kernels[pane.cursor])
        else:
            self._show_detail()

    async def chosen(self, pane: LineList) -> None:
        if pane is self.kernel_list and (self.findings or self._folded):
            self.focus_pane(self.finding_list)
        elif pane is self.finding_list and self._folded and self.finding is None:
            self.action_fold()
        else:
            await self.lens.show_code(self.finding)

    @property
    def _list(self) -> LineList:
        return self.kernel_list if self.pane is self.kernel_list else self.finding_list

    def action_filter(self) -> None:
        pane = self._list

        def apply(text: str) -> None:
            self._filters[pane] = text.strip()
            self.sync()

        self.lens.prompt("filter", self._filters[pane], apply)

    def action_sort(self) -> None:
        pane = self._list
        names = list(KERNEL_ORDERS if pane is self.kernel_list else FINDING_ORDERS)
        self._orders[pane] = names[(names.index(self._orders[pane]) + 1) % len(names)]
        self.sync()

    def action_finding(self, step: int) -> None:
        if self.findings:
            moved = 0 if self.pane is self.kernel_list else step
            self.focus_pane(self.finding_list)
            self.finding_list.move((self.finding_list.cursor + moved) % len(self.findings))

    def action_fix(self) -> None:
        from tui.screens.fix_dialog import try_fix

        try_fix(self, self.finding)

    def action_analyse_all(self) -> None:
        self.bench.analyse_rest()

    def action_back(self) -> None:
        if self.unzoom():
            return
        if self._filters[self._list]:
            self._filters[self._list] = ""
            self.sync()
        else:
            self.focus_pane(self.kernel_list)

    def place_to_edit(self) -> Location | None:
        analysis = self.bench.analysis
        if self.finding and self.finding.location and self.pane is not self.kernel_list:
            return self.finding.location
        chain = analysis.listing.first_locations if analysis and analysis.listing else ()
        return chain[-1] if chain else None

    def text_to_copy(self) -> str:
        if self.pane is self.kernel_list:
            return self.bench.selected.name if self.bench.selected else ""
        if self.pane is self.finding_list and (finding := self.finding):
            place = f"{finding.location.file}:{finding.location.line}: " if finding.location else ""
            return f"{place}{finding.message}\n{finding.cause}\n{finding.advice}"
        return self.excerpt.text if self.pane is self.excerpt else self.detail.text


def _has_gaps(report: Report | None) -> bool:
    return report is not None and any(gap.kind in ("flag", "function") for gap in report.unchecked)
