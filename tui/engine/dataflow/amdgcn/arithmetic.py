"""Turns an instruction's formula into the expression that the analyses reason about."""

from typing import TYPE_CHECKING

from tui.engine.dataflow.expressions import (
    WORD,
    And,
    Bitwise,
    Choice,
    Clamp,
    Compare,
    Expression,
    Logic,
    Node,
    Or,
    Product,
    ShiftRight,
    Sum,
    Upper,
    WarpWide,
)
from tui.engine.dataflow.idioms import ReadWord
from tui.engine.dataflow.values import Origin, Value
from tui.engine.isa.amdgcn.convention import PACKED
from tui.engine.isa.amdgcn.formulas import BITWISE
from tui.engine.isa.amdgcn.primitives import Formula, word_of
from tui.engine.model.operation import SCALAR, Kind, Operand, Trait, is_predicate

if TYPE_CHECKING:
    from tui.engine.dataflow.program import Program

_TABLES = {"and": 0b1000, "or": 0b1110, "xor": 0b0110}
_PLAIN: dict[str, type[Expression]] = {
    **{"add": Sum, "mul": Product, "and": And, "or": Or, "xor": Bitwise},
    **{"min": Clamp, "max": Clamp, "median": Clamp, "first lane": WarpWide},
}
_MOST_FOLLOWED = 24  # values


