"""What each integer and predicate instruction gives, to the bit."""

import struct
from collections.abc import Callable, Sequence

import numpy as np

from tui.engine.interpreter.sass.site import (
    RELATIONS,
    U32,
    U64,
    Results,
    Site,
    constant,
    paired,
    split,
    words_of,
)
from tui.engine.interpreter.words import Bits, UnmodelledError
from tui.engine.model.operation import PREDICATE, UNIFORM_PREDICATE, Kind, Operand

NARROW = {"U8": np.uint8, "S8": np.int8, "U16": np.uint16, "S16": np.int16}
_BYTES = ("B0", "B1", "B2", "B3")


def _carried(site: Site, total: Bits) -> Results:
    """A sum in 64 bits, with the carries in."""
    for at in range(len(site.flags) if site.has("X") else 0):
        total = total + site.flag(at)
    over = total >> 32
    return [[total.astype(U32)], [over > 0], [over > 1]]


def _move(site: Site) -> Results:
    site.is_linear = True
    count = len(site.operation.writes)
    if site.has("U8", "S8", "U16", "S16"):
        return [[site.word(0) & (0xFF if site.has("U8", "S8") else 0x7FFF)]]
    if count > 1:  # each word of a wide load is an argument of its own
        return [[site.plain(0, position) for position in range(count)]]
    return [[site.word(0)]]


def _add(site: Site) -> Results:
    site.is_linear, places = True, range(1, len(site.data))
    if site.has("RS", "LS", "16x2", "S16x2", "U16x2"):
        raise UnmodelledError(f"{site.operation.mnemonic} is not modelled")
    if site.has("64"):
        return [split(sum(map(site.pair, places), site.pair(0)))]
    if len(site.operation.writes) == 1 and not site.has("X") and site.operation.results[0].register:
        return [[sum(map(site.word, places), site.word(0))]]
    return _carried(site, sum(map(site.addend, places), site.addend(0)))


def _multiply_add(site: Site) -> Results:
    a, b = site.factors()
    if not site.has("WIDE", "HI"):
        if not (site.carries or site.has("X")):
            return [[a * b + site.word(2)]]
        return _carried(site, (a * b).astype(U64) + site.addend(2))
    kind = U32 if site.has("U32") else np.int32
    product = a.view(kind).astype(U64) * b.view(kind).astype(U64)
    total = product + site.pair(2)
    total = total + site.flag(0) if site.has("X") else total
    if site.has("HI"):
        site.is_linear, site.unknowns = False, site.unknowns | site.upper_unknowns
    return [split(total)[site.has("HI") :], [total < product] if site.carries else []]


def _shift_add(site: Site) -> Results:
    count, a = site.data[-1].number & 31, site.word(0)
    site.is_linear = not site.has("HI")
    if site.has("HI"):
        upper = (a.view(np.int32) >> 31).view(U32) if site.has("SX32") else site.word(2)
        shifted = split(paired(a, upper) << count)[1]
    else:
        shifted = a << count
    if not (site.carries or site.has("X")):
        return [[shifted + site.word(1)]]
    return _carried(site, shifted.astype(U64) + site.addend(1))


def funnel_shift(site: Site) -> Results:
    size, whole = 64 if site.has("U64", "S64") else 32, paired(site.word(0), site.word(2))
    count = site.count(1) & size - 1 if site.has("W") else np.minimum(site.count(1), min(size, 63))
    if site.has("L"):
        site.is_linear = not site.has("HI") and site.data[1].kind is Kind.INTEGER
        whole = whole << count
    else:
        whole = (whole.view(np.int64) if site.has("S32", "S64") else whole) >> count
    return [[split(whole)[site.has("HI")]]]


def _shift(site: Site) -> Results:
    if site.operation.opcode.endswith("SHL"):
        return [[site.word(0) << site.count(1)]]
    value = site.typed(0)
    return [words_of(value >> site.count(1).astype(value.dtype))]


def _by_table(table: int, inputs: Sequence[Bits]) -> Bits:
    """Bit i of the table is the result where the inputs spell i."""
    first, rest = inputs[0], inputs[1:]
    if not rest:
        if table in (1, 2):
            return first if table == 2 else ~first
        return first | ~first if table else first & ~first
    rows = 1 << len(rest)
    full = (1 << rows) - 1
    when_set, when_clear = table >> rows, table & full
    if when_set == when_clear:
        return _by_table(when_set, rest)
    if when_set == when_clear ^ full:
        return first ^ _by_table(when_clear, rest) if when_clear else first
    if not when_clear:
        return first & _by_table(when_set, rest)
    if when_set == full:
        return first | _by_table(when_clear, rest)
    return first & _by_table(when_set, rest) | ~first & _by_table(when_clear, rest)


def _bitwise(site: Site) -> Results:
    result = _by_table(site.data[3].number, [site.word(at) for at in range(3)])
    return [[(result != 0) | site.flag(0)], [result]] if site.carries else [[result]]


def _predicate_logic(site: Site) -> Results:
    inputs = [site.flag(at) for at in range(3)]
    return [[_by_table(each.number, inputs)] for each in site.data]


def _compare(site: Site) -> Results:
    a, b, relation = site.typed(0), site.typed(1), site.modifiers[0]
    test = RELATIONS[relation](a, b)
    if site.has("EX"):  # the lower words have been compared, and decide a tie
        test = np.where(a == b, site.flag(1), test)
    return site.joined(test)


