"""The one way in: a path becomes a Report."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from tui.engine.errors import InputError, NoKernelsInSourceError
from tui.engine.jobs import in_parallel
from tui.engine.model import Report
from tui.engine.options import Options
from tui.engine.readers.folder import read_folder
from tui.engine.readers.formats import read_file


def open_path(path: Path, options: Options, previous: Report | None = None) -> Report:
    """`previous` is an earlier report of the same path and options, whose parts may be reused."""
    return read_folder(path, options, previous) if path.is_dir() else read_file(path, options)


def open_paths(paths: Iterable[Path], options: Options) -> list[Report]:
    """A source without kernels, as `src/*.cu` brings in, is only noted if there are others."""

    def attempt(path: Path) -> Report:
        try:
            report = open_path(path, options)
        except NoKernelsInSourceError as error:
            return Report(path, "source", (), notes=(str(error),))
        hint = f"{path} holds rooflines and no kernels. `gpulens roofline` reads it."
        return replace(report, notes=(hint,)) if report.rooflines else report

    reports = list(in_parallel(attempt, dict.fromkeys(paths)))
    if not any(report.kernels for report in reports):
        raise InputError("\n".join(note for report in reports for note in report.notes))
    return reports
