"""Nsight Compute's details page, as CSV: a row for each metric of a launch, and for each rule."""

import re
import sys
from operator import itemgetter

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.formulas import Column
from tui.engine.base.tables import MOST_COLUMNS, MOST_VALUES, Rows, columns_of
from tui.engine.counters.catalogue import nvidia_names
from tui.engine.model.launches import Dispatch, Profile, Rule
from tui.engine.readers.ncu_launches import DEVICE_NAME, ORIGIN, LaunchColumns, no_launches
from tui.engine.readers.numbers import base_unit, decimal_mark, joined, numbers

_RULE_COLUMNS = ("rule name", "rule type", "rule description", "estimated speedup")


def _counter_named(label: str, unit: str) -> str:
    known, name = nvidia_names()["display"], " ".join(label.lower().split())
    return known.get(f"{name} {unit}") or known.get(name) or name


def read(rows: Rows) -> Profile:
    columns, about = columns_of(rows.header), LaunchColumns(rows)
    if "metric value" not in columns:
        hint = "; --print-summary's averages are not read" if "average" in columns else ""
        raise InputError(f"{rows.path} has no column 'Metric Value'{hint}.")
    name_at, value_at = columns["metric name"], columns["metric value"]
    unit_at = columns.get("metric unit")
    keys = [columns.get(name, 0) for name in ("id", "process id", "kernel name")]
    identity, shortest = itemgetter(*keys), max(name_at, value_at, unit_at or 0, *keys) + 1
    dispatches: list[Dispatch] = []
    launches: dict[object, int] = {}
    places: dict[tuple[str, str], int] = {}  # a label and its unit, numbered
    cells: list[dict[int, str]] = []
    rules: dict[int, list[Rule]] = {}
    launch, last = 0, None
    for row in rows:
        if len(row) < shortest:
            raise rows.damaged("ends before its value, so the export is cut short")
        label = row[name_at]
        place = (
            places.setdefault((label, "" if unit_at is None else row[unit_at]), len(places))
            if label
            else -1
        )
        # With no column of ids, a metric that comes again starts the next launch.
        if (key := identity(row)) != last or ("id" not in columns and place in cells[launch]):
            if row == rows.header:  # where exports were concatenated
                places.popitem()
                continue
            last = key
            launch = launches.setdefault(key, len(cells)) if "id" in columns else len(cells)
            if launch == len(cells):
                padding = [""] * (len(rows.header) - len(row))  # ncu ends a metric's row early
                dispatches.append(about.dispatch(row + padding, launch))
                cells.append({})
        if label:
            cells[launch][place] = row[value_at]
        elif rule := _rule(row, columns):
            rules.setdefault(launch, []).append(rule)
    if not dispatches:
        raise no_launches(rows)
    if len(places) > MOST_COLUMNS or len(places) * len(cells) > MOST_VALUES:
        raise InputError(
            f"{rows.path} has {len(places):,} metrics and {len(cells):,} launches. The limit is "
            f"{MOST_COLUMNS:,} metrics, and {MOST_VALUES:,} values."
        )
    if len(cells) > 1 and dispatches[-2].arch == dispatches[-1].arch:
        labels = [label for label, _ in places]
        whole, final = ([labels[place] for place in each] for each in cells[-2:])
        if len(final) < len(whole) and final == whole[: len(final)]:
            raise rows.damaged(
                f"ends a launch at {len(final)} of {len(whole)} metrics, so the export is cut short"
            )
    mark = decimal_mark([joined([*each.values()]) for each in cells], rows.path)
    return _profile(dispatches, places, cells, mark, rules)


def _profile(
    dispatches: list[Dispatch],
    places: dict[tuple[str, str], int],
    cells: list[dict[int, str]],
    mark: str,
    rules: dict[int, list[Rule]],
) -> Profile:
    """Build the columns. Each row has its own unit, so one counter can come in several."""
    units: dict[str, str] = {}
    columns: dict[str, Column] = {}
    texts = {}
    for (label, scaled), place in places.items():
        name, (factor, unit) = _counter_named(label, scaled.strip()), base_unit(scaled)
        given = [each.get(place, "") for each in cells]
        column = numbers(joined(given), mark) * factor
        if name.startswith("launch__shared_mem") and factor > 1:
            column = _unrounded(column)
        units.setdefault(name, unit)
        columns[name] = np.where(np.isnan(column), columns.get(name, column), column)
        if np.isnan(columns[name]).all():
            texts[name] = next(filter(None, given), "")
    matrix = np.column_stack([np.empty((len(cells), 0)), *columns.values()])
    devices = {dispatches[0].gpu: texts[DEVICE_NAME]} if DEVICE_NAME in texts else {}
    return Profile(ORIGIN, dispatches, units, matrix, texts, rules, devices)


def _unrounded(sizes: Column) -> Column:
    """49 KiB is printed as 50.18 Kbyte, and those four bytes too many could cost a block."""
    whole = np.round(sizes / 16) * 16
    return np.where((np.round(sizes) % 10 == 0) & (abs(whole - sizes) <= 5), whole, sizes)


def _rule(row: list[str], columns: dict[str, int]) -> Rule | None:
    places = (columns.get(name, len(row)) for name in _RULE_COLUMNS)
    name, kind, text, speedup = (row[at].strip() if at < len(row) else "" for at in places)
    if not text:
        return None
    estimate = (
        float(speedup.replace(",", ".")) if re.fullmatch(r"\d{1,9}([.,]\d+)?", speedup) else None
    )
    is_warning = kind.upper() in ("WRN", "OPT", "ERR")
    return Rule(sys.intern(name), "warning" if is_warning else "info", sys.intern(text), estimate)
