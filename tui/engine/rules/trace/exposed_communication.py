"""Collectives that run while nothing is computed."""

import re
from collections.abc import Iterator

import numpy as np

from tui.engine.base.units import percent, rate, spelled_bytes
from tui.engine.model.trace import TraceFinding
from tui.engine.rules.trace.subject import is_over, kernel, on_each_gpu, time
from tui.engine.traces.idle import Gaps
from tui.engine.traces.intervals import sums_by

NAME = "exposed-communication"
_LEAST_SHARE = 0.05
_ADVICE = {
    "all_?reduce": "Start it sooner, beside the backward pass (DDP's bucket_cap_mb), reduce in 16 "
    "bits, or accumulate gradients under no_sync().",
    "all_?gather|reduce_?scatter": "Prefetch the next layer's parameters (FSDP's forward_prefetch "
    "and backward_prefetch), or shard within a node only.",
    "": "Start it with async_op=True, and compute something else before waiting for it.",
}


def _find(gaps: Gaps) -> Iterator[TraceFinding]:
    part = gaps.part
    cost, places = part.split.exposed_communication_ns, np.flatnonzero(part.is_communication)
    if not is_over(gaps, cost, _LEAST_SHARE):
        return
    exposed = part.duration[places] - part.compute.within(part.start[places], part.end[places])
    names, counts, totals, longest = sums_by(part.name[places], exposed)
    worst = int(np.argmax(totals))
    example, own = part.event(places[longest[worst]]), places[part.name[places] == names[worst]]
    total = part.during(part.is_communication).total
    cause = (
        f"Of {time(total)} in collectives, {percent(cost / total)} has no compute beside it. "
        f"{kernel(example.name)} has {time(totals[worst])} of that, in {counts[worst]:,} launches"
    )
    sizes = part.trace.activities.bytes[part.rows[own]]
    if sizes.all():
        size = float(sizes.sum(dtype=float))
        speed = rate(size / max(int(part.duration[own].sum()), 1), "GB/s")
        cause += f" that were given {spelled_bytes(size)}, at {speed}"
    advice = next(text for kind, text in _ADVICE.items() if re.search(kind, example.name, re.I))
    yield TraceFinding(
        NAME,
        f"Communication is not overlapped, most of all {kernel(example.name)}",
        f"{cause}. A collective's time includes its wait for the slowest rank.",
        advice,
        cost,
        example,
    )


TRACE_RULE = on_each_gpu(NAME, _find)
