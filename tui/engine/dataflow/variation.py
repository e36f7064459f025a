"""Which bits of a value differ between threads.

Following bits, and not one flag, shows that `threadIdx.x / 32` and `threadIdx.x < 128` are the
same for a whole warp, which is how kernels give warps different jobs.
"""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

from tui.engine.dataflow.expressions import (
    WORD,
    And,
    Bitwise,
    Choice,
    Compare,
    Node,
    Or,
    PerThread,
    Product,
    ShiftRight,
    Sum,
    WarpWide,
)
from tui.engine.dataflow.semantics import Semantics
from tui.engine.dataflow.solver import Solver
from tui.engine.dataflow.values import Origin, Value
from tui.engine.model import Dim3
from tui.engine.model.operation import is_uniform

_THREAD_BITS = 0x3FF
_SIGN = 1 << 31
_LANE_REGISTERS = dict.fromkeys(("LANEID", "EQMASK", "LTMASK", "LEMASK", "GTMASK", "GEMASK"), WORD)

# Each axis names the special registers that differ along it, and in which bits.
COLUMNS = {"TID.X": _THREAD_BITS, **_LANE_REGISTERS}
ROWS = {"TID.Y": _THREAD_BITS, "TID.Z": _THREAD_BITS}
THREADS = {"VIRTID": WORD, **ROWS, **COLUMNS}
BLOCKS = dict.fromkeys(("CTAID.X", "CTAID.Y", "CTAID.Z"), WORD)


def warps_axis(lanes: int) -> dict[str, int]:
    return {"TID.X": _THREAD_BITS & -lanes, "VIRTID": WORD, **ROWS}


def lanes_axis(block: Dim3 | None, lanes: int) -> dict[str, int]:
    """Find the axis along which lanes differ.

    With no block shape, rows are taken to be whole warps, which claims the least.
    """
    if block is None or block[0] % lanes == 0:
        return {"TID.X": lanes - 1, **_LANE_REGISTERS}
    return THREADS


class Bits(NamedTuple):
    varying: int  # bits that can differ between threads
    possible: int  # bits that can be 1 in any thread

    @property
    def alignment(self) -> int:
        """The largest power of two known to divide the value."""
        return self.possible & -self.possible or 1 << 32


class Variation(Solver[Bits]):
    def __init__(
        self,
        semantics: Semantics,
        axis: Mapping[str, int],
        block: Dim3 | None,
        within_warp: bool = False,
    ) -> None:
        super().__init__(semantics)
        self._axis = axis
        self._within_warp = within_warp
        lanes = semantics.isa.lanes
        self._possible = {"LANEID": lanes - 1, "NTID.X": WORD & -lanes}
        for name, size in zip("XYZ", block or (1024, 1024, 64), strict=True):
            self._possible[f"TID.{name}"] = (1 << (size - 1).bit_length()) - 1
            if block:
                self._possible[f"NTID.{name}"] = size

    def varies(self, node: Node) -> bool:
        if isinstance(node, Sum):  # as every address is. Carries change only which bits do
            return any(map(self.varies, node.operands))
        return not isinstance(node, int) and bool(self.of(node).varying)

    def join(self, old: Bits, new: Bits) -> Bits:
        return Bits(old.varying | new.varying, old.possible | new.possible)

    def transfer(self, value: Value) -> Bits:
        if value.origin in (Origin.SYMBOL, Origin.UNDEFINED):
            possible = self._possible.get(value.name, WORD)
            return Bits(self._axis.get(value.name, 0) & possible, possible)
        bits = super().transfer(value)
        return Bits(0, bits.possible) if self._within_warp and is_uniform(value.register) else bits

    def evaluate(self, node: Node) -> Bits:
        if isinstance(node, Value):
            return self.facts.get(node, _ZERO)
        if isinstance(node, int):
            return Bits(0, node)
        parts = [self.evaluate(operand) for operand in node.operands]
        varying = 0
        for part in parts:
            varying |= part.varying
        match node:
            case Sum():
                return reduce(_add, parts, _ZERO)
            case Product((first, second)):
                return _multiply(first, parts[0], second, parts[1])
            case And():
                possible = reduce(int.__and__, (part.possible for part in parts))
                return Bits(varying & possible, possible)
            case Or():
                return reduce(self.join, parts)
            case Bitwise():
                return Bits(varying, WORD)
            case ShiftRight():
                return _shift_right(parts[0], node.count, node.is_signed)
            case Choice():
                merged = reduce(self.join, parts[: node.options], _ZERO)
                is_split = any(part.varying for part in parts[node.options :])
                return Bits(merged.possible, merged.possible) if is_split else merged
            case Compare():
                return Bits(int(bool(varying) and not _splits_evenly(node, parts)), 1)
            case PerThread():
                return Bits(WORD, WORD)
            case WarpWide() if self._within_warp:
                return Bits(0, WORD)
        return Bits(WORD if varying else 0, WORD)


_ZERO = Bits(0, 0)


def _from_lowest(mask: int) -> int:
    """The mask's lowest bit and all above it."""
    return -(mask & -mask) & WORD


def _add(a: Bits, b: Bits) -> Bits:
    carries = _from_lowest(a.possible & b.possible)
    varying = a.varying | b.varying
    return Bits(varying | _from_lowest(varying & carries), a.possible | b.possible | carries)


def _multiply(first: Node, a: Bits, second: Node, b: Bits) -> Bits:
    if not a.possible or not b.possible:
        return _ZERO
    for factor, other in ((first, b), (second, a)):
        if isinstance(factor, int) and factor.bit_count() == 1:
            return Bits(other.varying * factor & WORD, other.possible * factor & WORD)
    varying = _from_lowest(a.varying * b.alignment) | _from_lowest(b.varying * a.alignment)
    return Bits(varying, _from_lowest(a.alignment * b.alignment))


def _shift_right(bits: Bits, count: int, is_signed: bool) -> Bits:
    if is_signed and count == 31 and 0 < bits.varying < _SIGN:
        return _ZERO  # the sign of a thread index, which signed division asks for
    fill = WORD & ~(WORD >> count) if is_signed else 0
    return Bits(*(mask >> count | (fill if mask & _SIGN else 0) for mask in bits))


def _splits_evenly(compare: Compare, parts: list[Bits]) -> bool:
    """Whether an ordering is decided above the bits that vary, as `threadIdx.x < 64` is."""
    if compare.relation not in ("LT", "LE", "GT", "GE") or all(part.varying for part in parts):
        return False
    side = 0 if parts[0].varying else 1
    low_bits = (1 << parts[side].varying.bit_length()) - 1
    bound = compare.operands[1 - side]
    if (compare.relation in ("LT", "GE")) == (side == 0):
        return not parts[1 - side].possible & low_bits
    return isinstance(bound, int) and bound & low_bits == low_bits
