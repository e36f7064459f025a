"""The GPU finishes its kernels faster than they are launched."""

from collections.abc import Iterator

import numpy as np

from tui.engine.base.units import percent
from tui.engine.model.trace import Host, TraceFinding
from tui.engine.rules.trace.subject import NO_CALLS, is_over, on_each_gpu, time
from tui.engine.traces.idle import Cause, Gaps

NAME = "launch-bound"
_LEAST_SHARE = 0.1
_FEWEST_GAPS = 20
_LONGEST_KERNEL_NS = 200_000  # at the median. Longer ones hide their launches


def _find(gaps: Gaps) -> Iterator[TraceFinding]:
    part, late, queued = gaps.part, gaps.shares[Cause.DISPATCH], gaps.shares[Cause.LATENCY]
    short = late + queued
    main = late if late.sum() >= queued.sum() else queued
    cost, count = int(short.sum()), int(np.count_nonzero(main))
    if count < _FEWEST_GAPS or not is_over(gaps, cost, _LEAST_SHARE):
        return
    typical = float(np.median(part.duration[gaps.next[main > 0]]))
    if typical > _LONGEST_KERNEL_NS:
        return
    if main is late:
        cause = (
            f"The host launches too slowly to keep the queue filled: {percent(late.sum() / cost)} "
            "of that time ends with work that was launched after the GPU had run dry."
        )
        if (part.trace.host.kind == Host.FRAME).any():
            cause += " Recording Python frames slows the host, so trace again without with_stack."
    else:
        cause = "Each launch leaves a gap before the next, which such short kernels do not repay."
    graphs = "HIP graph" if part.trace.vendor == "amd" else "CUDA graph"
    in_torch = ' (torch.compile with mode="reduce-overhead" does both)'
    has_operators = (part.trace.host.kind == Host.OPERATOR).any()
    yield TraceFinding(
        NAME,
        f"Launch-bound: {count:,} gaps of typically {time(np.median(main[main > 0]).item())}, "
        f"between launches that run for {time(typical)}",
        cause,
        f"Replay the step as a {graphs}, or fuse small kernels{in_torch if has_operators else ''}. "
        "A larger batch gives each launch more work.",
        cost,
        part.event(gaps.next[np.argmax(short)]),
    )


TRACE_RULE = on_each_gpu(NAME, _find, NO_CALLS)
