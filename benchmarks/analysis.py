"""The whole analysis of a cubin of 220 kernels, against one pass of the disassembler."""

import json
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

from benchmarks.result import Result
from benchmarks.terminal import GPULENS
from tui.engine.toolchain import tools

LARGE = Path(__file__).resolve().parents[2] / "shared/data/kernels/large.cu"


def large_cubin(folder: Path) -> Path:
    cubin = folder / "large.cubin"
    build = [tools.require("nvcc"), "-cubin", "-arch=sm_90", "-lineinfo", LARGE, "-o", cubin]
    subprocess.run(list(map(str, build)), check=True)
    return cubin


def measure(scratch: Path) -> Iterator[Result]:
    cubin, output = large_cubin(scratch), scratch / "output"
    theirs, ours = [], []
    for _ in range(3):
        use_empty_cache(scratch)
        theirs.append(timed_with_children([tools.require("nvdisasm"), "-c", "-gi", cubin], output))
        ours.append(timed_with_children([GPULENS, "analyze", cubin, "--format", "json"], output))
    kernels = json.loads(output.read_text())["kernels"]
    assert len(kernels) == 220 and all(kernel["findings"] for kernel in kernels)
    seconds, memory = (median(each) for each in zip(*ours, strict=True))
    base_seconds, base_memory = (median(each) for each in zip(*theirs, strict=True))
    yield Result("analysis of 220 kernels", seconds, "s", base_seconds, "nvdisasm", most_times=3)
    yield Result("its memory", memory, "MB", base_memory, "nvdisasm", most=600)
    use_empty_cache(scratch)
    first, second = (timed_with_children([GPULENS, "analyze", LARGE], output)[0] for _ in range(2))
    yield Result("analysis of its source, again", second, "s", first, "at first", most_times=0.2)


def use_empty_cache(scratch: Path) -> None:
    os.environ["XDG_CACHE_HOME"] = mkdtemp(dir=scratch)


def timed_with_children(command: Sequence[str | Path], output: Path) -> tuple[float, float]:
    """Seconds, and the most memory that the program and its children held together."""
    start, peak = time.perf_counter(), 0
    notes = output.with_suffix(".notes")
    with (
        output.open("wb") as file,
        notes.open("wb") as errors,
        subprocess.Popen(command, stdout=file, stderr=errors) as child,
    ):
        while child.poll() is None:
            peak = max(peak, _resident_bytes(child.pid))
            time.sleep(0.02)
    assert child.returncode == 0, notes.read_text()
    return time.perf_counter() - start, peak / 1e6


def _resident_bytes(pid: int) -> int:
    process = Path(f"/proc/{pid}")
    try:
        own = int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = " ".join(each.read_text() for each in process.glob("task/*/children"))
    except OSError:  # it has just ended
        return 0
    return own + sum(_resident_bytes(int(each)) for each in children.split())
