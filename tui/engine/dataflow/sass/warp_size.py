"""Division by `warpSize`, which some targets compile as division by a run-time value.

The sequence estimates a quotient from a reciprocal, takes the remainder, and corrects both. Reading
the estimate as exact leaves the corrections nothing to do, and shows that a warp agrees on it.
"""

from collections.abc import Sequence

from tui.engine.dataflow.expressions import And, Node, ShiftRight
from tui.engine.dataflow.values import Origin, Value, Values
from tui.engine.model import Instruction

_STEPS_FROM_RECIPROCAL = 6


def warp_size_divisions(instructions: Sequence[Instruction], values: Values) -> dict[int, Node]:
    """The meanings of the quotients and remainders, by instruction."""
    reciprocal = {
        index
        for index, each in enumerate(instructions)
        if "RP" in each.operation.modifiers and each.operation.text.endswith(", 0x20")
    }
    meanings: dict[int, Node] = {}
    for _ in range(_STEPS_FROM_RECIPROCAL if reciprocal else 0):
        for index in {use for each in reciprocal for use in values.uses(each)} - reciprocal:
            others = [
                value
                for value in values.inputs[index].values()
                if value.index not in reciprocal and not _is_constant(instructions, value)
            ]
            if not others:
                reciprocal.add(index)
            elif len(others) == 1 and instructions[index].operation.mnemonic == "IMAD.HI.U32":
                meanings.update(_results(instructions, values, index, others[0]))
    return meanings


def _is_constant(instructions: Sequence[Instruction], value: Value) -> bool:
    operation = instructions[value.index].operation if value.origin is Origin.RESULT else None
    is_named = operation and ("c[" in operation.text or "SR_" in operation.text)
    return operation is not None and not operation.reads and not is_named


def _results(
    instructions: Sequence[Instruction], values: Values, estimate: int, operand: Value
) -> dict[int, Node]:
    dividend = operand
    while dividend.origin is Origin.RESULT and len(values.inputs[dividend.index]) == 1:
        operation = instructions[dividend.index].operation
        is_copy = "MOV" in operation.mnemonic and "-" not in operation.text
        if not is_copy and operation.opcode != "IABS":  # an index is never negative
            break
        (dividend,) = values.inputs[dividend.index].values()
    remainders = [
        index
        for index in range(estimate + 1, min(estimate + 64, len(instructions)))
        if instructions[index].operation.mnemonic in ("IMAD", "LEA")
        and operand in values.inputs[index].values()
        and _is_from(values, index, estimate)
    ]
    quotient = ShiftRight((dividend,), 5, False)
    return {estimate: quotient, **dict.fromkeys(remainders[:1], And((dividend, 31)))}


def _is_from(values: Values, index: int, estimate: int) -> bool:
    """Directly, or through one negation."""
    uses = values.uses(estimate)
    return index in uses or any(index in values.uses(each) for each in uses)
