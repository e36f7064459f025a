"""Looking through a folder, and at the start of a file to see what it is."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from tui.engine.errors import InputError
from tui.engine.jobs import checkpoint

MOST_FILES = 200_000
DEEPEST = 100
_HEAD_BYTES = 1 << 16
_NOT_INPUTS = {"__pycache__", "node_modules", "site-packages", "CMakeFiles"}


def head_of(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{path} is not a regular file. Save its contents to one first.")
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error


def walk(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Links to folders are not followed, so a loop of them does no harm."""
    count = 0
    for place, folders, names in os.walk(folder):
        checkpoint()
        if place.count(os.sep) - str(folder).count(os.sep) > DEEPEST:
            raise InputError(f"{folder} has folders over {DEEPEST} deep. Open a folder inside it.")
        folders[:] = sorted(
            name for name in folders if not name.startswith(".") and name not in _NOT_INPUTS
        )
        count += len(names) + len(folders)
        if count > MOST_FILES:
            raise InputError(f"{folder} holds over {MOST_FILES:,} files. Open a folder inside it.")
        yield Path(place), sorted(names)
