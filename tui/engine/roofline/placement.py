"""A kernel's place under a roofline."""

from dataclasses import dataclass
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.model.roofline import DRAM, TO_DEVICE, TO_HOST, Ceiling, Roofline


@dataclass(frozen=True)
class Placed:
    name: str
    flops: float
    bytes: float
    seconds: float
    precision: str | None = None  # these two name its roofs; None takes the usual ones
    level: str | None = None

    @property
    def intensity(self) -> float:
        return self.flops / self.bytes

    @property
    def gflops(self) -> float:
        return self.flops / self.seconds / 1e9


class Roof(NamedTuple):
    """One compute ceiling and one memory ceiling."""

    compute: Ceiling
    memory: Ceiling

    @property
    def ridge(self) -> float:
        return self.compute.value / self.memory.value

    def at(self, intensity: float) -> float:
        return min(self.compute.value, self.memory.value * intensity)

    def binding(self, intensity: float) -> Ceiling:
        return self.memory if intensity < self.ridge else self.compute


def roof_of(result: Roofline, precision: str | None = None, level: str | None = None) -> Roof:
    def pick(kind: str, wanted: str | None, usual: str) -> Ceiling:
        roofs = [each for each in result.roofs if each.kind == kind]
        named = [each for each in roofs if each.name.lower() == (wanted or usual).lower()]
        if not (named or (roofs and not wanted)):
            there = f" It has {', '.join(each.name for each in roofs)}." if roofs else ""
            raise InputError(f"{result.device} has no {wanted or kind} roof.{there}")
        own = [each for each in roofs if each.name not in (TO_DEVICE, TO_HOST)]
        return named[0] if named else (own or roofs)[-1]

    return Roof(pick("compute", precision, "fp32"), pick("memory", level, DRAM))


def usual_roof(result: Roofline) -> Roof | None:
    try:
        return roof_of(result)
    except InputError:
        return None
