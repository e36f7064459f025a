"""Floats that a literal turns into doubles, only to be narrowed again."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tui.engine.base.words import counted, listed
from tui.engine.cpp.literals import double_literals, statement_at
from tui.engine.dataflow.program import Program
from tui.engine.model import Remedy, Source
from tui.engine.model.operation import Flow, Kind, Operation
from tui.engine.rules import source_text
from tui.engine.rules.subject import Observation, Rule, Subject, grouped

_MOST_FOLLOWED = 400  # instructions
_SERIES_TERMS = 6
_WIDENINGS = ("F2F.F64.F32", "I2F.F64", "UF2F.F64", "UI2F.F64")
_NARROWINGS = ("F2F", "F2I", "UF2F", "DSETP")
_USERS_BANKS = (0, 3)  # arguments, and __constant__ variables
_POWER = re.compile(r"\bpow\s*\([^;]*?,\s*(-?\d+)\s*\)")  # of a float and an int, it is a double's
_ALIAS = re.compile(
    r"typedef\s+double\s+(\w+)|(?:using\s+(\w+)\s*=\s*|#\s*define\s+(\w+)[ \t]+)double\b"
)


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    widenings = [
        index
        for index in program.with_opcode("F2F", "I2F", "UF2F", "UI2F")
        if program.operation(index).mnemonic.startswith(_WIDENINGS)
        # pow widens its arguments in the library's own header.
        and (not subject.is_in_library(index) or _POWER.search(subject.source_text(index)))
    ]
    work = {index for start in widenings for index in _accident(subject, start)}
    arithmetic = [index for index in sorted(work) if _is_arithmetic(program.operation(index))]
    lines = subject.by_line(arithmetic, lambda index: index)
    for same in grouped(lines, lambda line: _statement(subject, line[0]) or line[0]).values():
        indices = [index for line in same for index in line]
        statement = _statement(subject, indices[0])
        if culprits := _culprits(*statement) if statement else _constants(program, indices):
            count = sum(program.operation(index).unit == "fp64" for index in indices)
            yield Observation(
                indices,
                f"Double-precision arithmetic on floats, because of {listed(culprits[:3])}",
                f"A literal with no f is a double, so the floats beside it are widened, and the "
                f"result is narrowed again: {counted(max(count, 1), 'FP64 instruction')} here. "
                "Most GPUs run those at 1/32 or 1/64 of the float rate, and the largest at half.",
                "Write the literals with an f, as in 0.5f. The last bits of the result can change.",
                "warning",
                remedy=Remedy("float", condition="float precision is enough here")
                if statement
                else None,
            )


def _is_arithmetic(operation: Operation) -> bool:
    return operation.unit == "fp64" or operation.flow is Flow.CALL


def _until_narrowed(program: Program, widening: int) -> set[int]:
    """What is done with it as a double. Nothing, if that is stored."""
    work, pending = set[int](), [widening]
    while pending:
        for index in program.values.uses(pending.pop()):
            operation = program.operation(index)
            if operation.accesses and operation.accesses[0].size >= 8 and operation.opcode != "STL":
                return set()
            if index not in work and not program.is_library(index):
                work.add(index)
                if operation.opcode not in _NARROWINGS and not operation.accesses:
                    pending.append(index)
        if len(work) > _MOST_FOLLOWED:
            return set()
    return work


def _accident(subject: Subject, widening: int) -> set[int]:
    """What is done with it as a double, unless that is meant."""
    program = subject.program
    chain = _until_narrowed(program, widening)
    ends = [index for index in chain if program.operation(index).opcode in _NARROWINGS]
    conversions = [e for e in (widening, *ends) if program.operation(e).opcode != "DSETP"]
    # A double holds every int, so arithmetic from ints to ints is not the same in floats.
    has_floats = any("F32" in program.operation(each).modifiers for each in conversions)
    if not (ends and has_floats) or _meets_a_double(program, chain):
        return set()
    if subject.source(widening):
        # Converting with no literal in sight is to or from a variable, whatever its type's name.
        statements = filter(None, (_statement(subject, each) for each in conversions))
        return chain if all(_culprits(*each) for each in statements) else set()
    if "S64" in program.operation(widening).modifiers:  # as inside sinf
        return set()
    if sum(program.operation(index).opcode == "DFMA" for index in chain) < _SERIES_TERMS:
        return chain
    # A series, such as exp's, has constants of its own, and reads its argument more than once.
    uses = program.values.uses(widening)
    return set() if uses[1:] else set(uses)


def _meets_a_double(program: Program, chain: set[int]) -> bool:
    """One that is loaded, given as an argument, or summed around a loop."""
    pending = [index for index in chain if program.operation(index).unit == "fp64"]
    seen = set(pending)
    while pending:
        operation = program.operation(index := pending.pop())
        if any(e.kind is Kind.CONSTANT and e.bank in _USERS_BANKS for e in operation.sources):
            return True
        for feeder in program.feeders(index):
            fed_by = program.operation(feeder)
            is_table = "CONSTANT" in fed_by.modifiers[2:]  # a function's
            if fed_by.accesses and fed_by.accesses[0].size >= 8 and not is_table:
                return True
            if feeder >= index and fed_by.unit == "fp64" and index in chain:
                return True
            is_copy = "MOV" in fed_by.mnemonic or "LDC" in fed_by.opcode
            if feeder not in seen and (is_copy or fed_by.unit == "fp64"):
                seen.add(feeder)
                pending.append(feeder)
    return False


def _statement(subject: Subject, index: int) -> tuple[Source, range] | None:
    source, location = subject.source(index), subject.location(index)
    if not (source and location):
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
    """With no source, only a number in the instruction itself is sure to be a literal."""
    feeders = [program.operation(each) for index in line for each in program.feeders(index)]
    if any(each.opcode.endswith("I2F") for each in feeders):
        return []
    sources = (each for index in line for each in program.operation(index).sources)
    texts = [
        f"`{each.text}`" if each.kind is Kind.OTHER else "a double constant"
        for each in sources
        if re.fullmatch(r"-?[\d.]+(e[-+]\d+)?", each.text)
        or (each.kind is Kind.CONSTANT and each.bank == 2)
    ]
    if any("MOV" in e.mnemonic and not e.reads and "c[" not in e.text for e in feeders):
        texts.append("a double constant")
    return list(dict.fromkeys(texts))


RULE = Rule("accidental-fp64", check, is_about_cpp=True)
