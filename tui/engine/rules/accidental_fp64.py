"""Floats that a literal turns into doubles, only to be narrowed again."""

import re
from collections.abc import Iterator, Sequence

from tui.engine.literals import double_literals
from tui.engine.model import Remedy
from tui.engine.rules import wording
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.sass.operation import Flow, Kind, Operation
from tui.engine.sass.program import Program
from tui.engine.words import counted, listed

_MOST_FOLLOWED = 400  # instructions
_SERIES_TERMS = 6
_POWER = re.compile(r"\bpow\s*\([^;]*?,\s*(-?\d+)\s*\)")  # of a float and an int, it is a double's


def check(subject: Subject) -> Iterator[Observation]:
    program = subject.program
    widenings = [
        index
        for index, each in enumerate(program.instructions)
        if each.operation.mnemonic.startswith(("F2F.F64.F32", "I2F.F64", "UF2F.F64", "UI2F.F64"))
        and "S64" not in each.operation.modifiers[1:] * (not subject.source(index))
        and not subject.is_in_library(index)
    ]
    chains = ((each, _until_narrowed(subject, each)) for each in widenings)
    work = {
        index
        for start, chain in chains
        if subject.source(start) or not _is_series(program, chain)
        for index in chain
    }
    arithmetic = [index for index in sorted(work) if _is_arithmetic(program.operation(index))]
    for line in subject.by_line(arithmetic, lambda index: index):
        has_source = subject.source(line[0]) is not None
        culprits = _culprits(subject, line[0]) if has_source else _constants(program, line)
        if culprits:
            count = sum(program.operation(index).unit == "fp64" for index in line)
            yield Observation(
                line,
                f"Double-precision arithmetic on floats, because of {listed(culprits[:3])}",
                f"A literal with no f is a double, so the floats beside it are widened, and the "
                f"result is narrowed again: {counted(max(count, 1), 'FP64 instruction')} here. "
                "Most GPUs run those at 1/32 or 1/64 of the float rate, and the largest at half.",
                "Write the literals with an f, as in 0.5f. The last bits of the result can change.",
                "warning",
                remedy=Remedy("float") if has_source else None,
            )


def _is_arithmetic(operation: Operation) -> bool:
    return operation.unit == "fp64" or operation.flow is Flow.CALL


def _is_series(program: Program, work: set[int]) -> bool:
    """Such as an inlined exp, whose constants are no literals of the user's."""
    return sum(program.operation(index).opcode == "DFMA" for index in work) >= _SERIES_TERMS


def _until_narrowed(subject: Subject, widening: int) -> set[int]:
    """What is done with it as a double. Nothing, if doubles are kept, summed, given or loaded."""
    program, work, pending, is_narrowed = subject.program, set[int](), [widening], False
    while pending:
        for index in program.values.uses(pending.pop()):
            operation = program.operation(index)
            is_narrowing = operation.opcode in ("F2F", "F2I", "UF2F") or operation.opcode == "DSETP"
            is_narrowed |= is_narrowing
            if operation.accesses and operation.accesses[0].size >= 8 and operation.opcode != "STL":
                return set()
            if index not in work and not program.block_at(index).routine.startswith("$__internal"):
                work.add(index)
                pending += [index] * (not is_narrowing and not operation.accesses)
        if len(work) > _MOST_FOLLOWED:
            return set()
    sums = (index for index in work if program.operation(index).unit == "fp64")
    return work if is_narrowed and not any(_is_meant(subject, each) for each in sums) else set()


def _is_meant(subject: Subject, index: int) -> bool:
    program = subject.program
    for feeder in program.feeders(index):
        operation = program.operation(feeder)
        is_loaded = operation.accesses and operation.accesses[0].size >= 8
        is_loaded = is_loaded and "CONSTANT" not in operation.modifiers[2:]  # a function's table
        if is_loaded or (feeder >= index and operation.unit == "fp64"):
            return True
    return False


def _culprits(subject: Subject, index: int) -> list[str]:
    source, location, text = (
        subject.source(index),
        subject.location(index),
        subject.source_text(index),
    )
    if not (source and location):
        return []
    above = "\n".join(source.lines[max(location.line - 100, 0) : location.line])
    function = re.split(r"__global__|__device__", above)[-1]
    declared = re.findall(r"\bdouble\d?\b([^;(){}]*)", re.sub(r"//.*", "", function))
    doubles = {name for each in declared for name in re.findall(r"(?:^|,)[\s*&]*(\w+)", each)}
    if re.search(r"\bdouble\b", text) or doubles & wording.names_in(text):
        return []
    literals = [each.text for each in double_literals(source.lines, location.line)]
    powers = [f"pow(..., {each})" for each in _POWER.findall(text)]
    return [f"`{each}`" for each in dict.fromkeys([*literals, *powers])]


def _constants(program: Program, line: Sequence[int]) -> list[str]:
    """With no source, only a number in the instruction itself is sure to be a literal."""
    if any(
        program.operation(each).opcode.endswith("I2F")
        for at in line
        for each in program.feeders(at)
    ):
        return []
    sources = (each for index in line for each in program.operation(index).sources)
    texts = [
        f"`{each.text}`" if each.kind is Kind.OTHER else "a double constant"
        for each in sources
        if re.fullmatch(r"-?[\d.]+(e[-+]\d+)?", each.text)
        or (each.kind is Kind.CONSTANT and each.bank == 2)
    ]
    moved = (program.operation(each) for index in line for each in program.feeders(index))
    texts += [
        "a double constant"
        for e in moved
        if "MOV" in e.mnemonic and not e.reads and "c[" not in e.text
    ]
    return list(dict.fromkeys(texts))


RULE = Rule("accidental-fp64", check, is_about_cpp=True)
