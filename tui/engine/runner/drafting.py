"""A first spec for a kernel, from its signature."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from tui.engine.declarations import Declared, declared_parameters
from tui.engine.errors import InputError
from tui.engine.files import read_text
from tui.engine.model import Kernel, Report
from tui.engine.options import Options
from tui.engine.runner.element_types import cuda_type, is_float

_SIDE, _COUNT = 32, 1024  # so that a square, and a line, both fit a buffer


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # which TOML reads alike


def draft(kernel: Kernel, report: Report | None, options: Options, folder: Path) -> str:
    """For a file in that folder. The sizes are guesses, and say so."""
    source = Path(kernel.input)
    if not (report and kernel.code) or report.kind not in ("source", "PTX", "cubin"):
        raise InputError(f"A spec needs source, PTX or a cubin, and {source.name} is none of them.")
    listing = next(kernel.code.listings([kernel.symbol]))
    parameters = declared_parameters(kernel, listing)
    text = read_text(source) if report.kind == "source" else ""
    shared = '"8 * block_x * block_y"' if re.search(r"extern\s+__shared__", text) else 0
    sizes = [each for each in parameters if _is_size(each)]
    is_square = any(re.search(r"SR_(TID|CTAID)\.Y", e.operation.text) for e in listing.instructions)
    size = _SIDE if is_square or sizes[1:] else _COUNT
    extent = [_name(sizes[0]) if len(sizes) == 1 else _SIDE if is_square else _COUNT]
    extent *= 1 + is_square
    threads = min(kernel.resources.max_threads or 256, 256)
    block: Sequence[int] = (32, max(threads // 32, 1)) if is_square else (threads,)
    lines = [
        "# Drafted from the kernel's signature. The sizes and values are guesses.",
        "version = 1",
        f"source = {_quoted(os.path.relpath(source.absolute(), folder.absolute()))}",
        f"kernel = {_quoted(kernel.name)}",
        *([f"flags = [{', '.join(map(_quoted, options.flags))}]"] if options.flags else []),
        f"threads = {json.dumps(extent)}  # or grid = [blocks]",
        f"block = {list(kernel.launch.block if kernel.launch else block)}",
        f"shared_bytes = {shared}",
        "args = [",
        *(f"    {_argument(each, size, extent)}" for each in parameters),
        "]",
        f'# checks = [{{ buffer = "{_example(parameters)}", expect = "...", rtol = 1e-5 }}]',
    ]
    return "\n".join(lines) + "\n"


def _is_size(parameter: Declared) -> bool:
    is_whole = re.search(r"int|long|size_t|unsigned", parameter.type_text)
    return bool(is_whole and not parameter.is_pointer and "Object" not in (parameter.text or ""))


def _name(parameter: Declared) -> str:
    return parameter.name or f"arg{parameter.position + 1}"


def _example(parameters: Sequence[Declared]) -> str:
    written = (e for e in parameters if e.is_pointer and "const" not in e.type_text)
    return next(map(_name, written), "out")


def _argument(parameter: Declared, size: int, extent: list[str | int]) -> str:
    known, start = cuda_type(parameter.type_text), f'{{ name = "{_name(parameter)}", type = '
    kind, count = known or ("uint8", 16)
    unknown = "" if known else f"  # its type is {parameter.type_text or 'not recorded'}"
    if re.search("cuda(Texture|Surface)Object", parameter.text or ""):
        is_read = "Texture" in (parameter.text or "")
        rest = 'fill = "random", bind = "texture"' if is_read else 'fill = 0, bind = "surface"'
        return f'{start}"float32", shape = [{_SIDE}, {_SIDE}], {rest} }},'
    if parameter.is_pointer or (not parameter.type_text and parameter.place.size == 8):
        fill = (
            "random" if re.search(r"\bconst\b", parameter.type_text.partition("*")[0]) else "zeros"
        )
        shape = json.dumps(extent + [count] * (count > 1))
        return f'{start}"{kind}", shape = {shape}, fill = "{fill}" }},{unknown}'
    if known is None:
        whole = parameter.place.size % 4 == 0
        zeros = [0] * (parameter.place.size // (4 if whole else 1))
        kind = "int32" if whole else "uint8"
        return f'{start}"{kind}", value = {zeros if zeros[1:] else 0} }},{unknown}'
    value = "1.0" if is_float(known[0]) else "1" if known[0].itemsize == 1 else str(size)
    value = value if count == 1 else f"[{', '.join([value] * count)}]"
    return f'{start}"{kind}", value = {value} }},'
