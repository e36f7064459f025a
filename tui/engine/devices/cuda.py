"""The NVIDIA driver and GPUs of this machine."""

import ctypes
import json
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tui.engine.errors import InputError
from tui.engine.jobs import run_tool


@dataclass(frozen=True)
class Gpu:
    name: str
    major: int
    minor: int
    multiprocessors: int

    @property
    def arch(self) -> str:
        return f"sm_{self.major}{self.minor}"


@dataclass(frozen=True)
class Driver:
    cuda_version: str | None = None
    gpus: tuple[Gpu, ...] = ()
    problem: str | None = None


@cache
def installed_driver() -> Driver:
    try:
        ctypes.CDLL("libcuda.so.1")  # starts nothing, and spares most machines the child process
    except OSError:
        return Driver(problem="libcuda.so.1 was not found")
    script = Path(__file__).with_name("query_child.py")
    try:
        outcome = run_tool([sys.executable, "-P", script], timeout_s=30)
    except InputError:
        return Driver(problem="the driver gave no answer in 30 s")
    if outcome.status:
        return Driver(problem=f"asking the driver ended with status {outcome.status}")
    reply = json.loads(outcome.output.splitlines()[-1])
    if "problem" in reply:
        return Driver(problem=reply["problem"])
    version = f"{reply['version'] // 1000}.{reply['version'] % 1000 // 10}"
    return Driver(version, tuple(Gpu(**gpu) for gpu in reply["gpus"]))


def installed_gpu() -> Gpu | None:
    """The one that CUDA programs use by default."""
    return next(iter(installed_driver().gpus), None)
