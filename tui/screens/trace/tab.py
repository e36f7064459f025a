"""The Trace tab's panes and keys."""

from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from tui.engine.analysis import trace_code
from tui.engine.analysis.traces import IdleCause
from tui.engine.base.words import counted
from tui.engine.model.trace import NONE, Event, TraceFinding
from tui.engine.traces.parts import Part
from tui.engine.traces.rankings import Ranked, kernel_label
from tui.engine.traces.rates import Rated
from tui.engine.traces.sources import python_place
from tui.screens.tab import Tab
from tui.screens.trace import dialogs, layout, views
from tui.screens.trace.state import Shown, TraceState
from tui.screens.trace.to_code import CodeFinder
from tui.screens.trace.views import KERNELS, OVERVIEW, ROOFLINE, STEPS, TIMELINE
from tui.state.workbench import Workbench
from tui.views import trace_details, trace_rows
from tui.views.spans import Row, Span
from tui.views.timeline import Window
from tui.views.trace_roofline import chart_rows, why_no_chart
from tui.views.trace_rows import Line, Table, time
from tui.widgets.bar import Bar
from tui.widgets.headed_list import HeadedList
from tui.widgets.launch_list import LaunchList
from tui.widgets.line_list import LineList
from tui.widgets.text_pane import TextPane
from tui.widgets.timeline import TimelinePane

_START = """Press o and choose a trace, or a folder of ranks. To record one:

PyTorch   prof.export_chrome_trace("trace.json"), with record_shapes and with_stack for more
NVIDIA    gpulens profile --trace -- COMMAND, or a .nsys-rep or its SQLite export
AMD       rocprofv3 --runtime-trace -- COMMAND, as rocpd, CSV or JSON"""
_LIST_HINTS = ("/ filter", "s sort", "tab pane")
_TIMELINE_HINTS = (
    *("← → event", "+ - zoom", "v view", "c launch/kernel", "f fit", "/ search"),
    *("H L pan", "0 all", "x levels"),
)


