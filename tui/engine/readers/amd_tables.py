"""A workload's tables of counters: wide, with a row per dispatch, or long, with one per value."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from math import nan
from pathlib import Path
from sys import intern
from typing import NamedTuple

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.formulas import Column
from tui.engine.base.jobs import progress
from tui.engine.base.tables import MOST_VALUES, Rows, header_naming, picker, rows_of
from tui.engine.model.workload import LAUNCH_COLUMNS, TIME, Counts, counter_name
from tui.engine.readers.numbers import decimal, decimal_mark, joined, numbers, whole

MOST_CHANNELS = 1024
_CELLS_AT_ONCE = 1 << 18
_HEADER = header_naming("kernel_name", "kernelname")
_ID, _NAME, _GPU, _START, _END = (
    "DISPATCH_ID",
    "KERNEL_NAME",
    "GPU_ID",
    "START_TIMESTAMP",
    "END_TIMESTAMP",
)
_LABELS = (_ID, _NAME, _GPU, _START, _END)
_RENAMED = {
    "INDEX": _ID,
    "KERNELNAME": _NAME,
    "GPU-ID": _GPU,
    "BEGINNS": _START,
    "ENDNS": _END,
    "GRD": "Grid_Size",
    "WGR": "Workgroup_Size",
    "LDS": "LDS_Per_Workgroup",
    "SCR": "Scratch_Per_Workitem",
    "VGPR": "Arch_VGPR",
}
_NOT_COUNTERS = re.compile(
    r"((QUEUE|KERNEL|CORRELATION|GPU|DISPATCH).(ID|INDEX)|PID|TID|FBAR|SIG|OBJ|GUID|XCC_INDEX"
    r"|KERNEL_NAME|(START|END)_TIMESTAMP|DISPATCHNS|COMPLETENS|WAVE_SIZE|UNNAMED.*|T|)([_.]\d+)?"
)


class Label(NamedTuple):
    id: int
    name: str
    gpu: int | None


@dataclass(frozen=True)
class Pass:
    """Dispatches and their counters, with their durations and launch shapes among those."""

    path: Path
    labels: Sequence[Label]
    counters: dict[str, Counts]
    may_be_cut: bool = False  # it ends in a counter's value, with no line end


class _Gatherer:
    """Turns rows into a column for each counter, in half the memory where that is exact."""

    def __init__(self, names: Sequence[str], path: Path) -> None:
        self._path, self._rows = path, 0
        self._places: dict[str, dict[int, int]] = defaultdict(dict)
        for place, name in enumerate(names):
            one = re.fullmatch(r"(\w+)\[(\d{1,4})\]", name)
            key, channel = (f"{one[1]}[c]", int(one[2])) if one else (name, 0)
            if channel < MOST_CHANNELS:
                self._places[key].setdefault(channel, place)
        self._counters: dict[str, Counts] = {
            name: np.empty((0, max(places) + 1), np.float32)
            for name, places in self._places.items()
        }

    def add(self, block: Column) -> None:
        first, self._rows = self._rows, self._rows + len(block)
        _check_size(self._rows * block.shape[1], self._path)
        block = np.where(block < 0, nan, block)  # no counter can hold that
        is_exact = ((block.astype(np.float32) == block) | np.isnan(block)).all(axis=0)
        for name, places in self._places.items():
            counts, columns = self._counters[name], [*places.values()]
            if not is_exact[columns].all():
                counts = self._counters[name] = counts.astype(np.float64, copy=False)
            # Grown in place, since concatenating pieces at the end would take twice the memory.
            # That may copy it, so it grows by a share of its size.
            if len(counts) < self._rows:
                counts.resize((self._rows + first // 16, counts.shape[1]), refcheck=False)
            added = counts[first : self._rows]
            if len(places) < counts.shape[1]:
                added.fill(nan)
            added[:, [*places]] = block[:, columns]

    def counters(self) -> dict[str, Counts]:
        for counts in self._counters.values():
            counts.resize((self._rows, counts.shape[1]), refcheck=False)
        return self._counters


def _check_size(values: int, path: Path) -> None:
    if values > MOST_VALUES:
        raise InputError(f"{path} has over {MOST_VALUES:,} values, the limit for a workload.")


def _duration(start: str, end: str) -> float:
    """Timestamps pass 2**53, so are subtracted whole. A spreadsheet may have dropped their ends."""
    if start.isdecimal() and end.isdecimal() and len(start + end) < 60:
        return float(max(int(end) - int(start), 0)) or nan
    first, last = decimal(start), decimal(end)
    if first is None or last is None:
        return nan
    lost = min(int(each.as_tuple().exponent) for each in (first, last))
    if lost < 0 and last < 2**53:  # means of several passes, which were rounded to be printed
        return max(float(last) - float(first), 0) or nan
    return float(last - first) if last - first > (20 * 10**lost if lost > 0 else 0) else nan


def _label(rows: Rows, id_cell: str, name: str, gpu: str) -> Label:
    number = whole(id_cell)
    if number is None and not name.strip():
        raise rows.damaged("has no dispatch. The profile's filter may have matched none")
    if number is None or not name.strip():
        raise rows.damaged("has no dispatch id" if number is None else "has no kernel name")
    return Label(number, intern(" ".join(name.split())), whole(gpu))


class _Table:
    """An open table, with its columns under the names of 2.x."""

    def __init__(self, rows: Rows) -> None:
        if not rows.header:
            raise InputError(f"{rows.path} is empty, or has no header with Kernel_Name in it.")
        self.rows = rows
        self.columns: dict[str, int] = {}
        for place, name in enumerate(map(counter_name, rows.header)):
            self.columns.setdefault(_RENAMED.get(name, name), place)
        if _ID not in self.columns:
            raise InputError(f"{rows.path} has no column Dispatch_ID.")
        self._mark = ""

    def __iter__(self) -> Iterator[list[str]]:
        """Yield each row with an empty cell added, which stands for any absent column."""
        for row in self.rows.whole():
            row.append("")
            yield row

    def places(self, names: Iterable[str]) -> list[int]:
        return [self.columns.get(name, -1) for name in names]

    def values(self, cells: Sequence[str]) -> list[Column]:
        """Parse texts that each hold several cells, as `joined` makes them."""
        if not self._mark and any("," in each or "." in each for each in cells):
            self._mark = decimal_mark(cells, self.rows.path)
        return [numbers(each, self._mark or ".") for each in cells]


def read_passes(paths: Sequence[Path]) -> list[Pass]:
    """Read one pass per wide table, and one for all the long tables together."""
    passes, long = [], _Long(paths[0])
    for path in paths:
        progress(f"Reading {path.name}")
        with rows_of(path, _HEADER) as rows:
            table = _Table(rows)
            if "COUNTER_NAME" in table.columns:
                long.read(table)
            else:
                passes.append(_read_wide(table))
    return [long.widened(), *passes] if long.groups else passes


def _no_dispatches(path: Path) -> InputError:
    return InputError(f"{path} has no dispatches. The profile's filter may have matched none.")


def _read_wide(table: _Table) -> Pass:
    path = table.rows.path
    names = [name for name in table.columns if not _NOT_COUNTERS.fullmatch(name)]
    pick, pick_labels = (
        picker([*table.places(names), -1][: len(names) or 1]),
        picker(table.places(_LABELS)),
    )
    gatherer, labels, durations = _Gatherer(names, path), list[Label](), list[float]()

    def cells() -> Iterator[str]:
        start = end = ""
        for row in table:
            number, name, gpu, start, end = pick_labels(row)
            labels.append(_label(table.rows, number, name, gpu))
            durations.append(_duration(start, end))
            yield joined(pick(row))
        if start.isdecimal() and len(end) < len(start) and not table.rows.has_last_line_end:
            raise table.rows.damaged("ends in half a timestamp, so the file is cut short")

    pending = cells()
    while some := list(islice(pending, _CELLS_AT_ONCE // (len(names) + 1) + 1)):
        gatherer.add(np.array(table.values(some)))
        progress(f"Reading {path.name}, {len(labels):,} dispatches")
    if not labels:
        raise _no_dispatches(path)
    counters = {**gatherer.counters(), TIME: np.array(durations)[:, None]}
    ends_in_counter = max(table.columns, key=table.columns.__getitem__) in names
    return Pass(path, labels, counters, ends_in_counter and not table.rows.has_last_line_end)


class _Group(NamedTuple):
    """The rows of one dispatch in the long layout."""

    launch: Column
    durations: Counter[float]  # each pass has its own, and weighs by its rows
    values: list[tuple[tuple[int, ...], Column]]  # with the counters' numbers


class _Long:
    def __init__(self, path: Path) -> None:
        self._path, self._may_be_cut = path, False
        self.groups: dict[tuple[Label, tuple[str, ...]], _Group] = {}
        self._numbers: dict[str, int] = {}
        self._places: dict[tuple[str, ...], tuple[int, ...]] = {}  # a pass repeats its names

    def read(self, table: _Table) -> None:
        if "COUNTER_VALUE" not in table.columns:
            raise InputError(f"{table.rows.path} has Counter_Name and no column Counter_Value.")
        head = picker(table.places([*_LABELS, *LAUNCH_COLUMNS]))
        pair = picker(table.places(["COUNTER_NAME", "COUNTER_VALUE"]))
        group = None
        for (number, name, gpu, start, end, *launch), rows in groupby(table, head):
            label = _label(table.rows, number, name, gpu)
            names, cells = zip(*map(pair, rows), strict=True)
            shape, values = table.values([joined(launch), joined(cells)])
            # The GPU is in the key too, or two processes' dispatches would overwrite each other.
            key = label, tuple(map(str, shape[:3]))
            group = self.groups.setdefault(key, _Group(shape, Counter(), []))
            if (duration := _duration(start, end)) > 0:
                group.durations[duration] += len(names)
            if names not in self._places:
                known = self._numbers
                self._places[names] = tuple(
                    known.setdefault(each, len(known)) for each in map(counter_name, names)
                )
            group.values.append((self._places[names], values))
            _check_size(len(self.groups) * len(self._numbers), table.rows.path)
        if group is None:
            raise _no_dispatches(table.rows.path)
        if not table.rows.has_last_line_end:
            self._path, self._may_be_cut = table.rows.path, True

    def widened(self) -> Pass:
        """Dispatches and GPUs are numbered from 0, as rocprofiler-compute shows them."""
        keys = sorted(self.groups, key=lambda key: (key[0].id, key[0].gpu or 0))
        gpus = sorted({label.gpu for label, _ in keys if label.gpu is not None})
        labels = [
            Label(number, label.name, None if label.gpu is None else gpus.index(label.gpu))
            for number, (label, _) in enumerate(keys)
        ]
        names = [TIME, *LAUNCH_COLUMNS, *self._numbers]
        gatherer, step = _Gatherer(names, self._path), _CELLS_AT_ONCE // len(names) + 1
        for first in range(0, len(keys), step):
            rows = (self._row(self.groups.pop(key)) for key in keys[first : first + step])
            gatherer.add(np.array(list(rows)))
        return Pass(self._path, labels, gatherer.counters(), self._may_be_cut)

    def _row(self, group: _Group) -> Column:
        counts = np.full(len(self._numbers), nan)
        for places, values in group.values:
            counts[list(places)] = values
        times = np.repeat(list(group.durations), list(group.durations.values()))
        return np.concatenate([[np.median(times) if times.size else nan], group.launch, counts])
