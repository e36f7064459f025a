"""Opening exports grown to 10,000 launches, against a bare pass of the csv module over them."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, groupby
from pathlib import Path
from statistics import median

from benchmarks.result import Result
from benchmarks.terminal import GPULENS

LAUNCHES = 10_000
_EXPORTS = Path(__file__).resolve().parents[2] / "shared" / "data" / "ncu"
_BARE = "import csv, sys\nfor row in csv.reader(open(sys.argv[1], newline='')): pass"


def grow(page: str, target: Path, count: int = LAUNCHES) -> None:
    with (_EXPORTS / f"rtx3090_gemm_naive.{page}.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    with target.open("w", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
        if page == "source_sass":  # it holds two launches, and numbers none
            for _ in range(count // 2):
                writer.writerows(rows)
            return
        writer.writerows(row for row in rows if not row[0].isdecimal())
        launches = [[*each] for key, each in groupby(rows, lambda row: row[0]) if key.isdecimal()]
        for number, launch in zip(range(count), cycle(launches)):
            writer.writerows([number, *row[1:]] for row in launch)


def timed(command: Sequence[str | Path]) -> tuple[float, float]:
    """Seconds, and the most megabytes."""
    began, child = time.perf_counter(), subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def measure(scratch: Path) -> Iterator[Result]:
    for page in ("raw", "details", "source_sass"):
        grow(page, path := scratch / "grown.csv")
        commands: tuple[Sequence[str | Path], ...] = (
            [sys.executable, "-c", _BARE, path],
            [GPULENS, "counters", path, "--format", "json"],
        )
        bare, ours = zip(*([*map(timed, commands)] for _ in range(5)), strict=True)
        seconds, baseline = (median(each for each, _ in side) for side in (ours, bare))
        size, peak = path.stat().st_size / 1e6, max(each for _, each in ours)
        yield Result(f"opening the {page} page", seconds, "s", baseline, "a csv pass", most_times=4)
        yield Result("its memory", peak, "MB", size, "the file", most=500)
