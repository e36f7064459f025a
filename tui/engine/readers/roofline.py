"""A roofline result, an ERT run or a .gables file, which hold no kernels."""

from pathlib import Path

from tui.engine.base.files import stamps_of
from tui.engine.model import Report, Unchecked
from tui.engine.project.options import Options
from tui.engine.roofline.file_kinds import kind_of


def recognise(head: bytes, path: Path) -> bool:
    return kind_of(head, path) is not None


def read(path: Path, options: Options) -> Report:
    """Read a roofline file, or a folder of them."""
    from tui.engine.roofline.result_files import files_of, open_rooflines

    stamps = stamps_of([path, *files_of([path])])
    results, failures = open_rooflines([path])
    unread = tuple(Unchecked("input", str(path), text, "", str(path)) for text in failures)
    return Report(path, "roofline", (), stamps=stamps, unchecked=unread, rooflines=tuple(results))
