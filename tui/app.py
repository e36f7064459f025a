"""The app: tabs, and the keys that work everywhere."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.filter import LineFilter
from textual.widgets import Input

from tui.demo import Demo
from tui.demo.guide import Stage, stage_of
from tui.engine.base.errors import InputError, describe_os_error
from tui.engine.base.words import counted, printable
from tui.engine.model import Finding
from tui.engine.project.options import Options
from tui.engine.workspace.settings import Settings, save_setting
from tui.screens.findings import FindingsTab
from tui.screens.status_bars import StatusBars
from tui.screens.tab import Tab
from tui.state.tasks import Tasks
from tui.state.upkeep import Upkeep
from tui.state.workbench import Workbench
from tui.terminal import keyboard
from tui.terminal.driver import Terminal
from tui.terminal.looks import TERMINAL, AsciiOnly, theme_for
from tui.views.spans import ROLES, Row
from tui.widgets.line_list import LineList

if TYPE_CHECKING:
    from tui.engine.analysis.hot_spots import HotSpot
    from tui.widgets.prompt import Prompt

# Each is `tui.screens.<name>.<Name>Tab`, imported when first shown.
TABS = {
    1: "Findings",
    2: "Code",
    3: "Counters",
    4: "Occupancy",
    5: "Roofline",
    6: "Run",
    7: "Compare",
    8: "Trace",
}
_USED_BY_TABS = ("plotext", "tui.state.baseline", "tui.engine.roofline.datasheets")


def _module_of(tab: str) -> str:
    return f"tui.screens.{tab.lower()}"


class GpuLens(App[None]):
    CSS_PATH = "app.tcss"
    COMPONENT_CLASSES = {f"row--{role}" for role in ROLES}  # here once, for every list
    TITLE = "gpulens"
    ENABLE_COMMAND_PALETTE = False  # ours keeps to the terminal's colours and symbols
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]
    BINDINGS = [
        *(Binding(f"{n},f{n}", f"tab({n})", f"{name} tab") for n, name in TABS.items()),
        Binding("right_square_bracket,full_stop", "kernel(1)", "next kernel"),
        Binding("left_square_bracket,comma", "kernel(-1)", "previous kernel"),
        Binding("o", "open(False)", "open a file or folder"),
        Binding("O", "open(True)", "open one more, beside what is open"),
        Binding("r", "reload", "rebuild or reread now (saving does it too)"),
        Binding("b", "build", "build options: flags used and ignored, templates"),
        Binding("a", "architecture", "choose the architecture"),
        Binding("K", "launch", "this kernel's launch: block, grid, shared memory, arguments"),
        Binding("E", "time", "this kernel's modelled time: units, loops, assumptions, other GPUs"),
        Binding("U", "configurations", "a Triton kernel's configurations, and the pruned list"),
        Binding("P", "pin", "pin what is open as the baseline, to compare edits with"),
        Binding("I", "full_name", "show the kernel's full name and symbol"),
        Binding("e", "edit", "open $EDITOR at this line"),
        Binding("y", "copy", "copy this row"),
        Binding(
            "exclamation_mark", "problems", "show what could not be opened, and what is unchecked"
        ),
        Binding("question_mark", "help", "help"),
        Binding("ctrl+p", "palette", "find a command by name; themes and ASCII are there"),
        Binding("ctrl+z", "suspend_process", "suspend", priority=True),
        Binding("ctrl+c", "interrupt", "leave a field or a dialog, or else quit", priority=True),
        Binding("q", "quit", "quit"),
    ]

    def __init__(
        self,
        paths: Sequence[Path],
        options: Options,
        baseline: Sequence[Path] = (),
        settings: Settings = Settings(),  # noqa: B008
        demo: Demo | None = None,
    ) -> None:
        if not os.environ.get("NO_COLOR"):
            os.environ.pop("NO_COLOR", None)  # an empty one does not count, but would for Textual
        super().__init__(Terminal, ansi_color="NO_COLOR" in os.environ or None)
        self.register_theme(TERMINAL)
        self.theme = theme_for(settings.theme, self.console.color_system in ("standard", None))
        self.ascii_only = AsciiOnly(settings.is_ascii)
        self._paths, self._baseline_paths, self._demo = paths, baseline, demo
        tasks = Tasks(self, self._show_bars, self._show_failure)
        self.bench = Workbench(tasks, options, self._sync, self.say, self._show_refusals)
        self.bench.loading = paths  # so that the first frame says so
        self.findings_tab = FindingsTab(self.bench)
        self.tab: Tab = self.findings_tab
        self.tabs: dict[int, Tab] = {1: self.tab}
        self.bars = StatusBars(self.bench, TABS)
        self.bars.guide.display = demo is not None
        self._upkeep = Upkeep(self, self.bench, self._sync_tabs)
        self.last_error: InputError | None = None

    def compose(self) -> ComposeResult:
        bars = self.bars
        yield from (bars.top, bars.conclusion, self.tab, bars.guide, bars.bottom)

    def on_mount(self) -> None:
        sys.setswitchinterval(0.001)  # or each key waits its turn behind the analysis many times
        # Textual does not redraw by itself after Ctrl+Z and fg.
        self.app_resume_signal.subscribe(self, lambda _: self.refresh(layout=True))
        self._sync()
        self.tab.focus_pane(self.tab.pane)
        start = partial(self.bench.open, self._paths) if self._paths else self.action_open
        self.call_after_refresh(start)
        if not self.is_headless:
            modules = [*map(_module_of, TABS.values()), *_USED_BY_TABS]
            self._upkeep.import_later(modules, self.findings_tab.sync)
        if self._baseline_paths:
            self.call_after_refresh(self.bench.baseline.open, self._baseline_paths)
            self.call_after_refresh(self.action_tab, 7)

    def _fatal_error(self) -> None:
        """Textual's own prints every local, which takes seconds and shows the user's source."""
        import traceback

        text = (
            f"{traceback.format_exc()}gpulens failed; this is a fault of its own, worth reporting."
        )
        self._exit_renderables.append(Text(text))
        self._close_messages_no_wait()

    def on_unmount(self) -> None:
        self.bench.close()

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_bars)

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key) or event.is_forwarded:
            return await super().on_event(event)
        self.bench.look_for_changes()
        self._upkeep.after_key()
        if self.bars.message:
            self.say("")
        try:
            if not await keyboard.run_binding(self, event):
                await super().on_event(event)
        except InputError as error:  # any key can find that a file has gone
            self._show_failure(error)
        except OSError as error:
            self._show_failure(InputError(describe_os_error(error)))
        await keyboard.wait_for_fields(self)
        return self._show_bars()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if isinstance(event.widget, Input):
            event.widget.cursor_blink = False  # an idle app sends nothing down the line

    def say(self, message: str) -> None:
        """Until the next key."""
        self.bars.message = message
        self._show_bars()

    def _sync(self) -> None:
        if invitation := self.bench.invitation:
            self.bench.invitation = None
            self.call_later(self._show_opened, invitation)
        self._upkeep.after_change()
        self.tab.sync()
        self._show_bars()
        if getattr(self.screen, "follows_inputs", False):
            self.action_problems()

    def _sync_tabs(self) -> None:
        for tab in self.tabs.values():
            tab.sync()

    async def _show_opened(self, kind: str) -> None:
        from tui.screens.counters import CountersTab

        if self._baseline_paths and self.tab is self.tabs.get(7):
            return
        await self.action_tab({"roofline": 5, "run": 6, "trace": 8}.get(kind, 3))
        if kind == "topology" and isinstance(self.tab, CountersTab):
            self.tab.show_topology()

    def show_conclusion(self) -> None:
        self.bars.conclusion.set(Row([*self.tab.conclusion()], [(" ", "")]))
        if self._demo:
            self.bars.guide.set(self.demo_stage.row)

    @property
    def demo_stage(self) -> Stage:
        return stage_of(self.bench, TABS[self._tab_number], self.tab)

    @property
    def _tab_number(self) -> int:
        return next(number for number, tab in self.tabs.items() if tab is self.tab)

    def _show_bars(self) -> None:
        self.show_conclusion()
        self.bars.show(self.tab, self._tab_number, self.size)

    def _show_failure(self, error: InputError) -> None:
        from tui.screens.problems import ProblemDialog

        self.last_error = error
        if not isinstance(self.screen, ProblemDialog):
            self.push_screen(ProblemDialog([error], follows_inputs=False))

    def _show_refusals(self, refused: list[InputError]) -> None:
        from tui.screens.problems import ProblemDialog

        self.last_error = next(iter([*refused, *self.bench.errors]), self.last_error)
        if self.bench.awaits_consent:
            self.action_load_python()
        elif refused:
            self.push_screen(ProblemDialog([*refused, *self.bench.errors], follows_inputs=False))
        else:
            self.action_problems()

    def prompt(
        self,
        label: str,
        value: str,
        on_change: Callable[[str], None],
        on_enter: Callable[[], None] = lambda: None,
    ) -> "Prompt":
        from tui.widgets.prompt import Prompt

        field = Prompt(
            label, value, on_change, on_enter, lambda: self.tab.focus_pane(self.tab.pane)
        )
        self.screen.mount(field)
        self.screen.set_focus(field)
        return field

    async def show_code(self, place: "Finding | HotSpot | None") -> None:
        from tui.screens.code import CodeTab

        await self.action_tab(2)
        self.query_one(CodeTab).show_place(place)

    async def action_tab(self, number: int) -> None:
        # Textual would rebuild a stale map with the new tab in it, which then gets no Resize.
        _ = self.screen_stack[0]._compositor.full_map
        if number not in self.tabs:
            name = TABS[number]
            tab = getattr(import_module(_module_of(name)), f"{name}Tab")(self.bench)
            self.tabs[number] = tab
            await self.mount(tab, before=self.bars.guide)
            if self._demo:
                self._demo.furnish(name, tab)
        self.tab = self.tabs[number]
        for each in self.tabs.values():
            each.display = each is self.tab
        self.tab.focus_pane(self.tab.pane)
        self._sync()
        self.call_after_refresh(self.show_conclusion)  # when the tab knows its width

    def action_focus_next(self) -> None:
        self._focus_by(1)

    def action_focus_previous(self) -> None:
        self._focus_by(-1)

    def _focus_by(self, step: int) -> None:
        if len(self.screen_stack) == 1:
            self.tab.focus_next_pane(step)
        else:
            (self.screen.focus_next if step > 0 else self.screen.focus_previous)()

    def action_kernel(self, step: int) -> None:
        self.findings_tab.list_kernels()
        if kernels := self.findings_tab.kernels:
            at = kernels.index(self.bench.selected) if self.bench.selected in kernels else -step
            self.bench.select(kernels[(at + step) % len(kernels)])

    def action_open(self, in_addition: bool = False) -> None:
        from tui.screens.open_dialog import ask_what_to_open

        ask_what_to_open(self, self.bench, in_addition)

    def action_reload(self) -> None:
        self.bench.rebuild()

    def action_load_python(self) -> None:
        from tui.screens.triton_dialogs import ask_to_load

        if self.bench.unloaded:
            ask_to_load(self, self.bench)

    def action_configurations(self) -> None:
        from tui.screens.triton_dialogs import show_configurations

        show_configurations(self, self.bench, self.say)

    def action_pin(self) -> None:
        self.bench.baseline.pin()

    def action_full_name(self) -> None:
        from tui.screens.dialogs import Reader
        from tui.views.full_name import name_blocks

        if kernel := self.bench.selected:
            self.push_screen(Reader(kernel.label, name_blocks(kernel)))
        else:
            self.say("No kernel is open.")

    def action_build(self) -> None:
        from tui.screens.build import ask_for_options

        ask_for_options(self, self.bench)

    def action_architecture(self) -> None:
        from tui.screens.build import ask_for_architecture

        if not ask_for_architecture(self, self.bench):
            self.say("This file holds code for one architecture only.")

    def action_launch(self) -> None:
        from tui.screens.launch_dialog import LaunchDialog

        if (kernel := self.bench.selected) is None or (
            kernel.vendor == "amd" and not kernel.parameters
        ):
            self.say("Select a kernel whose code is open first.")
        else:
            self.push_screen(LaunchDialog(self.bench, kernel), lambda news: self.say(news or ""))

    def action_time(self) -> None:
        from tui.screens.time_dialog import show_time

        if (analysis := self.bench.analysis) is None:
            self.say("Select a kernel first, and let it be analysed.")
        elif analysis.estimate is None:
            self.say(analysis.why_no_estimate or "")
        else:
            show_time(self, self.bench, analysis, analysis.estimate)

    def action_problems(self) -> None:
        from tui.screens.problems import ProblemDialog

        problems, unchecked, screen = self.bench.errors, self.bench.unchecked, self.screen
        if not isinstance(screen, ProblemDialog):
            if problems or unchecked:
                self.push_screen(ProblemDialog(problems, unchecked))
        elif problems or (unchecked and not screen.problems):
            screen.show(problems, unchecked)
        else:
            screen.action_close()

    def action_edit(self) -> None:
        if place := self.tab.path_to_edit():
            self.action_edit_at(str(place[0]), place[1])
        else:
            self.say("There is no source file on this machine for this place.")

    def action_edit_at(self, file: str, line: int) -> None:
        from tui.terminal.editor import edit

        try:
            edit(self, Path(file), line)
        except InputError as error:
            self.say(str(error))

    def action_copy(self) -> None:
        if text := printable(self.tab.text_to_copy()):
            self.copy_to_clipboard(text)
            self.say(
                f"Copied {counted(len(text), 'character')}. tmux needs `set -g set-clipboard on`."
            )

    def action_help(self) -> None:
        from tui.screens.dialogs import Reader
        from tui.screens.help import help_blocks

        sections = {
            "This tab": [*self.tab.PANE_KEYS, *self.tab.BINDINGS, *Tab.BINDINGS],
            "Everywhere": [Binding("tab", "", "next pane"), *self.BINDINGS],
            "Lists": LineList.BINDINGS,
        }
        self.push_screen(Reader("Keys", help_blocks(sections)))

    def action_palette(self) -> None:
        from tui.screens.palette import ask_for_command, ask_for_theme

        other = "Unicode" if self.ascii_only.enabled else "ASCII"
        keyless: dict[str, Callable[[], object]] = {
            "colour theme: dark, light or another": partial(ask_for_theme, self, self.choose_theme),
            f"draw with {other} symbols": self.switch_symbols,
            "report a bug: write versions and the last error to a file": self.report_bug,
        }
        ask_for_command(self, self.tab, keyless)

    async def action_interrupt(self) -> None:
        if self.screen.is_modal or isinstance(self.focused, Input):
            await self.on_event(events.Key("escape", None))
        else:
            self.exit()

    def report_bug(self) -> None:
        from tui.screens.problems import report_bug

        report_bug(self, self.bench, self.last_error or next(iter(self.bench.errors), None))

    def choose_theme(self, name: str) -> None:
        self.theme = theme_for(name, has_few_colours=False)
        self._keep("theme", name)

    def switch_symbols(self) -> None:
        self.ascii_only.enabled = not self.ascii_only.enabled
        self.refresh_css(animate=False)
        self._keep("ascii", self.ascii_only.enabled)

    def _keep(self, setting: str, value: str | bool) -> None:
        try:
            save_setting(setting, value)
        except InputError as error:
            self.say(str(error))

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [
            *super().get_line_filters(),
            *([self.ascii_only] if self.ascii_only.enabled else []),
        ]
