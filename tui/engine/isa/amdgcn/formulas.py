"""What each result of an instruction is, in a few primitives on 32-bit words.

Dataflow and the interpreter both read these, so an opcode's meaning is written once.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce

from tui.engine.isa.amdgcn.decode import halves_of
from tui.engine.isa.amdgcn.operands import VCC_TEST
from tui.engine.isa.amdgcn.primitives import WORD, Formula, Words, apply, as_formula, word_of
from tui.engine.model.operation import Memory, Operation


def _sar(value: Formula, count: Formula | int) -> Formula:
    return apply("sar", value, count)


def _compare(relation: str, kind: str, *words: Formula | int) -> Formula:
    """Give a lane mask. A 64-bit comparison has both lower words, and then both upper ones."""
    return apply("compare", *words, detail=f"{relation} {kind}")


def _select(mask: Formula, when_set: Formula | int, when_clear: Formula | int) -> Formula:
    return apply("select", when_set, when_clear, mask)


def _upper(value: Formula, *addends: Formula) -> Formula:
    """Mark the upper word of a 64-bit sum, by which a pointer is told from an offset."""
    return Formula("upper", (*addends, value), len(addends))


def _carry(a: Formula, b: Formula, carry: Formula | None = None) -> Formula:
    out = _compare("LT", "u32", a + b, a)
    return out if carry is None else out | _compare("EQ", "u32", a + b, WORD) & carry


def _borrow(a: Formula, b: Formula, borrow: Formula | None = None) -> Formula:
    out = _compare("LT", "u32", a, b)
    return out if borrow is None else out | _compare("EQ", "u32", a, b) & borrow


def _field(value: Formula, first: Formula | int, width: Formula | int, is_signed: bool) -> Formula:
    first, width = as_formula(first), as_formula(width)
    if is_signed:
        return _sar(value << as_formula(32) - first - width, as_formula(32) - width)
    return value >> first & (as_formula(1) << width) - 1


def _float(name: str, *words: Formula) -> Formula:
    return apply("float", *words, detail=name)


def _extremes() -> dict[str, Callable[..., Formula]]:
    def of(name: str, kind: str) -> Callable[..., Formula]:
        return lambda *words: apply(name, *words, detail=kind)

    return {
        f"{name}{count}_{kind}": of(name, kind)
        for name in ("min", "max")
        for count in ("", "3")
        for kind in ("i32", "u32")
    }


def _spelled(table: dict[str, Callable[..., Formula]]) -> dict[str, Callable[..., Formula]]:
    return {name: meaning for names, meaning in table.items() for name in names.split()}


# By the opcode after `s_` or `v_`. The factors of a 24-bit product are known to fit in 24 bits.
_ONE_WORD = _extremes() | _spelled(
    {
        "mov_b32 accvgpr_read_b32 accvgpr_write_b32 accvgpr_mov_b32": lambda a, *_: a,
        "add_u32 add_i32 add_nc_u32 add_nc_i32 add_co_i32 addk_i32 addk_co_i32": lambda a, b: a + b,
        "sub_u32 sub_i32 sub_nc_u32 sub_nc_i32 sub_co_i32": lambda a, b: a - b,
        "subrev_u32 subrev_nc_u32": lambda a, b: b - a,
        "mul_i32 mulk_i32 mul_lo_u32 mul_u32_u24 mul_i32_i24": lambda a, b: a * b,
        "mad_u32_u24 mad_i32_i24": lambda a, b, c: a * b + c,
        "mad_u32_u16": lambda a, b, c: (a & 0xFFFF) * (b & 0xFFFF) + c,
        "mul_hi_u32 mul_hi_u32_u24": lambda a, b: apply("mulhi", a, b, detail="u32"),
        "mul_hi_i32 mul_hi_i32_i24": lambda a, b: apply("mulhi", a, b, detail="i32"),
        "add3_u32": lambda a, b, c: a + b + c,
        "lshl_add_u32": lambda a, b, c: (a << b) + c,
        "add_lshl_u32": lambda a, b, c: a + b << c,
        "lshl_or_b32": lambda a, b, c: a << b | c,
        "and_or_b32": lambda a, b, c: a & b | c,
        "or3_b32": lambda a, b, c: a | b | c,
        "xor3_b32": lambda a, b, c: a ^ b ^ c,
        "xad_u32": lambda a, b, c: (a ^ b) + c,
        "lshl1_add_u32": lambda a, b: (a << 1) + b,
        "lshl2_add_u32": lambda a, b: (a << 2) + b,
        "lshl3_add_u32": lambda a, b: (a << 3) + b,
        "lshl4_add_u32": lambda a, b: (a << 4) + b,
        "lshl_b32": lambda a, b: a << b,
        "lshr_b32": lambda a, b: a >> b,
        "ashr_i32": _sar,
        "lshlrev_b32": lambda a, b: b << a,
        "lshrrev_b32": lambda a, b: b >> a,
        "ashrrev_i32": lambda a, b: _sar(b, a),
        "bfi_b32": lambda a, b, c: a & b | ~a & c,
        "bfm_b32": lambda a, b: (as_formula(1) << a) - 1 << b,
        "alignbit_b32": lambda a, b, c: _shifted_right([b, a], c, False)[0],
        "sext_i32_i16": lambda a: _field(a, 0, 16, True),
        "sext_i32_i8": lambda a: _field(a, 0, 8, True),
        "pack_ll_b32_b16": lambda a, b: a & 0xFFFF | b << 16,
        "abs_i32": lambda a: apply("max", a, a * WORD, detail="i32"),
        "med3_i32": lambda a, b, c: apply("median", a, b, c, detail="i32"),
        "med3_u32": lambda a, b, c: apply("median", a, b, c, detail="u32"),
        "brev_b32 bfrev_b32": lambda a: apply("reverse", a),
        "perm_b32": lambda a, b, c: apply("bytes", a, b, c),
        "cndmask_b32": lambda a, b, c: _select(c, b, a),
        "add_u16 add_nc_u16": lambda a, b: a + b & 0xFFFF,
        "sub_u16 sub_nc_u16": lambda a, b: a - b & 0xFFFF,
        "subrev_u16": lambda a, b: b - a & 0xFFFF,
        "mul_lo_u16": lambda a, b: a * b & 0xFFFF,
        "mad_u16 mad_legacy_u16": lambda a, b, c: a * b + c & 0xFFFF,
        "lshlrev_b16": lambda a, b: b << a & 0xFFFF,
        "lshrrev_b16": lambda a, b: (b & 0xFFFF) >> a,
        "ashrrev_i16": lambda a, b: _sar(_field(b, 0, 16, True), a) & 0xFFFF,
        "readfirstlane_b32": lambda a: apply("first lane", a),
        "readlane_b32": lambda a, b: apply("one lane", a, b),
        "mbcnt_lo_u32_b32": lambda a, b: apply("rank", a, detail="lo") + b,
        "mbcnt_hi_u32_b32": lambda a, b: apply("rank", a, detail="hi") + b,
        # The floats that an integer division is made of.
        "cvt_f32_u32": lambda a: _float("from u32", a),
        "cvt_f32_i32": lambda a: _float("from i32", a),
        "cvt_f32_ubyte0": lambda a: _float("from u32", a & 0xFF),
        "cvt_u32_f32": lambda a: _float("to u32", a),
        "cvt_i32_f32": lambda a: _float("to i32", a),
        "rcp_iflag_f32 rcp_f32 s_rcp_f32": lambda a: _float("reciprocal", a),
        "trunc_f32": lambda a: _float("trunc", a),
        "mul_f32": lambda a, b: _float("product", a, b),
        "fma_f32 mad_f32 fmac_f32 mac_f32 fmamk_f32 madmk_f32 fmaak_f32 madak_f32": (
            lambda a, b, c: _float("fma", a, b, c)
        ),
    }
)
# These work on each word of any width, and on lane masks.
BITWISE = _spelled(
    {
        "and": lambda a, b: a & b,
        "or": lambda a, b: a | b,
        "xor": lambda a, b: a ^ b,
        "andn2": lambda a, b: a & ~b,
        "orn2": lambda a, b: a | ~b,
        "nand": lambda a, b: ~(a & b),
        "nor": lambda a, b: ~(a | b),
        "xnor": lambda a, b: ~(a ^ b),
        "not": lambda a: ~a,
        "mov": lambda a, *_: a,
    }
)
_RELATIONS = {"lg": "NE", "nlt": "GE", "nle": "GT", "ngt": "LE", "nge": "LT", "neq": "NE"}
_SELECTIONS = {"BYTE": 8, "WORD": 16}
_NOT_PLAIN = re.compile(r"_dpp| clamp| mul:| div:|dst_sel:(BYTE|WORD)|op_sel|\.[lh]\b")


@lru_cache(maxsize=1 << 15)
def formulas_of(operation: Operation, memory: Memory) -> tuple[Formula, ...] | None:
    """Give one for each register that it writes, or None if it is not modelled."""
    if operation.opcode == "v_dual":
        first, second = (formulas_of(half, memory) for half in halves_of(operation.text, memory))
        unknown = (Formula("unknown"),)
        return (*(first or unknown), *(second or unknown)) if first or second else None
    try:
        results = _results(operation)
    except (TypeError, IndexError, ValueError):  # it has other operands than its opcode takes
        return None
    if not results:
        return None
    formulas: list[Formula] = []
    for position, operand in enumerate(operation.results):
        if operand is VCC_TEST:
            formulas.append(results[0][0])
        elif operand.register is not None:
            words = results[position] if position < len(results) else [Formula("unknown")]
            formulas += [*words, *[words[-1]] * operand.width][: operand.width]
    return tuple(formulas)


def _results(operation: Operation) -> Sequence[Words] | None:
    """Give the words of each result. One word stands for both halves of a lane mask."""
    name, sources = operation.opcode[2:], operation.sources
    if name == "pk_mov_b32":
        halves = re.search(r"op_sel:\[(\d),(\d)", operation.text) or "000"
        return [[word_of(sources[at], int(halves[at + 1])) for at in (0, 1)]]
    if name == "load_words":
        return [list(map(word_of, sources))]
    if _NOT_PLAIN.search(operation.text):
        return None
    lower = [word_of(source) for source in sources]
    if "_sdwa" in operation.text:
        lower = [_selected(operation, at, word) for at, word in enumerate(lower)]
    if "k_" in name and operation.opcode[0] == "s" and name.endswith("i32") and "pack" not in name:
        lower = [as_formula((w.number ^ 0x8000) - 0x8000) if _is_short(w) else w for w in lower]
    upper = [word_of(source, 1) for source in sources]
    if operation.opcode == "ds_bpermute_b32":
        offset = re.search(r"offset:(\d+)", operation.text)
        return [[apply("one lane", lower[1], lower[0] + int(offset[1] if offset else 0) >> 2)]]
    if name.startswith(("cmp", "bitcmp")):
        return _comparison(operation, lower, upper)
    if name == "movk_i32":
        return [lower]
    if name in ("bfe_u32", "bfe_i32"):
        a, b = lower[:2]
        is_packed = operation.opcode[0] == "s"
        if is_packed and not b.is_number:
            return None
        first, width = (b.number & 31, b.number >> 16 & 127) if is_packed else (b, lower[2])
        return [[_field(a, first, width, name == "bfe_i32")]]
    is_scalar = operation.opcode[0] == "s"
    return (
        _on_bits(name, lower, upper)
        or _with_carry(name, lower, is_scalar)
        or _on_pairs(name, lower, upper)
        or ([[_ONE_WORD[name](*lower)]] if name in _ONE_WORD else None)
    )


def _is_short(word: Formula) -> bool:
    return word.is_number and word.number <= 0xFFFF


def _selected(operation: Operation, at: int, word: Formula) -> Formula:
    match = re.search(rf"src{at}_sel:(BYTE|WORD)_(\d)", operation.text)
    if match is None:
        return word
    width, is_signed = _SELECTIONS[match[1]], operation.sources[at].text.startswith("sext")
    return _field(word, width * int(match[2]), width, is_signed)


def _comparison(operation: Operation, lower: Words, upper: Words) -> Sequence[Words] | None:
    kind, (a, b) = operation.opcode.rpartition("_")[2], lower[:2]
    relation = operation.opcode.split("_")[2]
    relation = _RELATIONS.get(relation, relation.upper())
    if operation.opcode.startswith("s_bitcmp") and kind == "b32":
        test = _compare("EQ" if "cmp0" in operation.opcode else "NE", "u32", a >> b & 1, 0)
    elif relation not in ("LT", "LE", "GT", "GE", "EQ", "NE") or kind in ("f16", "f64"):
        return None
    elif kind.endswith("16"):
        halves = (_field(word, 0, 16, kind == "i16") for word in (a, b))
        test = _compare(relation, f"{kind[0]}32", *halves)
    else:
        test = _compare(relation, kind, a, b, *(upper[:2] if kind.endswith("64") else ()))
    return [[reduce(Formula.__and__, lower[2:], test)]] * len(operation.results)


def _on_bits(name: str, lower: Words, upper: Words) -> Sequence[Words] | None:
    stem, _, kind = name.replace("_saveexec", "").partition("_")
    if stem == "cselect":
        a, b, flag = lower
        if a.is_number and b.is_number and {a.number, b.number} == {0, WORD}:
            return [[flag if a.number else ~flag]]
        return [[_select(flag, a, b), _select(flag, *upper[:2])]]
    if stem not in BITWISE or kind not in ("b32", "b64"):
        return None
    words = [BITWISE[stem](*side) for side in ((lower, upper) if kind == "b64" else (lower,))]
    if "saveexec" in name:
        return [lower[1:], words[:1]]
    return [words, [_compare("NE", "u32", reduce(Formula.__or__, words), 0)]]


def _with_carry(name: str, lower: Words, is_scalar: bool) -> Sequence[Words] | None:
    match = re.fullmatch(r"(add|sub)([cb])?(rev)?(_co)?(_ci)?_u32", name)
    if match is None or not (is_scalar or match[4]):
        return None
    (a, b), flag = lower[1::-1] if match[3] else lower[:2], lower[2] if lower[2:] else None
    if match[1] == "add":
        total = a + b if flag is None else _upper(a + b + (flag & 1), a, b)
        return [[total], [_carry(a, b, flag)]]
    return [[a - b if flag is None else _upper(a - b - (flag & 1), a)], [_borrow(a, b, flag)]]


def _on_pairs(name: str, lower: Words, upper: Words) -> Sequence[Words] | None:
    pairs = [list(pair) for pair in zip(lower, upper, strict=True)]
    if name in ("add_nc_u64", "add_u64"):
        return [_sum(*pairs)]
    if name == "sub_nc_u64":
        a, b = pairs
        return [[a[0] - b[0], _upper(a[1] - b[1] - (_borrow(a[0], b[0]) & 1), a[1])]]
    if name == "lshl_add_u64":
        return [_sum(_shifted_left(pairs[0], lower[1]), pairs[2])]
    if name == "mul_u64":
        a, b = pairs
        return [[a[0] * b[0], apply("mulhi", a[0], b[0], detail="u32") + a[0] * b[1] + a[1] * b[0]]]
    if match := re.fullmatch(r"mad_(?:co_)?[iu]64_([iu]32)", name):
        product = [lower[0] * lower[1], apply("mulhi", *lower[:2], detail=match[1])]
        return [_sum(product, pairs[2])]
    if match := re.fullmatch(r"(lshl|lshr|ashr)(rev)?_[bi]64", name):
        value, count = (pairs[1], lower[0]) if match[2] else (pairs[0], lower[1])
        if match[1] == "lshl":
            return [_shifted_left(value, count)]
        return [_shifted_right(value, count, match[1] == "ashr")]
    return None


def _sum(a: Words, b: Words) -> Words:
    return [a[0] + b[0], _upper(a[1] + b[1] + (_carry(a[0], b[0]) & 1), a[1], b[1])]


def _shifted_left(value: Words, count: Formula) -> Words:
    if not count.is_number:
        is_near = _compare("LT", "u32", count & 63, 32)
        moved = value[1] << count | value[0] >> 1 >> ~count
        return [_select(is_near, value[0] << count, 0), _select(is_near, moved, value[0] << count)]
    if (bits := count.number % 64) >= 32:
        return [as_formula(0), value[0] << bits]
    return [value[0] << bits, value[1] << bits | value[0] >> 32 - bits] if bits else value


def _shifted_right(value: Words, count: Formula, is_signed: bool) -> Words:
    """The compiler scales a signed index by shifting it down from the upper word."""
    top = _sar(value[1], count) if is_signed else value[1] >> count
    fill = _sar(value[1], 31) if is_signed else as_formula(0)
    if not count.is_number:
        is_near = _compare("LT", "u32", count & 63, 32)
        moved = value[0] >> count | value[1] << 1 << ~count
        return [_select(is_near, moved, top), _select(is_near, top, fill)]
    if (bits := count.number % 64) >= 32:
        return [top, fill]
    return [(value[0] >> bits) + (value[1] << 32 - bits), top] if bits else value
