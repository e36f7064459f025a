"""What the Trace tab shows: the open traces, summed up in a worker for the GPU and step chosen."""

from typing import NamedTuple

from tui.engine.analysis.trace_code import traces_of
from tui.engine.analysis.traces import Recording, Summary
from tui.engine.base.jobs import progress
from tui.engine.comparison.changes import TOLERANCE
from tui.engine.comparison.traces import TraceComparison
from tui.engine.model.trace import Trace
from tui.engine.traces.parts import Part
from tui.engine.traces.tracks import Timeline
from tui.state.workbench import Workbench


class Shown(NamedTuple):
    summary: Summary
    timeline: Timeline
    comparison: TraceComparison | None


class TraceState:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self.traces: list[Trace] = []
        self.shown: Shown | None = None
        self.gpu: Part | None = None
        self.step: int | None = None
        self._asked: object = None
        self._baseline: tuple[object, list[Trace]] = None, []

    def choose(self, gpu: Part | None, step: int | None) -> None:
        self.gpu, self.step = gpu, step if gpu is None or step in gpu.steps else None
        self.follow()

    def follow(self) -> None:
        """Start the work, if what is open or chosen has changed."""
        profiles = (export.profile for file in self._bench.files for export in file.exports)
        traces = [profile.trace for profile in profiles if profile and profile.trace]
        if traces != self.traces:
            self.traces, self.shown, self.gpu, self.step = traces, None, None, None
        if not traces:
            self._bench.tasks.cancel("trace")
            self._asked = None
            return
        if self._baseline[0] is not (state := self._bench.baseline.state):
            self._baseline = state, traces_of(state.kernels if state else ())
        earlier = self._baseline[1] if set(self._baseline[1]) != set(traces) else []
        if self._asked == (wanted := (traces, earlier, self.gpu, self.step)):
            return
        self._asked, known, gpu, step = wanted, self.shown, self.gpu, self.step

        def work() -> Shown:
            progress("Adding up the trace")
            recording = known.summary.recording if known else Recording(traces)
            summary = recording.summary_of([gpu] if gpu else recording.parts, step).complete()
            comparison = None
            if earlier:
                comparison = TraceComparison(Recording(earlier).summary(), summary, TOLERANCE)
                _ = comparison.regressions, comparison.operators, comparison.findings
            return Shown(
                summary, known.timeline if known else Timeline(recording.parts), comparison
            )

        self._bench.tasks.start("trace", work, self._show)

    def _show(self, shown: Shown) -> None:
        self.shown = shown
        self._bench.announce()
