"""A decoded instruction, free of its address, so that equal text is decoded once.

Its fields mean the same in every instruction set. Only that set's own modules test `opcode` and
`modifiers`; others may show them.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

# Registers of every file share one numbering, so that a set of them is one integer's bits.
GENERAL, UNIFORM, PREDICATE, UNIFORM_PREDICATE = 0, 512, 768, 776
SCALAR = 784  # AMD's are not taken to be uniform, since they also hold a bit for each lane

GENERAL_MASK = (1 << UNIFORM) - 1


def is_predicate(register: int) -> bool:
    return PREDICATE <= register < SCALAR


def is_uniform(register: int) -> bool:
    return UNIFORM <= register < PREDICATE or UNIFORM_PREDICATE <= register < SCALAR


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
    FLOAT = auto()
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


class Trait(Enum):
    """The classes that an operation belongs to."""

    MOVE = auto()
    LOADS_CONSTANT = auto()
    READS_SPECIAL = auto()  # a thread's or a block's index, and the like
    COMPARES = auto()  # into a predicate
    CLAMPS = auto()  # the minimum or maximum of two integers
    FUSED_MULTIPLY_ADD = auto()
    ASYNC_MATRIX = auto()
    FETCHES_TEXEL = auto()
    BULK_WRITE = auto()  # a copy engine writes through its operands
    VARIABLE_LATENCY = auto()  # although its unit is not a slow one
    ELECTS_LANE = auto()
    BUTTERFLY = auto()  # lanes exchange values in pairs
    BARRIER = auto()
    ARRIVES_ONLY = auto()  # at a barrier, without waiting
    WARP_SYNC = auto()  # of the lanes in its first source
    ALL_THREADS = auto()  # a barrier of the whole block, or a sync of the whole warp
    IF_DIVERGED = auto()  # these two are branches on the state of the warp
    IF_CONVERGED = auto()
    ORDERS_MEMORY = auto()  # other threads or routines can rely on earlier stores
    CLUSTER = auto()
    WAITS_FOR_GRID = auto()  # that this one depends on


class Conversion(NamedTuple):
    source: str  # these two are types as C++ names them: float, double, half, int, int64
    target: str
    from_integer: bool
    to_integer: bool
    is_slow: bool  # done for each lane, on a narrow pipe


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
    is_absolute: bool = False  # |R1|
    name: str = ""  # of a special register, as PTX has it (TID.X, LANEID), or ZERO
    width: int = 1  # in registers, where the text says so


class Memory(NamedTuple):
    """How an AMD GPU serves a wave's accesses."""

    lanes: int
    segment: int  # bytes of global memory that move together
    banks: int  # of LDS
    interleaves_reads: bool  # whether the lanes of a 16-byte read are served out of order


@dataclass(frozen=True, slots=True)
class Access:
    space: str  # global, shared, local, generic; constant, in a table lookup
    verb: str  # load, store, atomic
    size: int  # bytes per thread
    address: Operand
    lanes: int  # that give an address
    # A copy passes through no register, and a scalar load is made once for the warp.
    form: Literal["plain", "matrix", "copy", "scalar"] = "plain"
    update: Literal["compare-and-swap", "exchange", "or"] | None = None  # if an atomic is one
    stack_slot: int | None = None  # the offset, if a fixed distance from the stack pointer
    is_volatile: bool = False
    is_read_only: bool = False  # through the path for data that nothing writes
    has_cache_hint: bool = False
    is_last_use: bool = False
    bypasses_l1: bool = False
    memory: Memory | None = None  # None is NVIDIA's

    def is_plain(self, verb: str, *spaces: str) -> bool:
        return self.verb == verb and self.space in spaces and self.form == "plain"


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
    unit: str  # its pipe or memory space: what the instruction counts as in a mix
    flow: Flow = Flow.NEXT
    conditional: bool = False  # whether control can also pass to the next instruction
    targets: tuple[str, ...] = ()
    accesses: tuple[Access, ...] = ()
    traits: frozenset[Trait] = frozenset()
    conversion: Conversion | None = None

    @property
    def mnemonic(self) -> str:
        return ".".join((self.opcode, *self.modifiers))

    @property
    def table_lookup(self) -> Access | None:
        """A load of constant memory through a register, which may differ between the lanes."""
        if Trait.LOADS_CONSTANT not in self.traits or not (self.sources and self.sources[-1].parts):
            return None
        return Access("constant", "load", 4 * len(self.writes), self.sources[-1], lanes=32)

    @property
    def addressed(self) -> tuple[Access, ...]:
        """Its accesses, or its lookup in constant memory."""
        return self.accesses or ((lookup,) if (lookup := self.table_lookup) else ())

    @property
    def stack_slot(self) -> int | None:
        return self.accesses[0].stack_slot if self.accesses else None

    def is_plain(self, verb: str, *spaces: str) -> bool:
        """Tell whether it is an ordinary load, store or atomic in one of those spaces."""
        return bool(self.accesses) and self.accesses[0].is_plain(verb, *spaces)


def use_same_opcodes(one: Iterable[Operation], other: Iterable[Operation]) -> bool:
    return {operation.opcode for operation in one} == {operation.opcode for operation in other}
