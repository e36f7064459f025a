"""A configuration that compiles, and that Triton then refuses to launch."""

from collections.abc import Iterator

from tui.engine.base.words import listed
from tui.engine.isa.ttgir.module import Role
from tui.engine.isa.ttgir.tensors import Kind
from tui.engine.occupancy.triton_limits import excess_of
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.rules.triton.ir import Ir, ir_of

_MOST_NAMED = 3  # buffers
_LEAST_NAMED = 1024  # bytes


def check(subject: Subject) -> Iterator[Observation]:
    kernel, ir = subject.kernel, ir_of(subject)
    if kernel.launches or (excess := excess_of(kernel)) is None:  # what was profiled has run
        return
    cause, advice = {
        "shared": (_buffers(ir), _less_shared(ir, excess.needed, excess.most)),
        "tensor": ("It holds the results of `tl.dot`. ", "Make the blocks of those smaller."),
        "threads": ("", f"Set num_warps to {excess.most // subject.program.isa.lanes} or less."),
        "registers": ("", "Lower num_warps, or cap the registers with maxnreg."),
    }[excess.resource]
    tuned = ", so an autotuner compiles it in vain" if ir.variant.tuned else ""
    yield Observation(
        [0],
        f"Cannot be launched on {kernel.arch}: {excess}",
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
        f"{' x '.join(map(str, shape))} ({size:,} bytes)"
        for size, *shape in _staged(ir)[:_MOST_NAMED]
    ]
    return f"Its largest buffers, with their stages first, are {listed(parts)}. " if parts else ""


def _less_shared(ir: Ir, shared: int, most: int) -> str:
    own = [count for loop in ir.module.having(Role.FOR) for count in loop.numbers("tt.num_stages")]
    stages = max(own, default=ir.variant.num_stages or 1)
    per_stage = sum(size // shape[0] for size, *shape in _staged(ir) if len(shape) > 2)
    fewer = stages + (most - shared) // per_stage if per_stage else 0
    if fewer >= 2:
        return f"Each stage takes {per_stage:,} bytes: try num_stages={fewer}, or smaller tiles."
    return "Use smaller tiles" + (", or a lower num_stages." if per_stage and stages > 1 else ".")


RULE = Rule("cannot-launch", check, is_of_correctness=True)
