"""Reading text, scratch folders, and noticing that a file changed."""

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import ClassVar, NamedTuple

_SCRATCH = "gpulens-"


class Glob(NamedTuple):
    """The files that match, including those that have yet to appear."""

    folder: Path
    pattern: str

    @property
    def matches(self) -> list[Path]:
        try:
            return sorted(self.folder.glob(self.pattern))
        except OSError:
            return []


Stamp = tuple[int, ...] | None
"""A file's modification time, size, change time and inode. None when it is not there."""
Stamps = Mapping[Path | Glob, Stamp]
OUTDATED: Stamp = (0, 0)  # equal to no file's


class Scratch:
    """A temporary folder that is removed when nothing refers to it any more."""

    _alive: ClassVar["weakref.WeakSet[Scratch]"] = weakref.WeakSet()

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=_SCRATCH))
        self._remove = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        self._alive.add(self)

    @classmethod
    def remove_all(cls) -> None:
        for scratch in list(cls._alive):
            scratch._remove()

    @staticmethod
    def holds(path: Path) -> bool:
        return str(path).startswith(str(Path(tempfile.gettempdir(), _SCRATCH).resolve()))


def stamp_of(path: Path | Glob) -> Stamp:
    """`cp -p` and rsync restore a modification time, but nothing restores the other two."""
    if isinstance(path, Glob):
        return tuple(part for match in path.matches for part in stamp_of(match) or ())
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ctime_ns, status.st_ino


def stamps_of(paths: Iterable[Path | Glob]) -> dict[Path | Glob, Stamp]:
    return {path: stamp_of(path) for path in paths}


def has_changed(stamps: Stamps) -> bool:
    return any(stamp_of(path) != stamp for path, stamp in stamps.items())


def files_in(stamps: Stamps) -> list[Path]:
    """The files that were there to be read."""
    return [path for path, stamp in stamps.items() if stamp and isinstance(path, Path)]


def normalised(path: Path) -> Path:
    """The path without `..`, which after a link leads somewhere other than it reads."""
    plain = Path(os.path.normpath(path))
    if ".." in path.parts and os.path.realpath(plain) != (real := os.path.realpath(path)):
        return Path(real)
    return plain


def real_path(path: Path | str) -> Path:
    """Resolve links without raising on a loop of them, as `Path.resolve` does."""
    return Path(os.path.realpath(working_folder() / path))


def working_folder() -> Path:
    """Once it has been removed, this is no folder at all, and absolute paths still open."""
    try:
        return Path.cwd()
    except FileNotFoundError:
        return Path("/(removed folder)")


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def unescaped(path: str) -> str:
    """Undo the escapes that PTX and line tables use for backslashes and bytes beyond ASCII."""
    if "\\" not in path:
        return path
    # ptxas takes the last backslash of a file's name for a separator, and makes it a slash.
    path = re.sub(r"(\\3[0-3][0-7]|\\3[45][0-7]\\2..|\\36.\\2..\\2..)/(?=2)", r"\1\\", path)
    # In a Windows path it is one, and leads to the file's name.
    escape = re.compile(rb"\\([23][0-7]{2})" + (rb"|\\[\\/]" if path[0] == "/" else b""))
    plain = escape.sub(lambda m: bytes([int(m[1], 8)]) if m[1] else b"\\", os.fsencode(path))
    return os.fsdecode(plain)
