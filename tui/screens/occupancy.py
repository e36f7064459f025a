"""The Occupancy tab."""

from collections.abc import Iterator
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from tui.engine.analysis import time_text
from tui.engine.base.units import percent
from tui.engine.base.words import counted, listed
from tui.engine.gpu.amd import amd_targets
from tui.engine.gpu.table import Device, capabilities
from tui.engine.gpu.vendors import any_capability, every_gpu
from tui.engine.model import Analysis, Kernel
from tui.engine.occupancy import phrases
from tui.engine.occupancy.field_steps import spelled_size
from tui.engine.occupancy.fields import Case, installed_device
from tui.engine.occupancy.phrases import Topic
from tui.screens.dialogs import Choice, Picker
from tui.screens.occupancy_form import Form
from tui.screens.tab import Tab
from tui.state.workbench import Workbench
from tui.views.spans import Block, Paragraph, Row, Span, bar, paragraph, plain, with_code
from tui.views.triton_names import fitted_label
from tui.widgets.line_list import LineList
from tui.widgets.occupancy_chart import OccupancyChart
from tui.widgets.text_pane import TextPane
from tui.widgets.time_chart import TimeChart

if TYPE_CHECKING:
    from tui.engine.analysis.times import Times

_ROOM_FOR_ALL = (150, 38)  # columns and rows; with less, the lower panes take turns
_WORTHWHILE = 1.05  # a smaller gain is within the model's error
_TOPIC_OF_FIELD = {"grid": Topic.GRID, "cuda": Topic.CUDA}


