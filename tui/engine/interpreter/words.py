"""A register's value in every lane of some sample warps, and the unknowns that it rests on."""

from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.dataflow.values import Value
from tui.engine.model.operation import Kind, Operand

Bits = NDArray[Any]
"""By trial, block, warp and lane. An axis along which nothing differs has one element."""

# Each unknown is a bit. The kernel's arguments take those after these.
BLOCK = 1  # which block it is
DATA = 2  # what a whole warp loads from one address
UNSURE = 4  # a pointer from memory, or a trip count: good for moving all lanes alike, no more
FIRST_ARGUMENT = 8

ON_DATA = "it depends on data"


class Lanes(IntEnum):
    """What decides which lanes run an instruction, besides their indices."""

    SURE = 0
    ARGUMENTS = 1  # as in a test of bounds. The samples lie inside them
    DATA = 2  # every lane is counted


class Word(NamedTuple):
    bits: Bits
    unknowns: int = 0
    spread: int = 0  # those that can change how far apart lanes are

    @property
    def varies(self) -> bool:
        return bool(self.bits.shape[-1] > 1)


class Partly(str):
    """A value that is known in some lanes only, after a guarded write. The text says why."""

    word: Word
    lanes: Bits

    def __new__(cls, why: str, word: Word, lanes: Bits) -> "Partly":
        self = super().__new__(cls, why)
        self.word, self.lanes = word, lanes
        return self


Fact = Word | str
"""Text says why the value is not known."""
Read = Callable[[Operand | Value, int], Word]
"""The word at a position of a source operand, or an earlier value."""
ACTIVE = Operand(Kind.OTHER, "the lanes that run the instruction")
Meaning = Callable[[Read], list[Fact]]
"""Runs one instruction, and gives a fact for each register that it writes."""


class UnmodelledError(Exception):
    """A result is not known, for the reason in the text."""


class WarpWideError(UnmodelledError):
    """A result is not known, but is the same in all lanes."""


@lru_cache(maxsize=1 << 12)
def everywhere(number: float, kind: type = np.uint32) -> Bits:
    return np.full((1, 1, 1, 1), number, kind)


def agrees_within_warps(bits: Bits) -> bool:
    return bool((bits == bits[..., :1]).all())


def picked(test: Word, one: Word, other: Word) -> Word:
    bits = np.where(test.bits, one.bits, other.bits)
    unknowns = test.unknowns | one.unknowns | other.unknowns
    spread = one.spread | other.spread
    if test.varies:
        is_offset = one.varies and other.varies and not test.spread & UNSURE
        spread |= unknowns & ~UNSURE if is_offset else unknowns
    elif bits.shape[-1] > 1 and test.unknowns & ~spread and not _are_aligned_apart(one, other):
        spread |= test.unknowns
    return Word(bits, unknowns, spread if bits.shape[-1] > 1 else 0)


def _are_aligned_apart(one: Word, other: Word) -> bool:
    """Tell whether one is the other with all lanes moved alike, by whole sectors."""
    if one.bits.itemsize == 1:
        return False
    apart = one.bits - other.bits
    return agrees_within_warps(apart) and not (apart & 31).any()
