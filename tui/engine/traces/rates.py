"""The FLOP/s and GB/s of matrix products, convolutions and attention, and their roofs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.model.roofline import Roofline
from tui.engine.model.trace import NONE, Event, Ints
from tui.engine.roofline.placement import Placed, Roof, roof_of
from tui.engine.traces.flops import FORMULAS, Arithmetic, arithmetic_of
from tui.engine.traces.intervals import sums_by
from tui.engine.traces.links import at
from tui.engine.traces.parts import Part
from tui.engine.traces.rankings import joined_by_trace

_HAS_FORMULA = re.compile(f"^(?:{'|'.join(FORMULAS)})$")
_TF32 = re.compile(r"tf32|xf32|s1688|tensorop_s", re.IGNORECASE)


@dataclass(frozen=True)
class Rated:
    """The calls of one operator with one shape."""

    name: str
    work: Arithmetic  # of one call
    count: int
    gpu_ns: int
    example: Event

    @property
    def gflops(self) -> float:
        return self.work.flops * self.count / self.gpu_ns

    @property
    def gbytes(self) -> float | None:
        return self.work.bytes and self.work.bytes * self.count / self.gpu_ns

    @property
    def placed(self) -> Placed | None:
        flops, size, seconds = self.work.flops, self.work.bytes, self.gpu_ns / self.count / 1e9
        return Placed(self.name, flops, size, seconds) if size else None

    def roof(self, sheet: Roofline | None) -> Roof | None:
        """Choose the tensor cores' roof where its precision has one."""
        precision = self.work.precision
        for name in (f"tensor-{precision}", precision) if precision != "fp32" else (precision,):
            with suppress(InputError):
                return roof_of(sheet, name) if sheet and precision else None
        return None

    def share_of_roof(self, sheet: Roofline | None) -> float | None:
        roof, placed = self.roof(sheet), self.placed
        return self.gflops / roof.at(placed.intensity) if roof and placed else None


def rated(parts: Sequence[Part]) -> list[Rated]:
    found: dict[tuple[str, Arithmetic], Rated] = {}
    for entry in (entry for part in joined_by_trace(parts) for entry in _rated(part)):
        if old := found.get(key := (entry.name, entry.work)):
            entry = replace(old, count=old.count + entry.count, gpu_ns=old.gpu_ns + entry.gpu_ns)
        found[key] = entry
    return sorted(found.values(), key=lambda entry: -entry.gpu_ns)


def _rated(part: Part) -> Iterator[Rated]:
    trace, host, links = part.trace, part.trace.host, part.links
    rows = np.flatnonzero(links.named(_HAS_FORMULA)[host.name] & (host.inputs != NONE))
    keys = host.name[rows].astype(np.int64) * len(trace.inputs) + host.inputs[rows]
    distinct, numbers = np.unique(keys, return_inverse=True)
    pairs = [divmod(key, len(trace.inputs)) for key in distinct.tolist()]
    works = [arithmetic_of(trace.names[name], trace.inputs[inputs]) for name, inputs in pairs]
    work_of = np.full(len(host.name), NONE, np.int32)
    work_of[rows] = np.where(np.array([*map(bool, works)], bool)[numbers], numbers, NONE)
    owner = _outermost(part, work_of)
    own = part.is_kernel & (owner != NONE)
    calls, _, times, _ = sums_by(owner[own], part.duration[own])
    with_tf32 = set(work_of[owner[own & part.named(_TF32)]].tolist())
    for number, count, total, place in zip(
        *(column.tolist() for column in sums_by(work_of[calls], times)), strict=True
    ):
        if total and (work := works[number]):
            if work.precision == "fp32" and number in with_tf32:
                work = work._replace(precision="tf32")
            example = Event(trace, False, int(calls[place]))
            yield Rated(example.name, work, count, total, example)


def _outermost(part: Part, work_of: Ints) -> Ints:
    """Find the outermost operator with a formula around each launch, so that one level counts."""
    links = part.links
    rows = links.operator[part.rows]
    owner = np.full(len(part.rows), NONE)
    while (rows != NONE).any():
        owner = np.where(at(work_of, rows) != NONE, rows, owner)
        rows = at(links.parent, rows)
    return owner
