"""Files that are slow to make, kept in the user's cache folder."""

import hashlib
import os
import shutil
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from tui.engine.base.files import Scratch, stamp_of
from tui.engine.base.outputs import make_private_folder, store_draft, store_folder

_MOST_BYTES = 256 << 20
_MOST_FOLDERS = 4
_DRAFT, _DAY_NS = "draft_", 86_400 * 10**9
_scratch = cache(Scratch)  # where the cache cannot be written, this lasts the run
_bytes_until_eviction = Counter[Path]()


def kept(name: str, made_from: str, make: Callable[[Path], object]) -> Path:
    """The file that `make` writes, at the path that it is given, unless an earlier one has."""
    path = _place(name, made_from)
    with suppress(OSError):  # it is read-only, or full
        return _kept_at(path, name, make)
    return _kept_at(_scratch().path / path.name, name, make)


def kept_folder(name: str, made_from: str, fill: Callable[[Path], object]) -> Path:
    """The folder that `fill` fills, unless an earlier one has. Only the last few used are kept."""
    key = _place(name, made_from).name
    with suppress(OSError):  # it is read-only, or full
        return _folder_at(store_folder("cache") / "trees" / key, fill)
    return _folder_at(_scratch().path / "trees" / key, fill)


def _folder_at(path: Path, fill: Callable[[Path], object]) -> Path:
    make_private_folder(path.parent)
    if not os.path.isdir(path):
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=_DRAFT) as drafts:
            make_private_folder(draft := Path(drafts, "tree"))
            fill(draft)
            with suppress(OSError):  # another copy of gpulens was quicker
                draft.rename(path)
    os.utime(path)
    # One that was used in the last hour may be in use still.
    ages = {folder: _age_ns(folder) for folder in path.parent.iterdir()}
    for folder in sorted(ages, key=ages.__getitem__)[_MOST_FOLDERS:]:
        if ages[folder] > _DAY_NS // 24:
            with suppress(OSError), tempfile.TemporaryDirectory(dir=path.parent) as doomed:
                folder.rename(Path(doomed, "tree"))  # at once, so that no half of it is found
    return path


def _age_ns(path: Path) -> int:
    return time.time_ns() - (stamp_of(path) or (0, 0))[0]


def load(name: str, made_from: str) -> dict[str, bytes] | None:
    """The members that `save` was given. None if they are gone, or fail their checksums."""
    import zipfile

    path = _place(name, made_from)
    try:
        with zipfile.ZipFile(path) as archive:
            members = {member: archive.read(member) for member in archive.namelist()}
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return None
    with suppress(OSError):
        os.utime(path)  # it is then the last to be evicted
    return members


def save(name: str, made_from: str, members: Mapping[str, bytes]) -> None:
    """Replace what was saved under this key. A read-only or full cache is no error."""
    import zipfile

    def write(path: Path) -> None:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for member, content in members.items():
                archive.writestr(member, content)

    with suppress(OSError):
        _add(_place(name, made_from), name, write)


def _place(name: str, made_from: str) -> Path:
    digest = hashlib.sha256(made_from.encode(errors="backslashreplace")).hexdigest()
    return store_folder("cache") / "built" / f"{digest[:32]}-{name}"


def _kept_at(path: Path, name: str, make: Callable[[Path], object]) -> Path:
    make_private_folder(path.parent)
    with suppress(OSError):
        os.utime(path)
        return path
    _add(path, name, make)
    return path


def _add(path: Path, name: str, make: Callable[[Path], object]) -> None:
    make_private_folder(folder := path.parent)
    with tempfile.TemporaryDirectory(dir=folder, prefix=_DRAFT) as drafts:
        make(draft := Path(drafts, name))
        _bytes_until_eviction[folder] -= draft.stat().st_size
        store_draft(draft, path)
    # Eviction looks at every entry, and one library can add thousands.
    if _bytes_until_eviction[folder] <= 0:
        _bytes_until_eviction[folder] = _MOST_BYTES // 16
        _evict(folder, spared=path)


def _evict(folder: Path, spared: Path) -> None:
    for drafts in folder.glob(f"{_DRAFT}*"):  # of copies that were killed
        if _age_ns(drafts) > _DAY_NS:
            shutil.rmtree(drafts, ignore_errors=True)
    used, stamps = 0, {entry: stamp_of(entry) or (0, 0) for entry in folder.glob("*-*")}
    for entry in sorted(stamps, key=stamps.__getitem__, reverse=True):
        if (used := used + stamps[entry][1]) > _MOST_BYTES and entry != spared:
            entry.unlink(missing_ok=True)
