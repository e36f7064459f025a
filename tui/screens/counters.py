"""The Counters tab: kernels by time, and what was measured of the selected one."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from tui.engine.counters.filters import Filter, parse_ids, select, why_none
from tui.engine.counters.profile import Launches
from tui.engine.counters.sheet import NORMALIZATIONS, Method
from tui.engine.errors import InputError
from tui.engine.model import Kernel
from tui.engine.roofline.settings import parse_count
from tui.engine.selection import kernel_matches
from tui.engine.topology import topology_for
from tui.engine.words import counted
from tui.screens.dialogs import Choice, Picker
from tui.screens.tab import Tab
from tui.widgets import counter_panels as panels
from tui.widgets.counter_panels import Entry, Measured
from tui.widgets.line_list import LineList
from tui.widgets.spans import plain
from tui.widgets.text_pane import Paragraph, TextPane
from tui.workbench import Workbench

_ROOM_FOR_MENU = 118  # columns: the memory graph must still fit beside it


class CountersTab(Tab):
    BINDINGS = [
        Binding("v", "panel(1)", "next panel"),
        Binding("V", "panel(-1)", "previous panel"),
        Binding("m", "menu", "choose a panel from a list"),
        Binding("slash", "search", "filter the kernels; in a panel, search every metric"),
        Binding("L", "filter('dispatches')", "keep some launches, as in 0,4-7,>20"),
        Binding("D", "filter('gpus')", "keep some GPUs"),
        Binding("T", "filter('top')", "keep the N kernels that take longest"),
        Binding("n", "normalize", "give counts for a launch, a warp, a cycle or a second"),
        Binding("escape", "back", "unzoom, end the search, or clear the filters"),
    ]
    PANE_KEYS = (Binding("enter", "", "go into the panel; on a launch, keep only it"),)
    HINTS = ("v panel", "m menu", "/ search", "L launch", "T top", "D GPU", "n per", "z zoom")

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.kernel_list, self.menu = LineList(id="timed"), LineList(id="menu")
        self.body, self.about = LineList(id="body"), TextPane(id="about")
        self.about.can_focus = False
        self._filter, self._method, self._named, self._search = Filter(), Method(), "", ""
        self._panel = panels.OVERVIEW
        self._listed: object = None
        self._rows: list[tuple[Kernel, Launches | None]] = []
        self._measured: dict[Kernel, Measured] = {}
        self._shown: object = None
        self._entries: Sequence[Entry] = ()
        self._panels: dict[str, panels.Panel] = {}
        self._openings = bench.openings

    def compose(self) -> ComposeResult:
        yield self.kernel_list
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

    def action_zoom(self) -> None:
        super().action_zoom()
        self.call_after_refresh(self.sync)

    def _of(self, kernel: Kernel, launches: Launches | None) -> Measured:
        analysis, known = self.bench.analyses.get(kernel), self._measured.get(kernel)
        if known is None or known.analysis is not analysis:
            topology = topology_for(launches.device if launches else None, self.bench.topologies)
            self._measured[kernel] = Measured(kernel, launches, self._method, analysis, topology)
        return self._measured[kernel]

    def _list_kernels(self) -> None:
        bench = self.bench
        if self._openings != bench.openings:  # a filter would hide the file just opened
            self._openings, self._filter, self._named = bench.openings, Filter(), ""
        state = (bench.kernels, self._filter, self._named, self._method, bench.topologies)
        if state != self._listed:
            self._listed, self._measured = state, {}
            named = [each for each in bench.kernels if kernel_matches(each, None, self._named)]
            self._rows = list(select(named, self._filter))
            if self._filter == Filter():
                self._rows += [(each, None) for each in named if not each.launches]
        rows, kernels = self._rows, [kernel for kernel, _ in self._rows]
        total_ns = sum(each.total_ns or 0 for _, each in rows if each)
        has_origins = len({each.input for each in kernels}) > 1
        notice = "Press o to open a profile, source or a binary."
        if bench.kernels:
            notice = (
                f"No kernel matches '{self._named}'."
                if self._named
                else why_none(bench.kernels, self._filter)
            )
            notice += " Escape clears the filters."
        self.kernel_list.show(
            len(rows),
            lambda row: panels.kernel_row(self._of(*rows[row]), total_ns, has_origins),
            notice,
        )
        most = max(self.size.height // 5, 3)
        self.kernel_list.styles.height = (
            None
            if self.has_class("zoomed")
            else min(max(len(rows), 1), most) + self.kernel_list.gutter.height
        )
        if bench.selected in kernels:
            self.kernel_list.place(kernels.index(bench.selected))
        elif kernels:
            bench.select(kernels[0])
        wanted, launches = self._filter, sum(len(each) for _, each in rows if each)
        parts = [
            f"Kernels by time ({len(rows):,})" if total_ns else f"Kernels ({len(rows):,})",
            counted(launches, "launch", "launches") if launches else "",
        ]
        parts += [
            f"/{self._named}" * bool(self._named),
            f"ids {wanted.dispatches}" * bool(wanted.dispatches),
        ]
        parts += [f"GPU {wanted.gpus}" * bool(wanted.gpus), f"top {wanted.top}" * bool(wanted.top)]
        self.kernel_list.set_title(" · ".join(filter(None, parts)))

    def sync(self) -> None:
        self._list_kernels()
        measured = self._of(*self._rows[self.kernel_list.cursor]) if self._rows else None
        width = self.body.size.width - 2
        if self._shown != (
            state := (measured, self._panel, self._search, width, self.bench.topologies)
        ):
            self._shown = state
            self._show_panel(measured, max(width, 20))
        self._show_about()

    def _show_panel(self, measured: Measured | None, width: int) -> None:
        self._panels = panels.panels_of(measured) if measured else {}
        names = list(self._panels)
        name = self._panel if self._panel in names else panels.OVERVIEW
        if measured is None:
            topology = topology_for(None, self.bench.topologies)
            entries, title = (
                list(panels.topology_entries(topology, width)),
                panels.TOPOLOGY if topology else "Counters",
            )
        elif self._search:
            entries, title = (
                list(panels.search(measured, self._search, width)),
                f"Metrics with '{self._search}'",
            )
        else:
            entries = list(self._panels[name](measured, width))
            title = f"{name} · v: {names.index(name) + 1}/{len(names)}"
        if measured and measured.launches:
            per = self._method.normalization.replace("_", " ").replace("wave", "warp")
            title += f" · {measured.launches.device or measured.launches.profile.origin}"
            title += f" · {per}" * (self._method != Method())
        self._entries = entries
        self.body.has_cursor = any(each.about for each in entries)
        self.body.set_title(title)
        self.body.show(
            len(entries),
            lambda row: entries[row].row,
            "No metric has those words." * bool(self._search),
        )
        self.menu.set_title("Panels")
        self.menu.show(len(names), lambda row: plain(names[row]))
        self.menu.place(names.index(name) if names else 0)

    def _show_about(self) -> None:
        about = self._entries[self.body.cursor].about if self._entries else ""
        blocks = [Paragraph([(about, "")])] if about else []
        blocks += [Paragraph([(each, "warning")]) for each in self.bench.link_notes]
        self.about.set_class(not (self.body.has_cursor or blocks), "off")
        self.about.write(
            blocks
            or [Paragraph([("Tab goes into the panel, where this explains each row.", "dim")])]
        )

    def _turn_to(self, name: str | None) -> None:
        if name:
            self._panel, self._search = name, ""
            self.body.cursor = 0
            self.body.scroll_to(y=0, animate=False, immediate=True)
            self.sync()

    def show_topology(self) -> None:
        self._turn_to(panels.TOPOLOGY)

    def moved(self, pane: LineList) -> None:
        if pane is self.kernel_list:
            self.bench.select(self._rows[pane.cursor][0])
        elif pane is self.menu:
            self._turn_to(list(self._panels)[pane.cursor])
        else:
            self._show_about()

    async def chosen(self, pane: LineList) -> None:
        if pane is not self.body:
            self.focus_pane(self.body)
        elif (dispatch := self._entries[pane.cursor].dispatch) is not None:
            self._filter = replace(self._filter, dispatches=str(dispatch))
            self._turn_to(panels.OVERVIEW)

    def action_panel(self, step: int) -> None:
        if names := list(self._panels):
            self._turn_to(names[(self.menu.cursor + step) % len(names)])

    def action_menu(self) -> None:
        choices = [Choice(plain(name), name) for name in self._panels]
        self.app.push_screen(Picker("Panels", choices, self.menu.cursor), self._turn_to)

    def action_search(self) -> None:
        is_of_kernels = self.pane is self.kernel_list

        def apply(text: str) -> None:
            if is_of_kernels:
                self._named = text.strip()
            else:
                self._search, self.body.cursor = text.strip(), 0
            self.sync()

        self.lens.prompt(
            "filter" if is_of_kernels else "metric",
            self._named if is_of_kernels else self._search,
            apply,
        )

    def action_filter(self, name: str) -> None:
        def ids(text: str) -> str:
            parse_ids(text)
            return text.strip()

        labels = {
            "dispatches": "launch ids, as in 0,4-7,>20",
            "gpus": "GPU ids",
            "top": "how many kernels",
        }
        parse: Callable[[str], object] = (
            ids
            if name != "top"
            else lambda text: parse_count(text, 10**6) if text.strip() else None
        )
        problem = ""

        def apply(text: str) -> None:
            nonlocal problem
            try:
                self._filter, problem = replace(self._filter, **{name: parse(text)}), ""  # type: ignore[arg-type]
            except InputError as error:
                problem = str(error)
            self.sync()

        self.lens.prompt(
            labels[name],
            str(getattr(self._filter, name) or ""),
            apply,
            lambda: self.lens.say(problem),
        )

    def action_normalize(self) -> None:
        names = list(NORMALIZATIONS)
        self._method = Method(names[(names.index(self._method.normalization) + 1) % len(names)])
        self.sync()

    def action_back(self) -> None:
        if self.unzoom():
            return
        if self._search:
            self._search = ""
        elif self._named or self._filter != Filter():
            self._named, self._filter = "", Filter()
        else:
            self.focus_pane(self.kernel_list)
        self.sync()

    def text_to_copy(self) -> str:
        if self.pane is self.kernel_list:
            return self.bench.selected.name if self.bench.selected else ""
        return "\n".join(each.row.whole for each in self._entries)
