"""The state that the open kernels are compared with, and which kernel goes with which."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tui.engine.analysis.inputs import open_paths, read_topology
from tui.engine.analysis.profile_links import link
from tui.engine.base.errors import InputError
from tui.engine.base.files import files_in, real_path
from tui.engine.base.jobs import progress
from tui.engine.base.words import counted
from tui.engine.comparison.builds import flag_changes, open_at
from tui.engine.comparison.pairs import Pair, pairs_of
from tui.engine.comparison.sides import State
from tui.engine.model import Kernel
from tui.engine.project.twins import Twin

if TYPE_CHECKING:
    from tui.state.workbench import Workbench

_MOST_PINNED = 500  # kernels that are analysed at once; the others must not change on disk


class Baseline:
    def __init__(
        self, bench: "Workbench", on_change: Callable[[], None], on_news: Callable[[str], None]
    ) -> None:
        self._bench, self._on_change, self._on_news = bench, on_change, on_news
        self.state: State | None = None
        self._paths: Sequence[Path] = ()
        self.inputs: Sequence[Path] = ()
        self._chosen: dict[object, Kernel] = {}  # by the current kernel's key, to outlast a rebuild
        self._paired: object = None
        self._pairs: Sequence[Pair] = ()

    @property
    def pairs(self) -> Sequence[Pair]:
        kernels = self._bench.kernels
        if self.state and self._paired != (self.state, kernels):
            chosen = {each: self._chosen[each.key] for each in kernels if each.key in self._chosen}
            compared = [kernel for kernel in kernels if kernel.input not in self.state.left_out]
            self._paired = self.state, kernels
            self._pairs = pairs_of(self.state.kernels, compared, chosen)
        return self._pairs

    def partner_of(self, kernel: Kernel | None) -> Kernel | None:
        return next((each.old for each in self.pairs if kernel and each.new is kernel), None)

    def choose(self, kernel: Kernel, partner: Kernel) -> None:
        """Pair the kernels. With no baseline yet, what is open becomes it."""
        if self.state is None:
            self.pin({kernel: partner})
            return
        self._chosen[kernel.key], self._paired = partner, None
        self._on_change()

    def current(self, label: str = "") -> State:
        bench = self._bench
        entered = {each: dict(bench.launch_of(each)) for each in bench.kernels}
        return State(label, bench.kernels, bench.topologies, dict(bench.analyses), entered)

    def pin(self, partners: Mapping[Kernel, Kernel] = {}) -> None:
        names = ", ".join(path.name for path, each in self._bench.reports.items() if each.kernels)
        state, selected = (
            self.current(f"{names} at {time.strftime('%H:%M:%S')}"),
            self._bench.selected,
        )
        if selected is None:
            self._on_news("Nothing is open to pin.")
            return
        self._paths = ()
        self._take(lambda: state, [selected, *partners.values()], partners)

    def open(self, paths: Sequence[Path], in_addition: bool = False) -> None:
        old, options = self.state if in_addition else None, self._bench.options
        wanted = [*(self._paths if old else ()), *paths]
        opened = [report for report in self._bench.reports.values() if report.kernels]
        current = {real_path(report.path) for report in opened}
        profiled = self._profiled_arch

        if len(current) == len(wanted) == 1:
            options = replace(options, twin=Twin.between(wanted[0], *current))

        def read() -> State:
            if not in_addition and current == {real_path(path) for path in paths}:
                raise InputError(
                    f"{paths[0]} is what is open already. Press P to pin it as it is now."
                )
            if old and not self._paths:  # it was pinned, so there are no files to read again
                return replace(old, topologies=[*old.topologies, read_topology(paths[0])])
            reports = open_paths(wanted, replace(options, profiled_arch=profiled))
            self._paths = wanted
            self.inputs = [file for report in reports for file in files_in(report.stamps)]
            topologies = [file.topology for each in reports for file in each.files if file.topology]
            label = ", ".join(each.path.name for each in reports if each.kernels)
            twin = options.twin
            notes = [*flag_changes(reports[0], opened[0], twin)] if twin else []
            return State(label, link(reports, options).kernels, topologies, notes=notes)

        self._take(read, [], {})

    @property
    def _profiled_arch(self) -> str | None:
        profiled = (k for k in self._bench.kernels if k.launches)
        return next((kernel.arch for kernel in profiled), None)

    def open_revision(self, name: str) -> None:
        """Make the baseline what is open, as it was at a git revision."""
        reports = [report for report in self._bench.reports.values() if report.kernels]
        options = replace(self._bench.options, profiled_arch=self._profiled_arch)
        if not reports:
            self._on_news("Nothing is open to compare.")
            return

        def read() -> State:
            earlier = open_at(name, reports, options)
            self._paths, self.inputs = (), ()
            kernels = link(earlier.reports, options).kernels
            return State(
                earlier.label,
                kernels,
                notes=earlier.notes,
                unchecked=earlier.unchecked,
                left_out=earlier.left_out,
            )

        self._take(read, [], {})

    def _take(
        self, make: Callable[[], State], first: Sequence[Kernel], partners: Mapping[Kernel, Kernel]
    ) -> None:
        def work() -> State:
            progress("Taking the baseline")
            state = make()
            list(state.take(state.kernels if len(state.kernels) <= _MOST_PINNED else first))
            return state

        def then(state: State) -> None:
            self.state, self._chosen = state, {new.key: old for new, old in partners.items()}
            self._on_change()
            self._on_news(
                f"The baseline is {counted(len(state.kernels), 'kernel')} of {state.label}. "
                "Tab 7 compares."
            )

        self._bench.tasks.start("baseline", work, then)
