"""A CSV of cases, with columns named as the options are."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from io import StringIO
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import read_text
from tui.engine.base.tables import Rows, names_by_separator
from tui.engine.base.user_files import Limit, reading
from tui.engine.occupancy.fields import FIELDS, Case, FieldErrors, parse_case

LIMIT = Limit(16 << 20, "a batch")
_HEADER_WITHIN = 200  # lines
_REQUIRED = ("cc", "threads", "regs", "smem")
_BY_LETTERS = {name.replace("_", ""): name for name in FIELDS}
_OTHER_NAMES = {"gpu": "cc", "arch": "cc", "vgprs": "regs", "lds": "smem"}


def read_cases(path: Path, defaults: Mapping[str, str]) -> list[Case]:
    """Read one case per row. `defaults` stand in for absent columns and blank cells."""
    with reading(path):
        LIMIT.check(path)
        rows = _rows_in(read_text(path), path)
    header = _names(rows.header)
    _check_header(header, defaults, path)
    cases = [
        _case(row, header, defaults, f"{path}:{rows.line_number}")
        for row in rows
        if any(map(str.strip, row)) and _names(row) != header and not _is_comment(row, header)
    ]
    if not cases:
        raise InputError(f"{path} has a header and no cases.")
    return cases


def _is_comment(row: list[str], header: list[str]) -> bool:
    """A label such as #1 can start a case, and so can a spreadsheet's error, such as #REF!."""
    if len(row) == len(header) and (
        header[0] not in FIELDS or re.fullmatch(r"#[A-Z#][A-Z#/0]*[!?]?", row[0])
    ):
        return False
    return row[0].startswith("#")


def _names(cells: list[str]) -> list[str]:
    names = [cell.strip(" \t\xa0\ufeff#-").lower() for cell in cells]
    names = [_BY_LETTERS.get(re.sub(r"[\s_-]+", "", name), name) for name in names]
    return [n if _OTHER_NAMES.get(n, n) in names else _OTHER_NAMES[n] for n in names]


def _fields_named(cells: list[str]) -> int:
    return len(FIELDS.keys() & _names(cells))


def _rows_in(text: str, path: Path) -> Rows:
    """Take the line that names the most columns as the header, since a title can mention one."""
    lines = text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
    most = max(
        _fields_named(names) for line in lines for names in names_by_separator(line).values()
    )
    if not most:
        raise InputError(
            f"{path} has no header with the columns {', '.join(_REQUIRED)}. "
            "It must be UTF-8 text, separated by commas, semicolons or tabs."
        )
    return Rows(path, StringIO(text), lambda names: _fields_named(names) == most, amid_output=False)


def _check_header(header: list[str], defaults: Mapping[str, str], path: Path) -> None:
    if twice := next((name for name in FIELDS if header.count(name) > 1), None):
        raise InputError(f"{path} has two columns named {twice}.")
    for name in (column for column in header if column not in FIELDS):
        absent_fields = [field for field in FIELDS if field not in header]
        if name not in _OTHER_NAMES and (meant := _meant(name, absent_fields)):
            raise InputError(
                f"{path}: the column '{name}' would be ignored. If it is '{meant}', rename it. "
                "Otherwise give it a less similar name."
            )
    given = {*header, *defaults, *(["smem"] if "static_smem" in header else [])}
    if absent := next((name for name in _REQUIRED if name not in given), None):
        raise InputError(
            f"{path} has no {absent} column. Add one, or give --{absent} for all rows."
        )


def _meant(name: str, absent: list[str]) -> str | None:
    """Find the field that a column misspells, or names with its unit."""
    bare = re.sub(r"[\s_-]*(\(.*\)|\[.*\]|%|percent|pct|bytes)$", "", name)
    close = get_close_matches(bare, absent, n=1, cutoff=0.83)
    return close[0] if close else None


def _case(row: list[str], header: list[str], defaults: Mapping[str, str], place: str) -> Case:
    needed = max(position for position, name in enumerate(header) if name in FIELDS) + 1
    if len(row) < needed or any(map(str.strip, row[len(header) :])):
        raise InputError(f"{place}: the row has {len(row)} cells, and the header {len(header)}.")
    cells = {name: cell for name, cell in zip(header, row, strict=False) if cell.strip()}
    texts = {**defaults, **cells}
    try:
        return parse_case(texts)
    except FieldErrors as error:
        name, reason = next(iter(error.reasons.items()))
        raise InputError(f"{place}: {name} '{texts.get(name, '')[:40]}': {reason}") from error
