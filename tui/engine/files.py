"""Reading text, noticing that a file changed, and writing one without risk of losing it."""

import fcntl
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

_SCRATCH = "gpulens-"
Stamp = tuple[int, int] | None
"""A file's modification time and size. None when it is not there."""


class Scratch:
    """A temporary folder that is removed when nothing refers to it any more."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=_SCRATCH))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    @staticmethod
    def holds(path: Path) -> bool:
        return str(path).startswith(str(Path(tempfile.gettempdir(), _SCRATCH).resolve()))


def stamp_of(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def has_changed(stamps: Mapping[Path, Stamp]) -> bool:
    return any(stamp_of(path) != stamp for path, stamp in stamps.items())


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def unescaped(path: str) -> str:
    """In PTX and line tables, each byte of a letter beyond ASCII is written in octal."""
    if "\\" not in path:
        return path
    # ptxas takes the last backslash of a file's name for a separator, and makes it a slash.
    path = re.sub(r"(\\3[0-3][0-7]|\\3[45][0-7]\\2..|\\36.\\2..\\2..)/(?=2)", r"\1\\", path)
    octal = re.compile(rb"\\([23][0-7]{2})")
    return os.fsdecode(octal.sub(lambda each: bytes([int(each[1], 8)]), os.fsencode(path)))


def folders_above(path: Path) -> Iterator[Path]:
    """The folders that can hold a file's project settings, nearest first."""
    place = path.resolve()
    if place.is_dir():
        yield place
    yield from place.parents


def write_atomically(path: Path, content: str | bytes) -> None:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        path.write_bytes(data)  # /dev/null must not be replaced, and a read-only file refuses
        return
    path = path.resolve()  # a link stays a link
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".gpulens-") as scratch:
        draft = Path(scratch, path.name)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
            with suppress(PermissionError):  # root in a container must not take the user's file
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        draft.replace(path)


@contextmanager
def changing(path: Path) -> Iterator[None]:
    """Other copies of gpulens wait, between one's reading that file and its writing it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("a") as lock:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
