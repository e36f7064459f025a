"""PTX, which is assembled to show the machine code that it becomes."""

import re
from dataclasses import replace
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch, stamps_of
from tui.engine.base.user_files import Limit, text_in
from tui.engine.cpp.names import told_apart
from tui.engine.cpp.sources import SourceFiles
from tui.engine.devices.cuda import installed_gpu
from tui.engine.isa.ptx import PtxModule
from tui.engine.model import Build, Kernel, Report
from tui.engine.model.architecture import arch_number
from tui.engine.project.options import Options
from tui.engine.readers.cubin import CubinCode
from tui.engine.readers.each_target import read_each_target
from tui.engine.toolchain.attempt import CUBIN
from tui.engine.toolchain.compiler import assemble
from tui.engine.toolchain.recipe import COMMAND_LINE, recipe_for
from tui.engine.toolchain.targets import OLDEST_ARCH

LIMIT = Limit(256 << 20, "PTX")
# Source code can hold PTX in a string, so nothing but comments may come first.
_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|//[^\r\n]*|/\*.*?\*/)*+\.version\s+\d+\.\d", re.DOTALL
)
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_FOR_THE_ASSEMBLER = ("--ptxas-options", "--maxrregcount")


def recognise(head: bytes, path: Path) -> bool:
    return bool(_START.match(head))


def belongs_in_folder(head: bytes, path: Path) -> bool:
    return True


def read(path: Path, options: Options) -> Report:
    return read_each_target(_read_target, path, options)


def _read_target(path: Path, options: Options) -> Report:
    stamps = stamps_of([path])
    kernels, build = assembled(text_in(path, LIMIT), path, options)
    return Report(path, "PTX", told_apart(kernels), build=build, stamps=stamps)


def assembled(text: str, path: Path, options: Options) -> tuple[list[Kernel], Build]:
    recipe = recipe_for(path, options, installed_gpu)
    target = PtxModule(text).target
    if target is None:
        raise InputError(f"{path} is PTX with no .target line. It may be cut short.")
    if recipe.arch_origin != COMMAND_LINE or arch_number(recipe.arch) == arch_number(target):
        if arch_number(target) >= OLDEST_ARCH:
            recipe = replace(
                recipe, arch=target, arch_origin="the file's .target", virtual_arch=None
            )
    elif arch_number(recipe.arch) < arch_number(target) or target.endswith("a"):
        raise InputError(f"{path} is PTX for {target}, which cannot be built for {recipe.arch}.")
    settings = tuple(
        each if each.name in _FOR_THE_ASSEMBLER or each.ignored_because
        else replace(each, ignored_because="the input is PTX already")
        for each in recipe.settings
    )  # fmt: skip
    # The assembler refuses any byte outside ASCII, even in a comment.
    plain = _COMMENT.sub(lambda match: _ascii_only(match[0]), text).rstrip("\0")
    if "\0" in plain:
        line = plain.count("\n", 0, plain.index("\0")) + 1
        raise InputError(f"{path}:{line}: this line of PTX has a NUL byte, so the file is damaged.")
    scratch = Scratch()
    recipe, attempt = assemble(plain, replace(recipe, settings=settings), scratch.path)
    code = CubinCode(scratch.path / CUBIN, str(path), SourceFiles(path), scratch, text)
    return code.kernels(attempt), recipe.build(attempt.compiler)


def _ascii_only(text: str) -> str:
    return text.encode("ascii", "replace").decode()
