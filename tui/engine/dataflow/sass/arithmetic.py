"""The arithmetic of each integer and predicate opcode."""

import struct
from collections.abc import Callable, Sequence

from tui.engine.dataflow.expressions import (
    And,
    Bitwise,
    Choice,
    Clamp,
    Compare,
    Logic,
    Node,
    Or,
    PerThread,
    Product,
    ShiftRight,
    Sum,
    Upper,
    WarpWide,
)
from tui.engine.model.operation import Kind, Operand, Operation

_A, _B, _C = 0xF0, 0xCC, 0xAA  # the truth tables of LOP3's three inputs


class Site:
    """One result of one instruction."""

    def __init__(
        self,
        operation: Operation,
        word: Callable[[Operand, int], Node],
        position: int,
        is_flag: bool,
    ) -> None:
        self._word = word
        self.operation = operation
        self.modifiers = operation.modifiers
        self.position = position  # 1 for the upper word of a register pair
        self.is_flag = is_flag
        self.data = [each for each in operation.sources if each.kind is not Kind.PREDICATE]

    def words(self, position: int = 0) -> list[Node]:
        return [self._word(each, position) for each in self.data]

    @property
    def flags(self) -> list[Node]:
        sources = self.operation.sources
        return [self._word(each, 0) for each in sources if each.kind is Kind.PREDICATE]

    def has(self, *modifiers: str) -> bool:
        return any(modifier in self.modifiers for modifier in modifiers)


def describe(site: Site) -> Node | None:
    """Describe the result, or give None where its inputs are all that the analyses need."""
    opcode = site.operation.opcode
    meaning = _OPCODES.get(opcode) or _OPCODES.get(opcode.removeprefix("U"))
    return meaning(site) if meaning else None


def _move(site: Site) -> Node | None:
    if site.has("U8", "S8", "U16", "S16") or not site.data:
        return None
    return site.words(site.position)[0]


def _add(site: Site) -> Node | None:
    if site.is_flag or site.has("RS", "LS"):
        return None
    words = site.words(site.position)
    if site.position or site.has("X"):
        return Upper((*words, *site.flags, *site.words()), len(words))
    return Sum(tuple(words))


def _multiply_add(site: Site) -> Node | None:
    if site.is_flag or site.has("HI") or len(site.data) != 3:
        return None
    a, b, c = site.words()
    if site.position:
        return Upper((site.words(1)[2], a, b, c), 1)
    if site.has("X"):
        return Upper((c, a, *site.flags), 2) if b == 1 else Upper((c, a, b, *site.flags), 1)
    return c if a == 0 or b == 0 else Sum((Product((a, b)), c))


def _shift_add(site: Site) -> Node | None:
    words = site.words()
    if site.is_flag or len(words) < 3 or not isinstance(count := words[-1], int) or count > 31:
        return None
    a, b = words[:2]
    if site.has("X"):
        return Upper((b, a, *words[2:], *site.flags), 1)
    if not site.has("HI"):
        return Sum((Product((a, 1 << count)), b))
    if site.has("SX32") or words[2] == 0:
        return Sum((ShiftRight((a,), 32 - count, site.has("SX32")), b))
    return None


def _funnel_shift(site: Site) -> Node | None:
    words = site.words()
    if len(words) != 3 or not isinstance(count := words[1], int) or count > 31:
        return None
    if site.has("L") and not site.has("HI"):
        return Product((words[0], 1 << count))
    if site.has("R") and site.has("HI"):
        return ShiftRight((words[2],), count, site.has("S32", "S64"))
    if site.has("R") and words[2] == 0:
        return ShiftRight((words[0],), count, False)
    return None


def _shift(site: Site) -> Node | None:
    words = site.words()
    if len(words) != 2 or not isinstance(count := words[1], int) or count > 31:
        return None
    if site.operation.opcode == "SHL":
        return Product((words[0], 1 << count))
    return ShiftRight((words[0],), count, not site.has("U32"))


