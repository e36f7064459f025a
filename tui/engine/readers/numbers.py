"""Numbers and units as profilers and spreadsheets print them: in any locale, and scaled."""

import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cache, lru_cache
from math import nan
from pathlib import Path

import msgspec
import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.formulas import Column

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
_LEADING = re.compile(r"-?\d++\.?\d*+(?:e[-+]?\d+)?(?=$|[({])", re.IGNORECASE)
_GROUPED = re.compile(rf"\d{{1,3}}(?:[.,{_SPACERS}]\d{{2,3}})*[.,{_SPACERS}]\d{{3}}")
_NOT_OF_THOUSANDS = re.compile(r"[.,](?!\d{3}(?![\deE])|\d\d[.,])")
_LARGEST = 1e30  # no counter holds more, and products of smaller numbers stay finite


def _signs_of(point: str, other: str) -> re.Pattern[str]:
    """Numbers that make sense only with this decimal mark."""
    p, o = re.escape(point), re.escape(other)
    forms = (
        rf"\d[\d{o}{_SPACERS}]*{p}(?:\d{{1,2}}|\d{{4,}})",
        rf"(?:0|\d{{4,}}|\d++[{o}{_SPACERS}][\d{o}{_SPACERS}]++){p}\d+",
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
    """Parse a row, with NaN for a cell that is not a number. With no mark, all are integers."""
    values = _parsed(row.translate(_as_json(mark)))
    is_in_range = values.min() > -_LARGEST and values.max() < _LARGEST
    return values if is_in_range else np.where(abs(values) < _LARGEST, values, nan)


def _parsed(text: str) -> Column:
    # A JSON parser reads numbers several times as fast as float() does.
    with suppress(msgspec.DecodeError):
        if parsed := _FLOATS.decode(f"[{text}]"):
            return np.frombuffer(struct.Struct(f"{len(parsed)}d").pack(*parsed))
    cells = text.split(",")
    distinct, values = [*dict.fromkeys(cells)], list[float]()
    pending = map(float, distinct)
    while len(values) < len(distinct):  # the few odd cells must not slow the plain ones
        try:
            values.extend(pending)
        except ValueError:
            match = _LEADING.match(distinct[len(values)])
            values.append(float(match[0]) if match else nan)
    return np.fromiter(map(dict(zip(distinct, values, strict=True)).get, cells), float, len(cells))


def decimal(text: str) -> Decimal | None:
    """Parse a known integer, so that `1.024` has a thousands separator and `12.0` has none."""
    is_grouped = _GROUPED.fullmatch(text.strip())
    try:
        number = Decimal(re.sub(r"\D", "", text) if is_grouped else text.replace(",", "."))
    except InvalidOperation:
        return None
    return number if number.is_finite() and 0 <= number < _LARGEST else None


@lru_cache(maxsize=1024)
def whole(text: str) -> int | None:
    if text.isdecimal() and len(text) < 30:
        return int(text)
    return None if (number := decimal(text)) is None else int(number)


def wholes(cells: Sequence[str]) -> Column:
    """Parse many integers, with NaN for a cell that is not a count."""
    if not _NOT_OF_THOUSANDS.search(row := joined(cells)):
        return numbers(row, "")[: len(cells)]
    return np.array([whole(each) for each in cells], np.float64)


@cache
def base_unit(unit: str) -> tuple[float, str]:
    """Return the factor to a base unit, and its name. Times are in ns, and rates per second."""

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