class OccupancyTab(Tab):
    BINDINGS = [
        Binding("u", "reset", "return every field to the kernel's own"),
        Binding("c", "compile", "compile the next launch bound, for its real registers and spills"),
        Binding("d", "device", "choose a GPU or a capability from a list"),
        Binding("v", "view(1)", "show the next chart or table"),
        Binding("V", "view(-1)", "show the previous one"),
        Binding("escape", "back", "unzoom, or go back to the form"),
    ]
    PANE_KEYS = (
        Binding("left,right", "", "step a field (with shift, by 8), or move a chart's cursor"),
        Binding("enter", "", "type a field's value, or take it from a chart's cursor"),
    )
    HINTS = (
        "←→ step",
        "enter type",
        "u reset",
        "v view",
        "c compile",
        "d GPU",
        "tab pane",
        "z zoom",
    )

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.form = Form(bench)
        self.result, self.advice = TextPane(id="result"), TextPane(id="advice")
        self.charts = [OccupancyChart(axis) for axis in ("threads", "registers", "shared")]
        self.time_chart = TimeChart()
        self._all_charts = [self.charts[0], self.time_chart, *self.charts[1:]]
        self.limits = TextPane(id="limits", classes="pane view")
        self.others = TextPane(id="others", classes="pane view")
        self.all_advice = TextPane(id="all-advice", classes="pane view")  # when little of it shows
        self.views: list[LineList] = [
            *self._all_charts,
            self.all_advice,
            self.limits,
            self.others,
        ]
        self._view: LineList = self.charts[0]
        self._trial: tuple[object, str] = (None, "")  # what was compiled, and the outcome
        self._times: tuple[Analysis, Times] | None = None
        self._time_curve: dict[int, float] = {}
        self._timed: object = None  # what that curve was asked for

    def compose(self) -> ComposeResult:
        yield Container(self.form, self.result, self.advice, id="inputs", classes="panes")
        yield Container(*self._all_charts, id="charts", classes="panes")
        yield Container(self.all_advice, self.limits, self.others, id="tables", classes="panes")

    def on_mount(self) -> None:
        def found(device: Device | None) -> None:
            self.form.installed = device
            self.sync()

        self.bench.tasks.start("installed", installed_device, found)

    def on_resize(self) -> None:
        columns, rows = _ROOM_FOR_ALL
        self.set_class(self.size.width < columns or self.size.height < rows, "compact")
        self.all_advice.set_class(not self.has_class("compact"), "off")
        if self.pane.has_class("off"):
            self.focus_pane(self.advice)
        self._arrange()

    def focus_pane(self, pane: LineList) -> None:
        if pane in self.views and pane is not self._view:
            self._view = pane
            self._arrange()
        super().focus_pane(pane)

    def _arrange(self) -> None:
        for view in self.views:
            view.set_class(self.has_class("compact") and view is not self._view, "waiting")
        for group in self.query("#charts, #tables"):
            group.set_class(all(view.has_class("waiting") for view in group.children), "waiting")
        self.sync()
        self.call_after_refresh(self.sync)  # ticks and columns depend on the new sizes

    def action_zoom(self) -> None:
        super().action_zoom()
        self._arrange()

    def sync(self) -> None:
        self.form.recalculate()
        case, kernel = self.form.case, self.bench.selected
        title = fitted_label(kernel, 36) if kernel else "No kernel is open"
        self.form.set_title("An NVIDIA example" if kernel and _is_unknown(kernel) else title)
        self.result.set_title(f"Occupancy on {case.device.name}" if case else "Occupancy")
        self.advice.set_title("What to change")
        self.result.write(self._result(case) if case else ())
        advice = list(self._advice(case))
        self.all_advice.set_title(f"All the advice{self._turn(self.all_advice)}")
        self.all_advice.write(starmap(_paragraph, advice))
        if self.has_class("compact"):  # two lines show, so lead with the one about this field
            leading = (Topic.BAD_INPUT, _TOPIC_OF_FIELD.get(self.form.field))
            advice.sort(key=lambda piece: piece[0] not in leading)
        self.advice.write(starmap(_paragraph, advice))
        for chart in (chart for chart in self.charts if not chart.has_class("waiting")):
            chart.update(case.occupancy if case else None, self._turn(chart))
        is_timed = bool(self.bench.analysis and self.bench.analysis.estimate)
        is_timed &= not (kernel and kernel.triton)  # another block would be other code
        is_timed &= not (kernel and kernel.vendor == "amd")  # its bounds hold for any block
        if is_timed == self.time_chart.has_class("off"):
            self.time_chart.set_class(not is_timed, "off")
            if not is_timed and self._view is self.time_chart:
                self._view = self.charts[0]
            if self.pane.has_class("off"):
                self.focus_pane(self.form)
            self._arrange()
        self._show_time(case)
        self.limits.set_title(f"Allocation and physical limits{self._turn(self.limits)}")
        self.limits.write(self._limits(case) if case else ())
        self.others.set_title(
            self._worded("The same block on other GPUs") + self._turn(self.others)
        )
        rows = enumerate(phrases.across_gpus(case) if case else ())
        self.others.write(plain(text, "" if number else "dim") for number, text in rows)

    def conclusion(self) -> Iterator[Span]:
        if (case := self.form.case) is None:
            if labels := self.form.unrecorded:
                yield f"{listed(labels)}: not in this file. Type it, or open the code with O.", ""
            else:
                yield "Correct the marked field.", "error"
            return
        now, kernel = case.occupancy, self.bench.selected
        if not now.blocks:
            yield f"It cannot launch: {'; '.join(now.broken)}.", "error"
            return
        yield f"{percent(now.share)} occupancy", "strong"
        yield (
            ", the most there is. "
            if now.share == 1
            else f", limited by {listed(phrases.limiters(now))}. ",
            "",
        )
        curve, threads = self._time_curve, now.usage.threads
        if threads in curve and kernel:
            best = min(curve, key=curve.__getitem__)
            if (gain := curve[threads] / curve[best]) >= _WORTHWHILE:
                yield f"Blocks of {best} are modelled {time_text.ratio(gain)}. ", "good"
            else:
                yield "No other block size is modelled faster. ", ""
        if phrases.would_spill_more(case):
            yield self._worded(phrases.SPILLS_ALREADY), "warning"
        elif now.share < 1:
            yield from with_code(phrases.next_step(now, case.triton_stages) or "")

    def _show_time(self, case: Case | None) -> None:
        analysis = self.bench.analysis
        estimate = analysis.estimate if analysis else None
        if not (analysis and estimate and case) or case.is_of_triton:
            self._timed, self._time_curve = None, {}
        elif self._timed != (asked := (analysis, case.device, case.occupancy)):
            self._timed = asked
            work = partial(self._time_by_block_size, analysis, case)
            self.bench.tasks.start("times", work, partial(self._take_curve, asked), delay_s=0.1)
        now, is_sized = (
            case.occupancy.usage.threads if case else 0,
            bool(estimate and estimate.time_ns),
        )
        self.time_chart.update(self._time_curve, now, is_sized, self._turn(self.time_chart))

    def _time_by_block_size(self, analysis: Analysis, case: Case) -> dict[int, float]:
        from tui.engine.analysis.times import by_block_size, times_of

        if self._times is None or self._times[0] is not analysis:
            self._times = analysis, times_of(analysis.kernel, analysis.listing)
        return by_block_size(self._times[1], case.device, case.occupancy)

    def _take_curve(self, asked: object, curve: dict[int, float]) -> None:
        if asked == self._timed:
            self._time_curve = curve
            self._show_time(self.form.case)
            self.lens.show_conclusion()

    def _worded(self, text: str) -> str:
        return phrases.worded(text, self.form.case.device.capability) if self.form.case else text

    def _turn(self, view: LineList) -> str:
        position = f" · v: {self.views.index(view) + 1} of {len(self.views)}"
        return position if self.has_class("compact") else ""

    def _result(self, case: Case) -> Iterator[Block]:
        kernel, now = self.bench.selected, case.occupancy
        estimate = self.bench.occupancy_of(kernel) if kernel else None
        limit = "At most " if estimate and estimate.is_at_most else ""
        share = f"{limit}{percent(now.share):<5}"
        width = max(self.result.size.width - len(share) - 2, 4)
        role = "good" if now.blocks else "error"
        yield Row(
            [
                (share, "strong"),
                (bar(now.share, width).replace(" ", "·"), role),
            ]
        )
        per_simd = f": {counted(now.waves_per_simd, 'wave')} per SIMD" if now.waves_per_simd else ""
        yield Row([(self._worded("Active per SM"), "dim"), (per_simd, "")])
        yield plain(phrases.residents(now))
        yield plain(self._worded("Blocks per SM, by limit"), "dim")
        for name, blocks, binds in phrases.limit_rows(now):
            figure = "any" if blocks is None else blocks
            text = f"{name:<14}{figure:>4}"
            yield plain(f"{text}  ◀ limiter", "warning") if binds else plain(text)

    def _advice(self, case: Case | None) -> Iterator[tuple[Topic, str, str]]:
        """List each piece's topic, text and style."""
        kernel = self.bench.selected
        if kernel and _is_unknown(kernel):
            yield Topic.NOTE, _about_amd(kernel), "warning"
        for name, error in self.form.errors.items():
            yield Topic.BAD_INPUT, f"{self.form.label(name)}: {error.reason}", "error"
        if self._trial[0] == (kernel, case):
            yield Topic.COMPILED, self._trial[1], ""
        for topic, text in phrases.advice(case) if case else ():
            yield topic, text, "error" if topic is Topic.CANNOT_LAUNCH else ""
        if (
            case
            and kernel
            and not _is_unknown(kernel)
            and any_capability(kernel.arch) is not case.device.capability
        ):
            yield Topic.NOTE, f"The register count is from the build for {kernel.arch}.", ""

    def _limits(self, case: Case) -> Iterator[Block]:
        for label, text in phrases.allocation(case.occupancy):
            yield Paragraph([(text, "")], f"{self._worded(f'{label} per block'):<24}")
        cells = [
            f"{label:<28}{text:>8}"
            for label, text in phrases.physical_limits(case.device.capability)
        ]
        height = -(-len(cells) // max((self.limits.size.width + 2) // 39, 1))
        yield from (plain("   ".join(cells[row::height])) for row in range(height))

    def moved(self, pane: LineList) -> None:
        self.sync()

    async def chosen(self, pane: LineList) -> None:
        if pane is self.form:
            self._type_value()
        elif pane is self.time_chart and self.time_chart.chosen:
            self.form.enter("threads", str(self.time_chart.chosen))
            self.sync()
        elif isinstance(pane, OccupancyChart) and pane.chosen:
            usage = pane.chosen.usage
            self.form.enter("threads", str(usage.threads))
            self.form.enter("regs", str(usage.registers))
            if pane.axis == "shared":
                self.form.enter("static_smem", str(usage.static_shared))
                self.form.enter("smem", spelled_size(usage.dynamic_shared))
            self.sync()

    def _type_value(self) -> None:
        form, name = self.form, self.form.field

        def apply(text: str, confirms: bool = False) -> None:
            form.enter(name, text, confirms)
            self.sync()

        field = self.lens.prompt("", form.text(name), apply, lambda: apply(form.text(name), True))
        field.edit_in_place(form.value_region, form.stepped)

    def action_reset(self) -> None:
        self.form.reset()
        self.sync()

    def action_view(self, step: int) -> None:
        views = [view for view in self.views if not view.has_class("off")]
        following = views[
            (views.index(self._view) + step if self._view in views else 0) % len(views)
        ]
        if self.pane in self.views or not self.has_class("compact") or self.has_class("zoomed"):
            self.focus_pane(
                following if self.pane in views or self._view not in views else self._view
            )
        else:
            self._view = following
            self._arrange()

    def action_back(self) -> None:
        if not self.unzoom():
            self.focus_pane(self.form)

    def action_device(self) -> None:
        devices = [*filter(None, [self.form.installed]), *reversed(every_gpu())]
        choices = [Choice(_device_row(device), device.name) for device in devices]
        choices += [Choice(plain(f"capability {name}"), name) for name in reversed(capabilities())]
        choices += [Choice(plain(f"target {name}"), name) for name in amd_targets()]

        def chosen(name: str | None) -> None:
            if name:
                self.form.enter("cc", name)
                self.sync()

        self.app.push_screen(Picker("GPU", choices), chosen)

    def action_compile(self) -> None:
        from tui.engine.fixing.bound_trial import report_on_bound

        kernel, case = self.bench.selected, self.form.case
        report = self.bench.report_of(kernel) if kernel else None
        if kernel and kernel.triton:
            bound = "" if kernel.vendor == "amd" else "--sweep maxnreg=64,96 or "
            self.lens.say(f"Compile others with {bound}--num-warps 4,8, in b.")
        elif kernel is None or report is None or report.kind != "source":
            self.lens.say("Launch bounds can be compiled only for a kernel opened from its source.")
        elif case is None:
            self.lens.say("Correct the marked field first.")
        else:

            def show(outcome: str) -> None:
                self._trial = ((kernel, case), outcome)
                self.sync()

            work = partial(report_on_bound, kernel, self.bench.options, case.occupancy)
            self.bench.tasks.start("bound", work, show)

    def text_to_copy(self) -> str:
        if isinstance(self.pane, TextPane):
            return self.pane.text
        return f"{self.result.text}\n{self.advice.text}"


def _paragraph(topic: Topic, text: str, role: str) -> Paragraph:
    return paragraph(text, f"{topic:<6}", role)


def _device_row(device: Device) -> Row:
    name = f"{device.name:<24} {device.capability.name:>7}"
    return Row(
        [(name, "")],
        tail=[(f"{device.multiprocessors} {phrases.unit_of(device.capability)}s", "dim")],
    )


def _is_unknown(kernel: Kernel) -> bool:
    return kernel.vendor == "amd" and any_capability(kernel.arch) is None


def _about_amd(kernel: Kernel) -> str:
    text = f"The calculator does not know {kernel.arch or 'its target'}, so it is not filled in."
    if kernel.launches and kernel.is_of_workload:
        from tui.engine.counters.amd.occupancy import occupancy_of
        from tui.engine.counters.amd.sheet import AmdSheet

        if found := occupancy_of(AmdSheet(kernel.launches.longest)):
            limit = f", limited by {found.limit}" if found.limit else ""
            text += f" This kernel fits {found.waves} of {found.most} waves per CU{limit}."
    return text
