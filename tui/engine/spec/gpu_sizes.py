"""A case at the size that is worth timing on a GPU, where the emulator would take too long."""

from math import prod

from msgspec.structs import replace

from tui.engine.base.errors import InputError
from tui.engine.spec.cases import Arg, Case, Spec
from tui.engine.spec.element_types import type_named
from tui.engine.spec.fills import sizes
from tui.engine.spec.plan import Plan

_MOST_SHARE = 4  # timing keeps copies of the buffers, and a flush, beside them


def sized_for_gpu(spec: Spec, case: Case, memory_bytes: int) -> Case:
    """Give each scalar its `gpu_value`, unless the buffers would then be too large for the GPU."""
    if all(leaf.gpu_value is None for leaf in case.leaves):
        return case
    large = replace(case, args=[*map(_on_gpu, case.args or ())])
    try:
        names = Plan(spec, large).constants
        shaped = ((type_named(leaf.type), leaf.shape) for leaf in large.leaves if leaf.shape)
        needed = sum(
            kind.itemsize * width * prod(sizes(shape, names, "a shape"))
            for (kind, width), shape in shaped
        )
    except InputError:  # a shape that an image gives, or a mistake, which the plan names
        return large
    return large if needed * _MOST_SHARE <= memory_bytes else case


def _on_gpu(arg: Arg) -> Arg:
    value = arg.value if arg.gpu_value is None else arg.gpu_value
    return replace(arg, value=value, gpu_value=None, members=[*map(_on_gpu, arg.members)])
