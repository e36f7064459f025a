"""A first spec for a Triton kernel, from the launch that it was compiled for, made small."""

import ast
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from tui.engine.analysis.inputs import open_path
from tui.engine.base.errors import InputError
from tui.engine.model import Kernel, Report
from tui.engine.model.launch import Rank
from tui.engine.model.triton import OPTIONS, Setting
from tui.engine.project.launch_table import facts_in
from tui.engine.project.options import Options
from tui.engine.python.kernels import functions_in
from tui.engine.python.launch_sites import agreed_grid, sites_of
from tui.engine.readers.triton.python_file import KIND
from tui.engine.readers.triton.source import checked_text
from tui.engine.runner.triton.builds import setting_from

_LARGEST = 256  # of a size, as the interpreter is slow
_TYPES = {"fp": "float", "bf": "bfloat", "i": "int", "u": "uint"}
_TYPED = re.compile(r"(\*?)(fp|bf|i|u)(\d+)(?::16|\+\d+)?")


def opened_with_guesses(source: Path, name: str, options: Options) -> Report:
    """Load the file, which the command names, with a guess at each argument that nothing gives."""
    options = replace(options, triton=options.triton.allowing(source)._replace(kernels=(name,)))
    try:
        return open_path(source, options)
    except InputError as error:
        if not error.wanted_options:
            raise
        table = {"args": " ".join(error.wanted_options[1::2])}
        sizes = facts_in(table, Rank.COMMAND_LINE, "a guess", is_of_triton=True)
        return open_path(source, replace(options, sizes=sizes))


def draft(kernel: Kernel, report: Report | None, folder: Path) -> str:
    variant, source = kernel.triton, Path(kernel.input)
    assert variant
    if report is None or variant.is_generated or all(f.kind != KIND for f in report.files):
        raise InputError(f"A spec needs the kernel's own Python file, which {source.name} is not.")
    text = checked_text(source)
    numbers = {name: n for name, own in variant.arguments if (n := _small(own)) is not None}
    settings = {name: setting_from(own) for name, own in variant.settings}
    sites = (sites_of(f, text) for f in functions_in(text) if f.name == variant.function)
    grid = agreed_grid(next(sites, []), {**settings, **numbers})
    sizes = [number for number in numbers.values() if type(number) is int and number > 1]
    shape = [max(sizes, default=_LARGEST)] * (1 + (len(sizes) > 1))
    absent = {name: "None" for name, own in variant.arguments if own == "None"}
    own = {**settings, **absent}.items()
    pairs = (f"{n} = {json.dumps(v)}" for n, v in own if n not in OPTIONS or n in OPTIONS[:2])
    passed = sorted(variant.arguments, key=lambda argument: variant.names.index(argument.name))
    buffers = [name for name, own in passed if own.startswith("*")]
    lines = [
        "# Drafted from the kernel's arguments. The sizes and values are guesses.",
        "version = 1",
        f"source = {json.dumps(os.path.relpath(source.absolute(), folder.absolute()))}",
        f"kernel = {json.dumps(variant.function)}",
        f"template = {{ {', '.join(pairs)} }}",
        f"grid = {list(grid)}" if grid else "grid = [1]  # the file's launch does not tell",
        "args = [",
        *(f"    {_argument(a, numbers, shape)}" for a in passed if a.name not in absent),
        "]",
        f'# checks = [{{ buffer = "{buffers[-1] if buffers else "out"}", expect = "..." }}]',
    ]
    return "\n".join(lines) + "\n"


def _small(text: str) -> int | float | None:
    """Make a size small, and keep whether 16 divides it, which decides the code."""
    if (typed := _TYPED.fullmatch(text)) and not typed[1]:
        return _LARGEST - (not text.endswith(":16")) if typed[2] in "iu" else 0.5
    with suppress(ValueError, SyntaxError):
        if type(number := ast.literal_eval(text)) is int and number > _LARGEST:
            return _LARGEST - bool(number % 16)
        if isinstance(number, int | float):
            return number
    return None


def _argument(argument: Setting, numbers: Mapping[str, int | float], shape: list[int]) -> str:
    name, typed = argument.name, _TYPED.fullmatch(argument.text)
    kind = typed and ("bool" if typed[3] == "1" else f"{_TYPES[typed[2]]}{typed[3]}")
    if name in numbers:
        kind = kind or {bool: "bool", int: "int32", float: "float32"}[type(numbers[name])]
        return f'{{ name = "{name}", type = "{kind}", value = {json.dumps(numbers[name])} }},'
    if kind is None:
        raise InputError(f"A spec gives only buffers and scalars, and {argument} is neither.")
    fill = "random" if "float" in kind else "zeros"  # whole numbers may be indices
    return f'{{ name = "{name}", type = "{kind}", shape = {shape}, fill = "{fill}" }},'
