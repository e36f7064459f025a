"""Finds the padding or swizzle that removes a bank conflict, by trying each on its array."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import lcm
from typing import NamedTuple

from tui.engine.access_model.costs import BANK
from tui.engine.access_model.layouts import ALL_BANKS, Array, Layout, Padding, paddings, swizzles
from tui.engine.access_model.requests import Requests
from tui.engine.cpp.shared_arrays import widest_cast
from tui.engine.cpp.sources import text_of
from tui.engine.interpreter.words import DATA, UNSURE
from tui.engine.model.operation import Trait
from tui.engine.rules import source_text
from tui.engine.rules.costly import CostlyAccess
from tui.engine.rules.declared_arrays import DeclaredArray, constants_at, declared_array
from tui.engine.rules.subject import Subject

_STATIC_LIMIT, _LDS_LIMIT = 48 << 10, 64 << 10  # bytes of shared memory
_ALL_SHARED = 1 << 18  # an address beyond this has an unknown offset in it
_MATRIX_ROW = 16  # bytes, which the pitch of a tensor core's operand must be a multiple of
_FACTOR = re.compile(r"(?<=\*)\s*(\w+|\([^()]*\))|(\w+|\([^()]*\))\s*(?=\*)")


class Found(NamedTuple):
    layout: Layout
    cost: float
    name: str | None
    declared: DeclaredArray | None
    pitch: str | None  # the factor of a flat index that is its row's length, as written


class LayoutSearch:
    def __init__(self, subject: Subject, conflicts: Sequence[CostlyAccess]) -> None:
        self._subject = subject
        self._conflicting = [place.index for conflict in conflicts for place in conflict.places]
        places = (place for place in subject.program.accesses if place.access.space == "shared")
        self._sizes = {place.index: place.access.size for place in places}
        self._arrays: dict[frozenset[int], Array] = {}

    @cached_property
    def is_fixed_by_hardware(self) -> bool:
        """Asynchronous matrix instructions read shared memory through layouts of their own."""
        return bool(self._subject.program.having(Trait.ASYNC_MATRIX))

    @cached_property
    def _known(self) -> dict[int, Requests]:
        return {
            index: requests
            for (index, space), requests in self._subject.requests(self._sizes).items()
            if space == "shared" and not requests.why_unknown and len(requests.rows)
            if not any(visit.base.spread & (DATA | UNSURE) for visit in requests.visits)
        }

    @cached_property
    def _spans(self) -> dict[int, tuple[int, int]]:
        return {
            index: (int(lanes.min()), int(lanes.max()) + self._sizes[index])
            for index, requests in self._known.items()
            for lanes in [requests.rows[requests.rows >= 0]]
        }

    @cached_property
    def _names(self) -> dict[int, set[str]]:
        """The shared arrays that each access's line mentions."""
        subject = self._subject
        return {
            index: source_text.shared_arrays(source) & source_text.names_in(text)
            if (source := subject.source(index)) and (text := subject.source_text(index))
            else set()
            for index in self._sizes
        }

    def best_for(self, conflict: CostlyAccess) -> Found | None:
        index = conflict.places[0].index
        if self.is_fixed_by_hardware or index not in self._known:
            return None
        name = conflict.subscript.name if conflict.subscript else None
        declared = declared_array(self._subject, index, name) if name else None
        members = self._members(index, name if declared else None)
        if members not in self._arrays:
            self._arrays[members] = Array({member: self._known[member] for member in members})
        array, pitches = self._arrays[members], self._pitches(conflict, declared)
        granule = self._granule(members, index, name if declared else None, declared)
        candidates = [
            layout
            for layout in _candidates(declared, list(pitches), granule, array.size)
            if self._fits(layout, array, declared)
        ]
        if (best := array.best(index, self._conflicting, candidates)) is None:
            return None
        pitch = pitches.get(best.layout.row) if isinstance(best.layout, Padding) else None
        return Found(best.layout, best.cost, name, declared, pitch)

    def _members(self, index: int, name: str | None) -> frozenset[int]:
        """Gather the accesses whose lines name only this array, and all that overlap with them."""
        spans = self._spans
        left = {other for other in spans if self._may_be_in(other, name)} - {index}
        is_placed = spans[index][1] < _ALL_SHARED
        named = {
            other
            for other in left
            if self._names[other] == {name} and is_placed and spans[other][1] < _ALL_SHARED
        }
        members, fresh = set[int](), {index, *named}
        while fresh:
            members |= fresh
            start, end = min(spans[at][0] for at in members), max(spans[at][1] for at in members)
            fresh = {at for at in left - members if spans[at][0] < end and spans[at][1] > start}
        return frozenset(members)

    def _may_be_in(self, index: int, name: str | None) -> bool:
        return name is None or not self._names[index] or name in self._names[index]

    def _granule(
        self, members: frozenset[int], index: int, name: str | None, declared: DeclaredArray | None
    ) -> int:
        """Find the widest access that is, or may be, to the array."""
        subject, program = self._subject, self._subject.program
        sizes = [
            size
            for other, size in self._sizes.items()
            if other in members
            or (self._may_be_in(other, name) and not 0 < self._end(other) < _ALL_SHARED)
        ]
        if declared and name and (source := subject.source(index)):
            sizes += [declared.element or 0, widest_cast(text_of(source), name)]
        if any(instruction.operation.unit == "tensor" for instruction in program.instructions):
            sizes.append(_MATRIX_ROW)
        return lcm(BANK, *filter(None, sizes))

    def _end(self, index: int) -> int:
        return self._spans.get(index, (0, 0))[1]

    def _pitches(self, conflict: CostlyAccess, declared: DeclaredArray | None) -> dict[int, str]:
        """Find the constant factors of a flat index, in bytes, as `BK` in `row * BK + col`."""
        if not (conflict.subscript and declared and declared.element and declared.rank == 1):
            return {}
        constants = constants_at(self._subject, conflict.places[0].index)
        factors = map("".join, _FACTOR.findall(conflict.subscript.indices[-1]))
        sizes = {(constants.value(factor) or 0) * declared.element: factor for factor in factors}
        return {size: sizes[size] for size in sorted(sizes, reverse=True) if size >= 8 * BANK}

    def _fits(self, layout: Layout, array: Array, declared: DeclaredArray | None) -> bool:
        if not isinstance(layout, Padding) or (declared and declared.is_dynamic):
            return True
        limit = _LDS_LIMIT if self._subject.is_amd else _STATIC_LIMIT
        used = self._subject.kernel.resources.shared_bytes or 0
        return used + -(-array.size // layout.row) * layout.size <= limit


def _candidates(
    declared: DeclaredArray | None, pitches: Sequence[int], granule: int, size: int
) -> Iterator[Layout]:
    """List them from the easiest to write. Without rows, any power of two can stand for one."""
    if declared and declared.row:
        rows, periods = [declared.row], []
    else:
        rows = list(pitches)
        periods = [ALL_BANKS << power for power in range(8) if ALL_BANKS << power < size]
        periods = [period for period in periods if period % granule == 0]
    for row in rows:
        if row % granule == 0:  # or a vector lies across two rows
            yield from paddings(row, granule)
    for period in periods:
        yield from (layout for layout in paddings(period, granule) if layout.size.bit_count() == 1)
    if granule.bit_count() == 1:
        for row in rows if declared and declared.row else periods:
            yield from swizzles(row, granule)
