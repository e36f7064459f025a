"""Each other format of traces, profiles and code at ten times a usual size, against that size."""

import csv
import gzip
import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import traces
from benchmarks.analysis import timed_with_children, use_empty_cache
from benchmarks.result import MOST_GROWTH, Result
from benchmarks.terminal import GPULENS
from tests import made_up
from tests.amd import builds

_DATA = Path(__file__).resolve().parents[2] / "shared/data"

_EVENTS, _LAUNCHES, _KERNELS = 100_000, 200, 20
_PERIOD_NS, _ID_STEP = 10**11, 10**6  # beyond what any of the samples spans
_TIMES = {"start", "end", "Start_Timestamp", "End_Timestamp", "start_timestamp", "end_timestamp"}
_IDS = {"id", "event_id", "stack_id", "correlationId", "Correlation_Id"}


def _step_of(column: str) -> int:
    return _PERIOD_NS if column in _TIMES else _ID_STEP if column in _IDS else 0


def _database(sample: str, tables: tuple[str, ...], path: Path, times: int) -> None:
    path.write_bytes(gzip.decompress((_DATA / "traces" / sample).read_bytes()))
    with closing(sqlite3.connect(path)) as database, database:
        every = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        sizes = {
            name: database.execute(f"SELECT count(*) FROM {name}").fetchone()[0]
            for (name,) in every.fetchall()
            if name.startswith(tables)
        }
        copies = times * (_EVENTS // sum(sizes.values()))
        for name, rows in sizes.items():
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({name})")]
            moved = ", ".join(f'"{c}" + ?1 * {_step_of(c)}' if _step_of(c) else c for c in columns)
            query = f"INSERT INTO {name} SELECT {moved} FROM {name} LIMIT {rows}"
            database.executemany(query, ([copy] for copy in range(1, copies)))


def _rocprof_csv(path: Path, times: int) -> None:
    with (_DATA / "traces/rocprofv3_csv_decode/decode_kernel_trace.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    steps = [*map(_step_of, header)]
    with path.open("w", newline="") as file:
        (writer := csv.writer(file)).writerow(header)
        writer.writerows(
            [
                int(cell) + copy * step if step else cell
                for cell, step in zip(row, steps, strict=True)
            ]
            for copy in range(times * (_EVENTS // len(rows)))
            for row in rows
        )


def _rocprof_json(path: Path, times: int) -> None:
    with gzip.open(_DATA / "traces/rocprofv3_json_mi350x/908_results.json.gz") as file:
        document = json.load(file)
    records = document["rocprofiler-sdk-tool"][0]["buffer_records"]
    seed = records["kernel_dispatch"]
    records["kernel_dispatch"] = [
        record | {key: record[key] + copy * _PERIOD_NS for key in _TIMES & record.keys()}
        for copy in range(times * (_EVENTS // len(seed)))
        for record in seed
    ]
    path.write_text(json.dumps(document))


def _nsys_csv(path: Path, times: int) -> None:
    row = '{0}000,700,{0},84,2,1,32,8,1,32,0.000,0.000,,,,,NVIDIA A40 (1),1,,7,"kernel{1}()"\n'
    rows = (row.format(launch + 2, launch % 50) for launch in range(times * _EVENTS))
    path.write_text(made_up.TRACE + "".join(rows))


def _ncu_text(path: Path, times: int) -> None:
    path.write_text((_DATA / "field/gemm_details.txt").read_text() * times * _LAUNCHES)


def _sass(path: Path, times: int) -> None:
    head, mark, rest = (_DATA / "field/column.cuobjdump.sass").read_text().partition("\t\tFunction")
    names = (f"column{number}" for number in range(10 * times * _KERNELS))
    path.write_text(head + "".join(mark + rest.replace("first_column", name) for name in names))


def _hip(times: int) -> str:
    head, mark, rest = builds.SOURCE.partition("__global__")
    names = (f"turn{number}" for number in range(times * _KERNELS))
    return head + "".join(mark + rest.replace("turn", name) for name in names)


_NSYS_TABLES = ("CUPTI_ACTIVITY_KIND_", "NVTX_EVENTS")
_ROCPD_TABLES = ("rocpd_event", "rocpd_region", "rocpd_kernel_dispatch")
# By the command that reads it, and its file's name.
_FORMATS: dict[str, dict[str, Callable[[Path, int], object]]] = {
    "trace": {
        "pytorch.json": lambda path, times: traces.grow(path, times * _EVENTS),
        "nsys.sqlite": partial(_database, "nsys_h100_two_gpus/report.sqlite.gz", _NSYS_TABLES),
        "nsys.csv": _nsys_csv,
        "rocpd.db": partial(_database, "rocpd_converted/decode_results.db.gz", _ROCPD_TABLES),
        "rocprof_kernel_trace.csv": _rocprof_csv,
        "rocprof.json": _rocprof_json,
    },
    "counters": {"ncu.txt": _ncu_text},
    "analyze": {
        "listing.sass": _sass,
        "source.hip": lambda path, times: path.write_text(_hip(times)),
        "amd.s": lambda path, times: path.write_text(builds.assembly("gfx942", _hip(times))),
        "amd.o": lambda path, times: path.write_bytes(builds.code_object("gfx942", _hip(times))),
    },
}


def _launches_or_kernels(report: dict[str, Any]) -> int:
    return sum(kernel.get("count", 1) for kernel in report["kernels"])


def measure(scratch: Path) -> Iterator[Result]:
    output = scratch / "output"
    for command, formats in _FORMATS.items():
        for name, write in formats.items():
            figures, counts, path = [], [], scratch / name
            for times in (1, 10):
                write(path, times)
                use_empty_cache(scratch)
                figures.append(
                    timed_with_children([GPULENS, command, path, "--format=json"], output)
                )
                counts.append(_launches_or_kernels(json.loads(output.read_text())))
                path.unlink()
            assert counts[1] >= 9 * counts[0] > 0, (name, counts)
            (short, least), (long, most) = figures
            yield Result(f"{name}, ten times", long, "s", short, "once", most_times=MOST_GROWTH)
            yield Result("its memory", most, "MB", least, "once", most_times=10)
