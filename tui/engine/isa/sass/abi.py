"""Where each GPU generation keeps the launch shape and the arguments in constant bank 0."""

from typing import NamedTuple

from tui.engine.model.architecture import arch_number
from tui.engine.model.code import Listing
from tui.engine.model.operation import GENERAL, Kind, Trait

LANES = 32
STACK_POINTER = GENERAL + 1


class Layout(NamedTuple):
    block_dim: int  # x, y and z follow each other, as the grid's do
    grid_dim: int
    parameters: int

    @property
    def launch_names(self) -> dict[int, str]:
        """Names by offset, as PTX has them for its special registers."""
        return {
            first + 4 * axis: f"{kind}.{letter}"
            for kind, first in (("NTID", self.block_dim), ("NCTAID", self.grid_dim))
            for axis, letter in enumerate("XYZ")
        }


def layout(arch: str | None) -> Layout:
    number = arch_number(arch)
    if number >= 100:
        return Layout(0x360, 0x370, 0x380)
    if number >= 90:
        return Layout(0x0, 0xC, 0x210)
    return Layout(0x0, 0xC, 0x160) if number >= 70 else Layout(0x8, 0x14, 0x140)


def arch_of_same_layout(listing: Listing) -> str | None:
    """Tell the layout of code whose architecture is not recorded, by how it finds its stack."""
    operations = (instruction.operation for instruction in listing.instructions)
    first = next((operation for operation in operations if STACK_POINTER in operation.writes), None)
    if first is None or not first.sources or first.sources[-1].kind is not Kind.CONSTANT:
        return None
    before_blackwell = "sm_90" if Trait.LOADS_CONSTANT in first.traits else "sm_70"
    return {0x28: before_blackwell, 0x37C: "sm_100"}.get(first.sources[-1].number)
