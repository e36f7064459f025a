"""One GPU's part of a trace, and the split of its time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.gpu.table import Device
from tui.engine.gpu.vendors import any_device
from tui.engine.model.trace import NONE, Event, Gpu, Ints, Mask, Trace, Work
from tui.engine.traces.intervals import Intervals, union
from tui.engine.traces.links import Links

COMMUNICATION = re.compile("[nr]ccl", re.IGNORECASE)


class Split(NamedTuple):
    """Its names are the JSON's."""

    span_ns: int
    busy_ns: int
    idle_ns: int
    compute_ns: int
    exposed_communication_ns: int
    exposed_copy_ns: int
    launches: int


@dataclass(frozen=True, eq=False)
class Part:
    """Some activities of one GPU, by their start. The arrays here have a value for each."""

    links: Links
    device: int
    rows: Ints
    label: str = ""  # tells it from the others that are open

    @property
    def trace(self) -> Trace:
        return self.links.trace

    @property
    def gpu(self) -> Gpu:
        return self.trace.gpus.get(self.device, Gpu())

    @cached_property
    def known_device(self) -> Device | None:
        """Its row in the table of GPUs."""
        try:
            return any_device(self.gpu.name) if self.gpu.name else None
        except InputError:
            return None

    @property
    def multiprocessors(self) -> int | None:
        known = self.known_device
        return self.gpu.multiprocessors or (known.multiprocessors if known else None)

    @cached_property
    def start(self) -> Ints:
        return self.trace.activities.start[self.rows]

    @cached_property
    def end(self) -> Ints:
        return self.trace.activities.end[self.rows]

    @cached_property
    def duration(self) -> Ints:
        return self.end - self.start

    @cached_property
    def name(self) -> Ints:
        return self.trace.activities.name[self.rows]

    @cached_property
    def call(self) -> Ints:
        return self.trace.activities.call[self.rows]

    @cached_property
    def is_kernel(self) -> Mask:
        """A graph that was recorded as a whole counts as one."""
        return self.trace.activities.kind[self.rows] <= Work.GRAPH

    @cached_property
    def is_communication(self) -> Mask:
        return self.is_kernel & self.named(COMMUNICATION)

    @cached_property
    def is_compute(self) -> Mask:
        return self.is_kernel & ~self.is_communication

    def named(self, pattern: re.Pattern[str]) -> Mask:
        return self.links.named(pattern)[self.name]

    def during(self, chosen: Mask) -> Intervals:
        return union(self.start[chosen], self.end[chosen])

    @cached_property
    def busy(self) -> Intervals:
        return union(self.start, self.end)

    @cached_property
    def kernels(self) -> Intervals:
        return self.during(self.is_kernel)

    @cached_property
    def compute(self) -> Intervals:
        return self.during(self.is_compute)

    @cached_property
    def split(self) -> Split:
        span = int(self.busy.end[-1] - self.busy.start[0])
        busy, kernels, compute = self.busy.total, self.kernels.total, self.compute.total
        count = int(self.is_kernel.sum())
        return Split(span, busy, span - busy, compute, kernels - compute, busy - kernels, count)

    @cached_property
    def threads(self) -> Ints:
        """Those that launch its work."""
        return np.unique(self.trace.host.thread[self.call[self.call != NONE]])

    def event(self, place: int | np.integer) -> Event:
        return Event(self.trace, True, int(self.rows[place]))

    @cached_property
    def steps(self) -> dict[int, "Part"]:
        step = self.links.step[self.rows]
        return {
            number: Part(self.links, self.device, self.rows[places], self.label)
            for number, places in places_by(step)
            if number != NONE
        }

    @cached_property
    def step_ns(self) -> float | None:
        """The median time from one step's end to the next's, as their spans may overlap."""
        most = max((len(step.rows) for step in self.steps.values()), default=0)
        # Recording often starts or stops inside a step.
        whole = {number: step for number, step in self.steps.items() if 2 * len(step.rows) >= most}
        ends = {number: int(step.end.max()) for number, step in whole.items()}
        periods = [end - ends[n - 1] for n, end in ends.items() if end > ends.get(n - 1, end)]
        lengths = periods or [step._alone_ns(self.links.steps[n]) for n, step in whole.items()]
        return median(lengths) if lengths else None

    def _alone_ns(self, on_host: Event) -> int:
        """Time a step from when both the host and the GPU are free for it, until both are done."""
        work, earlier = self.trace.activities, slice(int(self.rows[0]))
        free = int(work.end[earlier][work.device[earlier] == self.device].max(initial=0))
        start = min(max(on_host.start, free), int(self.start[0]))
        return max(on_host.end, int(self.end.max())) - start

    @cached_property
    def exposed(self) -> Ints:
        """Each one's part of its kind's time in the split. Of two at once, the earlier has it."""
        found = np.zeros(len(self.rows), np.int64)
        for chosen, over in (
            (self.is_compute, None),
            (self.is_communication, self.compute),
            (~self.is_kernel, self.kernels),
        ):
            start, end = self.start[chosen], self.end[chosen]
            start[1:] = np.clip(np.maximum.accumulate(end)[:-1], start[1:], end[1:])
            found[chosen] = end - start - (over.within(start, end) if over else 0)
        return found

    @cached_property
    def _reach(self) -> Ints:
        return np.maximum.accumulate(self.end)

    def between(self, start: int, end: int) -> "Part":
        """Keep the activities that run at some time in between."""
        near = slice(np.searchsorted(self._reach, start), np.searchsorted(self.start, end))
        return Part(self.links, self.device, self.rows[near][self.end[near] >= start], self.label)

    def outside(self, chosen: Mask, others: Intervals) -> int:
        """Measure the time in which a chosen activity runs and none of the others does."""
        own = self.during(chosen)
        return own.total - int(others.within(own.start, own.end).sum())


def places_by(keys: Ints) -> Iterator[tuple[int, Ints]]:
    order = np.argsort(keys, kind="stable")
    distinct, firsts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, firsts[1:]), strict=False)
