"""Narrow loads or stores of adjacent addresses, which one wide access could replace."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from math import prod
from typing import NamedTuple

from tui.engine.base.words import listed
from tui.engine.dataflow.polynomials import Term, split_constant
from tui.engine.dataflow.program import MemoryAccess
from tui.engine.dataflow.values import Value
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_WIDTHS = (16, 8, 4, 2)
_TYPES = {16: "float4, int4 or double2", 8: "float2 or int2", 4: "half2 or uchar4", 2: "uchar2"}


class _Run(NamedTuple):
    places: list[MemoryAccess]
    width: int
    assumed: frozenset[Value]  # run-time values that must be multiples of the run's length


def check(subject: Subject) -> Iterator[Observation]:
    for verb, runs in grouped(_runs(subject), lambda run: run.places[0].access.verb).items():
        for group in subject.by_line(runs, lambda run: run.places[0].index):
            places = [place for run in group for place in run.places]
            widest = max(group, key=lambda run: run.width)
            count, size = len(widest.places), widest.places[0].access.size
            name = subject.buffers.names(places, "the pointer")
            yield Observation(
                [place.index for place in places],
                f"{count} adjacent {size}-byte {verb}s "
                f"could be one vectorized {widest.width}-byte {verb}",
                f"Each thread {verb}s {widest.width} consecutive bytes with {count} instructions. "
                "Each is a separate request that touches the same sectors again. "
                "The compiler does not vectorize them, as it cannot prove the alignment.",
                _advice(subject, widest, name),
            )


def _advice(subject: Subject, run: _Run, name: str) -> str:
    declared = [subject.buffers.declared(value) for value in run.assumed]
    labels = sorted({each.label if each else "the stride" for each in declared})
    multiple = f", and {listed(labels)} a multiple of {len(run.places)}" if labels else ""
    if subject.is_generated:
        return "Tell the compiler what is aligned, with tl.multiple_of and tl.max_contiguous."
    return (
        f"Use a vector type ({_TYPES[run.width]}). "
        f"That needs {name} aligned to {run.width} bytes, as cudaMalloc returns it{multiple}."
    )


def _runs(subject: Subject) -> Iterator[_Run]:
    program = subject.program
    # Accesses can be vectorized when they always run together and differ by a constant alone.
    together: dict[Hashable, list[MemoryAccess]] = defaultdict(list)
    for place in program.accesses:
        access = place.access
        is_plain = access.is_plain("load", "global") or access.is_plain("store", "global")
        is_narrow = access.size < _WIDTHS[0] and not access.is_volatile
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
                yield from _runs_in_row(subject, terms, row)


def _runs_in_row(
    subject: Subject, terms: frozenset[tuple[Term, int]], row: dict[int, MemoryAccess]
) -> Iterator[_Run]:
    sample = next(iter(row.values()))
    size = sample.access.size
    for width in _WIDTHS:
        assumed = _alignment_needs(subject, terms, sample, width) if width > size else None
        for start in sorted(row) if assumed is not None else ():
            offsets = range(start, start + width, size)
            if assumed is not None and start % width == 0 and all(each in row for each in offsets):
                places = [row.pop(each) for each in offsets]
                places.sort(key=lambda place: subject.location(place.index) or ())
                yield _Run(places, width, assumed)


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


RULE = Rule("scalar-access", check)
