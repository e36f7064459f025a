"""What this machine has, and what each missing piece would add."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from tui.engine.devices.cuda import installed_driver
from tui.engine.errors import InputError
from tui.engine.toolchain import nvrtc, tools
from tui.engine.toolchain.nvcc import version_of


@dataclass(frozen=True)
class Check:
    name: str
    found: str | None
    purpose: str
    remedy: str
    problem: str | None = None


def checks() -> Iterator[Check]:
    yield Check("NVRTC", nvrtc.library_version("nvrtc"), "compiles device code", nvrtc.REMEDY)
    yield Check("nvJitLink", nvrtc.library_version("nvjitlink"), "assembles PTX", nvrtc.REMEDY)
    yield Check(
        "CUDA headers",
        ", ".join(tools.header_folders()) or None,
        "let NVRTC compile code with cuda_fp16.h, CUB and the like",
        "pip install nvidia-cuda-runtime nvidia-cuda-crt nvidia-cuda-cccl",
    )
    yield from map(_program, tools.TOOLS)
    yield Check(
        "g++",
        shutil.which("g++"),
        "is the host compiler that nvcc needs",
        "install your system's g++ package",
    )
    driver = installed_driver()
    yield Check(
        "driver",
        f"for CUDA {driver.cuda_version}" if driver.cuda_version else None,
        "tells which GPU is installed, and runs the roofline on it",
        "install NVIDIA's driver; in a container, start it with --gpus all",
        driver.problem,
    )
    gpus = (f"{gpu.name} ({gpu.arch}, {gpu.multiprocessors} SMs)" for gpu in driver.gpus)
    yield Check(
        "GPU",
        ", ".join(gpus) or None,
        "sets the default architecture; analysis itself needs none",
        "pass --arch for the GPU that you target",
    )


def _program(name: str) -> Check:
    tool = tools.TOOLS[name]
    try:
        path = tools.find(name)
        return Check(name, f"{version_of(path)} at {path}" if path else None, *tool)
    except InputError as error:
        return Check(name, None, *tool, problem=str(error).rstrip("."))
