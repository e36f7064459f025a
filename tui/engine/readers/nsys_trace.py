"""Nsight Systems' cuda_gpu_trace, as CSV: each launch's time and shape, and no counters."""

import re
from math import nan, prod
from sys import intern

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.tables import Rows, columns_of, picker
from tui.engine.model import Dim3
from tui.engine.model.launches import DURATION, Dispatch, Profile
from tui.engine.readers.numbers import APART, base_unit, decimal_mark, joined, numbers, whole

ORIGIN = "Nsight Systems"
_COUNTERS = {
    "duration": (DURATION, "ns"),
    "reg/trd": ("launch__registers_per_thread", "register/thread"),
    "stcsmem": ("launch__shared_mem_per_block_static", "byte/block"),
    "dymsmem": ("launch__shared_mem_per_block_dynamic", "byte/block"),
}
_SIZES = {"launch__grid_size": "", "launch__block_size": ""}
_DEVICE = re.compile(r"(.*) \((\d{1,4})\)")
_CAVEAT = "Nsight Systems gives times and launch shapes, and no counters."


def read(rows: Rows) -> Profile:
    titles = [each.strip().removesuffix(")").partition("(") for each in rows.header]
    columns = columns_of([name for name, _, _ in titles])
    for name in ("name", "duration"):
        if name not in columns:
            raise InputError(f"{rows.path} has no column '{name.capitalize()}'.")
    counters = {name: columns[name] for name in _COUNTERS if name in columns}
    pick, cells, devices = picker([*counters.values()]), [], dict[int | None, str]()
    dispatches: list[Dispatch] = []

    def cell(name: str) -> str:
        return row[columns[name]].strip() if name in columns else ""

    def shape(stem: str) -> Dim3 | None:
        x, y, z = (whole(cell(stem + axis)) for axis in "xyz")
        return (x, y, z) if x and y and z and max(x, y, z) < 2**32 else None

    for row in rows.whole():
        if not cell("grdx") and cell("name")[:1] in "[":  # a copy, or a memset
            continue
        if not (cell("name") and whole(cell("grdx"))):
            raise rows.damaged("is not a launch, as it lacks a kernel's name or a grid")
        gpu = None
        if device := _DEVICE.fullmatch(cell("device")):
            devices[gpu := int(device[2])] = device[1]
        block, grid = shape("blk"), shape("grd")
        dispatches.append(Dispatch(len(dispatches), intern(cell("name")), gpu, None, block, grid))
        cells.append(joined(pick(row)))
    if not dispatches:
        raise InputError(f"{rows.path} holds no launches: the program ran no kernel.")
    # nsys writes plain numbers, so 1.024 is a fraction unless a spreadsheet has been at it.
    mark = decimal_mark(cells, rows.path) if any("," in each for each in cells) else "."
    factors = {name: base_unit(titles[at][2])[0] for name, at in counters.items()}
    # Shared memory that is rounded to a kilobyte is of no use.
    usable = [nan if name.endswith("smem") and e > 1000 else e for name, e in factors.items()]
    values = numbers(APART.join(cells), mark).reshape(len(cells), -1) * usable
    sizes = [[float(prod(e)) if e else nan for e in (d.grid, d.block)] for d in dispatches]
    units = dict(_COUNTERS[name] for name in counters) | _SIZES
    values = np.hstack([values, sizes])
    return Profile(ORIGIN, dispatches, units, values, devices=devices, caveat=_CAVEAT)
