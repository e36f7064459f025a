"""One rank reaches the collectives late, and the others wait for it inside them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np

from tui.engine.model.trace import Ints, TraceFinding
from tui.engine.rules.trace.subject import TraceRule, is_over, time
from tui.engine.traces.idle import Gaps
from tui.engine.traces.parts import Part, places_by

NAME = "straggler-rank"
_LEAST_SHARE = 0.03
_FEWEST_COLLECTIVES = 2
_MOST_WAITED = 0.5  # by the straggler, of what the others wait for it


def _collectives(part: Part) -> dict[str, Ints]:
    """The places of its collectives, by name and in their order."""
    places = np.flatnonzero(part.is_communication)
    return {part.trace.names[name]: places[own] for name, own in places_by(part.name[places])}


def _find(gpus: Sequence[Gaps]) -> Iterator[tuple[Gaps, TraceFinding]]:
    """Ranks are peers if they ran the same collectives equally often. No clocks are compared."""
    peers = defaultdict(list)
    for gpu in gpus:
        own = _collectives(gpu.part)
        counts = tuple((name, len(own[name])) for name in sorted(own))
        if sum(count for _, count in counts) >= _FEWEST_COLLECTIVES:
            peers[counts].append((gpu, np.concatenate([own[name] for name, _ in counts])))
    for group in peers.values():
        ranks = [gpu.part.trace.rank for gpu, _ in group]
        is_one_job = len({id(gpu.part.trace) for gpu, _ in group}) == 1 or (
            None in ranks or len(set(ranks)) == len(ranks)
        )
        if group[1:] and is_one_job:
            yield from _straggler(*zip(*group, strict=True))


def _straggler(gpus: Sequence[Gaps], places: Sequence[Ints]) -> Iterator[tuple[Gaps, TraceFinding]]:
    times = np.array([gpu.part.duration[own] for gpu, own in zip(gpus, places, strict=True)])
    late = int(np.argmin(times.sum(axis=1)))  # a collective's time includes waiting
    others = [gpu.part for number, gpu in enumerate(gpus) if number != late]
    lead = np.median(np.delete(times, late, axis=0), axis=0) - times[late]
    waited, kept_waiting = lead.clip(min=0).sum(), -lead.clip(max=0).sum()
    exposed = median(part.split.exposed_communication_ns for part in others)
    cost, part = int(min(waited - kept_waiting, exposed)), gpus[late].part
    if kept_waiting > _MOST_WAITED * waited or not is_over(gpus[late], cost, _LEAST_SHARE):
        return
    more = {
        kind: getattr(part.split, field) - median(getattr(other.split, field) for other in others)
        for kind, field in _KINDS.items()
    }
    kind = max(more, key=more.__getitem__)
    why = f" It {kind} for {time(more[kind])} longer than they do." if more[kind] > 0 else ""
    finding = TraceFinding(
        NAME,
        f"The others wait for {part.label}, which is last into {int((lead > 0).sum()):,} of "
        f"{len(lead):,} collectives",
        f"A collective ends together on all ranks, and this one's are "
        f"{time(waited - kept_waiting)} shorter in all.{why}",
        _ADVICE[kind],
        cost,
        part.event(places[late][np.argmax(lead)]),
        part.label,
    )
    yield gpus[late], finding


_KINDS = {"computes": "compute_ns", "idles": "idle_ns", "copies": "exposed_copy_ns"}
_ADVICE = {
    "computes": "Even out the ranks' work: batch sizes, sequence lengths, shards. If that is "
    "equal, check this GPU's clocks and temperature.",
    "idles": "Look at its host: its data loading, logging, checkpoints and CPU affinity.",
    "copies": "Even out the ranks' input, and check this GPU's PCIe link and NUMA node.",
}
TRACE_RULE = TraceRule(NAME, _find)
