"""A roofline result, an ERT run or a .gables file, which hold no kernels."""

from pathlib import Path

from tui.engine.files import stamp_of
from tui.engine.model import Report
from tui.engine.options import Options
from tui.engine.roofline.recognising import kind_of


def recognise(head: bytes, path: Path) -> bool:
    return kind_of(head, path) is not None


def read(path: Path, options: Options) -> Report:
    """Also takes a folder."""
    from tui.engine.roofline.reading import open_rooflines

    stamps = {path: stamp_of(path)}
    results, failures = open_rooflines([path])
    return Report(
        path, "roofline", (), stamps=stamps, failures=tuple(failures), rooflines=tuple(results)
    )
