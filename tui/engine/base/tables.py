"""The one CSV reader: it finds the header and the separator, and leaves splitting to `csv`."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import TextIO

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import checkpoint
from tui.engine.base.user_files import Limit, as_text

LIMIT = Limit(4 << 30, "a profile")
MOST_COLUMNS = 100_000
MOST_VALUES = 500_000_000  # launches times counters: 180,000 launches of a full MI300X profile
LOG = re.compile(r"==(PROF|WARNING|ERROR)==")  # starts ncu's own messages
_LONGEST_LINE = 4 << 20
_SEPARATORS = ",;\t|"
IsHeader = Callable[[list[str]], object]
"""Tests a line's cells, which are stripped and in lower case."""


def _split(lines: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
    csv.field_size_limit(_LONGEST_LINE)  # the names of templates pass the default
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def cells_in(line: str, separator: str) -> list[str]:
    """Split one line, which may be any text."""
    return next(_split([line[:_LONGEST_LINE]], separator, strict=False))


def names_by_separator(line: str) -> dict[str, list[str]]:
    """Read a line as a header with each separator that it has, the earliest first."""
    separators = sorted(filter(line.__contains__, _SEPARATORS), key=line.index) or [","]
    return {
        separator: [cell.strip().lower() for cell in cells_in(line, separator)]
        for separator in separators
    }


def header_separator(line: str, is_header: IsHeader) -> str | None:
    """Return the separator that makes a line a header, if any does."""
    readings = names_by_separator(line).items()
    return next((separator for separator, names in readings if is_header(names)), None)


def header_naming(*columns: str) -> IsHeader:
    return lambda names: len(names) > 1 and any(column in names for column in columns)


class Rows:
    """The rows under the header, without empty ones. With no header, there are none.

    A profiler's table is `amid_output`, its own and the program's, which is then skipped.
    """

    def __init__(
        self, path: Path, file: TextIO, is_header: IsHeader, amid_output: bool = True
    ) -> None:
        self.path, self.line_number, self.log = path, 0, list[str]()
        self.has_last_line_end = True
        self._amid_output = amid_output
        lines, above = self._lines(file), deque[str](maxlen=3)
        for line in lines:
            if separator := header_separator(line, is_header):
                break
            if line.strip(f'" \n{_SEPARATORS}'):
                above.append(line)
        else:
            line, separator = "", ","
        self.above = [cells_in(title, separator) for title in above]
        self._rows = self._kept(_split(chain([line], lines), separator, strict=True))
        self.header = next(self._rows, [])
        if len(self.header) > MOST_COLUMNS:
            raise InputError(f"{path} has over {MOST_COLUMNS:,} columns, the limit for a table.")

    def _lines(self, file: TextIO) -> Iterator[str]:
        line = "\n"
        for self.line_number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
            if not self.line_number % 1024:
                checkpoint()
            if len(line) == _LONGEST_LINE:
                raise InputError(
                    f"{self.path}:{self.line_number}: this line is over {_LONGEST_LINE >> 20} MiB, "
                    "the limit for a table."
                )
            if line[0] != "=" or not (self._amid_output and LOG.match(line)):
                yield line
            elif not line.startswith("==PROF==") and len(self.log) < 20:
                self.log.append(line.partition(" ")[2].strip())
        self.has_last_line_end = line.endswith("\n")

    def _kept(self, rows: Iterator[list[str]]) -> Iterator[list[str]]:
        try:
            for row in rows:
                # A lone cell that starts with no id or address is the program's output.
                if any(row) and (len(row) > 1 or row[0][0].isdigit() or not self._amid_output):
                    yield row
        except csv.Error as error:
            why = f"cannot be read as CSV ({error}), so the file is cut short or damaged"
            raise self.damaged(why) from error

    def __iter__(self) -> Iterator[list[str]]:
        return self._rows

    def whole(self) -> Iterator[list[str]]:
        """Yield rows as wide as the header, and skip its repeats in concatenated files."""
        for row in self._rows:
            if len(row) != len(self.header):
                self.fit(row, self.header)
            if row != self.header:
                yield row

    def fit(self, row: list[str], header: list[str]) -> None:
        """Pad or trim a row to the header. Spreadsheets add and drop empty cells at the end."""
        if any(header[len(row) :]) or any(row[len(header) :]):
            why = "is cut short" if len(row) < len(header) else "is damaged"
            raise self.damaged(f"has {len(row):,} of {len(header):,} cells, so the file {why}")
        row[len(header) :] = [""] * (len(header) - len(row))

    def damaged(self, why: str) -> InputError:
        return InputError(f"{self.path}:{self.line_number}: this row {why}.")


@contextmanager
def rows_of(path: Path, is_header: IsHeader) -> Iterator[Rows]:
    with as_text(path, LIMIT) as file:
        yield Rows(path, file, is_header)


def picker(places: Sequence[int]) -> Callable[[list[str]], Sequence[str]]:
    return itemgetter(*places) if places[1:] else lambda row: [row[at] for at in places]


def columns_of(header: list[str]) -> dict[str, int]:
    """Number the columns by their names in lower case. The last of two namesakes wins."""
    return {name.strip().lower(): number for number, name in enumerate(header)}
