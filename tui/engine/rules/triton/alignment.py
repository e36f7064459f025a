"""Why Triton cannot prove that a thread's elements may be moved together."""

from collections.abc import Iterable
from typing import NamedTuple

from tui.engine.base.words import listed
from tui.engine.dataflow.tiles import is_arithmetic, sources_of
from tui.engine.isa.ttgir.module import Operation, Role, Value
from tui.engine.model.architecture import arch_number
from tui.engine.rules.triton.ir import Ir

WIDEST = 16  # bytes per thread
_FIRST_WITH_WGMMA = 90


class Obstacle(NamedTuple):
    cause: str
    advice: str


def possible_bytes(ir: Ir, access: Operation) -> int:
    """Give the bytes that one instruction could move, were all aligned. 0 if none are adjacent."""
    tensor, steps = access.tensors[0], ir.steps_of(access)
    run = max(
        (side for side, step in zip(tensor.shape, steps, strict=True) if step == 1), default=0
    )
    return min(min(run, tensor.count // ir.module.threads) * tensor.element_bytes, WIDEST)


class _Doubts(NamedTuple):
    """What an address or a mask is made of, and may be no multiple of 16."""

    pointers: list[str]
    numbers: list[str]
    is_loaded: bool


def obstacle_to(ir: Ir, access: Operation) -> Obstacle:
    """With no argument to blame, a thread that holds a run of elements points to the mask."""
    of_address, mask = _doubts(ir, access, access.operands[:1]), _mask_of(access)
    of_mask = _doubts(ir, access, mask)
    if not any((*of_address, *of_mask)) and _is_transposed_on_the_way(ir, access):
        return Obstacle(
            "This GPU's tensor cores take FP32 operands only with K as their contiguous axis, so "
            "the copy to shared memory transposes it.",
            "Store that operand with K as its last dimension, as `torch.nn.Linear` does its "
            "weight, or use 16-bit operands.",
        )
    if not any(of_address) and (any(of_mask) or (mask and access.tensors[0].run > 1)):
        return _of_mask(of_mask)
    return _of_address(of_address)


def _is_transposed_on_the_way(ir: Ir, copy: Operation) -> bool:
    """A thread's run is only that long where Triton has proved it aligned."""
    tensor, is_late = copy.tensors[0], arch_number(ir.subject.kernel.arch) >= _FIRST_WITH_WGMMA
    return copy.role is Role.ASYNC_COPY and is_late and tensor.element_bytes == 4 and tensor.run > 1


def is_doubtful(ir: Ir, access: Operation) -> bool:
    return any(_doubts(ir, access, [access.operands[0], *_mask_of(access)]))


def _mask_of(access: Operation) -> list[Value]:
    after = access.operands[1 if access.role is Role.LOAD else 2 :]
    return after[:1] if access.role is not Role.ASYNC_COPY or " mask " in access.text else []


def _doubts(ir: Ir, access: Operation, values: Iterable[Value]) -> _Doubts:
    steps = ir.steps_of(access)
    axis = [steps.index(1)] if 1 in steps else None

    def matters(operation: Operation) -> bool:
        # A mask that is the same along the contiguous axis parts no run.
        is_mask = operation.element == "i1" or operation.name == "cmpi"
        shape = operation.tensors[-1].shape if operation.tensors else ()
        is_across = axis and (not shape or (len(shape) == len(steps) and shape[axis[0]] == 1))
        is_aligned = any(map(ir.tiles.is_aligned, operation.results))
        return is_arithmetic(operation) and not is_aligned and not (is_mask and is_across)

    sources = [value for value in sources_of(values, matters) if not ir.tiles.is_aligned(value)]
    loose = [value.parameter for value in sources if value.parameter]
    pointers = [f"`{name}`" for name, kind in loose if name and "*" in kind]
    numbers = [
        f"`{name}`" + (f" = {ir.arguments[name]:,}" if name in ir.arguments else "")
        for name, kind in loose
        if name and "*" not in kind
    ]
    is_loaded = any(value.maker and value.maker.role is Role.LOAD for value in sources)
    return _Doubts(sorted(pointers), sorted(numbers), is_loaded)


def _not_multiples(names: list[str]) -> str:
    return f"{listed(names[:3])}, which Triton does not know to be a multiple of 16"


def _of_mask(doubts: _Doubts) -> Obstacle:
    _, numbers, is_loaded = doubts
    bound = "a loaded value" if is_loaded else "a number that is no multiple of 16"
    return Obstacle(
        f"The mask depends on {_not_multiples(numbers) if numbers else bound}, so it can change "
        "between any two elements.",
        "Pad that size to a multiple of 16 elements. Or leave the mask out for the full blocks, "
        "and keep it for the last.",
    )


def _of_address(doubts: _Doubts) -> Obstacle:
    pointers, numbers, is_loaded = doubts
    if pointers:
        return Obstacle(
            f"{listed(pointers)} is not aligned to 16 bytes, as a slice of a tensor may not be.",
            "Pass a tensor that starts at a multiple of 16 bytes.",
        )
    promise = "Where it is always a multiple, say so with `tl.multiple_of`."
    if numbers:
        return Obstacle(
            f"The address depends on {_not_multiples(numbers)}.",
            f"Pad the rows to a multiple of 16 elements. {promise}",
        )
    if is_loaded:
        return Obstacle(
            "The address has an offset that is loaded, so its alignment is unknown.",
            "If that offset is always a multiple of 16, say so with `tl.multiple_of(offset, 16)`.",
        )
    return Obstacle(
        "Triton cannot prove that each thread's elements are consecutive and start at a multiple "
        "of 16 bytes.",
        "Keep constant offsets and pitches multiples of 16 elements. Where that holds already, say "
        "so with `tl.max_contiguous(tl.multiple_of(offsets, BLOCK), BLOCK)`.",
    )
