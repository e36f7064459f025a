"""Finding NVIDIA's programs and headers, and how to get those that are missing."""

import os
import platform
import re
import shutil
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.files import Stamp, stamp_of
from tui.engine.base.jobs import run_tool
from tui.engine.cpp.sources import is_library_file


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
        "pip install 'gpulens[nvcc]'",
    ),
    "ncu": Tool("collects counters, and opens .ncu-rep", "install NVIDIA's Nsight Compute"),
    "compute-sanitizer": Tool("finds a kernel's bad accesses on a GPU", "install the CUDA toolkit"),
    "nsys": Tool("records traces, and opens .nsys-rep", "install NVIDIA's Nsight Systems"),
}
_NOT_PACKAGED = ("ncu", "nsys", "compute-sanitizer")
# Where NVIDIA's installers put programs. None is on the PATH by default, least of all sudo's.
_TOOLKITS = (
    "/usr/local/cuda/bin",
    "/usr/local/cuda-*/bin",
    "/opt/cuda/bin",
    "/opt/nvidia/nsight-compute/*",
    "/opt/nvidia/nsight-systems*/*/bin",
)
# Those of clang, of ROCm, and the HIP headers beside this module.
_HIP_FOLDER = re.compile(
    r"/(clang/[\d.]+|ziglang/lib)/include/|^/opt/rocm[^/]*/|/include/hip/(amd_detail/|\w+\.h$)"
)
_SYSTEM_FOLDER = re.compile(
    r"/usr/(include|lib\w*/gcc)/|/(usr/local|opt)/cuda[^/]*/(targets/[^/]+/)?include/"
    r"|.*/torch/include/|.*/include/python3[.\w]+/"
)


def find(name: str) -> Path | None:
    """`GPULENS_<NAME>` wins, then NVIDIA's wheels, then what is installed."""
    if chosen := os.environ.get(_variable(name)):
        if not (found := shutil.which(chosen)):
            raise InputError(f"{_variable(name)} is set to {chosen}, which is not a program.")
        return Path(found).absolute()
    if name not in _NOT_PACKAGED and (found := _packaged(name)):
        return Path(found).absolute()
    return next(chain(installed(name), _inside_ncu() if name == "nsys" else ()), None)


def _inside_ncu() -> Iterator[Path]:
    """Nsight Compute's package has an nsys of its own. Its `ncu` is often a script in `bin`."""
    chosen = shutil.which(os.environ.get(_variable("ncu"), ""))
    for ncu in chain([Path(chosen)] if chosen else [], installed("ncu")):
        home = ncu.resolve().parent
        beside = sorted(
            map(str, home.parent.glob("nsight-compute*")), key=_numbers_in, reverse=True
        )
        for package in (home, home.parent.parent, *map(Path, beside)):
            for nsys in package.glob("host/target-linux-*/nsys"):
                if ("x64" in nsys.parent.name) == (platform.machine() == "x86_64") and os.access(
                    nsys, os.X_OK
                ):
                    yield nsys


def installed(name: str) -> Iterator[Path]:
    """Every copy on the PATH, and then in a toolkit, newest first."""
    homes = filter(None, map(os.environ.get, ("CUDA_HOME", "CUDA_PATH")))
    folders = [*os.get_exec_path(), *(f"{home}/bin" for home in homes)]
    for pattern in _TOOLKITS:
        folders += sorted(map(str, Path("/").glob(pattern[1:])), key=_numbers_in, reverse=True)
    seen = set()
    for found in filter(None, (shutil.which(name, path=each) for each in folders)):
        real = Path(found).resolve()
        if real not in seen and "npm-check-updates" not in real.parts:  # that is named ncu too
            seen.add(real)
            yield Path(found).absolute()


def is_chosen_by_user(name: str) -> bool:
    return bool(os.environ.get(_variable(name)))


def version_of(program: Path) -> str:
    return _version(program, stamp_of(program))


def require(name: str) -> Path:
    if path := find(name):
        return path
    tool = TOOLS[name]
    raise InputError(f"{name}, which {tool.purpose}, was not found. Get it with: {tool.remedy}")


def _variable(name: str) -> str:
    return f"GPULENS_{name.upper().replace('-', '_')}"


def _numbers_in(text: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", text)]


@cache
def _version(program: Path, stamp: Stamp) -> str:
    said = run_tool([program, "--version"], timeout_s=30).output
    match = re.search(r"(?:release|[Vv]ersion) (\d+\.\d+)", said)
    return match[1] if match else "of unknown version"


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


def is_users_file(file: str) -> bool:
    return not is_library_file(file) and not is_system_header(Path(os.path.normpath(file)))


def is_system_header(path: Path) -> bool:
    """One of the toolkit's or the host compiler's, which the user does not edit."""
    toolkits = tuple(f"{os.path.normpath(folder)}/" for folder in header_folders())
    is_of_a_compiler = _SYSTEM_FOLDER.match(str(path)) or _HIP_FOLDER.search(str(path))
    return str(path).startswith(toolkits) or bool(is_of_a_compiler)
