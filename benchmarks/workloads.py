"""AMD workloads grown to 10,000 and 100,000 dispatches, against a bare numpy.loadtxt."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.profiles import timed
from benchmarks.result import Result
from benchmarks.terminal import GPULENS, Terminal

_SHARED = Path(__file__).resolve().parents[2] / "shared"
# It prints its own time, so that starting Python is not in the baseline.
_BARE = """import csv, sys, time, numpy
names = next(csv.reader(open(sys.argv[1])))
numeric = [at for at, name in enumerate(names) if not name.startswith(("Kernel_Name", "obj"))]
began = time.perf_counter()
numpy.loadtxt(sys.argv[1], delimiter=",", quotechar='"', skiprows=1, usecols=numeric)
print(time.perf_counter() - began)"""
_PANELS = 19


def _grown(sample: str, count: int, scratch: Path) -> Path:
    tool, folder = _SHARED / "tools" / "grow_amd_workload.py", scratch / f"{sample}{count}"
    source = _SHARED / "data" / "amd" / f"{sample}_vcopy"
    subprocess.run([sys.executable, tool, source, folder, str(count), "50", "2"], check=True)
    return folder


def _loadtxt_s(folder: Path) -> float:
    command: Sequence[str | Path] = [sys.executable, "-c", _BARE, folder / "pmc_perf.csv"]
    return float(subprocess.run(command, check=True, capture_output=True).stdout)


def _all_panels(folder: Path) -> tuple[float, float]:
    """The slower and the larger of the two forms."""
    forms = (["--format", "json"], ["--panel", "*"])
    runs = [timed([GPULENS, "counters", folder, *each]) for each in forms]
    return max(seconds for seconds, _ in runs), max(size for _, size in runs)


def _filter_changes_ms(folder: Path, scratch: Path) -> Iterator[float]:
    """Time the slowest of three filters in each panel, with all kernels together."""
    with Terminal([GPULENS, folder], scratch, (160, 45)) as terminal:
        terminal.wait_for("Speed-of-Light")
        terminal.press("A")
        terminal.wait_until_quiet()
        press = partial(terminal.press, quiet_s=0.4)  # a redraw can come well after a key's echo
        for _ in range(_PANELS):
            press("v")
            times = [press("n")]
            for prompt, typed in (("L", ">9"), ("D", "1")):
                press(prompt)
                times += map(press, typed)
                press("\x1b")
            yield max(times)


def measure(scratch: Path) -> Iterator[Result]:
    for sample in ("mi200", "mi300x"):
        folder = _grown(sample, 10_000, scratch)
        runs = [(_loadtxt_s(folder), *_all_panels(folder)) for _ in range(3)]
        bare, seconds, peak = (median(each) for each in zip(*runs, strict=True))
        name, size = f"10,000 {sample} dispatches", (folder / "pmc_perf.csv").stat().st_size / 1e6
        yield Result(f"all panels of {name}", seconds, "s", bare, "numpy.loadtxt", most_times=4)
        yield Result("their memory", peak, "MB", size, "the file", most=300)
        slowest = max(_filter_changes_ms(folder, scratch))
        yield Result("the slowest filter change", slowest, "ms", 1000 * bare, "loadtxt", most=200)
        shutil.rmtree(folder)
        large = _grown(sample, 100_000, scratch)
        long, most = _all_panels(large)
        yield Result("ten times as many", long, "s", seconds, name, most_times=10)
        yield Result("their memory", most, "MB", peak, name, most_times=10)
        shutil.rmtree(large)
