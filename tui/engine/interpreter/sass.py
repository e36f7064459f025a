"""What each integer and predicate instruction of SASS gives, to the bit."""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from tui.engine.dataflow.program import Program
from tui.engine.dataflow.sass.division import DIVIDER
from tui.engine.interpreter.samples import LEAST_USUAL
from tui.engine.interpreter.words import (
    Bits,
    Fact,
    Meaning,
    Read,
    UnmodelledError,
    Word,
    everywhere,
)
from tui.engine.model.operation import Kind, Operand, Operation, is_uniform

_U32, _U64 = np.uint32, np.uint64
_RELATIONS: Mapping[str, Callable[[Bits, Bits], Bits]] = {
    **{"LT": np.less, "LE": np.less_equal, "GT": np.greater, "GE": np.greater_equal},
    **{"EQ": np.equal, "NE": np.not_equal},
}
_JOINS = {"AND": np.logical_and, "OR": np.logical_or, "XOR": np.logical_xor}
_NARROW = {"U8": np.uint8, "S8": np.int8, "U16": np.uint16, "S16": np.int16}
_WIDE = ("64", "U64", "S64")


def _number(value: int) -> Bits:
    return everywhere(value & 0xFFFF_FFFF)


class Site:
    """One run of one instruction. Reading an operand notes the unknowns that it rests on."""

    def __init__(self, operation: Operation, read: Read) -> None:
        self.operation, self.modifiers, self._read = operation, operation.modifiers, read
        self.data, self.flags = _sources(operation)
        self.unknowns = self.spread = 0
        self.upper_unknowns = 0  # of upper words, which an address's lower word owes nothing to
        self.is_linear = False  # whether moving all lanes of an operand moves all of the result's

    def has(self, *modifiers: str) -> bool:
        return any(each in self.modifiers for each in modifiers)

    def plain(self, at: int, position: int = 0) -> Bits:
        """Read an operand without its sign."""
        operand = self.data[at]
        if operand.kind is Kind.INTEGER:
            return _number(operand.number >> 32 * position)
        if operand.altered and not operand.text.startswith("~"):
            raise UnmodelledError(f"{operand.text} is not modelled")
        word = self._read(operand, position)
        if position:
            self.upper_unknowns |= word.unknowns
        else:
            self.unknowns, self.spread = self.unknowns | word.unknowns, self.spread | word.spread
        return ~word.bits if operand.altered else word.bits

    def word(self, at: int) -> Bits:
        return -self.plain(at) if self.data[at].negated else self.plain(at)

    def count(self, at: int) -> Bits:
        """Read a shift count. No sample suits an unknown one: each would shift every bit out."""
        bits = self.word(at)
        if self.unknowns and abs(int(bits.view(np.int32).flat[0])) >= LEAST_USUAL // 2:
            raise UnmodelledError("it depends on an unknown shift count")
        return bits

    def pair(self, at: int) -> Bits:
        whole = _paired(self.plain(at), self.plain(at, 1))
        return -whole if self.data[at].negated else whole

    def addend(self, at: int) -> Bits:
        """Read it in 64 bits, so that carries show. Subtracting 0 carries too."""
        bits = self.plain(at)
        return (~bits).astype(_U64) + 1 if self.data[at].negated else bits.astype(_U64)

    def typed(self, at: int) -> Bits:
        if self.has(*_WIDE):
            return self.pair(at) if self.has("U64") else self.pair(at).view(np.int64)
        return self.word(at) if self.has("U32") else self.word(at).view(np.int32)

    def real(self, at: int) -> Bits:
        operand = self.data[at]
        if operand.kind in (Kind.FLOAT, Kind.OTHER):
            return everywhere(float(operand.text), float)
        word = self._read(operand, 0)
        self.unknowns |= word.unknowns
        value = word.bits.view(np.float32).astype(float)
        value = np.abs(value) if operand.is_absolute else value
        return -value if operand.negated else value

    def flag(self, at: int) -> Bits:
        word = self._read(self.flags[at], 0)
        self.unknowns, self.spread = self.unknowns | word.unknowns, self.spread | word.spread
        return ~word.bits if self.flags[at].negated else word.bits

    def factors(self) -> tuple[Bits, Bits]:
        """The first two operands. What scales a value that varies sets its lanes apart."""
        before, self.unknowns = self.unknowns, 0
        a, of_a, self.unknowns = self.word(0), self.unknowns, 0
        b, of_b = self.word(1), self.unknowns
        self.spread |= of_a * (b.shape[-1] > 1) | of_b * (a.shape[-1] > 1)
        self.unknowns, self.is_linear = before | of_a | of_b, True
        return a, b

    @property
    def carries(self) -> int:
        return sum(each.kind is Kind.PREDICATE for each in self.operation.results)


