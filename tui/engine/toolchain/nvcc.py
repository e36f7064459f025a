"""Compiling with nvcc, which files with host code or standard headers need."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tui.engine.base.files import real_path
from tui.engine.base.jobs import run_tool
from tui.engine.cpp.line_markers import users_part
from tui.engine.toolchain import absent_headers
from tui.engine.toolchain.attempt import CUBIN, HOST_CODE, Attempt
from tui.engine.toolchain.flags import LATE_FOLDER, MACROS, PRE_INCLUDE, QUOTE_FOLDER
from tui.engine.toolchain.recipe import Recipe
from tui.engine.toolchain.tools import is_users_file, version_of
from tui.engine.toolchain.unit import MACRO_HEADER, include_text, macro_text

# These would add flags that the list of used flags does not show.
_CLEARED = {"NVCC_PREPEND_FLAGS": "", "NVCC_APPEND_FLAGS": ""}
_HOST_OPTIONS = "host.rsp"
_PREPROCESSED = "unit*.cpp1.ii"
_MOST_ERRORS = 2000  # those of host code are taken out, and each run that finds more costs time
_STAGES = ("ptxas", "../nvvm/bin/cicc", "nvcc.profile")  # which separate packages install
_ENTERED = re.compile(rb'^# 1 "(/.*)" 1', re.MULTILINE)


def compile_with_nvcc(nvcc: Path, recipe: Recipe, scratch: Path) -> Attempt:
    # Taking a template kernel's address instantiates it.
    instances = "".join(
        f"void *gpulens_instance_{number} = (void *)&{expression};\n"
        for number, expression in enumerate(recipe.instantiate)
    )
    (scratch / "unit.cu").write_bytes((include_text(recipe) + instances).encode(errors="replace"))
    (scratch / MACRO_HEADER).write_bytes(macro_text(recipe).encode(errors="replace"))
    flags = []
    if folders := recipe.used(QUOTE_FOLDER, LATE_FOLDER):
        # In a file, as a shell would read them on the command line.
        lines = "".join(f'{each.name} "{each.value}"\n' for each in folders)
        (scratch / _HOST_OPTIONS).write_bytes(os.fsencode(lines))
        flags.append(f"-Xcompiler=@{_HOST_OPTIONS}")
    # nvcc includes cuda_runtime.h before any file, and some macros must come earlier still.
    early = [
        f"-D{each.value}"
        for each in recipe.used("--define-macro")
        if re.fullmatch(r"\w+(=[\w.+-]*)?", each.value or "", re.ASCII)
    ]
    if (scratch / absent_headers.FOLDER).exists():
        flags.append(f"-I{absent_headers.FOLDER}")
    # PyTorch pins the runtime's headers to an older CUDA 13 than nvcc's, and nothing is linked.
    flags.append("-DCCCL_DISABLE_CTK_COMPATIBILITY_CHECK")
    arguments = [*flags, *early, f"--pre-include={MACRO_HEADER}", "unit.cu"]
    attempt = _run(nvcc, arguments, recipe, scratch)
    own = users_part(preprocessed_in(scratch) or "", is_users_file)
    (scratch / HOST_CODE).write_bytes(own.encode(errors="replace"))
    return attempt


def preprocessed_in(scratch: Path) -> str | None:
    """What the last run's preprocessor made, if it got to the end."""
    found = next(scratch.glob(_PREPROCESSED), None)
    return found.read_bytes().decode(errors="surrogateescape") if found else None


def compile_preprocessed(nvcc: Path, text: str, recipe: Recipe, scratch: Path) -> Attempt:
    (scratch / "unit.cup").write_bytes(text.encode(errors="surrogateescape"))
    return _run(nvcc, ["unit.cup"], recipe, scratch)


def _run(nvcc: Path, arguments: Sequence[str], recipe: Recipe, scratch: Path) -> Attempt:
    flags = [
        each.name if each.value is None else f"{each.name}={each.value}"
        for each in recipe.used()
        if each.name not in (*MACROS, PRE_INCLUDE, QUOTE_FOLDER, LATE_FOLDER)
    ]
    fixed = [
        "-cubin",
        "-lineinfo",
        "-Xptxas=-v",
        "--keep",
        f"-arch={recipe.virtual_arch or recipe.arch}",
    ]
    if recipe.virtual_arch:
        fixed.append(f"-code={recipe.arch}")
    fixed.append("-allow-unsupported-compiler")  # a g++ newer than nvcc only preprocesses here
    fixed.append(f"-Xcudafe=--error_limit={_MOST_ERRORS}")
    outcome = run_tool(
        [nvcc, *fixed, *flags, *arguments, "-o", CUBIN],
        folder=scratch,
        environment=_CLEARED,
    )
    log = outcome.output + outcome.errors
    if outcome.status and not log.strip():
        log = f"error: it ended with status {outcome.status}, perhaps for want of memory"
    programs = tuple(str(real_path(nvcc).parent / stage) for stage in _STAGES)
    name = f"nvcc {version_of(nvcc)}"
    return Attempt(name, not outcome.status, log, (), _files_read(scratch), programs)


def _files_read(scratch: Path) -> tuple[str, ...]:
    """The preprocessor marks each file that it enters. It leaves no output if one is missing."""
    entered: list[bytes] = []
    for preprocessed in scratch.glob(_PREPROCESSED):
        with suppress(OSError):
            entered += _ENTERED.findall(preprocessed.read_bytes())
    return tuple(os.fsdecode(re.sub(rb"\\(.)", rb"\1", file)) for file in dict.fromkeys(entered))
