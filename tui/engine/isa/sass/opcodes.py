"""What each SASS opcode means, and which kind of work it is."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import tomli


class _Entry(NamedTuple):
    unit: str
    meaning: str


@cache
def _tables() -> tuple[dict[str, _Entry], dict[str, str]]:
    groups = tomli.loads(files(__package__).joinpath("opcodes.toml").read_text(encoding="utf-8"))
    modifiers = groups.pop("modifiers")
    entries = {
        opcode: _Entry(unit, meaning)
        for unit, group in groups.items()
        for opcode, meaning in group.items()
    }
    return entries, modifiers


@cache
def _entry(opcode: str) -> _Entry | None:
    entries, _ = _tables()
    if opcode not in entries and (plain := entries.get(opcode.removeprefix("U"))):
        return _Entry(plain.unit, f"{plain.meaning} Done once for the warp, on uniform registers.")
    return entries.get(opcode)


def unit_of(opcode: str, modifiers: Sequence[str]) -> str:
    entry = _entry(opcode)
    return "other" if entry is None or "MOV" in modifiers else entry.unit


def explain(opcode: str, modifiers: Sequence[str]) -> str:
    entry = _entry(opcode)
    if entry is None:
        return f"{opcode} is not in the opcode table."
    known = _tables()[1]
    notes = "; ".join(f".{name} {known[name]}" for name in modifiers if name in known)
    return f"{entry.meaning} ({notes})" if notes else entry.meaning
