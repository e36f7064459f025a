"""CUDA C++ source."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tui.engine.errors import InputError, NoKernelsInSourceError
from tui.engine.files import Scratch, read_text
from tui.engine.model import Kernel, Report
from tui.engine.names import base_name, told_apart
from tui.engine.options import Options
from tui.engine.readers.cubin import CubinCode, is_readable, too_old
from tui.engine.sources import SourceFiles
from tui.engine.toolchain.attempt import CUBIN, PTX
from tui.engine.toolchain.compiler import compile_source
from tui.engine.toolchain.includes import Unit, without_comments
from tui.engine.toolchain.recipe import recipe_for
from tui.engine.user_files import Limit

LIMIT = Limit(64 << 20, "source")
_SIGNS = re.compile(rb'__global__|__device__|^[ \t]*#[ \t]*include\s*[<"]', re.MULTILINE)
_EXAMPLES = 4
_TEMPLATE = re.compile(
    r"template\s*<([^;{}]+?)>\s*[\w\s]*?(?:__launch_bounds__\s*\([^;{}]*?\)\s*)?__global__\b"
    r"(?:[\w\s]|__\w+__\s*\([^;{}]*?\))*?\b(?!__\w+__\b)(\w+)\s*\("
)


def recognise(head: bytes, path: Path) -> bool:
    if b"\0" in head or path.suffix.lower() in (".py", ".md", ".json", ".csv"):
        return False
    return path.suffix.lower() in (".cu", ".cuh") or bool(_SIGNS.search(head))


def belongs_in_folder(head: bytes, path: Path) -> bool:
    return path.suffix.lower() == ".cu"


def read(path: Path, options: Options) -> Report:
    LIMIT.check(path)
    recipe = recipe_for(path, options)
    unit = Unit(recipe)
    wanted = unit.templates_among(recipe.instantiate)
    notes = [
        f"{path.name} has no template for --instantiate '{expression}'."
        for expression in options.instantiate
        if expression not in wanted
    ]
    scratch = Scratch()
    try:
        recipe, attempt = compile_source(replace(recipe, instantiate=wanted), unit, scratch.path)
        if not is_readable(recipe.arch):
            raise too_old(path, recipe.arch)
        sources = SourceFiles(scratch.path / CUBIN)
        for file, text in unit.texts.items():
            sources.pin(file, text)
        ptx = read_text(scratch.path / PTX)
        code = CubinCode(scratch.path / CUBIN, str(path), sources, scratch, ptx)
        kernels = told_apart(code.kernels(attempt))
        notes += _unused_templates(path, kernels)
        if not kernels:
            message = "\n".join(notes) or f"{path} defines no __global__ function."
            raise NoKernelsInSourceError(message, has_templates=bool(notes))
    except InputError as error:
        error.stamps = unit.stamps
        raise
    build = recipe.build(attempt.compiler)
    return Report(path, "source", kernels, build=build, notes=tuple(notes), stamps=unit.stamps)


def _unused_templates(path: Path, kernels: tuple[Kernel, ...]) -> list[str]:
    built = {base_name(kernel.name) for kernel in kernels}
    text = without_comments(read_text(path))
    unused = {
        _namespaces_at(text, match.start()) + match[2]: [
            re.findall(r"\w+", part.partition("=")[0]) for part in match[1].split(",")
        ]
        for match in islice((e for e in _TEMPLATE.finditer(text) if e[2] not in built), _EXAMPLES)
    }
    examples = [
        f"--instantiate '{name}<{', '.join(words[-1] for words in parameters if words)}>'"
        for name, parameters in unused.items()
    ]
    if not examples:
        return []
    return [
        f"A template has no code until it is instantiated. For {path.name}, "
        f"put values in: {' or '.join(examples)}"
    ]


def _namespaces_at(text: str, position: int) -> str:
    opened: list[str] = []
    for match in re.finditer(r"(?:\bnamespace\s+([\w:]+)\s*)?\{|\}", text[:position]):
        opened = opened[:-1] if match[0] == "}" else [*opened, match[1] or ""]
    return "".join(f"{name}::" for name in opened if name)
