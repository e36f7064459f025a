"""The Run tab's specs and results, and the work that makes them."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple, TypeVar

from tui.engine.base.errors import InputError
from tui.engine.base.files import Stamps, has_changed, real_path
from tui.engine.base.jobs import checkpoint
from tui.engine.base.words import counted
from tui.engine.model import Finding
from tui.engine.readers import sanitizer
from tui.engine.runner import phrases, tool_runs
from tui.engine.runner.case_run import run_case
from tui.engine.runner.journal import Journal
from tui.engine.runner.result import Result
from tui.engine.runner.session import Moment, Session
from tui.engine.runner.spec_outputs import check_outputs
from tui.engine.runner.sweep import Sweep, tune
from tui.engine.runner.trials import Trial
from tui.engine.spec.cases import Case, Spec
from tui.engine.spec.files import varied
from tui.engine.spec.nearby import specs_for
from tui.state.workbench import Workbench, place_of

Done = TypeVar("Done")
Key = tuple[Path, str]
_TASK = "run"
_MOST_KEPT_BYTES = 256 << 20  # of buffers, besides those of the last result


class Listed(NamedTuple):
    spec: Spec
    case: Case

    @property
    def key(self) -> Key:
        return real_path(self.spec.path), self.case.name


class RunState:
    def __init__(
        self, bench: Workbench, redraw: Callable[[], None], say: Callable[[str], None]
    ) -> None:
        self._bench, self._on_change, self._say = bench, redraw, say
        self.revision = 0
        self.cases: Sequence[Listed] = ()
        self.problems: Sequence[InputError] = ()
        self.results: dict[Key, Result] = {}
        self.stale: set[Key] = set()  # their source has been saved, or their keys changed, since
        self.changes: dict[Key, str] = {}
        self.trials: dict[Key, Sequence[Trial]] = {}
        self._tuned_with: dict[Key, Stamps] = {}
        self.errors: dict[Key, Sequence[Finding]] = {}  # compute-sanitizer's
        self.journal = Journal()
        self.device: str | None = None
        self.overrides: dict[str, Any] = {}  # of every case's keys
        self.drafted: list[Path] = []
        self.running: Key | None = None
        self.paused: tuple[str, Result] | None = None
        self._go_on = Event()
        self._read_for: object = None
        self._is_reading = False
        self._after_reading: Callable[[], object] | None = None
        self._stamps: Stamps = {}
        self._followed: Listed | None = None

    def _redraw(self) -> None:
        self.revision += 1
        fresh = (result.stamps for key, result in self.results.items() if key not in self.stale)
        self._bench.also_follow([self._stamps, *fresh, *self._tuned_with.values()])
        self._on_change()

    def result_of(self, listed: Listed | None) -> Result | None:
        return self.paused[1] if self.paused else self.results.get(listed.key) if listed else None

    def read_specs(self, then: Callable[[], object] | None = None) -> None:
        """Reload the specs if anything has changed.

        `then` is called once the cases are up to date.
        """
        state = (self._bench.kernels, tuple(self.drafted))
        self._after_reading = then or self._after_reading
        if state == self._read_for and not has_changed(self._stamps):
            if not self._is_reading:
                self._go_on_from_reading()
            return

        def take(found: tuple[list[Spec | InputError], Stamps]) -> None:
            specs, self._stamps = found
            before = {each.key: each.case for each in self.cases}
            self.cases = [Listed(e, case) for e in specs if isinstance(e, Spec) for case in e.cases]
            edited = {each.key for each in self.cases if before.get(each.key) != each.case}
            for key in edited & self.results.keys():
                self._mark_stale(key)
            self.problems = [each for each in specs if isinstance(each, InputError)]
            self._redraw()
            self._go_on_from_reading()

        self._read_for, self._stamps, self._is_reading = state, {}, True
        self._bench.tasks.start(
            "specs", partial(specs_for, self._bench.files, list(self.drafted)), take
        )

    def _go_on_from_reading(self) -> None:
        then, self._after_reading, self._is_reading = self._after_reading, None, False
        if then:
            then()

    def follow_saves(self) -> None:
        """Rerun only the case that the user last ran, as it was then, for its source."""
        for key in self.results.keys() - self.stale:
            if has_changed(self.results[key].stamps):
                self._mark_stale(key)
                self._redraw()
        for key in [key for key, stamps in self._tuned_with.items() if has_changed(stamps)]:
            del self._tuned_with[key], self.trials[key]
            self._redraw()
        last = self.results.get(self._followed.key) if self._followed else None
        if self._followed and last and not self.running and has_changed(last.stamps):
            self.run([self._followed])

    def _mark_stale(self, key: Key) -> None:
        self.stale.add(key)
        result = self.results[key]
        if result.kernel and self._bench.runs.get(place_of(result.kernel)) is result:
            del self._bench.runs[place_of(result.kernel)]  # or the roofline would go on showing it

    def _start(
        self,
        chosen: Sequence[Listed],
        work: Callable[[Session], Done],
        then: Callable[[Done], object],
    ) -> None:
        device, options, go_on = self.device, self._bench.options, Event()
        specs = {each.spec for each in chosen}
        self._bench.agreed_specs.update(spec.identity for spec in specs)
        show_pause = self._bench.tasks.on_screen(self._show_pause)

        def pause(moment: Moment, text: str, result: Result) -> None:
            go_on.clear()
            show_pause((text, result))
            while not go_on.wait(0.25):
                checkpoint()

        def guarded() -> Done | InputError:
            try:
                for spec in specs:
                    check_outputs(spec)
                with Session(device, options, pause) as session:
                    self.journal = session.journal
                    try:
                        return work(session)
                    finally:
                        session.write_files(chosen)
            except InputError as error:
                return error

        def finish(done: Done | InputError) -> None:
            self.running = self.paused = None
            if isinstance(done, InputError):
                self._followed = None
                self._bench.tasks.fail(done)
            else:
                then(done)
            self._redraw()

        self.running, self.paused, self._go_on = chosen[0].key, None, go_on
        self._bench.tasks.start(_TASK, guarded, finish)
        self._redraw()

    def _show_pause(self, paused: tuple[str, Result]) -> None:
        self.paused = paused
        self._redraw()

    def go_on(self) -> None:
        self.paused = None
        self._go_on.set()
        self._redraw()

    def stop(self) -> None:
        self._bench.tasks.cancel(_TASK)
        self.running = self.paused = self._followed = None
        self._say("Stopped.")
        self._redraw()

    def run(self, chosen: Sequence[Listed]) -> None:
        overrides = dict(self.overrides)
        self._followed = None if chosen[1:] else chosen[0]
        show = self._bench.tasks.on_screen(self._keep)

        def work(session: Session) -> list[Result]:
            results: list[Result] = []
            for each in chosen:
                if not (
                    each.spec.stop_on_failure
                    and any(e.is_bad and e.spec is each.spec for e in results)
                ):
                    self.running = each.key
                    results.append(run_case(session, each.spec, varied(each.case, overrides)))
                    results[-1].summarise()
                    checkpoint()
                    show(results[-1])
            return results

        self._start(
            chosen, work, lambda results: self._say(phrases.tally(results)) if chosen[1:] else None
        )

    def _keep(self, result: Result) -> None:
        key = Listed(result.spec, result.case).key
        if old := self.results.pop(key, None):
            self.changes[key] = phrases.change(old, result)
        self.results[key], self.paused = result, None
        self.stale.discard(key)
        self.errors.pop(key, None)
        held = 0
        for each in list(self.results.values())[-2::-1]:
            if (held := held + each.buffer_bytes) > _MOST_KEPT_BYTES:
                each.release()
        if result.kernel:
            self._bench.runs[place_of(result.kernel)] = result
        self._redraw()

    def tune(self, chosen: Listed, is_fresh: bool) -> None:
        def keep(trials: Sequence[Trial]) -> None:
            self.trials[chosen.key] = trials
            self._redraw()

        def then(sweep: Sweep) -> None:
            self._tuned_with[chosen.key] = {chosen.spec.path: chosen.spec.stamp, **sweep.stamps}
            keep(sweep.trials)
            earlier = f", {sweep.resumed:,} from an earlier sweep. T runs them again"
            tried = f"Tried {counted(len(sweep.trials), 'combination')}"
            self._say(f"{tried}{earlier if sweep.resumed else ''}.")

        show = self._bench.tasks.on_screen(keep)
        self._start([chosen], lambda session: tune(session, *chosen, is_fresh, show), then)

    def profile(self, chosen: Listed) -> None:
        def work(session: Session) -> Path:
            return tool_runs.profiled(session, *chosen, partial(session.journal.say, "info"))

        self._start([chosen], work, lambda path: self._bench.open([path], in_addition=True))

    def sanitize(self, chosen: Listed) -> None:
        def then(done: tuple[Any, list[Finding]]) -> None:
            kernel, self.errors[chosen.key] = done
            self._bench.add_findings(kernel, sanitizer.ORIGIN, done[1])
            self._say(f"compute-sanitizer found {counted(len(done[1]), 'error')}.")

        self._start([chosen], lambda session: tool_runs.sanitized(session, *chosen), then)
