"""Runs an instruction by its formulas."""

from collections.abc import Container, Sequence
from functools import partial

from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import Origin, Value
from tui.engine.interpreter.amdgcn.primitives import Evaluation
from tui.engine.interpreter.float_origins import Sources, comes_from_integers, operands_of
from tui.engine.interpreter.words import Fact, Meaning, Read, UnmodelledError, WarpWideError, Word
from tui.engine.isa.amdgcn.formulas import BITWISE, formulas_of
from tui.engine.isa.amdgcn.instruction_set import Amdgcn
from tui.engine.isa.amdgcn.primitives import Formula, word_of
from tui.engine.model.operation import Operand, Operation, Trait, is_predicate

_ON_FLOATS = "it depends on floats"
_UNWANTED = "no address depends on it"
_FLOAT_UNITS = ("fma", "fp64", "special", "convert", "tensor")


def meaning_of(program: Program, index: int, wanted: Container[Value]) -> Meaning | str:
    """Text says why the instruction is not run. Only the results in `wanted` are worked out."""
    operation, isa = program.operation(index), program.isa
    assert isinstance(isa, Amdgcn)
    formulas = formulas_of(operation, isa.memory)
    is_on_floats = operation.unit in _FLOAT_UNITS or _is_float(operation)
    # A dual instruction's other half may still be an integer's.
    if formulas and is_on_floats and not _is_on_integers(program, index):
        unknown = Formula("unknown")
        formulas = tuple(unknown if f.primitive == "float" else f for f in formulas)
        formulas = formulas if operation.opcode == "v_dual" else None
    if formulas:
        outputs = program.values.outputs[index]
        return partial(
            _run, operation, list(zip(outputs, formulas, strict=True)), wanted, isa.lanes
        )
    why = _ON_FLOATS if is_on_floats else f"{operation.opcode} is not modelled"
    return partial(_unknown_scalar, why) if _is_scalar_number(operation) else why


def entry_word(operand: Operand, read: Read, lanes: int) -> Word:
    return Evaluation(read, lanes).of(word_of(operand))


def _run(
    operation: Operation,
    formulas: Sequence[tuple[Value, Formula]],
    wanted: Container[Value],
    lanes: int,
    read: Read,
) -> list[Fact]:
    evaluation, results = Evaluation(read, lanes), list[Fact]()
    for value, formula in formulas:
        try:
            word = evaluation.of(formula) if value in wanted else _UNWANTED
        except WarpWideError:
            raise
        except UnmodelledError as error:
            if _is_scalar_number(operation) and not is_predicate(value.register):
                raise WarpWideError(str(error)) from None
            word = str(error)
        if isinstance(word, Word) and is_predicate(value.register):
            word = word._replace(bits=word.bits != 0)
        results.append(word)
    return results


def _unknown_scalar(why: str, read: Read) -> list[Fact]:
    raise WarpWideError(why)


def _is_scalar_number(operation: Operation) -> bool:
    """Tell whether its result is one number for the wave, and cannot be a lane mask."""
    kind, _, rest = operation.opcode.partition("_")
    stem = rest.partition("_")[0]
    is_flag = stem == "cselect" and {s.text for s in operation.sources} >= {"-1", "0"}
    return kind == "s" and stem not in BITWISE and not is_flag


def _is_float(operation: Operation) -> bool:
    return operation.opcode.endswith(("_f16", "_f32", "_f64"))


def _is_on_integers(program: Program, index: int) -> bool:
    """Tell whether every float that the instruction reads comes from integers and literals."""

    def sources_of(value: Value) -> Sources:
        if value.origin is not Origin.RESULT:
            return None if value.origin is Origin.ENTRY else value.inputs
        operation = program.operation(value.index)
        if operation.conversion and operation.conversion.from_integer:
            return ()
        if operation.opcode.startswith("v_cvt_f32_ubyte"):
            return ()
        is_copy = Trait.MOVE in operation.traits or "readfirstlane" in operation.opcode
        if not (is_copy or _is_float(operation) or operation.opcode == "v_dual"):
            return None
        sources = operands_of(program, value.index)
        if sources is not None and operation.opcode == "v_dual":
            return program.semantics.operands(value) if value.register >= 0 else ()
        return sources

    return comes_from_integers(index, sources_of)
