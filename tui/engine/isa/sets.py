"""The instruction set of each vendor and architecture."""

from functools import cache

from tui.engine.isa.amdgcn.instruction_set import Amdgcn
from tui.engine.isa.interface import InstructionSet
from tui.engine.isa.sass.instruction_set import Sass


@cache
def instruction_set(vendor: str, arch: str | None, lanes: int | None = None) -> InstructionSet:
    return Amdgcn(arch, lanes) if vendor == "amd" else Sass(arch)
