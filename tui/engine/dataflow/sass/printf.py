"""Telling a call of printf from other calls."""

from typing import TYPE_CHECKING

from tui.engine.dataflow.values import Origin
from tui.engine.isa.sass.abi import STACK_POINTER
from tui.engine.model.operation import Flow

if TYPE_CHECKING:
    from tui.engine.dataflow.program import Program

_FORMAT, _VALUES, _THIRD = 4, 6, 8  # the registers of a call's arguments
_ADDRESSES = "c[0x4]"  # the bank with those of the module's data


def is_printf(program: "Program", index: int) -> bool:
    """Go by the arguments, since the address is only filled in when the code is loaded."""
    operation, inputs = program.operation(index), program.values.inputs[index]
    if operation.flow is not Flow.CALL or "ABS" not in operation.modifiers:
        return False
    if named := [each for each in operation.targets if not each.startswith((".L", "$__internal"))]:
        return named == ["vprintf"]
    if _FORMAT not in inputs or program.comes_from_memory(inputs[_FORMAT]):
        return False
    symbols = [e for e in program.semantics.history(inputs[_FORMAT]) if e.origin is Origin.SYMBOL]
    if any(each.name.startswith(("c[0x0]", "TID", "CTAID")) for each in symbols):
        return False  # a format is a constant of the module
    if any(program.operation(e).accesses for e in program.feeders(index)):
        return False  # a pointer to a function
    if _VALUES not in inputs:  # it was set before the branch to this call
        return _THIRD not in inputs and any(each.name.startswith(_ADDRESSES) for each in symbols)
    history = program.semantics.history(inputs[_VALUES], through_loads=False)
    is_on_stack = any(
        e.register == STACK_POINTER and e.origin is not Origin.SYMBOL for e in history
    )
    return is_on_stack or program.resolve(inputs[_VALUES]) == 0
