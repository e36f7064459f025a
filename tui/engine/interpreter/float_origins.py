"""Following an instruction's floats back, to see whether they all come from integers."""

from collections.abc import Callable, Iterable

from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import UNDEFINED, Origin, Value
from tui.engine.model.operation import Kind, is_predicate

_MOST_STEPS = 40  # from the integers

Sources = Iterable[Value] | None  # none of a converted integer, and None of what may be data


def comes_from_integers(index: int, sources_of: Callable[[Value], Sources]) -> bool:
    met: set[Value] = set()
    pending = [Value(Origin.RESULT, index)]
    while pending:
        if (sources := sources_of(pending.pop())) is None:
            return False
        fresh = [source for source in sources if source not in met and source is not UNDEFINED]
        met.update(fresh)
        pending += fresh
        if len(met) > _MOST_STEPS:
            return False
    return True


def operands_of(program: Program, index: int) -> Sources:
    if any(source.kind is Kind.CONSTANT for source in program.operation(index).sources):
        return None
    inputs = program.values.inputs[index].items()
    return [source for register, source in inputs if not is_predicate(register)]
