"""What a kernel takes of a GPU: registers, memory and parameters."""

from dataclasses import dataclass
from typing import NamedTuple

MOST_REGISTERS = 255
Dim3 = tuple[int, int, int]


class Names(NamedTuple):
    """What the vendor calls them, in brief."""

    registers: str
    shared: str
    stack: str


@dataclass(frozen=True)
class Resources:
    registers: int | None = None
    shared_bytes: int | None = None  # static, without the driver's reserve
    stack_bytes: int | None = None
    spill_store_bytes: int | None = None
    spill_load_bytes: int | None = None
    barriers: int | None = None
    register_limit: int | None = None
    max_threads: int | None = None  # from __launch_bounds__
    has_dynamic_shared: bool | None = None  # which only PTX tells
    virtual_resources: int = 0  # that a block takes at its launch, as for tensor memory
    agprs: int | None = None  # these three are AMD's, whose `registers` are its other VGPRs
    sgprs: int | None = None
    lanes: int | None = None

    @property
    def is_amd(self) -> bool:
        return self.lanes is not None

    @property
    def names(self) -> Names:
        return Names("VGPRs", "LDS", "scratch") if self.is_amd else Names("regs", "shared", "stack")

    @property
    def registers_allowed(self) -> int:
        return self.register_limit or MOST_REGISTERS


class Parameter(NamedTuple):
    offset: int  # in constant bank 0
    size: int
