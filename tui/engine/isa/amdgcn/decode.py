"""Decodes the text of one instruction to what it reads, writes and does."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from tui.engine.isa.amdgcn.accesses import decode_access
from tui.engine.isa.amdgcn.opcodes import Opcode, opcode_of
from tui.engine.isa.amdgcn.operands import (
    EXEC_MASK,
    SCALAR_FLAG,
    TOKEN,
    VCC,
    VCC_TEST,
    is_modifier,
    parse_operand,
)
from tui.engine.model.operation import Access, Flow, Kind, Memory, Operand, Operation, Trait

Operands = tuple[Operand, ...]
DUAL = " :: "
_ELECTS = frozenset((Trait.ELECTS_LANE,))
_CONDITIONS = {
    f"s_cbranch_{name}": replace(flag, negated=name[-1] == "0" or not name.endswith(("nz", "1")))
    for flag, names in (
        (EXEC_MASK, ("execz", "execnz")),
        (VCC_TEST, ("vccz", "vccnz")),
        (SCALAR_FLAG, ("scc0", "scc1")),
    )
    for name in names
}


@lru_cache(maxsize=1 << 17)
def decode(text: str, memory: Memory) -> Operation:
    if DUAL in text:
        return _dual(text, memory)
    mnemonic, _, rest = text.partition(" ")
    opcode = opcode_of(mnemonic)
    operands, modifiers = list(map(parse_operand, TOKEN.findall(rest))), {}
    while operands and is_modifier(operands[-1]):
        name, _, value = operands.pop().text.partition(":")
        modifiers[name] = value
    accesses: tuple[Access, ...] = ()
    if opcode.is_memory:
        results, sources, accesses = decode_access(opcode.name, operands, modifiers, memory)
    else:
        results, sources = _split(opcode, operands, memory.lanes)
    if results and (
        opcode.reads_result
        or results[0].text.endswith(".h")
        or modifiers.get("dst_unused") == "UNUSED_PRESERVE"
    ):
        sources = (*sources, results[0])
    writes, write_mask = _registers(results)
    reads, read_mask = _registers(sources)
    is_branch = opcode.flow is Flow.BRANCH
    return Operation(
        text,
        opcode.name,
        (),
        None,
        results,
        sources,
        writes,
        reads,
        write_mask,
        read_mask,
        opcode.unit,
        opcode.flow,
        is_branch and opcode.name != "s_branch",
        (operands[-1].text,) if is_branch and operands else (),
        accesses,
        _ELECTS if _is_rank(opcode, sources) else opcode.traits,
        opcode.conversion,
    )


def _is_rank(opcode: Opcode, sources: Operands) -> bool:
    """Counting in a mask of all ones gives the lane's index instead."""
    return "mbcnt" in opcode.name and any(mask.register is not None for mask in sources[:1])


def _split(opcode: Opcode, operands: list[Operand], lanes: int) -> tuple[Operands, Operands]:
    """Tell results from sources, and add those that the text leaves out."""
    name, count = opcode.name, opcode.results
    narrows = name.startswith("v_cmpx")
    if not operands or operands[0].kind not in (Kind.REGISTER, Kind.PREDICATE):
        count = 0
    elif narrows:  # which names a result only up to gfx9
        count = len(operands) // 3
    results, sources = operands[:count], operands[count:]
    if name[:2] == "s_":
        if "saveexec" in name:
            results.append(EXEC_MASK)
            sources.append(EXEC_MASK)
        elif name in _CONDITIONS:
            sources.append(_CONDITIONS[name])
        results += [SCALAR_FLAG] if opcode.writes_scc else []
        sources += [SCALAR_FLAG] if opcode.reads_scc else []
    elif narrows:
        results.append(EXEC_MASK)
        sources.append(EXEC_MASK)
    elif name.startswith("v_div_fmas") or (name == "v_cndmask_b32" and len(sources) == 2):
        sources.append(parse_operand("vcc" if lanes == 64 else "vcc_lo"))
    elif name.startswith("v_swap"):
        sources = results[::-1]
    if results and results[0].register == VCC and (name[:2] == "s_" or "_cmp" in name):
        results.append(VCC_TEST)
    return tuple(results), tuple(sources)


def _dual(text: str, memory: Memory) -> Operation:
    """Join RDNA's two instructions that issue as one. Both read before either writes."""
    first, second = halves_of(text, memory)
    main = first if first.unit == "fma" or second.unit == "other" else second
    return changed(
        main,
        text=text,
        opcode="v_dual",
        results=first.results + second.results,
        sources=first.sources + second.sources,
        traits=first.traits & second.traits,
    )


def halves_of(text: str, memory: Memory) -> tuple[Operation, Operation]:
    first, second = text.split(DUAL)[:2]
    return decode(first, memory), decode(second, memory)


def _registers(operands: Sequence[Operand]) -> tuple[tuple[int, ...], int]:
    found: list[int] = []
    mask = 0
    for operand in operands:
        if (first := operand.register) is not None:
            found += range(first, first + operand.width)
            mask |= (1 << operand.width) - 1 << first
        for first, width, _ in operand.parts:
            found += range(first, first + width)
            mask |= (1 << width) - 1 << first
    return tuple(found), mask


def changed(operation: Operation, **fields: Any) -> Operation:
    """Replace fields, and work its registers out again."""
    guard = fields.get("guard", operation.guard)
    sources = fields.get("sources", operation.sources)
    writes, write_mask = _registers(fields.get("results", operation.results))
    reads, read_mask = _registers((*sources, guard) if guard else sources)
    return replace(
        operation, **fields, writes=writes, reads=reads, write_mask=write_mask, read_mask=read_mask
    )


def is_vector(operation: Operation) -> bool:
    """Tell whether only the active lanes run it."""
    is_of_any_lane = operation.opcode.startswith(("s_", "v_read", "v_writelane"))
    return not is_of_any_lane and Trait.ORDERS_MEMORY not in operation.traits
