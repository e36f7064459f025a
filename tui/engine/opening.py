"""The one way in: a path becomes a Report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tui.engine.discovery import head_of
from tui.engine.errors import InputError, NoKernelsInSourceError
from tui.engine.model import Report
from tui.engine.options import Options
from tui.engine.readers import mt4g
from tui.engine.readers.formats import profiles_first, read_file
from tui.engine.topology import Topology


def open_path(path: Path, options: Options, previous: Report | None = None) -> Report:
    """`previous` is an earlier report of the same path and options, whose parts may be reused."""
    if not path.is_dir():
        return read_file(path, options)
    from tui.engine.readers.folder import read_folder  # which imports every reader

    return read_folder(path, options, previous)


def open_paths(paths: Iterable[Path], options: Options) -> list[Report]:
    """A source without kernels, as `src/*.cu` brings in, is only noted if there are others."""

    def attempt(path: Path, options: Options) -> Report:
        try:
            return open_path(path, options)
        except NoKernelsInSourceError as error:
            return Report(path, "source", (), notes=(str(error),))

    reports = list(profiles_first(list(dict.fromkeys(paths)), options, attempt).values())
    require_kernels(reports)
    return [
        replace(each, notes=(_elsewhere(each),)) if each.rooflines else each for each in reports
    ]


def require_kernels(reports: Sequence[Report]) -> None:
    if not any(report.kernels for report in reports):
        raise InputError(
            "\n".join(note for each in reports for note in each.notes or [_elsewhere(each)])
        )


def _elsewhere(report: Report) -> str:
    kind, command = ("rooflines", "roofline") if report.rooflines else ("a topology", "topology")
    return f"{report.path} holds {kind} and no kernels. `gpulens {command}` reads it."


def read_topology(path: Path) -> Topology:
    if not mt4g.recognise(head_of(path), path) or not (
        found := mt4g.read(path, Options()).topology
    ):
        raise InputError(f"{path} is not a topology that MT4G wrote, as CSV or JSON.")
    return found
