"""What this machine has, and what each missing piece would add."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import read_text
from tui.engine.devices.cuda import Driver, installed_driver
from tui.engine.toolchain import amd_tools, nvrtc, tools
from tui.engine.toolchain.profilers import HOW_TO_ALLOW
from tui.engine.toolchain.runnable import CUDA_12_REMEDY, cuda_12_compilers, needs_cuda_12
from tui.engine.toolchain.triton.pythons import installed_triton

_DRIVER_SETTINGS, _OWN_STATUS = Path("/proc/driver/nvidia/params"), Path("/proc/self/status")
_PROFILING_CAPABILITIES = 1 << 21 | 1 << 38  # CAP_SYS_ADMIN and CAP_PERFMON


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
    yield from _amd_tools()
    yield _triton()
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
    if driver.gpus:
        yield from _older_compiler(driver)
        yield from _counters()


def _amd_tools() -> Iterator[Check]:
    for name, finders, purpose, remedy in (
        (
            "HIP compiler",
            (amd_tools.hipcc, amd_tools.hiprtc, amd_tools.clang),
            "builds source for AMD's GPUs",
            f"{amd_tools.COMPILER_REMEDY}. For all of HIP, {amd_tools.FULL_COMPILER_REMEDY}",
        ),
        (
            "AMD's LLVM",
            (amd_tools.disassembler,),
            "reads AMD's code objects; their assembly needs no tool",
            amd_tools.DISASSEMBLER_REMEDY,
        ),
    ):
        try:
            found = ", ".join(str(path) for find in finders if (path := find()))
            yield Check(name, found or None, purpose, remedy)
        except InputError as error:
            yield Check(name, None, purpose, remedy, str(error).rstrip("."))


def _triton() -> Check:
    name, purpose = "Triton", "compiles the kernels of Python files"
    remedy = "activate the environment that has it, or set GPULENS_PYTHON"
    try:
        return Check(name, installed_triton(), purpose, remedy)
    except InputError as error:
        return Check(name, None, purpose, remedy, str(error).rstrip("."))


def _older_compiler(driver: Driver) -> Iterator[Check]:
    name, purpose = "CUDA 12", "builds kernels to run under this driver, on this GPU"
    try:
        if any(needs_cuda_12(gpu.arch, driver.cuda_version or "") for gpu in driver.gpus):
            yield Check(name, ", ".join(cuda_12_compilers()) or None, purpose, CUDA_12_REMEDY)
    except InputError as error:
        yield Check(name, None, purpose, "update the driver", str(error).rstrip("."))


def _counters() -> Iterator[Check]:
    """Check the permission to profile. Yield nothing where it cannot be read, as under WSL."""
    with suppress(OSError):
        limit = re.search(r"^RmProfilingAdminOnly: (\d)", read_text(_DRIVER_SETTINGS), re.MULTILINE)
        held = re.search(r"^CapEff:\s*(\w+)", read_text(_OWN_STATUS), re.MULTILINE)
        if limit and held:
            is_open = limit[1] == "0" or int(held[1], 16) & _PROFILING_CAPABILITIES
            yield Check(
                "counters",
                "this user may read them" if is_open else None,
                "let ncu measure stalls and memory traffic",
                HOW_TO_ALLOW,
                None if is_open else "restricted to administrators",
            )


def _program(name: str) -> Check:
    tool = tools.TOOLS[name]
    try:
        path = tools.find(name)
        return Check(name, f"{tools.version_of(path)} at {path}" if path else None, *tool)
    except InputError as error:
        return Check(name, None, *tool, problem=str(error).rstrip("."))
