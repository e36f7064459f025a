"""Floats that a literal turns into doubles, only to be narrowed again."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tui.engine.base.words import counted, listed
from tui.engine.cpp.literals import double_literals, statement_at
from tui.engine.dataflow.program import Program
from tui.engine.model import Remedy, Source
from tui.engine.model.estimate import Cure
from tui.engine.model.operation import Conversion, Flow, Kind, Operation, Trait
from tui.engine.rules import source_text
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_MOST_FOLLOWED = 400  # instructions
_SERIES_TERMS = 6
_RATE = "FP64 throughput is 1/32 or 1/64 of FP32 on most GPUs, and half at best."
_RATE_ON_AMD = (
    "Radeon GPUs run FP64 at 1/32 of FP32 or less. Instinct's is fast, but the conversions and "
    "the register pairs still cost."
)
_POWER = re.compile(r"\bpow\s*\([^;]*?,\s*(-?\d+)\s*\)")  # of a float and an int, it is a double's
# With one double among its arguments, such a function widens the others in the library's header.
_PROMOTING = re.compile(r"\b(?:pow|atan2|fmod|remainder|hypot|fmin|fmax|fdim|fma|copysign)\s*\(")
_ALIAS = re.compile(
    r"typedef\s+double\s+(\w+)|(?:using\s+(\w+)\s*=\s*|#\s*define\s+(\w+)[ \t]+)double\b"
)


def rate_of(subject: Subject) -> str:
    return _RATE_ON_AMD if subject.is_amd else _RATE


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    widenings = [
        index
        for index, conversion in program.conversions.items()
        if _widens(conversion)
        and (not subject.is_in_library(index) or _PROMOTING.search(subject.source_text(index)))
    ]
    work = {index for start in widenings for index in _accident(subject, start)}
    arithmetic = [index for index in sorted(work) if _is_arithmetic(program.operation(index))]
    lines = subject.by_line(arithmetic, lambda index: index)
    for same in grouped(lines, lambda line: _statement(subject, line[0]) or line[0]).values():
        indices = [index for line in same for index in line]
        statement = _statement(subject, indices[0])
        if culprits := _culprits(*statement) if statement else _constants(program, indices):
            count = counted(max(_fp64_count(program, indices), 1), "FP64 instruction")
            cause, advice = _explained(subject, indices[0], culprits)
            yield Observation(
                indices,
                f"Double-precision arithmetic on floats, because of {listed(culprits[:3])}",
                f"{cause}, so the floats beside it are promoted "
                f"and the result is converted back: {count} here. " + rate_of(subject),
                f"{advice}. The last bits of the result can change.",
                "warning",
                remedy=Remedy("float", condition="float precision is enough here")
                if statement
                else None,
            )


def _explained(subject: Subject, index: int, culprits: Sequence[str]) -> tuple[str, str]:
    if subject.is_numba:
        numbers = [text.strip("`") for text in culprits if text.startswith("`")][:3] or ["0.5"]
        wrapped = listed([f"float32({number})" for number in numbers])
        return "Numba types a Python literal as float64", f"Write {wrapped}"
    calls_pow = re.search(r"\bpow\s*\(", subject.source_text(index))
    advice = f"Add the f suffix, as in 0.5f{', and call powf' if calls_pow else ''}"
    return "A literal without an f suffix is a double", advice


def _fp64_count(program: Program, indices: Sequence[int]) -> int:
    """Count with the routines that are always called, as pow's is, and not the slow paths."""
    calls = (index for index in indices if program.block_at(index) is program.block_at(indices[0]))
    routines = {callee.routine for call in calls if (callee := program.graph.callee(call))}
    called = [
        index
        for block in program.graph.blocks
        if block.routine in routines
        for index in block.indices
    ]
    return program.mix({*indices, *called})["fp64"]


def _widens(conversion: Conversion) -> bool:
    return conversion.target == "double" and (
        conversion.from_integer or conversion.source == "float"
    )


def _narrows(operation: Operation) -> bool:
    """Tell whether it makes something else of a double: another type, or a predicate."""
    if operation.conversion:
        return not operation.conversion.from_integer
    return operation.unit == "fp64" and Trait.COMPARES in operation.traits


def _is_with_float(conversion: Conversion) -> bool:
    return "float" in (conversion.source, conversion.target) and not conversion.to_integer


def _is_arithmetic(operation: Operation) -> bool:
    return operation.unit == "fp64" or operation.flow is Flow.CALL


