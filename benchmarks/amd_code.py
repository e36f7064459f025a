"""Reading and decoding two of ROCm's own code objects, against llvm-objdump."""

import gc
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.result import Result
from tui.engine.analysis.inputs import open_path
from tui.engine.isa.amdgcn.decode import decode
from tui.engine.isa.amdgcn.operands import parse_operand
from tui.engine.project.options import Options

FOLDER = Path(__file__).resolve().parents[2] / "shared/data/amd_code"


def measure(scratch: Path) -> Iterator[Result]:
    objdump = os.environ.get("OBJDUMP") or shutil.which("llvm-objdump")
    assert objdump, "needs llvm-objdump, or OBJDUMP=path"
    gc.set_threshold(100_000, 20, 100)  # as the command does
    for path in sorted(FOLDER.glob("*.hsaco")):
        command = [objdump, "-d", "-l", str(path)]
        theirs = partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)
        ours, baseline = _cpu_seconds(partial(_decode, path)), _cpu_seconds(theirs)
        yield Result(f"decoding {path.stem}", ours, "s", baseline, "llvm-objdump", most_times=3)


def _decode(path: Path) -> None:
    decode.cache_clear()
    parse_operand.cache_clear()
    kernels = open_path(path, Options()).kernels
    listings = kernels[0].code.listings([kernel.symbol for kernel in kernels])
    assert all(listing.instructions for listing in listings)


def _cpu_seconds(work: Callable[[], object]) -> float:
    """Give the median of three runs, with child processes."""
    times = []
    for _ in range(3):
        start = sum(os.times()[:4])
        work()
        times.append(sum(os.times()[:4]) - start)
    return median(times)
