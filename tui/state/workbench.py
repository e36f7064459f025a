"""What is open and which kernel is selected: the state that every tab shows."""

import asyncio
import gc
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from tui.engine.base import plugins
from tui.engine.base.errors import InputError
from tui.engine.base.files import Stamps, files_in, has_changed, real_path, stamps_of
from tui.engine.model import Analysis, Finding, Kernel, Report, Unchecked
from tui.engine.project.options import Options
from tui.state import news
from tui.state.tasks import Tasks

if TYPE_CHECKING:
    from tui.engine.model.topology import Topology
    from tui.engine.occupancy.of_kernel import Estimate
    from tui.engine.runner.result import Result
    from tui.engine.workspace.reload import Reopened
    from tui.engine.workspace.watcher import Watcher
    from tui.state.baseline import Baseline

ANALYSED_UNASKED = 500  # kernels; a larger library is analysed as the user looks at it
_FEWEST_TO_SPLIT = 4  # kernels in a file; fewer build about as soon as one of them alone
_FEWEST_TO_WAIT = 16  # for that one, which then adds little to the whole
Outcomes = dict[Path, Report | InputError]


class Workbench:
    def __init__(
        self,
        tasks: Tasks,
        options: Options,
        on_change: Callable[[], None],
        on_news: Callable[[str], None],
        on_problem: Callable[[list[InputError]], None],
    ) -> None:
        self.tasks = tasks
        self.options = options
        self._on_change, self._on_news, self._on_problem = on_change, on_news, on_problem
        self.reports: dict[Path, Report] = {}
        self.problems: dict[Path, InputError] = {}
        self.kernels: Sequence[Kernel] = ()
        self.analyses: dict[Kernel, Analysis] = {}
        self.selected: Kernel | None = None
        self._launches: dict[tuple[str, str] | None, dict[str, str]] = {}
        self._asked_with: dict[Path, Options] = {}  # what each report was made with
        self.openings = self.roofline_openings = self.replacements = 0
        self.topologies: Sequence[Topology] = ()
        self.runs: dict[tuple[Path, str], Result] = {}  # each kernel's last run
        self.link_notes: Sequence[str] = ()
        self.invitation: str | None = None  # the kind of input just opened, until a tab shows it
        self.loading: Sequence[Path] = ()
        self._outdated: set[Kernel] = set()  # still shown, while their file is being rebuilt
        self._saved: Stamps = {}  # the sources, as they were when that began
        self._before: Analysis | None = None  # of the selected kernel, if it has been built alone
        self._is_asked = False  # of the load under way
        self._alone_ended = Event()
        self._replacing: list[Path] = []  # shown until something that was opened instead works
        self.agreed_specs: set[object] = set()  # the identities of those that the user has run
        self._unloaded: dict[Path, Sequence[Path]] = {}  # Python files, by the path that has them
        self.awaits_consent = False  # what was last asked for shows nothing without some of them
        self._unchecked: Sequence[Unchecked] = ()  # of the files, where analyses have their own
        self._breakages: list[str] = []
        self._watcher: Watcher | None = None
        self._others: Sequence[Stamps] = ()

    @property
    def analysis(self) -> Analysis | None:
        return self.analyses.get(self.selected) if self.selected else None

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys([*self.reports, *self.problems, *self.loading]))

    @property
    def files(self) -> list[Report]:
        return [each for report in self.reports.values() for each in report.files]

    @property
    def errors(self) -> list[InputError]:
        members = (error for report in self.reports.values() for error in report.errors)
        return [*dict.fromkeys(self.problems.values()), *members]

    @property
    def outdating_error(self) -> InputError | None:
        """Why what was asked for is not what is shown."""
        kept = (file.error for file in self.files if file.error and file.kernels)
        return next(iter([*self.problems.values(), *kept]), None)

    @property
    def unchecked(self) -> list[Unchecked]:
        """The gaps, but for the inputs that are among the errors."""
        # Most kernels of a trace are a library's, and that their code is not open is no news.
        analyses = (found for found in self.analyses.values() if not _is_only_traced(found))
        own = (gap for analysis in analyses for gap in analysis.unchecked)
        return list(dict.fromkeys([*self._unchecked, *own]))

    @property
    def inputs(self) -> list[Path]:
        outcomes: list[Report | InputError] = [*self.reports.values(), *self.problems.values()]
        return [file for outcome in outcomes for file in files_in(outcome.stamps)]

    @cached_property
    def baseline(self) -> "Baseline":
        from tui.state.baseline import Baseline

        return Baseline(self, self._on_change, self._on_news)

    def report_of(self, kernel: Kernel) -> Report | None:
        return next((each for each in self.files if str(each.path) == kernel.input), None)

    def is_outdated(self, kernel: Kernel | None) -> bool:
        return kernel in self._outdated

    def launch_of(self, kernel: Kernel | None) -> dict[str, str]:
        """What the user has entered about a kernel's launch, which outlasts a rebuild."""
        return self._launches.setdefault((kernel.input, kernel.name) if kernel else None, {})

    def occupancy_of(self, kernel: Kernel) -> "Estimate | None":
        from tui.engine.occupancy.of_kernel import estimate

        return estimate(kernel, self.analyses.get(kernel), self.launch_of(kernel))

    def open(self, paths: Sequence[Path], in_addition: bool = False) -> None:
        others = (path for path, each in self.reports.items() if each.kernels and path not in paths)
        self._replacing = [] if in_addition else list(others)
        self.problems = {p: e for p, e in self.problems.items() if in_addition or p in self.reports}
        for path in [
            each for each in paths if each in self.reports and self.reports[each].rooflines
        ]:
            del self.reports[path]  # so that opening it again shows it again
        self._load([*(self.loading if in_addition else ()), *paths], is_asked=True)

    @property
    def unloaded(self) -> list[Path]:
        return list(dict.fromkeys(file for files in self._unloaded.values() for file in files))

    def allow(self, files: Sequence[Path]) -> None:
        """Take the user's consent to load these Python files, and open again what has them."""
        self.options = replace(self.options, triton=self.options.triton.allowing(*files))
        holders = [path for path, own in self._unloaded.items() if set(own) & set(files)]
        self._load([*self.loading, *holders], is_asked=True)

    def rebuild(self, options: Options | None = None) -> None:
        self.options = options or self.options
        self._load(self.paths, is_asked=True)

    def select(self, kernel: Kernel | None) -> None:
        self.selected = kernel
        if kernel and (kernel not in self.analyses or _is_summary(self.analyses[kernel])):
            self.tasks.start("selected", partial(_analyse, [kernel]), self._add, delay_s=0.1)
        self._build_alone(delay_s=0.3)
        self._on_change()

    def announce(self) -> None:
        """Have the screen follow a change in a tab's own state."""
        self._on_change()

    def analyse_rest(self) -> None:
        """Analyse the other kernels in small steps, so that results show as they come."""
        pending = (kernel for kernel in self.kernels if kernel not in self.analyses)
        waiting = [self.selected] if self.selected and self.analysis is None else []
        if step := waiting or list(islice(pending, 64)):
            if waiting:
                self.tasks.cancel("selected")
            label = f"Analysing, {len(self.analyses):,} of {len(self.kernels):,} done"
            keeps_code = bool(waiting) or len(self.kernels) <= ANALYSED_UNASKED
            self.tasks.start(
                "rest", partial(_analyse, step, label, keeps_code), self._add_and_go_on
            )

    def add_findings(self, kernel: Kernel, origin: str, findings: Sequence[Finding]) -> None:
        """Add findings to the open kernel of that file and name, in place of the last from that
        origin.
        """
        for own, analysis in self.analyses.items():
            if place_of(own) == place_of(kernel):
                kept = (each for each in analysis.findings if each.origin != origin)
                self.analyses[own] = replace(analysis, findings=(*findings, *kept))
        self._on_change()

    def close(self) -> None:
        self._alone_ended.set()
        if self._watcher:
            self._watcher.stop()

    def _add(self, analyses: Iterable[Analysis]) -> None:
        current = set(self.kernels)
        for analysis in (each for each in analyses if each.kernel in current):
            if (known := self.analyses.get(analysis.kernel)) is None or _is_summary(known):
                self.analyses[analysis.kernel] = analysis
        if (breakages := plugins.breakages()) != self._breakages:
            self._breakages = breakages
            self._on_news(" ".join(breakages))
        self._on_change()

    def _add_and_go_on(self, analyses: Iterable[Analysis]) -> None:
        self._add(analyses)
        if self.analysis and _is_summary(self.analysis):
            self.select(self.selected)
        self.analyse_rest()

    def _load(self, paths: Sequence[Path], is_asked: bool) -> None:
        reusable = [p for p in self.reports if not is_asked and self._asked_with[p] == self.options]
        self.loading, self._is_asked = paths, is_asked
        self._on_news("")
        options, selected = self.options, self.selected
        reports, replaced = dict(self.reports), list(self._replacing)

        def work() -> "Reopened":
            from tui.engine.workspace.reload import (
                reopen,  # off the screen's thread, as it takes a while
            )

            if first:
                first.wait()
            return reopen(
                paths, options, reports, reusable=reusable, replaced=replaced, selected=selected
            )

        files = [file for path in paths if path in reports for file in reports[path].files]
        files = [file for file in files if is_asked or file.is_outdated]
        inputs = {str(file.path) for file in files}
        self._outdated = {kernel for kernel in self.kernels if kernel.input in inputs}
        self._saved = stamps_of(source for file in files for source in file.sources)
        if self._outdated:  # their analysis would only slow that of the new code
            self.tasks.cancel("rest")
            self.tasks.cancel("selected")
        first = self._build_alone()
        self.tasks.start(
            "load", work, partial(self._loaded, is_asked=is_asked), otherwise=self._failed
        )
        self._on_change()

    def _failed(self, error: InputError) -> None:
        """After a fault of gpulens's own, a save or `r` tries the same paths again."""
        known = (self._latest[path].stamps for path in self.loading if path in self._latest)
        error.stamps = stamps_of(chain(self.loading, *known))
        self.problems.update(dict.fromkeys(self.loading, error))
        self.loading = ()
        self._on_change()
        self._watch([])

    def _build_alone(self, delay_s: float = 0) -> Event | None:
        """Build the selected kernel, as its file can take minutes. Gives what to wait for."""
        self._alone_ended.set()  # the last is cancelled, perhaps before it began
        kernel, options = self.selected, self.options
        report = self.report_of(kernel) if kernel and kernel in self._outdated else None
        if not (kernel and report and len(report.kernels) >= _FEWEST_TO_SPLIT):
            self.tasks.cancel("alone")
            return None
        self._alone_ended = ended = Event()

        def work() -> Analysis | None:
            from tui.engine.workspace.preview import built_alone

            try:
                return built_alone(kernel, report, options)
            finally:
                ended.set()

        self.tasks.start("alone", work, partial(self._show_alone, kernel), delay_s)
        return ended if len(report.kernels) >= _FEWEST_TO_WAIT else None

    def _show_alone(self, old: Kernel, analysis: Analysis | None) -> None:
        if analysis is None or old not in self._outdated or old is not self.selected:
            return
        before = self.analyses.pop(old, None)
        self.kernels = [analysis.kernel if kernel is old else kernel for kernel in self.kernels]
        self.selected, self.analyses[analysis.kernel] = analysis.kernel, analysis
        self._before = before
        self._on_news(news.of_one_kernel(before, analysis))
        self._on_change()

    def _loaded(self, result: "Reopened", is_asked: bool) -> None:
        outcomes, self.loading = result.outcomes, ()
        self.tasks.cancel("alone")
        before, old_kernels = self.analysis, self.kernels
        if before and self._before and self._before.kernel.key == before.kernel.key:
            before = self._before
        self._outdated, self._saved, self._before = set(), {}, None
        opened = {path: each for path, each in outcomes.items() if isinstance(each, Report)}
        fresh = [report for path, report in opened.items() if path not in self.reports]
        self.roofline_openings += any(each.rooflines for each in fresh)
        is_new = any(each.kernels for each in fresh)  # a roofline takes no kernel's place
        if is_new:
            for path in self._replacing:
                self.reports.pop(path, None)
                self.problems.pop(path, None)
            self._replacing = []
            self.openings += 1
        self.replacements += is_new or any(path in self.reports for path in opened)
        self.reports.update(opened)
        self._asked_with.update(dict.fromkeys(opened, self.options))
        self.problems = {path: e for path, e in self.problems.items() if path not in outcomes}
        self.problems.update({p: e for p, e in outcomes.items() if isinstance(e, InputError)})
        self.topologies = tuple(each.topology for each in self.files if each.topology)
        self._unchecked = result.unchecked
        self._unloaded = {p: own for p, own in self._unloaded.items() if p in self.reports}
        self._unloaded.update(result.unloaded)
        self.awaits_consent = any(own and p not in opened for p, own in result.unloaded.items())
        self.invitation = news.invitation([file for each in fresh for file in each.files])
        if any(each.kernels for each in opened.values()):
            self._list_kernels(result, [file for each in fresh for file in each.files])
            if before and not is_new and not self.outdating_error:
                self._on_news(
                    news.of_reload(before, old_kernels, self.selected, self.analysis, self.kernels)
                )
            if result.linked.refusals:
                self._on_news(result.linked.refusals[0])
        elif len(self.kernels) <= ANALYSED_UNASKED:  # the old ones stay
            self.analyse_rest()
        else:
            self.select(self.selected)
        # A file that is no input at all is refused once. One that may be fixed is watched.
        refused = [
            self.problems.pop(path)
            for path, error in list(self.problems.items())
            if self.reports and path not in self.reports and set(error.stamps) <= {path}
        ]
        self._on_change()
        if is_asked and len(opened) < len(outcomes):
            self._on_problem(refused)
        self._watch(list(opened) if fresh else [])

    def _list_kernels(self, result: "Reopened", fresh: Sequence[Report]) -> None:
        self.kernels, self.link_notes = result.linked.kernels, result.linked.notes
        successor = result.successor
        inputs, has_profile = (
            {str(each.path) for each in fresh},
            any(each.exports for each in fresh),
        )
        # A profile's longest kernel comes first, under the name of its code if that is open.
        newest = next((k for k in self.kernels if has_profile or k.input in inputs), None)
        self.analyses = {k: self.analyses[k] for k in self.kernels if k in self.analyses}
        if newest:
            self.selected = newest
        elif moved_to := self._rebuilt(self.selected, successor):
            self.selected = moved_to
        elif successor:
            self.selected = successor.kernel
        elif self.selected not in self.kernels:
            self.selected = self.kernels[0]
        if successor and successor.kernel in self.kernels:
            self.analyses.setdefault(successor.kernel, successor)
        self.tasks.cancel("rest")
        if len(self.kernels) <= ANALYSED_UNASKED:
            self.analyse_rest()
        else:
            self.select(self.selected)

    def _rebuilt(self, selected: Kernel | None, successor: Analysis | None) -> Kernel | None:
        """Follow a kernel that the user went to during the build."""
        if selected is None or (successor and selected.key == successor.kernel.key):
            return None
        return next((kernel for kernel in self.kernels if kernel.key == selected.key), None)

    def also_follow(self, stamps: Sequence[Stamps]) -> None:
        """Watch the other files that a tab shows. A change to them only makes it sync."""
        if stamps != self._others:
            self._others = stamps
            self._watch([])

    def look_for_changes(self) -> None:
        if self._watcher:
            self._watcher.look()

    def _watch(self, to_remember: list[Path]) -> None:
        from tui.engine.workspace.recent import remember
        from tui.engine.workspace.watcher import Watcher

        loop = asyncio.get_running_loop()
        if self._watcher is None:
            self._watcher = Watcher(lambda: loop.call_soon_threadsafe(self._reload_changed))
        own = (outcome.stamps for outcome in self._latest.values())
        self._watcher.follow([*own, *self._others], self.paths)
        if to_remember:
            self.tasks.start("remember", partial(remember, to_remember), lambda _: None)

    @property
    def _latest(self) -> Outcomes:
        return {**self.reports, **self.problems}

    def _reload_changed(self) -> None:
        changed = [path for path, outcome in self._latest.items() if has_changed(outcome.stamps)]
        if (changed and not self.loading) or (
            has_changed(self._saved) and not self._is_asked
        ):  # a load looks again when it ends
            self._load(changed, is_asked=False)
        elif not changed:
            self._on_change()


def place_of(kernel: Kernel) -> tuple[Path, str]:
    """What an open kernel shares with the one that a spec compiled."""
    return real_path(kernel.input), kernel.name


def _is_only_traced(analysis: Analysis) -> bool:
    launches = analysis.kernel.launches
    return bool(launches and launches.profile.trace) and not analysis.instruction_count


def _is_summary(analysis: Analysis) -> bool:
    """Tell whether it was made in bulk, and lacks what the selected kernel needs."""
    return analysis.awaits_estimate or analysis.listing is None


def _analyse(kernels: Sequence[Kernel], label: str = "", keeps_code: bool = True) -> list[Analysis]:
    from tui.engine.analysis.batches import analyse_all
    from tui.engine.base.jobs import progress

    progress(label or f"Analysing {kernels[0].name}")
    if keeps_code:
        return list(analyse_all(kernels))
    summaries = [replace(analysis, listing=None) for analysis in analyse_all(kernels)]
    gc.collect(1)  # the graphs of their code are cycles, which would otherwise pile up
    return summaries
