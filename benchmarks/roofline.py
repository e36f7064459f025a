"""The CPU's ceilings against likwid-bench's widest kernels, in alternating runs."""

import json
import os
import re
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.result import Result
from benchmarks.terminal import GPULENS
from tui.engine.devices.cpu.topology import Host
from tui.engine.roofline.cpu_plan import usable_cpus
from tui.kernels.vector_loops import AVX512, host_unit

ROUNDS = 5
Key = tuple[str, int]  # a roof's name, and the threads


def ours(scratch: Path, *options: str) -> tuple[float, dict[Key, float]]:
    began = time.monotonic()
    done = subprocess.run(
        [GPULENS, "roofline", "--device", "cpu", "--format", "json", *options],
        env={**os.environ, "XDG_DATA_HOME": str(scratch)},
        capture_output=True,
        check=True,
    )
    ceilings = (e for e in json.loads(done.stdout)["ceilings"] if e["pattern"] in (None, "read"))
    return time.monotonic() - began, {(e["name"], e["threads"]): e["value"] for e in ceilings}


def likwid(threads: int) -> dict[Key, float]:
    if shutil.which("likwid-bench") is None:
        raise SystemExit("likwid-bench is needed as the baseline: apt install likwid")
    width, host = "avx512" if host_unit() is AVX512 else "avx", Host()
    half_l2 = host.caches(usable_cpus(host)[:threads])["L2"] // 2000
    kernels = {
        "fp32": (f"peakflops_sp_{width}_fma", f"{24 * threads}kB", "MFlops"),
        "fp64": (f"peakflops_{width}_fma", f"{24 * threads}kB", "MFlops"),
        "L1": (f"load_{width}", f"{24 * threads}kB", "MByte"),
        "L2": (f"load_{width}", f"{half_l2}kB", "MByte"),
        "DRAM": (f"load_{width}", "1GB", "MByte"),
    }
    found = {}
    for name, (kernel, size, unit) in kernels.items():
        command = ["likwid-bench", "-t", kernel, "-W", f"N:{size}:{threads}"]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        found[name, threads] = float(re.findall(rf"{unit}/s:\s*([\d.]+)", output)[0]) / 1000
    return found


def measure(scratch: Path) -> Iterator[Result]:
    rates: dict[str, dict[Key, list[float]]] = defaultdict(lambda: defaultdict(list))
    seconds: dict[str, list[float]] = defaultdict(list)

    def record(runner: str, taken_s: float, found: dict[Key, float]) -> None:
        seconds[runner].append(taken_s)
        for key, value in found.items():
            rates[runner][key].append(value)

    for _ in range(ROUNDS):
        for threads in sorted({1, len(usable_cpus(Host()))}):
            record("--quick", *ours(scratch, "--quick", "--threads", str(threads)))
            began, found = time.monotonic(), likwid(threads)
            record("likwid", time.monotonic() - began, found)
        record("a full sweep", *ours(scratch))
    for runner, most_s in (("--quick", 10), ("a full sweep", 60)):
        for (name, threads), theirs in rates["likwid"].items():
            unit, most = ("GFLOP/s", 1.25) if name.startswith("fp") else ("GB/s", 1.6)
            label, value = f"{name} on {threads} by {runner}", median(rates[runner][name, threads])
            yield Result(label, value, unit, median(theirs), "likwid", most, least_times=0.97)
        slowest, baseline = max(seconds[runner]), median(seconds["likwid"])
        yield Result(
            f"the slowest of {runner}", slowest, "s", baseline, "likwid's five", most=most_s
        )
