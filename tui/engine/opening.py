"""The one way in: a path becomes a Report."""

from collections.abc import Iterable
from pathlib import Path

from tui.engine.jobs import in_parallel
from tui.engine.model import Report
from tui.engine.options import Options
from tui.engine.readers.folder import read_folder
from tui.engine.readers.formats import read_file


def open_path(path: Path, options: Options, previous: Report | None = None) -> Report:
    """`previous` is an earlier report of the same path and options, whose parts may be reused."""
    return read_folder(path, options, previous) if path.is_dir() else read_file(path, options)


def open_paths(paths: Iterable[Path], options: Options) -> list[Report]:
    return list(in_parallel(lambda path: open_path(path, options), dict.fromkeys(paths)))
