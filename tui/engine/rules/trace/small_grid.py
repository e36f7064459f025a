"""A kernel with fewer blocks than the GPU has SMs, and nothing running beside it."""

import re
from collections.abc import Iterator

import numpy as np

from tui.engine.base.words import counted
from tui.engine.model.trace import TraceFinding
from tui.engine.rules.trace.subject import Lack, is_over, kernel, on_each_gpu, time
from tui.engine.traces.idle import Gaps
from tui.engine.traces.intervals import Intervals, sums_by, union
from tui.engine.traces.parts import Part

NAME = "small-grid"
_LEAST_SHARE = 0.02
_MOST_FILL = 0.5
_SHORTEST_NS = 10_000  # a launch that does nothing takes a few microseconds, whatever its grid
_MOST_KERNELS = 3
_MOST_MULTIPROCESSORS = 304  # the MI300X's
# These wait for other GPUs or for a clock, and are small on purpose.
_WAITING = re.compile(
    r"all_?reduce|all_?gather|all_?to_?all|cross_device|nvshmem|deep_ep|barrier|spin|sleep|wait",
    re.IGNORECASE,
)


def _find(gaps: Gaps) -> Iterator[TraceFinding]:
    part = gaps.part
    if not (count := part.multiprocessors):
        return
    sizes = np.array([*(min(shape.blocks or count, count) for shape in part.trace.shapes), count])
    fill = sizes[part.trace.activities.shape[part.rows]] / count
    is_small = part.is_compute & (fill <= _MOST_FILL) & (part.duration > _SHORTEST_NS)
    places = np.flatnonzero(is_small & ~part.named(_WAITING))
    if not places.size:
        return
    alone = part.duration[places] - _overlaps(part).within(part.start[places], part.end[places])
    gains = np.minimum(alone * (1 - fill[places]), (alone - _SHORTEST_NS).clip(min=0))
    _, counts, totals, longest = sums_by(part.name[places], gains.astype(np.int64))
    unit = "CU" if part.trace.vendor == "amd" else "SM"
    for group in np.argsort(-totals, kind="stable")[:_MOST_KERNELS].tolist():
        if is_over(gaps, int(totals[group]), _LEAST_SHARE):
            example = part.event(places[longest[group]])
            blocks = counted(example.shape.blocks or 0, "block")
            yield TraceFinding(
                NAME,
                f"{kernel(example.name)} runs {blocks} on {count} {unit}s",
                f"A block runs on one {unit}, so the others idle: nothing else was running during "
                f"{counted(int(counts[group]), 'launch', 'launches')} of up to "
                f"{time(example.end - example.start)}.",
                "Split the work over more blocks (smaller tiles, split-K, a reduction in two "
                "passes), batch several calls, or run other kernels beside it on another stream.",
                int(totals[group]),
                example,
                example.name,
            )


def _overlaps(part: Part) -> Intervals:
    """Find when two or more kernels run at once."""
    start, end = part.start[part.is_kernel], part.end[part.is_kernel]
    until = np.minimum(end[1:], np.maximum.accumulate(end)[:-1])
    return union(start[1:][until > start[1:]], until[until > start[1:]])


def _unsized_ns(gaps: Gaps) -> int:
    part = gaps.part
    # With no count of SMs, only a grid that would fill half of any GPU is known to be large.
    least = 1 if part.multiprocessors else _MOST_FILL * _MOST_MULTIPROCESSORS
    is_known = np.array([*((shape.blocks or 0) >= least for shape in part.trace.shapes), False])
    is_unsized = ~is_known[part.trace.activities.shape[part.rows]]
    return part.during(part.is_compute & is_unsized & (part.duration > _SHORTEST_NS)).total


_LACK = Lack(
    "grids or the number of SMs", "Record it with Nsight Systems or rocprofv3.", _unsized_ns
)
TRACE_RULE = on_each_gpu(NAME, _find, _LACK)
