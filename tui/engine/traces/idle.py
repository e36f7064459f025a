"""Why a GPU was idle: each gap's time, shared out among its causes."""

import re
from collections import Counter
from enum import Enum
from functools import cached_property

import numpy as np

from tui.engine.model.trace import NONE, Event, Host, Ints, Mask
from tui.engine.traces.intervals import Intervals, union
from tui.engine.traces.links import at, spelled_frame
from tui.engine.traces.parts import Part

PAGEABLE = re.compile(r"^Memcpy .*Pageable")
GRAPH_LAUNCH = re.compile(r"^(?:cuda|cu|hip)GraphLaunch")
_ALLOCATION = re.compile(
    r"^(?:cuda|hip)(?:Ext)?(?:Malloc|Free|Host(?:Alloc|Malloc|Free|Register|Unregister))"
    r"|^(?:cu|hip)Mem(?:Alloc|Free|HostAlloc|HostRegister|Create|Release|Map|Unmap|SetAccess)"
)
_WAIT = re.compile(
    r"^(?:cuda|cu|hip)(?:(?:Device|Stream|Event|Ctx|Thread)Synchronize"
    r"|Memcpy(?!\w*Async)(?!\w*DtoD))"
)
_TO_PAGEABLE = re.compile(r"^Memcpy .*-> Pageable")
_LOADER = re.compile(r"DataLoader")
_LONGEST_DISPATCH_NS = 1_000_000  # beyond it, the host was doing something else
_LONGEST_LATENCY_NS = 100_000  # between two activities that are both queued
_LEAST_BLOCKED_NS = 2_000
LEAST_STAGED_BYTES = 64 << 10  # a smaller copy goes with its command, pinned or not
_MOST_NAMED = 100  # long gaps


class Cause(Enum):
    """Each ends the sentence "The GPU was idle ..."."""

    DISPATCH = "waiting for the host's next launch"
    SYNC = "after the host synchronized"
    ALLOCATOR = "while the host allocated or freed memory"
    STAGING = "while the host staged pageable copies"
    LOADER = "waiting for the data loader"
    HOST = "during other work on the host"
    LATENCY = "between short launches"
    DEPENDENCY = "with work queued, behind an event or another process"
    GRAPH = "in and before graphs"
    UNRECORDED_GRAPH = "or ran kernels of graphs that the trace lacks"
    UNKNOWN = "before work with no recorded launch"


