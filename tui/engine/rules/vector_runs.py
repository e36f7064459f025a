"""Runs of adjacent accesses by one thread, which an aligned vector could replace."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from math import prod
from typing import NamedTuple

from tui.engine.dataflow.polynomials import Term, split_constant
from tui.engine.dataflow.program import MemoryAccess
from tui.engine.dataflow.values import Value
from tui.engine.rules.subject import Subject

WIDTHS = (16, 8, 4, 2)
TYPES = {16: "float4, int4 or double2", 8: "float2 or int2", 4: "half2 or uchar4", 2: "uchar2"}


class Run(NamedTuple):
    places: list[MemoryAccess]
    width: int
    assumed: frozenset[Value]  # run-time values that must be multiples of the run's length
    lead: MemoryAccess  # the first in the source, of all the runs that differ only in their offset


def vector_runs(subject: Subject) -> Iterator[Run]:
    program = subject.program
    # Accesses can be vectorized when they always run together and differ by a constant alone.
    together: dict[Hashable, list[MemoryAccess]] = defaultdict(list)
    for place in program.accesses:
        access = place.access
        is_plain = access.is_plain("load", "global") or access.is_plain("store", "global")
        is_narrow = access.size in (1, 2, 4, 8) and not access.is_volatile
        if is_plain and is_narrow and not program.is_library(place.index):
            guard = program.values.guard(place.index)
            together[program.block_at(place.index), guard, access.verb, access.size].append(place)
    for places in together.values():
        rows: dict[frozenset[tuple[Term, int]], dict[int, MemoryAccess]] = defaultdict(dict)
        for place in places if len(places) > 1 else ():
            terms, constant = split_constant(program.polynomials.of(place.address))
            rows[terms].setdefault(constant, place)
        for terms, row in rows.items():
            if len(row) > 1:
                runs = list(_runs_in_row(subject, terms, row))
                leads = sorted(
                    (run.lead for run in runs), key=lambda lead: subject.location(lead.index) or ()
                )
                yield from (run._replace(lead=leads[0]) for run in runs)


def _runs_in_row(
    subject: Subject, terms: frozenset[tuple[Term, int]], row: dict[int, MemoryAccess]
) -> Iterator[Run]:
    sample = next(iter(row.values()))
    size = sample.access.size
    for width in WIDTHS:
        assumed = _alignment_needs(subject, terms, sample, width) if width > size else None
        for start in sorted(row) if assumed is not None else ():
            offsets = range(start, start + width, size)
            if assumed is not None and start % width == 0 and all(each in row for each in offsets):
                places = [row.pop(each) for each in offsets]
                places.sort(key=lambda place: subject.location(place.index) or ())
                yield Run(places, width, assumed, places[0])


def _alignment_needs(
    subject: Subject, terms: frozenset[tuple[Term, int]], place: MemoryAccess, width: int
) -> frozenset[Value] | None:
    """Return None if some thread is misaligned whatever the arguments, as in a stencil."""
    program, assumed = subject.program, set()
    for term, coefficient in terms:
        if len(term) == 1 and term[0] in program.bases(place):
            continue
        known = coefficient * prod(program.threads.of(value).alignment for value in term)
        if known % width:
            pitches = [value for value in term if subject.buffers.is_argument(value)]
            if not pitches:
                return None
            assumed.add(pitches[-1])
    return frozenset(assumed)
