"""A kernel in Triton's cache or Inductor's: machine code, its IR and its metadata."""

import os
from pathlib import Path

from tui.engine.isa.elf import is_cubin
from tui.engine.model import Report
from tui.engine.project.options import Options

KIND = "Triton's cache"
_AMD = ".hsaco"


def recognise(head: bytes, path: Path) -> bool:
    forms = ("json", "ttgir", "amdgcn" if path.suffix == _AMD else "ptx")
    is_code = path.suffix == _AMD or (path.suffix == ".cubin" and is_cubin(head))
    return is_code and all(os.path.isfile(path.with_suffix(f".{form}")) for form in forms)


def belongs_in_folder(head: bytes, path: Path) -> bool:
    return True


def read(path: Path, options: Options) -> Report:
    from tui.engine.readers.triton.cached import cached_report

    return cached_report(path, options)
