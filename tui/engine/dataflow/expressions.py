"""The shapes of integer arithmetic that the analyses reason about, on 32-bit words.

A 64-bit address is followed through its lower word, which is all that strides and alignment need.
"""

from dataclasses import dataclass
from typing import TypeAlias

from tui.engine.dataflow.values import Value

WORD = 0xFFFF_FFFF


@dataclass(frozen=True, slots=True)
class Expression:
    """Some function of the operands. The subclasses say which."""

    operands: tuple["Node", ...]


Node: TypeAlias = Expression | Value | int


class Sum(Expression):
    __slots__ = ()


class Product(Expression):
    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Upper(Expression):
    """The upper word of a 64-bit sum. The first `addends` operands are added in unscaled."""

    addends: int


class And(Expression):
    __slots__ = ()


class Or(Expression):
    __slots__ = ()


class Bitwise(Expression):
    """Any other function in which each bit depends on that bit of the operands alone."""

    __slots__ = ()


class Clamp(Expression):
    """The minimum or maximum."""

    __slots__ = ()


class Load(Expression):
    """What memory holds at an address made of the operands."""

    __slots__ = ()


class PerThread(Expression):
    """A value that can differ between threads whatever its operands, as an atomic's does."""

    __slots__ = ()


class WarpWide(Expression):
    """A value that all lanes of a warp agree on, as a vote is."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class ShiftRight(Expression):
    count: int
    is_signed: bool


@dataclass(frozen=True, slots=True)
class Choice(Expression):
    """One of the first `options` operands, picked by the predicates after them."""

    options: int


@dataclass(frozen=True, slots=True)
class Compare(Expression):
    relation: str  # LT, LE, GT, GE, EQ or NE


@dataclass(frozen=True, slots=True)
class Logic(Expression):
    """A function of predicates. Bit i of `table` is its value when the operands spell i."""

    table: int


def leaves(node: Node) -> list[Value]:
    if isinstance(node, Value):
        return [node]
    if isinstance(node, int):
        return []
    return [leaf for operand in node.operands for leaf in leaves(operand)]
