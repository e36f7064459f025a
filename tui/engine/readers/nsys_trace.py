"""Nsight Systems' cuda_gpu_trace, as CSV: each launch's time and shape, and no counters."""

import re
from collections.abc import Iterator
from math import nan, prod

import numpy as np

from tui.engine.counters.profile import DURATION, Dispatch, Profile
from tui.engine.errors import InputError
from tui.engine.readers.ncu_numbers import base_unit, decimal_mark, joined, numbers
from tui.engine.readers.tables import Rows, columns_of

ORIGIN = "Nsight Systems"
_SHAPES = ("grdx", "grdy", "grdz", "blkx", "blky", "blkz")
_COUNTERS = {
    "duration": (DURATION, "ns"),
    "reg/trd": ("launch__registers_per_thread", "register/thread"),
    "stcsmem": ("launch__shared_mem_per_block_static", "byte/block"),
    "dymsmem": ("launch__shared_mem_per_block_dynamic", "byte/block"),
}
_CAVEAT = "Nsight Systems gives times and launch shapes, and no counters."


def read_trace(rows: Rows, header: list[str], rest: Iterator[list[str]]) -> Profile:
    titles = [re.fullmatch(r"(.*?)\s*(?:\((\w+)\))?", each.strip(), re.DOTALL) for each in header]
    columns = columns_of([each[1] if each else "" for each in titles])
    for name in ("name", "duration"):
        if name not in columns:
            raise InputError(f"{rows.path} has no column '{name.capitalize()}'.")
    counters = {name: columns[name] for name in _COUNTERS if name in columns}
    dispatches: list[Dispatch] = []
    cells, devices = [], {}
    for row in rest:
        if len(row) < len(header):
            raise rows.damaged(f"has {len(row)} of {len(header)} cells, so the export is cut short")
        name = row[columns["name"]].strip()
        if re.match(r"\[CUDA mem", name, re.IGNORECASE):
            continue
        sizes = numbers(
            joined([row[columns[each]] if each in columns else "" for each in _SHAPES]), ""
        )
        whole = [int(each) if 0 < each < 2**32 else 0 for each in sizes]
        grid, block = ((x, y, z) if x and y and z else None for x, y, z in (whole[:3], whole[3:]))
        device = (
            re.fullmatch(r"(.*) \((\d{1,4})\)", row[columns["device"]].strip())
            if "device" in columns
            else None
        )
        gpu = int(device[2]) if device else None
        devices.update({gpu: device[1]} if device else {})
        dispatches.append(Dispatch(len(dispatches), name, gpu, None, block, grid))
        cells.append(joined([row[at] for at in counters.values()]))
    if not dispatches:
        raise InputError(f"{rows.path} holds no launches: the program ran no kernel.")
    # nsys writes plain numbers, so 1.024 is a fraction unless a spreadsheet has been at it.
    mark = decimal_mark(cells, rows.path) if any("," in each for each in cells) else "."
    values = np.array([numbers(each, mark) for each in cells])
    for number, (name, at) in enumerate(counters.items()):
        factor, _ = base_unit((title[2] or "") if (title := titles[at]) else "")
        values[:, number] *= factor
        if name.endswith("smem") and factor > 1000:  # rounded to a kilobyte, which is no use
            values[:, number] = nan
    sizes_of = [
        [prod(shape) if shape else nan for shape in (each.grid, each.block)] for each in dispatches
    ]
    units = dict(_COUNTERS[name] for name in counters) | {
        "launch__grid_size": "",
        "launch__block_size": "",
    }
    return Profile(
        ORIGIN, dispatches, units, np.hstack([values, sizes_of]), devices=devices, caveat=_CAVEAT
    )
