"""Picks the function that runs an instruction."""

from functools import partial

from tui.engine.dataflow.program import Program
from tui.engine.interpreter.sass import floats, integers, warp
from tui.engine.interpreter.sass.division import division_at
from tui.engine.interpreter.sass.site import computed
from tui.engine.interpreter.words import ON_DATA, Meaning

_OPCODES = integers.OPCODES | warp.OPCODES | floats.OPCODES
_FLOAT_UNITS = ("fma", "fp64", "special", "convert", "tensor")
_ON_FLOATS = "it depends on floats"


def meaning_of(program: Program, index: int, with_floats: bool = False) -> Meaning | str:
    """Text says why the instruction is not run."""
    operation = program.operation(index)
    opcode = operation.opcode
    if opcode not in _OPCODES:
        opcode = opcode.removeprefix("U")
    if opcode == "HFMA2" and not floats.is_half_constant(operation):
        return _ON_FLOATS
    is_wanted = with_floats and floats.is_single(operation)
    if opcode in floats.OPCODES and not (is_wanted or floats.is_on_integers(program, index)):
        return _ON_FLOATS
    if opcode == "SHF" and (division := division_at(program, index)):
        return partial(computed, operation, division.quotient)
    if opcode in _OPCODES:
        return partial(computed, operation, _OPCODES[opcode])
    if operation.unit == "texture":
        return ON_DATA
    is_on_floats = operation.unit in _FLOAT_UNITS or opcode.startswith(("FSET", "HSET", "FMNMX"))
    return _ON_FLOATS if is_on_floats else f"{operation.opcode} is not modelled"
