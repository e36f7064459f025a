"""The lines that take most of a kernel's time: as sampled, or else as modelled."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tui.engine.cpp.sources import user_frames
from tui.engine.model import Analysis, Instruction, Location


class HotSpot(NamedTuple):
    location: Location | None  # with none, it is that one instruction
    instruction: Instruction  # the costliest of the line
    share: float
    is_sampled: bool

    @property
    def place(self) -> str:
        return str(self.location or f"{self.instruction.offset:04x}")

    @property
    def spelled_share(self) -> str:
        return (
            f"{'' if self.is_sampled else '~'}{min(self.share, 1 if self.is_sampled else 0.99):.0%}"
        )


_MOST = 40
_known: WeakKeyDictionary[Analysis, list[HotSpot]] = WeakKeyDictionary()


def hot_spots(analysis: Analysis) -> list[HotSpot]:
    """List them, the costliest first."""
    if analysis not in _known:
        _known[analysis] = _ranked(analysis)
    return _known[analysis]


def _ranked(analysis: Analysis) -> list[HotSpot]:
    kernel, estimate = analysis.kernel, analysis.estimate
    instructions = analysis.listing.instructions if analysis.listing else ()
    if kernel.samples and (total := kernel.sample_count):
        shares = {at: sum(reasons.values()) / total for at, reasons in kernel.samples.items()}
    else:
        shares = dict(zip(estimate.offsets, estimate.shares, strict=True)) if estimate else {}
    frames_of = lru_cache(maxsize=None)(user_frames)
    lines: dict[Location | int, list[Instruction]] = defaultdict(list)
    for instruction in instructions:
        if shares.get(instruction.offset):
            lines[next(iter(frames_of(instruction.locations)), instruction.offset)].append(
                instruction
            )
    spots = (
        HotSpot(
            line if isinstance(line, Location) else None,
            max(own, key=lambda instruction: shares[instruction.offset]),
            sum(shares[instruction.offset] for instruction in own),
            bool(kernel.sample_count),
        )
        for line, own in lines.items()
    )
    return sorted(spots, key=lambda spot: -spot.share)[:_MOST]