@lru_cache(maxsize=1 << 14)
def _sources(operation: Operation) -> tuple[list[Operand], list[Operand]]:
    data = [each for each in operation.sources if each.kind is not Kind.PREDICATE]
    return data, [each for each in operation.sources if each.kind is Kind.PREDICATE]


Results = Sequence[Sequence[Bits]]
"""The words of each operand that is written."""


def _paired(lower: Bits, upper: Bits) -> Bits:
    return np.asarray(upper.astype(_U64) << 32 | lower)


def _split(whole: Bits) -> list[Bits]:
    return [whole.astype(_U32), (whole >> 32).astype(_U32)]


def _words(value: Bits) -> list[Bits]:
    return _split(value) if value.itemsize == 8 else [value.view(_U32)]


def _carried(site: Site, total: Bits) -> Results:
    """A sum in 64 bits, with the carries in."""
    for at in range(len(site.flags) * site.has("X")):
        total = total + site.flag(at)
    over = total >> 32
    return [[total.astype(_U32)], [over > 0], [over > 1]]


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
        return [_split(sum(map(site.pair, places), site.pair(0)))]
    if len(site.operation.writes) == 1 and not site.has("X") and site.operation.results[0].register:
        return [[sum(map(site.word, places), site.word(0))]]
    return _carried(site, sum(map(site.addend, places), site.addend(0)))


def _multiply_add(site: Site) -> Results:
    a, b = site.factors()
    if not site.has("WIDE", "HI"):
        if not (site.carries or site.has("X")):
            return [[a * b + site.word(2)]]
        return _carried(site, (a * b).astype(_U64) + site.addend(2))
    kind = _U32 if site.has("U32") else np.int32
    product = a.view(kind).astype(_U64) * b.view(kind).astype(_U64)
    total = product + site.pair(2)
    total = total + site.flag(0) if site.has("X") else total
    if site.has("HI"):
        site.is_linear, site.unknowns = False, site.unknowns | site.upper_unknowns
    return [_split(total)[site.has("HI") :], [total < product] if site.carries else []]


def _shift_add(site: Site) -> Results:
    count, a = site.data[-1].number & 31, site.word(0)
    site.is_linear = not site.has("HI")
    if site.has("HI"):
        upper = (a.view(np.int32) >> 31).view(_U32) if site.has("SX32") else site.word(2)
        shifted = _split(_paired(a, upper) << count)[1]
    else:
        shifted = a << count
    if not (site.carries or site.has("X")):
        return [[shifted + site.word(1)]]
    return _carried(site, shifted.astype(_U64) + site.addend(1))


def _funnel_shift(site: Site) -> Results:
    size, whole = 64 if site.has("U64", "S64") else 32, _paired(site.word(0), site.word(2))
    count = site.word(1) & size - 1 if site.has("W") else np.minimum(site.count(1), min(size, 63))
    if site.has("L"):
        site.is_linear = not site.has("HI") and site.data[1].kind is Kind.INTEGER
        whole = whole << count
    else:
        whole = (whole.view(np.int64) if site.has("S32", "S64") else whole) >> count
    return [[_split(whole)[site.has("HI")]]]


def _shift(site: Site) -> Results:
    if site.operation.opcode.endswith("SHL"):
        return [[site.word(0) << site.count(1)]]
    value = site.typed(0)
    return [_words(value >> site.count(1).astype(value.dtype))]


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
    test = _RELATIONS[relation](a, b)
    if site.has("EX"):  # the lower words have been compared, and decide a tie
        test = np.where(a == b, site.flag(1), test)
    join, other = next(_JOINS[e] for e in site.modifiers if e in _JOINS), site.flag(0)
    return [[join(test, other)], [join(~test, other)]]


