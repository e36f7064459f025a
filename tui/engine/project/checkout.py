"""How far up from a file its project's settings are looked for, and whose are believed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tui.engine.base.files import read_text, real_path


def folders_above(path: Path) -> Iterator[Path]:
    """Nearest first, up to the top of its checkout. A folder comes before its parents."""
    place = real_path(path)
    for folder in (place, *place.parents) if os.path.isdir(place) else place.parents:
        yield folder
        if is_checkout(folder):
            return


def is_checkout(folder: Path) -> bool:
    """A submodule is not one, as the project around it builds it."""
    if os.path.isfile(git := folder / ".git"):
        with suppress(OSError):
            return "modules/" not in read_text(git).rpartition(".git/")[2]
    return any(os.path.exists(folder / name) for name in (".git", ".hg", ".jj"))


def is_trusted(settings: Path, source: Path) -> bool:
    """Anyone can leave a file in /tmp, so it must be this user's, or the source's owner's."""
    try:
        owner = settings.lstat().st_uid
        return owner == os.geteuid() or owner == source.stat().st_uid
    except OSError:
        return False
