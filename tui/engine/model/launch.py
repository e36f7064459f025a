"""How a kernel is launched: what each source says of that, and what follows from all of them."""

import re
from dataclasses import dataclass
from enum import IntEnum, auto
from math import prod
from typing import NamedTuple

from tui.engine.model.resources import Dim3

BANK_WORD = re.compile(r"c\[0x0\]\[(0x[0-9a-fA-F]{0,3}[048cC])\]")
"""An argument as SASS names it, for a struct whose members are not known."""
Sides = tuple[int | None, int | None, int | None]
"""A block of which some dimensions may be unknown."""


def spelled_shape(sides: Sides) -> str:
    text = " x ".join("?" if side is None else str(side) for side in sides)
    return text.removesuffix(" x 1").removesuffix(" x 1")


class Slot(NamedTuple):
    position: int | None  # of a parameter. None is the whole parameter bank
    offset: int  # inside it
    size: int


class Argument(NamedTuple):
    """The value of a scalar parameter, or of a struct parameter's member."""

    name: str  # the parameter's name or position from 0, and then any members: `p.rows`, `0.rows`
    value: int | float
    origin: str
    slot: Slot | None = None  # where its source lays it out itself


class Rank(IntEnum):
    """The sources of a launch. An earlier one overrules a later one."""

    PROFILE = auto()
    REQUIRED = auto()  # by the kernel's code
    FORM = auto()
    COMMAND_LINE = auto()
    SPEC = auto()
    KERNELS_TABLE = auto()
    NEARBY_SPEC = auto()
    BUILD_TABLE = auto()
    SOURCE = auto()


@dataclass(frozen=True)
class LaunchFacts:
    """What one source says of one launch."""

    rank: Rank
    origin: str
    sides: Sides = (None, None, None)
    grid: Dim3 | None = None
    dynamic_shared_bytes: int | None = None
    arguments: tuple[Argument, ...] = ()
    configured_shared_bytes: int | None = None
    texts: tuple[tuple[str, str], ...] = ()  # the arguments as written, as Triton takes other kinds
    grid_text: str = ""  # a Triton kernel's, in terms of its arguments

    @property
    def block(self) -> Dim3 | None:
        x, y, z = self.sides
        return (x, y, z) if x and y and z else None


class LaunchEntry(NamedTuple):
    """What the user wrote for the kernels that a glob matches."""

    glob: str
    facts: LaunchFacts


@dataclass(frozen=True)
class Launch:
    """A launch whose block is known."""

    block: Dim3
    origin: str
    dynamic_shared_bytes: int | None = None
    grid: Dim3 | None = None
    configured_shared_bytes: int | None = None  # of each SM
    arguments: tuple[Argument, ...] = ()  # of two for one place, the first holds
    grid_origin: str = ""  # these two where it is not the block's
    shared_origin: str = ""

    @property
    def blocks(self) -> int | None:
        return prod(self.grid) if self.grid else None
