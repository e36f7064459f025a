"""The Counters tab's filters, the kernels that they keep, and those that the panels are of."""

from collections.abc import Sequence
from dataclasses import replace

from tui.engine.analysis import time_text
from tui.engine.base.words import counted, shortened
from tui.engine.counters.figures import AGGREGATES, NORMALIZATIONS
from tui.engine.counters.filters import Filter, Timed, select, why_none
from tui.engine.model import Kernel
from tui.engine.model.launches import Launches
from tui.engine.workspace.selection import kernel_matches
from tui.state.workbench import Workbench
from tui.views import dashboard
from tui.views.counter_panels import Measured, kernel_row
from tui.views.spans import Row


class KernelRanking:
    def __init__(self, bench: Workbench) -> None:
        self._bench, self._openings = bench, bench.openings
        self.filter, self.named = Filter(), ""
        self.rows: list[tuple[Kernel, Launches | None]] = []
        self._normalization: str | None = None
        self._aggregate = AGGREGATES[0]
        self._marked: frozenset[object] = frozenset()  # by key, to outlast a rereading
        self._ranked: Sequence[Timed] = ()
        self._total_ns, self._has_origins = 0.0, False
        self._listed: object = None
        self._measured: dict[Kernel, Measured] = {}
        self._subject: tuple[object, Measured] | None = None

    @property
    def is_filtered(self) -> bool:
        return bool(self.named or self._marked or self.filter != Filter())

    def clear(self) -> None:
        self.filter, self.named, self._marked = Filter(), "", frozenset()

    def update(self) -> None:
        bench = self._bench
        if self._openings != bench.openings:  # a filter would hide the file just opened
            self._openings = bench.openings
            self.clear()
        method = self._normalization, self._aggregate
        if self._listed == (
            state := (bench.kernels, self.filter, self.named, method, bench.topologies)
        ):
            return
        self._listed, self._measured = state, {}
        named = [each for each in bench.kernels if kernel_matches(each, None, self.named)]
        self._ranked = select(named, self.filter)
        self.rows = [*self._ranked[: self.filter.top]]
        if self.filter == Filter():
            self.rows += [(each, None) for each in named if not each.launches]
        self._total_ns = sum(each.launches.total_ns or 0 for each in self._ranked)
        self._has_origins = len({each.input for each, _ in self.rows}) > 1

    def _of(self, kernel: Kernel, launches: Launches | None) -> Measured:
        # A workload has no code, so its analysis adds nothing to the panels.
        analysis = None if kernel.is_of_workload else self._bench.analyses.get(kernel)
        if (known := self._measured.get(kernel)) is None or known.analysis is not analysis:
            self._measured[kernel] = dashboard.measured(
                kernel,
                launches,
                self._normalization,
                self._aggregate,
                analysis,
                self._bench.topologies,
            )
        return self._measured[kernel]

    def subject(self, row: int) -> Measured | None:
        """The marked kernels, or else the one in that row."""
        if not self.rows:
            return None
        chosen = [each for each in self._ranked if each.kernel.key in self._marked]
        first = self._of(*(chosen[0] if chosen else self.rows[row]))
        if self._subject is None or self._subject[0] != (first, chosen):
            whole = dashboard.together(first, chosen)
            self._subject = (
                (first, chosen),
                replace(whole, ranked=self._ranked, top=self.filter.top),
            )
        return self._subject[1]

    def draw(self, row: int) -> Row:
        drawn = kernel_row(self._of(*self.rows[row]), self._total_ns, self._has_origins)
        kernel, launches = self.rows[row]
        analysis = self._bench.analyses.get(kernel)
        if not launches and analysis and (time := time_text.brief_time(analysis.estimate)):
            drawn = drawn._replace(tail=[(f" {time}", ""), *drawn.tail])
        mark = "✓ " if self.rows[row][0].key in self._marked else "  "
        return drawn._replace(gutter=[(mark if self._marked else "", "good")])

    @property
    def title(self) -> str:
        count, launches = len(self.rows), sum(len(each) for _, each in self.rows if each)
        parts = [f"Kernels by time ({count:,})" if self._total_ns else f"Kernels ({count:,})"]
        if launches:
            parts.append(counted(launches, "launch", "launches"))
        return " · ".join(parts + ([f"/{self.named}"] if self.named else []))

    @property
    def notice(self) -> str:
        """Why nothing is listed."""
        if self._bench.loading and not self._bench.kernels:
            return "Opening…"
        if self.rows or not self._bench.kernels:
            return "Press o to open a profile, source or a binary."
        named = [each for each in self._bench.kernels if kernel_matches(each, None, self.named)]
        why = why_none(named, self.filter) if named else f"No kernel matches '{self.named}'."
        return f"{why} Escape clears the filters."

    def filters_row(self, subject: Measured | None, width: int) -> Row:
        """Label each setting with its key. Those at their defaults give way first."""
        method, wanted = subject.method if subject else None, self.filter
        per = (method.normalization if method else self._normalization or "").replace("_", " ")
        is_amd = subject and subject.kernel.is_of_workload
        marked = sum(each.kernel.key in self._marked for each in self._ranked)
        kernels = "all" if marked == len(self._ranked) > 1 else f"{marked:,} marked"
        is_mean = self._aggregate != AGGREGATES[0]
        settings = [
            ("n", "Counts", per if is_amd else per.replace("wave", "warp"), self._normalization),
            ("x", "Kernels", kernels if marked else "selected", marked),
            ("L", "Launches", wanted.dispatches or "all", wanted.dispatches),
            ("D", "GPUs", wanted.gpus or "all", wanted.gpus),
            ("M", "Ratios", "mean of launches" if is_mean else "of totals", is_mean),
            ("T", "Listed", f"top {wanted.top}" if wanted.top else "all", wanted.top),
        ]
        drawn = {
            key: [
                (f" {label}: ", "dim"),
                (shortened(text or "-", 16), "warning" if is_set else ""),
                (f" [{key}] ", "info"),
            ]
            for key, label, text, is_set in settings
        }

        def is_too_long() -> bool:
            return sum(len(text) for spans in drawn.values() for text, _ in spans) > width

        for key, _, _, is_set in reversed(settings):
            if not is_set and is_too_long():
                del drawn[key]
        kept = 2 if is_too_long() else 3  # what is set must show, even without its key
        return Row([span for spans in drawn.values() for span in spans[:kept]])

    def toggle(self, row: int) -> str:
        """Returns why not, if it cannot."""
        kernel, launches = self.rows[row]
        if launches is None:
            return f"{shortened(kernel.label, 40)} has no launches to add."
        others = (each for each in self._ranked if each.kernel.key in self._marked)
        if not all(dashboard.can_join(each, Timed(kernel, launches)) for each in others):
            return "Kernels of different workloads cannot be added up. Tab 7 compares them."
        self._marked ^= {kernel.key}
        return ""

    def toggle_all(self, row: int) -> None:
        kernel, launches = self.rows[row]
        own = Timed(kernel, launches) if launches else next(iter(self._ranked), None)
        keys = frozenset(e.kernel.key for e in self._ranked if own and dashboard.can_join(own, e))
        self._marked = frozenset() if keys <= self._marked else keys

    def next_normalization(self, subject: Measured | None) -> None:
        now = subject.method.normalization if subject else self._normalization or NORMALIZATIONS[0]
        self._normalization = NORMALIZATIONS[(NORMALIZATIONS.index(now) + 1) % len(NORMALIZATIONS)]

    def next_aggregate(self) -> None:
        self._aggregate = AGGREGATES[1 - AGGREGATES.index(self._aggregate)]
