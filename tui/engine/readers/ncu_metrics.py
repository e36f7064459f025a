"""Nsight Compute's raw and details pages, as CSV."""

import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter

import numpy as np

from tui.engine.counters.catalogue import nvidia_names
from tui.engine.counters.profile import Column, Dispatch, Profile, Rule
from tui.engine.errors import InputError
from tui.engine.model import Dim3
from tui.engine.readers.ncu_numbers import base_unit, decimal_mark, joined, numbers
from tui.engine.readers.tables import Rows, columns_of, picker

ORIGIN = "Nsight Compute"
_DEVICE_NAME = "device__attribute_display_name"
_COUNTER = re.compile(r"\w+[_:][\w.:]+")  # as no column about the launch itself is named
_SHAPE = re.compile(r"\((\d+)\D+(\d+)\D+(\d+)\)")
_NUMERIC = re.compile(r"-?\d[\d.,\s'’]*(e[-+]?\d+)?\s*([({].*)?|n/a|nan|-|", re.IGNORECASE)
_NOT_DIGITS = re.compile(r"\.0$|[.,\s'’]")
_CAPABILITY = re.compile(r"(\d{1,2})(?:[.,](\d)0*)?")
_RULE_COLUMNS = ("rule name", "rule type", "rule description", "estimated speedup")


def read_metrics(rows: Rows, header: list[str], rest: Iterator[list[str]]) -> Profile:
    columns = columns_of(header)
    page = _details if "metric name" in columns else _raw
    profile = page(rows, columns, rest)
    if not profile.dispatches:
        raise InputError(
            f"{rows.path} holds no launches: no kernel ran, or none matched the filters."
        )
    return profile


@lru_cache(1024)
def _shape(text: str) -> Dim3 | None:
    match = _SHAPE.fullmatch(text.strip())
    return (int(match[1]), int(match[2]), int(match[3])) if match else None


def _dispatch(row: list[str], columns: dict[str, int], number: int) -> Dispatch:
    def cell(name: str) -> str:
        return row[at].strip() if (at := columns.get(name, len(row))) < len(row) else ""

    def whole(name: str) -> int | None:
        digits = _NOT_DIGITS.sub("", cell(name))
        return int(digits) if digits.isdecimal() and len(digits) < 16 else None

    capability = _CAPABILITY.fullmatch(cell("cc"))
    return Dispatch(
        number if (given := whole("id")) is None else given,
        sys.intern(cell("kernel name") or cell("function name") or "unnamed kernel"),
        whole("device") if "device" in columns else whole("device id"),
        f"sm_{capability[1]}{capability[2] or 0}" if capability else None,
        _shape(cell("block size")),
        _shape(cell("grid size")),
        cell("process id"),
    )


