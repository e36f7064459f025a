"""What ncu prints with no --csv: for each launch a title, tables of metrics, and its rules."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import checkpoint
from tui.engine.base.tables import LIMIT, LOG
from tui.engine.base.user_files import as_text
from tui.engine.model.launches import Dispatch, Profile, Rule
from tui.engine.readers.ncu_launches import described
from tui.engine.readers.ncu_values import profile_of, rule_of

_LONGEST_LINE = 1 << 20
_PROCESS = re.compile(r"\[(\d+)\] \S.*@\S+")
_TITLE_END = re.compile(
    r", (?:Context \d+, Stream \d+)?(?:(?:, )?Device (?P<gpu>\d+))?(?:, CC (?P<cc>\d+\.\d+))?"
    r"(?P<summary>, Invocations \d+)?$"
)
_SHAPE = r"\(\d+, ?\d+, ?\d+\)"
# From 2022.3 a name is followed by the grid and the block, and before that by the time.
_AFTER_NAME = re.compile(
    rf"(?: (?P<grid>{_SHAPE})x(?P<block>{_SHAPE}))?(?:, \d{{4}}-\w{{3}}-\d\d [\d:]{{8}})?$"
)
_RULER = re.compile(r"-{3,}(?: +-{3,})+")
_RESULT = re.compile(r"(INF|WRN|OPT|ERR)(?: {2,}|\t)(.*)")
_SPEEDUP = re.compile(r"Est(?:\.|imated) (?:Local )?Speedup: ([\d.,]+)% *")
_GAP = re.compile(r" {2,}|\s*\t\s*")
_COUNTER_AFTER_LABEL = re.compile(r".* [(\[](\w+__[\w.]+)[)\]]")  # --print-metric-name label-name


class _Text:
    def __init__(self, path: Path) -> None:
        self._path, self._line_number = path, 0
        self._process = self._section = ""
        self._columns: list[tuple[int, int]] = []  # of the table that is open
        self._has_metrics = self._has_rows = False
        self._result: list[str] = []  # a rule's kind, and the lines of its text
        self.dispatches: list[Dispatch] = []
        self._places: dict[tuple[str, str], int] = {}
        self._cells: list[dict[int, str]] = []
        self._rules: dict[int, list[Rule]] = {}

    def take(self, line: str) -> None:
        self._line_number += 1
        text = line.strip()
        if LOG.match(text):
            return
        if _RULER.fullmatch(text):
            self._end_result()
            self._take_ruler(line)
        elif self._columns:
            self._take_row(line.rstrip())
        elif not text:
            self._end_result()
        elif process := _PROCESS.fullmatch(text):
            self._process = process[1]
        elif (end := _TITLE_END.search(text[-100:])) and (end["cc"] or "Stream" in end[0]):
            self._end_result()
            self._start_launch(text.removesuffix(end[0]), end)
        elif text.startswith("Section: "):
            self._end_result()
            self._section = text.removeprefix("Section: ")
        elif result := _RESULT.fullmatch(text):
            self._end_result()
            self._result = [result[1], result[2]]
        elif self._result and line[0].isspace():
            self._result.append(text)

    def profile(self) -> Profile:
        self._end_result()
        if self._columns:
            raise self._damaged("ends in the middle of a table, so the file is cut short")
        if not self._places:
            raise InputError(
                f"{self._path} names launches, but has no table of their metrics. "
                "Export it with ncu --csv, or print its details or raw page."
            )
        return profile_of(self._path, self.dispatches, self._places, self._cells, self._rules)

    def _start_launch(self, start: str, end: re.Match[str]) -> None:
        if end["summary"]:
            raise self._damaged("starts a summary, and --print-summary's averages are not read")
        after = _AFTER_NAME.search(start[-120:])
        assert after  # as all of it is optional
        columns = {
            "kernel name": start.removesuffix(after[0]),
            "process id": self._process,
            "device": end["gpu"] or "",
            "cc": end["cc"] or "",
            "grid size": after["grid"] or "",
            "block size": after["block"] or "",
        }
        dispatch = described(tuple(columns), *columns.values())
        self.dispatches.append(dispatch._replace(id=len(self.dispatches)))
        self._cells.append({})
        self._section = ""

    def _take_ruler(self, line: str) -> None:
        """A table has one above and one below, and from 2022.3 one under its header."""
        columns = [match.span() for match in re.finditer("-+", line)]
        if self._columns and self._has_rows:
            self._columns = []
        elif not self._columns and self.dispatches and columns[0][1] - columns[0][0] > len("WRN  "):
            self._columns, self._has_metrics, self._has_rows = columns, len(columns) == 3, False

    def _take_row(self, line: str) -> None:
        if not line:
            if not self._has_rows:
                self._columns = []  # a header with nothing under it
            return
        if line.lstrip().startswith("Metric Name"):
            self._has_metrics &= line.endswith("Metric Value")
            return
        self._has_rows = True
        if self._has_metrics:
            label, unit, value = self._cells_in(line)
            label = counter[1] if (counter := _COUNTER_AFTER_LABEL.fullmatch(label)) else label
            self._cells[-1][self._places.setdefault((label, unit), len(self._places))] = value

    def _cells_in(self, line: str) -> tuple[str, str, str]:
        (_, label_end), (_, unit_end), (_, end) = self._columns
        if len(line) == end and line[label_end] == line[unit_end] == " ":
            label, unit, value = line[:label_end], line[label_end:unit_end], line[unit_end:]
            return label.strip(), unit.strip(), value.strip()
        # A long name pushes the other cells along, and so does a value in several bytes.
        match _GAP.split(line.strip()):
            case [label, unit, value]:
                return label, unit, value
            case [label, value] if len(line) > unit_end:
                return label, "", value
            case [label] | [label, _] if len(line) <= unit_end:
                return label, "", ""  # a heading, or a metric with no value
        raise self._damaged("is not a metric's name, unit and value, so the table is damaged")

    def _end_result(self) -> None:
        if self._result and self.dispatches:
            kind, text = self._result[0], " ".join(self._result[1:])
            speedup = _SPEEDUP.match(text)
            text, name = text[speedup.end() if speedup else 0 :], self._section.replace(" ", "")
            rule = rule_of(name or "ncu", kind, text, speedup[1] if speedup else "")
            self._rules.setdefault(len(self.dispatches) - 1, []).append(rule)
        self._result = []

    def _damaged(self, why: str) -> InputError:
        return InputError(f"{self._path}:{self._line_number}: this line {why}.")


def _lines(path: Path) -> Iterator[str]:
    with as_text(path, LIMIT) as file:
        for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), "")):
            if not number % 1024:
                checkpoint()
            yield line


def read(path: Path) -> Profile | None:
    """None if the file has no launch's title."""
    text = _Text(path)
    for line in _lines(path):
        text.take(line)
    return text.profile() if text.dispatches else None
