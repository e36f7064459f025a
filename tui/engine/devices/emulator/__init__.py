"""Runs CUDA source on the CPU, for its results alone: its times mean nothing.

The source is compiled by g++ with `device.h` in place of the CUDA compiler's built-ins. Blocks run
one after another, and a block's threads take turns, each until it ends or has to wait for others.
The library that this builds exports `emulator_launch`, which `runtime.h` declares.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path

from tui.engine.errors import CompileError, InputError
from tui.engine.jobs import run_tool
from tui.engine.sass.abi import arch_number
from tui.engine.toolchain.attempt import Attempt
from tui.engine.toolchain.tools import header_folders

HEADERS = Path(__file__).parent
_INLINE_PTX = "inline_ptx_cannot_be_emulated"
_FLAGS = (
    *("-std=c++17", "-O1", "-shared", "-fPIC", "-w", "-fno-strict-aliasing"),
    "-U_FORTIFY_SOURCE",  # it forbids the jumps between threads' stacks
)


class NotEmulatedError(InputError):
    """Sound CUDA that the emulator cannot run."""


def build(source: Path, kernels: Mapping[str, str], arch: str, folder: Path) -> Path:
    """`kernels` has the C++ name of each, such as `gemm<32>`, by the name that launches it."""
    compiler = shutil.which("g++")
    if compiler is None:
        raise InputError("The emulator needs a C++ compiler. Install your system's g++ package.")
    entries = "".join(
        f'    {{"{name}", emulator::enter<{code}>}},\n' for name, code in kernels.items()
    )
    unit, library = folder / "emulated.cpp", folder / "emulated.so"
    unit.write_text(
        f"#define EMULATED_ARCH {arch_number(arch) * 10}\n"
        f'#include "device.h"\n#define asm {_INLINE_PTX}\n#include "{source.absolute()}"\n'
        f"const emulator::Entry emulator::entries[] = {{\n{entries}    {{}}\n}};\n"
    )
    folders = [f"-I{each}" for each in (HEADERS, *header_folders())]
    outcome = run_tool([compiler, *_FLAGS, *folders, unit, HEADERS / "runtime.cpp", "-o", library])
    if _INLINE_PTX in outcome.errors:
        raise NotEmulatedError(f"{source.name} has inline PTX, which the emulator cannot run.")
    if outcome.status:
        attempt = Attempt("g++", False, outcome.errors)
        message = f"The emulator cannot build {source.name}: {attempt.complaint}"
        raise CompileError(message, attempt.diagnostics)
    return library
