"""Compiling a Python file's kernels with the user's Triton, unless the cache has them."""

import functools
import json
import os
import shutil
import time
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from tui.engine.base import cache
from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch, real_path, stamp_of
from tui.engine.base.jobs import reporting
from tui.engine.project.options import Options
from tui.engine.project.settings_file import root_of
from tui.engine.toolchain.triton.bundle import Bundle, Manifest, bundle_of, gathered
from tui.engine.toolchain.triton.pythons import (
    GUEST,
    pythons_for,
    run_guest,
    search_path,
    why_it_ended,
)
from tui.guest.file_names import DESCRIPTION, PLAN, READS

MOST_VARIANTS = 1000
_ENTRY, _BASIS = "triton.zip", "basis"
_READ_BY_THE_COMPILER = ("TRITON_", "MLIR_", "LLVM_", "DISABLE_", "NVPTX_", "PTXAS_")
_MOST_KEPT = 256  # variants of one file in Triton's own cache
_TIMEOUT_S = 3600


def compiled(
    path: Path, kernels: Sequence[Mapping[str, Any]], gpu: Mapping[str, object], options: Options
) -> Bundle:
    file, python, folders = real_path(path), options.triton.python, search_path()
    if options.twin and options.twin.is_copy:  # a revision takes its own modules
        folders = [str(options.twin.adopted(Path(folder))) for folder in folders]
    request = {"file": str(file), "root": str(root_of(file)), "gpu": gpu, "kernels": kernels}
    settings = sorted(
        item for item in os.environ.items() if item[0].startswith(_READ_BY_THE_COMPILER)
    )
    key = json.dumps([request, pythons_for(python), folders, settings, _guest_stamps()])
    if (members := cache.load(_ENTRY, key)) and _is_current(bundle := bundle_of(members)):
        return bundle
    scratch = Scratch()
    # One for each file, as Triton's key leaves out the path that its line information names.
    own_cache = cache.kept_folder("triton", str(file), lambda folder: None)
    variables = {"TRITON_CACHE_DIR": str(own_cache), "TRITON_INTERPRET": "0"}
    variables["PYTHONPATH"] = os.pathsep.join(folders)
    request |= {"out": str(scratch.path), "most": MOST_VARIANTS}  # type: ignore[dict-item]
    began_ns = time.time_ns()
    with reporting(lambda: how_far(path, scratch.path)):
        outcome = run_guest("compiling", request, scratch.path, python, variables, _TIMEOUT_S)
    _trim(own_cache)
    if not (scratch.path / "result.json").exists():
        raise InputError(f"{path}: Python ended while loading it: {why_it_ended(outcome)}")
    result = json.loads((scratch.path / "result.json").read_text())
    if result["count"] > MOST_VARIANTS:
        raise InputError(
            f"{path} has {result['count']:,} variants to compile, over the limit of "
            f"{MOST_VARIANTS:,}. Choose some with --kernel, or with --arg for a constexpr."
        )
    reads = _reads_in(scratch.path / READS, result["sources"])
    manifest = msgspec.convert({**result, "reads": reads}, Manifest)
    bundle = gathered((scratch.path / str(number) for number in range(result["count"])), manifest)
    is_settled = all((stamp_of(Path(file)) or (0, 0, 0))[2] < began_ns for file in reads)
    # After a failure, a module may yet appear.
    if is_settled and not any(problem.failure for problem in manifest.problems):
        names = [name for name in result["variables"] if name not in variables]
        basis = json.dumps(_basis([*result["rests_on"], *reads], names)).encode()
        cache.save(_ENTRY, key, {**bundle.members, _BASIS: basis})
    return bundle


def _reads_in(log: Path, sources: Container[str]) -> list[str]:
    files = dict.fromkeys(map(os.fsdecode, log.read_bytes().split(b"\0")[:-1]))
    return [file for file in files if file not in sources and not os.path.isdir(file)]


def how_far(path: Path, out: Path) -> str:
    """Count the variants that are done, and name the first function that is not."""
    plan = (out / PLAN).read_text().split() if (out / PLAN).exists() else []
    left = [name for at, name in enumerate(plan) if not (out / str(at) / DESCRIPTION).exists()]
    if not left:
        return f"Compiling {path.name} with Triton"
    return f"Compiling, {len(plan) - len(left)} of {len(plan)} done: {left[0]} of {path.name}"


@functools.cache
def _guest_stamps() -> list[object]:
    return [stamp_of(file) for file in sorted(GUEST.glob("*.py"))]


def _basis(files: Sequence[str], variables: Sequence[str]) -> list[dict[str, Any]]:
    stamps = {file: list(stamp_of(Path(file)) or ()) for file in files}
    return [stamps, {name: os.environ.get(name) for name in variables}]


def _is_current(bundle: Bundle) -> bool:
    files, variables = basis = json.loads(bundle.members[_BASIS])
    if basis != _basis(files, variables):
        return False
    return all(text_of(Path(file)) == text for file, text in bundle.manifest.sources.items())


def text_of(file: Path) -> str | None:
    """Read it as Python does."""
    import tokenize

    with suppress(OSError, SyntaxError, UnicodeError), tokenize.open(file) as stream:
        return stream.read()
    return None


def _trim(folder: Path) -> None:
    with suppress(OSError):
        for entry in sorted(folder.iterdir(), key=lambda e: stamp_of(e) or (0,))[:-_MOST_KEPT]:
            shutil.rmtree(entry, ignore_errors=True)
