"""The shape of block that a kernel's accesses are predicted for."""

from math import prod
from typing import NamedTuple

from tui.engine.cpp.sources import is_library_file
from tui.engine.dataflow.program import Program
from tui.engine.model import Dim3, Kernel
from tui.engine.model.launch import Sides, spelled_shape
from tui.engine.occupancy.of_kernel import ASSUMED_THREADS

_USUAL_WIDTHS = (32, 16)
_TILE_WIDTHS = (16, 8, 4)


class BlockShape(NamedTuple):
    shape: Dim3
    origin: str
    others: tuple[Dim3, ...] = ()  # if it is only assumed, the shapes that are as likely
    turned: Dim3 | None = None  # with lanes along y, if the code suits that as well

    def __str__(self) -> str:
        return f"blocks of {spelled_shape(self.shape)} ({self.origin})"


def block_for(kernel: Kernel, program: Program) -> BlockShape:
    """Take the known shape, or assume one with the axes that the code reads."""
    if kernel.launch:
        return BlockShape(kernel.launch.block, kernel.launch.origin)
    bound, axes = kernel.resources.max_threads, _axes(program)
    threads = bound or ASSUMED_THREADS
    if (partial := kernel.partial_launch) and any(partial.sides):
        origin = f"{spelled_shape(partial.sides)} in {partial.origin}, the rest assumed"
        shape, *others = dict.fromkeys(
            _completed(partial.sides, axes, threads, width) for width in _USUAL_WIDTHS
        )
        return BlockShape(shape, origin, tuple(others))
    tile = _tile_width(program) if axes[1:] else set()
    widths = (*tile, *_USUAL_WIDTHS) if axes[1:] else _USUAL_WIDTHS
    shape, *others = dict.fromkeys(_shape(axes, threads, width) for width in widths)
    origin = "assumed, from its launch bounds" if bound else "assumed"
    turned = _shape(axes, threads, 1) if axes[:2] == [0, 1] and _suits_any_shape(program) else None
    return BlockShape(shape, origin, tuple(others), turned)


def _completed(sides: Sides, axes: list[int], threads: int, width: int) -> Dim3:
    unknown = [axis for axis, side in enumerate(sides) if side is None]
    free = [axis for axis in unknown if axis in axes] or unknown[:1]
    guess = _shape(free, max(threads // prod(filter(None, sides)), 1), width)
    x, y, z = (side or size for side, size in zip(sides, guess, strict=True))
    return x, y, z


def _suits_any_shape(program: Program) -> bool:
    """Tell if it is sized by blockDim.x, and no row or column of threads shares what it loads.

    Sharing, as in a matrix product, is what makes a square block the likely one.
    """
    is_sized = False
    for place in program.accesses:
        names = {value.name for value in program.semantics.history(place.address)}
        is_sized |= "NTID.X" in names
        if place.access.space == "shared" or ("TID.X" in names) != ("TID.Y" in names):
            return False
    return is_sized


def _axes(program: Program) -> list[int]:
    read = set()
    for index, names in program.specials.items():
        locations = program.instructions[index].locations
        if names & {"TID.X", "LANEID"}:
            read.add("TID.X")
        # A library reads every axis to number the threads, whatever the block is.
        if program.entry or not (locations and is_library_file(locations[0].file)):
            read |= names
    return [axis for axis, letter in enumerate("XYZ") if f"TID.{letter}" in read] or [0]


def _tile_width(program: Program) -> set[int]:
    """16 if every address that has `blockIdx.x * C + threadIdx.x` in it has 16 for C."""
    block, x, y = ((program.semantics.symbol(e),) for e in ("CTAID.X", "TID.X", "TID.Y"))
    addresses = (program.polynomials.of(place.address) for place in program.accesses)
    widths = {
        each[block] / each[x]
        for each in addresses
        if block in each and x in each and any(y[0] in term for term in each)
    }
    return {each for each in _TILE_WIDTHS if widths == {each}}


def _shape(axes: list[int], threads: int, width: int) -> Dim3:
    first = min(width, threads) if axes[1:] else threads
    rest = threads // first
    sizes = (first, max(rest // 2, 1), min(rest, 2)) if axes[2:] else (first, rest)
    x, y, z = (dict(zip(axes, sizes, strict=False)).get(axis, 1) for axis in range(3))
    return x, y, z
