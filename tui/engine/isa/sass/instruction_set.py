"""SASS behind the interface of an instruction set."""

import re
from collections.abc import Container

from tui.engine.isa.interface import Abi, InstructionSet
from tui.engine.isa.sass import opcodes, operands
from tui.engine.isa.sass.abi import LANES, STACK_POINTER, layout
from tui.engine.isa.sass.pipes import load_of
from tui.engine.model.architecture import arch_number
from tui.engine.model.operation import Operation
from tui.engine.model.pipes import Load

_VOLTA = 70
_REGISTER = re.compile(r"\b(U?[RP]|B)\d+\b")
_LABEL = re.compile(r"`\(([^)]*)\)")
_NUMBERED = re.compile(r"\.L_\w+|(?<=__internal_)(?:\d+_\$?|at_\w+)|^\$.*\$(?=\w)")
_MOVED_NUMBER = re.compile(r"(?:@\S+ )?(?:MOV|IMAD\.MOV\.U32|UMOV) .*, (0x[0-9a-f]+)")
# What the loader fills in, or the two disassemblers spell differently.
_UNSETTLED = re.compile(r"`\([^)]*\)|32@(?:lo|hi)\(.*\)|\.reuse|[\s,]")


class Sass(InstructionSet):
    name = "sass"
    lanes = LANES
    decodes_operands = True

    def __init__(self, arch: str | None) -> None:
        places = layout(arch)
        self.has_independent_lanes = not 0 < arch_number(arch) < _VOLTA
        self.abi = Abi(
            launch_names={(0, offset): name for offset, name in places.launch_names.items()},
            first_parameter=places.parameters,
            user_banks=(0, 3),
            literal_banks=(2,),
            stack_pointer=STACK_POINTER,
            argument_registers=(1 << 22) - (1 << 4),  # R4 to R21, with the return address
            result_registers=0b11 << 4,
            library_prefixes=("__cuda_", "__internal_", "__nv_"),
        )

    def explain(self, operation: Operation) -> str:
        return opcodes.explain(operation.opcode, operation.modifiers)

    def register_name(self, register: int) -> str:
        return operands.register_name(register)

    def load(self, operation: Operation) -> Load:
        return load_of(operation)

    def named_registers(self, operation: Operation) -> list[int]:
        read = {self.register_name(register): register for register in operation.reads}
        texts = (operand.text for operand in (operation.guard, *operation.sources) if operand)
        names = (match[0] for text in texts for match in _REGISTER.finditer(text))
        return [read[name] for name in names if name in read]

    def shape(self, operation: Operation, local_labels: Container[str]) -> str:
        def blanked(label: re.Match[str]) -> str:
            return "`" if label[1] in local_labels else _NUMBERED.sub("", label[0])

        text = " ".join(operation.text.replace(".reuse", "").split())
        return _LABEL.sub(blanked, _REGISTER.sub(r"\1", text))

    def code_address(self, operation: Operation) -> int | None:
        match = _MOVED_NUMBER.fullmatch(operation.text)
        return int(match[1], 16) if match else None

    def is_same_once_loaded(self, loaded: Operation, built: Operation) -> bool:
        is_relocated = "32@" in built.text or ("`(" in built.text and "`(" not in loaded.text)
        if is_relocated or "c[0x4]" in built.text:  # the linker numbers that bank's addresses
            return loaded.mnemonic == built.mnemonic
        return _UNSETTLED.sub("", loaded.text) == _UNSETTLED.sub("", built.text)
