"""A configuration that compiles, and that Triton then refuses to launch."""

from collections.abc import Iterator
from math import prod

from tui.engine.base.words import listed
from tui.engine.gpu.table import capability_of
from tui.engine.isa.ttgir.module import Role
from tui.engine.isa.ttgir.tensors import Kind
from tui.engine.model.architecture import arch_number
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.rules.triton.ir import Ir, ir_of

_TENSOR_MEMORY_COLUMNS = {107: 576}
_USUAL_COLUMNS = 512
_MOST_NAMED = 3  # buffers
_LEAST_NAMED = 1024  # bytes


def check(subject: Subject) -> Iterator[Observation]:
    kernel, ir = subject.kernel, ir_of(subject)
    capability, launch, variant = capability_of(kernel.arch), kernel.launch, ir.variant
    if not (capability and launch) or kernel.launches:
        return
    shared, threads = launch.dynamic_shared_bytes or 0, prod(launch.block)
    columns = _TENSOR_MEMORY_COLUMNS.get(arch_number(kernel.arch), _USUAL_COLUMNS)
    registers = (kernel.resources.registers or 0) * threads
    if shared > (most := capability.shared_per_block):
        need, cause = f"{shared:,} bytes of shared memory (limit: {most:,})", _buffers(ir)
        advice = _less_shared(ir, shared, most)
    elif variant.tensor_memory_columns > columns:
        need = f"{variant.tensor_memory_columns:,} columns of tensor memory (limit: {columns})"
        cause = "Each accumulator of a `tl.dot` takes a column for each of its own. "
        advice = "Make the blocks of the dot's result smaller."
    elif threads > (most := capability.threads_per_block):
        need, cause = f"{threads:,} threads per block (limit: {most:,})", ""
        advice = f"Set num_warps to {most // subject.program.isa.lanes} or less."
    elif registers > (most := capability.registers_per_block):
        need, cause = f"{registers:,} registers per block (limit: {most:,})", ""
        advice = "Lower num_warps, or cap the registers with maxnreg."
    else:
        return
    tuned = ", which the autotuner takes for an endless time" if variant.tuned else ""
    yield Observation(
        [0],
        f"Cannot be launched on {kernel.arch}: it needs {need}",
        f"{cause}It compiles, and launching it raises OutOfResources{tuned}.",
        advice,
        "warning",
        loop_depth=0,
        is_of_kernel=True,
    )


def _staged(ir: Ir) -> list[tuple[int, ...]]:
    """List the shapes and sizes of the large buffers in shared memory, as (bytes, *shape)."""
    tensors = (op.tensors[-1] for op in ir.module.having(Role.ALLOCATE) if op.tensors)
    large = (t for t in tensors if t.layout.kind is Kind.SHARED and t.size >= _LEAST_NAMED)
    return sorted(((tensor.size, *tensor.shape) for tensor in large), reverse=True)


def _buffers(ir: Ir) -> str:
    parts = [
        f"{' x '.join(map(str, shape))} ({size:,} bytes)" for size, *shape in _staged(ir)[:_MOST_NAMED]
    ]
    return f"Its largest buffers, with their stages first, are {listed(parts)}. " if parts else ""


def _less_shared(ir: Ir, shared: int, most: int) -> str:
    own = [count for loop in ir.module.having(Role.FOR) for count in loop.numbers("tt.num_stages")]
    stages = max(own, default=ir.variant.num_stages or 1)
    per_stage = sum(size // shape[0] for size, *shape in _staged(ir) if len(shape) > 2)
    fewer = stages + (most - shared) // per_stage if per_stage else 0
    if fewer >= 2:
        return f"Each stage takes {per_stage:,} bytes: try num_stages={fewer}, or smaller blocks."
    return "Use smaller blocks" + (", or a lower num_stages." if per_stage and stages > 1 else ".")


RULE = Rule("cannot-launch", check, is_of_correctness=True)
