"""Tiles whose elements lie so far apart that a warp uses little of the sectors that it moves."""

from collections.abc import Iterable, Iterator
from math import prod

from tui.engine.isa.ttgir.module import VERBS, Operation, Value
from tui.engine.model.estimate import Cure
from tui.engine.rules.subject import Observation, Rule, Subject, grouped
from tui.engine.rules.triton.ir import Ir, buffers_of, ir_of

_LEAST_EXCESS = 1.9
_LEAST_WASTED = 3.5  # sectors per request
_LEAST_SHARE = (
    1 / 2
)  # of the largest access in the deepest loop, for the bytes moved to be a warning
_OUTSIDE_LOOP = 8  # times that, where it is not in that loop
_LONG = 1 << 20  # stands for an argument of unknown value
_UNIT_STRIDE = (
    "Give one axis of the tile a stride of 1: tile along the tensor's last dimension, or "
    "make a transposed or contiguous copy once."
)


def check(subject: Subject) -> Iterator[Observation]:
    ir = ir_of(subject)
    sparse = [access for access in ir.accesses if _used_share(ir, access) < 1 / _LEAST_EXCESS]
    for line in ir.by_line(sparse):
        for verb, own in grouped(line, lambda access: VERBS[access.role]).items():
            predicted = [
                (found.cost, found.ideal, place.index)
                for place in ir.places_of(own[0], "global", verb)
                if (found := subject.predictions.get((place.index, "global")))
                if found.cost and found.ideal and not found.is_forced
                if found.excess >= _LEAST_EXCESS and found.cost - found.ideal >= _LEAST_WASTED
            ]
            if predicted:
                cost, ideal, _ = max(predicted)
                message = (
                    f"Uncoalesced {verb} of {buffers_of(own)}: {cost:.3g} sectors per request "
                    f"(ideal: {ideal:.3g})"
                )
                severity = "warning" if _is_large(ir, own[0]) else "info"
                indices = [index for *_, index in predicted]
                yield ir.observation(own[0], indices, (message, *_why(ir, own[0])), severity)  # type: ignore[arg-type]
    yield from _with_unknown_strides(ir)


def _with_unknown_strides(ir: Ir) -> Iterator[Observation]:
    """A cache keeps no arguments, but Triton compiles a 1 in, so one that is left is seldom 1."""
    unknown = _integers_in(value for op in ir.module.operations for value in op.operands)
    supposed = Ir(ir.subject, {name: _LONG for name in unknown if name not in ir.arguments})
    strided = (
        access
        for access in ir.accesses
        if not _axes(ir, access) and (axes := _axes(supposed, access)) and axes[0][0] >= _LONG
        if _is_large(supposed, access)
    )
    for first, *_ in ir.by_line(strided):
        verb = VERBS[first.role]
        texts = (
            f"Likely uncoalesced {verb} of {buffers_of([first])}: each stride is a run-time value",
            f"No axis of this {first.tensors[0]} tile is known to be contiguous. Triton compiles "
            "a stride of 1 in, so unless one is 0 or is not specialized, the elements lie apart.",
            f"{_UNIT_STRIDE} With its arguments, the sectors per request are counted.",
        )
        indices = [place.index for place in ir.places_of(first, "global", verb)]
        yield ir.observation(first, indices, texts)


def _integers_in(values: Iterable[Value]) -> set[str]:
    parameters = filter(None, (value.parameter for value in values))
    return {name for name, kind in parameters if name and kind in ("int", "long long")}


def _axes(ir: Ir, access: Operation) -> list[tuple[int, int, int]] | None:
    """List the step, the length and the number of each axis, nearest first. None for a gather."""
    steps, shape = ir.steps_of(access), access.tensors[0].shape
    known = [(abs(step), shape[axis], axis) for axis, step in enumerate(steps) if step]
    return sorted(known) if known and (None not in steps or 1 in steps) else None


def _used_share(ir: Ir, access: Operation) -> float:
    """Find how much of its sectors the tile uses, with the other accesses that fill its gaps."""
    if not (axes := _axes(ir, access)):
        return 1
    size, (step, _, _) = access.tensors[0].element_bytes, axes[0]
    if step == 1 and access.tensors[0].fastest_axis not in (None, axes[0][2]):
        return size / ir.sector  # Triton does not know which axis is contiguous
    run = 1
    for gap, length, _ in axes:
        if gap > run:
            return min(
                run * _interleaved(ir, access, gap * size) / min(gap, max(ir.sector // size, run)),
                1,
            )
        run = max(run, gap * length)
    return 1


def _interleaved(ir: Ir, access: Operation, gap_bytes: int) -> int:
    """Count the accesses of one buffer with these steps, as the even and the odd elements are."""

    def kind(other: Operation) -> object:
        return other.role, other.parent, buffers_of([other]), ir.steps_of(other)

    alike = (other for other in ir.accesses if kind(other) == kind(access))
    return sum(1 for _ in alike) if gap_bytes <= 4 * ir.sector else 1


def _is_large(ir: Ir, access: Operation) -> bool:
    """A strided column of scales beside a large tile is no more than information."""
    depth = max(other.loop_depth for other in ir.accesses)
    hottest = [other.tensors[0].size for other in ir.accesses if other.loop_depth == depth]
    moved = access.tensors[0].size / _used_share(ir, access)
    return moved >= max(hottest) * _LEAST_SHARE * (
        1 if access.loop_depth == depth else _OUTSIDE_LOOP
    )


def _why(ir: Ir, access: Operation) -> tuple[str, str]:
    tensor, axes = access.tensors[0], _axes(ir, access) or []
    (step, length, axis), size = axes[0], tensor.element_bytes
    along = f" along axis {axis}" if prod(tensor.shape) > length else ""
    if step > 1:
        return (
            f"No axis of this {tensor} tile is contiguous: its nearest elements{along} are "
            f"{step * size:,} bytes apart, so each needs a sector of its own or much of one.",
            _UNIT_STRIDE,
        )
    if tensor.fastest_axis not in (None, axis):
        return (
            f"Axis {axis} is the contiguous one, but Triton cannot prove that, so the lanes run "
            f"along axis {tensor.fastest_axis}.",
            "Leave a stride of 1 out of the address, or let Triton specialize it. After `%`, use "
            "`tl.max_contiguous`.",
        )
    return (
        f"The rows of this {tensor} tile are only {length * size} bytes long{along}, and a sector "
        f"is {ir.sector}.",
        f"Make the block at least {ir.sector // size} elements long on its contiguous axis.",
    )


RULE = Rule("uncoalesced-access", check, cure=Cure.IDEAL_ACCESSES)
