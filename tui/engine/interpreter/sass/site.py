"""One run of one instruction: reading its operands, and turning what it makes into facts."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from tui.engine.dataflow.values import Value
from tui.engine.interpreter.samples import LEAST_USUAL
from tui.engine.interpreter.words import UNSURE, Bits, Fact, Read, UnmodelledError, Word, everywhere
from tui.engine.model.operation import Kind, Operand, Operation, is_uniform

U32, U64 = np.uint32, np.uint64
RELATIONS: Mapping[str, Callable[[Bits, Bits], Bits]] = {
    **{"LT": np.less, "LE": np.less_equal, "GT": np.greater, "GE": np.greater_equal},
    **{"EQ": np.equal, "NE": np.not_equal},
}
_COMBINATIONS = {"AND": np.logical_and, "OR": np.logical_or, "XOR": np.logical_xor}
_WIDE = ("64", "U64", "S64")
_WIDEST_SHIFT = 64
_LARGE_COUNT = LEAST_USUAL.bit_length() - 1


def constant(value: int) -> Bits:
    return everywhere(value & 0xFFFF_FFFF)


class Site:
    """One run of one instruction. Reading an operand notes the unknowns that it rests on."""

    def __init__(self, operation: Operation, read: Read) -> None:
        self.operation, self.modifiers, self.read = operation, operation.modifiers, read
        self.data, self.flags = _sources(operation)
        self.unknowns = self.spread = 0
        self.upper_unknowns = 0  # of upper words, which an address's lower word owes nothing to
        self.alone = 0  # those of the operands that all lanes share
        self.is_linear = False  # whether moving all lanes of an operand moves all of the result's

    def has(self, *modifiers: str) -> bool:
        return any(each in self.modifiers for each in modifiers)

    def plain(self, at: int, position: int = 0) -> Bits:
        """Read an operand without its sign."""
        operand = self.data[at]
        if operand.kind is Kind.INTEGER:
            return constant(operand.number >> 32 * position)
        if operand.altered and not operand.text.startswith("~"):
            raise UnmodelledError(f"{operand.text} is not modelled")
        word = self.read(operand, position)
        if position:
            self.upper_unknowns |= word.unknowns
        else:
            self._note(word)
        return ~word.bits if operand.altered else word.bits

    def _note(self, word: Word) -> Bits:
        if word.unknowns:
            self.unknowns, self.spread = self.unknowns | word.unknowns, self.spread | word.spread
            self.alone |= 0 if word.varies else word.unknowns
        return word.bits

    def word(self, at: int) -> Bits:
        return -self.plain(at) if self.data[at].negated else self.plain(at)

    def count(self, at: int) -> Bits:
        """Read a shift count. An unknown one is the logarithm of something large."""
        bits = self.word(at)
        if not self.is_unknown_count(at):
            return bits
        signed = bits.view(np.int32)
        if signed.flat[0] < 0:  # as 32 - n is
            return np.where(signed < 0, 32 - _LARGE_COUNT, signed).view(U32)
        return np.minimum(bits, _LARGE_COUNT)

    def is_unknown_count(self, at: int) -> bool:
        """Tell whether the operand is an unknown's sample, which would shift every bit out."""
        if self.data[at].kind is Kind.INTEGER:
            return False
        word = self.read(self.data[at], 0)
        return bool(word.unknowns and word.bits.flat[0] > _WIDEST_SHIFT)

    def other(self, source: Operand | Value) -> Bits:
        """Read something that is not among the data operands."""
        return self._note(self.read(source, 0))

    def pair(self, at: int) -> Bits:
        whole = paired(self.plain(at), self.plain(at, 1))
        return -whole if self.data[at].negated else whole

    def addend(self, at: int) -> Bits:
        """Read it in 64 bits, so that carries show. Subtracting 0 carries too."""
        bits = self.plain(at)
        return (~bits).astype(U64) + 1 if self.data[at].negated else bits.astype(U64)

    def typed(self, at: int) -> Bits:
        if self.has(*_WIDE):
            return self.pair(at) if self.has("U64") else self.pair(at).view(np.int64)
        return self.word(at) if self.has("U32") else self.word(at).view(np.int32)

    def real(self, at: int) -> Bits:
        operand = self.data[at]
        if operand.kind in (Kind.FLOAT, Kind.OTHER):
            return everywhere(float(operand.text), float)
        value = self.other(operand).view(np.float32).astype(float)
        value = np.abs(value) if operand.is_absolute else value
        return -value if operand.negated else value

    def flag(self, at: int) -> Bits:
        bits = self.other(self.flags[at])
        return ~bits if self.flags[at].negated else bits

    def joined(self, test: Bits) -> "Results":
        """Combine a comparison, and its opposite, with the first predicate."""
        join = next(_COMBINATIONS[name] for name in self.modifiers if name in _COMBINATIONS)
        other = self.flag(0)
        return [[join(test, other)], [join(~test, other)]]

    def factors(self) -> tuple[Bits, Bits]:
        """The first two operands. What scales a value that varies sets its lanes apart."""
        before, self.unknowns = self.unknowns, 0
        a, of_a, self.unknowns = self.word(0), self.unknowns, 0
        b, of_b = self.word(1), self.unknowns
        self.spread |= (of_a if b.shape[-1] > 1 else 0) | (of_b if a.shape[-1] > 1 else 0)
        self.unknowns, self.is_linear = before | of_a | of_b, True
        return a, b

    def mixed(self, unknowns: int) -> int:
        """Pick those that can set lanes apart in a result that is not a sum.

        What is unsure does so as a mask, a divisor or a bound, but not as an offset already added.
        """
        return unknowns & ~UNSURE | self.spread | (0 if self.is_linear else self.alone)

    @property
    def carries(self) -> int:
        return sum(each.kind is Kind.PREDICATE for each in self.operation.results)


