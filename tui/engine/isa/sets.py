"""The instruction set of each vendor and architecture."""

from functools import cache

from tui.engine.isa.amd_listing import Amdgcn
from tui.engine.isa.interface import InstructionSet
from tui.engine.isa.sass.instruction_set import Sass


@cache
def instruction_set(vendor: str, arch: str | None) -> InstructionSet:
    return Amdgcn(arch) if vendor == "amd" else Sass(arch)