def _select(site: Site) -> Results:
    read = site.pair if site.has("64") else site.word
    return [words_of(np.where(site.flag(0), read(0), read(1)))]


def _clamp(site: Site) -> Results:
    if any(each.endswith("x2") for each in site.modifiers):
        raise UnmodelledError(f"{site.operation.mnemonic} is not modelled")
    first, *rest = (site.typed(at) for at in range(len(site.data)))
    first = first + rest.pop(0) if "ADD" in site.operation.opcode else first
    for each in rest:
        first = np.where(site.flag(0), np.minimum(first, each), np.maximum(first, each))
    words = words_of(np.maximum(first, 0) if site.has("RELU") else first)
    return [[] if each.kind is Kind.PREDICATE else words for each in site.operation.results]


def _permute(site: Site) -> Results:
    if site.modifiers:
        raise UnmodelledError(f"{site.operation.mnemonic} is not modelled")
    whole, selector, result = paired(site.word(0), site.word(2)), site.word(1), constant(0)
    for at in range(4):
        choice = selector >> 4 * at
        byte = (whole >> (choice & 7) * 8).astype(U32) & 0xFF
        result = result | np.where(choice & 8, (byte >> 7) * 0xFF, byte) << 8 * at
    return [[result]]


def _extend(site: Site) -> Results:
    value = site.typed(0)
    spare = (32 - np.minimum(site.word(1), 32)).astype(value.dtype)
    return [words_of(value << spare >> spare)]


def _bits_of(site: Site) -> Bits:
    return site.word(0)[..., None] >> np.arange(32, dtype=U32) & 1


def _leading_one(site: Site) -> Results:
    value = site.typed(0)
    place = np.frexp(np.where(value < 0, ~value, value).astype(np.float64))[1] - 1
    place = np.where(place < 0, -1, 31 - place) if site.has("SH") else place
    return [[place.astype(U32)]]


def _half_constant(site: Site) -> Results:
    """The compiler loads small integers as a pair of 16-bit floats, to spare the integer pipe."""
    halves = (float(each.text) for each in site.data[2:])
    return [[constant(int.from_bytes(struct.pack(">ee", *halves)))]]


def _selected(site: Site) -> list[int]:
    """List the predicates that the last operand selects, by their bit."""
    return [bit for bit in range(7) if site.data[-1].number >> bit & 1]


def _pack_predicates(site: Site) -> Results:
    first = UNIFORM_PREDICATE if site.data[0].text == "UPR" else PREDICATE
    shift = next((8 * int(name[1]) for name in site.modifiers if name in _BYTES), 0)
    packed: Bits = site.word(1) & ~constant(site.data[-1].number << shift)
    for bit in _selected(site):
        flag = site.other(Operand(Kind.PREDICATE, "", first + bit))
        packed = packed | flag.astype(U32) << bit + shift
    return [[packed]]


def _unpack_predicates(site: Site) -> Results:
    packed, (_, _, byte) = site.other(site.data[0]), site.data[0].text.partition(".B")
    return [[packed >> bit + 8 * int(byte or 0) & 1 != 0 for bit in _selected(site)]]


def _difference(site: Site) -> Results:
    a, b = site.typed(0).astype(np.int64), site.typed(1).astype(np.int64)
    return [[np.abs(a - b).astype(U32) + site.word(2)]]


def _dot_product(site: Site) -> Results:
    """The compiler also uses it to pick a byte or a half out of a word, and scale it."""
    first, second = (name for name in site.modifiers if name in NARROW)
    a, b, total = site.word(0), site.word(1), site.word(2)
    b, width = b >> 16 if site.has("HI") else b, 8 * np.dtype(NARROW[first]).itemsize
    for at in range(32 // width):
        left, right = (a >> width * at).astype(NARROW[first]), (b >> 8 * at).astype(NARROW[second])
        total = total + left.astype(U32) * right.astype(U32)
    return [[total]]


OPCODES: dict[str, Callable[[Site], Results]] = {
    **dict.fromkeys(("MOV", "MOV32I", "S2R", "S2UR", "CS2R", "CS2UR", "R2UR"), _move),
    **dict.fromkeys(("LDC", "LDCU"), _move),
    **dict.fromkeys(("IADD", "IADD3", "IADD32I", "VIADD"), _add),
    **dict.fromkeys(("IMNMX", "VIMNMX", "VIMNMX3", "VIADDMNMX"), _clamp),
    **dict.fromkeys(("SHL", "SHR"), _shift),
    **{"IMAD": _multiply_add, "LEA": _shift_add, "SHF": funnel_shift, "PRMT": _permute},
    **{"LOP3": _bitwise, "PLOP3": _predicate_logic, "ISETP": _compare, "SEL": _select},
    **{"SGXT": _extend, "FLO": _leading_one, "HFMA2": _half_constant},
    **dict.fromkeys(("P2R", "UP2UR"), _pack_predicates),
    **dict.fromkeys(("R2P", "UR2UP"), _unpack_predicates),
    **{"VABSDIFF": _difference, "IDP": _dot_product},
    "IABS": lambda site: [words_of(np.abs(site.typed(0)))],
    "POPC": lambda site: [[_bits_of(site).sum(-1, U32)]],
    "BREV": lambda site: [[(_bits_of(site) << np.arange(32, dtype=U32)[::-1]).sum(-1, U32)]],
    "BMSK": lambda site: [[((constant(1) << site.count(1)) - 1) << site.count(0)]],
}
