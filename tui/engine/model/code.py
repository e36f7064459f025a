"""A kernel's code in each of its forms: source, PTX and machine instructions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from tui.engine.model.operation import Kind, Operand, Operation


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line}"


class Schedule(NamedTuple):
    """The compiler's orders to the warp scheduler, from an instruction's control bits."""

    stall: int  # cycles before the warp can issue its next instruction
    yields: bool  # the scheduler should prefer another warp
    write_scoreboard: int | None  # held until its result is written
    read_scoreboard: int | None  # held until its sources have been read
    waits: tuple[int, ...]  # the scoreboards that must clear before it issues


@dataclass(frozen=True, slots=True)
class Instruction:
    offset: int
    operation: Operation
    locations: tuple[Location, ...] = ()  # the inlining chain, innermost first
    labels: tuple[str, ...] = ()
    is_spill: bool = False  # as marked by the compiler
    schedule: Schedule | None = None  # None where the input has text and no encodings
    has_borrowed_line: bool = False  # the compiler recorded none, so it has that of one nearby


@dataclass(frozen=True, eq=False)
class Convention:
    """How one AMD kernel is handed its launch, which its descriptor chooses."""

    lanes: int
    entry: Mapping[int, Operand]  # what registers hold at its start
    hidden: Mapping[int, str]  # NTID.Z and the like, by their offsets among the arguments

    @property
    def is_preloaded(self) -> bool:
        return any(operand.kind is Kind.CONSTANT for operand in self.entry.values())


@dataclass(frozen=True)
class Listing:
    """The machine code of one kernel, followed by that of the routines it calls."""

    symbol: str
    instructions: tuple[Instruction, ...]
    separate_from: int | None = None  # the offset given to the first function compiled apart
    convention: Convention | None = None

    @property
    def first_locations(self) -> tuple[Location, ...]:
        """The first inlining chain in the code. Its last entry is the kernel's own head."""
        return next((each.locations for each in self.instructions if each.locations), ())


@dataclass(frozen=True)
class PtxLine:
    number: int
    text: str
    locations: tuple[Location, ...] = ()
    offsets: tuple[int, ...] = ()  # the machine instructions made from it, where that is recorded


class Code(Protocol):
    """Where a kernel's code comes from. Kernels of one binary share it."""

    def listings(self, symbols: Sequence[str]) -> Iterator[Listing]: ...

    def ptx(self, listing: Listing) -> tuple[PtxLine, ...]: ...

    def source(self, file: str) -> "Source | None": ...


@dataclass(frozen=True, eq=False)
class Source:
    lines: tuple[str, ...]
    path: Path | None  # None when the text is only embedded in a result file
    is_stale: bool = False  # edited after the code was built

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""
