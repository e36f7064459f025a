"""What a rule is given, and what it gives back."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from tui.engine.access_model.blocks import BlockShape, block_for
from tui.engine.access_model.predictions import Key, Prediction, predict
from tui.engine.cpp.sources import is_library_file, user_frames
from tui.engine.dataflow.arguments import Arguments
from tui.engine.dataflow.parameters import Declared, declared_parameters
from tui.engine.dataflow.program import Program
from tui.engine.model import Dim3, Kernel, Location, Remedy, Severity, Source
from tui.engine.rules.buffers import Buffers
from tui.engine.rules.source_text import code_of

Item = TypeVar("Item")
Group = TypeVar("Group", bound=Hashable)


class Need(NamedTuple):
    """Something about the launch that would tell whether a finding is true."""

    name: str  # `block`, or an argument as `[kernels]` names it
    words: str


BLOCK_SHAPE = Need("block", "the block shape")


@dataclass(frozen=True)
class Observation:
    indices: Sequence[int]  # of instructions; the first one gives the line
    message: str
    cause: str
    advice: str
    severity: Severity = "info"
    loop_depth: int | None = None  # when it is not that of the deepest instruction
    locations: tuple[Location, ...] = ()  # when it is of something that left no instruction
    remedy: Remedy | None = None
    is_of_kernel: bool = False  # as a whole, so that its line is only where it shows most
    array: str | None = None  # in shared memory, which machine code does not name
    needs: tuple[Need, ...] = ()  # a likely launch would make it false, so it is information


@dataclass(frozen=True)
class Rule:
    name: str
    check: Callable[["Subject"], Iterable[Observation]]
    is_about_cpp: bool = False  # whether the advice is of no use for a kernel made from Python


class Subject:
    def __init__(self, kernel: Kernel, program: Program) -> None:
        self.kernel = kernel
        self.program = program
        self._frames: dict[tuple[Location, ...], tuple[Location, ...]] = {}
        self._predictions: dict[Dim3, Mapping[Key, Prediction]] = {}

    @cached_property
    def parameters(self) -> list[Declared]:
        return declared_parameters(self.kernel, self.program.listing)

    @cached_property
    def buffers(self) -> Buffers:
        return Buffers(self.program, self.parameters)

    @cached_property
    def block(self) -> BlockShape:
        return block_for(self.kernel, self.program)

    @cached_property
    def arguments(self) -> Arguments:
        return Arguments(self.kernel, self.program.listing, self.parameters)

    @property
    def predictions(self) -> Mapping[Key, Prediction]:
        return self.predictions_for(self.block.shape)

    def predictions_for(self, block: Dim3) -> Mapping[Key, Prediction]:
        if not self.program.isa.decodes_operands:
            return {}
        if block not in self._predictions:
            grid = self.kernel.launch.grid if self.kernel.launch else None
            self._predictions[block] = predict(self.program, block, self.arguments, grid)
        return self._predictions[block]

    @cached_property
    def has_lines(self) -> bool:
        return bool(self.program.listing.first_locations)

    @cached_property
    def is_generated(self) -> bool:
        """Whether it is from Python or Julia, where advice on C++ is of no use."""
        files = (each.file for each in self.program.listing.first_locations)
        return any(each.endswith((".py", ".jl")) for each in files)

    def frames(self, index: int) -> tuple[Location, ...]:
        locations = self.program.instructions[index].locations
        if locations not in self._frames:
            self._frames[locations] = user_frames(locations)
        return self._frames[locations]

    def location(self, index: int) -> Location | None:
        return frames[0] if (frames := self.frames(index)) else None

    def source(self, index: int) -> Source | None:
        location = self.location(index)
        source = self.kernel.code.source(location.file) if location else None
        return None if source is None or source.is_stale else source

    def source_text(self, index: int) -> str:
        location, source = self.location(index), self.source(index)
        code = code_of(source) if source else []
        return "".join(code[location.line - 1 : location.line]) if location else ""

    def is_in_library(self, index: int) -> bool:
        """Whether the instruction is from a library's header or routine, wherever it is inlined."""
        locations = self.program.instructions[index].locations
        is_in_header = bool(locations) and is_library_file(locations[0].file)
        return is_in_header or self.program.is_library(index)

    def by_line(self, items: Iterable[Item], index: Callable[[Item], int]) -> list[list[Item]]:
        """Unrolled copies share a group, with the most deeply nested first."""
        ordered = sorted(items, key=lambda item: -self.program.depth_at(index(item)))
        return list(grouped(ordered, lambda item: self.location(index(item))).values())


def grouped(items: Iterable[Item], key: Callable[[Item], Group]) -> dict[Group, list[Item]]:
    groups: dict[Group, list[Item]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
