"""AMD assembly text, which needs no tool to read."""

import re
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import stamps_of
from tui.engine.base.user_files import Limit, text_in
from tui.engine.cpp.names import told_apart
from tui.engine.cpp.sources import SourceFiles
from tui.engine.model import Report
from tui.engine.project.options import Options
from tui.engine.readers.amd_binary import other_targets_noted
from tui.engine.readers.amd_code import (
    AssemblyCode,
    is_understood,
    not_understood,
    with_triton_launch,
)

LIMIT = Limit(256 << 20, "assembly")
_TARGET = re.compile(rb'(?:^|[\r\n])(?:\xef\xbb\xbf)?[ \t]*\.amdgcn_target[ \t]+"')


def recognise(head: bytes, path: Path) -> bool:
    is_text = b"\0" not in head and path.suffix.lower() not in (".md", ".py", ".json")
    return is_text and bool(_TARGET.search(head) or path.suffix.lower() == ".amdgcn")


def belongs_in_folder(head: bytes, path: Path) -> bool:
    """In Triton's cache, the code object beside it stands for the entry."""
    return not (path.with_suffix(".hsaco").exists() and path.with_suffix(".ttgir").exists())


def read(path: Path, options: Options) -> Report:
    metadata = path.with_suffix(".json")
    stamps, text = stamps_of([path, metadata]), text_in(path, LIMIT)
    # With several targets, clang writes each one's assembly between markers.
    parts = re.split(r"(?m)^(?=[ \t]*\.amdgcn_target\b)", text)[1:] or [text]
    codes = [AssemblyCode(part, str(path), SourceFiles(path)) for part in parts]
    gaps = [not_understood(code.arch, path) for code in codes if not is_understood(code.arch)]
    if len(gaps) == len(codes):
        raise InputError(f"{path} is for {gaps[0].name}, and {gaps[0].reason}")
    kernels = [kernel for code in codes if is_understood(code.arch) for kernel in code.kernels()]
    return Report(
        path,
        "AMD assembly",
        told_apart(with_triton_launch(kernels, metadata)),
        notes=other_targets_noted(path, [code.arch for code in codes], options),
        stamps=stamps,
        unchecked=tuple(gaps),
    )
