"""Runs an instruction by its formulas."""

from collections.abc import Container, Sequence
from functools import partial

from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import UNDEFINED, Origin, Value
from tui.engine.interpreter.amdgcn.primitives import Evaluation
from tui.engine.interpreter.words import Fact, Meaning, Read, UnmodelledError, WarpWideError, Word
from tui.engine.isa.amdgcn.formulas import BITWISE, Formula, formulas_of, word_of
from tui.engine.isa.amdgcn.instruction_set import Amdgcn
from tui.engine.model.operation import Kind, Operand, Operation, Trait, is_predicate

_ON_FLOATS = "it depends on floats"
_UNWANTED = "no address depends on it"
_FLOAT_UNITS = ("fma", "fp64", "special", "convert", "tensor")
_MOST_STEPS = 40  # from the integers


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
    met: set[Value] = set()
    pending: list[Value] = [Value(Origin.RESULT, index)]
    while pending:
        value = pending.pop()
        sources = list(value.inputs)
        if value.origin is Origin.ENTRY:
            return False
        if value.origin is Origin.RESULT:
            operation = program.operation(value.index)
            if operation.conversion and operation.conversion.from_integer:
                continue
            if operation.opcode.startswith("v_cvt_f32_ubyte"):
                continue
            is_copy = Trait.MOVE in operation.traits or "readfirstlane" in operation.opcode
            if not (is_copy or _is_float(operation) or operation.opcode == "v_dual"):
                return False
            if any(source.kind is Kind.CONSTANT for source in operation.sources):
                return False
            inputs = program.values.inputs[value.index].items()
            sources = [source for register, source in inputs if not is_predicate(register)]
            if operation.opcode == "v_dual":
                sources = program.semantics.operands(value) if value.register >= 0 else []
        fresh = [source for source in sources if source not in met and source is not UNDEFINED]
        met.update(fresh)
        pending += fresh
        if len(met) > _MOST_STEPS:
            return False
    return True
