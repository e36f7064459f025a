"""What analyses need to know of an instruction set, beyond the fields of an Operation."""

from abc import ABC, abstractmethod
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from tui.engine.model import Instruction, Listing
from tui.engine.model.operation import Memory, Operation
from tui.engine.model.pipes import Load, Pipe


class Abi(NamedTuple):
    """Where a kernel finds its launch and arguments, and how it calls. Empty where not known."""

    launch_names: Mapping[tuple[int, int], str] = {}  # NTID.X and so on, by bank and offset
    parameter_bank: int = 0
    first_parameter: int = 0  # an offset in that bank
    user_banks: tuple[int, ...] = ()  # with arguments or __constant__ variables
    literal_banks: tuple[int, ...] = ()  # with the numbers that fit in no instruction
    stack_pointer: int | None = None
    argument_registers: int = 0  # these two are masks
    result_registers: int = 0
    library_prefixes: tuple[str, ...] = ()  # of the routines that the compiler supplies


class InstructionSet(ABC):
    """The methods that are not abstract suit a set whose operands are not decoded."""

    name: str
    lanes: int  # threads per warp
    abi: Abi
    decodes_operands: bool  # so that registers can be followed, and rules tried
    has_independent_lanes: bool  # whether one lane can go ahead while others of its warp spin
    memory: Memory | None = None  # None is NVIDIA's
    merges_atomics = False  # whether the compiler elects a lane to make a warp's atomics as one

    @abstractmethod
    def explain(self, operation: Operation) -> str:
        """Say what the instruction does, in a sentence."""

    @abstractmethod
    def register_name(self, register: int) -> str: ...

    def in_context(self, listing: Listing) -> tuple[Instruction, ...]:
        """Complete each operation with what only the code before it tells."""
        return listing.instructions

    def undecoded(self, instructions: Sequence[Instruction]) -> list[Instruction]:
        """List those whose effect is unknown, so that a fault could hide in them."""
        return []

    def is_unoptimized(self, instructions: Sequence[Instruction]) -> bool:
        """Tell a debug build by its code, where the binary does not record it."""
        return False

    def load(self, operation: Operation) -> Load:
        """Say which pipe it runs on, for how long, and what it waits for."""
        return Load(Pipe.NONE)

    def named_registers(self, operation: Operation) -> list[int]:
        """List the registers that it reads in the order of its text, with repeats."""
        return []

    def shape(self, operation: Operation, local_labels: Container[str]) -> str:
        """Blank out of its text what a rebuild can renumber: registers, and those labels."""
        return operation.text

    def code_address(self, operation: Operation) -> int | None:
        """Return the number that it loads, if that can be an address to return to."""
        return None

    def is_same_once_loaded(self, loaded: Operation, built: Operation) -> bool:
        """Tell whether a profiler's instruction is the one in the binary, but for relocation."""
        return loaded.text == built.text
