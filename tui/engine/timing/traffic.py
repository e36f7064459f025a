"""The bytes that reach L2 and DRAM, from what each loop touches and what the caches can hold.

Data is reused from one iteration to the next if all that an iteration touches fits in the cache.
For L1 that is what an SM's blocks touch, and for L2 what a wave does. Waves then count as the
iterations of outer loops, over the rows and planes of the grid. The caches start cold.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod, sqrt
from typing import NamedTuple

import numpy as np

from tui.engine.access_model.costs import SECTOR
from tui.engine.dataflow.flow import Loop
from tui.engine.gpu.machine import Machine
from tui.engine.model.estimate import Traffic
from tui.engine.timing.code import LINE
from tui.engine.timing.footprints import Footprint, Repeat, of_accesses, repeated, size_together
from tui.engine.timing.requests import Stream
from tui.engine.timing.sample_blocks import LaunchSamples

_USABLE = 0.7  # of a cache, before conflicts and an imperfect order of eviction cause misses
_LEFT_DIRTY = 0.45  # of L2: what is written and still there at the end


class Motion(NamedTuple):
    """What the accesses of one group have in common."""

    buffer: int
    is_load: bool
    bypasses_l1: bool
    loops: tuple[tuple[Loop, int], ...]  # with their strides, the outermost first
    by_axis: tuple[int, ...] | None  # of the grid. None if blocks do not move it evenly


@dataclass(frozen=True, eq=False)
class Group:
    """The accesses of one buffer that move together."""

    motion: Motion
    start: Footprint  # of one block, on one visit
    spread: float  # from its lowest address in any sample block to its highest

    @property
    def loops(self) -> tuple[Loop, ...]:
        return tuple(loop for loop, _ in self.motion.loops)


def groups_of(streams: Iterable[Stream], samples: LaunchSamples) -> list[Group]:
    buffers = samples.buffer_bits()
    found: dict[Motion, list[tuple[Stream, int, float]]] = defaultdict(list)
    for stream in streams:
        if stream.first is None or stream.active is None or not stream.active.any():
            continue
        shape = 1, len(samples.places), *samples.present.shape[2:]
        first, active = (
            np.broadcast_to(array, shape)[0] for array in (stream.first, stream.active)
        )
        block = int(active.any((1, 2)).argmax())
        lane = int(active[block].argmax())
        apart = (first.reshape(len(first), -1)[:, lane] - first[block].flat[lane]).view(np.int32)
        access = stream.access
        key = Motion(
            stream.unknowns & buffers,
            access.verb == "load",
            access.is_volatile or access.bypasses_l1,
            tuple((loop, stream.stride(loop)) for loop, _ in stream.place),
            _by_axis(apart.astype(np.int64), samples.places, active.any((1, 2))),
        )
        found[key].append((stream, block, float(np.ptp(apart.astype(np.int64)))))
    groups = []
    for key, members in found.items():
        starts = [_addresses(stream, block, samples) for stream, block, _ in members]
        sizes = np.repeat([stream.access.size for stream, *_ in members], [*map(len, starts)])
        spread = max(spread for *_, spread in members)
        groups.append(Group(key, of_accesses(np.concatenate(starts), sizes), spread))
    return groups


def _addresses(stream: Stream, block: int, samples: LaunchSamples) -> np.ndarray:
    assert stream.first is not None and stream.active is not None
    shape = 1, len(samples.places), *samples.present.shape[2:]
    first, active = (
        np.broadcast_to(array, shape)[0, block] for array in (stream.first, stream.active)
    )
    return np.asarray(first[active].view(np.int32).astype(np.int64))


def _by_axis(
    apart: np.ndarray, places: np.ndarray, is_active: np.ndarray
) -> tuple[int, ...] | None:
    steps, apart = places - places[0], apart - apart[0]
    strides = np.zeros(3, np.int64)
    for row in np.flatnonzero((steps.sum(1) == 1) & (steps.min(1) == 0)):
        strides[steps[row].argmax()] = apart[row]
    # Blocks at an edge clamp their indices or run nothing, so a few may be off.
    is_even = ((steps @ strides - apart) % 2**32 == 0) | ~is_active
    return tuple(strides.tolist()) if is_even.mean() >= 0.6 else None


class Reuse:
    """What one cache lets through, for some of the groups."""

    def __init__(
        self, groups: Sequence[Group], trips: Mapping[Loop, float], grid: Sequence[int]
    ) -> None:
        self._trips, self._grid = trips, grid
        self._inside: dict[tuple[Loop, ...], list[Group]] = defaultdict(list)
        for group in groups:
            for depth in range(len(group.loops) + 1):
                self._inside[group.loops[:depth]].append(group)
        self.touched = cache(self._touched)
        self._expanded = cache(self._expand)

    def _expand(self, group: Group, depth: int, blocks: float) -> Footprint:
        """Repeat a group over its loops from that depth inwards, and over so many blocks."""
        repeats: list[Repeat] = [
            (stride, self._trips[loop]) for loop, stride in group.motion.loops[depth:]
        ]
        if group.motion.by_axis is None:
            one = repeated(group.start, repeats)
            # Blocks that are numbered in a line share no data, or tile a plane and share some.
            most = (one.span + group.spread) / one.size(SECTOR)
            share = blocks / prod(self._grid)
            copies = max(min(blocks, most * (sqrt(share) if most < prod(self._grid) / 2 else 1)), 1)
            return one._replace(scale=one.scale * copies, span=one.span + group.spread)
        for stride, size in zip(group.motion.by_axis, self._grid, strict=True):
            repeats.append((stride, min(size, blocks)))
            blocks = max(blocks / size, 1)
        return repeated(group.start, repeats)

    def _touched(
        self,
        inside: tuple[Loop, ...],
        depth: int,
        blocks: float,
        unit: int,
        is_direct: bool = False,
    ) -> tuple[float, float]:
        """Give the bytes read and written inside some loops, with those from `depth` run whole."""
        by_buffer: dict[tuple[bool, int], list[Footprint]] = defaultdict(list)
        for group in self._inside[inside]:
            if not is_direct or group.loops == inside:
                by_buffer[group.motion.is_load, group.motion.buffer].append(
                    self._expanded(group, depth, blocks)
                )
        sizes = [(is_load, size_together(own, unit)) for (is_load, _), own in by_buffer.items()]
        return sum(size for is_load, size in sizes if is_load), sum(
            size for is_load, size in sizes if not is_load
        )

    def missed(self, inside: tuple[Loop, ...], blocks: float, room: float) -> np.ndarray:
        """Give the bytes read and written past the cache, in a run of the innermost loop."""
        depth = len(inside)
        whole = np.array(self.touched(inside, max(depth - 1, 0), blocks, SECTOR))
        kept = _kept(sum(self.touched(inside, depth, blocks, LINE)), room)
        if kept == 1:
            return whole
        inner = dict.fromkeys(
            group.loops[: depth + 1] for group in self._inside[inside] if group.loops[depth:]
        )
        once = sum(
            (self.missed(loops, blocks, room) for loops in inner),
            np.array(self.touched(inside, depth, blocks, SECTOR, True)),
        )
        return np.asarray(
            kept * whole
            + (1 - kept) * np.maximum(once * (self._trips[inside[-1]] if inside else 1), whole)
        )


def _kept(size: float, room: float) -> float:
    """Give the share that is still there after so much has passed through."""
    return float(np.clip((room * 1.4 - size) / (room * (1.4 - _USABLE)), 0, 1))


def through_caches(
    groups: Sequence[Group],
    trips: Mapping[Loop, float],
    grid: Sequence[int],
    machine: Machine,
    resident: int,
    l1_bytes: int,
) -> Traffic:
    """Give the traffic of these groups. Reads that pass L1 by, and writes to L2, are left out."""
    blocks = prod(grid)
    cached = [group for group in groups if group.motion.is_load and not group.motion.bypasses_l1]
    from_l2 = Reuse(cached, trips, grid).missed((), 1, l1_bytes / resident)[0] * blocks
    reuse, window = Reuse(groups, trips, grid), min(resident * machine.multiprocessors, blocks)
    # Where L2 has two halves, each keeps a copy of what its SMs read.
    room = machine.l2_bytes / (2 if machine.pipes.lsu == 1 else 1)
    missed = reuse.missed((), window, room)
    for larger in (grid[0], grid[0] * grid[1], blocks):
        if larger > window:
            kept = _kept(sum(reuse.touched((), 0, window, SECTOR)), room)
            whole = np.array(reuse.touched((), 0, larger, SECTOR))
            missed = kept * whole + (1 - kept) * np.maximum(missed * larger / window, whole)
            window = larger
    read, written = missed
    left = _LEFT_DIRTY * machine.l2_bytes * written / max(read + written, 1)
    return Traffic(from_l2, 0, read, max(written - left, 0))
