"""Conversions that belong to division or to the maths library.

That code is inlined before line information is made, so it carries its caller's line.
"""

from typing import TYPE_CHECKING

from tui.engine.model.operation import Operation

if TYPE_CHECKING:
    from tui.engine.dataflow.program import Program

_EXPONENT_MASKS = ("0xff800000", "0x7f800000")


def is_inside_division(program: "Program", index: int) -> bool:
    """Integer division rounds the divisor up to a float, and its reciprocal back to an integer."""
    operation = program.operation(index)
    if operation.opcode == "I2F":
        return "RP" in operation.modifiers and any(
            each.mnemonic == "MUFU.RCP" for each in _users(program, index)
        )
    if operation.opcode != "F2I":
        return False
    # The index of a cluster is the block's, times a reciprocal that the driver supplies.
    scaled = [each for each in program.feeders(index) if program.operation(each).opcode == "FMUL"]
    if any("RZ" in each.modifiers for product in scaled for each in _feeders(program, product)):
        return True
    return any(
        program.operation(reciprocal).mnemonic == "MUFU.RCP"
        and any("RP" in each.modifiers for each in _feeders(program, reciprocal))
        for adjustment in program.feeders(index)
        for reciprocal in program.feeders(adjustment)
    )


def is_inside_maths(program: "Program", index: int, line_calls_maths: bool) -> bool:
    """Signs that user code also shows count only on a line that calls such a function."""
    operation = program.operation(index)
    feeders = _feeders(program, index)
    if operation.opcode == "F2I":
        if not _rounds_to_nearest(operation):
            return False
        # Range reduction: the quadrant is converted back, or a power of two is built from it.
        uses = {each.opcode for each in _users(program, index)}
        return line_calls_maths or bool(uses & {"I2F", "I2FP", "R2P", "LEA"})
    if operation.opcode == "I2F":
        return is_long_reduction(program, index) or any(
            (each.opcode == "F2I" and _rounds_to_nearest(each))
            or any(mask in each.text for mask in _EXPONENT_MASKS)
            or (line_calls_maths and each.opcode in ("LOP3", "LEA"))
            for each in feeders
        )
    if any(
        is_long_reduction(program, earlier)
        for product in program.feeders(index)
        if program.operation(product).opcode == "DMUL"
        for earlier in program.feeders(product)
    ):
        return True
    # Double-precision functions start from a single-precision estimate.
    if not line_calls_maths or operation.modifiers[:1] == ("F64",):
        return line_calls_maths and any(each.opcode in ("MUFU", "FRND") for each in feeders)
    return any("1.442695" in each.text or "LG2" in each.text for each in _users(program, index))


def is_long_reduction(program: "Program", index: int) -> bool:
    """sinf and its kin reduce a large argument in 64-bit fixed point, and then scale it."""
    return (
        program.operation(index).mnemonic == "I2F.F64.S64"
        and any(each.opcode in ("LOP3", "SHF") for each in _feeders(program, index))
        and all(each.opcode == "DMUL" for each in _users(program, index))
    )


def _rounds_to_nearest(operation: Operation) -> bool:
    return {"TRUNC", "FLOOR", "CEIL"}.isdisjoint(operation.modifiers)


def _feeders(program: "Program", index: int) -> list[Operation]:
    return [program.operation(each) for each in program.feeders(index)]


def _users(program: "Program", index: int) -> list[Operation]:
    return [program.operation(each) for each in program.values.uses(index)]
