"""Numbers and units as Nsight Compute prints them: in the locale of its run, and scaled."""

import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from math import nan
from pathlib import Path

import msgspec
import numpy as np

from tui.engine.counters.profile import Column
from tui.engine.errors import InputError

APART = "\x1f"  # joins a row's cells, so that a whole row is searched or cleaned in one call
_SPACERS = " \u00a0\u202f\u2009'’"
_TIMES = {
    "ns": 1,
    "nsecond": 1,
    "us": 1e3,
    "usecond": 1e3,
    "ms": 1e6,
    "msecond": 1e6,
    "s": 1e9,
    "second": 1e9,
}
_PREFIXES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "p": 1e15}
_FLOATS = msgspec.json.Decoder(list[float])
_LEADING = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?(?=$|[({])", re.IGNORECASE)


def _signs_of(point: str, other: str) -> re.Pattern[str]:
    """Numbers that make sense only with this decimal mark."""
    p, o = re.escape(point), re.escape(other)
    forms = (
        rf"\d[\d{o}{_SPACERS}]*{p}(?:\d{{1,2}}|\d{{4,}})",
        rf"(?:0|\d{{4,}}|\d+[{o}{_SPACERS}][\d{o}{_SPACERS}]+){p}\d+",
        rf"\d+(?:{o}\d{{2,3}})+{o}\d{{3}}",
    )
    return re.compile(rf"(?<![^{APART}])-?(?:{'|'.join(forms)})(?![^{APART}])")


_SIGNS = {".": _signs_of(".", ","), ",": _signs_of(",", ".")}
_EITHER = re.compile(rf"(?<![^{APART}])-?\d{{1,3}}[.,]\d{{3}}(?![^{APART}])")
_ROWS_COMPARED = 20


def decimal_mark(rows: Sequence[str], path: Path) -> str:
    signs: dict[str, str] = {}
    for number, row in enumerate(rows):
        if signs and number >= _ROWS_COMPARED:
            break
        for mark, pattern in _SIGNS.items():
            if mark not in signs and (match := pattern.search(row)):
                signs[mark] = match[0]
    remedy = "Export it again with LC_ALL=C."
    if len(signs) > 1:
        raise InputError(
            f"{path} has numbers of two locales, {signs['.']} and {signs[',']}. {remedy}"
        )
    if not signs and (either := next(filter(None, map(_EITHER.search, rows)), None)):
        why = "nothing in it tells whether that is a decimal mark or a thousands separator"
        raise InputError(f"{path} has numbers such as {either[0]}, and {why}. {remedy}")
    return next(iter(signs), ".")


@cache
def _as_json(mark: str) -> dict[int, str | None]:
    table: dict[int, str | None] = dict.fromkeys(map(ord, _SPACERS + ",."))
    return {**table, **({ord(mark): "."} if mark else {}), ord(APART): ","}


def joined(cells: Sequence[str]) -> str:
    text = APART.join(cells)
    is_clean = text.count(APART) == len(cells) - 1
    return text if is_clean else APART.join(each.replace(APART, "?") for each in cells)


def numbers(row: str, mark: str) -> Column:
    """NaN for a cell that is no number. With no decimal mark, all are whole."""
    text = row.translate(_as_json(mark))
    # A JSON parser reads numbers several times as fast as float() does.
    with suppress(msgspec.DecodeError):
        if parsed := _FLOATS.decode(f"[{text}]"):
            return np.frombuffer(struct.pack(f"{len(parsed)}d", *parsed))
    values: list[float] = []
    pending = map(float, cells := text.split(","))
    while len(values) < len(cells):  # the few odd cells must not slow the plain ones
        try:
            values.extend(pending)
        except ValueError:
            match = _LEADING.match(cells[len(values)])
            values.append(float(match[0]) if match else nan)
    return np.where(np.isinf(values), nan, values)


@cache
def base_unit(unit: str) -> tuple[float, str]:
    """The factor to it, and its name. A time is in nanoseconds, and a rate is per second."""

    def base(word: str) -> tuple[float, str]:
        if word.lower() in _TIMES:
            return _TIMES[word.lower()], "ns"
        match = re.fullmatch(r"([kmgtp]?)(byte|hz|b)", word.lower())
        return (_PREFIXES[match[1]], "Hz" if match[2] == "hz" else "byte") if match else (1, word)

    head, _, tail = unit.strip().partition("/")
    (factor, name), (divisor, per) = base(head), base(tail)
    if per == "ns":
        return factor * 1e9 / divisor, "Hz" if name == "cycle" else f"{name}/s"
    # ncu puts the prefix on the bytes even in %/Kbyte, where the value is in thousands.
    return factor * divisor, f"{name}/{per}" if tail else name