class TraceTab(Tab):
    BINDINGS = [
        Binding(
            "v", "view(1)", "next view: kernels, timeline, operators, lines, roofline and more"
        ),
        Binding("V", "view(-1)", "previous view"),
        Binding("t", "timeline", "show this row's costliest event in the timeline"),
        Binding("c", "counterpart", "jump between a launch call and its kernel"),
        Binding("p", "command", "show and copy the ncu command for this launch"),
        Binding("slash", "search", "filter the list, or search the timeline"),
        Binding("n", "next(1)", "next match in the timeline, or next finding"),
        Binding("N", "next(-1)", "previous match or finding"),
        Binding("s", "sort", "sort by GPU time, count, mean or name"),
        Binding("S", "choose_step", "choose a step"),
        Binding("D", "choose_gpu", "choose a GPU or rank"),
        Binding("escape", "back", "unzoom, clear the filter, or go back"),
    ]
    PANE_KEYS = (
        Binding("enter", "", "a kernel's code; else the timeline, or that step or GPU"),
        *(binding for binding in TimelinePane.BINDINGS if isinstance(binding, Binding)),
    )

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.state, self._finder = TraceState(bench), CodeFinder(self)
        self.status, self.menu = Bar("trace-status"), Bar("trace-menu")
        self.list, self.findings = HeadedList(id="trace-list"), LineList(id="trace-findings")
        self.about, self.chart = TextPane(id="trace-about"), LineList(id="trace-chart")
        self.timeline = TimelinePane(id="trace-timeline")
        self.launches = LaunchList(id="trace-launches")
        self.panes = self.list, self.findings, self.about, self.launches, self.timeline, self.chart
        for pane in self.panes[1:]:  # once mounted, each change of class restyles a pane
            pane.add_class("off")
        self.chart.has_cursor = self.chart.can_focus = False
        self.view = self._came_from = OVERVIEW
        self._order, self._wanted = next(iter(views.ORDERS)), ""
        self._table, self._found = Table.of(Row(), []), list[Line]()
        self._source: LineList = self.list  # the pane that the details are of
        self._opened: Shown | None = None
        self._drawn: object = None
        self._charted: object = None
        self._followed = bench.selected
        self._room = 0, 0  # the list's columns and rows
        self._ranked = self.timeline.window  # whose work the list shows
        self._cursors: dict[str, int] = {}

    def compose(self) -> ComposeResult:
        yield from (self.status, self.menu)
        with Container(id="trace-body", classes="panes"):
            with Container(id="trace-upper", classes="panes"):
                yield from (self.list, self.findings, self.about)
            yield from (self.launches, self.timeline, self.chart)

    def on_resize(self) -> None:
        self.sync()

    def on_descendant_focus(self) -> None:
        if self.pane is not self.about and self.pane is not self._source:
            self.moved(self.pane)

    def conclusion(self) -> list[Span]:
        if shown := self.state.shown:
            return views.conclusion(shown, self.view, self.size.width)
        return [("Reading the trace…" if self._is_coming else "No trace is open", "dim")]

    @property
    def _is_coming(self) -> bool:
        return bool(self.state.traces or self.bench.loading)

    @property
    def HINTS(self) -> tuple[str, ...]:  # type: ignore[override]
        if self.state.shown is None:
            return ("o open",)
        event, line = self._event, self._line
        if self._source is self.timeline:
            return (*(["enter code"] if event and event.is_kernel else []), *_TIMELINE_HINTS)
        if line and isinstance(line.subject, Part):
            return ("enter choose", "v view", "t timeline", "tab pane")
        if launch := self.launch_at_cursor:
            profiler = "rocprof" if launch.trace.vendor == "amd" else "ncu"
            return ("enter code", "v view", "t timeline", f"p {profiler} command", *_LIST_HINTS)
        return ("enter timeline", "v view", *_LIST_HINTS)

    @property
    def _line(self) -> Line | None:
        if self._source is self.findings:
            return self._found[self.findings.cursor] if self._found else None
        if self._source is self.launches:
            return self.launches.line
        is_listed = self._source is self.list and self.list.index < self._table.count
        return self._table.line(self.list.index) if is_listed else None

    @property
    def _event(self) -> Event | None:
        if self._source is self.timeline:
            return self.timeline.event
        return self._line.event if self._line else None

    @property
    def launch_at_cursor(self) -> Event | None:
        """The launch of the kernel that the cursor's row or event is."""
        event, line = self._event, self._line
        is_own = line is None or (
            isinstance(line.subject, Ranked | Event) and event and line.subject.name == event.name
        )
        return event if event and event.is_kernel and is_own else None

    @property
    def most_names(self) -> int:
        summary = self.state.shown.summary if self.state.shown else None
        return len(summary.kernels) + len(summary.copies) if summary else 0

    def sync(self) -> None:
        self.state.follow()
        self._finder.go_on(self.state.traces)
        shown = self.state.shown
        if shown is not self._opened:
            self._open(shown)
        key = shown, self.view, self._order, self._wanted, self.size, self.has_class("zoomed")
        if key != self._drawn and self.size.height:
            is_new, self._drawn = shown and not self._table.count and self.view == OVERVIEW, key
            self._draw(shown)
            if is_new:
                self._start_on_the_answer()
        elif shown is None:
            self._draw(None)
        if self._followed is not (selected := self.bench.selected):
            self._followed = selected
            self._follow_kernel()

    def _open(self, shown: Shown | None) -> None:
        self._opened, self._cursors, self._table = shown, {}, Table.of(Row(), [])
        self._found = list(trace_rows.findings(shown.summary)) if shown else []
        if shown is None or self.view not in views.views_of(shown):
            self.view, self._source = OVERVIEW, self.list
        if shown:
            summary, offsets = shown.summary, shown.timeline.offsets
            start = min(int(part.start[0]) + offsets[part.trace] for part in summary.parts)
            end = max(int(part.end.max()) + offsets[part.trace] for part in summary.parts)
            margin, labels = (end - start) // 50, summary.labels
            self.timeline.open(
                shown.timeline,
                shown.timeline.tracks_of(summary.parts),
                Window(start - margin, end + margin),
                lambda name: labels.get(name) or kernel_label(name),
            )

    def _start_on_the_answer(self) -> None:
        """Put the cursor on the largest cause, which follows its kind of time."""
        self.list.place_item(1)
        self.moved(self._source)

    def _draw(self, shown: Shown | None) -> None:
        for bar in (self.status, self.menu):
            bar.display = shown is not None
        if shown is None:
            self.list.set_title("Trace")
            self.list.show_under(None, 0, lambda _: Row(), "" if self._is_coming else _START)
            layout.show_only_list(self)
            self._keep_focus()
            return
        summary, view, width = shown.summary, self.view, self.size.width
        self.status.set(views.status(summary, self.state.gpu is not None))
        self.menu.set(views.menu(views.views_of(shown), view, width))
        found = self._found if view == OVERVIEW else []
        self.findings.show(len(found), lambda row: found[row].row)
        self.findings.set_title(counted(len(found), "finding"))

        has_chart = view == ROOFLINE and not why_no_chart(summary)
        layout.arrange(self, self._fill, has_chart)
        self._keep_focus()
        self._show_details()
        self.call_after_refresh(self._show_details)  # when the chart knows its size

    def _fill(self, columns: int, rows: int) -> int:
        """List this view's rows, and count them."""
        assert self.state.shown
        shown, self._room, self._ranked = self.state.shown, (columns, rows), self.timeline.window
        if self.view == TIMELINE:
            title, table = views.in_view(shown, self.timeline.window, columns)
        else:
            title = views.title_of(shown.summary, self.view, self._order, self._wanted)
            table = views.table_of(shown, self.view, self._order, self._wanted, columns, rows)
        self._table, heading = table, (lambda: table.heading) if table.heading.whole else None
        notice = "Nothing matches." if self._wanted else "The GPU is idle here."
        self.list.show_under(heading, table.count, lambda row: table.line(row).row, notice)
        self.list.set_title(title)
        return self.list.count

    def _keep_focus(self) -> None:
        main = self.timeline if self.view == TIMELINE and self.state.shown else self.list
        if self._source.has_class("off"):
            self._source = main
        if self.pane.has_class("off") and self.display:
            self.focus_pane(main)

    def _show_details(self) -> None:
        if (shown := self.state.shown) is None:
            return
        summary, line, event = shown.summary, self._line, self._event
        if line:
            blocks = list(trace_details.of_line(summary, line))
        else:
            blocks = list(trace_details.of_event(summary, event)) if event else []
        self.about.write(blocks)
        self.about.set_title("Details")
        if not self.launches.has_class("off"):
            self.launches.follow(summary, event, shown.timeline.offsets)
        hidden = self.timeline.hidden
        more = f" · x shows {counted(hidden, 'more row')}" if hidden else ""
        self.timeline.set_title(f"Timeline · {time(self.timeline.window.length)} in view{more}")
        chosen = line.subject if line and isinstance(line.subject, Rated) else None
        size = self.chart.size
        if not self.chart.has_class("off") and self._charted != (key := (shown, chosen, size)):
            self._charted, rows = key, chart_rows(summary, chosen, size.width - 1, size.height)
            self.chart.show(len(rows), rows.__getitem__)
            device = summary.datasheet.device if summary.datasheet else ""
            self.chart.set_title(f"Roofline, from the {device}'s datasheet")

    def moved(self, pane: LineList) -> None:
        if pane is not self.about:
            self._source = pane
        if pane is not self.timeline and (event := self._event):
            self.timeline.go_to(event)
        is_ranked = self.view == TIMELINE and not self.list.has_class("off")
        if pane is not self.list and is_ranked and self.timeline.window != self._ranked:
            self._fill(*self._room)
        self._show_details()
        launch = self.launch_at_cursor if pane in (self.list, self.launches) else None
        kernel = launch and trace_code.traced_kernel(launch, self.bench.kernels)
        if kernel and kernel is not self.bench.selected:
            self._followed = kernel
            self.bench.select(kernel)

    def _follow_kernel(self) -> None:
        traced = trace_code.traced_name(self.bench.selected) if self.bench.selected else None
        if traced and self.view == KERNELS:
            for index in range(self._table.count):
                subject = self._table.line(index).subject
                if isinstance(subject, Ranked) and subject.name == traced[1]:
                    self.list.place_item(index)
                    self._show_details()
                    return

    async def chosen(self, pane: LineList) -> None:
        line, shown = self._line, self.state.shown
        if shown is None:
            return
        if launch := self.launch_at_cursor:
            if not await self._finder.show(launch, self.state.traces):
                self._finder.ask(shown.summary.recording.links[launch.trace], launch)
        elif line and isinstance(part := line.subject, Part):
            parts = shown.summary.recording.parts
            gpu = next(p for p in parts if (p.trace, p.device) == (part.trace, part.device))
            step = next(iter(part.steps)) if self.view == STEPS else self.state.step
            self.state.choose(gpu if parts[1:] else None, step)
        elif line:
            self.action_timeline()
        else:
            self.action_counterpart()

    def show_view(self, view: str) -> None:
        self._cursors[self.view], self.view, self._wanted = self.list.index, view, ""
        self._source = self.timeline if view == TIMELINE else self.list
        self.unzoom()
        self.sync()
        self.focus_pane(self._source)
        if view != TIMELINE:
            self.list.place_item(self._cursors.get(view, 1 if view == OVERVIEW else 0))
            self._follow_kernel()
        self.moved(self._source)

    def action_view(self, step: int) -> None:
        if self.state.shown:
            names = views.views_of(self.state.shown)
            self._came_from = OVERVIEW
            self.show_view(names[(names.index(self.view) + step) % len(names)])

    def action_timeline(self) -> None:
        line, event = self._line, self._event
        if self.state.shown is None or self.view == TIMELINE:
            return
        self._came_from, subject = self.view, line.subject if line else None
        self.show_view(TIMELINE)
        if isinstance(subject, Part):
            self.timeline.frame(int(subject.start[0]), int(subject.end.max()), subject.event(0))
        elif event and event.is_on_gpu and isinstance(subject, IdleCause | TraceFinding):
            self.timeline.frame(self.state.shown.summary.idle_since(event), event.end, event)
        elif event and line:
            self.timeline.go_to(event, fit=4)
        self.moved(self.timeline)

    def action_counterpart(self) -> None:
        event, shown = self._event, self.state.shown
        if event is None or shown is None:
            return
        if event.is_on_gpu:
            rows = [int(event.trace.activities.call[event.row])]
        else:
            rows = shown.summary.recording.links[event.trace].launched_by(event.row)[:1].tolist()
        if not rows or rows[0] == NONE:
            self.lens.say(
                "Its launch call is not in the trace." if rows else "It launched nothing."
            )
            return
        if self._source is not self.timeline:
            self.action_timeline()
        self.timeline.go_to(Event(event.trace, not event.is_on_gpu, rows[0]))
        self.moved(self.timeline)

    def action_command(self) -> None:
        event, shown = self._event, self.state.shown
        launch = shown and event and shown.summary.longest_kernel_of(event)
        if not (shown and launch):
            self.lens.say("This takes the cursor on a kernel, or on what launched one.")
            return
        dialogs.show_command(self.app, shown.summary.recording.links[launch.trace], launch)

    def action_search(self) -> None:
        if self.state.shown is None:
            return
        if self._source is self.timeline:
            field = self.lens.prompt(
                "search names", "", lambda _: None, lambda: self._find(field.value)
            )
            return
        if self.view not in trace_rows.rankings(self.state.shown.summary):
            self.show_view(views.views_of(self.state.shown)[1])
        self.lens.prompt("filter by name", self._wanted, self._filter)

    def _filter(self, text: str) -> None:
        self._wanted = text.strip()
        self.sync()

    def _find(self, text: str) -> None:
        count = self.timeline.search(text.strip())
        self.action_next(1)
        if text.strip():
            found = f"{counted(count, 'event')} marked *; n and N go to them."
            self.lens.say(found if count else f"No event's name has '{text}'.")

    def action_next(self, step: int) -> None:
        if self._source is self.timeline:
            if self.timeline.go_to_match(step):
                self.moved(self.timeline)
        elif self._found:
            is_there = self._source is self.findings
            if self.view != OVERVIEW:
                self.show_view(OVERVIEW)
            self.focus_pane(self.findings)
            self.findings.move((self.findings.cursor + step) % len(self._found) if is_there else 0)

    def action_sort(self) -> None:
        orders = list(views.ORDERS)
        self._order = orders[(orders.index(self._order) + 1) % len(orders)]
        self.sync()

    def action_choose_step(self) -> None:
        if self.state.shown and not dialogs.ask_for_step(self.app, self.state):
            self.lens.say("The trace marks no steps. PyTorch's profiler does with a schedule.")

    def action_choose_gpu(self) -> None:
        if self.state.shown:
            dialogs.ask_for_gpu(self.app, self.state)

    def action_back(self) -> None:
        if self.unzoom() or self.state.shown is None:
            return
        if self._wanted:
            self._filter("")
        elif self.view != OVERVIEW:
            self.timeline.search("")
            view, self._came_from = self._came_from, OVERVIEW
            self.show_view(view if view in views.views_of(self.state.shown) else OVERVIEW)
        else:
            self.state.choose(None, None)

    def path_to_edit(self) -> tuple[Path, int] | None:
        event, shown = self._event, self.state.shown
        if event is None or shown is None:
            return None
        return python_place(shown.summary.recording.links[event.trace], event)

    def text_to_copy(self) -> str:
        return self.pane.row(self.pane.cursor).whole if self.pane is self.list else self.about.text
