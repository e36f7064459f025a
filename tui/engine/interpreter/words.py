"""A register's value in every lane of some sample warps, and the unknowns that it rests on."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.model.operation import Operand

Bits = NDArray[Any]
"""By trial, block, warp and lane. An axis along which nothing differs has one element."""

# Each unknown is a bit. The kernel's arguments take those after these.
BLOCK = 1  # which block it is
DATA = 2  # what a whole warp loads from one address
UNSURE = 4  # a pointer from memory, or a trip count: good for moving all lanes alike, no more
FIRST_ARGUMENT = 8

ON_DATA = "it depends on data"


class Word(NamedTuple):
    bits: Bits
    unknowns: int = 0
    spread: int = 0  # those that can change how far apart lanes are

    @property
    def varies(self) -> bool:
        return bool(self.bits.shape[-1] > 1)


Fact = Word | str
"""Text says why the value is not known."""
Read = Callable[[Operand, int], Word]
"""The word at a position of a source operand."""
Meaning = Callable[[Read], list[Fact]]
"""Runs one instruction, and gives a fact for each register that it writes."""


class UnmodelledError(Exception):
    """A result is not known, for the reason in the text."""


@lru_cache(maxsize=1 << 12)
def everywhere(number: float, kind: type = np.uint32) -> Bits:
    return np.full((1, 1, 1, 1), number, kind)


def agrees_within_warps(bits: Bits) -> bool:
    return bool((bits == bits[..., :1]).all())


def picked(test: Word, one: Word, other: Word) -> Word:
    bits = np.where(test.bits, one.bits, other.bits)
    unknowns = test.unknowns | one.unknowns | other.unknowns
    spread = unknowns if test.varies else test.unknowns | one.spread | other.spread
    return Word(bits, unknowns, spread if bits.shape[-1] > 1 else 0)