class Arithmetic:
    def __init__(self, program: "Program") -> None:
        self._program = program
        self._masks: dict[Value, bool] = {}

    def result(self, formula: Formula, read: ReadWord, is_flag: bool) -> Node:
        node = self.node(formula, read)
        return int(bool(node)) if is_flag and isinstance(node, int) else node

    def node(self, formula: Formula, read: ReadWord) -> Node:
        name = formula.primitive
        if name == "number":
            return formula.number
        if formula.operand:
            return read(_plain(formula.operand), formula.number)
        parts = tuple(self.node(part, read) for part in formula.parts)
        if name in ("compare", "and", "shr", "sar"):
            parts = tuple(map(self._number_or_itself, parts))
        if name == "compare" and any(map(self._is_mask, parts)):
            return WarpWide(parts)  # of a ballot
        if name in _TABLES and self._joins_masks(parts):
            if name == "xor" and WORD in parts:
                return Logic((parts[parts[0] == WORD],), 0b01)
            return Logic(tuple(1 if part == WORD else part for part in parts), _TABLES[name])
        if name in ("and", "shr") and formula.parts[1].is_number:
            if (field := self._unpacked(formula, read)) is not None:
                return field
        elif name == "and" and formula.parts[0].is_number:
            return self.node(formula.parts[1] & formula.parts[0], read)
        if name in _PLAIN:
            return _PLAIN[name](parts)
        match name, parts:
            case "shr" | "sar", (value, int(count)):
                return 0 if value == 0 else ShiftRight((value,), count % 32, name == "sar")
            case "compare", _:
                return Compare(parts[:2], formula.detail.partition(" ")[0])
            case "select", _:
                return Choice(parts, 2)
            case "upper", _:
                return Upper(parts, formula.number)
            case "packed", (value,):
                return value
            case "one lane", (value, lane) if isinstance(lane, int) or self._is_scalar(lane):
                return WarpWide((value,))
            case "rank", (mask,):
                lane = self._program.semantics.symbol("LANEID")
                is_index = mask == WORD
                return (
                    (lane if formula.detail == "lo" else 0)
                    if is_index
                    else Expression((lane, mask))
                )
        return Expression(parts)

    def _is_scalar(self, node: Node) -> bool:
        return isinstance(node, Value) and node.register >= SCALAR

    def _source(self, node: Node) -> Operand | None:
        """Follow copies back to a number, or to what the launch provides."""
        program = self._program
        for _ in range(_MOST_FOLLOWED):
            if not isinstance(node, Value):
                return None
            if node.origin is Origin.ENTRY:
                return program.entry[node.register]
            operation = program.operation(node.index) if node.origin is Origin.RESULT else None
            if operation is None or not operation.sources:
                return None
            position = operation.writes.index(node.register) if operation.writes[1:] else 0
            if is_predicate(node.register):
                return None
            if operation.opcode in ("s_load_words", "v_dual"):
                if operation.opcode == "v_dual" and Trait.MOVE not in operation.traits:
                    return None
                source, position = operation.sources[position], 0
            elif Trait.MOVE in operation.traits and len(operation.sources) == 1:
                source = operation.sources[0]
            else:
                return None
            if source.kind is Kind.INTEGER and source.number:
                is_extended = position or (operation.opcode == "s_movk_i32" and source.number >> 15)
                return None if is_extended else source
            if source.kind is not Kind.REGISTER:
                return source
            node = program.semantics.word(node.index, source, position)
        return None

    def _number_or_itself(self, node: Node) -> Node:
        source = self._source(node)
        return source.number & WORD if source and source.kind is Kind.INTEGER else node

    def _unpacked(self, formula: Formula, read: ReadWord) -> Node | None:
        """Take a field out of a word that holds several, as the thread ids come in one."""
        word, mask, first = formula.parts[0], WORD, 0
        if formula.primitive == "and":
            mask = formula.parts[1].number
            if word.primitive == "shr" and word.parts[1].is_number:
                word, first = word.parts[0], word.parts[1].number % 32
        else:
            first = formula.parts[1].number % 32
        source = self._source(read(_plain(word.operand), word.number)) if word.operand else None
        fields = PACKED.get(source.name if source else word.detail, ())
        reached = [field for field in fields if ((1 << field[2]) - 1 << field[1]) >> first & mask]
        if len(reached) != 1 or reached[0][1] > first:
            return None
        (name, start, width), symbol = reached[0], self._program.semantics.symbol
        node = ShiftRight((symbol(name),), first - start, False) if first > start else symbol(name)
        is_whole = not ~mask & (1 << start + width - first) - 1
        return node if is_whole else And((node, mask))

    def _joins_masks(self, parts: tuple[Node, ...]) -> bool:
        has_number = any(isinstance(part, int) and part not in (0, WORD) for part in parts)
        return not has_number and any(map(self._is_mask, parts))

    def _is_mask(self, node: Node) -> bool:
        if not isinstance(node, Value):
            return isinstance(node, Compare | Logic)
        if node not in self._masks:
            self._masks[node] = self._comes_from_a_test(node)
        return self._masks[node]

    def _comes_from_a_test(self, start: Value) -> bool:
        """A scalar register holds numbers and lane masks alike, so look at what made it."""
        program, pending = self._program, [start]
        for value in pending:
            if is_predicate(value.register) or self._masks.get(value):
                return True
            if value.register < SCALAR or len(pending) > _MOST_FOLLOWED:
                continue
            earlier = list(value.inputs)
            if value.origin is Origin.RESULT:
                operation = program.operation(value.index)
                stem = operation.opcode.split("_")[1] if "_" in operation.opcode else ""
                is_flag = stem == "cselect" and {s.text for s in operation.sources} >= {"-1", "0"}
                if is_flag or Trait.COMPARES in operation.traits:
                    return True
                earlier = (
                    list(program.values.inputs[value.index].values()) if stem in BITWISE else []
                )
            pending += [found for found in earlier if found not in pending]
        return False

    def at_entry(self, operand: Operand) -> Node:
        semantics = self._program.semantics
        return self.node(word_of(operand), lambda source, at: semantics.word(0, source, at))


def _plain(operand: Operand) -> Operand:
    """The formula has applied its sign and its magnitude already."""
    is_plain = operand.kind is not Kind.REGISTER or not (operand.negated or operand.altered)
    return operand if is_plain else Operand(Kind.REGISTER, operand.text, operand.register)
