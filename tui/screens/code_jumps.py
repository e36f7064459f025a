"""Going from one instruction to another that has to do with it, and back."""

from collections.abc import Callable, Sequence

from tui.engine.analysis.code_map import CodeMap
from tui.engine.base.units import percent
from tui.screens.code_notes import instruction_row
from tui.screens.dialogs import Choice, Picker
from tui.screens.linked_panes import LinkedPanes
from tui.screens.tab import Tab
from tui.views.code_rows import describe_loop
from tui.views.spans import Row

_HOTTEST = 20


class Jumps:
    def __init__(self, tab: Tab, panes: LinkedPanes, on_arrival: Callable[[], None]) -> None:
        self._tab, self._panes, self._on_arrival = tab, panes, on_arrival
        self.trail: list[int] = []  # the instructions that jumps came from

    def back(self) -> None:
        self._panes.go_to_instruction(self.trail.pop())
        self._on_arrival()

    def to_target(self) -> None:
        code, index = self._panes.code, self._panes.index
        if code and index is not None:
            targets = [("", target) for target in code.targets(index)]
            if_none = "Enter follows a branch or a call; this is neither."
            self._offer("Branch targets", targets, if_none)

    def to_definitions(self) -> None:
        if traced := self._traced():
            found = traced[0].definitions(traced[1])
            self._offer("Written by", found, "This instruction reads no register that is set here.")

    def to_uses(self) -> None:
        if traced := self._traced():
            found = traced[0].uses(traced[1])
            self._offer("Used by", found, "No register it writes is read later.")

    def to_awaited(self) -> None:
        if traced := self._traced():
            code = traced[0]
            # On a source line, the one of its instructions that waits longest.
            found = code.awaited(max(self._panes.indices or [traced[1]], key=code.waits))
            self._offer("Waits for", found, "This instruction does not wait for a load.")

    def to_loop(self) -> None:
        code = self._panes.code
        if not (code and code.program.graph.loops):
            self._tab.lens.say("This kernel has no loops, or they were all unrolled.")
            return
        choices = [
            Choice(
                Row(
                    [("  " * (loop.depth - 1) + describe_loop(code, loop), "")],
                    tail=[(f" {code.location_of(loop.indices[-1]) or ''}", "dim")],
                ),
                loop.header.start,
            )
            for loop in code.program.graph.loops
        ]
        self._pick("Loops", choices)

    def to_most(self) -> None:
        code, index = self._panes.code, self._panes.index
        if not (code and code.instructions):
            return
        is_timed = bool(code.total_samples or (code.is_modelled and self._panes.shown.counts))
        figures = code.shares if is_timed else [float(each or 0) for each in code.live]
        ranked = sorted(range(len(figures)), key=lambda each: -figures[each])
        ranked = ranked[: _HOTTEST if is_timed else 1]
        is_on_one = self._tab.pane is self._panes.machine and index in ranked[:-1]
        place = ranked.index(index or 0) + 1 if is_on_one else 0
        self._jump(at := ranked[place])
        noun, amount = "live registers", f"{code.live[at] or 0}"
        if code.total_samples:
            noun, amount = "samples", f"{code.samples[at]:,}"
        elif is_timed:
            noun, amount = "modelled time", percent(code.shares[at])
        rank = f"Number {place + 1} in {noun}" if place else f"The most {noun} at one instruction"
        self._tab.lens.say(f"{rank}: {amount}")

    def _traced(self) -> tuple[CodeMap, int] | None:
        code, index = self._panes.code, self._panes.index
        if code and not code.program.isa.decodes_operands:
            self._tab.lens.say("Tracing registers needs the code object, or the source.")
            return None
        return (code, index) if code and index is not None else None

    def _offer(self, title: str, places: Sequence[tuple[str, int]], if_none: str) -> None:
        code = self._panes.code
        if code is None or not places:
            self._tab.lens.say(if_none)
        elif len(places) == 1:
            self._jump(places[0][1])
        else:
            width = max(len(label) for label, _ in places)
            self._pick(
                title,
                [Choice(instruction_row(code, i, label.ljust(width)), i) for label, i in places],
            )

    def _pick(self, title: str, choices: Sequence[Choice[int]]) -> None:
        code = self._panes.code

        def chosen(index: int | None) -> None:
            if index is not None and self._panes.code is code:  # not after a reload meanwhile
                self._jump(index)

        self._tab.app.push_screen(Picker(title, choices), chosen)

    def _jump(self, index: int) -> None:
        if self._panes.index is not None:
            self.trail.append(self._panes.index)
        self._panes.go_to_instruction(index)
        self._tab.focus_pane(self._panes.machine)
        self._on_arrival()
