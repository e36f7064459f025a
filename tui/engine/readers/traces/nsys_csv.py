"""Nsight Systems' cuda_gpu_trace, as CSV: the GPU's side of a trace, with no calls."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.formulas import Column
from tui.engine.base.tables import Rows, columns_of, picker, rows_of
from tui.engine.model.trace import NONE, Gpu, Shape, Trace, Work
from tui.engine.readers.numbers import APART, base_unit, decimal_mark, joined, numbers, whole
from tui.engine.readers.traces.builder import BATCH, Builder, copy_name, dim3
from tui.engine.readers.traces.nsys_sqlite import HOW_TO_RECORD, ORIGIN
from tui.engine.readers.traces.signatures import is_nsys_header
from tui.engine.readers.traces.tables import up_to_cut

_FIGURES = ("start", "duration", "bytes", "reg/trd", "stcsmem", "dymsmem")
_DEVICE = re.compile(r"(.*) \((\d{1,4})\)")
_DIRECTION = re.compile(r"\b([HDPA])[a-z]*-?to-?([HDPA])")


def read(path: Path) -> Trace:
    with rows_of(path, is_nsys_header) as rows:
        table, builder = _Table(rows), Builder(path)
        checked = map(table.checked, up_to_cut(rows, builder))
        while batch := list(islice(checked, BATCH)):
            table.add(builder, batch)
    return builder.finish(ORIGIN, gpus=table.gpus, how_to_record=HOW_TO_RECORD)


class _Table:
    def __init__(self, rows: Rows) -> None:
        titles = [title.strip().removesuffix(")").partition("(") for title in rows.header]
        self._rows, self._columns = rows, columns_of([name for name, _, _ in titles])
        for name in ("name", "duration", "start"):
            if name not in self._columns:
                raise InputError(f"{rows.path} has no column '{name.capitalize()}'.")
        places = {name: self._columns[name] for name in _FIGURES if name in self._columns}
        self._factors = {name: base_unit(titles[at][2])[0] for name, at in places.items()}
        self._pick = picker([*places.values()])
        self.gpus: dict[int, Gpu] = {}

    def _cell(self, row: list[str], name: str) -> str:
        return row[self._columns[name]].strip() if name in self._columns else ""

    def checked(self, row: list[str]) -> list[str]:
        name, grid = self._cell(row, "name"), self._cell(row, "grdx")
        if not (name and whole(grid)) and (grid or name[:1] != "["):
            raise self._rows.damaged("is not a launch, as it lacks a kernel's name or a grid")
        return row

    def _figures(self, batch: Sequence[list[str]]) -> dict[str, Column]:
        cells = [joined(self._pick(row)) for row in batch]
        # nsys writes plain numbers, so 1.024 is a fraction unless a spreadsheet has been at it.
        mark = decimal_mark(cells, self._rows.path) if any("," in row for row in cells) else "."
        values = numbers(APART.join(cells), mark).reshape(len(cells), -1).T
        figures = dict.fromkeys(_FIGURES, np.full(len(batch), np.nan))
        for (name, factor), column in zip(self._factors.items(), values, strict=True):
            # Shared memory that is rounded to a kilobyte is of no use.
            if not (name.endswith("smem") and factor > 1000):
                figures[name] = np.rint(column * factor)
        return figures

    def add(self, builder: Builder, batch: Sequence[list[str]]) -> None:
        figures = self._figures(batch)
        is_timed = (np.abs(figures["start"]) + np.abs(figures["duration"])) < 2**61
        has_size = np.array([bool(self._cell(row, "bytes")) for row in batch])
        is_timed &= ~(has_size & np.isnan(figures["bytes"]))  # or the event is a damaged one
        start = np.where(is_timed, figures["start"], 0).astype(np.int64)
        kinds, names = zip(*map(self._activity, batch), strict=True)
        sizes = zip(*(figures[name].tolist() for name in _FIGURES[3:]), strict=True)
        builder.add_activities(
            start=start,
            end=start + np.where(is_timed, figures["duration"], -1).astype(np.int64),
            kind=kinds,
            name=builder.names.of(names),
            device=[self._device(self._cell(row, "device")) for row in batch],
            stream=[whole(self._cell(row, "strm")) or 0 for row in batch],
            shape=[
                builder.shapes[self._shape(row, size)] if kind is Work.KERNEL else NONE
                for row, kind, size in zip(batch, kinds, sizes, strict=True)
            ],
            bytes=np.nan_to_num(figures["bytes"]).clip(0, 2**61),
        )

    def _activity(self, row: list[str]) -> tuple[Work, str]:
        name = self._cell(row, "name")
        if self._cell(row, "grdx"):
            return Work.KERNEL, name
        if "memset" in name.lower():
            return Work.MEMSET, "Memset"
        if "graph" in name.lower():
            return Work.GRAPH, name.strip("[]")
        direction = "to".join(ends.groups()) if (ends := _DIRECTION.search(name)) else ""
        memories = (self._cell(row, f"{end}memkd").title() for end in ("src", "dst"))
        return Work.COPY, copy_name(direction, *memories)

    def _device(self, text: str) -> int:
        if (device := _DEVICE.fullmatch(text)) is None:
            return 0
        self.gpus[int(device[2])] = Gpu(device[1])
        return int(device[2])

    def _shape(self, row: list[str], sizes: Sequence[float]) -> Shape:
        grid, block = (
            dim3([whole(self._cell(row, stem + axis)) for axis in "xyz"]) for stem in ("grd", "blk")
        )
        registers, static, dynamic = (int(size) if 0 <= size < 2**40 else None for size in sizes)
        shared = None if static is None or dynamic is None else static + dynamic
        return Shape(grid, block, registers, shared, static)
