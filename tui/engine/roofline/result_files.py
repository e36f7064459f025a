"""Opening roofline files of any kind, singly or by the folder."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.base.jobs import progress
from tui.engine.base.user_files import Limit, head_of, refuse_utf16, text_in
from tui.engine.model.roofline import Roofline
from tui.engine.project.folders import walk
from tui.engine.roofline import ert_files, stored
from tui.engine.roofline.ert_reduction import rooflines_of
from tui.engine.roofline.file_kinds import kind_of

LIMIT = Limit(64 << 20, "a roofline file")
_MOST_KEPT_LISTED = 50


class Opened(NamedTuple):
    results: list[Roofline]
    failures: list[str]  # of files in folders, which do not stop the others


def open_rooflines(paths: Iterable[Path], caches: Mapping[str, int] | None = None) -> Opened:
    """Raw runs of one device become one result, whichever paths they come from."""
    results: list[Roofline] = []
    runs: list[ert_files.RawRun] = []
    failures = []
    files: dict[Path, bool] = {}
    for path in paths:
        files.update(dict.fromkeys(_files_in(path), False) if path.is_dir() else {path: True})
    for path, is_named in files.items():
        progress(f"Reading {path.name}")
        try:
            found = _read(path)
        except InputError as error:
            if is_named:
                raise
            failures.append(str(error))
        else:
            results += [each for each in found if isinstance(each, Roofline)]
            runs += [each for each in found if isinstance(each, ert_files.RawRun)]
    results += rooflines_of(runs, caches or {})
    if not results:
        raise InputError(failures[0])
    return Opened(results, failures)


def files_of(paths: Iterable[Path]) -> list[Path]:
    """List the files that opening these paths reads."""
    return [file for path in paths for file in (_files_in(path) if path.is_dir() else [path])]


def open_kept() -> Opened:
    """The newest of the results that were saved as they were measured."""
    kept = Opened([], [])
    for path in stored.kept_paths()[:_MOST_KEPT_LISTED]:
        try:
            kept.results.extend(each for each in _read(path) if isinstance(each, Roofline))
        except InputError as error:
            kept.failures.append(str(error))
    return kept


def _kind_in_folder(path: Path) -> str | None:
    try:
        return None if path.name.startswith(".") else kind_of(head_of(path), path)
    except InputError:
        return "unreadable" if kind_of(b"", path) else None


def _files_in(folder: Path) -> list[Path]:
    paths = (place / name for place, names in walk(folder) for name in names)
    kinds = {path: _kind_in_folder(path) for path in paths}
    with_rows = {above for path, kind in kinds.items() if kind == "raw" for above in path.parents}
    wanted = [
        path
        for path, kind in kinds.items()
        # ERT's own summaries only repeat the rows beside them.
        if kind not in (None, "ert summary")
        and not (path.name == "roofline.json" and kind == "ert json" and path.parent in with_rows)
    ]
    if not wanted:
        raise NoKernelsError(f"{folder} holds no roofline results, ERT runs or .gables files.")
    return wanted


def _read(path: Path) -> list[Roofline] | list[ert_files.RawRun]:
    head = head_of(path)
    kind = kind_of(head, path)
    refuse_utf16(head, path)
    if not head.strip():
        raise InputError(f"{path} is empty.")
    if kind is None:
        raise InputError(f"{path} is not a roofline result, an ERT run or a .gables file.")
    if kind == "ert summary":
        raise InputError(f"{path} is ERT's digest of the try files beside it. Open their folder.")
    text = text_in(path, LIMIT)
    if kind == "raw":
        return [ert_files.read_raw(text, path)]
    results = (stored.decoded if kind == "own" else ert_files.read_json)(text, path)
    if not results:
        raise InputError(f"{path} holds no ceilings.")
    return results
