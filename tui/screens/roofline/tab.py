"""The tab itself: its panes and its keys."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import progress
from tui.engine.devices.cpu.topology import Host
from tui.engine.devices.cuda import Driver, installed_driver, use_of
from tui.engine.devices.gpu_choice import why_no_gpu
from tui.engine.devices.nvml import Use
from tui.engine.model.architecture import Gpu
from tui.engine.model.roofline import Mix, Roofline
from tui.engine.roofline import cluster, phrases
from tui.engine.roofline.cpu_plan import usable_cpus
from tui.engine.roofline.diagrams import Diagram, variants_of
from tui.engine.roofline.export import ENDINGS, export
from tui.engine.roofline.gables import model_of
from tui.engine.roofline.result_files import Opened, open_kept
from tui.screens.roofline import views
from tui.screens.roofline.dialogs import gpu_picker
from tui.screens.roofline.form import CPU, GPU, KINDS, MIXER, MODEL, POINT, Form
from tui.screens.roofline.measurement import Runner
from tui.screens.roofline.profiled import Profiled
from tui.screens.roofline.remarks import Remarks
from tui.screens.roofline.results import Results
from tui.screens.roofline.views import Subject, View
from tui.screens.tab import Tab
from tui.screens.write_dialog import ask_to_write
from tui.state.workbench import Workbench, place_of
from tui.views.spans import Span
from tui.widgets.line_list import LineList
from tui.widgets.text_pane import TextPane

_ROOM_FOR_ALL = (150, 38)
_START = """Nothing is measured yet.

