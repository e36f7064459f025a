"""The machine, and its roofline beside the driver's copy, the peak and cuBLAS."""

import shutil
import sys
from functools import partial
from importlib.metadata import distributions
from importlib.util import find_spec

from benchmarks.gpu import baselines as theirs
from benchmarks.gpu.part import Part, Verdicts
from benchmarks.gpu_check import NO_GPU
from benchmarks.result import Result
from tui.engine.base.errors import InputError
from tui.engine.base.worker import worker
from tui.engine.devices.cuda import use_of
from tui.engine.devices.driver import Context
from tui.engine.model.roofline import DRAM
from tui.engine.roofline.result_files import open_rooflines

_ROOFLINE = "roofline.json"
_LEAST_MEMORY = 1 << 30  # of any real GPU. The stand-in driver's would take hours at full size


def machine(part: Part) -> Verdicts:
    packages = sorted(f"{package.name} {package.version}" for package in distributions())
    (part.raw / "packages.txt").write_text("\n".join([f"Python {sys.version}", *packages, ""]))
    yield part.gpulens("doctor").verdict
    if shutil.which("nvidia-smi"):
        part.run("nvidia-smi", "--query")
    try:
        gpu, (use,) = part.gpu, use_of([part.gpu])
        yield f"{gpu.name}, {gpu.arch}, {gpu.multiprocessors} SMs, {use}"
        if use.is_busy:
            advice = "Choose another with CUDA_VISIBLE_DEVICES, or name other parts with --parts."
            raise InputError(f"The GPU is in use. {advice}")
    except InputError as error:
        yield f"MISSED {error}"
        sys.exit(NO_GPU)


def _command(part: Part) -> list[str]:
    small = ["--memory=1M", "--block-threads=32", "--ops=1"]
    is_tiny = part.gpu.memory_bytes < _LEAST_MEMORY
    return ["roofline", f"--device={part.gpu.address}", *(small if is_tiny else ())]


def roofline(part: Part) -> Verdicts:
    quick = part.gpulens(*_command(part), "--quick")
    yield quick.verdict
    files = "--out", part.raw / _ROOFLINE, "--out", part.raw / "roofline.points.csv"
    full = part.gpulens(*_command(part), *files)
    yield full.verdict
    yield Result("--quick", quick.seconds, "s", full.seconds, "a full sweep", most=10)
    yield Result("a full sweep", full.seconds, "s", quick.seconds, "--quick", most=60)
    if (part.raw / _ROOFLINE).exists():
        shutil.copy(part.raw / _ROOFLINE, part.demo)


def mixer(part: Part) -> Verdicts:
    if find_spec("llvmlite") is None:
        yield "unheld the mixer: its CPU's loops need llvmlite, which is too large for the bundle"
        return
    yield part.gpulens(*_command(part), "--offload=sweep").verdict
    yield part.gpulens(*_command(part), "--offload=0.5", "--from-host").verdict


def baselines(part: Part) -> Verdicts:
    if not (part.raw / _ROOFLINE).exists():
        yield "MISSED baselines: the part `roofline` must come first, and write its result"
        return
    gpu, result = part.gpu, open_rooflines([part.raw / _ROOFLINE]).results[0]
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
            copied = child.call(theirs.driver_copy, roofs[DRAM].working_set or 0)
            copies = [e for e in result.ceilings if (e.name, e.pattern) == (DRAM, "copy")]
            for each in dict.fromkeys([roofs[DRAM], *copies]):
                label = f"{DRAM} {each.pattern}"
                yield Result(
                    label, each.value, "GB/s", copied, "the driver's copy", 1.25, None, 0.97
                )
        if not tensor:
            yield "MISSED tensor cores: not measured"
        for name in tensor:
            rate = child.call(theirs.cublas, gpu.index, name)
            if isinstance(rate, float):
                yield Result(name, roofs[name].value, "GFLOP/s", rate, "cuBLAS", least_times=0.9)
            else:
                yield f"{'MISSED' if name == 'tensor-fp16' else 'unheld'} {name}: {rate}"
