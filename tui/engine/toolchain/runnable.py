"""Compiling a kernel to run it. Unlike one that is only read, it must suit the driver."""

import re
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from tui.engine.base import cache
from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch, real_path, stamps_of
from tui.engine.base.jobs import run_tool
from tui.engine.model.architecture import arch_number
from tui.engine.toolchain import tools
from tui.engine.toolchain.attempt import CUBIN, PTX, Attempt
from tui.engine.toolchain.compiler import compile_source
from tui.engine.toolchain.flags import PRE_INCLUDE, PTXAS, Setting
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.nvcc import compile_with_nvcc
from tui.engine.toolchain.nvrtc import compile_with_nvrtc
from tui.engine.toolchain.recipe import Recipe
from tui.engine.toolchain.targets import OLDEST_ARCH

_CUDA_12 = {
    "nvidia-cuda-nvrtc-cu12": "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
    "nvidia-cuda-runtime-cu12": "nvidia/cuda_runtime/include",
    "nvidia-cuda-cccl-cu12": "nvidia/cuda_cccl/include",
    "nvidia-cuda-nvcc-cu12": "nvidia/cuda_nvcc/include",
}
_RELOCATABLE = "--relocatable-device-code"  # the driver loads only code that has been linked
_TOOLKIT = "put a CUDA 12 toolkit's nvcc on the PATH"
CUDA_12_REMEDY = f"{_TOOLKIT}, or run: pip install 'gpulens[cu12]'"


def needs_cuda_12(arch: str, driver_version: str) -> bool:
    if (major := int(driver_version.partition(".")[0])) < 12:
        raise InputError(f"The driver is for CUDA {driver_version}. Kernels need 525 or later.")
    return major == 12 or arch_number(arch) < OLDEST_ARCH


def needs_rebuilding(recipe: Recipe, arch: str, driver_version: str) -> bool:
    """Whether the cubin that was made for reading is of no use to the driver."""
    return needs_cuda_12(arch, driver_version) or bool(
        recipe.used(_RELOCATABLE) and not recipe.linked
    )


def cubin_for(source: Path, arch: str, driver_version: str) -> bytes:
    """Build a source that needs no flags. It is kept in the cache."""
    recipe = Recipe(source, arch, "the GPU")
    if recipe.can_be_specific:
        recipe = recipe.with_specific_arch("its tensor cores")
    if not needs_cuda_12(arch, driver_version):
        return cubin_of(recipe, driver_version)  # the build cache knows its compiler and headers
    compilers = stamps_of([*map(real_path, _cu12_extra()), *map(real_path, _older_nvccs())])
    made_from = recipe.arch, compilers, Unit(recipe).texts
    return cache.kept(
        CUBIN, repr(made_from), lambda path: path.write_bytes(cubin_of(recipe, driver_version))
    ).read_bytes()


def cubin_of(recipe: Recipe, driver_version: str) -> bytes:
    """Build machine code and never PTX, which a driver older than the compiler refuses."""
    # CUDA 12's linker is not at hand, so several sources are compiled as one.
    others = (Setting(PRE_INCLUDE, str(other.source), "the link") for other in recipe.linked)
    own = (setting for setting in recipe.settings if setting.name != _RELOCATABLE)
    recipe = replace(recipe, settings=(*own, *others))
    unit, scratch = Unit(recipe), Scratch()
    if needs_cuda_12(recipe.arch, driver_version):
        recipe = replace(recipe, instantiate=unit.templates_among(recipe.instantiate))
        _compile_with_cuda_12(recipe, scratch.path)
    else:
        compile_source(recipe, unit, scratch.path)
    return (scratch.path / CUBIN).read_bytes()


def cuda_12_compilers() -> Iterator[str]:
    """The compilers' paths, the cu12 extra's first."""
    yield from _cu12_extra()[:1]
    yield from map(str, _older_nvccs())


def assembled_with_cuda_12(ptx: str, recipe: Recipe) -> bytes:
    """Assemble PTX for an older driver. Its `.version` is lowered to the assembler's own, which
    then names any instruction that is too new."""
    folders = [Path(path).parent / "bin" for path in _cu12_extra()[-1:]]
    folders += (real_path(nvcc).parent for nvcc in _older_nvccs())
    if not (ptxas := next((f / "ptxas" for f in folders if (f / "ptxas").exists()), None)):
        raise InputError(f"{_need_of(recipe)}: {CUDA_12_REMEDY}")
    options = [f"-arch={recipe.arch}", *(setting.value or "" for setting in recipe.used(PTXAS))]
    options += (f"-maxrregcount={setting.value}" for setting in recipe.used("--maxrregcount"))
    scratch = Scratch()

    def attempt(text: str) -> Attempt:
        (scratch.path / PTX).write_bytes(text.rstrip("\0").encode("ascii", "replace"))
        outcome = run_tool([ptxas, *options, PTX, "-o", CUBIN], folder=scratch.path)
        return Attempt("ptxas", not outcome.status, outcome.output + outcome.errors)

    last = attempt(ptx)
    if newest := re.search(
        r"Unsupported \.version [\d.]+; current version is '([\d.]+)'", last.log
    ):
        last = attempt(
            re.sub(r"(?m)^[ \t]*\.version\s+[\d.]+", f".version {newest[1]}", ptx, count=1)
        )
    if not last.succeeded:
        why = f"{ptxas} cannot build {recipe.source.name}: {last.complaint}"
        raise InputError(f"{_need_of(recipe)}, and {why}")
    return (scratch.path / CUBIN).read_bytes()


def _need_of(recipe: Recipe) -> str:
    user = recipe.arch if arch_number(recipe.arch) < OLDEST_ARCH else "a driver before 580"
    return f"Kernels for {user} need CUDA 12's compiler"


def _compile_with_cuda_12(recipe: Recipe, scratch: Path) -> None:
    last = None
    for last in _cuda_12_attempts(recipe, scratch):
        if last.succeeded:
            return
    need = _need_of(recipe)
    if last is None:
        raise InputError(f"{need}: {CUDA_12_REMEDY}")
    failure = f"{need}, and {last.compiler} cannot build {recipe.source.name}: {last.complaint}"
    hint = f"\nFor host code and standard headers, {_TOOLKIT}." if last.needs_nvcc else ""
    raise InputError(failure + hint)


def _cuda_12_attempts(recipe: Recipe, scratch: Path) -> Iterator[Attempt]:
    if extra := _cu12_extra():
        library, *headers = extra
        folders = (Setting("--include-path", each, "the cu12 extra") for each in headers)
        with_headers = replace(recipe, settings=(*recipe.settings, *folders))
        attempt = compile_with_nvrtc(with_headers, scratch, library)
        if attempt.succeeded and not attempt.compiler.startswith("NVRTC 12"):
            raise InputError(f"{attempt.compiler} was loaded in place of {library}.")
        yield attempt
    for nvcc in _older_nvccs():
        yield compile_with_nvcc(nvcc, recipe, scratch)


def _cu12_extra() -> list[str]:
    """The extra's NVRTC, then its folders of headers. Empty if it is not installed."""
    try:
        return [str(distribution(name).locate_file(path)) for name, path in _CUDA_12.items()]
    except PackageNotFoundError:
        return []


def _older_nvccs() -> Iterator[Path]:
    found = dict.fromkeys(filter(None, [tools.find("nvcc"), *tools.installed("nvcc")]))
    return (each for each in found if tools.version_of(each).startswith(("11.", "12.")))
