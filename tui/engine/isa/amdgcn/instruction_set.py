"""AMDGCN behind the interface of an instruction set."""

import re
from collections.abc import Container, Sequence

from tui.engine.isa.amdgcn.accesses import memory_of
from tui.engine.isa.amdgcn.context import in_context
from tui.engine.isa.amdgcn.decode import DUAL
from tui.engine.isa.amdgcn.opcodes import UNKNOWN, opcode_of
from tui.engine.isa.amdgcn.operands import register_name
from tui.engine.isa.amdgcn.pipes import load_of
from tui.engine.isa.interface import Abi, InstructionSet
from tui.engine.model import Instruction, Listing
from tui.engine.model.architecture import usual_lanes
from tui.engine.model.operation import SCALAR, Memory, Operation, Trait
from tui.engine.model.pipes import Load

_REGISTER = re.compile(r"\b([vsa])(?:\d+|\[\d+:\d+\])")
_PROLOGUE = 200  # instructions
_LABEL = re.compile(r"\.L\w+")


class Amdgcn(InstructionSet):
    name = "amdgcn"
    abi = Abi(
        user_banks=(0,),
        argument_registers=(1 << 32) - 1,
        result_registers=(1 << 32) - 1 | 0b11 << SCALAR + 30,
        library_prefixes=("__ocml_", "__ockl_", "__assert_fail", "__cxa_", "_ZL"),
    )
    has_independent_lanes = False
    merges_atomics = True

    def __init__(self, arch: str | None, lanes: int | None) -> None:
        self.lanes = lanes or (usual_lanes(arch) if arch else 64)
        self.memory: Memory = memory_of(arch, self.lanes)
        self.decodes_operands = arch is not None  # a bare listing does not say what s0 starts as

    def in_context(self, listing: Listing) -> tuple[Instruction, ...]:
        return in_context(listing, self.memory)

    def undecoded(self, instructions: Sequence[Instruction]) -> list[Instruction]:
        others = (found for found in instructions if found.operation.unit == "other")
        return [found for found in others if opcode_of(found.operation.opcode).meaning == UNKNOWN]

    def is_unoptimized(self, instructions: Sequence[Instruction]) -> bool:
        """At -O0 a kernel sets up a frame, and reaches even its variables by flat addresses."""
        texts = [found.operation.text for found in instructions[:_PROLOGUE]]
        return (
            "s_mov_b32 s33, 0" in texts
            and any("src_private_base" in text for text in texts)
            and not any(found.operation.opcode.startswith("global_") for found in instructions)
        )

    def explain(self, operation: Operation) -> str:
        if Trait.LOADS_CONSTANT in operation.traits:
            return "Loads the kernel's arguments, or the shape of its launch."
        if DUAL in operation.text:
            return "Two vector instructions that issue together (VOPD)."
        return opcode_of(operation.text.partition(" ")[0]).meaning

    def register_name(self, register: int) -> str:
        return register_name(register)

    def load(self, operation: Operation) -> Load:
        return load_of(operation)

    def named_registers(self, operation: Operation) -> list[int]:
        return [register for register in operation.reads if register_name(register)[-1].isdigit()]

    def shape(self, operation: Operation, local_labels: Container[str]) -> str:
        return _LABEL.sub(".L", _REGISTER.sub(r"\1", operation.text))
