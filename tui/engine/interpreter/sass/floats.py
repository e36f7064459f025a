"""Float instructions, which are run only on what was made from integers, as in a division.

No sample stands for a float argument, so what depends on one is left unknown.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import Origin, Value
from tui.engine.interpreter.float_origins import Sources, comes_from_integers, operands_of
from tui.engine.interpreter.sass.integers import NARROW
from tui.engine.interpreter.sass.site import RELATIONS, U32, U64, Results, Site, words_of
from tui.engine.interpreter.words import Bits, everywhere
from tui.engine.model.operation import Operation

_OTHER_WIDTHS = {"F16", "BF16", "F64", "RCP64H", "RSQ64H"}
_ON_BITS = {"MOV", "IMAD", "IADD", "IADD3", "VIADD", "LOP3", "SEL", "R2UR", "CALL"}
_ROUNDINGS = {"TRUNC": np.trunc, "FLOOR": np.floor, "CEIL": np.ceil}
_FUNCTIONS: dict[str, Callable[[Bits], Bits]] = {
    **{"RCP": np.reciprocal, "SQRT": np.sqrt, "LG2": np.log2, "EX2": np.exp2},
    "RSQ": lambda value: 1 / np.sqrt(value),
}


def _rounded(site: Site, exact: Bits) -> Results:
    near = exact.astype(np.float32)
    if site.has("RP"):
        near = np.where(near < exact, np.nextafter(near, np.float32(np.inf)), near)
    if site.has("RM"):
        near = np.where(near > exact, np.nextafter(near, np.float32(-np.inf)), near)
    if site.has("RZ"):
        near = np.where(np.abs(near) > np.abs(exact), np.nextafter(near, np.float32(0)), near)
    return [words_of(np.clip(near, 0, 1) if site.has("SAT") else near)]


def _whole(site: Site) -> Bits:
    rounding = next((_ROUNDINGS[name] for name in site.modifiers if name in _ROUNDINGS), np.rint)
    return np.asarray(rounding(site.real(0)))


def _to_float(site: Site) -> Results:
    narrow = next((kind for name, kind in NARROW.items() if site.has(name)), None)
    return _rounded(site, (site.word(0).astype(narrow) if narrow else site.typed(0)).astype(float))


def _to_integer(site: Site) -> Results:
    kinds: dict[str, Any] = {"U64": U64, "S64": np.int64, "U32": U32, **NARROW}
    kind = next((kind for name, kind in kinds.items() if site.has(name)), np.int32)
    least, most = np.iinfo(kind).min, np.nextafter(np.iinfo(kind).max + 1.0, 0)
    whole = np.clip(np.nan_to_num(_whole(site)), least, most).astype(kind)
    return [words_of(whole if whole.itemsize >= 4 else whole.astype(U32))]


def _compare(site: Site) -> Results:
    a, b, relation = site.real(0), site.real(1), site.modifiers[0]
    is_unordered = np.isnan(a) | np.isnan(b)
    return site.joined(np.where(is_unordered, relation[2:] == "U", RELATIONS[relation[:2]](a, b)))


def _multiply(site: Site) -> Results:
    scales = {"M2": 2, "M4": 4, "M8": 8, "D2": 0.5, "D4": 0.25, "D8": 0.125}
    scale = next((scales[name] for name in site.modifiers if name in scales), 1)
    return _rounded(site, site.real(0) * site.real(1) * scale)


def _clamp(site: Site) -> Results:
    a, b = site.real(0), site.real(1)
    return _rounded(site, np.where(site.flag(0), np.fmin(a, b), np.fmax(a, b)))


OPCODES: dict[str, Callable[[Site], Results]] = {
    **{"I2F": _to_float, "I2FP": _to_float, "F2I": _to_integer},
    **{"FSETP": _compare, "FMUL": _multiply, "FMNMX": _clamp},
    "FADD": lambda site: _rounded(site, site.real(0) + site.real(1)),
    "FFMA": lambda site: _rounded(site, site.real(0) * site.real(1) + site.real(2)),
    "FRND": lambda site: _rounded(site, _whole(site)),
    "FSEL": lambda site: _rounded(site, np.where(site.flag(0), site.real(0), site.real(1))),
    "MUFU": lambda site: _rounded(site, _FUNCTIONS[site.modifiers[0]](site.real(0))),
    "FCHK": lambda site: [[everywhere(False, bool)]],  # integers never need the slow division
}


def is_on_integers(program: Program, index: int) -> bool:
    """Tell whether every float that the instruction reads comes from integers and literals."""

    def sources_of(value: Value) -> Sources:
        if value.origin is not Origin.RESULT:
            return value.inputs
        operation = program.operation(value.index)
        opcode = operation.opcode.removeprefix("U")
        if not is_single(operation):
            return None
        if opcode in ("I2F", "I2FP") or (opcode == "F2I" and value.index != index):
            return ()
        is_known = opcode in OPCODES or opcode in _ON_BITS or is_half_constant(operation)
        return operands_of(program, value.index) if is_known else None

    return comes_from_integers(index, sources_of)


def is_single(operation: Operation) -> bool:
    return _OTHER_WIDTHS.isdisjoint(operation.modifiers)


def is_half_constant(operation: Operation) -> bool:
    is_constant = "-RZ, RZ, " in operation.text and "BF" not in operation.text
    return operation.opcode == "HFMA2" and is_constant
