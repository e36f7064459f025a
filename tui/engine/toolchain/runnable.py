"""Compiling a kernel to run it. Unlike one that is only read, it must suit the driver."""

from dataclasses import replace
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from tui.engine.errors import InputError
from tui.engine.sass.abi import arch_number
from tui.engine.toolchain.attempt import CUBIN
from tui.engine.toolchain.flags import Setting
from tui.engine.toolchain.nvrtc import compile_with_nvrtc
from tui.engine.toolchain.recipe import OLDEST_ARCH, Recipe

_CUDA_12 = {
    "nvidia-cuda-nvrtc-cu12": "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
    "nvidia-cuda-runtime-cu12": "nvidia/cuda_runtime/include",
    "nvidia-cuda-cccl-cu12": "nvidia/cuda_cccl/include",
    "nvidia-cuda-nvcc-cu12": "nvidia/cuda_nvcc/include",
}


def cubin_for(source: Path, arch: str, driver_version: str, scratch: Path) -> bytes:
    """Never PTX, which a driver older than the compiler refuses."""
    recipe = Recipe(source, arch, "the GPU", (), (), ())
    if recipe.can_be_specific:
        recipe = recipe.with_specific_arch("its tensor cores")
    return cubin_of(recipe, driver_version, scratch)


def needs_cuda_12(arch: str, driver_version: str) -> bool:
    if (major := int(driver_version.partition(".")[0])) < 12:
        raise InputError(f"The driver is for CUDA {driver_version}. Kernels need 525 or later.")
    return major == 12 or arch_number(arch) < OLDEST_ARCH


def cubin_of(recipe: Recipe, driver_version: str, scratch: Path) -> bytes:
    source, arch, library = recipe.source, recipe.arch, None
    if needs_cuda_12(arch, driver_version):
        major = int(driver_version.partition(".")[0])
        library, *headers = _cuda_12(f"a driver for CUDA {driver_version}" if major == 12 else arch)
        folders = (Setting("--include-path", each, "the cu12 extra") for each in headers)
        recipe = replace(recipe, settings=(*recipe.settings, *folders))
    attempt = compile_with_nvrtc(recipe, scratch, library)
    if library and not attempt.compiler.startswith("NVRTC 12"):
        raise InputError(f"{attempt.compiler} was loaded in place of {library}.")
    if not attempt.succeeded:
        raise InputError(
            f"{attempt.compiler} cannot build {source.name} for {arch}: {attempt.complaint}"
        )
    return (scratch / CUBIN).read_bytes()


def _cuda_12(needed_by: str) -> list[str]:
    try:
        return [str(distribution(name).locate_file(path)) for name, path in _CUDA_12.items()]
    except PackageNotFoundError as error:
        remedy = "In the checkout, run: pip install '.[cu12]'"
        raise InputError(f"Kernels for {needed_by} need CUDA 12's compiler. {remedy}") from error
