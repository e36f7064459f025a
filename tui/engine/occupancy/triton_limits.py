"""The limits that Triton checks when it first launches a kernel."""

from math import prod
from typing import Literal, NamedTuple

from tui.engine.gpu.vendors import any_capability
from tui.engine.model import Kernel
from tui.engine.model.architecture import arch_number

Resource = Literal["shared", "tensor", "threads", "registers"]
_UNITS = {
    "shared": "bytes of shared memory",
    "tensor": "columns of tensor memory",
    "threads": "threads per block",
    "registers": "registers per block",
}
_TENSOR_MEMORY_COLUMNS = {107: 576}
_USUAL_COLUMNS = 512


class Excess(NamedTuple):
    resource: Resource
    needed: int
    most: int

    def __str__(self) -> str:
        return f"it needs {self.needed:,} {_UNITS[self.resource]} (limit: {self.most:,})"


def excess_of(kernel: Kernel) -> Excess | None:
    capability, launch, variant = any_capability(kernel.arch), kernel.launch, kernel.triton
    if not (capability and launch and variant):
        return None
    threads = prod(launch.block)
    columns = _TENSOR_MEMORY_COLUMNS.get(arch_number(kernel.arch), _USUAL_COLUMNS)
    registers = (kernel.resources.registers or 0) * threads
    needs = (
        Excess("shared", launch.dynamic_shared_bytes or 0, capability.shared_per_block),
        Excess("tensor", variant.tensor_memory_columns, columns),
        Excess("threads", threads, capability.threads_per_block),
        Excess("registers", registers, capability.registers_per_block),
    )
    return next((need for need in needs if need.needed > need.most), None)
