"""Calls of printf."""

from collections.abc import Iterator

from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import Origin
from tui.engine.model.operation import STACK_POINTER, Flow
from tui.engine.rules.subject import Observation, Rule, Subject

_FORMAT, _VALUES, _THIRD = 4, 6, 8  # the registers of a call's arguments
_ADDRESSES = "c[0x4]"  # the bank with those of the module's data


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    calls = [each for each in program.liveness.calls if _is_printf(program, each)]
    for line in subject.by_line(calls, lambda index: index):
        yield Observation(
            line,
            "printf is called" + " in a loop" * bool(program.loop_at(line[0])),
            "Even where it never runs, a call gives the kernel a stack, takes registers, and keeps "
            "the compiler from moving loads and stores across it.",
            "Remove it, or put it under a macro that release builds leave out.",
        )


def _is_printf(program: Program, index: int) -> bool:
    """Its address is filled in when the code is loaded, so it is told by its arguments."""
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


RULE = Rule("leftover-printf", check)
