"""What the CPU's plan and the GPU's have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tui.engine.model.roofline import Case


class Step(NamedTuple):
    case: Case
    sample_s: float
    samples: int
    is_optional: bool = False  # left out if it is slow, or time is short


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    budget_s: float
    caches: dict[str, int]
    notes: tuple[str, ...] = ()


def sizes_between(least: int, most: int, factor: float) -> Iterator[int]:
    size = float(least)
    while size * factor**0.5 < most:
        yield round(size)
        size *= factor
    yield most


def level_of(size: int, floors: dict[str, int]) -> str | None:
    """The last level whose floor the working set reaches. Below it, a nearer cache would help."""
    return next((name for name, floor in reversed(floors.items()) if size >= floor), None)


def stream_case(pattern: str, size: int, threads: int, precision: str, level: str | None) -> Case:
    """Make a case with the fewest operations that let its output be checked."""
    if pattern == "read":
        return Case(pattern, size, threads, level=level)
    return Case(pattern, size, threads, precision, 1, level)
