"""Looking through a folder, and at the start of a file to see what it is."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path
from tui.engine.base.jobs import checkpoint
from tui.engine.project.settings_file import FILE_NAME, Project, find_project

MOST_FILES = 200_000
DEEPEST = 100
_NOT_INPUTS = {"__pycache__", "node_modules", "site-packages", "CMakeFiles"}


def walk(
    folder: Path,
    on_refusal: Callable[[Path, InputError], object] | None = None,
    skipped: Collection[Path] = (),
) -> Iterator[tuple[Path, list[str]]]:
    """Each folder once, with the names of its files, less those that the project excludes.

    Links are followed last, so that a folder goes by its own name if it can. `skipped` has the
    entries to pass over, with the links above them resolved.
    """
    project, count, seen = find_project(folder), 0, set[Path]()
    # Naming a folder overrules its being excluded.
    outer = [project] if project and not project.excludes(real_path(folder), True) else []
    pending = deque([(folder, outer)])
    while pending:
        checkpoint()
        place, projects = pending.popleft()
        if (real := real_path(place)) in seen:
            continue
        seen.add(real)
        if len(inside := place.relative_to(folder).parts) > DEEPEST:
            raise InputError(f"{folder} has folders over {DEEPEST} deep. Open a folder inside it.")
        try:
            entries = _entries(place)
            if inside and any(entry.name == FILE_NAME for entry in entries):
                projects = [*projects, *filter(None, [find_project(place)])]
        except InputError as error:
            if on_refusal is None or not inside:
                raise
            on_refusal(place, error)
            continue
        if (count := count + len(entries)) > MOST_FILES:
            raise InputError(f"{folder} holds over {MOST_FILES:,} files. Open a folder inside it.")
        names, folders, as_reached = [], [], real_path(folder).joinpath(*inside)
        for entry in entries:
            is_folder = os.path.isdir(entry)
            if real / entry.name in skipped:
                continue
            if _is_excluded(projects, as_reached / entry.name, real / entry.name, is_folder):
                continue
            if not is_folder:
                names.append(entry.name)
            elif entry.name.startswith(".") or entry.name in _NOT_INPUTS:
                continue
            elif entry.is_symlink():
                pending.append((place / entry.name, projects))
            else:
                folders.append((place / entry.name, projects))
        pending.extendleft(reversed(folders))
        yield place, names


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from error


def _is_excluded(projects: list[Project], path: Path, real: Path, is_folder: bool) -> bool:
    return any(each.excludes(name, is_folder) for each in projects for name in {path, real})
