"""What each primitive of a formula gives, to the bit, and which unknowns set its lanes apart."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

import numpy as np

from tui.engine.interpreter.samples import LEAST_USUAL
from tui.engine.interpreter.words import (
    ACTIVE,
    UNSURE,
    Bits,
    Read,
    UnmodelledError,
    WarpWideError,
    Word,
    everywhere,
    picked,
)
from tui.engine.isa.amdgcn.primitives import WORD, Formula

U32, U64 = np.uint32, np.uint64
_RELATIONS: Mapping[str, Callable[[Bits, Bits], Bits]] = {
    **{"LT": np.less, "LE": np.less_equal, "GT": np.greater, "GE": np.greater_equal},
    **{"EQ": np.equal, "NE": np.not_equal},
}
_TYPES = {"u32": U32, "i32": np.int32, "f32": np.float32, "u64": U64, "i64": np.int64}
_LARGE_COUNT = LEAST_USUAL.bit_length() - 1
_PLACES = np.arange(32, dtype=U32)
_FLOATS: dict[str, Callable[..., Bits]] = {
    **{"reciprocal": np.reciprocal, "trunc": np.trunc, "product": np.multiply},
    "fma": lambda a, b, c: a * b + c,
}


def mask_of(test: Bits) -> Bits:
    return np.negative(test, dtype=U32)


class Evaluation:
    def __init__(self, read: Read, lanes: int) -> None:
        self._read, self._lanes = read, np.arange(lanes, dtype=U32).reshape(1, 1, 1, -1)

    def of(self, formula: Formula) -> Word:
        name = formula.primitive
        if name == "number":
            return Word(everywhere(formula.number))
        if formula.operand:
            word = self._read(formula.operand, formula.number)
            return word._replace(bits=mask_of(word.bits)) if word.bits.itemsize == 1 else word
        if name in ("upper", "packed"):
            return self.of(formula.parts[-1])
        if name in ("first lane", "one lane"):
            return self._of_lane(formula)
        words = [self.of(part) for part in formula.parts]
        if name in ("add", "mul"):
            return _linear(name, *words)
        if name == "select":
            return picked(words[2]._replace(bits=words[2].bits != 0), *words[:2])
        if name in ("shl", "shr", "sar"):
            words[1] = _count(words[1], words[0], name)
        if name == "rank":
            return _mixed(self._rank(words[0].bits, formula), words)
        if name not in _PRIMITIVES:
            raise UnmodelledError("it depends on an instruction that is not modelled")
        return _mixed(_PRIMITIVES[name](formula.detail, *(word.bits for word in words)), words)

    def _of_lane(self, formula: Formula) -> Word:
        lane = self.of(formula.parts[1]) if formula.parts[1:] else None
        source = lane.bits % self._lanes.size if lane else self._first_active()
        try:
            word = self.of(formula.parts[0])
        except UnmodelledError as error:
            raise (error if source.shape[-1] > 1 else WarpWideError(str(error))) from None
        if not word.varies:
            return word
        shape = np.broadcast_shapes(word.bits.shape[:-1], source.shape[:-1])
        bits, source = (np.broadcast_to(b, (*shape, b.shape[-1])) for b in (word.bits, source))
        return _mixed(np.take_along_axis(bits, source, -1), [word, *filter(None, [lane])])

    def _first_active(self) -> Bits:
        return np.asarray(self._read(ACTIVE, 0).bits.argmax(-1, keepdims=True))

    def _rank(self, mask: Bits, formula: Formula) -> Bits:
        is_set = (mask != 0) & ((self._lanes >= 32) == (formula.detail == "hi"))
        if not formula.parts[0].is_number:  # a ballot has no bit for a lane that is off
            is_set = is_set & self._read(ACTIVE, 0).bits
        return np.asarray(is_set.cumsum(-1, U32) - is_set)


def _linear(name: str, a: Word, b: Word) -> Word:
    spread = a.spread | b.spread
    if name == "mul":  # what scales a value that varies sets its lanes apart
        spread |= (a.unknowns if b.varies else 0) | (b.unknowns if a.varies else 0)
    return Word(
        a.bits * b.bits if name == "mul" else a.bits + b.bits, a.unknowns | b.unknowns, spread
    )


def _mixed(bits: Bits, words: Sequence[Word]) -> Word:
    """What is unsure sets lanes apart as a mask or a bound, but not as an offset already added."""
    unknowns = spread = 0
    for word in words:
        unknowns |= word.unknowns
        spread |= word.unknowns & ~UNSURE | word.spread if word.varies else word.unknowns
    return Word(bits, unknowns, spread if bits.shape[-1] > 1 else 0)


def _count(count: Word, value: Word, name: str) -> Word:
    """An unknown count is the logarithm of something large."""
    if not (count.unknowns and count.bits.flat[0] > 64):
        return count._replace(bits=count.bits & 31)
    if name != "shl" and value.varies:  # as in a division by a multiplier from the host
        raise UnmodelledError("it depends on a shift count that is not known")
    return count._replace(bits=np.minimum(count.bits, _LARGE_COUNT))


def _compare(detail: str, *words: Bits) -> Bits:
    relation, kind = detail.split()
    if words[2:]:
        words = tuple(words[at + 2].astype(U64) << 32 | words[at] for at in (0, 1))
    return mask_of(_RELATIONS[relation](*(word.view(_TYPES[kind]) for word in words)))


def _upper_product(kind: str, a: Bits, b: Bits) -> Bits:
    return np.asarray(
        (a.view(_TYPES[kind]).astype(U64) * b.view(_TYPES[kind]).astype(U64) >> 32).astype(U32)
    )


def _extreme(choose: np.ufunc) -> Callable[..., Bits]:
    return lambda kind, *words: reduce(choose, (w.view(_TYPES[kind]) for w in words)).view(U32)


def _median(kind: str, *words: Bits) -> Bits:
    a, b, c = (word.view(_TYPES[kind]) for word in words)
    return np.asarray(np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c)).view(U32))


def _bytes(_: str, upper: Bits, lower: Bits, selector: Bits) -> Bits:
    whole, result = upper.astype(U64) << 32 | lower, everywhere(0)
    for at in range(4):
        choice = selector >> 8 * at & 0xFF
        byte = (whole >> (choice & 7) * 8).astype(U32) & 0xFF
        result = result | np.where(choice < 8, byte, mask_of(choice > 12) & 0xFF) << 8 * at
    return result


def _float(name: str, *words: Bits) -> Bits:
    verb, _, kind = name.partition(" ")
    if verb == "from":
        return words[0].view(_TYPES[kind]).astype(np.float32).view(U32)
    reals = [word.view(np.float32).astype(float) for word in words]
    if verb == "to":
        least, most = (0, WORD) if kind == "u32" else (-(1 << 31), (1 << 31) - 1)
        return np.asarray(
            np.clip(np.nan_to_num(reals[0]), least, most).astype(np.int64).astype(U32)
        )
    return _FLOATS[name](*reals).astype(np.float32).view(U32)


_PRIMITIVES: dict[str, Callable[..., Bits]] = {
    "and": lambda _, a, b: a & b,
    "or": lambda _, a, b: a | b,
    "xor": lambda _, a, b: a ^ b,
    "shl": lambda _, a, b: a << b,
    "shr": lambda _, a, b: a >> b,
    "sar": lambda _, a, b: (a.view(np.int32) >> b.view(np.int32)).view(U32),
    "reverse": lambda _, a: ((a[..., None] >> _PLACES & 1) << _PLACES[::-1]).sum(-1, U32),
    **{"min": _extreme(np.minimum), "max": _extreme(np.maximum), "median": _median},
    **{"compare": _compare, "mulhi": _upper_product, "bytes": _bytes, "float": _float},
}
