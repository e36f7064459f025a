"""The warps, blocks and values of the arguments that a kernel is tried with."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from tui.engine.interpreter.words import BLOCK, DATA, FIRST_ARGUMENT, Word, everywhere
from tui.engine.model import Dim3

Name = tuple[int, int] | str
"""An argument's bank and offset, or the name of a register or of a linker's symbol."""

SMALL = (0, 1, 2, 4, 8, 16, 32, 64)
UNEVEN = (3, 9, 37)
TRIALS = len(SMALL) + len(UNEVEN) + 3  # those, the usual value's neighbours, and a far larger one
LEAST_USUAL = 1 << 18
_GRID = 256  # far less than a size is, so that each thread gets several elements of one
_BLOCKS = ((0, 0, 0), (1, 1, 1), (6, 3, 2))
_LANES = np.arange(32, dtype=np.uint32).reshape(1, 1, 1, 32)
_OWN = np.uint32(1) << _LANES
_OF_LANES = {
    **{"LANEID": _LANES, "EQMASK": _OWN, "LTMASK": _OWN - 1, "LEMASK": _OWN * 2 - 1},
    **{"GEMASK": ~(_OWN - 1), "GTMASK": ~(_OWN * 2 - 1)},
}
_ZERO = ("ZERO", "Z", "CgaCtaId", "SWINLO", "SWINHI")  # these only place shared memory


class Samples:
    """An unknown is taken to be large, and a multiple of 128.

    Each one in `tried` also gets TRIALS other values, after the first trial, which has none.
    One in `given` has that value, but is still an unknown, so that both sides of a branch on it
    are taken. Those in `fixed` are plain numbers.
    """

    def __init__(
        self,
        block: Dim3,
        fixed: Mapping[Name, int],
        given: Mapping[Name, int],
        tried: Sequence[int] = (),
        lanes: int = 32,
    ) -> None:
        self.lanes = lanes
        self.block, self._fixed, self._given, self._tried = block, fixed, given, tried
        self.bit_of: dict[Name, int] = {}
        self._words: dict[Name, Word] = {}
        warps = np.arange(-(-prod(block) // lanes), dtype=np.uint32)
        grid = [given.get(f"NCTAID.{letter}", _GRID) for letter in "XYZ"]
        self._blocks = [
            [place % size for place, size in zip(places, grid, strict=True)]
            for places in _BLOCKS[: 2 if tried or len(warps) > 8 else 3]
        ]
        warps = np.unique(warps[[0, min(1, len(warps) - 1), -1]]) if tried else warps
        self._threads = lanes * warps.reshape(1, 1, -1, 1) + np.arange(lanes, dtype=np.uint32)
        self.present = self._threads < prod(block)

    def with_trials(self, tried: Sequence[int]) -> "Samples":
        other = Samples(self.block, self._fixed, self._given, tried, self.lanes)
        other.bit_of = self.bit_of
        return other

    @property
    def given_bits(self) -> int:
        return sum(bit for name, bit in self.bit_of.items() if name in self._given)

    def named(self, name: Name) -> Word:
        if name not in self._words:
            self._words[name] = self._make(name)
        return self._words[name]

    def _make(self, name: Name) -> Word:
        kind, _, letter = name.partition(".") if isinstance(name, str) else ("", "", "")
        axis = "XYZ".find(letter or "-")
        if name in _ZERO or name in self._fixed:
            return Word(everywhere(self._fixed.get(name, 0)))
        if kind in _OF_LANES:
            return Word(_OF_LANES[kind])
        if kind == "NTID" and axis >= 0:
            return Word(everywhere(self.block[axis]))
        if kind == "TID" and axis >= 0:
            bits = self._threads // prod(self.block[:axis]) % self.block[axis]
            return Word(bits if (bits != bits[..., :1]).any() else bits[..., :1])
        if kind == "CTAID" and axis >= 0:
            places = np.array([each[axis] for each in self._blocks], np.uint32)
            return Word(places.reshape(1, -1, 1, 1), BLOCK)
        if isinstance(name, str) and kind != "NCTAID" and "(" not in name:
            return self.unknown(DATA, 0)  # such as a clock
        bit = self.bit_of.setdefault(name, FIRST_ARGUMENT << len(self.bit_of))
        if name in self._given:
            return Word(everywhere(self._given[name]), bit)
        return self._trying(bit, _GRID) if kind == "NCTAID" else self.unknown(bit, bit.bit_length())

    def unknown(self, bit: int, salt: int) -> Word:
        # Products of these wrap, and yet stay positive.
        return self._trying(bit, 128 + (1 + salt % 12) * LEAST_USUAL)

    def _trying(self, bit: int, usual: int) -> Word:
        if bit not in self._tried:
            return Word(everywhere(usual), bit)
        values = np.full(1 + TRIALS * len(self._tried), usual, np.uint32)
        first = 1 + TRIALS * self._tried.index(bit)
        values[first : first + TRIALS] = *SMALL, *UNEVEN, usual + 1, usual - 1, usual * 64
        return Word(values.reshape(-1, 1, 1, 1), bit)
