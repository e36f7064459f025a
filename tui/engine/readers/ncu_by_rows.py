"""What Nsight Compute's window exports as CSV: a row for each metric, a column for each launch."""

import re
from dataclasses import replace

from tui.engine.base.errors import InputError
from tui.engine.base.tables import MOST_COLUMNS, Rows
from tui.engine.counters.catalogue import nvidia_names
from tui.engine.model.launches import Dispatch, Profile
from tui.engine.readers.ncu_launches import described
from tui.engine.readers.ncu_values import profile_of
from tui.engine.readers.numbers import whole

_LABEL = re.compile(r"(.*?)\s*(?:\[([^\[\]]*)\])?", re.DOTALL)
_COUNTER = re.compile(r"(?!breakdown:|group:)(?=.*_)\w[\w.:]+")  # those two list other metrics
_INSTANCES = re.compile(r"\s*\{[\d.,\s]+\}$")
_NAMES = ("demangled name", "mangled name", "kernel name", "function name")
_ABOUT = (*_NAMES, "process", "device name", "grid size", "block size")


def read(rows: Rows) -> Profile:
    ids = [int(cell) for cell in rows.header[1:] if cell.strip()]
    about: list[dict[str, str]] = [{} for _ in ids]
    cells: list[dict[int, str]] = [{} for _ in ids]
    places: dict[tuple[str, str], int] = {}
    for row in rows:
        if any(row[len(ids) + 1 :]) or len(row) <= len(ids):
            raise rows.damaged(f"has {len(row) - 1:,} values for {len(ids):,} launches")
        match = _LABEL.fullmatch(row[0].strip())
        label, unit = (match[1], match[2] or "") if match else ("", "")
        name, values = label.lower(), [_INSTANCES.sub("", cell.strip()) for cell in row[1:]]
        if name == "id":
            raise rows.damaged("starts a second export; open them as two files")
        if name in _ABOUT or name == "launch__device_id":
            for facts, value in zip(about, values, strict=False):
                facts[name] = value
        if _COUNTER.fullmatch(name) or (name in nvidia_names()["display"] and name not in _ABOUT):
            place = places.setdefault((label, unit), len(places))
            for launch, value in zip(cells, values, strict=False):
                launch[place] = value
        if len(places) > MOST_COLUMNS:
            break  # to be refused
    if not places:
        raise InputError(f"{rows.path} has a row of ids, but no row of ncu's metrics.")
    dispatches = [*map(_dispatch, ids, about)]
    profile = profile_of(rows.path, dispatches, places, cells, {})
    named = zip(dispatches, (facts.get("device name") for facts in about), strict=True)
    devices = {dispatch.gpu: name for dispatch, name in named if name}
    return replace(profile, devices={**profile.devices, **devices})


def _dispatch(number: int, facts: dict[str, str]) -> Dispatch:
    process = re.match(r"\[(\d+)\]", facts.get("process", ""))
    columns = {
        "kernel name": next(filter(None, map(facts.get, _NAMES)), ""),
        "process id": process[1] if process else "",
        "grid size": facts.get("grid size", ""),
        "block size": facts.get("block size", ""),
    }
    dispatch = described(tuple(columns), *columns.values())
    return dispatch._replace(id=number, gpu=whole(facts.get("launch__device_id", "")))
