"""The host waits for the GPU, which then waits for the host."""

from collections.abc import Iterator

import numpy as np

from tui.engine.model.trace import NONE, Event, Host, Ints, TraceFinding
from tui.engine.rules.trace import launch_bound
from tui.engine.rules.trace.subject import NO_CALLS, Place, is_over, on_each_gpu, place_of, time
from tui.engine.traces.idle import Cause, Gaps
from tui.engine.traces.intervals import sums_by
from tui.engine.traces.links import at

NAME = "host-sync"
_LEAST_SHARE = 0.01
_MOST_PLACES = 5
_READS = ("aten::item", "aten::_local_scalar_dense", "aten::is_nonzero", "aten::equal")
_SIZED_BY_DATA = ("nonzero", "masked_select", "unique", "index", "repeat_interleave", "where")


def _find(gaps: Gaps) -> Iterator[TraceFinding]:
    waits, links, trace = gaps.waits, gaps.part.links, gaps.part.trace
    if not waits.size:
        return
    charged, _, amounts, _ = sums_by(gaps.wait, gaps.shares[Cause.SYNC])
    by_row = np.sort(waits)
    costs = np.zeros(len(waits), np.int64)
    costs[np.searchsorted(by_row, charged[charged != NONE])] = amounts[charged != NONE]
    operator = links.around(Host.OPERATOR, by_row)
    _, _, totals, firsts = sums_by(keys := _places(gaps, by_row, operator), costs)
    # A graph cannot be captured across a wait, however little it costs.
    wants_graph = any(True for _ in launch_bound.TRACE_RULE.find([gaps]))
    for group in np.argsort(-totals, kind="stable")[:_MOST_PLACES].tolist():
        cost, first = int(totals[group]), int(firsts[group])
        call = Event(trace, False, int(by_row[first]))
        place, is_costly = place_of(links, call.row), is_over(gaps, cost, _LEAST_SHARE)
        if not (is_costly or (wants_graph and place.operator in _READS)):
            continue
        own = keys == keys[first]
        if not is_costly:
            host = trace.host
            cost += int(gaps.within(host.start[by_row[own]], host.end[by_row[own]]).sum())
        # One operator may wait twice, in its copy and after it.
        count = len(np.unique(np.where(operator == NONE, -by_row, operator)[own]))
        yield TraceFinding(
            NAME,
            f"The host waits for the GPU {'once' if count == 1 else f'{count:,} times'}"
            f"{str(place) or f' in `{call.name}`'}",
            f"`{call.name}` returns only when the queue is empty. The host loses its lead, and "
            f"the GPU idles for {time(cost)} until new work arrives."
            if is_costly
            else "It costs little while the GPU is mostly idle, but no graph can be captured "
            "across it.",
            _advice(place),
            cost,
            call,
            f"{place.operator or place.range or call.name} {place.frame}",
            place.location,
        )


def _places(gaps: Gaps, waits: Ints, operator: Ints) -> Ints:
    """Number the waits alike that come from one place in the program."""
    links, name = gaps.part.links, gaps.part.trace.host.name
    inside = np.where(operator == NONE, links.around(Host.RANGE, waits), operator)
    called = at(name, np.where(inside == NONE, waits, inside))
    return called.astype(np.int64) << 32 | (links.lines_of(waits) + 1)


def _advice(place: Place) -> str:
    operator = place.operator or ""
    if operator in _READS:
        return (
            "`.item()`, `bool()` and `print()` of a GPU tensor all wait. Keep the value on the "
            "GPU (torch.where, a running sum), or read it only every few steps."
        )
    if operator in ("aten::to", "aten::copy_", "aten::_to_copy"):
        return "Copy to or from pinned memory with non_blocking=True, and read the result later."
    if any(word in operator for word in _SIZED_BY_DATA):
        return (
            "Its result's size depends on the data. Use a mask of fixed size, as torch.where does."
        )
    return (
        "Queue the next work before waiting, wait less often, or order streams with events so "
        "that the host need not wait."
    )


TRACE_RULE = on_each_gpu(NAME, _find, NO_CALLS)
