"""Large copies to or from host memory that is not pinned."""

import re
from collections.abc import Iterator

import numpy as np

from tui.engine.base.units import rate, spelled_bytes
from tui.engine.base.words import counted
from tui.engine.model.trace import Host, TraceFinding
from tui.engine.rules.trace.subject import Lack, is_over, on_each_gpu, place_of
from tui.engine.traces.idle import PAGEABLE, Cause, Gaps

NAME = "pageable-copy"
_LEAST_SHARE = 0.01
_LEAST_SHARE_OF_BUSY = 0.1  # for a trace that is mostly start-up
_OF_UNKNOWN_MEMORY = re.compile(r"^Memcpy (?:HtoD|DtoH)(?!.*(?:Pageable|Pinned|Managed))")


def _find(gaps: Gaps) -> Iterator[TraceFinding]:
    part, chosen = gaps.part, gaps.is_staged
    if not chosen.any():
        return
    cost = part.outside(chosen, part.kernels) + gaps.total(Cause.STAGING)
    if not (is_over(gaps, cost, _LEAST_SHARE) or cost >= _LEAST_SHARE_OF_BUSY * part.split.busy_ns):
        return
    longest = int(np.argmax(np.where(chosen, part.duration, -1)))
    size = float(part.trace.activities.bytes[part.rows][chosen].sum(dtype=float))
    speed = rate(size / max(int(part.duration[chosen].sum()), 1), "GB/s")
    place = place_of(part.links, int(part.call[longest]))
    yield TraceFinding(
        NAME,
        f"{counted(int(chosen.sum()), 'large copy', 'large copies')} of pageable memory: "
        f"{spelled_bytes(size)} at {speed}" + (f", the longest{place}" if any(place) else ""),
        "The driver stages pageable memory through a pinned buffer, and holds the host meanwhile. "
        "Such a copy is slower, and seldom overlaps a kernel.",
        "Pin the host's tensors (DataLoader's pin_memory=True, or .pin_memory()), and copy with "
        "non_blocking=True on a stream of their own."
        if (part.trace.host.kind == Host.OPERATOR).any()
        else "Allocate the host's buffers with cudaMallocHost, or pin them with cudaHostRegister, "
        "and copy with cudaMemcpyAsync on a stream of their own.",
        cost,
        part.event(longest),
        location=place.location,
    )


def _unplaced_ns(gaps: Gaps) -> int:
    part = gaps.part
    is_unsized = part.named(PAGEABLE) & (part.trace.activities.bytes[part.rows] == 0)
    return part.outside(is_unsized | part.named(_OF_UNKNOWN_MEMORY), part.kernels)


_LACK = Lack("copies' sizes or kinds of memory", "Check that the buffers are pinned.", _unplaced_ns)
TRACE_RULE = on_each_gpu(NAME, _find, _LACK)
