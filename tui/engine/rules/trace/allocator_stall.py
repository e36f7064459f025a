"""The GPU idles while the host is in the driver's allocator."""

from collections.abc import Iterator

import numpy as np

from tui.engine.base.words import counted, listed
from tui.engine.model.trace import Event, Host, TraceFinding
from tui.engine.rules.trace.subject import NO_CALLS, is_over, on_each_gpu, place_of, time
from tui.engine.traces.idle import Cause, Gaps
from tui.engine.traces.intervals import sums_by

NAME = "allocator-stall"
_LEAST_SHARE = 0.02


def _find(gaps: Gaps) -> Iterator[TraceFinding]:
    cost, trace = gaps.total(Cause.ALLOCATOR), gaps.part.trace
    if not is_over(gaps, cost, _LEAST_SHARE):
        return
    host, rows = trace.host, gaps.allocations
    idle = gaps.within(host.start[rows], host.end[rows])
    rows, idle = rows[idle > 0], idle[idle > 0]
    names, _, totals, _ = sums_by(host.name[rows], idle)
    worst = [
        f"`{trace.names[names[group]]}`"
        for group in np.argsort(-totals)[:3].tolist()
        if totals[group] * 10 >= totals.max()
    ]
    longest = Event(trace, False, int(rows[np.argmax(idle)]))
    place = place_of(gaps.part.links, longest.row)
    yield TraceFinding(
        NAME,
        f"The GPU idles during {listed(worst)} ({counted(len(rows), 'allocator call')})",
        "These calls go to the driver, and freeing also waits for the GPU. The longest, "
        f"`{longest.name}`{place}, takes {time(longest.end - longest.start)}. During a "
        "library's first use, that includes loading it.",
        "If this is the first step, warm up before recording. Else keep shapes steady, call no "
        "empty_cache(), and try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."
        if (host.kind == Host.OPERATOR).any()
        else "Allocate once, before the loop, or take device buffers from a stream-ordered pool "
        f"({'hip' if trace.vendor == 'amd' else 'cuda'}MallocAsync).",
        cost,
        longest,
        location=place.location,
    )


TRACE_RULE = on_each_gpu(NAME, _find, NO_CALLS)
