"""A first spec for a kernel, from its signature."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.cpp.declared_types import Member, constant_variables, members_of, variable_type
from tui.engine.cpp.heads import heads_named, template_parameters
from tui.engine.cpp.names import base_name
from tui.engine.cpp.preprocessor import preprocessed
from tui.engine.dataflow.parameters import Declared, declared_parameters
from tui.engine.model import Kernel, Report
from tui.engine.project.options import Options
from tui.engine.runner.builds import Compiled
from tui.engine.spec.element_types import cuda_type, is_float
from tui.engine.spec.lambda_refusal import lambda_refusal
from tui.engine.toolchain.flags import FOLDERS, PRE_INCLUDE
from tui.engine.toolchain.nvcc_flags import parse_flags

_SIDE, _COUNT = 32, 1024  # so that a square, and a line, both fit a buffer
_MOST_DEPTH = 8  # of structs in structs


class _Guess(NamedTuple):
    size: int  # for a whole number
    extent: list[str | int]  # for a buffer
    has_consts: bool  # or else any buffer may be an input
    code: str


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # which TOML reads alike


def draft(kernel: Kernel, report: Report | None, options: Options, folder: Path) -> str:
    """Draft a spec for a file in that folder. The sizes are guesses, and say so."""
    source = Path(kernel.input)
    if kernel.triton:
        from tui.engine.runner.triton import drafts

        return drafts.draft(kernel, report, folder)
    if kernel.body:
        raise lambda_refusal(kernel.label)
    if not (report and kernel.code) or report.kind not in ("source", "PTX", "cubin"):
        raise InputError(f"A spec needs source, PTX or a cubin, and {source.name} is none of them.")
    listing = next(kernel.code.listings([kernel.symbol]))
    parameters = declared_parameters(kernel, listing)
    text = Compiled(kernel, report, options).code
    shared = '"8 * block_x * block_y"' if re.search(r"extern\s+__shared__", text) else 0
    sizes = [each for each in parameters if _is_size(each)]
    # A cooperative group reads a thread's y to work out its rank, whatever the block's shape.
    code = " ".join(each.operation.text for each in listing.instructions)
    has_rows = "SR_TID.Y" in code and ("this_thread_block" not in text or "SR_CTAID.Y" in code)
    is_square = has_rows or "SR_CTAID.Y" in code
    size = _SIDE if is_square or sizes[1:] else _COUNT
    extent = [_name(sizes[0]) if len(sizes) == 1 else _SIDE if is_square else _COUNT]
    extent *= 1 + is_square
    threads = min(kernel.resources.max_threads or 256, 256)
    block: Sequence[int] = (32, max(threads // 32, 1)) if has_rows else (threads,)
    has_consts = any(each.is_pointer and "const" in each.type_text for each in parameters)
    guess = _Guess(size, extent, has_consts, text)
    lines = [
        "# Drafted from the kernel's signature. The sizes and values are guesses.",
        "version = 1",
        f"source = {_quoted(os.path.relpath(source.absolute(), folder.absolute()))}",
        *_kernel_lines(kernel.name, text),
        *_flag_lines(options, folder),
        f"threads = {json.dumps(extent)}  # or grid = [blocks]",
        f"block = {list(kernel.launch.block if kernel.launch else block)}",
        f"shared_bytes = {shared}",
        "args = [",
        *(f"    {line}" for e in parameters for line in _argument(e, guess)),
        *(f"    {line}" for line in _variables(guess)),
        "]",
        f'# checks = [{{ buffer = "{_example(parameters)}", expect = "..." }}]',
    ]
    return "\n".join(lines) + "\n"


def _kernel_lines(name: str, text: str) -> list[str]:
    """A template's values are named where they can be, for expressions and tuning to use."""
    base, _, given = name.removesuffix(">").partition("<")
    heads = heads_named(text, base_name(base)) if re.fullmatch(r"[\w\s,:-]+", given) else ()
    declared = (template_parameters(preprocessed(text).code[h.start : h.name]) for h in heads)
    keys = next((names for names in declared if names and all(map(str.isidentifier, names))), ())
    if len(keys) != len(values := given.split(", ")):
        return [f"kernel = {_quoted(name)}"]
    numbers = (re.fullmatch(r"(-?\d+|true|false)[ul]*", each) or each for each in values)
    texts = (_quoted(each) if isinstance(each, str) else each[1] for each in numbers)
    pairs = ", ".join(f"{key} = {text}" for key, text in zip(keys, texts, strict=True))
    return [f"kernel = {_quoted(base)}", f"template = {{ {pairs} }}"]


