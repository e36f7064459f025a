"""The Counters tab: kernels by time, and what was measured of the selected ones."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from tui.engine.analysis import time_text
from tui.engine.analysis.hot_spots import HotSpot
from tui.engine.base.errors import InputError
from tui.engine.base.words import counted
from tui.engine.counters.figures import Figure
from tui.engine.counters.filters import Filter, parse_gpus, parse_ids
from tui.engine.model import Kernel
from tui.engine.model.topology import topology_for
from tui.engine.project.options import Override
from tui.engine.roofline.settings import parse_count
from tui.screens.dialogs import Choice, Picker, Reader
from tui.screens.kernel_ranking import KernelRanking
from tui.screens.tab import Tab
from tui.state.workbench import Workbench
from tui.views import conclusions, overview
from tui.views import counter_panels as panels
from tui.views.counter_panels import Measured
from tui.views.panel_rows import Entry, Panel, PanelKey, explained
from tui.views.spans import Paragraph, Row, Span
from tui.widgets.bar import Bar
from tui.widgets.line_list import LineList
from tui.widgets.text_pane import TextPane

_ROOM_FOR_MENU = 118  # columns: the memory graph must still fit beside it
_PROMPTS = {
    "dispatches": "launch ids, as in 0,4-7,>20, or @2 for each kernel's second",
    "gpus": "GPU ids",
    "top": "how many kernels",
}


class CountersTab(Tab):
    BINDINGS = [
        Binding("v", "panel(1)", "next panel"),
        Binding("V", "panel(-1)", "previous panel"),
        Binding("m", "menu", "choose a panel from a list"),
        Binding("slash", "search", "filter the kernels; in a panel, search every metric"),
        Binding("x", "mark", "add this kernel to the panels' selection, or remove it"),
        Binding("A", "mark_all", "take all the kernels together, or only this one"),
        Binding("L", "filter('dispatches')", "keep some launches: 0,4-7,>20, or each kernel's @2"),
        Binding("D", "filter('gpus')", "keep some GPUs"),
        Binding("T", "filter('top')", "list only the N kernels that take longest"),
        Binding("n", "normalize", "show counts per launch, wave or warp, cycle or second"),
        Binding("M", "aggregate", "divide sums by sums, or take the mean of each launch's ratio"),
        Binding("s", "series", "change the launches' order; show the roofline's next precision"),
        Binding("w", "write", "write an AMD workload's roofline: its points as CSV, or the chart"),
        Binding("escape", "back", "unzoom, end the search, or clear the filters"),
    ]
    PANE_KEYS = (Binding("enter", "", "go into the panel; explain a metric; keep only a launch"),)
    HINTS = ("v panel", "m menu", "enter in", "/ search", "A all kernels", "z zoom", "s sort")

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.kernel_list, self.menu = LineList(id="timed"), LineList(id="menu")
        self.body, self.about = LineList(id="body"), TextPane(id="about")
        self.filters, self.ranking = Bar("filters"), KernelRanking(bench)
        self.about.can_focus = False
        self.about.add_class("off")
        self._panel, self._search, self._series = "", "", 0
        self._subject: Measured | None = None
        self._shown: object = None
        self._entries: Sequence[Entry] = ()
        self._panels: list[Panel] = []

    def compose(self) -> ComposeResult:
        yield from (self.filters, self.kernel_list)
        with Container(id="below-kernels", classes="panes"):
            yield self.menu
            yield Container(self.body, self.about, id="panel", classes="panes")

    def on_resize(self) -> None:
        self.menu.set_class(self.size.width < _ROOM_FOR_MENU, "off")
        if self.pane.has_class("off"):
            self.focus_pane(self.body)
        self.sync()
        self.call_after_refresh(self.sync)

    def on_descendant_focus(self) -> None:
        self._show_about()

    def _list_kernels(self) -> None:
        ranking, pane = self.ranking, self.kernel_list
        ranking.update()
        kernels = [kernel for kernel, _ in ranking.rows]
        pane.show(len(kernels), ranking.draw, ranking.notice)
        self.fit(pane, self.size.height // 5 - (self.size.height < 30))
        if self.bench.selected in kernels:
            pane.place(kernels.index(self.bench.selected))
        elif kernels:
            self.bench.select(kernels[0])
        pane.set_title(ranking.title)

    def sync(self) -> None:
        self._list_kernels()
        self._subject = subject = self.ranking.subject(self.kernel_list.cursor)
        has_launches = any(kernel.launches for kernel in self.bench.kernels)
        self.filters.set_class(not has_launches, "off")
        self.filters.set(self.ranking.filters_row(subject, self.size.width))
        view = self._panel, self._search, self._series, self.body.size
        if self._shown != (state := (subject, view, self.bench.topologies)):
            self._shown = state
            self._show_panel(subject, max(self.body.size.width - 2, 20))
            self.call_after_refresh(self.sync)  # the kernels above may have changed its size
        self._show_about()

    def _show_panel(self, subject: Measured | None, width: int) -> None:
        height = max(self.body.size.height, 8)
        self._panels = subject.panels(self._series, height) if subject else []
        keys = [panel.key for panel in self._panels]
        wanted = (self._panel, subject.FIRST_PANEL if subject else "")
        place = next((keys.index(key) for key in wanted if key in keys), 0)
        made: Iterable[Entry]
        if subject is None:
            topology = topology_for(None, self.bench.topologies)
            made = panels.topology_entries(topology, width)
            title = panels.TOPOLOGY_TITLE if topology else "Counters"
        elif self._search:
            made = panels.search(subject, self._search, width)
            title = f"Metrics with '{self._search}'"
        else:
            made = self._panels[place].entries(width)
            if keys[place] == PanelKey.OVERVIEW and not subject.kernel.is_of_workload:
                made = [*made]
                made += overview.extras(subject, width, self._room - len(made))
            title = f"{self._panels[place].title} · v: {place + 1}/{len(keys)}"
        if subject and subject.launches:
            title += f" · {subject.launches.device or subject.launches.profile.origin}"
            if subject.kernels:
                title += f" · {counted(len(subject.kernels), 'kernel')}"
        self._entries = entries = made if isinstance(made, Sequence) else list(made)
        self.body.has_cursor = any(each.about for each in entries)
        self.body.set_title(title)
        notice = "No metric has those words." if self._search else ""
        self.body.show(len(entries), lambda row: entries[row].row, notice)
        self.menu.set_title("Panels")
        rows = [*map(self._menu_row, self._panels)]
        self.menu.show(len(rows), rows.__getitem__)
        self.menu.place(place)

    @property
    def _room(self) -> int:
        """The panel's rows with no explanation under it, so that one does not change the panel."""
        return self.body.size.height + (self.about.outer_size.height if self.about.display else 0)

    def conclusion(self) -> Iterable[Span]:
        if (subject := self._subject) is None:
            why = "The filters leave no kernel." if self.bench.kernels else "No profile is open."
            return [(why, "dim")]
        several = counted(len(subject.kernels), "kernel"), "strong"
        name = several if subject.kernels else conclusions.name_of(subject.kernel)
        if subject.verdict:
            return [name, (f": {subject.verdict}", "")]
        if subject.analysis and (estimate := subject.analysis.estimate):
            return [name, (f" is not profiled. Modelled: {time_text.headline(estimate)}.", "")]
        return [name, (" has no counters. gpulens profile collects them.", "")]

    def _menu_row(self, panel: Panel) -> Row:
        width = max(len(other.group) for other in self._panels)
        return Row([(panel.title, "")], [(panel.group.ljust(width + bool(width)), "dim")])

    def _show_about(self) -> None:
        about = self._entries[self.body.cursor].about if self._entries else ""
        blocks = [Paragraph([(about, "")])] if about else []
        blocks += [Paragraph([(each, "warning")]) for each in self.bench.link_notes]
        is_wanted = self.body.has_cursor and self.pane is self.body
        self.about.set_class(not (is_wanted or self.bench.link_notes), "off")
        hint = "The row under the panel's cursor is explained here. Enter shows its details."
        self.about.write(blocks or [Paragraph([(hint, "dim")])])

    def _turn_to(self, key: str | None) -> None:
        if key:
            self._panel, self._search, self._series = key, "", 0
            self.body.cursor = 0
            self.body.scroll_to(y=0, animate=False, immediate=True)
            self.sync()

    def show_topology(self) -> None:
        self._turn_to(PanelKey.TOPOLOGY)

    def moved(self, pane: LineList) -> None:
        if pane is self.kernel_list:
            self.bench.select(self.ranking.rows[pane.cursor][0])
        elif pane is self.menu:
            self._turn_to(self._panels[pane.cursor].key)
        else:
            self._show_about()

    async def chosen(self, pane: LineList) -> None:
        if pane is not self.body:
            self.focus_pane(self.body)
            return
        match self._entries[pane.cursor].target:
            case Figure() as figure:
                blocks = (Paragraph([(text, "")], f"{e:<8}") for e, text in explained(figure))
                self.app.push_screen(Reader(figure.name, blocks))
            case HotSpot() as spot:
                await self.lens.show_code(spot)
            case Kernel() as kernel:
                self.bench.select(kernel)
            case int() as dispatch if self._subject:
                self.ranking.filter = replace(self.ranking.filter, dispatches=str(dispatch))
                self._turn_to(self._subject.FIRST_PANEL)
            case str() as name if self._subject:
                self._ask_for_fact(name, Path(self._subject.kernel.input))

    def _ask_for_fact(self, name: str, workload: Path) -> None:
        from tui.engine.readers.amd_system import check_override

        def accept() -> None:
            options, text = self.bench.options, field.value.strip()
            kept = [e for e in options.overrides if (e.name, e.workload) != (name, workload)]
            try:
                if text:
                    check_override(name, text, [name])
                    kept.append(Override(name, text, workload))
                self.bench.rebuild(replace(options, overrides=tuple(kept)))
            except InputError as error:
                self.lens.say(str(error))

        label = f"{name}, or empty for the file's value"
        field = self.lens.prompt(label, "", lambda text: None, accept)

    def action_panel(self, step: int) -> None:
        if self._panels:
            self._turn_to(self._panels[(self.menu.cursor + step) % len(self._panels)].key)

    def action_menu(self) -> None:
        choices = [Choice(self._menu_row(panel), panel.key) for panel in self._panels]
        self.app.push_screen(Picker("Panels", choices, self.menu.cursor), self._turn_to)

    def action_search(self) -> None:
        def of_kernels(text: str) -> None:
            self.ranking.named = text.strip()
            self.sync()

        def of_metrics(text: str) -> None:
            self._search, self.body.cursor = text.strip(), 0
            self.sync()

        if self.pane is self.kernel_list:
            self.lens.prompt("filter", self.ranking.named, of_kernels)
        else:
            self.lens.prompt("metric", self._search, of_metrics)

    def action_filter(self, name: str) -> None:
        problem, now = "", str(getattr(self.ranking.filter, name) or "")

        def with_text(wanted: Filter, text: str) -> Filter:
            if name == "top":
                return replace(wanted, top=parse_count(text, 10**6) if text else None)
            (parse_gpus if name == "gpus" else parse_ids)(text)
            return (
                replace(wanted, gpus=text) if name == "gpus" else replace(wanted, dispatches=text)
            )

        def apply(text: str) -> None:
            nonlocal problem
            try:
                self.ranking.filter, problem = with_text(self.ranking.filter, text.strip()), ""
            except InputError as error:
                problem = str(error)
            self.sync()

        self.lens.prompt(_PROMPTS[name], now, apply, lambda: self.lens.say(problem))

    def _change(self, change: Callable[[], object]) -> None:
        if self.ranking.rows:
            self.lens.say(str(change() or ""))
            self.sync()

    def action_mark(self) -> None:
        self._change(partial(self.ranking.toggle, self.kernel_list.cursor))

    def action_mark_all(self) -> None:
        self._change(partial(self.ranking.toggle_all, self.kernel_list.cursor))

    def action_normalize(self) -> None:
        self._change(partial(self.ranking.next_normalization, self._subject))

    def action_aggregate(self) -> None:
        self._change(self.ranking.next_aggregate)

    def action_series(self) -> None:
        self._series += 1
        self.sync()

    def action_write(self) -> None:
        from tui.screens.write_dialog import ask_to_write
        from tui.views.amd_roofline import ENDINGS

        if self._subject and (roofline := self._subject.roofline):
            ask_to_write(self, "points", ENDINGS, partial(roofline.write, self._series))
        else:
            self.lens.say("This writes an AMD workload's roofline. Tab 5 writes the others.")

    def action_back(self) -> None:
        if self.unzoom():
            return
        if self._search:
            self._search = ""
        elif self.ranking.is_filtered:
            self.ranking.clear()
        else:
            self.focus_pane(self.kernel_list)
        self.sync()

    def text_to_copy(self) -> str:
        if self.pane is self.kernel_list:
            return self.bench.selected.name if self.bench.selected else ""
        return "\n".join(each.row.whole for each in self._entries)
