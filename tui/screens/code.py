"""The Code tab: source, PTX and machine code side by side, and ways to move through them."""

from collections.abc import Iterable, Sequence
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from tui.engine.analysis import descriptions
from tui.engine.analysis.code_map import CodeMap, PtxMap, find_row
from tui.engine.analysis.hot_spots import HotSpot, hot_spots
from tui.engine.model import Analysis, Finding, Location
from tui.screens.code_jumps import Jumps
from tui.screens.code_notes import (
    instruction_blocks,
    lane_blocks,
    status_rows,
    status_title,
)
from tui.screens.dialogs import Choice, Picker, Reader
from tui.screens.linked_panes import LinkedPanes
from tui.screens.tab import Tab
from tui.state.workbench import Workbench
from tui.views import conclusions, schedule_rows
from tui.views.code_rows import MachineRows, PtxRows, width_for_findings
from tui.views.spans import Row, Span
from tui.widgets.line_list import LineList
from tui.widgets.text_pane import TextPane

_ROOM_FOR_PTX = 180  # columns
_ROOM_TO_STACK = 36  # rows, for TTGIR above the machine code
_NARROWEST_CODE = 58  # of PTX or SASS, beside each other
_USUAL_PYTHON = 90
_FRAME = 4  # a pane's borders, cursor and scroll bar


