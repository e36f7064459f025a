"""Why Triton cannot prove that a thread's elements may be moved together."""

from collections.abc import Iterable
from typing import NamedTuple

from tui.engine.base.words import listed
from tui.engine.dataflow.tiles import is_arithmetic, sources_of
from tui.engine.isa.ttgir.module import Operation, Role, Value
from tui.engine.rules.triton.ir import Ir

WIDEST = 16  # bytes per thread, and the divisor that Triton specializes arguments on


class Obstacle(NamedTuple):
    cause: str
    advice: str


def possible_bytes(ir: Ir, access: Operation) -> int:
    """Give the bytes that one instruction could move, were all aligned. 0 if none are adjacent."""
    tensor, steps = access.tensors[0], ir.steps_of(access)
    run = max((side for side, step in zip(tensor.shape, steps, strict=True) if step == 1), default=0)
    return min(min(run, tensor.count // ir.module.threads) * tensor.element_bytes, WIDEST)


def obstacle_to(ir: Ir, access: Operation) -> Obstacle | None:
    """An unaligned address leaves a thread single elements. An unaligned mask leaves its run."""
    if access.tensors[0].run > 1:
        return _of_mask(ir, mask) if (mask := _mask_of(access)) else None
    return _of_address(ir, access.operands[0])


def _mask_of(access: Operation) -> list[Value]:
    return access.operands[1 if access.role is Role.LOAD else 2 :][:1]


def has_loose_mask(ir: Ir, access: Operation) -> bool:
    return any(_unaligned(ir, _mask_of(access)))


def _unaligned(ir: Ir, values: Iterable[Value]) -> tuple[list[str], list[str], bool]:
    """Name the pointers and the numbers that may be unaligned. Also tell if one was loaded."""
    sources = list(sources_of(values, is_arithmetic))
    loose = [v.parameter for v in sources if v.parameter and v.divisibility < WIDEST]
    pointers = [f"`{name}`" for name, kind in loose if name and "*" in kind]
    numbers = [
        f"`{name}`" + (f" = {ir.arguments[name]:,}" if name in ir.arguments else "")
        for name, kind in loose
        if name and "*" not in kind
    ]
    is_loaded = any(value.maker and value.maker.role is Role.LOAD for value in sources)
    return sorted(pointers), sorted(numbers), is_loaded


def _not_multiples(names: list[str]) -> str:
    return f"{listed(names[:3])}, which Triton does not know to be a multiple of 16"


def _of_mask(ir: Ir, mask: list[Value]) -> Obstacle:
    _, numbers, is_loaded = _unaligned(ir, mask)
    bound = "a loaded value" if is_loaded else "a number that is no multiple of 16"
    return Obstacle(
        f"The mask depends on {_not_multiples(numbers) if numbers else bound}, so it can change "
        "between any two elements.",
        "Pad that size to a multiple of 16 elements. Or leave the mask out for the full blocks, "
        "and keep it for the last.",
    )


def _of_address(ir: Ir, address: Value) -> Obstacle:
    pointers, numbers, is_loaded = _unaligned(ir, [address])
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
