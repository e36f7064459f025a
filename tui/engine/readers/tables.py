"""The rows of a profiler's CSV, which can have the program's own output above and among them."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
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
_LONGEST_LINE = 4 << 20
LOG = re.compile(r"==(PROF|WARNING|ERROR)==")
_SEPARATOR = re.compile(r"[,;\t]")
IsHeader = Callable[[list[str]], object]
"""Judges a line by `names_in` it."""


def names_in(line: str) -> list[str]:
    """A rough split that is right for a header, and safe for any other line."""
    separator = _SEPARATOR.search(line)
    return [e.strip('" \t\n') for e in line.lower().split(separator[0])] if separator else []


def header_naming(*columns: str) -> IsHeader:
    return frozenset(columns).intersection


class Rows:
    """Those under the header. With no header, that is empty and so are they."""

    def __init__(self, path: Path, file: TextIO, is_header: IsHeader) -> None:
        self.path, self._number, self.log = path, 0, list[str]()
        self.has_last_line_end = True
        lines, above = self._lines(file), deque[str](maxlen=3)
        for line in lines:
            if is_header(names_in(line)):
                break
            if line.strip('",; \t\n'):
                above.append(line)
        else:
            line = ""
        separator = match[0] if (match := _SEPARATOR.search(line)) else ","
        reader = partial(csv.reader, delimiter=separator, skipinitialspace=True)
        self.above = [next(reader([each])) for each in above]  # where a table has its titles
        table, strict = chain([line], lines), partial(reader, strict=True)
        is_wide = line.count('","') > 100
        self._rows = self._kept(_split_at_quotes(table, strict) if is_wide else strict(table))
        self.header = next(self._rows, [])
        if len(self.header) > MOST_COLUMNS:
            raise InputError(f"{path} has over {MOST_COLUMNS:,} columns, the limit for a profile.")

    def _lines(self, file: TextIO) -> Iterator[str]:
        line = "\n"
        for self._number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
            if not self._number % 1024:
                checkpoint()
            if len(line) == _LONGEST_LINE:
                raise InputError(
                    f"{self.path}:{self._number}: this line is over {_LONGEST_LINE >> 20} MiB, "
                    "the limit for a profile."
                )
            if line[0] != "=" or not LOG.match(line):
                yield line
                continue
            if not line.startswith("==PROF==") and len(self.log) < 20:
                self.log.append(line.partition(" ")[2].strip())
        self.has_last_line_end = line.endswith("\n")

    def _kept(self, rows: Iterator[list[str]]) -> Iterator[list[str]]:
        try:
            for row in rows:
                # A lone cell that starts with no id or address is the program's output.
                if row and (row[0][:1].isdigit() or (len(row) > 1 and any(row))):
                    yield row
        except csv.Error as error:
            raise self.damaged(f"is cut short or damaged ({error})") from error

    def __iter__(self) -> Iterator[list[str]]:
        return self._rows

    def whole(self) -> Iterator[list[str]]:
        """Each as wide as the header, which comes again where files were joined end to end."""
        for row in self._rows:
            if len(row) != len(self.header):
                self.fit(row, self.header)
            if row != self.header:
                yield row

    def fit(self, row: list[str], header: list[str]) -> None:
        """Empty cells at the end of either, as spreadsheets leave, are no fault."""
        if any(header[len(row) :]) or any(row[len(header) :]):
            why = "is cut short" if len(row) < len(header) else "is damaged"
            raise self.damaged(f"has {len(row):,} of {len(header):,} cells, so the file {why}")
        row[len(header) :] = [""] * (len(header) - len(row))

    def damaged(self, why: str) -> InputError:
        return InputError(f"{self.path}:{self._number}: this row {why}.")


def _split_at_quotes(
    lines: Iterator[str], reader: Callable[[Iterator[str]], Iterator[list[str]]]
) -> Iterator[list[str]]:
    """ncu quotes every cell, and a wide row of those splits in half the csv module's time."""
    for line in lines:
        cells = line[1:-2].split('","')
        is_quoted = line[0] == '"' and line.endswith('"\n', 1)
        is_plain = is_quoted and line.count('"') == 2 * len(cells)
        yield cells if is_plain else next(reader(chain([line], lines)))


@contextmanager
def rows_of(path: Path, is_header: IsHeader) -> Iterator[Rows]:
    csv.field_size_limit(_LONGEST_LINE)  # the names of templates pass the default
    with as_text(path, LIMIT) as file:
        yield Rows(path, file, is_header)


def picker(places: Sequence[int]) -> Callable[[list[str]], Sequence[str]]:
    return itemgetter(*places) if places[1:] else lambda row: [row[at] for at in places]


def columns_of(header: list[str]) -> dict[str, int]:
    """By their names in lower case. Of two alike, the last."""
    return {name.strip().lower(): number for number, name in enumerate(header)}