r  opens the form that measures this CPU or GPU
d  shows a GPU's datasheet roofs
o  opens results, ERT runs or .gables files"""


class RooflineTab(Tab):
    BINDINGS = [
        Binding("r", "measure", "open the form, or measure what it says"),
        Binding("escape", "back", "unzoom, stop measuring and keep its roofs, or close the form"),
        Binding("f", "form(1)", "open the form, or the next: CPU, GPU, mixer, model, point"),
        Binding("F", "form(-1)", "previous form"),
        Binding("p", "point", "place a kernel from its FLOPs, bytes and time"),
        Binding("u", "reset", "return the form's fields to their defaults"),
        Binding("B", "best", "give the model its best shares"),
        Binding("d", "device", "choose a GPU to measure, or a datasheet"),
        Binding("v", "view(1)", "show the next chart or table"),
        Binding("V", "view(-1)", "show the previous one"),
        Binding("s", "series(1)", "show its next precision, pattern or team"),
        Binding("S", "series(-1)", "show its previous one"),
        Binding("w", "write", "write the chart or the result: SVG, PNG, PDF, CSV, JSON"),
    ]
    PANE_KEYS = (
        Binding("left,right", "", "step a field, or read values off a chart"),
        Binding("enter", "", "type a field's value, or overlay a result"),
    )
    HINTS = ("r measure", "f form", "v view", "p point", "d GPU", "w write", "s series", "z zoom")

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.form, self.results = Form(len(usable_cpus(Host()))), Results()
        self.notes = TextPane(id="notes")
        self.main = View("main", views.ROOFLINE, _START)
        self.beside, self.below = View("beside", views.BANDWIDTH), View("below", views.ROOFS)
        self._opened: dict[Path, Sequence[Roofline]] = {}
        self._openings = 0
        self._mix: Mix | None = None  # that the model starts from
        self._kind = self.form.kind
        self._profiled = Profiled()
        self._side = Container(self.form, self.results, id="side", classes="panes off")
        self._lower = Container(self.below, self.notes, id="lower", classes="panes")
        self._last_pane, self._wants_form = self.main, False
        self.notes.when_wrapped = self._size_lower
        self._concluded: list[Span] = []
        self._remarks = Remarks(self.form, self.results, self._profiled)

    def compose(self) -> ComposeResult:
        yield self._side
        with Container(id="shown", classes="panes"):
            yield Container(self.main, self.beside, id="upper", classes="panes")
            yield self._lower

    def on_mount(self) -> None:
        def add_kept(kept: Opened) -> None:
            self.results.update(kept.results)
            self._remarks.unreadable = kept.failures
            self.sync()

        def add_gpus(driver: Driver) -> None:
            self.form.gpus = driver.gpus
            self._remarks.no_gpu = "" if driver.gpus else why_no_gpu()
            if driver.gpus and self.form.kind == CPU and not self.form.cursor:
                self.form.kind = GPU
            self.sync()

        self.runner = Runner(self, self._show_measured, self.sync)
        self.bench.tasks.start("kept", open_kept, add_kept)
        self.bench.tasks.start("driver", installed_driver, add_gpus)

    def on_resize(self) -> None:
        columns, rows = _ROOM_FOR_ALL
        is_compact = self.size.width < columns or self.size.height < rows
        self.set_class(is_compact, "compact")
        self.sync()

    def _arrange(self, subject: Subject) -> None:
        """A pane with nothing to show gives up its place, and the form waits to be asked for."""
        is_compact, has_results = self.has_class("compact"), bool(self.results.all)
        self.form.set_class(not self._wants_form, "off")
        lists_results = len(self.results.all) > 1 or (self._wants_form and has_results)
        self.results.set_class(not lists_results, "off")
        self._side.set_class(not (self._wants_form or lists_results), "off")
        self._side.set_class(not self._wants_form, "listing")
        for view in (self.beside, self.below):
            view.set_class(is_compact or not view.has_pages(subject), "off")
        if self.pane.has_class("off"):
            self.focus_pane(self.main)

    def _size_lower(self) -> None:
        wanted = max(self.notes.count, 0 if self.below.has_class("off") else self.below.count)
        rows = min(wanted, max(self.size.height // 4, 3)) + self.notes.gutter.height
        self._lower.styles.height = rows
        self._lower.set_class(not wanted, "off")

    def conclusion(self) -> Iterable[Span]:
        return self._concluded

    @property
    def view(self) -> View:
        """The view that the keys act on."""
        return self.pane if isinstance(self.pane, View) else self.main

    def _show_measured(self, result: Roofline) -> None:
        if self.results.has(result):
            self.results.update([result])
        else:
            self.results.put_first([result])
            self._turn_for(result)
        if self.display:
            self.sync()

    def _turn_for(self, result: Roofline) -> None:
        of_mixer = (views.OFFLOAD, views.SCALED, views.SPLITS)
        usual = (views.ROOFLINE, views.BANDWIDTH, views.ROOFS)
        wanted = of_mixer if result.kind == "mixer" else usual
        for view, name in zip((self.main, self.beside, self.below), wanted, strict=True):
            if view.wanted == views.NODES or (view.wanted in of_mixer) != (wanted is of_mixer):
                view.turn_to(name)

    def _take_opened(self) -> None:
        reports = {
            path: each.rooflines for path, each in self.bench.reports.items() if each.rooflines
        }
        is_asked, self._openings = (
            self._openings != self.bench.roofline_openings,
            self.bench.roofline_openings,
        )
        changed = {
            path: each for path, each in reports.items() if self._opened.get(path) is not each
        }
        if changed:
            self.results.remove_all(old for path in changed for old in self._opened.get(path, ()))
            self._opened.update(changed)
            fresh = [result for each in changed.values() for result in each]
            self.results.remove_all(fresh)
            self.results.put_first(fresh)
            if is_asked:
                self._turn_for(fresh[0])
                if cluster.spreads(fresh):
                    self.main.turn_to(views.NODES)

    def _subject(self) -> Subject:
        form, current = self.form, self.results.current
        mixes = (each.mix for each in (current, *self.results.all) if each and each.mix)
        if (mix := next(mixes, None)) != self._mix and mix:
            if self._mix is None or mix.processors != self._mix.processors:
                form.reset(MODEL)  # its edits were of other processors
            self._mix, best = mix, model_of(mix, 0).best()
            form.start = model_of(mix, mix.splits[0].offload) if len(mix.splits) == 1 else best
        form.result = current
        model = placed = None
        with suppress(InputError):  # the form marks it
            model = (
                form.model()
                if form.kind == MODEL
                else form.start
                if current and current.mix
                else None
            )
        with suppress(InputError):
            placed = form.placed()
        points = [placed] if placed else self._profiled.points
        opened = [result for each in self._opened.values() for result in each]
        return Subject(self.results.shown, opened, points, model, mix if model else None)

    def sync(self) -> None:
        self._take_opened()
        kernel = self.bench.selected
        run = self.bench.runs.get(place_of(kernel)) if kernel else None
        estimate = self.bench.analysis.estimate if self.bench.analysis else None
        if roofs := self._profiled.follow(kernel, run, estimate, self.results.all):
            self.results.remove_all([roofs])
            self.results.put_first([roofs])
            self._turn_for(roofs)
        if self._kind != self.form.kind:
            self._follow_form()
        subject = self._subject()
        self._arrange(subject)
        self.form.redraw()
        for view in (self.main, self.beside, self.below):
            view.update(subject)
        about = phrases.title(subject.results[0]) if subject.results else "Notes"
        self.notes.set_title("The Gables model" if self.form.kind == MODEL else about)
        shown, is_measuring = self._variant, self.runner.is_running
        self.notes.write(self._remarks.notes(subject, shown, is_measuring, self.pane))
        self._size_lower()
        self._concluded = [*self._remarks.conclusion(subject, shown, is_measuring)]
        self.lens.show_conclusion()

    @property
    def _variant(self) -> Roofline | None:
        if (current := self.results.current) is None:
            return None
        variants = list(variants_of(current).values())
        page = self.main.number if self.main.wanted == views.ROOFLINE else 0
        return variants[page % len(variants)]

    def _follow_form(self) -> None:
        was_model, self._kind = self._kind == MODEL, self.form.kind
        if self._kind == MODEL:
            self.main.turn_to(views.SCALED)
            self.beside.turn_to(views.OFFLOAD)
        elif was_model:
            self.main.turn_to(views.ROOFLINE)
            self.beside.turn_to(views.BANDWIDTH)
        if self._kind == POINT:
            self.main.turn_to(views.ROOFLINE)

    def on_descendant_focus(self) -> None:
        self.sync()

    def moved(self, pane: LineList) -> None:
        if pane is self.results and self.results.current and self.form.kind != MODEL:
            self._turn_for(self.results.current)
        self.sync()

    async def chosen(self, pane: LineList) -> None:
        form, field = self.form, self.form.field
        if pane is self.results:
            self.results.toggle_overlay()
            self.sync()
        elif pane is form and not form.cursor:
            self.action_form(1)
        elif pane is form and field.key == "gpu":
            self.action_device()
        elif pane is form:

            def apply(text: str) -> None:
                form.enter(field, text)
                self.sync()

            def go_on() -> None:
                """A point's three figures are typed one after another."""
                if form.kind == POINT and field.key in ("flops", "bytes") and not form.problem:
                    form.move(form.cursor + 1)
                    if not form.text(form.field):
                        self.call_later(self.chosen, form)

            prompt = self.lens.prompt("", form.text(field), apply, go_on)
            prompt.edit_in_place(form.value_region, form.stepped)

    def _open_form(self) -> None:
        self._wants_form = True
        self.sync()
        self.focus_pane(self.form)

    def action_form(self, step: int) -> None:
        if self._wants_form:
            self.form.kind = KINDS[(KINDS.index(self.form.kind) + step) % len(KINDS)]
        self._open_form()
        self.form.move(0)

    async def action_point(self) -> None:
        self.unzoom()
        self.form.kind = POINT
        was_open = self._wants_form
        self._open_form()
        self.form.move(1)
        if not was_open:
            await self.laid_out()  # the field is edited in its place
        await self.chosen(self.form)

    def action_reset(self) -> None:
        self.form.reset(self.form.kind)
        self.sync()

    def action_best(self) -> None:
        self.form.kind = MODEL
        with suppress(InputError):  # the form marks it
            self.form.take_best_shares()
        self._open_form()

    def action_view(self, step: int) -> None:
        self.view.turn(step)
        self.sync()

    def action_series(self, step: int) -> None:
        self.view.number += step
        self.sync()

    def action_back(self) -> None:
        if self.view.drop_cursor() or self.unzoom():
            self.sync()
        elif self.runner.is_running:
            self.runner.cancel()
        elif self._wants_form and self.pane is not self.form:
            self.focus_pane(self.form)
        else:
            self._wants_form = False
            self.sync()

    def action_measure(self) -> None:
        form = self.form
        if self.runner.is_running:
            self.lens.say("A measurement is running. Escape stops it.")
        elif not self._wants_form:
            self._open_form()
            self.lens.say("r measures what this form says. Escape puts it away.")
        elif form.kind in (MODEL, POINT):
            self.lens.say("This form measures nothing. f goes to the CPU, GPU and mixer forms.")
        elif form.problem:
            self.lens.say("Correct the marked field first.")
        elif form.kind == GPU and not form.gpus:
            self.action_device()
        else:
            self.runner.start(form.kind, *form.settings())

    def action_device(self) -> None:
        gpus = self.form.gpus

        def look() -> list[Use]:
            progress("Asking who uses the GPUs")
            return use_of(gpus)

        def chosen(choice: Gpu | Roofline | None) -> None:
            if isinstance(choice, Gpu):
                self.form.choose_gpu(choice)
                self.form.kind = MIXER if self.form.kind == MIXER else GPU
                self._open_form()
            elif choice:
                self.results.remove_all([choice])
                self.results.put_first([choice])
                self.main.turn_to(views.ROOFLINE)
            self.sync()

        def ask(uses: list[Use]) -> None:
            self.app.push_screen(gpu_picker(gpus, uses), chosen)

        self.bench.tasks.start("gpus", look, ask) if gpus else ask([])

    def action_write(self) -> None:
        subject, page = self._subject(), self.view.page
        if not isinstance(page, Diagram):
            page = next(iter(views.VIEWS[views.ROOFLINE](subject)), None)
        diagram = page if isinstance(page, Diagram) else None

        if subject.results or diagram:
            write = partial(export, results=subject.results, diagram=diagram)
            ask_to_write(self, "roofline", ENDINGS, write)
        else:
            self.lens.say("There is nothing to write yet.")

    def text_to_copy(self) -> str:
        current = self.results.current
        if self.pane is self.notes or current is None:
            return self.notes.text
        page = self.view.page
        lines = (
            [e.text for e in page.rows]
            if isinstance(page, views.Table)
            else phrases.ceiling_table(current)
        )
        return "\n".join([phrases.heading(current), *lines])
