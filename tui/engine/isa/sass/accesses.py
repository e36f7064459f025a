"""The memory accesses that an instruction makes."""

from collections.abc import Sequence
from typing import Literal

from tui.engine.isa.sass.abi import LANES, STACK_POINTER
from tui.engine.isa.sass.widths import access_size
from tui.engine.model.operation import Access, Kind, Operand

_ACCESSES = {
    "LDG": [("global", "load")],
    "LDGMC": [("global", "load")],
    "STG": [("global", "store")],
    "ATOMG": [("global", "atomic")],
    "REDG": [("global", "atomic")],
    "RED": [("global", "atomic")],
    "LDS": [("shared", "load")],
    "LDSM": [("shared", "load")],
    "STS": [("shared", "store")],
    "STSM": [("shared", "store")],
    "ATOMS": [("shared", "atomic")],
    "LDL": [("local", "load")],
    "STL": [("local", "store")],
    "LD": [("generic", "load")],
    "ST": [("generic", "store")],
    "ATOM": [("generic", "atomic")],
    "LDGSTS": [("shared", "store"), ("global", "load")],
}
_FORMS: dict[str, Literal["matrix", "copy"]] = {
    "LDSM": "matrix",
    "STSM": "matrix",
    "LDGSTS": "copy",
}
_UPDATES: dict[str, Literal["compare-and-swap", "exchange", "or"]] = {
    "CAS": "compare-and-swap",
    "EXCH": "exchange",
    "OR": "or",
}
_UNREAD = Operand(Kind.OTHER, "[?]")
_VOLATILE = {"STRONG", "MMIO", "CV"}
_READ_ONLY = {"CONSTANT", "CI"}
_CACHE_HINTS = {"EF", "EL", "EU", "LU", "NA", "CS", "CG"}


def accesses_of(
    opcode: str, modifiers: Sequence[str], sources: Sequence[Operand]
) -> tuple[Access, ...]:
    if opcode not in _ACCESSES:
        return ()
    addresses = [source for source in sources if source.kind is Kind.ADDRESS]
    # An address in a form that is not known is still an access, of which nothing can be predicted.
    addresses += [_UNREAD] * len(_ACCESSES[opcode])
    size, lanes = access_size(modifiers), LANES
    if _FORMS.get(opcode) == "matrix":  # eight lanes name the rows of each matrix
        size, lanes = 16, 8 * next((int(name) for name in modifiers if name in ("2", "4")), 1)
    return tuple(
        Access(
            space,
            verb,
            size,
            address,
            lanes,
            _FORMS.get(opcode, "plain"),
            update=next((_UPDATES[name] for name in modifiers if name in _UPDATES), None),
            stack_slot=_stack_slot(address) if space == "local" else None,
            is_volatile=not _VOLATILE.isdisjoint(modifiers),
            is_read_only=not _READ_ONLY.isdisjoint(modifiers),
            has_cache_hint=not _CACHE_HINTS.isdisjoint(modifiers),
            is_last_use="LU" in modifiers,
            bypasses_l1="BYPASS" in modifiers,
        )
        for (space, verb), address in zip(_ACCESSES[opcode], addresses, strict=False)
    )


def _stack_slot(address: Operand) -> int | None:
    is_fixed = [part.register for part in address.parts] == [STACK_POINTER]
    return address.number if is_fixed else None