@lru_cache(maxsize=1 << 14)
def _sources(operation: Operation) -> tuple[list[Operand], list[Operand]]:
    data = [each for each in operation.sources if each.kind is not Kind.PREDICATE]
    return data, [each for each in operation.sources if each.kind is Kind.PREDICATE]


Results = Sequence[Sequence[Bits]]
"""The words of each operand that is written."""


def paired(lower: Bits, upper: Bits) -> Bits:
    return np.asarray(upper.astype(U64) << 32 | lower)


def split(whole: Bits) -> list[Bits]:
    return [whole.astype(U32), (whole >> 32).astype(U32)]


def words_of(value: Bits) -> list[Bits]:
    return split(value) if value.itemsize == 8 else [value.view(U32)]


def computed(operation: Operation, meaning: Callable[[Site], Results], read: Read) -> list[Fact]:
    if operation.opcode in ("LDC", "ULDC", "LDCU") and len(operation.writes) > 1:
        return [read(operation.sources[0], at) for at in range(len(operation.writes))]
    try:
        made = meaning(site := Site(operation, read))
    except (IndexError, KeyError, ValueError, OverflowError, StopIteration, TypeError) as error:
        raise UnmodelledError(f"that form of {operation.opcode} is not modelled") from error
    results: list[Fact] = []
    for operand, words in zip(operation.results, made, strict=False):
        is_written = operand.register is not None or operand.kind is Kind.OTHER
        for position, bits in enumerate(words if is_written else ()):
            is_lower = not position and bits.itemsize == 4
            unknowns = site.unknowns if is_lower else site.unknowns | site.upper_unknowns
            spread = site.spread if site.is_linear and is_lower else site.mixed(unknowns)
            if is_uniform(operand.register or 0):
                bits = bits[..., :1]
            results.append(Word(bits, unknowns, spread if bits.shape[-1] > 1 else 0))
    if len(results) != len(operation.writes):
        raise UnmodelledError(f"that form of {operation.opcode} is not modelled")
    return results