class Gaps:
    """The arrays here have a value for each gap."""

    def __init__(self, part: Part) -> None:
        self.part, self._links, self._host = part, part.links, part.trace.host
        self.start, self.end = part.busy.end[:-1], part.busy.start[1:]
        self.next = np.searchsorted(part.start, self.end)  # the activity that ends it
        self.call = part.call[self.next]
        self._rest = self.end - self.start
        self.shares: dict[Cause, Ints] = {}
        self.wait = np.full(len(self.start), NONE)  # the call that drained the queue before it
        self._share_out()

    def total(self, cause: Cause) -> int:
        return int(self.shares[cause].sum())

    def within(self, start: Ints, end: Ints) -> Ints:
        return Intervals(self.start, self.end).within(start, end)

    def _take(self, cause: Cause, amounts: Ints) -> None:
        taken = np.minimum(amounts, self._rest)
        self.shares[cause], self._rest = self.shares.get(cause, 0) + taken, self._rest - taken

    def _take_all(self, cause: Cause, chosen: Mask) -> None:
        self._take(cause, np.where(chosen, self._rest, 0))

    def _share_out(self) -> None:
        host, length, is_known = self._host, self.end - self.start, self.call != NONE
        launched = np.minimum(at(host.end, self.call), self.end)
        is_late = is_known & (launched > self.start)
        late_until = np.where(is_late, launched, self.start)
        self._take_all(Cause.UNRECORDED_GRAPH, self._may_hold_a_graph())
        # What is launched late may then still have to wait.
        queued = np.where(is_known, self.end - late_until, 0)
        queued = np.where(queued > _LONGEST_LATENCY_NS, queued, 0)
        graphs = self._events(GRAPH_LAUNCH, Host.CALL)
        is_graph = np.isin(self.call, graphs)
        self._take(
            Cause.UNRECORDED_GRAPH, np.where(self._may_hold_nodes(graphs, queued), queued, 0)
        )
        self._take(Cause.DEPENDENCY, queued)
        for cause, rows in (
            (Cause.ALLOCATOR, self.allocations),
            (Cause.STAGING, self._staging),
            (Cause.LOADER, self._events(_LOADER, Host.RANGE, Host.OPERATOR)),
        ):
            self._take(cause, self._during(rows).within(self.start, late_until))
        is_first = self._take_waits(is_late)
        ahead = np.where(is_late, np.maximum(at(host.start, self.call) - self.start, 0), 0)
        self._take_all(Cause.HOST, is_late & (is_first | (ahead > _LONGEST_DISPATCH_NS)))
        self._take_all(Cause.GRAPH, is_graph)
        self._take_all(Cause.DISPATCH, is_late & (self._rest <= 2 * _LONGEST_DISPATCH_NS))
        self._take_all(Cause.HOST, is_late)  # the launch itself was slow, as when it loads code
        self._take_all(Cause.LATENCY, length <= _LONGEST_LATENCY_NS)
        self._take(Cause.UNKNOWN, self._rest)

    def _events(self, pattern: re.Pattern[str], *kinds: Host) -> Ints:
        """Find events by name, on the threads that launch this GPU's work."""
        groups = (self._links.groups.get((t, k)) for t in self.part.threads.tolist() for k in kinds)
        marks = self._links.named(pattern)
        found = (g.start + np.flatnonzero(marks[self._host.name[g]]) for g in groups if g)
        return np.asarray(np.concatenate([np.empty(0, int), *found]))

    def _during(self, rows: Ints) -> Intervals:
        return union(self._host.start[rows], self._host.end[rows])

    @cached_property
    def allocations(self) -> Ints:
        return self._events(_ALLOCATION, Host.CALL)

    @cached_property
    def is_staged(self) -> Mask:
        """Of each activity."""
        size = self.part.trace.activities.bytes[self.part.rows]
        return self.part.named(PAGEABLE) & (size >= LEAST_STAGED_BYTES)

    @property
    def _staging(self) -> Ints:
        return self.part.call.compress(self.is_staged & (self.part.call != NONE))

    @cached_property
    def waits(self) -> Ints:
        """The calls that return only when the GPU has caught up, by their end."""
        part = self.part
        copies = part.call[part.named(_TO_PAGEABLE) & (part.call != NONE)]
        rows = np.union1d(self._events(_WAIT, Host.CALL), copies)
        host = self._host
        rows = rows[(host.end[rows] > part.start[0]) & (host.end[rows] < part.start[-1])]
        return np.asarray(rows[np.argsort(host.end[rows], kind="stable")])

    def _take_waits(self, is_late: Mask) -> Mask:
        """Charge a wait with the idle time that follows it, up to the time that it blocked.

        Without it, the host would have been that far ahead. Return which gaps follow one directly.
        """
        host, waits = self._host, self.waits
        blocked = self.part.kernels.within(host.start[waits], host.end[waits])
        waits, blocked = (column[blocked >= _LEAST_BLOCKED_NS] for column in (waits, blocked))
        last = np.searchsorted(host.end[waits], at(host.start, self.call), "right") - 1
        places = np.flatnonzero(is_late & (last >= 0))
        places = places[np.argsort(last[places], kind="stable")]
        wait, rest = last[places], self._rest[places]
        earlier = np.cumsum(rest) - rest
        firsts = np.searchsorted(wait, wait)
        amounts = np.zeros_like(self._rest)
        amounts[places] = np.maximum(blocked[wait] - (earlier - earlier[firsts]), 0)
        self.wait[places] = waits[wait]
        self._take(Cause.SYNC, amounts)
        is_first = np.zeros(len(amounts), bool)
        is_first[places[firsts]] = True
        return is_first

    @cached_property
    def unrecorded_graphs(self) -> Ints:
        """Launches of graphs that have no activity: some profilers and drivers record none."""
        host, part = self._host, self.part
        rows = self._events(GRAPH_LAUNCH, Host.CALL)
        rows = rows[~np.isin(rows, part.trace.activities.call)]
        # Kernels with no call may be theirs.
        unclaimed = part.start[part.is_kernel & (part.call == NONE)].max(initial=-1)
        start, end = host.start[rows], host.end[rows]
        return rows.compress(
            (start > unclaimed) & (end >= part.start[0]) & (start <= part.start[-1])
        )

    def _may_hold_a_graph(self) -> Mask:
        """A graph runs in the first gap that ends with work which was launched after it."""
        found = np.zeros(len(self.start), bool)
        if self.unrecorded_graphs.size and found.size:
            launched = np.where(self.call == NONE, self.end, self._host.start[self.call])
            times = self._host.start[self.unrecorded_graphs]
            places = np.searchsorted(np.maximum.accumulate(launched), times)
            found[places[places < len(found)]] = True
        return found

    def _may_hold_nodes(self, graphs: Ints, queued: Ints) -> Mask:
        """Some drivers record only a few of a graph's nodes, which leaves long holes inside it.

        Once there is such a hole, the missing nodes may also be a graph's first or last.
        """
        before = self.part.call[self.next - 1]
        follows, precedes = np.isin(before, graphs), np.isin(self.call, graphs)
        has_holes = (follows & (before == self.call) & (queued > _LONGEST_DISPATCH_NS)).any()
        return np.asarray((follows | precedes) & has_holes)

    def longest(self, cause: Cause) -> Event:
        """Give the activity that ends a cause's longest gap."""
        return self.part.event(self.next[np.argmax(self.shares[cause])])

    @cached_property
    def host_work(self) -> list[tuple[str, int]]:
        """Name what the launching thread was in during the longest gaps, the costliest first."""
        shares, host = self.shares[Cause.HOST], self._host
        places = np.argsort(-shares, kind="stable")[: min(_MOST_NAMED, np.count_nonzero(shares))]
        start, end = self.start[places], self.end[places]

        def covers_little(rows: Ints, own: Ints) -> Mask:
            covered = np.minimum(host.end[rows], end[own]) - np.maximum(
                host.start[rows], start[own]
            )
            return np.asarray(2 * covered < end[own] - start[own])

        found = np.full(len(places), NONE)
        for kind in (Host.OPERATOR, Host.CALL, Host.FRAME, Host.RANGE):
            inner = self._links.innermost(kind, host.thread[self.call[places]], (start + end) // 2)
            found = np.where(found == NONE, self._links.climb(inner, covers_little), found)
        totals = Counter[str]()
        for row, share in zip(found.tolist(), shares[places].tolist(), strict=True):
            if row != NONE:
                totals[spelled_frame(Event(self.part.trace, False, row).name)] += share
        return totals.most_common()
