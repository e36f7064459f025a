"""What can be set for a measurement, and the one parser of each setting for form and command."""

import re
from dataclasses import dataclass
from math import prod

from tui.engine.base import units
from tui.engine.base.errors import InputError
from tui.engine.base.units import BadValueError, Fault, parse_size, spelled_bytes
from tui.engine.gpu.table import WARP
from tui.engine.model.roofline import ELEMENT_BYTES, PATTERNS
from tui.engine.project.options import parse_block

LOOPS = ("vector", "numpy")
EIGHTHS = tuple(part / 8 for part in range(9))
MOST_CPU_OPERATIONS, MOST_GPU_OPERATIONS = 1024, 4096
MOST_BLOCKS = 1 << 20
MIXER_OPERATIONS = 16
_LEAST_MEMORY = 1 << 20


@dataclass(frozen=True)
class Settings:
    """The settings of one measurement. None leaves the choice to the plan."""

    is_quick: bool = False
    threads: int | None = None
    loop: str = "vector"
    memory: int | None = None  # the largest working set
    operations: int | None = None  # the most on an element; in the mixer, the only count
    precisions: tuple[str, ...] = tuple(ELEMENT_BYTES)
    patterns: tuple[str, ...] = PATTERNS
    blocks: int | None = None
    block_threads: int | None = None
    offloads: tuple[float, ...] = EIGHTHS
    streams_from_host: bool = False  # in the mixer, the GPU's share stays in the host's memory

    def operation_counts(self, default: int) -> list[int]:
        most = self.operations or default
        return [*(4**power for power in range(7) if 4**power < most), most]

    def largest(self, wanted: int, free: int, device: str) -> int:
        if self.memory and self.memory > free * 0.9:
            asked, there = spelled_bytes(self.memory), spelled_bytes(free)
            raise InputError(f"{asked} of memory was asked for, and {device} has {there} free.")
        return self.memory or min(wanted, free // 2)


def parse_count(text: str, most: int) -> int:
    if not 1 <= (count := units.parse_count(text)) <= most:
        raise BadValueError(text, Fault.OUT_OF_RANGE, f"Give a whole number from 1 to {most:,}.")
    return count


def parse_block_threads(text: str) -> int:
    if (threads := prod(parse_block(text))) % WARP:
        raise InputError(f"{threads} is not a whole number of warps. Use a multiple of {WARP}.")
    return threads


def parse_memory(text: str) -> int:
    if (size := parse_size(text)) < _LEAST_MEMORY:
        hint = "It is under 1 MiB. Give a unit, as in 512M or 2G."
        raise BadValueError(text, Fault.OUT_OF_RANGE, hint)
    return size


def parse_share(text: str) -> float:
    """Read 0.25, 25% or 2/8."""
    match = re.fullmatch(r"(\d*\.?\d+) *(?:(%)|/ *([1-9]\d*))?", text.strip().replace(",", "."))
    share = float(match[1]) / (100 if match[2] else float(match[3] or 1)) if match else -1
    if not 0 <= share <= 1:
        raise InputError(f"'{text}' is not a share from 0 to 1. Write it as 0.25, 25% or 2/8.")
    return share


def parse_offloads(text: str) -> tuple[float, ...]:
    return EIGHTHS if text.strip().lower() == "sweep" else (parse_share(text),)


def parse_choices(text: str, known: tuple[str, ...]) -> tuple[str, ...]:
    words = re.findall(r"[^\s,]+", text.lower())
    if words == ["all"]:
        return known
    if not words or set(words) - set(known):
        raise InputError(f"'{text}' is not all, or some of {', '.join(known)}.")
    return tuple(choice for choice in known if choice in words)
