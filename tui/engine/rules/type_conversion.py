"""Conversions that run on the slow pipe."""

import re
from collections import Counter
from collections.abc import Iterator

from tui.engine.base.words import counted
from tui.engine.dataflow import variation
from tui.engine.dataflow.expressions import Sum
from tui.engine.dataflow.maths import MATHS_CALL, is_inside_division, is_inside_maths
from tui.engine.dataflow.program import Program
from tui.engine.model.operation import Operation
from tui.engine.rules.subject import Observation, Rule, Subject

_SLOW = ("F2F", "I2F", "F2I")  # I2FP, F2IP and F2FP run on the ordinary pipes
_NAMES = {
    **{"F16": "half", "BF16": "bfloat16", "F32": "float", "F64": "double"},
    **{"S8": "int8", "S16": "int16", "S32": "int", "S64": "int64"},
    **{"U8": "uint8", "U16": "uint16", "U32": "unsigned", "U64": "uint64"},
}
_EVERYTHING = {**variation.THREADS, **variation.BLOCKS}


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    conversions = [
        index
        for index in program.with_opcode(*_SLOW)
        if not program.is_library(index)
        and not is_inside_division(program, index)
        and not is_inside_maths(program, index, bool(MATHS_CALL.search(subject.source_text(index))))
        and (program.loop_at(index) or _differs_by_thread(program, index))
    ]
    for indices in subject.by_line(conversions, lambda index: index):
        kinds = Counter(_kind(program.operation(index)) for index in indices)
        names = ", ".join(f"{source} to {target}" for source, target in kinds)
        widens = ("float", "double") in kinds
        yield Observation(
            indices,
            f"Slow conversion{' in a loop' if program.loop_at(indices[0]) else ''}: {names}",
            f"This line has {counted(len(indices), 'conversion')} on the special-function pipe, "
            "which takes 16 values a clock on each SM where float arithmetic takes 64 or 128. "
            "Consumer GPUs convert 64-bit types at 2 a clock.",
            "If double precision is not meant, write literals as 0.5f and call the float "
            "functions (sqrtf, fabsf)."
            if widens
            else "Keep the value in one type, or convert once outside the loop.",
        )


def _differs_by_thread(program: Program, index: int) -> bool:
    """Converting an argument once is not worth a finding."""
    inputs = Sum(tuple(program.values.inputs[index].values()))
    return program.along(_EVERYTHING).varies(inputs)


def _kind(operation: Operation) -> tuple[str, str]:
    floats = [each for each in operation.modifiers if re.fullmatch(r"B?F\d+", each)] or ["F32"]
    integer = next((each for each in operation.modifiers if re.fullmatch(r"[SU]\d+", each)), "S32")
    source = integer if operation.opcode == "I2F" else floats[-1]
    target = integer if operation.opcode == "F2I" else floats[0]
    return _NAMES.get(source, source), _NAMES.get(target, target)


RULE = Rule("type-conversion", check)
