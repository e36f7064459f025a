"""An access whose address is no multiple of its size, which faults."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tui.engine.access_model.costs import BANK
from tui.engine.access_model.requests import requests_at, rows_of
from tui.engine.dataflow.conditions import conditions_at, implied
from tui.engine.dataflow.expressions import Compare
from tui.engine.dataflow.polynomials import Term, is_loop_count
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.dataflow.values import Origin
from tui.engine.dataflow.variation import THREADS
from tui.engine.interpreter.samples import Samples
from tui.engine.interpreter.walk import Visit
from tui.engine.interpreter.words import BLOCK
from tui.engine.model import Dim3
from tui.engine.rules.subject import BLOCK_SHAPE, Observation, Rule, Subject


class _Fault(NamedTuple):
    past: int  # bytes past a multiple of the size
    is_always: bool  # so that another pointer would align it


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    low_bits: dict[int, int] = {}  # by the identity of the addresses, which unrolled copies share
    suspects = [
        place
        for place in program.accesses
        if _may_be_misaligned(subject, place, low_bits)
        and not _is_checked_first(program, place)
        # A profiled launch that ran it would have faulted, and left no profile.
        and not _has_run(subject, place)
    ]
    faults = _faults(subject, suspects, subject.block.shape)
    others = [_faults(subject, list(faults), shape) for shape in subject.block.others]
    for places in subject.by_line(faults, lambda place: place.index):
        access, fault = places[0].access, faults[places[0]]
        is_global, size = access.space == "global", access.size
        name = subject.buffers.names(places, "its pointer") if is_global else "shared memory"
        premise = f", if {name} is aligned as cudaMalloc returns it"
        yield Observation(
            [place.index for place in places],
            f"Misaligned {size}-byte {access.verb} in {name}: the kernel will fault",
            f"An address here is {fault.past} bytes past a multiple of {size}"
            f"{premise if is_global and fault.is_always else ''}. The GPU stops such a kernel "
            f"with cudaErrorMisalignedAddress. Predicted for {subject.block}.",
            f"Make the offset, and the pitch of each row, a multiple of {size} bytes"
            f"{'' if is_global else f', and declare the array __align__({size})'}. "
            "Otherwise access the elements one by one.",
            "warning",
            needs=() if all(places[0] in other for other in others) else (BLOCK_SHAPE,),
        )


def _has_run(subject: Subject, place: MemoryAccess) -> bool:
    counts = (subject.kernel.executed or {}).get(subject.program.instructions[place.index].offset)
    return bool(counts and (counts.threads or counts.traffic))


def _may_be_misaligned(subject: Subject, place: MemoryAccess, low_bits: dict[int, int]) -> bool:
    """Look at the one iteration that the prediction kept, and at the loop's step."""
    size, program = place.access.size, subject.program
    prediction = subject.predictions.get((place.index, place.access.space))
    if size == 1 or not (prediction and (worst := prediction.worst)) or prediction.is_forced:
        return False
    if id(worst.base) not in low_bits:
        low_bits[id(worst.base)] = int(np.bitwise_or.reduce(worst.base, None))
    if (low_bits[id(worst.base)] | worst.offset) % size:
        addresses = worst.base + np.uint32(worst.offset % size)
        if (addresses % size * worst.active).any():
            return True
    if size <= BANK or not program.loop_at(place.index):  # a step is seldom less than a word
        return False
    steps = program.polynomials.of(place.address)
    return any(
        scale % size and any(map(is_loop_count, term)) and not _has_unknown(subject, term)
        for term, scale in steps.items()
    )


def _has_unknown(subject: Subject, term: Term) -> bool:
    constants, known = subject.program.semantics.constants, subject.arguments.words
    return any(value in constants and constants[value][1] not in known for value in term)


def _is_checked_first(program: Program, place: MemoryAccess) -> bool:
    """Look for a test that may keep misaligned addresses away, and that the samples cannot judge.

    The samples take both sides of a test on data, on an argument or on the block's index.
    """
    own = {
        value
        for value in program.semantics.history(place.address)
        if value.origin is Origin.SYMBOL and value.name not in THREADS
    }
    for value, truth in conditions_at(program, place.index):
        for test, _ in implied(program, value, truth):
            is_ordering = isinstance(test, Compare) and test.relation not in ("EQ", "NE")
            if not is_ordering and not own.isdisjoint(program.semantics.history(test)):
                return True
            if program.lanes.varies(test) and program.comes_from_memory(test):
                return True
    return False


def _faults(
    subject: Subject, places: Sequence[MemoryAccess], block: Dim3
) -> dict[MemoryAccess, _Fault]:
    if not places:
        return {}
    samples, found = subject.samples(block), {}
    requests = requests_at(subject.program, samples, (place.index for place in places))
    for place in places:
        own = requests.get((place.index, place.access.space))
        sure = _sure_bits(subject, samples, place)
        if own and (fault := _fault(own.visits, place, sure)):
            found[place] = fault
    return found


def _sure_bits(subject: Subject, samples: Samples, place: MemoryAccess) -> int:
    """Find the unknowns whose samples are aligned as the real ones are."""
    constants = subject.program.semantics.constants
    pointers = (
        constants[base]
        for base in subject.buffers.of(place)
        # A pointer inside a struct is often a view, which starts anywhere.
        if (parameter := subject.buffers.declared(base)) and parameter.place.size == 8
    )
    return BLOCK | samples.given_bits | sum({samples.bit_of.get(name, 0) for name in pointers})


def _fault(visits: Sequence[Visit], place: MemoryAccess, sure: int) -> _Fault | None:
    """An unknown offset can align every lane at once, but not lanes that differ in alignment."""
    size, pasts = place.access.size, set[int]()
    for visit in visits:
        rows = rows_of(visit, place.access.lanes)
        if not visit.base.unknowns & ~sure:
            pasts.update(np.unique(rows[rows >= 0] % size).tolist())
        elif not visit.base.spread & ~sure:
            highest = np.where(rows >= 0, rows % size, 0).max(-1)
            lowest = np.where(rows >= 0, rows % size, size).min(-1)
            if (uneven := highest[highest > lowest]).size:
                pasts |= {0, int(uneven[0])}
    return _Fault(min(pasts - {0}), len(pasts) == 1) if pasts - {0} else None


RULE = Rule("misaligned-access", check, is_of_correctness=True)
