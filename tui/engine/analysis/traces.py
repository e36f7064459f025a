"""Traces that are open together, and all that is said of a choice of their GPUs and steps."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path
from tui.engine.base.words import counted, listed
from tui.engine.model import Unchecked
from tui.engine.model.roofline import Roofline
from tui.engine.model.trace import Event, Trace, TraceFinding, Work
from tui.engine.readers.traces.files import read_trace, traces_in
from tui.engine.roofline.datasheets import datasheet_of
from tui.engine.rules.trace.findings import findings_of
from tui.engine.traces import rankings, rates
from tui.engine.traces.idle import Cause, Gaps
from tui.engine.traces.links import Links
from tui.engine.traces.parts import Part, Split, places_by
from tui.engine.traces.rankings import Ranked

_HOLES = (
    "Its graphs have long gaps inside them, so it probably lacks some of their kernels. "
    "No finding counts that time."
)


class IdleCause(NamedTuple):
    cause: Cause
    idle_ns: int  # the mean over the GPUs
    example: Event  # the activity after its longest gap
    detail: str = ""


class Recording:
    """Traces, as one job's ranks are."""

    def __init__(self, traces: Iterable[Trace], unread: Sequence[Unchecked] = ()) -> None:
        self.traces = sorted(traces, key=lambda trace: (trace.rank is None, trace.rank or 0))
        self.unread = unread
        self.links = {trace: Links(trace) for trace in self.traces}
        self.parts = [
            Part(self.links[trace], device, rows, self._label(trace, device))
            for trace in self.traces
            for device, rows in places_by(trace.activities.device)
        ]

    def input_name(self, trace: Trace) -> str:
        """Name a trace's file, with its folders only where the name alone is another's too."""
        return self._input_names[trace]

    @cached_property
    def _input_names(self) -> dict[Trace, str]:
        uses = Counter(trace.path.name for trace in self.traces)
        return {t: t.path.name if uses[t.path.name] == 1 else str(t.path) for t in self.traces}

    def _label(self, trace: Trace, device: int) -> str:
        own = f"GPU {device}"
        if not self.traces[1:]:
            return own
        is_ranked = [other.rank for other in self.traces].count(trace.rank) == 1
        name = f"rank {trace.rank}" if is_ranked and trace.rank is not None else None
        has_others = bool((trace.activities.device != device).any())
        return f"{name or self.input_name(trace)}{f' {own}' if has_others else ''}"

    @cached_property
    def steps(self) -> list[int]:
        """Those with work on a GPU."""
        return sorted({number for part in self.parts for number in part.steps})

    @property
    def label(self) -> str:
        return "; ".join(dict.fromkeys(trace.label for trace in self.traces if trace.label))

    @property
    def unchecked(self) -> list[Unchecked]:
        found = [*self.unread, *(gap for trace in self.traces for gap in trace.unchecked)]
        for trace in self.traces:
            if not trace.activities.start.size:
                name, reason = self.input_name(trace), "It has no GPU events."
                found.append(Unchecked("input", name, reason, trace.how_to_record, str(trace.path)))
        return found

    def why_empty(self) -> str:
        trace = self.traces[0]
        if trace.unchecked:
            return f"{trace.path} has no GPU events. {trace.unchecked[0].reason}"
        return f"{trace.path} has no GPU events. {trace.how_to_record}"

    def summary(self, devices: Collection[int] = (), step: int | None = None) -> "Summary":
        if not self.parts:
            raise InputError(self.why_empty())
        known = sorted({part.device for part in self.parts})
        if unknown := [device for device in devices if device not in known]:
            there = listed(map(str, known))
            raise InputError(f"The trace has no GPU {unknown[0]}. Its own numbers are {there}.")
        parts = [part for part in self.parts if not devices or part.device in devices]
        return self.summary_of(parts, step)

    def summary_of(self, parts: Sequence[Part], step: int | None) -> "Summary":
        if step is None:
            return Summary(self, parts, None)
        if not (own := [part.steps[step] for part in parts if step in part.steps]):
            steps = sorted({number for part in parts for number in part.steps})
            there = (
                f"Its steps are {f'{steps[0]} to {steps[-1]}' if steps[1:] else steps[0]}."
                if steps
                else "It marks none: call the profiler's step() after each, with a schedule."
            )
            raise InputError(f"The trace has no GPU work in a step {step}. {there}")
        return Summary(self, own, step)


