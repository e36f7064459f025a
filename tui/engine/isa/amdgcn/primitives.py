"""Formulas: a few primitives on 32-bit words, with constants folded, and operands as formulas."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

from tui.engine.isa.amdgcn.convention import PACKED, special
from tui.engine.model.operation import Kind, Operand

WORD = 0xFFFF_FFFF
SIGN = 1 << 31


@dataclass(frozen=True, slots=True, eq=False)
class Formula:
    """A primitive of its parts. `number` and `read` have none."""

    primitive: str
    parts: tuple["Formula", ...] = ()
    number: int = 0  # its value, the position of the word that it reads, or how many are addends
    operand: Operand | None = None
    detail: str = ""  # a relation and a type, a float function, or the name of a packed word

    def __add__(self, other: "Formula | int") -> "Formula":
        return apply("add", self, other)

    def __sub__(self, other: "Formula | int") -> "Formula":
        return self + apply("mul", WORD, other)

    def __mul__(self, other: "Formula | int") -> "Formula":
        return apply("mul", self, other)

    def __and__(self, other: "Formula | int") -> "Formula":
        return apply("and", self, other)

    def __or__(self, other: "Formula | int") -> "Formula":
        return apply("or", self, other)

    def __xor__(self, other: "Formula | int") -> "Formula":
        return apply("xor", self, other)

    def __invert__(self) -> "Formula":
        return self ^ WORD

    def __lshift__(self, count: "Formula | int") -> "Formula":
        count = as_formula(count)
        return self * (1 << count.number % 32) if count.is_number else apply("shl", self, count)

    def __rshift__(self, count: "Formula | int") -> "Formula":
        return apply("shr", self, count)

    @property
    def is_number(self) -> bool:
        return self.primitive == "number"


Words = Sequence[Formula]
_FOLDED: dict[str, tuple[Callable[[int, int], int], int]] = {  # with what changes nothing
    "add": (int.__add__, 0),
    "mul": (int.__mul__, 1),
    "and": (int.__and__, WORD),
    "or": (int.__or__, 0),
    "xor": (int.__xor__, 0),
}


def as_formula(value: Formula | int) -> Formula:
    return value if isinstance(value, Formula) else Formula("number", number=value & WORD)


def apply(primitive: str, *values: Formula | int, detail: str = "") -> Formula:
    parts = tuple(map(as_formula, values))
    if primitive in _FOLDED:
        (fold, neutral), (a, b) = _FOLDED[primitive], parts
        if a.is_number and b.is_number:
            return as_formula(fold(a.number, b.number))
        for known, other in ((a, b), (b, a)):
            if known.is_number and known.number == neutral:
                return other
    if primitive in ("shr", "sar") and parts[1].is_number and not parts[1].number % 32:
        return parts[0]
    return Formula(primitive, parts, detail=detail)


def word_of(operand: Operand, position: int = 0) -> Formula:
    if operand.kind in (Kind.INTEGER, Kind.FLOAT):
        plain = as_formula(operand.number >> 32 * position)
    elif operand.kind is Kind.REGISTER and operand.register is None:
        plain = as_formula(0)
    elif operand.name in PACKED:
        fields = (word_of(special(name)) << first for name, first, _ in PACKED[operand.name])
        plain = Formula("packed", (reduce(Formula.__add__, fields),), detail=operand.name)
    elif operand.name.startswith("THREADS."):
        axis = operand.name[-1]
        plain = word_of(special(f"NCTAID.{axis}")) * word_of(special(f"NTID.{axis}"))
    else:
        is_one_word = operand.kind is not Kind.REGISTER or position >= operand.width
        plain = Formula("read", number=0 if is_one_word else position, operand=operand)
    plain = plain & ~SIGN if operand.is_absolute else plain
    return plain ^ SIGN if operand.negated and operand.kind is not Kind.PREDICATE else plain
