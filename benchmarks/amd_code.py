"""Reading and decoding a code object of ROCm's rocRAND, against llvm-objdump."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.result import Result
from tui.engine.analysis.inputs import open_path
from tui.engine.base.garbage import collect_rarely
from tui.engine.isa.amdgcn.decode import decode
from tui.engine.isa.amdgcn.operands import parse_operand
from tui.engine.project.options import Options
from tui.engine.readers.amd_code import ObjectCode

_PLACES = ("usr/lib/*/librocrand.so.1", "opt/rocm/lib/librocrand.so.1")


def installed_library() -> Path | None:
    return next((path for place in _PLACES for path in Path("/").glob(place)), None)


def measure(scratch: Path) -> Iterator[Result]:
    objdump = os.environ.get("OBJDUMP") or shutil.which("llvm-objdump")
    if not (objdump and (library := installed_library())):
        raise SystemExit("llvm-objdump and rocRAND are needed: apt install llvm librocrand1")
    code = open_path(library, Options("gfx90a")).kernels[0].code
    assert isinstance(code, ObjectCode)
    (path := scratch / "rocrand.hsaco").write_bytes(code.image)
    collect_rarely()  # as the command does
    command = [objdump, "-d", "-l", str(path)]
    theirs = partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)
    ours, baseline = _cpu_seconds(partial(_decode, path)), _cpu_seconds(theirs)
    yield Result("decoding rocRAND", ours, "s", baseline, "llvm-objdump", most_times=3)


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
