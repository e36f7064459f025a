"""Files that are slow to make, kept in the user's cache folder."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from tui.engine.base.files import Scratch, stamp_of
from tui.engine.base.outputs import make_private_folder, store_draft, store_folder

_MOST_BYTES = 256 << 20
_DRAFT, _DAY_NS = "draft_", 86_400 * 10**9
_scratch = cache(Scratch)  # where the cache cannot be written, this lasts the run


def kept(name: str, made_from: str, make: Callable[[Path], object]) -> Path:
    """`make` writes the path that it is given, unless an earlier one has."""
    file = f"{hashlib.sha256(made_from.encode(errors='replace')).hexdigest()[:32]}-{name}"
    with suppress(OSError):  # it is read-only, or full
        return _kept_at(store_folder("cache") / "built" / file, name, make)
    return _kept_at(_scratch().path / file, name, make)


def _kept_at(path: Path, name: str, make: Callable[[Path], object]) -> Path:
    make_private_folder(path.parent)
    with suppress(OSError):
        os.utime(path)  # it is then the last to be dropped
        return path
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=_DRAFT) as folder:
        make(draft := Path(folder, name))
        store_draft(draft, path)
    for each in path.parent.glob(f"{_DRAFT}*"):  # of copies that were killed
        if time.time_ns() - (stamp_of(each) or (0, 0))[0] > _DAY_NS:
            shutil.rmtree(each, ignore_errors=True)
    used, stamps = 0, {each: stamp_of(each) or (0, 0) for each in path.parent.glob("*-*")}
    for each in sorted(stamps, key=stamps.__getitem__, reverse=True):
        if (used := used + stamps[each][1]) > _MOST_BYTES and each != path:
            each.unlink(missing_ok=True)
    return path
