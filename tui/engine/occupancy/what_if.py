"""What would change occupancy: the next step, the room left, curves, and waves of a grid."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from tui.engine.gpu.table import KIB, Capability
from tui.engine.occupancy.calculator import (
    MOST_BARRIERS,
    MOST_SGPRS,
    Occupancy,
    Usage,
    calculate,
    round_up,
)


def _with_shared(usage: Usage, total: int) -> Usage:
    static = min(usage.static_shared, total)
    return replace(usage, static_shared=static, dynamic_shared=total - static)


class Resource(NamedTuple):
    used: Callable[[Usage], int]
    changed: Callable[[Usage, int], Usage]
    most: Callable[[Capability], int]


# Under the names of their limits.
RESOURCES = {
    "registers": Resource(
        lambda usage: usage.registers,
        lambda usage, count: replace(usage, registers=count),
        lambda capability: capability.registers_per_thread,
    ),
    "shared": Resource(
        lambda usage: usage.shared, _with_shared, lambda capability: capability.shared_per_block
    ),
    "sgprs": Resource(
        lambda usage: usage.sgprs,
        lambda usage, count: replace(usage, sgprs=count),
        lambda capability: MOST_SGPRS,
    ),
    "barriers": Resource(
        lambda usage: usage.barriers,
        lambda usage, count: replace(usage, barriers=count),
        lambda capability: MOST_BARRIERS,
    ),
}


def most_for(now: Occupancy, name: str, blocks: int) -> int | None:
    """The most of a resource with which its own limit still allows that many blocks."""
    resource = RESOURCES[name]

    def is_too_much(amount: int) -> bool:
        limit = calculate(now.capability, resource.changed(now.usage, amount)).limits[name]
        return limit is not None and limit < blocks

    amounts = range(resource.most(now.capability) + 1)
    if name == "shared" and now.usage.carveout is not None:
        # A large block raises a small carveout, so more bytes can give more blocks again.
        used, unit = min(now.usage.shared, amounts[-1]), now.capability.shared_unit
        edge = used // unit * unit
        if is_too_much(used):
            return next((size for size in range(edge, -1, -unit) if not is_too_much(size)), None)
        return next(
            (size - unit for size in amounts[edge + unit :: unit] if is_too_much(size)), amounts[-1]
        )
    first_too_much = bisect_left(amounts, True, key=is_too_much)
    return first_too_much - 1 if first_too_much else None


@dataclass(frozen=True)
class Step:
    savings: dict[str, int]  # of each resource that stands in the way
    result: Occupancy


def next_step(now: Occupancy) -> Step | None:
    """The least that must be given up for one more block of the same size."""
    usage, savings = now.usage, {}
    for name in now.binding:
        most = most_for(now, name, now.blocks + 1) if name in RESOURCES else None
        if most is None or (name == "registers" and most == 0):
            return None
        savings[name] = RESOURCES[name].used(usage) - most
        if name == "shared" and not most and usage.carveout is not None:
            return None
        usage = RESOURCES[name].changed(usage, most)
    result = calculate(now.capability, usage)
    return Step(savings, result) if result.blocks > now.blocks else None


class Lever(Enum):
    CARVEOUT = auto()
    RESOURCES = auto()
    BLOCK_SIZE = auto()


def best_change(now: Occupancy) -> tuple[Lever, Step] | None:
    """Find the cheapest change that fits more warps, and what it changes."""
    if now.share == 1:
        return None
    uncarved = calculate(now.capability, replace(now.usage, carveout=None))
    if uncarved.blocks > now.blocks:
        return Lever.CARVEOUT, Step({}, uncarved)
    if step := next_step(now):
        return Lever.RESOURCES, step
    best = best_block_sizes(now)
    if best and best[0].warps > now.warps:
        nearest = min(best, key=lambda there: abs(there.usage.threads - now.usage.threads))
        return Lever.BLOCK_SIZE, Step({}, nearest)
    return None


def room(now: Occupancy) -> dict[str, int]:
    """How much more of each resource, alone, costs no block."""
    return {
        name: most - RESOURCES[name].used(now.usage)
        for name in ("registers", "shared")
        if now.blocks and (most := most_for(now, name, now.blocks)) is not None
    }


def by_block_size(now: Occupancy) -> dict[int, Occupancy]:
    lanes = now.usage.lanes
    sizes = {*range(lanes, now.capability.threads_per_block + 1, lanes), now.usage.threads}
    return {
        size: calculate(now.capability, replace(now.usage, threads=size))
        for size in sorted(sizes)
        if size <= now.capability.threads_per_block
    }


def best_block_sizes(now: Occupancy) -> list[Occupancy]:
    whole = [there for size, there in by_block_size(now).items() if size % now.usage.lanes == 0]
    most = max(there.warps for there in whole)
    return [there for there in whole if most and there.warps == most]


def by_resource(now: Occupancy, name: str) -> dict[int, Occupancy]:
    """Calculate at even steps, and at the last amount before each block is lost."""
    resource, capability = RESOURCES[name], now.capability
    most = resource.most(capability)
    stride = 8 if name == "registers" else round_up(most // 32, KIB)
    amounts = {*range(0, most, stride), most, min(resource.used(now.usage), most)}
    if name == "shared":
        is_fixed = now.usage.carveout is None or not capability.carveouts
        sizes = (capability.shared,) if is_fixed else capability.carveouts
        edges = (size // count for size in sizes for count in range(1, capability.blocks + 1))
        unit = capability.shared_unit
        amounts |= {edge // unit * unit - capability.shared_reserve for edge in edges}
    else:
        amounts |= {most_for(now, name, n) or 0 for n in range(1, capability.blocks + 1)}
    return {
        amount: calculate(capability, resource.changed(now.usage, amount))
        for amount in sorted(amounts)
        if 0 <= amount <= most
    }


@dataclass(frozen=True)
class Waves:
    """A grid's waves, assuming that all blocks take equally long."""

    grid: int
    blocks_per_wave: int

    @property
    def count(self) -> float:
        return self.grid / self.blocks_per_wave

    @property
    def whole_grid(self) -> int:
        return round_up(self.grid, self.blocks_per_wave)

    @property
    def in_last(self) -> int:
        return self.grid % self.blocks_per_wave or self.blocks_per_wave

    @property
    def idle_share(self) -> float:
        return 1 - self.grid / self.whole_grid


def waves(now: Occupancy, multiprocessors: int | None, grid: int | None) -> Waves | None:
    return (
        Waves(grid, now.blocks * multiprocessors)
        if grid and multiprocessors and now.blocks
        else None
    )
