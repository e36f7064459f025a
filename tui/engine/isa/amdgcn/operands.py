"""The registers, numbers and modifiers that follow an opcode."""

import re
import struct
from functools import lru_cache

from tui.engine.model.operation import GENERAL, PREDICATE, SCALAR, Kind, Operand

ACCUMULATORS = GENERAL + 256
EXEC, SCC, VCC_IS_SET = PREDICATE, PREDICATE + 1, PREDICATE + 2
VCC, TRAP_REGISTERS, M0 = SCALAR + 106, SCALAR + 108, SCALAR + 124
SPILL_LANES = SCALAR + 128  # and up: a lane of a VGPR that holds an SGPR is a register of its own

EXEC_MASK = Operand(Kind.PREDICATE, "exec", EXEC)
SCALAR_FLAG = Operand(Kind.PREDICATE, "scc", SCC)
VCC_TEST = Operand(Kind.PREDICATE, "vcc", VCC_IS_SET)
TRUE = Operand(Kind.INTEGER, "-1", number=-1)

TOKEN = re.compile(r"(?:[^\s,\[(]|\[[^\]]{0,64}\]|\([^)]{0,200}\))+")
_FILES = {"v": GENERAL, "a": ACCUMULATORS, "acc": ACCUMULATORS, "s": SCALAR, "ttmp": TRAP_REGISTERS}
_SIZES = {"v": 256, "a": 256, "acc": 256, "s": 106, "ttmp": 16}
_REGISTER = re.compile(r"(v|a|acc|s|ttmp)(?:(\d{1,3})|\[(\d{1,3})(?::(\d{1,3}))?\])(\.[lh])?")
_NAMED = {"vcc": (VCC, 2), "vcc_lo": (VCC, 1), "vcc_hi": (VCC + 1, 1), "m0": (M0, 1)}
_WRAPPED = re.compile(r"(neg|abs|sext)\((.*)\)|\|(.*)\|")
_INTEGER = re.compile(r"-?(0x[0-9a-fA-F]{1,16}|\d{1,20})")
_FLOAT = re.compile(r"-?\d{1,3}\.\d+")
_MODIFIER = re.compile(
    r"\w+:.*|glc|slc|dlc|sc[01]|nt|nv|offen|idxen|lds|gds|clamp|high|tfe|a16|d16|row_\w*mirror"
)


def is_modifier(operand: Operand) -> bool:
    return operand.kind is Kind.LABEL and not operand.text.startswith(".L")


@lru_cache(maxsize=1 << 15)
def parse_operand(text: str) -> Operand:
    if match := _REGISTER.fullmatch(text):
        first = int(match[2] or match[3])
        last = int(match[4] or first)
        if first <= last < _SIZES[match[1]]:
            register, is_half = _FILES[match[1]] + first, bool(match[5])
            return Operand(Kind.REGISTER, text, register, altered=is_half, width=last - first + 1)
    if text in _NAMED:
        return Operand(Kind.REGISTER, text, _NAMED[text][0], width=_NAMED[text][1])
    if text in ("exec", "exec_lo", "exec_hi"):
        return EXEC_MASK
    if text in ("off", "null"):
        return Operand(Kind.REGISTER, text)
    if _INTEGER.fullmatch(text):
        return Operand(Kind.INTEGER, text, number=int(text, 16 if "x" in text else 10))
    if _FLOAT.fullmatch(text):
        return Operand(Kind.FLOAT, text, number=int.from_bytes(struct.pack(">f", float(text))))
    if text.startswith(".L") or _MODIFIER.fullmatch(text):
        return Operand(Kind.LABEL, text)
    return _signed(text) or Operand(Kind.OTHER, text)


def _signed(text: str) -> Operand | None:
    match = _WRAPPED.fullmatch(text)
    if len(text) > 40 or not (match or text.startswith("-")):
        return None
    inner = parse_operand((match[2] or match[3] or "") if match else text[1:])
    is_negation = match is None or match[1] == "neg"
    is_absolute = inner.is_absolute or (match is not None and match[1] in (None, "abs"))
    return Operand(
        inner.kind,
        text,
        inner.register,
        negated=is_negation,
        altered=inner.altered or is_absolute,
        number=inner.number,
        is_absolute=is_absolute,
        width=inner.width,
    )


def register_name(register: int) -> str:
    names = {
        EXEC: "exec",
        SCC: "scc",
        VCC_IS_SET: "vcc",
        VCC: "vcc_lo",
        VCC + 1: "vcc_hi",
        M0: "m0",
    }
    if register in names:
        return names[register]
    if register >= SPILL_LANES:
        return f"spilled SGPR {register - SPILL_LANES}"
    file = next(name for name in ("ttmp", "s", "a", "v") if register >= _FILES[name])
    return f"{file}{register - _FILES[file]}"
