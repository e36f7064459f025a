"""The rows of a profiler's CSV, which can have the program's own output above and among them."""

import csv
import gzip
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from io import TextIOWrapper
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import TextIO

from tui.engine.errors import InputError
from tui.engine.jobs import checkpoint

MOST_BYTES = 4 << 30
_LONGEST_LINE = 1 << 25
Pattern = re.Pattern[str]
_LOG = re.compile(r"==(PROF|WARNING|ERROR)==")
_NOTHING = re.compile("(?!)")


def header_naming(columns: str) -> Pattern:
    """For a table whose header has one of those columns, and no titles."""
    named = rf'(?:^|.*[,;\t]) *"?(?:{columns})"?\s*(?:[,;\t]|$)'
    return re.compile(rf"(?=[^,;\t]*([,;\t]))(?P<titled>){named}", re.IGNORECASE)


class Rows:
    """From the header on. Its group 1 is the separator, and `titled` keeps the titles above."""

    def __init__(self, path: Path, file: TextIO, header: Pattern, title: Pattern) -> None:
        self.path, self._skipped, self.log = path, 0, list[str]()
        self.has_last_line_end = True
        lines = self._lines(file)
        titles: list[str] = []
        for line in lines:
            if match := header.match(line):
                titles = titles if match["titled"] else []
                self._skipped -= len(titles)
                kept = self._without_log(chain(titles, [line], lines))
                self._reader = csv.reader(
                    kept, delimiter=match[1], skipinitialspace=True, strict=True
                )
                self.has_header = True
                return
            if title.match(line):
                titles.append(line)
            elif line.strip('",; \t\n') and not _LOG.match(line):
                titles = []
            self._note(line)
        self.has_header = False

    def _lines(self, file: TextIO) -> Iterator[str]:
        size, line = 0, "\n"
        try:
            for line in iter(partial(file.readline, _LONGEST_LINE), ""):
                if (size := size + len(line)) > MOST_BYTES:
                    raise _too_large(self.path)
                if len(line) == _LONGEST_LINE:
                    raise InputError(f"{self.path} has a line of over {_LONGEST_LINE >> 20} MiB.")
                yield line
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{self.path} is cut short or damaged ({error}).") from error
        self.has_last_line_end = line.endswith("\n")

    def _note(self, line: str) -> None:
        self._skipped += 1
        if line.startswith(("==WARNING==", "==ERROR==")) and len(self.log) < 20:
            self.log.append(line.partition(" ")[2].strip())

    def _without_log(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            if line[0] == "=" and _LOG.match(line):
                self._note(line)
            else:
                yield line

    def __iter__(self) -> Iterator[list[str]]:
        try:
            for number, row in enumerate(self._reader):
                if not number % 4096:
                    checkpoint()
                # A lone cell that starts with no id or address is the program's output.
                if row and (row[0][:1].isdigit() or (len(row) > 1 and any(row))):
                    yield row
        except csv.Error as error:
            raise self.damaged(f"is cut short or damaged ({error})") from error

    def check_width(self, row: list[str], header: list[str]) -> None:
        """Empty cells at the end of either, as spreadsheets leave, are no fault."""
        if any(header[len(row) :]) or any(row[len(header) :]):
            why = "is cut short" if len(row) < len(header) else "is damaged"
            raise self.damaged(f"has {len(row):,} of {len(header):,} cells, so the file {why}")

    def damaged(self, why: str) -> InputError:
        return InputError(f"{self.path}:{self._skipped + self._reader.line_num}: this row {why}.")


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} is over {MOST_BYTES >> 30} GiB, the limit for a profile.")


@contextmanager
def rows_of(path: Path, header: Pattern, title: Pattern = _NOTHING) -> Iterator[Rows]:
    if path.stat().st_size > MOST_BYTES:
        raise _too_large(path)
    csv.field_size_limit(1 << 24)  # the names of templates
    stream = gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb")
    # Lines are found far sooner with their ends translated, and no cell's line end matters.
    with TextIOWrapper(stream, encoding="utf-8-sig", errors="replace") as file:
        yield Rows(path, file, header, title)


def picker(places: Sequence[int]) -> Callable[[list[str]], Sequence[str]]:
    return itemgetter(*places) if places[1:] else lambda row: [row[at] for at in places]


def columns_of(header: list[str]) -> dict[str, int]:
    """By their names in lower case. Of two alike, the last."""
    return {name.strip().lower(): number for number, name in enumerate(header)}
