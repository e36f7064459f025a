"""Division, which is a call or a sequence around a reciprocal."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tui.engine.dataflow.expressions import Node, Sum
from tui.engine.model.operation import Operation

if TYPE_CHECKING:
    from tui.engine.dataflow.program import Program

DIVIDER = re.compile(r"__cuda_sm\d+_(div|rem)_[su]\d+$")  # the compiler's routines
_DOUBLE_DIVIDER = "_div_rn_f64"
_STEPS_TO_QUOTIENT = 7


def quotients(program: "Program") -> set[int]:
    return {
        index
        for start, instruction in enumerate(program.instructions)
        if instruction.operation.opcode in ("CALL", "I2F", "UI2F")
        for index in _quotients(program, start)
    }


def _has_addend(operation: Operation) -> bool:
    return any(each.register is not None for each in operation.sources[2:3])


def _quotients(program: "Program", start: int) -> list[int]:
    """A call, or the products with the reciprocal that this instruction begins."""
    operation = program.operation(start)
    if operation.opcode == "CALL":
        is_division = any(map(DIVIDER.search, operation.targets))
        return [start] if is_division and not program.is_library(start) else []
    if "RP" not in operation.modifiers or program.is_library(start) or not operation.sources:
        return []
    if isinstance(program.resolve(program.semantics.word(start, operation.sources[0])), int):
        return []  # warpSize
    found, level = set[int](), {start}
    for _ in range(_STEPS_TO_QUOTIENT):
        level = {use for each in level for use in program.values.uses(each)} - found
        products = {each for each in level if "IMAD.HI" in program.operation(each).mnemonic}
        # The first such product refines the reciprocal, and adds it in.
        found |= {e for e in products if not _has_addend(program.operation(e))}
        level -= found
    return sorted(found)


def float_divisors(program: "Program") -> Iterator[tuple[int, Node]]:
    """A float's operands are checked for the slow path, and a double's quotient is."""
    word = program.semantics.word
    for index, instruction in enumerate(program.instructions):
        operation = instruction.operation
        if operation.opcode == "FCHK" and operation.sources and not program.is_library(index):
            yield index, word(index, operation.sources[-1])
        elif operation.targets and _DOUBLE_DIVIDER in operation.targets[0]:
            reciprocal = _reciprocal_before(program, index)
            if reciprocal is not None and not program.is_library(index):
                yield reciprocal, word(reciprocal, program.operation(reciprocal).sources[0])


def _reciprocal_before(program: "Program", slow_path: int) -> int | None:
    tests = tuple(
        value
        for block in program.block_at(slow_path).predecessors
        for value, _ in program.values.branch_conditions(block)
    )
    earlier = program.producers(Sum(tests))
    return next((at for at in earlier if program.operation(at).mnemonic == "MUFU.RCP64H"), None)