def _flag_lines(options: Options, folder: Path) -> list[str]:
    flags = []
    for each in parse_flags(options.flags, "", Path.cwd()):
        if each.name in (*FOLDERS, PRE_INCLUDE) and each.value and os.path.isabs(each.value):  # noqa: PTH117
            each = replace(each, value=os.path.relpath(each.value, folder.absolute()))
        if not each.ignored_because:
            flags.append(_quoted(shlex.quote(each.text)))
    return [f"flags = [{', '.join(flags)}]"] if flags else []


def _is_size(parameter: Declared) -> bool:
    is_whole = re.search(r"int|long|size_t|unsigned", parameter.type_text)
    return bool(is_whole and not parameter.is_pointer and "Object" not in (parameter.text or ""))


def _name(parameter: Declared) -> str:
    return parameter.name or f"arg{parameter.position + 1}"


def _example(parameters: Sequence[Declared]) -> str:
    written = [_name(e) for e in parameters if e.is_pointer and "const" not in e.type_text]
    likely = (each for each in written if re.search("(?i)out|dst|dest|result|odata", each))
    return next(likely, written[-1] if written else "out")


def _argument(parameter: Declared, guess: _Guess) -> list[str]:
    text, size = parameter.type_text, parameter.place.size
    if handle := re.search("cuda(Texture|Surface)Object", parameter.text or ""):
        text = handle[0]
    elif (parameter.is_pointer or (not text and size == 8)) and "*" not in text:
        text += "*"
    return _lines(Member(_name(parameter), text), guess, size)


def _lines(wanted: Member, guess: _Guess, size: int = 4, depth: int = 0) -> list[str]:
    start, known = f'{{ name = "{wanted.name}", ', cuda_type(wanted.type)
    is_plain = known or wanted.extents or "*" in wanted.type or depth > _MOST_DEPTH
    if members := [] if is_plain else members_of(wanted.type, guess.code):
        inside = (line for each in members for line in _lines(each, guess, depth=depth + 1))
        return [f"{start}members = [", *(f"    {line}" for line in inside), "] },"]
    remark = "" if known else f"  # its type is {wanted.type.rstrip('*') or 'not recorded'}"
    if "Object" in wanted.type:
        is_texture, remark = "Texture" in wanted.type, ""
        rest = 'fill = "random", bind = "texture"' if is_texture else 'fill = 0, bind = "surface"'
        keys = f'type = "float32", shape = [{_SIDE}, {_SIDE}], {rest}'
    elif "*" in wanted.type:
        kind, count = known or ("uint8", 16)
        is_read = (
            "const" in wanted.type.partition("*")[0]
            if guess.has_consts
            else known and is_float(known[0])
        )
        fill = "random" if is_read else "zeros"
        shape = json.dumps(guess.extent + ([count] if count > 1 else []))
        keys = f'type = "{kind}", shape = {shape}, fill = "{fill}"'
    elif known is None:
        zeros = [0] * (size if size % 4 else size // 4)
        keys = f'type = "{"uint8" if size % 4 else "int32"}", value = {zeros if zeros[1:] else 0}'
    else:
        kind, count = known
        one = 1.0 if is_float(kind) else 1 if kind.itemsize == 1 else guess.size
        name = re.findall(r"\w+", wanted.type.replace("const", ""))[-1] if count > 1 else kind
        value = f"{[one] * count if count > 1 else one}"
        if wanted.extents:
            lengths = "".join(f" * ({e})" for e in re.findall(r"\[(.*?)\]", wanted.extents))
            value = _quoted(f"zeros({count}{lengths})".replace("(1 * ", "("))
        keys = f'type = "{name}", value = {value}'
    return [f"{start}{keys} }},{remark}"]


def _variables(guess: _Guess) -> Iterator[str]:
    """Offer the `__constant__` variables as comments: unnamed, they keep the source's values."""
    is_array = {variable.name: variable.extents for variable in constant_variables(guess.code)}
    for name in is_array:
        kind = variable_type(name, guess.code) + ("*" if is_array[name] else "")
        text = "\n".join(_lines(Member(name, kind), guess._replace(extent=["..."])))
        yield from (
            f"# {line}" for line in text.replace(", ", ', bind = "symbol", ', 1).split("\n")
        )
