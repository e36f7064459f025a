"""Decodes the text of one SASS instruction to what it reads, writes and does."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, repeat

from tui.engine.isa.sass.accesses import accesses_of
from tui.engine.isa.sass.opcodes import unit_of
from tui.engine.isa.sass.operands import parse_operand
from tui.engine.isa.sass.traits import conversion_of, traits_of
from tui.engine.isa.sass.widths import operand_widths
from tui.engine.model.operation import (
    PREDICATE,
    UNIFORM_PREDICATE,
    Flow,
    Kind,
    Operand,
    Operation,
    Part,
    is_uniform,
)

_SEPARATOR = re.compile(r",\s*|\s+(?=`)|(?<=\d)\s+(?=-?0x)")
_COPY = re.compile(r"(.*\bLDGSTS\S*) (?:(!?U?P\w+), )?(\[[^\]]*\]),? ?(.*)")
_FLOW = {
    **dict.fromkeys(("BRA", "BRX", "BRXU", "JMP", "JMX", "SYNC", "BRK", "CONT"), Flow.BRANCH),
    **dict.fromkeys(("CALL", "CAL", "JCAL"), Flow.CALL),
    **dict.fromkeys(("EXIT", "KILL"), Flow.EXIT),
    "RET": Flow.RETURN,
}
_NO_RESULT = {*_FLOW, "BAR", "WARPSYNC", "NANOSLEEP", "BREAK", "BSSY", "R2B", "SETCTAID", "YIELD"}
# These write predicates only, so a register after them is a source.
_ONLY_PREDICATES = re.compile(r".*SETP2?(_32I)?|U?PLOP3|FCHK|SYNCS")


@lru_cache(maxsize=1 << 16)
def decode(text: str, indirect_targets: tuple[str, ...] = ()) -> Operation:
    if "LDGSTS" in text:
        text = _as_nvdisasm_prints(text)
    guard, body = None, text
    if text.startswith("@"):
        guard_text, _, body = text[1:].partition(" ")
        guard = parse_operand(guard_text)
    mnemonic, _, rest = body.strip().partition(" ")
    opcode, *modifiers = mnemonic.split(".")
    operands = [parse_operand(part.strip()) for part in _SEPARATOR.split(rest)] if rest else []
    if "E" in modifiers and operands:
        last = max((i for i, o in enumerate(operands) if o.kind is Kind.ADDRESS), default=None)
        if last is not None:
            operands[last] = _with_wide_base(operands[last])
    count = _result_count(opcode, operands)
    results, sources = tuple(operands[:count]), tuple(operands[count:])
    writes, reads = _registers(opcode, modifiers, results, sources)
    if guard and guard.register is not None:
        reads.append(guard.register)
    flow = Flow.EXIT if mnemonic == "BPT.TRAP" else _FLOW.get(opcode, Flow.NEXT)
    labels = tuple(source.text for source in sources if source.kind is Kind.LABEL)
    if flow is Flow.CALL and len(sources) == 1 and labels and labels[0].startswith(".L"):
        flow = Flow.BRANCH  # ptxas leaves some long loops by a call that never returns
    return Operation(
        text,
        opcode,
        tuple(modifiers),
        guard,
        results,
        sources,
        tuple(writes),
        tuple(dict.fromkeys(reads)),
        _mask(writes),
        _mask(reads),
        unit_of(opcode, modifiers),
        flow,
        conditional=guard is not None or (opcode == "BRA" and _is_conditional(modifiers, sources)),
        targets=indirect_targets or labels,
        accesses=accesses_of(opcode, modifiers, sources),
        traits=traits_of(mnemonic, sources),
        conversion=conversion_of(opcode, modifiers),
    )


def _as_nvdisasm_prints(copy: str) -> str:
    """Nsight Compute puts a copy's predicate first, and no comma between its addresses."""
    match = _COPY.fullmatch(copy)
    if match is None:
        return copy
    head, predicate, shared, rest = match.groups()
    return f"{head} {', '.join(filter(None, (shared, rest, predicate)))}"


def _is_conditional(modifiers: Sequence[str], sources: Sequence[Operand]) -> bool:
    return len(sources) > 1 or "DIV" in modifiers or "CONV" in modifiers


def _with_wide_base(address: Operand) -> Operand:
    """`.E` means a 64-bit address, whether or not the operand says `.64`."""
    parts = tuple(
        Part(part.register, 2) if is_uniform(part.register) or ".U32" not in address.text else part
        for part in address.parts
    )
    return replace(address, parts=parts)


def _result_count(opcode: str, operands: Sequence[Operand]) -> int:
    if not operands or opcode in _NO_RESULT:
        return 0
    if opcode in ("VOTE", "VOTEU"):
        return len(operands) - 1
    if opcode in ("R2P", "UR2UP"):
        return 1
    kinds = [operand.kind for operand in operands] + [Kind.OTHER] * 3
    count = 0
    while count < 2 and kinds[count] is Kind.PREDICATE:
        count += 1
    if kinds[count] is not Kind.REGISTER or (count and _ONLY_PREDICATES.fullmatch(opcode)):
        return count
    count += 1
    has_two = opcode in ("TEX", "TLD", "TLD4", "TXD", "TXQ", "TMML", "LDG")
    if has_two and kinds[count] is Kind.REGISTER:
        return count + 1
    if count == 1:  # carries follow the register
        while count < 3 and kinds[count] is Kind.PREDICATE:
            count += 1
    return count


def _registers(
    opcode: str, modifiers: Sequence[str], results: Sequence[Operand], sources: Sequence[Operand]
) -> tuple[list[int], list[int]]:
    result_widths, source_widths = operand_widths(opcode, modifiers, sources)
    writes: list[int] = []
    reads: list[int] = []
    widths = iter(result_widths)
    for result in results:
        width = next(widths, 1) if result.kind is Kind.REGISTER else 1
        if result.register is not None:
            writes += range(result.register, result.register + width)
        elif result.kind is Kind.OTHER:
            writes += _selected_predicates(result, sources)
    for source, width in zip(sources, chain(source_widths, repeat(1)), strict=False):
        if source.register is not None:
            if source.kind is not Kind.REGISTER:
                width = 2 if source.kind is Kind.ADDRESS else 1  # a descriptor or a predicate
            reads += range(source.register, source.register + width)
        elif source.kind is Kind.OTHER:
            reads += _selected_predicates(source, sources)
        for part in source.parts:
            width = 4 if source.text.startswith("gdesc") else part.width
            reads += range(part.register, part.register + width)
    return writes, reads


def _selected_predicates(operand: Operand, sources: Sequence[Operand]) -> list[int]:
    """`PR` stands for the predicates that the instruction's last operand selects."""
    if operand.text not in ("PR", "UPR") or not sources:
        return []
    first = PREDICATE if operand.text == "PR" else UNIFORM_PREDICATE
    mask = sources[-1].number if sources[-1].kind is Kind.INTEGER else 0x7F
    return [first + bit for bit in range(7) if mask >> bit & 1]


def _mask(registers: Iterable[int]) -> int:
    mask = 0
    for register in registers:
        mask |= 1 << register
    return mask