class CodeTab(Tab):
    BINDINGS = [
        Binding("slash", "search", "search this pane"),
        Binding("n", "next(1)", "next match, or with no search the next finding"),
        Binding("N", "next(-1)", "previous match or finding"),
        Binding("colon", "go_to", "go to a source line, or in machine code an offset"),
        Binding("d", "definitions", "go to where this instruction's registers are written"),
        Binding("u", "uses", "go to where this instruction's result is used"),
        Binding("x", "explain", "explain this instruction and its findings"),
        Binding("M", "lanes", "draw the sector or bank that each lane touches"),
        Binding("t", "fix", "try this finding's fix on a copy"),
        Binding("L", "loops", "list the loops, with their instruction mix"),
        Binding("m", "most", "go to the most time, then the next most; or live registers"),
        Binding("w", "awaited", "go to the load that this stalled instruction waits for"),
        Binding("c", "counts", "hide or show the executed counts and the modelled time"),
        Binding("S", "schedule", "show or hide stall counts and scoreboards"),
        Binding("T", "tints", "hide or show the tints and line numbers that tie code to source"),
        Binding("B", "baseline", "show the baseline's code for this kernel, or the current"),
        Binding("f", "files", "show another source file"),
        Binding("i", "inlined", "step through the lines that this instruction is inlined in"),
        Binding("p", "ptx", "show or hide the PTX pane"),
        Binding("R", "ir", "show or hide a Triton kernel's TTGIR"),
        Binding("escape", "back", "end the search, jump back, or return to the findings"),
    ]
    PANE_KEYS = (Binding("enter", "", "go to the machine code, and there follow a branch or call"),)
    _HINTS = (
        *("tab pane", "/ search", "n next", "M lanes", "m most", "w waits", "d def", "u uses"),
        *(
            "x explain",
            "S stalls",
            "p PTX",
            "e edit",
            "enter follow",
            "L loops",
            "f file",
            "i inlined",
        ),
    )

    @property
    def HINTS(self) -> tuple[str, ...]:  # type: ignore[override]
        own = ["R TTGIR"] if self.bench.selected and self.bench.selected.triton else []
        hints = (*self._HINTS[:3], *own, *self._HINTS[3:])
        is_amd = self.bench.selected and self.bench.selected.vendor == "amd"
        return tuple(hint for hint in hints if not (is_amd and hint in ("S stalls", "p PTX")))

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.panes = LinkedPanes()
        self.status = TextPane(id="status")
        self.status.can_focus = False
        self._asked_for: Analysis | None = None
        self._wanted: Finding | HotSpot | None = None
        self._finding_number = -1
        self._wants_ptx: bool | None = None  # until the user says, the width decides
        self._wants_ir: bool | None = None
        self._shows_baseline = False
        self._search = ""
        self._flagged_width = 0
        self._jumps = Jumps(self, self.panes, self._show_status)

    def compose(self) -> ComposeResult:
        panes = self.panes
        yield Container(
            panes.source, panes.ir, panes.ptx, panes.machine, id="code", classes="panes"
        )
        yield self.status

    def on_resize(self) -> None:
        self._arrange()

    def on_descendant_focus(self) -> None:
        self._show_status()

    def sync(self) -> None:
        analysis, code = self._baseline_analysis() or self.bench.analysis, self.panes.code
        if analysis is None:
            self._asked_for = None
            empty = "Opening…" if self.bench.loading else "Press o to open a kernel."
            self.panes.clear("Analysing…" if self.bench.selected else empty)
            self._show_status()
        elif analysis is not self._asked_for:
            self._asked_for = analysis
            is_rebuilt = code is not None and code.kernel not in self.bench.kernels

            def prepare() -> tuple[MachineRows, int]:
                hot_spots(analysis)  # which is kept, so that the screen need not wait for it
                rows = MachineRows(CodeMap(analysis), self.panes.shown)
                return rows, width_for_findings(rows)

            self.bench.tasks.start("code", prepare, lambda made: self._show(*made, is_rebuilt))

    def _baseline_analysis(self) -> Analysis | None:
        baseline = self.bench.baseline if self._shows_baseline else None
        partner = baseline.partner_of(self.bench.selected) if baseline else None
        return (
            baseline.state.analyses.get(partner)
            if baseline and baseline.state and partner
            else None
        )

    def action_baseline(self) -> None:
        self._shows_baseline = not self._shows_baseline
        if self._shows_baseline and self._baseline_analysis() is None:
            self._shows_baseline = False
            self.lens.say("No baseline kernel matches this one. P pins a baseline.")
        self.sync()

    def _show(self, rows: MachineRows, flagged_width: int, is_rebuilt: bool) -> None:
        code = rows.code
        if code.analysis is not self._asked_for:
            return
        self._flagged_width = flagged_width + _FRAME
        old = self.panes.code
        keeps_place = bool(is_rebuilt and old and old.kernel.input == code.kernel.input)
        label = "Baseline's " if code.analysis is not self.bench.analysis else ""
        self.panes.show(code, rows, keeps_place, label)
        self._jumps.trail.clear()
        self._finding_number = -1
        if not code.files and self.pane is self.panes.source:
            self.focus_pane(self.panes.machine)
        costliest = None if keeps_place else next(iter(hot_spots(code.analysis)), None)
        self.show_place(self._wanted or costliest)
        self._arrange()
        self.lens.show_conclusion()

    def show_place(self, place: Finding | HotSpot | None) -> None:
        code, self._wanted = self.panes.code, place
        if code and code.analysis is self._asked_for and place:
            self._wanted = None
            if isinstance(place, Finding):
                self._show_finding(code, place)
            elif indices := code.program.indices_of([place.instruction.offset]):
                self.panes.go_to_instruction(indices[0])
        self._show_status()

    def _show_finding(self, code: CodeMap, finding: Finding) -> None:
        if finding in code.analysis.findings:
            self._finding_number = code.analysis.findings.index(finding)
        indices = code.program.indices_of(finding.offsets)
        own = [i for i in indices if finding.location in code.instructions[i].locations]
        if indices:
            self.panes.go_to_instruction(code.hottest(own or indices), finding.location)
        elif finding.location:
            self.panes.go_to_line(finding.location)

    def conclusion(self) -> Iterable[Span]:
        code = self.panes.code
        return conclusions.of_code(code.analysis) if code else ()

    def _arrange(self) -> None:
        panes, code = self.panes, self.panes.code
        has_ptx = code is None or code.kernel.vendor == "nvidia"
        has_room = self.size.width >= _ROOM_FOR_PTX
        can_stack = self.screen.has_class("-wide") and self.size.height >= _ROOM_TO_STACK
        shows_ir = panes.ir_rows is not None and (
            has_room or can_stack if self._wants_ir is None else self._wants_ir
        )
        panes.ir.set_class(not shows_ir, "off")
        fits = has_ptx and has_room and not shows_ir
        is_shown = fits if self._wants_ptx is None else self._wants_ptx
        panes.ptx.set_class(not is_shown, "off")
        panes.ptx.set_title("PTX")
        if self.pane in (panes.ir, panes.ptx) and self.pane.has_class("off"):
            self.focus_pane(panes.machine)
        self._share_width(is_shown != shows_ir and not panes.source.has_class("off"))
        if is_shown and code and panes.machine_rows and panes.ptx_rows is None:
            ties = panes.machine_rows.ties

            def show(rows: PtxRows) -> None:
                if panes.code is code:
                    panes.show_ptx(rows)

            self.bench.tasks.start("ptx", lambda: PtxRows(PtxMap(code), ties), show, delay_s=0.1)

    def _share_width(self, has_three_panes: bool) -> None:
        """Leave flagged lines their room, putting PTX above SASS if it does not fit beside it."""
        width, needed = self.size.width, self._flagged_width
        if not self.panes.ir.has_class("off"):  # its lines are long, as are Python's
            needed = max(needed, min(_USUAL_PYTHON, width // 2))
        is_tight = has_three_panes and needed > width // 3 and not self.has_class("zoomed")
        is_stacked = is_tight and width - needed < 2 * _NARROWEST_CODE
        self.query_one("#code").set_class(is_stacked, "stacked")
        self.panes.source.styles.width = needed if is_tight and not is_stacked else None

    def action_zoom(self) -> None:
        super().action_zoom()
        self._arrange()

    def _findings_here(self, code: CodeMap) -> Sequence[Finding]:
        panes = self.panes
        if len(panes.indices) == 1 and (own := code.findings_by_index.get(panes.indices[0])):
            found = own
        else:
            found = code.findings_by_line.get(panes.location, []) if panes.location else []
        visited = code.analysis.findings[self._finding_number : self._finding_number + 1]
        return sorted(found, key=lambda finding: finding not in visited)

    def _show_status(self) -> None:
        code = self.panes.code
        self.status.write(
            status_rows(self.panes, code, self._findings_here(code), self.pane) if code else []
        )
        self.status.set_title(status_title(self.panes, code) if code else "")

    def moved(self, pane: LineList) -> None:
        self.panes.follow(pane)
        self._show_status()

    async def chosen(self, pane: LineList) -> None:
        if pane is self.panes.machine:
            self._jumps.to_target()
        else:
            self.focus_pane(self.panes.machine)

    def action_definitions(self) -> None:
        self._jumps.to_definitions()

    def action_uses(self) -> None:
        self._jumps.to_uses()

    def action_loops(self) -> None:
        self._jumps.to_loop()

    def action_most(self) -> None:
        self._jumps.to_most()

    def action_awaited(self) -> None:
        self._jumps.to_awaited()

    def action_counts(self) -> None:
        self.panes.shown.counts = not self.panes.shown.counts
        self.panes.redraw()

    def action_tints(self) -> None:
        self.panes.shown.tints = not self.panes.shown.tints
        self.panes.redraw()

    def action_schedule(self) -> None:
        rows, shown = self.panes.machine_rows, self.panes.shown
        if rows and not rows.schedules.is_known:
            is_amd = rows.code.kernel.vendor == "amd"
            self.lens.say(schedule_rows.NOT_NVIDIA if is_amd else schedule_rows.NO_ENCODINGS)
            return
        shown.schedule = not shown.schedule
        if shown.schedule:
            self.lens.say(schedule_rows.KEY)
        self.panes.redraw()
        self._show_status()

    def action_files(self) -> None:
        code = self.panes.code
        if code is None or not code.files:
            self.lens.say("This code names no source file.")
            return
        firsts = {each.file: each for each in sorted(code.indices_at, reverse=True) if each.line}
        choices = [Choice(Row([(file, "")]), firsts[file]) for file in code.files if file in firsts]
        self.app.push_screen(Picker("Source files", choices), self._go_to_line)

    def _go_to_line(self, location: Location | None) -> None:
        if location:
            self.panes.go_to_line(location)
            self.focus_pane(self.panes.source)
            self._show_status()

    def action_inlined(self) -> None:
        panes = self.panes
        index = panes.index
        frames = (
            panes.code.instructions[index].locations if panes.code and index is not None else ()
        )
        frames = tuple(dict.fromkeys(frames))
        if index is None or len(frames) < 2:
            self.lens.say("This instruction is not inlined.")
            return
        following = frames.index(panes.location) + 1 if panes.location in frames else 0
        panes.go_to_instruction(index, frames[following % len(frames)])
        self._show_status()

    def action_explain(self) -> None:
        code, index = self.panes.code, self.panes.index
        if code is None or index is None:
            return
        blocks = instruction_blocks(self.panes, code, index, self._findings_here(code))
        self.app.push_screen(Reader("Instruction", blocks))

    def action_lanes(self) -> None:
        code = self.panes.code
        access = code.worst_access(self.panes.indices) if code else None
        if not (code and access and access.predicted):
            self.lens.say(
                descriptions.prediction(access)
                if access
                else "There is no global or shared access here."
            )
            return
        title = "Lanes of the worst request"
        self.bench.tasks.start(
            "lanes",
            partial(lane_blocks, code, access),
            lambda blocks: self.app.push_screen(Reader(title, blocks)),
        )

    def action_fix(self) -> None:
        from tui.screens.fix_dialog import try_fix

        code = self.panes.code
        is_current = code and code.analysis is self.bench.analysis
        found = self._findings_here(code) if code and is_current else ()
        try_fix(self, next((each for each in found if each.remedy), None))

    def action_ptx(self) -> None:
        self._wants_ptx = self.panes.ptx.has_class("off")
        self._arrange()

    def action_ir(self) -> None:
        if self.panes.ir_rows is None:
            self.lens.say("Only a Triton kernel has TTGIR.")
            return
        self._wants_ir = self.panes.ir.has_class("off")
        self._arrange()

    def action_go_to(self) -> None:
        panes = self.panes
        in_machine = self.pane is panes.machine or panes.source_rows is None

        def go(text: str) -> None:
            try:
                number = int(text, 16 if in_machine else 10)
            except ValueError:
                return
            if in_machine and panes.code and (found := panes.code.program.indices_of([number])):
                panes.go_to_instruction(found[0])
                self._show_status()
            elif not in_machine and panes.source_rows:
                line = max(min(number, panes.source.count), 1)
                panes.go_to_line(Location(panes.source_rows.file, line))
                self._show_status()

        self.lens.prompt("offset" if in_machine else "line", "", go)

    def action_search(self) -> None:
        pane = self.pane
        start = pane.cursor

        def search(text: str) -> None:
            self._set_search(text.lower())
            found = self._find(pane, start, 1) if text else None
            pane.move(start if found is None else found)

        self.lens.prompt("search", "", search, self._say_if_not_found)

    def _set_search(self, text: str) -> None:
        self._search = text
        for pane in (self.panes.source, self.panes.ir, self.panes.ptx, self.panes.machine):
            pane.highlight = text
            pane.refresh()

    def _find(self, pane: LineList, start: int, step: int) -> int | None:
        return find_row(self.panes.texts(pane), self._search, start, step)

    def _say_if_not_found(self) -> None:
        if self._search and self._find(self.pane, self.pane.cursor, 1) is None:
            self.lens.say(f"'{self._search}' is not in this pane. Escape ends the search.")

    def action_next(self, step: int) -> None:
        findings = self.panes.code.analysis.findings if self.panes.code else ()
        if self._search:
            if (found := self._find(self.pane, self.pane.cursor + step, step)) is not None:
                self.pane.move(found)
            else:
                self._say_if_not_found()
        elif findings:
            number = (max(self._finding_number, -(step > 0)) + step) % len(findings)
            self.show_place(findings[number])
            self._finding_number = number
            self.lens.say(f"Finding {number + 1} of {len(findings)}")
        else:
            self.lens.say("This kernel has no findings.")

    async def action_back(self) -> None:
        if self._search:
            self._set_search("")
        elif self._jumps.trail:
            self._jumps.back()
        elif not self.unzoom():
            await self.lens.action_tab(1)

    def place_to_edit(self) -> Location | None:
        return self.panes.location
