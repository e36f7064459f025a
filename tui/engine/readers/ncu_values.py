"""Nsight Compute's metrics where each is printed with its own name and unit, as a profile."""

import re
import sys
from pathlib import Path

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.formulas import Column
from tui.engine.base.tables import MOST_COLUMNS, MOST_VALUES
from tui.engine.counters.catalogue import nvidia_names
from tui.engine.model.launches import Dispatch, Profile, Rule
from tui.engine.readers.ncu_launches import DEVICE_NAME, ORIGIN
from tui.engine.readers.numbers import base_unit, decimal_mark, joined, numbers


def _counter_named(label: str, unit: str) -> str:
    known, name = nvidia_names()["display"], " ".join(label.lower().split())
    return known.get(f"{name} {unit}") or known.get(name) or name


def profile_of(
    path: Path,
    dispatches: list[Dispatch],
    places: dict[tuple[str, str], int],
    cells: list[dict[int, str]],
    rules: dict[int, list[Rule]],
) -> Profile:
    """Build the columns. One counter can come in several units.

    `places` numbers each label and unit, and `cells` has each launch's values by that number.
    """
    if len(places) > MOST_COLUMNS or len(places) * len(cells) > MOST_VALUES:
        raise InputError(
            f"{path} has {len(places):,} metrics and {len(cells):,} launches. The limit is "
            f"{MOST_COLUMNS:,} metrics, and {MOST_VALUES:,} values."
        )
    mark = decimal_mark([joined([*launch.values()]) for launch in cells], path)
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


def rule_of(name: str, kind: str, text: str, speedup: str) -> Rule:
    estimate = (
        float(speedup.replace(",", ".")) if re.fullmatch(r"\d{1,9}([.,]\d+)?", speedup) else None
    )
    is_warning = kind.upper() in ("WRN", "OPT", "ERR")
    return Rule(sys.intern(name), "warning" if is_warning else "info", sys.intern(text), estimate)
