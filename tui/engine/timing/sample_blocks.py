"""The blocks of a launch that are run, and the values of its arguments."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod

import numpy as np

from tui.engine.dataflow.arguments import Arguments
from tui.engine.dataflow.program import Program
from tui.engine.interpreter.samples import LEAST_USUAL, Name, Samples
from tui.engine.interpreter.words import BLOCK, DATA, UNSURE, Word, everywhere
from tui.engine.model import Dim3

_WARPS_SAMPLED, _LEAST_BLOCKS, _MOST_BLOCKS = 96, 4, 24
_STEPS = (0.8191725, 0.6710436, 0.5497005)  # of a sequence that fills a cube evenly
_LEAST_SHARE = 0.002  # of the grid, for an edge to get a sample
_ELEMENTS_PER_THREAD = 16


class LaunchSamples(Samples):
    """The middle block comes first. It and its neighbours show how addresses move with the grid.

    An argument that is not given is taken to be large enough for every thread to be in bounds.
    That is along the widest axis, or with `is_flat` for an index that counts through all axes.
    """

    def __init__(
        self, program: Program, arguments: Arguments, block: Dim3, grid: Dim3, is_flat: bool = False
    ) -> None:
        bank = program.isa.abi.parameter_bank
        constants = program.semantics.constants
        bases = {base for place in program.accesses for base in program.bases(place)}
        declared = {(bank, p.place.offset): p for p in arguments.parameters}
        self._pointers: set[Name] = {name for name, p in declared.items() if p.is_pointer}
        self._pointers |= {
            name
            for name in (constants[base] for base in bases if base in constants)
            if name not in declared
            or declared[name].is_pointer is not False
            or declared[name].place.size > 8
        }
        wide = [
            name
            for name, p in declared.items()
            if p.place.size == 8 and (p.is_pointer or "long" in p.type_text)
        ]
        fixed: dict[Name, int] = {
            (name[0], name[1] + 4): 0
            for name in (*wide, *self._pointers)
            if isinstance(name, tuple)
        }
        fixed |= {(bank, offset): word for offset, word in arguments.words.items()}
        fixed |= {f"NCTAID.{letter}": size for letter, size in zip("XYZ", grid, strict=True)}
        super().__init__(block, fixed, {}, lanes=program.isa.lanes)
        self.grid, self._user_banks = grid, set(program.isa.abi.user_banks) - {bank}
        self._first = program.isa.abi.first_parameter
        threads = [size * side for size, side in zip(grid, block, strict=True)]
        widest = prod(threads) if is_flat else max(threads)
        self._large = min(
            max(LEAST_USUAL // 2, widest * _ELEMENTS_PER_THREAD) // 128 * 128, 1 << 30
        )
        shares = _chosen(grid, self.present.shape[2])
        self._blocks = [list(place) for place in shares]
        self.places = np.array(self._blocks)
        self.shares = np.array([*shares.values()])  # of the grid, that each stands for

    def _make(self, name: Name) -> Word:
        is_variable = isinstance(name, tuple) and name[0] in self._user_banks
        return self.unknown(DATA, 0) if is_variable else super()._make(name)

    def unknown(self, bit: int, salt: int) -> Word:
        return Word(everywhere(self._large + 128 * (salt % 12)), bit)

    def buffer_bits(self) -> int:
        return sum(bit for name, bit in self.bit_of.items() if self._is_address(name))

    def _is_address(self, name: Name) -> bool:
        """What the driver puts before the parameters is nothing that a user can give."""
        return (
            name in self._pointers or isinstance(name, str) or name[0] != 0 or name[1] < self._first
        )

    def arguments_among(self, unknowns: int) -> list[Name]:
        """Name the scalars that a value rests on, and that were not given."""
        wanted = unknowns & ~(BLOCK | DATA | UNSURE)
        return [n for n, bit in self.bit_of.items() if bit & wanted and not self._is_address(n)]


def _chosen(grid: Dim3, warps: int) -> Mapping[tuple[int, ...], float]:
    middle = tuple((size - 1) // 2 for size in grid)
    shares: dict[tuple[int, ...], float] = {middle: 0}
    for axis, size in enumerate(grid):
        shares[(*middle[:axis], min(middle[axis] + 1, size - 1), *middle[axis + 1 :])] = 0
    shares[0, 0, 0] = 0
    count = min(max(_WARPS_SAMPLED // warps, _LEAST_BLOCKS), _MOST_BLOCKS)
    if prod(grid) <= count + len(shares):
        return shares | dict.fromkeys(product(*map(range, grid)), 1 / prod(grid))
    # The last block of an axis is often partly empty, so each edge has samples of its own.
    for part in product(*((range(size - 1), range(size - 1, size)) for size in grid)):
        if (share := prod(map(len, part)) / prod(grid)) >= _LEAST_SHARE:
            places = list(_spread(part, max(round(share * count), 1)))
            for place in places:
                shares[place] = shares.get(place, 0) + share / len(places)
    total = sum(shares.values())
    return {place: share / total for place, share in shares.items()}


def _spread(sides: Sequence[range], count: int) -> Iterator[tuple[int, ...]]:
    longest = max(range(len(sides)), key=lambda axis: len(sides[axis]))
    for number in range(count):
        parts = [(0.5 + number * step) % 1 for step in _STEPS]
        parts[longest] = (number + 0.5) / count
        yield tuple(side[int(part * len(side))] for part, side in zip(parts, sides, strict=True))
