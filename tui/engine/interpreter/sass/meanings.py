"""Picks the function that runs an instruction."""

from functools import partial

from tui.engine.dataflow.program import Program
from tui.engine.interpreter.sass import floats, integers, warp
from tui.engine.interpreter.sass.division import division_at
from tui.engine.interpreter.sass.site import computed
from tui.engine.interpreter.words import Meaning

_OPCODES = integers.OPCODES | warp.OPCODES | floats.OPCODES


def meaning_of(program: Program, index: int) -> Meaning | None:
    operation = program.operation(index)
    opcode = operation.opcode
    if opcode not in _OPCODES:
        opcode = opcode.removeprefix("U")
    if opcode == "HFMA2" and not floats.is_half_constant(operation):
        return None
    if opcode in floats.OPCODES and not floats.is_on_integers(program, index):
        return None
    if opcode == "SHF" and (division := division_at(program, index)):
        return partial(computed, operation, division.quotient)
    meaning = _OPCODES.get(opcode)
    return partial(computed, operation, meaning) if meaning else None
