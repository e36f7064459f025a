"""Atomics that bring many values to one address, where a reduction would bring one."""

from collections.abc import Iterator
from math import prod

from tui.engine.dataflow.tiles import is_arithmetic, sources_of
from tui.engine.isa.ttgir.module import Operation, Role
from tui.engine.model.estimate import Cure
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.rules.triton.ir import Ir, buffers_of, ir_of

_LEAST_SHARERS = 8
_SERIAL = "Atomics execute in L2, where those on the same address are serialized."
_ACCUMULATE = "Accumulate in a tensor, and issue the atomic once after the loop."


def check(subject: Subject) -> Iterator[Observation]:
    ir = ir_of(subject)
    # One whose result is used hands out places or takes a lock, so no reduction can stand for it.
    updates = (op for op in ir.module.having(Role.ATOMIC) if op.is_reduction and not op.users)
    for first, *_ in ir.by_line(updates):
        sharers, is_repeated = _sharers(ir, first), _is_repeated(ir, first)
        buffer = buffers_of([first])
        if sharers >= _LEAST_SHARERS:
            texts = (
                f"Global atomic with {sharers:,} elements on one address",
                f"Each element updates {buffer} by itself. {_SERIAL}",
                "Reduce along the axis that the address does not depend on first, as with `tl.sum` "
                "or `tl.max`." + (f" {_ACCUMULATE}" if is_repeated else ""),
            )
        elif is_repeated:
            texts = (
                "Global atomic in a loop, on the same addresses each time",
                f"Every loop iteration updates the same elements of {buffer}. {_SERIAL}",
                _ACCUMULATE,
            )
        else:
            continue
        indices = [place.index for place in ir.places_of(first, "global", "atomic")]
        yield ir.observation(first, indices, texts)


def _sharers(ir: Ir, atomic: Operation) -> int:
    """Count the elements for each address, unless a mask may pick one or a loop part them."""
    if atomic not in ir.accesses:
        return 1
    starts = (value.first for value in sources_of(atomic.operands[:1], is_arithmetic))
    if any(start and start.maker and start.maker.tensors for start in starts):
        return 1
    of_mask = (value.maker for value in sources_of(atomic.operands[2:], is_arithmetic))
    if any(op and op.tensors and (op.tests_equality or not is_arithmetic(op)) for op in of_mask):
        return 1
    sides = zip(atomic.tensors[0].shape, ir.steps_of(atomic), strict=False)
    return prod(side for side, step in sides if step == 0)


def _is_repeated(ir: Ir, atomic: Operation) -> bool:
    """A scalar is left alone: it is one atomic for a whole tile, or a signal to other programs."""
    loop, maker = atomic.parent, atomic.operands[0].maker
    if not (loop and loop.role is Role.FOR and maker and atomic in ir.accesses):
        return False
    is_innermost = not any(other.loop is loop for other in ir.module.having(Role.FOR, Role.WHILE))
    return is_innermost and loop not in maker.around


RULE = Rule("global-atomic", check, cure=Cure.ONE_ATOMIC_PER_BLOCK)
