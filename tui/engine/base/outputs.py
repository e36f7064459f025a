"""Every file that outlasts a run is written here, atomically.

The user's outputs never replace an input, and what gpulens keeps for itself is private.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Literal

import platformdirs

from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch, real_path

Store = Literal["cache", "config", "data", "state"]
_STORES: tuple[Store, ...] = ("cache", "config", "data", "state")
_PRIVATE_FOLDER, _PRIVATE_FILE = 0o700, 0o600
_homeless = cache(Scratch)  # a container's user may have no home, and then keeps things for one run
_SOURCE_SUFFIXES = (
    *(".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".inl"),
    *(".hip", ".s", ".amdgcn", ".sass", ".hsaco", ".fatbin", ".o", ".so", ".a", ".hxx", ".tpp"),
    *(".toml", ".ptx", ".cubin", ".npy", ".py", ".pth", ".cmake", ".mk", ".sh"),
)


class Outputs:
    """Writes where the user says, unless that is one of the inputs under any of its names."""

    def __init__(self, inputs: Iterable[Path]) -> None:
        self._inputs = list(inputs)

    def check(self, path: Path) -> None:
        if os.path.isfile(path) and any(_is_same_file(path, other) for other in self._inputs):
            raise InputError(f"{path} is an input, so it is not written to. Choose another name.")

    def write(self, path: Path, content: str | bytes, is_private: bool = False) -> None:
        self.check(path)
        try:
            _write_atomically(path, content, is_private=is_private)
        except OSError as error:
            raise InputError(f"{path} could not be written: {error.strerror}.") from error


def check_report_name(path: Path) -> None:
    """`--junit a.toml b.toml` is an easy slip, and makes a.toml no input."""
    if path.suffix.lower() in _SOURCE_SUFFIXES:
        raise InputError(f"{path} looks like an input, so is not written to. Choose another name.")


def check_project_output(path: Path, project: Path, signature: bytes) -> None:
    """Vet a path that a project's own file names, as that may be a stranger's."""
    check_report_name(path)
    check_report_name(place := real_path(path))
    if not place.is_relative_to(project):
        raise InputError(f"{path} is outside the project, {project}, so it is not written to.")
    if any(part.startswith(".") for part in place.relative_to(project).parts):
        raise InputError(f"{path} is hidden, as other programs' settings are. Choose another name.")
    if os.path.lexists(place) and not _starts_with(place, signature):
        raise InputError(f"{path} was not written by gpulens. Remove it, or choose another name.")


def _starts_with(path: Path, signature: bytes) -> bool:
    if not os.path.isfile(path):
        return False
    with path.open("rb") as file:
        return file.read(len(signature)) == signature


def _is_same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def edit_input(path: Path, before: bytes, after: bytes) -> None:
    """The one way to change an input, for an edit that the user has asked for."""
    try:
        if path.read_bytes() != before:
            raise InputError(f"{path.name} has been edited since, so it was left alone.")
        _write_atomically(path, after)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


def store_folder(store: Store) -> Path:
    """One of gpulens's own. It may not exist yet."""
    with suppress(RuntimeError):
        folder: Path = getattr(platformdirs, f"user_{store}_path")("gpulens")
        if folder.is_absolute():
            return folder
    return _homeless().path / store


def make_private_folder(folder: Path) -> None:
    """Make it and its missing parents. A store that is open to others is closed."""
    for place in (*reversed(folder.parents), folder):
        if not os.path.isdir(place):
            place.mkdir(_PRIVATE_FOLDER, exist_ok=True)
    for root in map(store_folder, _STORES):
        for place in (root, folder) if folder.is_relative_to(root) else ():
            with suppress(OSError):  # it is another user's, or on a read-only disk
                if (mode := place.stat().st_mode) & 0o077:
                    place.chmod(mode & _PRIVATE_FOLDER)


def store(path: Path, content: str | bytes) -> None:
    make_private_folder(path.parent)
    _write_atomically(path, content, is_private=True)


def store_draft(draft: Path, path: Path) -> Path:
    """Puts in place a file that another program has written in a private folder beside it."""
    draft.chmod(_PRIVATE_FILE)
    return draft.replace(path)


def open_to_append(path: Path) -> IO[bytes]:
    make_private_folder(path.parent)
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, _PRIVATE_FILE)
    return os.fdopen(descriptor, "ab", buffering=0)


@contextmanager
def changing(path: Path) -> Iterator[None]:
    """Other copies of gpulens wait, between one's reading that file and its writing it."""
    from filelock import FileLock

    make_private_folder(path.parent)
    with ExitStack() as held:
        with suppress(OSError, NotImplementedError):  # some network file systems have no locks
            held.enter_context(FileLock(path.with_name(f".{path.name}.lock"), mode=_PRIVATE_FILE))
        yield


def _write_atomically(path: Path, content: str | bytes, is_private: bool = False) -> None:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        path.write_bytes(data)  # /dev/null must not be replaced, and a read-only file refuses
        return
    path = real_path(path)  # a link stays a link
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
        if is_private:
            draft.chmod(_PRIVATE_FILE)
        draft.replace(path)
