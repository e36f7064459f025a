"""Where NVIDIA's programs and headers are, and how to get those that are missing."""

import os
import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tui.engine.errors import InputError


class Tool(NamedTuple):
    purpose: str
    remedy: str


TOOLS = {
    "nvdisasm": Tool("reads machine code", "pip install nvidia-cuda-nvdisasm"),
    "cuobjdump": Tool(
        "opens objects, libraries and executables", "pip install nvidia-cuda-cuobjdump"
    ),
    "nvcc": Tool(
        "compiles files with host code or standard headers",
        "pip install nvidia-cuda-nvcc nvidia-nvvm",
    ),
    "ncu": Tool("collects counters, and opens .ncu-rep", "install NVIDIA's Nsight Compute"),
    "compute-sanitizer": Tool("finds a kernel's bad accesses on a GPU", "install the CUDA toolkit"),
    "nsys": Tool("times kernels where counters are denied", "install NVIDIA's Nsight Systems"),
}


def find(name: str) -> Path | None:
    """`GPULENS_<NAME>` wins, then NVIDIA's wheels and toolkit, then the PATH."""
    variable = f"GPULENS_{name.upper().replace('-', '_')}"
    if chosen := os.environ.get(variable):
        if not (found := shutil.which(chosen)):
            raise InputError(f"{variable} is set to {chosen}, which is not a program.")
        return Path(found).absolute()
    if name in ("ncu", "nsys", "compute-sanitizer"):  # no wheel of ours has these, nor sudo's PATH
        found = shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")
    else:
        found = _packaged(name) or shutil.which(name)
    return Path(found).absolute() if found else None


def is_chosen_by_user(name: str) -> bool:
    return bool(os.environ.get(f"GPULENS_{name.upper()}"))


def require(name: str) -> Path:
    if path := find(name):
        return path
    tool = TOOLS[name]
    raise InputError(f"{name}, which {tool.purpose}, was not found. Get it with: {tool.remedy}")


@cache
def _packaged(name: str) -> str | None:
    try:
        from cuda.pathfinder import find_nvidia_binary_utility
    except ImportError:  # macOS
        return None
    path: str | None = find_nvidia_binary_utility(name)
    return path


@cache
def header_folders() -> tuple[str, ...]:
    try:
        from cuda.pathfinder import find_nvidia_header_directory
    except ImportError:
        return ()
    return tuple(filter(None, map(find_nvidia_header_directory, ("cudart", "cccl"))))
