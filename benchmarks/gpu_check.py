"""`python -m benchmarks.gpu_check [REPORT]`: everything that needs a GPU, beside its baselines.

It uses the first visible GPU and no network. The exit status is 1 if a bar is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import gpu_baselines, gpu_times
from benchmarks.launch_sample import LAUNCHES, SAMPLE
from benchmarks.result import Result
from tui.engine.analysis.inputs import open_paths
from tui.engine.analysis.profile_links import link
from tui.engine.base.errors import InputError
from tui.engine.base.outputs import Outputs
from tui.engine.base.worker import worker
from tui.engine.devices.cuda import use_of
from tui.engine.devices.driver import Context
from tui.engine.devices.gpu_choice import find_gpu
from tui.engine.model.architecture import Gpu
from tui.engine.model.roofline import DRAM, Roofline
from tui.engine.project.options import Options
from tui.engine.roofline.result_files import open_rooflines
from tui.engine.toolchain import tools
from tui.engine.toolchain.profilers import SETS

SPECS = SAMPLE.parent, Path(__file__).parents[1] / "tests" / "kernels" / "running" / "features.toml"
SANITIZED = SAMPLE.with_name("transpose.toml")
_LONGEST_COMMAND_S = 90
_COMMANDS_END_S = 420  # so that all of it stays under eight minutes


class Report:
    def __init__(self, path: Path) -> None:
        self.path, self.verdicts, self.details = path, list[str](), list[str]()
        self._deadline = time.monotonic() + _COMMANDS_END_S

    def add(self, verdict: object) -> None:
        self.verdicts.append(str(verdict))
        print(verdict, flush=True)
        self.write()  # so that a run that is cut short leaves what it has

    def write(self) -> None:
        Outputs([]).write(self.path, "\n".join([*self.verdicts, "", *self.details]))

    def command(self, scratch: Path, *words: str) -> float:
        began, line = time.monotonic(), f"gpulens {' '.join(words)}".replace(f"{scratch}/", "")
        try:
            done = subprocess.run(
                [sys.executable, "-m", "tui", *words],
                env={**os.environ, "XDG_DATA_HOME": str(scratch)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=min(_LONGEST_COMMAND_S, max(self._deadline - began, 1)),
            )
            status, output = done.returncode, done.stdout + (done.stderr if done.returncode else "")
        except subprocess.TimeoutExpired:
            status, output = -1, "It ran out of time.\n"
        self.details.append(f"$ {line}\n{output}")
        self.add(f"{'MISSED' if status else 'met   '} {line}: exit status {status}")
        return time.monotonic() - began


def bars(gpu: Gpu, result: Roofline) -> Iterator[Result | str]:
    roofs = {each.name: each for each in result.roofs}
    tensor = [name for name in roofs if name.startswith("tensor-")]
    for name in (DRAM, "fp32", "L1", "L2", "shared"):
        if name not in roofs:
            yield f"MISSED {name}: not measured"
    if "fp32" in roofs:
        lanes = 64 if gpu.major == 7 or gpu.arch in ("sm_60", "sm_80") else 128
        if clock := roofs["fp32"].clock_mhz:
            peak = gpu.multiprocessors * lanes * 2 * clock / 1000
            yield Result(
                "fp32",
                roofs["fp32"].value,
                "GFLOP/s",
                peak,
                f"the peak at {clock} MHz",
                1.02,
                None,
                0.95,
            )
        else:
            yield "MISSED fp32: NVML gave no clock to hold it against"
    with worker("the baselines", partial(Context, gpu.index)) as child:
        if DRAM in roofs:
            copied = child.call(gpu_baselines.driver_copy, roofs[DRAM].working_set or 0)
            copies = [e for e in result.ceilings if (e.name, e.pattern) == (DRAM, "copy")]
            for each in dict.fromkeys([roofs[DRAM], *copies]):
                label = f"{DRAM} {each.pattern}"
                yield Result(
                    label, each.value, "GB/s", copied, "the driver's copy", 1.25, None, 0.97
                )
        if not tensor:
            yield "MISSED tensor cores: not measured"
        for name in tensor:
            theirs = child.call(gpu_baselines.cublas, gpu.index, name)
            if isinstance(theirs, float):
                yield Result(name, roofs[name].value, "GFLOP/s", theirs, "cuBLAS", least_times=0.9)
            else:
                yield f"{'MISSED' if name == 'tensor-fp16' else 'unheld'} {name}: {theirs}"


def check_profiling(report: Report, scratch: Path) -> None:
    """Profiles the sample's product, and opens that beside its source."""
    if not (tools.find("ncu") or tools.find("nsys")):
        report.add("unheld gpulens profile: neither ncu nor nsys is installed")
        return
    program = sys.executable, "-m", "benchmarks.launch_sample"
    for name in SETS:
        options = "--set", name, "--out", str(scratch / name), "--with", str(SAMPLE), "--print"
        report.command(scratch, "profile", *options, "--", *program)
    made = [each for each in scratch.glob("full.*") if each.name.endswith(("ncu-rep", "trace.csv"))]
    linked = link(open_paths([*made, SAMPLE], Options()), Options())
    matched = [each for each in linked.kernels if each.launches and each.input == str(SAMPLE)]
    verdict = "met   " if len(matched) == len(LAUNCHES) else "MISSED"
    report.add(
        f"{verdict} profiled kernels matched to their source: {len(matched)} of {len(LAUNCHES)}"
    )
    report.details += linked.notes


def check_running(report: Report, scratch: Path, gpu: Gpu) -> None:
    report.command(scratch, "test", *map(str, SPECS), "--device", gpu.address)
    if tools.find("compute-sanitizer"):
        report.command(scratch, "run", str(SANITIZED), "--sanitize", "--device", gpu.address)
    else:
        report.add("unheld gpulens run --sanitize: compute-sanitizer is not installed")
    for each in gpu_times.held_against_triton(gpu):
        report.add(each)


def check(report: Report, scratch: Path) -> None:
    gpu = find_gpu("cuda")
    use = use_of([gpu])[0]
    report.add(f"{gpu.name}, {gpu.arch}, {gpu.multiprocessors} SMs, {use}")
    if use.is_busy:
        raise InputError("The GPU is in use. Choose another with CUDA_VISIBLE_DEVICES.")
    full, points = scratch / "full.json", scratch / "full.points.csv"
    measure = partial(report.command, scratch, "roofline", "--device", gpu.address)
    report.command(scratch, "doctor")
    quick_s, full_s = measure("--quick"), measure("--out", str(full), "--out", str(points))
    report.add(Result("--quick", quick_s, "s", full_s, "a full sweep", most=10))
    report.add(Result("a full sweep", full_s, "s", quick_s, "--quick", most=60))
    if full.exists():
        for each in bars(gpu, open_rooflines([full]).results[0]):
            report.add(each)
    measure("--offload", "sweep")
    measure("--offload", "0.5", "--from-host")
    if points.exists():
        report.details.append(points.read_text())
    check_running(report, scratch, gpu)
    check_profiling(report, scratch)


def main() -> int:
    report = Report(Path(sys.argv[1] if sys.argv[1:] else "gpu-check.txt"))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            check(report, Path(scratch))
        except InputError as error:
            report.add(f"MISSED {error}")
    report.write()
    print(f"The report is in {report.path}")
    return int(any(each.startswith("MISSED") for each in report.verdicts))


if __name__ == "__main__":
    sys.exit(main())
