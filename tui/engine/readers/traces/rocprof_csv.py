"""The CSV files of rocprofv3: a kernel trace, and the files of the same prefix beside it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from string import ascii_letters

from tui.engine.base.errors import InputError
from tui.engine.base.tables import header_naming
from tui.engine.base.user_files import head_of
from tui.engine.base.words import shortened
from tui.engine.model.trace import Gpu, Host, Trace, Work
from tui.engine.readers.numbers import whole
from tui.engine.readers.traces import rocprof
from tui.engine.readers.traces.builder import Builder
from tui.engine.readers.traces.signatures import format_of, is_rocprof_header
from tui.engine.readers.traces.tables import Columns, batches_of

_PARTS = ("kernel_trace", "memory_copy_trace", "hip_api_trace", "marker_api_trace", "regions_trace")
_AGENTS = "agent_info"
_NAME = re.compile(rf"(.*?)({'|'.join(_PARTS)})(\.csv(?:\.gz)?)")
_WORDS = f"{ascii_letters} "


def files_of(path: Path) -> list[Path]:
    """List the files of its run, there or not, the kernel trace first."""
    if (match := _NAME.fullmatch(path.name)) is None:
        return [path]
    return [path.with_name(f"{match[1]}{part}{match[3]}") for part in (*_PARTS, _AGENTS)]


def main_file(path: Path) -> Path:
    return next(filter(os.path.isfile, files_of(path)[: len(_PARTS)]), path)


def read(path: Path) -> Trace:
    builder, files = Builder(main_file(path)), files_of(path)
    for file in filter(os.path.isfile, files[: len(_PARTS)]):
        if (head := head_of(file)).strip() and format_of(head, file) != "rocprof_csv":
            raise InputError(f"{file} does not start with a header of rocprofv3's.")
        for columns in batches_of(file, is_rocprof_header, builder):
            try:
                _add(builder, columns)
            except KeyError as error:
                raise InputError(f"{file} has no column {error.args[0].title()}.") from error
            except ValueError as error:
                raise InputError(
                    f"{file} has the timestamp {error}, which is not whole nanoseconds. "
                    "A spreadsheet rounds them, so open the file that rocprofv3 wrote."
                ) from error
    gpus: dict[int, Gpu] = {}
    for file in filter(os.path.isfile, files[len(_PARTS) :]):
        for columns in batches_of(file, header_naming("logical_node_id"), builder):
            gpus |= _gpus(columns)
    return builder.finish(**rocprof.FACTS, gpus=gpus, files=files)  # type: ignore[arg-type]


def _numbers(columns: Columns, *names: str) -> list[int]:
    """Read the first of these columns that there is, with cells such as `1` or `Agent 1`."""
    cells = next((columns[name] for name in names if name in columns), None)
    if cells is None:
        return [0] * len(next(iter(columns.values())))
    found = {cell: whole(cell.strip().lstrip(_WORDS)) or 0 for cell in set(cells)}
    return [*map(found.__getitem__, cells)]


def _timestamps(cells: Sequence[str]) -> list[int]:
    with suppress(ValueError):
        return [*map(int, cells)]
    return [*map(_exact, cells)]


def _exact(cell: str) -> int:
    """Read 1234.0 or 1.234E+3, but not 1.2E+3, which has lost digits."""
    with suppress(ArithmeticError, ValueError):
        number = Decimal(cell)
        if number.as_tuple().exponent in range(-9, 1) and number == int(number):
            return int(number)
    raise ValueError(repr(shortened(cell, 40)))


def _names(cells: Sequence[str]) -> Iterator[str]:
    tidied = {cell: " ".join(cell.split()) for cell in set(cells)}
    return map(tidied.__getitem__, cells)


def _add(builder: Builder, columns: Columns) -> None:
    def sides(name: str) -> Sequence[tuple[int, ...]]:
        return list(zip(*(_numbers(columns, f"{name}_{axis}") for axis in "xyz"), strict=True))

    times = {side: _timestamps(columns[f"{side}_timestamp"]) for side in ("start", "end")}
    correlation = _numbers(columns, "correlation_id")
    if "function" in columns:
        kinds = [Host.RANGE if rocprof.is_range(text) else Host.CALL for text in columns["domain"]]
        threads = zip(_numbers(columns, "process_id"), _numbers(columns, "thread_id"), strict=True)
        builder.add_host(
            **times,
            kind=kinds,
            name=builder.names.of(_names(columns["function"])),
            thread=builder.threads.of(threads),
            correlation=[
                number if kind is Host.CALL else 0
                for kind, number in zip(kinds, correlation, strict=True)
            ],
        )
        return
    queues = zip(_numbers(columns, "stream_id"), _numbers(columns, "queue_id"), strict=True)
    common = {**times, "correlation": correlation, "stream": [s or queue for s, queue in queues]}
    if "direction" in columns:
        ends = (_numbers(columns, f"{end}_agent_id") for end in ("source", "destination"))
        names, devices = zip(*map(rocprof.copy_of, columns["direction"], *ends), strict=True)
        sizes = _numbers(columns, "bytes", "size")
        name = builder.names.of(names)
        builder.add_activities(**common, kind=Work.COPY, name=name, device=devices, bytes=sizes)
        return
    if not all(map(str.strip, columns["kernel_name"])) or len(set(columns.get("kind", ""))) > 1:
        raise InputError(
            f"{builder.path} has a row that is no kernel's dispatch, by its Kind or Kernel_Name."
        )
    lds = _numbers(columns, "lds_block_size", "group_segment_size")
    shapes = map(rocprof.shape_of, sides("grid_size"), sides("workgroup_size"), lds)
    builder.add_activities(
        **common,
        kind=Work.KERNEL,
        name=builder.names.of(_names(columns["kernel_name"])),
        device=_numbers(columns, "agent_id"),
        shape=builder.shapes.of(shapes),
    )


def _gpus(columns: Columns) -> dict[int, Gpu]:
    numbers, counts = _numbers(columns, "logical_node_id"), _numbers(columns, "cu_count")
    kinds, products, names = (
        columns.get(name, [""] * len(numbers)) for name in ("agent_type", "product_name", "name")
    )
    rows = zip(numbers, kinds, products, counts, names, strict=True)
    return {
        number: Gpu(product, count or None, name or None)
        for number, kind, product, count, name in rows
        if kind == "GPU"
    }