def _bitwise(site: Site) -> Node | None:
    words = site.words()
    if len(words) != 4:
        return None
    a, b, c, table = words
    known: dict[object, Node] = {
        _A & _B: And((a, b)),
        _A & _C: And((a, c)),
        _A & _B & _C: And((a, b, c)),
        _A | _B: Or((a, b)),
        _A | _C: Or((a, c)),
        _A | _B | _C: Or((a, b, c)),
        _A & _B | _C: Or((And((a, b)), c)),
        _A | _B & _C: Or((a, And((b, c)))),
    }
    result = known.get(table, Bitwise((a, b, c)))
    if site.is_flag:
        return Compare((result, 0), "NE") if site.flags in ([], [0]) else None
    return result


def _select(site: Site) -> Node | None:
    return Choice((*site.words(site.position), *site.flags), len(site.data))


def _clamp(site: Site) -> Node | None:
    words = site.words()
    if site.is_flag or site.position or len(words) < 2:
        return None
    if site.operation.opcode == "VIADDMNMX":
        return Clamp((Sum((words[0], words[1])), *words[2:]))
    return Clamp(tuple(words))


def _compare(site: Site) -> Node | None:
    flags, results = site.flags, site.operation.results
    if not flags or not site.modifiers or len(site.operation.writes) != 1 or not results:
        return None
    if results[0].register is None or len(site.data) != 2:
        return None
    # In a 64-bit comparison the lower words, already compared, are what tell threads apart.
    test = flags[-1] if site.has("EX") else Compare(tuple(site.words()), site.modifiers[0])
    if site.has("AND") and flags[0] == 1:
        return test
    return Logic((test, flags[0]), 0b1000 if site.has("AND") else 0b1110 if site.has("OR") else 6)


def _predicate_logic(site: Site) -> Node | None:
    words = site.words()
    if len(site.flags) != 3 or len(site.operation.writes) != 1 or not words:
        return None
    return Logic(tuple(site.flags), words[0]) if isinstance(words[0], int) else None


def _half_constant(site: Site) -> Node | None:
    """The compiler loads small integers as a pair of 16-bit floats, to spare the integer pipe."""
    texts: Sequence[str] = [each.text for each in site.data]
    if len(texts) != 4 or texts[:2] != ["-RZ", "RZ"] or site.has("BF16_V2"):
        return None
    try:
        return int.from_bytes(struct.pack(">ee", float(texts[2]), float(texts[3])))
    except (ValueError, OverflowError):
        return None


def _shuffle(site: Site) -> Node | None:
    words = site.words()
    is_broadcast = site.has("IDX") and len(words) == 3 and isinstance(words[1], int)
    return WarpWide((words[0],)) if is_broadcast and words[2] == 0x1F else None


def _warp_wide(site: Site) -> Node | None:
    return WarpWide((*site.words(), *site.flags))


_OPCODES: dict[str, Callable[[Site], Node | None]] = {
    **dict.fromkeys(("MOV", "MOV32I", "S2R", "S2UR", "CS2R", "R2UR", "LDC", "LDCU"), _move),
    **dict.fromkeys(("IADD", "IADD3", "IADD32I", "VIADD"), _add),
    **dict.fromkeys(("LEA", "ISCADD"), _shift_add),
    **dict.fromkeys(("SHL", "SHR"), _shift),
    **dict.fromkeys(("SEL", "FSEL"), _select),
    **dict.fromkeys(("IMNMX", "VIMNMX", "VIADDMNMX"), _clamp),
    **dict.fromkeys(("VOTE", "VOTEU", "REDUX", "CREDUX", "B2R"), _warp_wide),
    "IMAD": _multiply_add,
    "SHF": _funnel_shift,
    "LOP3": _bitwise,
    "ISETP": _compare,
    "PLOP3": _predicate_logic,
    "HFMA2": _half_constant,
    "SHFL": _shuffle,
    "ELECT": lambda site: PerThread(()),
}