def _raw(rows: Rows, columns: dict[str, int], rest: Iterator[list[str]]) -> Profile:
    counters = {name: at for name, at in columns.items() if _COUNTER.fullmatch(name)}
    if not counters:
        raise InputError(f"{rows.path} has no column of metrics.")
    width, name_at = max(columns.values()) + 1, columns.get("kernel name", 0)
    units, texts, devices = [""] * width, {}, {}
    dispatches: list[Dispatch] = []
    cells: list[str] = []
    for row in rest:
        if len(row) < width:
            raise rows.damaged(f"has {len(row)} of {width} cells, so the export is cut short")
        if not (row[0].strip() or row[name_at].strip()):
            if dispatches and row != units:
                raise rows.damaged(
                    "starts a second export with other units; open them as two files"
                )
            units = row
        elif columns_of(row[:2]).items() <= columns.items() and row[0][:1].isalpha():
            continue  # the header again, where exports were joined
        else:
            if not dispatches:
                texts = {
                    n: row[at] for n, at in counters.items() if not _NUMERIC.fullmatch(row[at])
                }
                # Those that start as numbers nearly always stay so, and are then read faster.
                names = [name for name in counters if name not in texts]
                plain = [name for name in names if row[counters[name]][-1:].isdigit()]
                odd = [name for name in names if name not in set(plain)]
                pickers = [picker([counters[name] for name in each]) for each in (plain, odd)]
            dispatches.append(dispatch := _dispatch(row, columns, len(dispatches)))
            cells += (joined(each(row)) for each in pickers)
            if _DEVICE_NAME in counters:
                devices[dispatch.gpu] = row[counters[_DEVICE_NAME]]
    if not dispatches:
        return Profile(ORIGIN, (), {}, np.empty((0, 0)))
    mark = decimal_mark(cells, rows.path)
    scales = {name: base_unit(units[counters[name]]) for name in (*plain, *odd, *texts)}
    matrix = np.empty((len(dispatches), len(scales)))
    for values in reversed(matrix):  # each row's text is freed as it is read
        values[len(plain) :] = np.nan
        values[len(plain) : len(names)] = numbers(cells.pop(), mark)[: len(odd)]
        values[: len(plain)] = numbers(cells.pop(), mark)[: len(plain)]
    matrix *= [factor for factor, _ in scales.values()]
    named_units = {name: unit for name, (_, unit) in scales.items()}
    return Profile(ORIGIN, dispatches, named_units, matrix, texts, devices=devices)


def _counter_named(label: str, unit: str) -> str:
    known, name = nvidia_names()["display"], label.strip().lower()
    return known.get(f"{name} {unit}") or known.get(name) or name


def _details(rows: Rows, columns: dict[str, int], rest: Iterator[list[str]]) -> Profile:
    if "metric value" not in columns:
        hint = "; --print-summary's averages are not read" * ("average" in columns)
        raise InputError(f"{rows.path} has no column 'Metric Value'{hint}.")
    name_at, value_at = columns["metric name"], columns["metric value"]
    unit_at = columns.get("metric unit")
    identity = itemgetter(*(columns.get(name, 0) for name in ("id", "process id", "kernel name")))
    dispatches: list[Dispatch] = []
    launches: dict[object, int] = {}
    places: dict[tuple[str, str], int] = {}  # a label and its unit, numbered
    cells: list[dict[int, str]] = []
    rules: dict[int, list[Rule]] = {}
    launch, last, shortest = 0, None, max(name_at, value_at, unit_at or 0) + 1
    for row in rest:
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
            if label.lower() == "metric name":
                places.popitem()
                continue
            last, launch = (
                key,
                launches.setdefault(key, len(cells)) if "id" in columns else len(cells),
            )
            if launch == len(cells):
                dispatches.append(_dispatch(row, columns, launch))
                cells.append({})
        if label:
            cells[launch][place] = row[value_at]
        elif rule := _rule(row, columns):
            rules.setdefault(launch, []).append(rule)
    labels = [label for label, _ in places]
    if len(cells) > 1 and dispatches[-2].arch == dispatches[-1].arch:
        whole, final = ([labels[place] for place in each] for each in cells[-2:])
        if len(final) < len(whole) and final == whole[: len(final)]:
            raise rows.damaged(
                f"ends a launch at {len(final)} of {len(whole)} metrics, so the export is cut short"
            )
    mark = decimal_mark([joined([*each.values()]) for each in cells], rows.path)
    return _details_profile(dispatches, places, cells, mark, rules)


def _details_profile(
    dispatches: list[Dispatch],
    places: dict[tuple[str, str], int],
    cells: list[dict[int, str]],
    mark: str,
    rules: dict[int, list[Rule]],
) -> Profile:
    """Each row has a unit of its own, so one counter can come under several."""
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
    devices = {dispatches[0].gpu: texts[_DEVICE_NAME]} if _DEVICE_NAME in texts else {}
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
    estimate = float(speedup.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?", speedup) else None
    is_warning = kind.upper() in ("WRN", "OPT", "ERR")
    return Rule(sys.intern(name), "warning" if is_warning else "info", sys.intern(text), estimate)
