"""Nsight Compute's raw page, as CSV: a row for each launch, and a column for each counter."""

import re
from functools import lru_cache, partial

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.formulas import Column
from tui.engine.base.tables import Rows, columns_of, picker
from tui.engine.model.launches import Dispatch, Profile
from tui.engine.readers.ncu_launches import DEVICE_NAME, ORIGIN, LaunchColumns, no_launches
from tui.engine.readers.numbers import APART, base_unit, decimal_mark, joined, numbers

_COUNTER = re.compile(r"(?=.*[_:])\w[\w.:]+")  # as no column about the launch itself is named
_NUMERIC = re.compile(r"-?\d[\d.,\s'’]*+(e[-+]?\d+)?\s*([({].*)?|n/a|nan|-|", re.IGNORECASE)
_ROWS_AT_ONCE = 8  # so that their numbers stay in the CPU's cache


class _Cells:
    """The counters' text, kept until the whole file has told which its decimal mark is.

    One cell that is no number slows all those that are read with it. Columns nearly always stay as
    they start, so those that do not start as numbers are kept apart.
    """

    def __init__(self, counters: dict[str, int], first: list[str]) -> None:
        cells = {name: first[at].strip() for name, at in counters.items()}
        self.texts = {name: text for name, text in cells.items() if not _NUMERIC.fullmatch(text)}
        plain = {
            at: name
            for name, at in counters.items()
            if name not in self.texts and cells[name][-1:].isdigit()
        }
        odd = [name for name, at in counters.items() if at not in plain]
        self.names, self._plain_count = [*(plain[at] for at in sorted(plain)), *odd], len(plain)
        self._pick_odd = picker([counters[name] for name in odd])
        self._not_plain = [at for at in reversed(range(len(first))) if at not in plain]
        self.plain: list[str] = []
        self.odd: list[str] = []

    def take(self, row: list[str]) -> None:
        self.odd.append(joined(self._pick_odd(row)))
        for at in self._not_plain:  # dropping the few is quicker than picking the many
            del row[at]
        self.plain.append(joined(row))

    def values(self, mark: str, factors: Column) -> Column:
        # Each counter's values lie together, as they are only ever read by column.
        matrix = np.empty((len(self.plain), len(self.names)), order="F")
        count, parse_odd = self._plain_count, lru_cache(64)(partial(numbers, mark=mark))
        for start in reversed(range(0, len(matrix), _ROWS_AT_ONCE)):
            block = np.empty((len(self.plain) - start, len(self.names)))
            plain = numbers(APART.join(self.plain[start:]), mark)
            block[:, :count] = plain.reshape(len(block), -1)[:, :count]
            block[:, count:] = [parse_odd(e)[: len(self.names) - count] for e in self.odd[start:]]
            matrix[start : len(self.plain)] = block * factors
            del self.plain[start:], self.odd[start:]
        return matrix


def read(rows: Rows) -> Profile:
    columns, launch = columns_of(rows.header), LaunchColumns(rows)
    counters = {name: at for name, at in columns.items() if _COUNTER.fullmatch(name)}
    if not counters:
        raise InputError(f"{rows.path} has no column of metrics.")
    identity = picker([columns[name] for name in ("id", "kernel name") if name in columns] or [0])
    units, cells, devices = [""] * len(rows.header), None, {}
    dispatches: list[Dispatch] = []
    for row in rows.whole():
        if not "".join(identity(row)).strip():
            if dispatches and row != units:
                raise rows.damaged("names no launch, or starts a second export with other units")
            units = row
            continue
        dispatches.append(dispatch := launch.dispatch(row, len(dispatches)))
        if DEVICE_NAME in counters:
            devices[dispatch.gpu] = row[counters[DEVICE_NAME]].strip()
        cells = cells or _Cells(counters, row)
        cells.take(row)
    if cells is None:
        raise no_launches(rows)
    mark = decimal_mark([*cells.plain, *cells.odd], rows.path)
    factors, bases = zip(*(base_unit(units[counters[name]]) for name in cells.names), strict=True)
    values, named = cells.values(mark, np.array(factors)), zip(cells.names, bases, strict=True)
    return Profile(ORIGIN, dispatches, dict(named), values, cells.texts, devices=devices)