@dataclass(frozen=True, eq=False)
class Summary:
    recording: Recording
    parts: Sequence[Part]
    step: int | None

    @cached_property
    def split(self) -> Split:
        """The mean over the GPUs."""
        columns = zip(*(part.split for part in self.parts), strict=True)
        return Split(*(round(sum(column) / len(self.parts)) for column in columns))

    @cached_property
    def step_count(self) -> int:
        return max(len(part.steps) for part in self.parts)

    @cached_property
    def step_ns(self) -> float | None:
        """On the slowest GPU."""
        return max(filter(None, (part.step_ns for part in self.parts)), default=None)

    @cached_property
    def exposed_ns(self) -> Counter[str]:
        return rankings.exposed_ns(self.parts)

    @cached_property
    def gaps(self) -> list[Gaps]:
        return [Gaps(part) for part in self.parts]

    @cached_property
    def findings(self) -> list[TraceFinding]:
        return findings_of(self.gaps)

    @cached_property
    def idle_causes(self) -> list[IdleCause]:
        causes = []
        for cause in Cause:
            totals = [gaps.total(cause) for gaps in self.gaps]
            if mean := round(sum(totals) / len(totals)):
                worst = self.gaps[totals.index(max(totals))]
                named = worst.host_work[:1] if cause is Cause.HOST else []
                detail = next((name for name, ns in named if 4 * ns >= max(totals)), "")
                causes.append(IdleCause(cause, mean, worst.longest(cause), detail))
        return sorted(causes, key=lambda found: -found.idle_ns)

    @cached_property
    def kernels(self) -> list[Ranked]:
        return rankings.kernels(self.parts)

    @cached_property
    def labels(self) -> dict[str, str]:
        return rankings.kernel_labels([kernel.name for kernel in self.kernels])

    @cached_property
    def copies(self) -> list[Ranked]:
        return rankings.copies(self.parts)

    @cached_property
    def operators(self) -> list[Ranked]:
        return rankings.operators(self.parts)

    @cached_property
    def no_operator_ns(self) -> int:
        return rankings.no_operator_ns(self.parts)

    @cached_property
    def ranges(self) -> list[Ranked]:
        return rankings.ranges(self.parts)

    @cached_property
    def lines(self) -> list[Ranked]:
        return rankings.lines(self.parts)

    @cached_property
    def rated(self) -> list[rates.Rated]:
        return rates.rated(self.parts)

    @cached_property
    def datasheet(self) -> Roofline | None:
        is_one_kind = len({part.gpu.name for part in self.parts}) == 1
        return datasheet_of(self.parts[0].gpu) if is_one_kind else None

    @cached_property
    def kernel_ns(self) -> int:
        return sum(kernel.gpu_ns for kernel in self.kernels)

    @cached_property
    def activity_ns(self) -> int:
        return self.kernel_ns + sum(copy.gpu_ns for copy in self.copies)

    @cached_property
    def unchecked(self) -> list[Unchecked]:
        found = self.recording.unchecked
        for gaps in self.gaps:
            if count := len(gaps.unrecorded_graphs):
                trace = gaps.part.trace
                reason = (
                    f"It lacks the kernels of {counted(count, 'graph launch', 'graph launches')}, "
                    "so some of its idle time may be theirs. No finding counts that time."
                )
                advice = (
                    "Record with a newer PyTorch and driver, or with `gpulens profile --trace`."
                )
                name = self.recording.input_name(trace)
                found.append(Unchecked("input", name, reason, advice, str(trace.path)))
        return found

    @cached_property
    def notes(self) -> list[str]:
        kinds = (part.trace.activities.kind[part.rows] for part in self.parts)
        count = sum(int((kind == Work.GRAPH).sum()) for kind in kinds)
        whole = (
            f"{counted(count, 'graph launch', 'graph launches')} were recorded whole, and count as "
            "one kernel each. nsys --cuda-graph-trace=node records their kernels."
        )
        notes = [whole] if count else []
        for gaps in self.gaps:
            if gaps.total(Cause.UNRECORDED_GRAPH) and not gaps.unrecorded_graphs.size:
                return [*notes, _HOLES]
        return notes

    def idle_since(self, activity: Event) -> int:
        """Find when an activity's GPU last worked before it."""
        device = activity.trace.activities.device[activity.row]
        for part in self.parts:
            if part.trace is activity.trace and part.device == device:
                earlier = int(np.searchsorted(part.busy.start, activity.start))
                if earlier:
                    return min(int(part.busy.end[earlier - 1]), activity.start)
        return activity.start

    def place_of(self, event: Event) -> tuple[Part, int]:
        """Find an activity in its part. For a host event, that is its first, or else the next."""
        trace, work, row = event.trace, event.trace.activities, event.row
        if not event.is_on_gpu:
            launched = self.recording.links[trace].launched_by(row)
            later = np.searchsorted(work.start, event.start)
            row = min(int(launched[0] if launched.size else later), len(work.start) - 1)
        own = (part for part in self.parts if part.trace is trace)
        part = next((part for part in own if part.device == work.device[row]), self.parts[0])
        return part, min(int(np.searchsorted(part.rows, row)), len(part.rows) - 1)

    def longest_kernel_of(self, event: Event) -> Event | None:
        """Give the event if it is a kernel, or else the longest that it launched."""
        if event.is_on_gpu:
            return event if event.is_kernel else None
        work, rows = (
            event.trace.activities,
            self.recording.links[event.trace].launched_by(event.row),
        )
        if not (rows := rows[work.kind[rows] == Work.KERNEL]).size:
            return None
        return Event(event.trace, True, int(rows[np.argmax(work.end[rows] - work.start[rows])]))

    def complete(self) -> "Summary":
        """Work all of it out now, so that a screen's thread need not."""
        for name, member in vars(Summary).items():
            if isinstance(member, cached_property):
                getattr(self, name)
        return self


def open_recording(paths: Sequence[Path], skipped: Collection[Path] = ()) -> Recording:
    """Read files and folders. A folder's file that cannot be read is left unchecked."""
    traces: dict[Path, Trace] = {}
    errors: dict[Path, InputError] = {}
    for path in paths:
        files = traces_in(path) if os.path.isdir(path) else [path]
        files = [file for file in files if not any(map(file.is_relative_to, skipped))]
        if not files:
            raise InputError(f"{path} holds no trace.")
        for file in files:
            if any(real_path(file) in map(real_path, trace.files) for trace in traces.values()):
                continue
            try:
                traces[file] = read_trace(file)
            except InputError as error:
                if file is path:
                    raise
                errors[file] = error
    if not traces:
        raise next(iter(errors.values()))
    advice = "Move it out of the folder, or name the others."
    unread = [Unchecked("input", f.name, str(error), advice, str(f)) for f, error in errors.items()]
    return Recording(traces.values(), unread)
