"""Float data that is widened to meet a double."""

import re
from collections.abc import Iterator

from tui.engine.dataflow.tiles import buffer_of, is_arithmetic, sources_of, users_of
from tui.engine.isa.ttgir.module import Operation, Role
from tui.engine.model.estimate import Cure
from tui.engine.rules.accidental_fp64 import rate_of
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.rules.triton.ir import Ir, ir_of

_DOUBLE = "f64"
_MOVES = ("splat", "broadcast", "expand_dims", "convert_layout", "trans", "reshape")


def check(subject: Subject) -> Iterator[Observation]:
    ir, program = ir_of(subject), subject.program
    widened = (op for op in ir.module.having(Role.WIDEN_FLOAT) if op.element == _DOUBLE)
    # Lines that widen the same value share one operation, so each use of it is judged.
    uses = (use for op in widened if op.tensors and not _is_meant(ir, op) for use in _uses(op))
    reasons = {use: why for use in uses if (why := _why(ir, use))}
    for use, why in [*reasons.items()]:  # one cast puts right all that follows from it
        for later in users_of(use, _stays_double):
            if reasons.get(later) == why:
                del reasons[later]
    doubles = [at for at in range(len(program.instructions)) if _is_double(subject, at)]
    for number, (first, *_) in enumerate(ir.by_line(reasons) if doubles else ()):
        cause, advice = reasons[first]
        own = set(ir.indices_of(first))
        texts = (
            "Double-precision arithmetic on float data",
            f"{cause}, so Triton widens the other operand. {rate_of(subject)}",
            advice,
        )
        indices = [at for at in doubles if at in own or not number]
        yield ir.observation(first, indices, texts, "warning")


def _is_double(subject: Subject, index: int) -> bool:
    operation = subject.program.operation(index)
    return operation.unit == "fp64" or "double" in (operation.conversion or ())[:2]


def _is_meant(ir: Ir, operation: Operation) -> bool:
    return ir.mentions(operation, lambda text: "float64" in text)


def _uses(widening: Operation) -> Iterator[Operation]:
    return (op for op in users_of(widening, lambda op: op.name in _MOVES) if op.name not in _MOVES)


def _why(ir: Ir, use: Operation) -> tuple[str, str] | None:
    """Name the double that it meets, unless the result is kept as one or the source asks for it."""
    onward = [use, *users_of(use, _stays_double)] if _stays_double(use) else [use]
    if any(op.role in (Role.STORE, Role.ATOMIC) for op in onward) or _is_meant(ir, use):
        return None
    sources = [
        *sources_of(use.operands, lambda op: _stays_double(op) and op.role is not Role.WIDEN_FLOAT)
    ]
    makers = [value.maker for value in sources if value.maker]
    if any(_is_meant(ir, op) for op in makers if op.element == _DOUBLE):
        return None
    for name, kind in filter(None, (value.parameter for value in sources)):
        if kind == "double":
            return f"`{name}` is an fp64 scalar", f"Cast it first: `{name}.to(tl.float32)`."
    for load in (op for op in makers if op.role is Role.LOAD and _DOUBLE in op.text):
        name = buffer_of(load.operands[0]) or "a pointer"
        return f"`{name}` holds fp64", "Pass a float32 tensor, or cast it with `.to(tl.float32)`."
    constants = (op for op in makers if op.role is Role.CONSTANT and op.element == _DOUBLE)
    if any(map(_is_beyond_fp32, constants)):
        return (
            "A number outside FP32's normal range, from 1.2e-38 to 3.4e38, is typed as fp64",
            "Use a number in that range, or cast it with `.to(tl.float32)`.",
        )
    return None


def _stays_double(operation: Operation) -> bool:
    is_plain = is_arithmetic(operation) and operation.role is not Role.STORE
    return is_plain and _DOUBLE in operation.text and operation.name not in ("truncf", "cmpf")


def _is_beyond_fp32(constant: Operation) -> bool:
    written = re.search(r"\d\.\d+(?:[eE][-+]?\d+)?", constant.text)
    size = float(written[0]) if written else 0
    return size > 0 and not 2.0**-126 <= size < 2.0**128


RULE = Rule("accidental-fp64", check, cure=Cure.SINGLE_PRECISION)
