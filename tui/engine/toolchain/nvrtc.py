"""Compiling with NVRTC and assembling with nvJitLink, neither of which needs a toolkit."""

import json
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import run_tool
from tui.engine.toolchain.attempt import Attempt
from tui.engine.toolchain.flags import FOLDERS, MACROS, PRE_INCLUDE, PTXAS
from tui.engine.toolchain.includes import Unit
from tui.engine.toolchain.recipe import Recipe
from tui.engine.toolchain.tools import header_folders
from tui.engine.toolchain.unit import unit_text

_NVCC_ONLY = ("--expt-relaxed-constexpr", "--extended-lambda")  # NVRTC has no host code to mix with
# A hit in the driver's cache prints no ptxas report, and the headers go to standard error. Code
# that is only run needs neither, and NVRTC before 12.9 refuses the first.
_FOR_READING = ("--no-cache", "-Xcudafe=--trace_includes")
REMEDY = "pip install cuda-python nvidia-cuda-nvrtc nvidia-nvjitlink"


def compile_with_nvrtc(recipe: Recipe, scratch: Path, library: str | None = None) -> Attempt:
    """`library` is an NVRTC other than the default, whose headers the recipe then names."""
    folders = [*recipe.folders, *(() if library else header_folders())]
    options = [
        f"--gpu-architecture={recipe.arch}",
        "-lineinfo",
        "--ptxas-options=-v",
        *(() if library else _FOR_READING),
        *(f"-I{folder}" for folder in folders),
        *(
            each.name if each.value is None else f"{each.name}={each.value}"
            for each in recipe.used()
            if each.name not in (*FOLDERS, *MACROS, PRE_INCLUDE, *_NVCC_ONLY)
        ),
    ]
    request = {
        "text": unit_text(recipe),
        "headers": Unit(recipe).in_plain_text(),
        "options": options,
        "instantiate": recipe.instantiate,
    }
    return _attempt("NVRTC", _ask("compile_source", {**request, "library": library}, scratch))


def assemble_with_nvjitlink(text: str, recipe: Recipe, scratch: Path) -> Attempt:
    options = [f"-arch={recipe.arch}", "-lineinfo", "-verbose", "-Xptxas=-v", "-no-cache"]
    options += [f"-Xptxas={each.value}" for each in recipe.used(PTXAS)]
    options += [f"-maxrregcount={each.value}" for each in recipe.used("--maxrregcount")]
    return _attempt("nvJitLink", _ask("assemble", {"text": text, "options": options}, scratch))


def link_with_nvjitlink(cubins: Sequence[Path], arch: str, scratch: Path) -> Attempt:
    """Replace the cubin in `scratch`, if they link."""
    request = {"cubins": list(map(str, cubins)), "options": [f"-arch={arch}", "-no-cache"]}
    return _attempt("nvJitLink", _ask("assemble", request, scratch))


def library_version(name: str) -> str | None:
    """The version of `nvrtc` or `nvjitlink`, or None if it does not load."""
    compiler: str | None = _ask(f"describe_{name}", {}).get("compiler")
    return compiler.split()[-1] if compiler else None


@cache
def supported_targets() -> tuple[int, ...]:
    return _attempt("NVRTC", {"succeeded": True, "log": "", **_ask("describe_nvrtc", {})}).targets


def _attempt(name: str, reply: dict[str, Any]) -> Attempt:
    if "missing" in reply:
        raise InputError(f"{name} cannot be loaded ({reply['missing']}). Get it with: {REMEDY}")
    if "failure" in reply:
        return Attempt(name, False, f"error: {reply['failure']}")
    targets = tuple(reply.get("targets", ()))
    programs = (reply["library"],) if "library" in reply else ()
    return Attempt(
        reply["compiler"], reply["succeeded"], reply["log"], targets, reply["files"], programs
    )


def _ask(action: str, request: dict[str, Any], scratch: Path | None = None) -> dict[str, Any]:
    script = Path(__file__).with_name("nvrtc_child.py")
    stdin = json.dumps({"action": action, **request})
    outcome = run_tool([sys.executable, "-P", script], folder=scratch, stdin=stdin)
    if outcome.status:
        return {"failure": f"it crashed or was killed, with status {outcome.status}"}
    reply: dict[str, Any] = json.loads(outcome.output.splitlines()[-1])
    traced = (line.lstrip() for line in outcome.errors.split("\n"))
    return {**reply, "files": tuple(line for line in traced if line.startswith("/"))}