def _select(site: Site) -> Results:
    read = site.pair if site.has("64") else site.word
    return [_words(np.where(site.flag(0), read(0), read(1)))]


def _clamp(site: Site) -> Results:
    if any(each.endswith("x2") for each in site.modifiers):
        raise UnmodelledError(f"{site.operation.mnemonic} is not modelled")
    first, *rest = (site.typed(at) for at in range(len(site.data)))
    first = first + rest.pop(0) if "ADD" in site.operation.opcode else first
    for each in rest:
        first = np.where(site.flag(0), np.minimum(first, each), np.maximum(first, each))
    words = _words(np.maximum(first, 0) if site.has("RELU") else first)
    return [[] if each.kind is Kind.PREDICATE else words for each in site.operation.results]


def _permute(site: Site) -> Results:
    if site.modifiers:
        raise UnmodelledError(f"{site.operation.mnemonic} is not modelled")
    whole, selector, result = _paired(site.word(0), site.word(2)), site.word(1), _number(0)
    for at in range(4):
        choice = selector >> 4 * at
        byte = (whole >> (choice & 7) * 8).astype(_U32) & 0xFF
        result = result | np.where(choice & 8, (byte >> 7) * 0xFF, byte) << 8 * at
    return [[result]]


def _extend(site: Site) -> Results:
    value = site.typed(0)
    spare = (32 - np.minimum(site.word(1), 32)).astype(value.dtype)
    return [_words(value << spare >> spare)]


def _bits_of(site: Site) -> Bits:
    return site.word(0)[..., None] >> np.arange(32, dtype=_U32) & 1


def _leading_one(site: Site) -> Results:
    value = site.typed(0)
    place = np.frexp(np.where(value < 0, ~value, value).astype(np.float64))[1] - 1
    place = np.where(place < 0, -1, 31 - place) if site.has("SH") else place
    return [[place.astype(_U32)]]


def _half_constant(site: Site) -> Results:
    """The compiler loads small integers as a pair of 16-bit floats, to spare the integer pipe."""
    halves = (float(each.text) for each in site.data[2:])
    return [[_number(int.from_bytes(struct.pack(">ee", *halves)))]]


def _shuffle(site: Site) -> Results:
    if not (site.has("IDX") and site.data[2].number == 0x1F):
        raise UnmodelledError("a shuffle of that kind is not modelled")
    values, lanes = site.word(0), site.word(1) & 31
    if values.shape[-1] > 1:
        shape = np.broadcast_shapes(values.shape[:-1], lanes.shape[:-1])
        values, lanes = (np.broadcast_to(e, (*shape, e.shape[-1])) for e in (values, lanes))
        values = np.take_along_axis(values, lanes, -1)
    return [[everywhere(True, bool)], [values]]


def _rounded(site: Site, exact: Bits) -> Results:
    near = exact.astype(np.float32)
    if site.has("RP"):
        near = np.where(near < exact, np.nextafter(near, np.float32(np.inf)), near)
    if site.has("RZ"):
        near = np.where(np.abs(near) > np.abs(exact), np.nextafter(near, np.float32(0)), near)
    return [_words(near)]


def _to_float(site: Site) -> Results:
    narrow = next((kind for name, kind in _NARROW.items() if site.has(name)), None)
    return _rounded(site, (site.word(0).astype(narrow) if narrow else site.typed(0)).astype(float))


def _compare_floats(site: Site) -> Results:
    test = _RELATIONS[site.modifiers[0][:2]](site.real(0), site.real(1))
    return [[next(_JOINS[e] for e in site.modifiers if e in _JOINS)(test, site.flag(0))]]


def _to_integer(site: Site) -> Results:
    kind = _U64 if site.has("U64") else _U32 if site.has("U32") else np.int32
    least, most = np.iinfo(kind).min, np.nextafter(np.iinfo(kind).max + 1.0, 0)
    return [_words(np.clip(np.nan_to_num(site.real(0)), least, most).astype(kind))]


