"""PTX, which is assembled to show the machine code that it becomes."""

import re
from dataclasses import replace
from pathlib import Path

from tui.engine.errors import InputError
from tui.engine.files import Scratch, read_text, stamp_of
from tui.engine.model import Build, Kernel, Report
from tui.engine.names import told_apart
from tui.engine.options import Options
from tui.engine.ptx import PtxModule
from tui.engine.readers.cubin import CubinCode
from tui.engine.sass.abi import arch_number
from tui.engine.sources import SourceFiles
from tui.engine.toolchain.attempt import CUBIN
from tui.engine.toolchain.compiler import assemble
from tui.engine.toolchain.recipe import COMMAND_LINE, OLDEST_ARCH, recipe_for

_HEADER = re.compile(rb"^(\xef\xbb\xbf)?\s*\.version\s+\d+\.\d", re.MULTILINE)
_FOR_THE_ASSEMBLER = ("--ptxas-options", "--maxrregcount")


def recognise(head: bytes, path: Path) -> bool:
    match = _HEADER.search(head)
    # Source code can hold PTX in a string, so nothing but comments may come first.
    before = (
        re.sub(rb"//[^\n]*|/\*.*?\*/", b"", head[: match.start()], flags=re.S) if match else b""
    )
    return match is not None and not before.removeprefix(b"\xef\xbb\xbf").strip()


def read(path: Path, options: Options) -> Report:
    stamps = {path: stamp_of(path)}
    kernels, build = assembled(read_text(path), path, options)
    return Report(path, "PTX", told_apart(kernels), build=build, stamps=stamps)


def assembled(text: str, path: Path, options: Options) -> tuple[list[Kernel], Build]:
    recipe = recipe_for(path, options)
    target = PtxModule(text).target
    if target is None:
        raise InputError(f"{path} is PTX with no .target line. It may be cut short.")
    if recipe.arch_origin != COMMAND_LINE or arch_number(recipe.arch) == arch_number(target):
        if arch_number(target) >= OLDEST_ARCH:
            recipe = replace(recipe, arch=target, arch_origin="the file's .target")
    elif arch_number(recipe.arch) < arch_number(target) or target.endswith("a"):
        raise InputError(f"{path} is PTX for {target}, which cannot be built for {recipe.arch}.")
    settings = tuple(
        each if each.name in _FOR_THE_ASSEMBLER or each.ignored_because
        else replace(each, ignored_because="the input is PTX already")
        for each in recipe.settings
    )  # fmt: skip
    # The assembler refuses any byte outside ASCII, even in a comment.
    plain = re.sub(r"//[^\n]*", lambda match: ascii_only(match[0]), text).rstrip("\0")
    scratch = Scratch()
    recipe, attempt = assemble(plain, replace(recipe, settings=settings), scratch.path)
    code = CubinCode(scratch.path / CUBIN, str(path), SourceFiles(path), scratch, text)
    return code.kernels(attempt), recipe.build(attempt.compiler)


def ascii_only(text: str) -> str:
    return text.encode("ascii", "replace").decode()
