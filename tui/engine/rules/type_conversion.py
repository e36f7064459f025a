"""Conversions that run on the slow pipe."""

import re
from collections.abc import Iterator

from tui.engine.base.words import counted
from tui.engine.dataflow import variation
from tui.engine.dataflow.expressions import Sum
from tui.engine.dataflow.program import Program
from tui.engine.model.estimate import Cure
from tui.engine.rules.subject import Observation, Rule, Subject

_MATHS_CALL = re.compile(
    r"\b(a?(sin|cos|tan)h?|sincos|(sin|cos|sincos)pi|log(2|10|1p|b)?|pow|r?cbrt|erf\w*|[lt]gamma"
    r"|normcdf\w*|[jy][01n]|remainder)f?\s*\("
)
_EVERYTHING = {**variation.THREADS, **variation.BLOCKS}


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    conversions = [
        index
        for index, conversion in program.conversions.items()
        if conversion.is_slow
        and not program.is_library(index)
        and not program.idioms.is_inside_division(index)
        and not program.idioms.is_inside_maths(
            index, bool(_MATHS_CALL.search(subject.source_text(index)))
        )
        and (program.loop_at(index) or _differs_by_thread(program, index))
    ]
    for indices in subject.by_line(conversions, lambda index: index):
        found = (program.conversions[index] for index in indices)
        kinds = dict.fromkeys((conversion.source, conversion.target) for conversion in found)
        names = ", ".join(f"{source} to {target}" for source, target in kinds)
        widens = ("float", "double") in kinds
        yield Observation(
            indices,
            f"Slow conversion{' in a loop' if program.loop_at(indices[0]) else ''}: {names}",
            f"This line has {counted(len(indices), 'conversion')} on the XU pipe, which delivers "
            "16 results per clock per SM, against 64 or 128 for FP32 arithmetic. "
            "Consumer GPUs convert 64-bit types at 2 per clock.",
            f"If double precision is not intended, {_in_floats(subject)}."
            if widens
            else "Keep the value in one type, or convert once outside the loop.",
        )


def _in_floats(subject: Subject) -> str:
    if subject.is_numba:
        return "write literals as float32(0.5)"
    if subject.is_generated:
        return "keep the operands and the literals in 32-bit floats"
    return "write literals as 0.5f and call the float functions (sqrtf, fabsf)"


def _differs_by_thread(program: Program, index: int) -> bool:
    """Converting an argument once is not worth a finding."""
    inputs = Sum(tuple(program.values.inputs[index].values()))
    return program.along(_EVERYTHING).varies(inputs)


RULE = Rule("type-conversion", check, cure=Cure.REMOVED)
