"""A decoded instruction, free of its address, so that equal text is decoded once."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

# Registers of every file share one numbering, so that a set of them is one integer's bits.
GENERAL, UNIFORM, PREDICATE, UNIFORM_PREDICATE = 0, 512, 768, 776
STACK_POINTER = GENERAL + 1

GENERAL_MASK = (1 << UNIFORM) - 1


def is_predicate(register: int) -> bool:
    return register >= PREDICATE


def is_uniform(register: int) -> bool:
    return UNIFORM <= register < PREDICATE or register >= UNIFORM_PREDICATE


def registers_in(mask: int) -> list[int]:
    found = []
    while mask:
        lowest = mask & -mask
        found.append(lowest.bit_length() - 1)
        mask ^= lowest
    return found


class Kind(Enum):
    REGISTER = auto()
    PREDICATE = auto()
    INTEGER = auto()
    CONSTANT = auto()  # c[bank][offset]
    ADDRESS = auto()
    SPECIAL = auto()  # SR_TID.X and the like
    LABEL = auto()
    OTHER = auto()


class Flow(Enum):
    NEXT = auto()
    BRANCH = auto()
    CALL = auto()
    RETURN = auto()
    EXIT = auto()


class Part(NamedTuple):
    """A register inside brackets: `width` registers long, and multiplied by `scale`."""

    register: int
    width: int = 1
    scale: int = 1


@dataclass(frozen=True, slots=True)
class Operand:
    kind: Kind
    text: str
    register: int | None = None  # None for RZ and PT, which hold no value
    negated: bool = False  # -R1 or !P0
    altered: bool = False  # ~R1, |R1| or R1.H1: not the register's plain value
    number: int = 0  # an integer, or the offset of a constant or an address
    bank: int = 0
    parts: tuple[Part, ...] = ()


@dataclass(frozen=True, slots=True)
class Access:
    space: str  # global, shared, local, generic
    verb: str  # load, store, atomic
    size: int  # bytes a thread
    address: Operand


@dataclass(frozen=True, slots=True, eq=False)
class Operation:
    text: str
    opcode: str
    modifiers: tuple[str, ...]
    guard: Operand | None
    results: tuple[Operand, ...]
    sources: tuple[Operand, ...]
    writes: tuple[int, ...]
    reads: tuple[int, ...]
    write_mask: int
    read_mask: int
    unit: str  # what the instruction counts as in a mix
    flow: Flow = Flow.NEXT
    conditional: bool = False  # whether control can also pass to the next instruction
    targets: tuple[str, ...] = ()
    accesses: tuple[Access, ...] = ()

    @property
    def mnemonic(self) -> str:
        return ".".join((self.opcode, *self.modifiers))