_OPCODES: dict[str, Callable[[Site], Results]] = {
    **dict.fromkeys(("MOV", "MOV32I", "S2R", "S2UR", "CS2R", "CS2UR", "R2UR"), _move),
    **dict.fromkeys(("LDC", "LDCU"), _move),
    **dict.fromkeys(("IADD", "IADD3", "IADD32I", "VIADD"), _add),
    **dict.fromkeys(("IMNMX", "VIMNMX", "VIMNMX3", "VIADDMNMX"), _clamp),
    **dict.fromkeys(("SHL", "SHR"), _shift),
    **{"IMAD": _multiply_add, "LEA": _shift_add, "SHF": _funnel_shift, "PRMT": _permute},
    **{"LOP3": _bitwise, "PLOP3": _predicate_logic, "ISETP": _compare, "SEL": _select},
    **{"SGXT": _extend, "FLO": _leading_one, "SHFL": _shuffle, "HFMA2": _half_constant},
    "IABS": lambda site: [_words(np.abs(site.typed(0)))],
    "POPC": lambda site: [[_bits_of(site).sum(-1, _U32)]],
    "BREV": lambda site: [[(_bits_of(site) << np.arange(32, dtype=_U32)[::-1]).sum(-1, _U32)]],
    "BMSK": lambda site: [[((_number(1) << site.count(1)) - 1) << site.count(0)]],
}
# A division starts from a reciprocal. Elsewhere floats are left, as no sample stands for one.
_IN_DIVISION: dict[str, Callable[[Site], Results]] = {
    **{"I2F": _to_float, "I2FP": _to_float, "F2I": _to_integer, "FSETP": _compare_floats},
    "MUFU": lambda site: _rounded(site, 1 / site.real(0)),
    "FMUL": lambda site: _rounded(site, site.real(0) * site.real(1)),
    "FSEL": lambda site: _rounded(site, np.where(site.flag(0), site.real(0), site.real(1))),
}


def meaning_of(program: Program, index: int) -> Meaning | None:
    operation = program.operation(index)
    table = _OPCODES | _IN_DIVISION if _is_in_division(program, index) else _OPCODES
    if operation.opcode == "HFMA2" and (
        "-RZ, RZ, " not in operation.text or "BF" in operation.text
    ):
        return None
    meaning = table.get(operation.opcode) or table.get(operation.opcode.removeprefix("U"))
    return partial(_computed, operation, meaning) if meaning else None


def _is_in_division(program: Program, index: int) -> bool:
    operation = program.operation(index)
    if operation.opcode.endswith("F2I") and program.idioms.is_inside_division(index):
        return True
    is_step = operation.mnemonic == "MUFU.RCP" or (
        operation.unit == "convert" and "RP" in operation.modifiers
    )
    return is_step or bool(DIVIDER.search(program.block_at(index).routine))


def _computed(operation: Operation, meaning: Callable[[Site], Results], read: Read) -> list[Fact]:
    if operation.opcode in ("LDC", "ULDC", "LDCU") and len(operation.writes) > 1:
        return [read(operation.sources[0], at) for at in range(len(operation.writes))]
    try:
        made = meaning(site := Site(operation, read))
    except (IndexError, KeyError, ValueError, OverflowError, StopIteration, TypeError) as error:
        raise UnmodelledError(f"that form of {operation.opcode} is not modelled") from error
    results: list[Fact] = []
    for operand, words in zip(operation.results, made, strict=False):
        for position, bits in enumerate(words if operand.register is not None else ()):
            is_lower = not position and bits.itemsize == 4
            unknowns = site.unknowns if is_lower else site.unknowns | site.upper_unknowns
            spread = site.spread if site.is_linear and is_lower else unknowns
            if is_uniform(operand.register or 0):
                bits = bits[..., :1]
            results.append(Word(bits, unknowns, spread if bits.shape[-1] > 1 else 0))
    if len(results) != len(operation.writes):
        raise UnmodelledError(f"that form of {operation.opcode} is not modelled")
    return results
