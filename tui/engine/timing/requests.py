"""The memory requests that the sample blocks make: what they cost, and where they go."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tui.engine.access_model.costs import BANK, BANKS, Shape, cost_of
from tui.engine.dataflow.flow import Loop
from tui.engine.interpreter.words import Bits, Word
from tui.engine.model.operation import Access
from tui.engine.timing.code import LINE

_LANES = np.arange(32)
_FAR = 1 << 34  # bytes
Place = tuple[tuple[Loop, int], ...]
"""The loops around an instruction, with the iteration that each is in."""


class Costs(NamedTuple):
    """By block and warp, or summed."""

    requests: Bits
    lanes: Bits
    cost: Bits  # sectors or wavefronts
    ideal: Bits
    lines: Bits


@dataclass(eq=False)
class Stream:
    """One access, over a whole launch."""

    access: Access
    totals: Bits = field(default_factory=lambda: np.zeros(len(Costs._fields)))
    first: Bits | None = None  # its addresses on its first visit, by block, warp and lane
    active: Bits | None = None
    place: Place = ()
    strides: dict[Loop, int] = field(default_factory=dict)
    moves_unevenly: bool = False  # on a visit that told of no one loop's stride
    unknowns: int = 0

    def stride(self, loop: Loop) -> int:
        """One that could not be told is taken to lead to fresh data."""
        return self.strides.get(loop, _FAR << loop.depth if self.moves_unevenly else 0)

    @property
    def costs(self) -> Costs:
        return Costs(*self.totals)


def _distinct(rows: Bits) -> Bits:
    ordered = np.sort(rows)
    changes = (ordered[..., 1:] != ordered[..., :-1]) & (ordered[..., 1:] >= 0)
    return np.asarray(changes.sum(-1) + (ordered[..., 0] >= 0))


def _costs(base: Bits | None, offset: int, active: Bits, access: Access) -> Costs:
    giving = active & (np.arange(active.shape[-1]) < access.lanes)
    lanes = giving.sum(-1)
    requests, is_shared = (lanes > 0).astype(int), access.space == "shared"
    if base is None:  # as in local memory, where the lanes' words of one slot lie side by side
        least = -(-lanes * access.size // (LINE if is_shared else Shape.of(access).sector))
        return Costs(requests, lanes, least, least, 0 * least if is_shared else -(-least // 4))
    rows = np.where(giving, (base + np.uint32(offset)).astype(np.int64), -1)
    shape = Shape.of(access)._replace(space="shared" if is_shared else "global")
    cost, ideal = cost_of(rows, shape)
    if is_shared and shape.is_atomic:  # updates of one word take turns
        banks = np.where(rows < 0, -1, rows // BANK % BANKS)
        cost = np.maximum(cost, (banks[..., None] == _LANES).sum(-2).max(-1))
    return Costs(requests, lanes, cost, ideal, 0 * cost if is_shared else _distinct(rows // LINE))


class Requests:
    def __init__(self) -> None:
        self.streams: dict[tuple[int, str], Stream] = {}
        self._known: dict[object, tuple[Bits, object]] = {}

    def add(
        self,
        index: int,
        access: Access,
        base: Word | None,
        active: Bits,
        weight: Bits,
        place: Place,
    ) -> None:
        """`weight` is how many of the launch's warps each sample warp stands for."""
        stream = self.streams.get((index, access.space))
        if stream is None:
            stream = self.streams[index, access.space] = Stream(access)
        bits, offset = base.bits if base else None, access.address.number
        period = max(access.size, BANK) if access.space == "shared" else LINE
        # Unrolled accesses differ only in their offsets. What is in a key is kept alive with it.
        key = (
            id(bits),
            offset % period,
            id(active),
            id(weight),
            access.space,
            access.size,
            access.verb,
            access.lanes,
        )
        if key not in self._known:
            if len(self._known) > 256:
                self._known.clear()
            costs = _costs(bits, offset % period, active, access)
            sums = np.array([(figure * weight[..., 0]).sum() for figure in costs])
            self._known[key] = sums, (bits, active, weight)
        stream.totals = stream.totals + self._known[key][0]
        if base:
            stream.unknowns |= base.unknowns
            if access.space != "shared":
                _follow(stream, base.bits, offset, active, place)


def _follow(stream: Stream, base: Bits, offset: int, active: Bits, place: Place) -> None:
    """Note where it starts, and how far each loop moves it."""
    if stream.first is None or stream.active is None:
        stream.first, stream.active, stream.place = base + np.uint32(offset % 2**32), active, place
        return
    if len(stream.strides) == len(place) or len(place) != len(stream.place):
        return
    moved = [
        (loop, now - then)
        for (loop, now), (_, then) in zip(place, stream.place, strict=True)
        if now != then
    ]
    if moved[1:] and not stream.moves_unevenly:
        stream.moves_unevenly = bool((base + np.uint32(offset % 2**32) != stream.first).any())
    elif len(moved) == 1 and moved[0][0] not in stream.strides:
        apart = (base + np.uint32(offset % 2**32) - stream.first).view(np.int32)
        apart, both = np.broadcast_arrays(apart, active & stream.active)
        if (steps := apart[both]).size:
            stream.strides[moved[0][0]] = (
                int(np.median(steps[:: steps.size // 64 + 1])) // moved[0][1]
            )
