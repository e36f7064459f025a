"""The Run tab: the cases of the specs that go with what is open, and what came of each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from textual.app import ComposeResult
from textual.binding import Binding

from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path
from tui.engine.base.outputs import Outputs
from tui.engine.base.units import spelled_time
from tui.engine.cpp.names import name_key
from tui.engine.devices.cuda import Driver, installed_driver
from tui.engine.runner import reports
from tui.engine.runner.buffer_files import write_buffer
from tui.engine.runner.drafts import draft
from tui.engine.runner.result import EMULATOR, Result
from tui.engine.runner.spec_outputs import inputs_of
from tui.engine.spec.build_options import kernel_name
from tui.engine.spec.cases import ORDERS, Stage
from tui.screens.dialogs import Choice, Picker
from tui.screens.run.state import Listed, RunState
from tui.screens.run.views import BUFFERS, RESULT, SPEC, TUNING, View
from tui.screens.tab import Tab
from tui.screens.write_dialog import ask_to_write
from tui.state.workbench import Workbench
from tui.views.panel_rows import Entry
from tui.views.run_rows import ROLES
from tui.views.spans import Row, Span, plain
from tui.widgets.line_list import LineList

_WIDEST_NAME = 32
_PAUSES: dict[str, dict[str, Any]] = {
    "as the spec says": {},
    "at every stage": {"step": True},
    **{f"at {stage}": {"break_at": [stage]} for stage in get_args(Stage)},
    "on an error": {"break_on": "error"},
    "on a warning or an error": {"break_on": "warning"},
}
_ENDINGS = {
    ".html": "a report of every result",
    ".xml": "the same, for JUnit",
    ".log": "the log",
    ".trace.json": "the timeline, as a Chrome trace",
    ".png": "the buffer, as a picture",
    ".npy": "the buffer",
}


class RunTab(Tab):
    BINDINGS = [
        Binding("r", "run(False)", "run this case, and again whenever its source is saved"),
        Binding("R", "run(True)", "run every case"),
        Binding("t", "tune(False)", "tune this case, resuming an earlier sweep"),
        Binding("T", "tune(True)", "tune it afresh"),
        Binding("n", "draft", "draft a spec for the selected kernel"),
        Binding("d", "device", "choose the GPU, or the emulator"),
        Binding("v", "view(1)", "next view: result, buffers, timeline, tuning, log, spec"),
        Binding("V", "view(-1)", "previous view"),
        Binding("s", "buffer(1)", "next buffer"),
        Binding("S", "buffer(-1)", "previous buffer"),
        Binding("f", "form", "show it as values, a heat map, a histogram or an error map"),
        Binding("B", "side", "show it before the launch, or after"),
        Binding("i", "pauses", "step, or break at a stage or on an error"),
        Binding("c", "go_on", "go on from a pause"),
        Binding("x", "order", "run blocks in another order, and compare the outputs"),
        Binding("C", "profile", "collect its counters with your ncu"),
        Binding("Z", "sanitize", "run it under your compute-sanitizer"),
        Binding("w", "write", "write a buffer, the trace, the log or a report"),
        Binding("escape", "back", "unzoom, or stop"),
    ]
    PANE_KEYS = (Binding("enter", "", "go into the view"),)
    HINTS = (
        *("r run", "R all", "v view", "s buffer", "f form", "t tune", "n new", "e edit"),
        *("d device", "i pause", "w write"),
    )

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.case_list, self.body = LineList(id="cases"), LineList(id="outcome")
        self.body.has_cursor = False
        self.state = RunState(bench, self._redraw, lambda text: self.lens.say(text))
        self._view = View()
        self._pause, self._driver = next(iter(_PAUSES)), Driver()
        self._entries: Sequence[Entry] = ()
        self._shown: object = None
        self._followed: object = None

    def compose(self) -> ComposeResult:
        yield from (self.case_list, self.body)

    def on_mount(self) -> None:
        def take(driver: Driver) -> None:
            self._driver = driver
            self._redraw()

        self.bench.tasks.start("run driver", installed_driver, take)

    def on_resize(self) -> None:
        self.sync()
        self.call_after_refresh(self.sync)

    @property
    def chosen_case(self) -> Listed | None:
        return self.state.cases[self.case_list.cursor] if self.state.cases else None

    @property
    def result(self) -> Result | None:
        return self.state.result_of(self.chosen_case)

    def _is_of(self, listed: Listed, name: str, source: str) -> bool:
        own = real_path(listed.spec.beside(listed.case.source)), name_key(kernel_name(listed.case))
        return own == (real_path(source), name_key(name))

    def sync(self) -> None:
        self.state.read_specs()
        self.state.follow_saves()
        self._redraw()

    def _redraw(self) -> None:
        if not self.display:
            return
        state, pane, kernel = self.state, self.case_list, self.bench.selected
        cases = state.cases
        width = min(max((len(each.case.name) for each in cases), default=0), _WIDEST_NAME)
        pane.show(len(cases), lambda row: self._case_row(cases[row], width))
        self.list_above(pane, self.body)
        if kernel and self._followed != (kernel.key, len(cases)):
            self._followed = kernel.key, len(cases)
            fitting = [
                row for row, e in enumerate(cases) if self._is_of(e, kernel.name, kernel.input)
            ]
            pane.place(fitting[0] if fitting and pane.cursor not in fitting else pane.cursor)
        device = self._device
        parts = [f"Cases ({len(cases):,})", device + (", not timed" if device == EMULATOR else "")]
        if _PAUSES[self._pause]:
            parts.append(f"pauses {self._pause}")
        if "order" in state.overrides:
            parts.append(f"{state.overrides['order']} order")
        pane.set_title(" · ".join(parts))
        self._show_body()
        self.lens.show_conclusion()

    def conclusion(self) -> Iterator[Span]:
        if (chosen := self.chosen_case) is None:
            yield "No spec says how to launch what is open. n drafts one.", ""
            return
        yield chosen.case.name, "strong"
        if self.state.running == chosen.key:
            yield " is paused." if self.state.paused else " is running…", "info"
        elif (result := self.result) is None:
            where = "on the GPU" if self._device != EMULATOR else "in the emulator"
            yield f" has not run. r runs it {where}, and checks its results.", ""
        else:
            stale = " (before the last edit)" if chosen.key in self.state.stale else ""
            time = f" in {spelled_time(result.timing.median_s)}" if result.timing else ""
            yield from (
                (": ", ""),
                (result.outcome, ROLES[result.outcome]),
                (f"{time}{stale}. ", ""),
            )
            yield result.message.partition("\n")[0], ""

    @property
    def _device(self) -> str:
        gpus = self._driver.gpus
        return self.state.device or (gpus[0].address if gpus else EMULATOR)

    def _case_row(self, listed: Listed, width: int) -> Row:
        result = self.state.results.get(listed.key)
        mark = (result.outcome, ROLES[result.outcome]) if result else ("·", "dim")
        if listed.key in self.state.stale:
            mark = ("stale", "dim")
        if self.state.running == listed.key:
            mark = ("pause" if self.state.paused else "…", "info")
        time = f" {spelled_time(result.timing.median_s)}" if result and result.timing else ""
        about = result.message.partition("\n")[0] if result and result.outcome != "pass" else ""
        name = listed.case.name.ljust(width), "strong"
        body = [name, (f"  {listed.spec.path.name}  {about or listed.case.description}", "dim")]
        return Row(body, [(f"{mark[0]:<6}", mark[1])], [(time, "")])

    def _show_body(self) -> None:
        state, chosen, (width, height) = self.state, self.chosen_case, self.body.size
        view = self._view, chosen and chosen.key
        if self._shown == (shown := (view, chosen, state.revision, width, height)):
            return
        is_same_view = isinstance(self._shown, tuple) and self._shown[0] == view
        self._shown = shown
        self._entries = listed = self._view.entries(state, chosen, max(width - 1, 20), height)
        self.body.set_title(self._view.title(self.result) if chosen else "Run")
        self.body.show(len(listed), lambda row: listed[row].row, self._view.notice(state, chosen))
        if not is_same_view:
            self.body.scroll_to(y=0, animate=False, immediate=True)

    def moved(self, pane: LineList) -> None:
        if pane is self.case_list and (chosen := self.chosen_case):
            kernels = (e for e in self.bench.kernels if self._is_of(chosen, e.name, e.input))
            self.bench.select(next(kernels, self.bench.selected))

    async def chosen(self, pane: LineList) -> None:
        self.focus_pane(self.body)

    def _with_case(self, act: Callable[[Listed], object], view: str | None = None) -> None:
        """Act on the selected case, reading its file again first, as it may have been edited."""

        def go() -> None:
            if chosen := self.chosen_case:
                self._view = replace(self._view, name=view or self._view.name)
                act(chosen)
            else:
                self.lens.say("There is no case. n drafts a spec.")

        self.state.read_specs(go)

    def action_run(self, is_every: bool) -> None:
        view = RESULT if self._view.name in (TUNING, SPEC) else None
        self._with_case(lambda one: self.state.run(self.state.cases if is_every else [one]), view)

    def action_tune(self, is_fresh: bool) -> None:
        self._with_case(partial(self.state.tune, is_fresh=is_fresh), TUNING)

    def action_profile(self) -> None:
        self._with_case(self.state.profile)

    def action_sanitize(self) -> None:
        self._with_case(self.state.sanitize, RESULT)

    def action_draft(self) -> None:
        if (kernel := self.bench.selected) is None:
            self.lens.say("Open a source first, with o.")
            return
        report, options = self.bench.report_of(kernel), self.bench.options

        def write(path: Path, outputs: Outputs) -> None:
            outputs.write(path, draft(kernel, report, options, path.parent))

        def listed(path: Path) -> None:
            self.state.drafted.append(path)
            self._view, self._followed = replace(self._view, name=SPEC), None
            self.sync()

        stem = Path(kernel.input).with_name(name_key(kernel.name).partition("<")[0])
        ask_to_write(self, str(stem), {".toml": f"a spec for {kernel.label}"}, write, then=listed)

    def _pick(self, title: str, names: dict[str, str], then: Callable[[str], None]) -> None:
        def picked(value: str | None) -> None:
            if value is not None:
                then(value)
                self._redraw()

        self.app.push_screen(
            Picker(title, [Choice(plain(text), key) for key, text in names.items()]), picked
        )

    def action_device(self) -> None:
        names = {each.address: f"{each.address}  {each.name}" for each in self._driver.gpus}
        names[EMULATOR] = "emulator  on the CPU, for correctness only"
        self._pick("Run on", names, lambda name: setattr(self.state, "device", name))

    def action_pauses(self) -> None:
        def then(name: str) -> None:
            self._pause, self.state.overrides["debug"] = name, _PAUSES[name]

        self._pick("Pause", {name: name for name in _PAUSES}, then)

    def action_order(self) -> None:
        def then(order: str) -> None:
            self.state.overrides.pop("order", None)
            self.state.overrides |= {"order": order} if order else {}

        self._pick(
            "Blocks run", {"": "as the spec says", **{e: f"in {e} order" for e in ORDERS}}, then
        )

    def action_go_on(self) -> None:
        self.state.go_on()

    def action_view(self, step: int) -> None:
        self._view = self._view.turned(step)
        self._redraw()

    def _turn_buffers(self, wanted: View) -> None:
        """The first press only shows them."""
        self._view = wanted if self._view.name == BUFFERS else replace(self._view, name=BUFFERS)
        self._redraw()

    def action_buffer(self, step: int) -> None:
        self._turn_buffers(self._view.with_other_buffer(self.result, step))

    def action_form(self) -> None:
        self._turn_buffers(self._view.with_next_form())

    def action_side(self) -> None:
        self._turn_buffers(replace(self._view, is_before=not self._view.is_before))

    def action_write(self) -> None:
        buffer, journal = self._view.buffer(self.result), self.state.journal
        results = sorted(self.state.results.values(), key=lambda each: each.spec.path)

        def write(path: Path, outputs: Outputs) -> None:
            makers: dict[str, Callable[[], str | bytes]] = {
                ".json": journal.trace,
                ".log": partial(journal.log, "debug"),
                ".xml": partial(reports.junit, results),
                ".html": partial(reports.html, results),
            }
            if make := makers.get(path.suffix.lower()):
                outputs.write(path, make())
            elif buffer:
                write_buffer(buffer.values, path, outputs)
            else:
                raise InputError("This case has no buffers to write. Run it first.")

        if results or journal.spans:
            ask_to_write(
                self,
                buffer.name if buffer and self._view.name == BUFFERS else "run",
                _ENDINGS,
                write,
                inputs_of(listed.spec for listed in self.state.cases),
            )
        else:
            self.lens.say("Nothing has run yet.")

    def action_back(self) -> None:
        if self.unzoom():
            return
        if self.state.running:
            self.state.stop()
        else:
            self.focus_pane(self.case_list if self.state.cases else self.body)

    def path_to_edit(self) -> tuple[Path, int] | None:
        """The line at fault if the result shows one, and else the spec."""
        chosen, result = self.chosen_case, self.result
        errors = self.state.errors.get(chosen.key, ()) if chosen else ()
        places = (result and result.location, *(each.location for each in errors))
        if self._view.name == RESULT and (place := next(filter(None, places), None)):
            return Path(place.file), place.line
        return (chosen.spec.path, 1) if chosen else None

    def text_to_copy(self) -> str:
        return "\n".join(each.row.whole.rstrip() for each in self._entries[:2000])
