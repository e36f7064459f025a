"""Finding the programs that build and read AMD code, and how to get those that are missing."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from tui.engine.base.errors import InputError

DISASSEMBLER_REMEDY = "pip install 'gpulens[amd]'"
COMPILER_REMEDY = "pip install 'gpulens[hip]'"
FULL_COMPILER_REMEDY = "install ROCm's hipcc, or hip-runtime-amd from conda-forge"
_OLDEST_CLANG = 17  # the first with gfx942, and with the hidden arguments of version 5


def disassembler() -> Path | None:
    """Give llvm-objdump, or the library of the `amd` extra."""
    found = _chosen("LLVM_OBJDUMP") or _in_wheel("rocm", "llvm/librocmllvm.so")
    return found or next(_llvm_programs("llvm-objdump"), None)


def hipcc() -> Path | None:
    folders = [*os.get_exec_path(), *(str(root / "bin") for root in _rocm_roots())]
    found = shutil.which("hipcc", path=os.pathsep.join(folders))
    return _chosen("HIPCC") or (Path(found).absolute() if found else None)


def hiprtc() -> Path | None:
    if chosen := os.environ.get("GPULENS_HIPRTC"):
        if not os.path.isfile(chosen):
            raise InputError(f"GPULENS_HIPRTC is set to {chosen}, which is not a library.")
        return Path(chosen).absolute()
    prefixes = map(Path, filter(None, (os.environ.get("CONDA_PREFIX"), sys.prefix)))
    folders = [root / "lib" for root in (*_rocm_roots(), *prefixes)]
    folders += map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    libraries = (folder.glob("libhiprtc.so*") for folder in folders if folder.is_absolute())
    return next((library for found in libraries for library in sorted(found)), None)


def clang() -> Path | None:
    """Give a clang, or zig, which has one inside."""
    found = _chosen("CLANG") or _in_wheel("ziglang", "zig")
    return found or next(_llvm_programs("clang", _OLDEST_CLANG), None)


def is_chosen(name: str) -> bool:
    return bool(os.environ.get(f"GPULENS_{name.upper()}"))


def _chosen(name: str) -> Path | None:
    if not (chosen := os.environ.get(f"GPULENS_{name}")):
        return None
    if not (found := shutil.which(chosen)):
        raise InputError(f"GPULENS_{name} is set to {chosen}, which is not a program.")
    return Path(found).absolute()


def _in_wheel(package: str, file: str) -> Path | None:
    spec = find_spec(package)
    places = (Path(folder, file) for folder in (spec and spec.submodule_search_locations) or ())
    return next((place for place in places if os.path.isfile(place)), None)


def _rocm_roots() -> list[Path]:
    homes = filter(None, map(os.environ.get, ("ROCM_PATH", "HIP_PATH")))
    return [
        *map(Path, homes),
        Path("/opt/rocm"),
        *sorted(Path("/opt").glob("rocm-*"), reverse=True),
    ]


def _llvm_programs(name: str, oldest: int = 0) -> Iterator[Path]:
    """Yield ROCm's own, and then those on the PATH, the newest first."""
    yield from filter(os.path.isfile, (root / "llvm/bin" / name for root in _rocm_roots()))
    versions: dict[Path, int] = {}
    for folder in filter(Path.is_absolute, map(Path, os.get_exec_path())):
        for program in folder.glob(f"{name}*"):
            if re.fullmatch(rf"{name}(-\d+)?", program.name) and os.access(program, os.X_OK):
                number = re.search(r"(?:llvm|clang|objdump)-(\d+)", str(program.resolve()))
                versions[program] = int(number[1]) if number else oldest
    ordered = sorted(versions, key=versions.__getitem__, reverse=True)
    yield from (program for program in ordered if versions[program] >= oldest)
