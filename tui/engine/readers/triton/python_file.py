"""The reader of Python files. It is apart from the work, which other inputs need not import."""

from pathlib import Path

from tui.engine.model import Report
from tui.engine.project.options import Options

KIND, NOT_LOADED = "Triton source", "Python, not loaded"


def recognise(head: bytes, path: Path) -> bool:
    return path.suffix.lower() == ".py" and b"\0" not in head


def belongs_in_folder(head: bytes, path: Path) -> bool:
    from tui.engine.readers.triton.source import defines_kernels

    return defines_kernels(path)


def read(path: Path, options: Options) -> Report:
    from tui.engine.readers.triton import source

    return source.read(path, options)
