"""How many registers an operand covers. SASS names only the first; the opcode implies the rest."""

import re
from collections.abc import Sequence

from tui.engine.model.operation import Kind, Operand

Widths = tuple[Sequence[int], Sequence[int]]
"""Widths of the register results, and of the sources by position. Missing entries are 1."""

_DOUBLE = {"DADD", "DMUL", "DFMA", "DMNMX", "DSETP"}
_WIDE_TYPES = {"64", "F64", "S64", "U64"}
_TEXTURE = {"TEX", "TLD", "TLD4", "TXD", "TXQ", "TMML"}
_TENSOR_SHAPE = re.compile(r"(16|8)x?(16|8)x?(\d+)")
_GROUP_SHAPE = re.compile(r"64x(\d+)x\d+")
_ALL = 4  # no instruction has more operands of one width


def access_size(modifiers: Sequence[str]) -> int:
    """Bytes that one thread moves."""
    for modifier in modifiers:
        if modifier in ("128", "256"):
            return int(modifier) // 8
        if modifier in _WIDE_TYPES or modifier in ("F32x2", "F16x4", "BF16x4"):
            return 8
        if modifier in ("F32x4", "F16x8", "BF16x8"):
            return 16
        if modifier in ("U8", "S8"):
            return 1
        if modifier in ("U16", "S16"):
            return 2
    return 4


def operand_widths(opcode: str, modifiers: Sequence[str], sources: Sequence[Operand]) -> Widths:
    if opcode in _DOUBLE:
        return (2,), (2,) * _ALL
    if opcode in ("IMAD", "UIMAD"):
        is_wide = "WIDE" in modifiers
        return (2 if is_wide else 1,), (1, 1, 2 if is_wide or "HI" in modifiers else 1)
    if opcode.removeprefix("U") in ("F2F", "F2I", "I2F", "FRND"):
        return _conversion(opcode.removeprefix("U"), modifiers)
    if opcode.endswith("GMMA"):
        return _warpgroup_tensor(modifiers, sources)
    if opcode.endswith("MMA") and not opcode.startswith("UTC"):
        return _warp_tensor(opcode, modifiers)
    if opcode in ("LDSM", "STSM"):
        count = int(modifiers[-1]) if modifiers and modifiers[-1] in ("2", "4") else 1
        return (count,), (1, count)
    if opcode in ("LDTM", "STTM"):
        count = _tensor_memory_registers(modifiers)
        return (count,), (1, count)
    if opcode in _TEXTURE:
        return _texture(modifiers, sources)
    if opcode in ("FFMA2", "FMUL2", "FADD2"):
        return (2,), [2 if "x2" in source.text else 1 for source in sources]
    if opcode in ("CS2R", "CS2UR", "LEPC"):
        return (1 if "32" in modifiers else 2,), ()
    if opcode in ("RET", "CALL", "BRX", "JMX", "BRXU"):
        return (), (2,)
    if opcode in ("SHF", "USHF", "MUFU"):  # their 64-bit forms name both halves
        return (), ()
    if opcode == "MATCH":
        return (1,), (2 if "U64" in modifiers else 1,)
    if opcode == "SYNCS":
        return (2,), (1, 2 if "EXCH" in modifiers else 1)
    width = min(max(access_size(modifiers) // 4, 1), 4)  # 256 bits are two operands of 128
    return (width, width), (width,) * _ALL


def _conversion(opcode: str, modifiers: Sequence[str]) -> Widths:
    floats = [name for name in modifiers if re.fullmatch(r"B?F\d+", name)]
    integer = 2 if {"S64", "U64"} & set(modifiers) else 1
    first = 2 if floats[:1] == ["F64"] else 1
    last = 2 if floats[-1:] == ["F64"] else 1
    if opcode == "I2F":
        return (first,), (integer,)
    return (integer if opcode == "F2I" else first,), (last,)


def _warp_tensor(opcode: str, modifiers: Sequence[str]) -> Widths:
    shape = next(filter(None, map(_TENSOR_SHAPE.fullmatch, modifiers)), None)
    if shape is None:
        return (), ()
    m, n, k = map(int, shape.groups())
    if opcode == "HMMA":
        input_bits = 32 if "TF32" in modifiers else 16
    elif opcode == "IMMA":
        input_bits = 4 if {"S4", "U4"} & set(modifiers) else 8
    else:
        input_bits = {"DMMA": 64, "BMMA": 1, "OMMA": 4}.get(opcode, 8)
    sum_bits = 64 if opcode == "DMMA" else 16 if "F16" in modifiers else 32
    bits_a_register = 32 * 32  # across the warp
    a = max(m * k * input_bits // bits_a_register // (2 if "SP" in modifiers else 1), 1)
    b = max(n * k * input_bits // bits_a_register, 1)
    c = max(m * n * sum_bits // bits_a_register, 1)
    return (c,), (a, b, c)


def _warpgroup_tensor(modifiers: Sequence[str], sources: Sequence[Operand]) -> Widths:
    shape = next(filter(None, map(_GROUP_SHAPE.fullmatch, modifiers)), None)
    sums = min(int(shape[1]), 256) // (4 if "F16" in modifiers else 2) if shape else 1
    a_in_registers = bool(sources) and sources[0].kind is Kind.REGISTER
    return (sums,), (4, 1, sums) if a_in_registers else (1, sums)


def _tensor_memory_registers(modifiers: Sequence[str]) -> int:
    repeats = next((int(name[1:]) for name in modifiers if re.fullmatch(r"x\d{1,3}", name)), 1)
    return repeats * (4 if "16dp256bit" in modifiers else 2 if "16dp128bit" in modifiers else 1)


def _texture(modifiers: Sequence[str], sources: Sequence[Operand]) -> Widths:
    """The second result takes the first two channels of the mask, and the first the others."""
    last = sources[-1] if sources else None
    channels = last.number.bit_count() if last and last.kind is Kind.INTEGER else 4
    geometry = next((source.text for source in sources if re.search(r"\dD|CUBE", source.text)), "")
    dimensions = 3 if "CUBE" in geometry or "3D" in geometry else 2 if "2D" in geometry else 1
    coordinates = dimensions + ("ARRAY" in geometry)
    results = (max(channels - 2, 1), min(channels, 2))
    if "SCR" in modifiers:  # coordinates, level and handle are split evenly over the two sources
        total = coordinates + len({"LL", "LB", "B"} & set(modifiers))
        return results, ((total + 1) // 2, max(total // 2, 1))
    return results, (coordinates, 1, 2)
