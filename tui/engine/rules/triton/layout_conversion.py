"""A tile that changes hands between threads, through shared memory, in each loop iteration."""

from collections.abc import Iterator

from tui.engine.dataflow.tiles import is_arithmetic, sources_of, users_of
from tui.engine.isa.ttgir.module import Operation, Role
from tui.engine.isa.ttgir.tensors import Kind, Tensor
from tui.engine.model.estimate import Cure
from tui.engine.model.operation import Trait
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.rules.triton.ir import Ir, ir_of, is_of_a_dot

_PLAIN = (Kind.BLOCKED, Kind.LINEAR)
_LEAST_SHARE = 2  # elements per thread. Fewer are a row's sums and the like, which must move


def check(subject: Subject) -> Iterator[Observation]:
    ir, program = ir_of(subject), subject.program
    found: dict[Operation, tuple[Operation, list[int]]] = {}
    for conversion in ir.module.having(Role.CONVERT_LAYOUT):
        stores = (
            ir.places_of(conversion, "shared", "store") if _is_avoidable(ir, conversion) else []
        )
        if any(program.loop_at(place.index) for place in stores):
            moves = [*stores, *ir.places_of(conversion, "shared", "load")]
            barriers = set(program.having(Trait.BARRIER)).intersection(ir.indices_of(conversion))
            indices = sorted({*(place.index for place in moves), *barriers})
            found[_transposition_at(conversion) or conversion] = conversion, indices
    for first, *others in ir.by_line(found):
        before, after = found[first][0].tensors[:2]
        indices = sorted({index for op in (first, *others) for index in found[op][1]})
        is_turned = first.role is Role.TRANSPOSE or before.fastest_axis != after.fastest_axis
        texts = (
            f"Layout conversion of a {before} tile in a loop, through shared memory",
            f"{_difference(before, after)} So each iteration writes {before.size:,} bytes to "
            "shared memory and reads them back, with barriers between.",
            "Load the tensors that are combined in the same order, or accumulate as they are "
            "loaded and transpose once after the loop."
            if is_turned
            else "Give the tensors that are combined the same shape and alignment, so that Triton "
            "deals them out alike. Or do that step once, outside the loop.",
        )
        yield ir.observation(first, indices, texts)


def _is_avoidable(ir: Ir, conversion: Operation) -> bool:
    """Those before and after a dot are how matrix instructions get and give their tiles."""
    tensors, loop = conversion.tensors, conversion.loop
    if not loop or len(tensors) != 2 or any(t.layout.kind not in _PLAIN for t in tensors):
        return False
    if tensors[0].count < _LEAST_SHARE * ir.module.threads:
        return False
    is_for_atomics = all(user.role is Role.ATOMIC for user in conversion.users)
    if is_for_atomics and tensors[0].fastest_axis == tensors[1].fastest_axis:
        return False  # Triton deals their elements out in shorter runs, whatever is written
    makers = (value.maker for value in sources_of(conversion.operands, _is_elementwise))
    near = [*filter(None, makers), *users_of(conversion, _is_elementwise)]
    loads = [op for op in near if op.role is Role.LOAD and tensors[0].is_of_pointers]
    near += (user for load in loads for user in users_of(load, _is_elementwise))
    return not any(is_of_a_dot(op) or op.name == "tmem_alloc" for op in near)


def _is_elementwise(operation: Operation) -> bool:
    return is_arithmetic(operation) and operation.name != "reduce"


def _transposition_at(conversion: Operation) -> Operation | None:
    """The compiler moves a conversion to where it is cheapest, often to another operand's load."""
    near = [conversion, *users_of(conversion, _is_elementwise)]
    inputs = (value for op in near if op.loop is conversion.loop for value in op.operands)
    makers = (value.maker for value in sources_of(inputs, _is_elementwise))
    turns = (op for op in (*near, *makers) if op and op.role is Role.TRANSPOSE)
    return next((op for op in turns if op.loop is conversion.loop), None)


def _difference(before: Tensor, after: Tensor) -> str:
    if None in (before.fastest_axis, after.fastest_axis):
        return "Its elements are needed by other threads than those that hold them."
    if before.fastest_axis != after.fastest_axis:
        return (
            f"Its threads run along axis {before.fastest_axis}, and are next needed along axis "
            f"{after.fastest_axis}."
        )
    return f"Its threads hold runs of {before.run}, and are next needed with runs of {after.run}."


RULE = Rule("layout-conversion", check, cure=Cure.REMOVED)
