"""A thread's other global accesses that fall near one of them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cache, cached_property

from tui.engine.access_model.patterns import distance
from tui.engine.dataflow.polynomials import split_constant
from tui.engine.dataflow.program import MemoryAccess
from tui.engine.rules.subject import Subject

_NEAREST = 32  # accesses each way whose sample addresses are compared


class Neighbours:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._program = subject, subject.program
        self._lanes = cache(self._sample_lanes)

    def bytes_near(self, place: MemoryAccess, reach: int) -> set[int]:
        """List the bytes, from this access's first, of those alike that start within reach."""
        terms, constant = split_constant(self._program.polynomials.of(place.address))
        sizes = self._by_terms[self._kind(place), terms]
        near = [(offset, sizes.get(constant + offset, 0)) for offset in range(1 - reach, reach)]
        near += [(offset, size) for offset, size in self._sampled(place) if abs(offset) < reach]
        return {offset + byte for offset, size in near for byte in range(size)}

    def _kind(self, place: MemoryAccess) -> Hashable:
        return place.access.space, place.access.verb, self._program.loop_at(place.index)

    @cached_property
    def _by_terms(self) -> dict[Hashable, dict[int, int]]:
        """The size at each constant offset from the same terms."""
        found: dict[Hashable, dict[int, int]] = defaultdict(dict)
        for place in self._in_global:
            for address in self._program.polynomials.alternatives(place.address):
                terms, constant = split_constant(address)
                sizes = found[self._kind(place), terms]
                sizes[constant] = max(sizes.get(constant, 0), place.access.size)
        return found

    @cached_property
    def _in_global(self) -> list[MemoryAccess]:
        return [place for place in self._program.accesses if place.access.space == "global"]

    @cached_property
    def _by_buffer(self) -> dict[Hashable, list[MemoryAccess]]:
        found: dict[Hashable, list[MemoryAccess]] = defaultdict(list)
        for place in self._in_global:
            for buffer in self._subject.buffers.of(place):
                found[self._kind(place), buffer].append(place)
        return found

    def _sampled(self, place: MemoryAccess) -> Iterator[tuple[int, int]]:
        """A widened or masked index hides a distance in the code, but not in sample addresses."""
        for buffer in self._subject.buffers.of(place):
            alike = self._by_buffer[self._kind(place), buffer]
            at = bisect_left(alike, place.index, key=lambda other: other.index)
            for other in alike[max(at - _NEAREST, 0) : at + _NEAREST + 1]:
                pairs = zip(self._lanes(place.index), self._lanes(other.index), strict=False)
                offsets = {distance(a, b) for a, b in pairs if a is not None and b is not None}
                if len(offsets) == 1:
                    yield offsets.pop(), other.access.size

    def _sample_lanes(self, index: int) -> list[int | None]:
        prediction = self._subject.predictions.get((index, "global"))
        return prediction.worst.lanes if prediction and prediction.worst else []
