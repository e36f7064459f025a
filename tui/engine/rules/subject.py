"""What a rule is given, and what it gives back."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from tui.engine.access_model.blocks import BlockShape, block_for
from tui.engine.access_model.constant_lookups import Lookup, divergent_lookups
from tui.engine.access_model.predictions import Key, Prediction, predict, samples_for
from tui.engine.access_model.requests import Requests, requests_at
from tui.engine.cpp.demangling import is_of_numba
from tui.engine.cpp.sources import is_library_file
from tui.engine.dataflow.arguments import Arguments
from tui.engine.dataflow.parameters import Declared, declared_parameters
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.interpreter.samples import Samples
from tui.engine.model import Dim3, Kernel, Location, Remedy, Severity, Source
from tui.engine.model.estimate import Cure
from tui.engine.rules.buffers import Buffers
from tui.engine.rules.places import Places

Item = TypeVar("Item")
Group = TypeVar("Group", bound=Hashable)


class Need(NamedTuple):
    """Something about the launch that would tell whether a finding is true."""

    name: str  # `block`, or an argument as `[kernels]` names it
    words: str
    can_be_given: bool = True  # `[kernels]` has no name for a lambda's captures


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
    cure: Cure | None = None  # what the time model prices it by
    is_of_correctness: bool = False


class Subject:
    def __init__(self, kernel: Kernel, program: Program) -> None:
        self.kernel = kernel
        self.program = program
        self.places = Places(program, kernel.code)
        self._predictions: dict[Dim3, Mapping[Key, Prediction]] = {}

    @cached_property
    def parameters(self) -> list[Declared]:
        return declared_parameters(self.kernel, self.program.listing)

    @cached_property
    def buffers(self) -> Buffers:
        return Buffers(self.program, self.arguments, self.places)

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
            self._predictions[block] = predict(self.program, block, self.arguments, self._grid)
        return self._predictions[block]

    def samples(self, block: Dim3 | None = None) -> Samples:
        return samples_for(self.program, block or self.block.shape, self.arguments, self._grid)

    def requests(self, indices: Iterable[int]) -> dict[Key, Requests]:
        """Run the sample warps again, and keep all their addresses at these accesses."""
        return requests_at(self.program, self.samples(), indices)

    @cached_property
    def divergent_lookups(self) -> Mapping[int, Lookup]:
        return divergent_lookups(self.program, self.samples)

    @property
    def _grid(self) -> Dim3 | None:
        return self.kernel.launch.grid if self.kernel.launch else None

    @cached_property
    def has_lines(self) -> bool:
        return bool(self.program.listing.first_locations)

    @cached_property
    def is_generated(self) -> bool:
        """Whether it is from Python or Julia, where advice on C++ is of no use."""
        files = (each.file for each in self.program.listing.first_locations)
        is_known = self.is_numba or self.kernel.triton is not None
        return is_known or any(each.endswith((".py", ".jl")) for each in files)

    @property
    def is_amd(self) -> bool:
        return self.kernel.vendor == "amd"

    @property
    def is_numba(self) -> bool:
        return is_of_numba(self.kernel.symbol)

    @cached_property
    def accesses_by_frames(self) -> Mapping[tuple[Location, ...], list[MemoryAccess]]:
        return grouped(self.program.accesses, lambda place: self.frames(place.index))

    def never_ran(self, indices: Iterable[int]) -> bool:
        """Tell whether a profile counted these instructions, and no thread ran any of them."""
        executed, instructions = self.kernel.executed or {}, self.program.instructions
        counts = (executed.get(instructions[index].offset) for index in indices)
        return bool(executed) and all(count and count.is_unused for count in counts)

    def frames(self, index: int) -> tuple[Location, ...]:
        return self.places.frames(index)

    def location(self, index: int) -> Location | None:
        return self.places.location(index)

    def source(self, index: int) -> Source | None:
        return self.places.source(self.location(index))

    def source_text(self, index: int) -> str:
        return self.places.text(self.location(index))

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
