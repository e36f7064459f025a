"""A load that feeds a dot in its loop, and is not fetched ahead."""

from collections import Counter
from collections.abc import Iterator

from tui.engine.dataflow.tiles import is_arithmetic, users_of
from tui.engine.isa.ttgir.module import Operation, Role
from tui.engine.model.architecture import arch_number
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.rules.triton.alignment import obstacle_to, possible_bytes
from tui.engine.rules.triton.ir import Ir, buffers_of, ir_of
from tui.engine.rules.triton.narrow_access import narrow_places

_FIRST_ARCH = 80  # with asynchronous copies
_NARROWEST_COPY = 4  # bytes
_MESSAGE = "is not pipelined: each loop iteration waits for it"


def check(subject: Subject) -> Iterator[Observation]:
    ir = ir_of(subject)
    if not subject.is_amd and arch_number(subject.kernel.arch) < _FIRST_ARCH:
        return
    loads = (op for op in ir.accesses if op.role is Role.LOAD and _is_tile(op))
    waited = [*filter(_feeds_a_dot, loads), *filter(_is_awaited, ir.module.having(Role.BULK_COPY))]
    if subject.is_amd:  # AMD advises one stage for a loop with several dots, as attention has
        dots = Counter(dot.loop for dot in ir.module.having(Role.DOT))
        waited = [load for load in waited if dots[load.loop] == 1]
    for line in ir.by_line(waited):
        indices = [place.index for place in ir.places_of(line[0], "global", "load")]
        cause, advice = _why(ir, line[0])
        texts = (
            f"The load of {buffers_of(line, 'a tile')} {_MESSAGE}",
            f"It feeds a `tl.dot`, and is not copied to shared memory ahead of it. {cause}",
            advice,
        )
        yield ir.observation(line[0], indices, texts)


def _is_tile(load: Operation) -> bool:
    return sum(side > 1 for side in load.tensors[0].shape) > 1


def _feeds_a_dot(load: Operation) -> bool:
    """Only as one of its factors, and with no other load or dot between."""

    def follows(operation: Operation) -> bool:
        return is_arithmetic(operation) and operation.name not in ("reduce", "addptr")

    reached = [load, *users_of(load, follows)]
    values = {value for op in reached if op is load or follows(op) for value in op.results}
    dots = (op for op in reached if op.role is Role.DOT and op.loop is load.loop)
    return load.loop is not None and any(values.intersection(dot.operands[:2]) for dot in dots)


def _is_awaited(copy: Operation) -> bool:
    """A descriptor's load that is not pipelined gets a buffer of its own in each iteration."""
    buffers = (value.maker for value in copy.operands if value.maker)
    own = (op for op in buffers if op.role is Role.ALLOCATE and op.loop is copy.loop)
    return any(_feeds_a_dot(op) for op in own if op.tensors and _is_tile(op))


def _why(ir: Ir, load: Operation) -> tuple[str, str]:
    loop = load.loop
    assert loop
    own = loop.numbers("tt.num_stages")
    if loop.role is Role.WHILE:
        return (
            "Triton pipelines only `for` loops, and this is a `while`.",
            "Write the loop as `for ... in range(...)`.",
        )
    if (stages := own[0] if own else ir.variant.num_stages) is not None and stages < 2:
        where = "this loop's `tl.range`" if own else "the launch or the configuration"
        return f"num_stages is {stages}.", f"Set num_stages to 2 or more in {where}."
    is_narrow = load.role is Role.LOAD and load.tensors[0].element_bytes < _NARROWEST_COPY
    if is_narrow and not ir.subject.is_amd:
        why = f"An asynchronous copy moves at least {_NARROWEST_COPY} bytes per thread."
        if narrow_places(ir, load):
            obstacle = obstacle_to(ir, load)
            return f"{why} {obstacle.cause}", obstacle.advice
        if possible_bytes(ir, load) < _NARROWEST_COPY:
            advice = "Give one axis of the tile a stride of 1, with several elements per thread."
            return f"{why} Here a thread has no such run of consecutive elements.", advice
    if load.parent is not loop:
        return "It is under an `if`.", "Load with a mask in place of the `if`."
    if any(op.loop is loop for op in ir.module.having(Role.FOR, Role.WHILE)):
        return (
            "Its loop holds another, and Triton pipelines only the innermost.",
            "Join the loops with `tl.range(..., flatten=True)`, or unroll the inner one with "
            "`tl.static_range`.",
        )
    return (
        "Triton's pipeliner left it, as it does where an address depends on the last iteration's "
        "result, or where the loop has a barrier, an assertion or a print.",
        "Compute its address from the loop's index alone, and keep those out of the loop.",
    )


RULE = Rule("not-pipelined", check)