def _until_narrowed(program: Program, widening: int) -> set[int]:
    """Follow the value while it is a double. Finds nothing if the double is stored."""
    work, pending = set[int](), [widening]
    while pending:
        for index in program.values.uses(pending.pop()):
            operation = program.operation(index)
            if operation.accesses and operation.accesses[0].verb == "load":
                continue  # such as a sine's coefficients, by its quadrant
            is_wide = operation.accesses and operation.accesses[0].size >= 8
            if is_wide and not operation.is_plain("store", "local"):
                return set()
            if index not in work and not program.is_library(index):
                work.add(index)
                if not _narrows(operation) and not operation.accesses:
                    pending.append(index)
        if len(work) > _MOST_FOLLOWED:
            return set()
    return work


def _accident(subject: Subject, widening: int) -> set[int]:
    """Find the double-precision work on the value, unless it looks intended."""
    program = subject.program
    chain = _until_narrowed(program, widening)
    ends = [index for index in chain if _narrows(program.operation(index))]
    conversions = [index for index in (widening, *ends) if index in program.conversions]
    # A double holds every int, so arithmetic from ints to ints is not the same in floats.
    has_floats = any(_is_with_float(program.conversions[index]) for index in conversions)
    if not (ends and has_floats) or _meets_a_double(program, chain):
        return set()
    if subject.is_numba:
        if any("float64" in subject.source_text(index) for index in chain | {widening}):
            return set()
    elif subject.source(widening):
        # Converting with no literal in sight is to or from a variable, whatever its type's name.
        statements = filter(None, (_statement(subject, each) for each in conversions))
        return chain if all(_culprits(*each) for each in statements) else set()
    if program.conversions[widening].source == "int64":  # as inside sinf
        return set()
    terms = chain.intersection(program.having(Trait.FUSED_MULTIPLY_ADD))
    if program.mix(terms)["fp64"] < _SERIES_TERMS:
        return chain
    # A series, such as exp's, has constants of its own, and reads its argument more than once.
    uses = program.values.uses(widening)
    return set() if uses[1:] else set(uses)


def _meets_a_double(program: Program, chain: set[int]) -> bool:
    """Look for a double that is loaded, passed as an argument, or accumulated in a loop."""
    pending = [index for index in chain if program.operation(index).unit == "fp64"]
    seen, user_banks = set(pending), program.isa.abi.user_banks
    while pending:
        operation = program.operation(index := pending.pop())
        if any(e.kind is Kind.CONSTANT and e.bank in user_banks for e in operation.sources):
            return True
        for feeder in program.feeders(index):
            fed_by = program.operation(feeder)
            is_table = program.idioms.can_be_library_table(feeder)
            if fed_by.accesses and fed_by.accesses[0].size >= 8 and not is_table:
                return True
            if feeder >= index and fed_by.unit == "fp64" and index in chain:
                return True
            is_copy = fed_by.traits & {Trait.MOVE, Trait.LOADS_CONSTANT}
            if feeder not in seen and (is_copy or fed_by.unit == "fp64"):
                seen.add(feeder)
                pending.append(feeder)
    return False


def _statement(subject: Subject, index: int) -> tuple[Source, range] | None:
    source, location = subject.source(index), subject.location(index)
    if not (source and location) or subject.is_numba:
        return None
    return source, statement_at(source_text.code_of(source), location.line)


@lru_cache(maxsize=256)
def _culprits(source: Source, statement: range) -> list[str]:
    code = source_text.code_of(source)
    text = " ".join(code[number - 1] for number in statement)
    types = {"double", *_aliases(source)}
    if (types | source_text.declared_as(source, statement.stop - 1, types)) & source_text.names_in(
        text
    ):
        return []
    literals = list(double_literals(code, statement))
    if not all(each.fits_a_float for each in literals):
        return []
    powers = [f"pow(..., {each})" for each in _POWER.findall(text)]
    return [f"`{each}`" for each in dict.fromkeys([*(each.text for each in literals), *powers])]


@lru_cache(maxsize=8)
def _aliases(source: Source) -> set[str]:
    return {"".join(each) for each in _ALIAS.findall("\n".join(source_text.code_of(source)))}


def _constants(program: Program, line: Sequence[int]) -> list[str]:
    """List the immediates, which with no source are the only sure literals."""
    feeders = [program.operation(each) for index in line for each in program.feeders(index)]
    if any(feeder.conversion and feeder.conversion.from_integer for feeder in feeders):
        return []
    texts = [
        f"`{source.text}`" if source.kind is Kind.FLOAT else "a double constant"
        for index in line
        for source in program.operation(index).sources
        if source.kind is Kind.FLOAT
        or (source.kind is Kind.CONSTANT and source.bank in program.isa.abi.literal_banks)
    ]
    if any(map(_moves_a_number, feeders)):
        texts.append("a double constant")
    return list(dict.fromkeys(texts))


def _moves_a_number(operation: Operation) -> bool:
    reads_constant = any(source.kind is Kind.CONSTANT for source in operation.sources)
    return Trait.MOVE in operation.traits and not operation.reads and not reads_constant


RULE = Rule("accidental-fp64", check, cure=Cure.SINGLE_PRECISION)
