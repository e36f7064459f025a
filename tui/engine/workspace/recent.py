"""The files that were opened last."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tui.engine.base.files import Scratch, real_path
from tui.engine.base.outputs import changing, store, store_folder

VERSION = 1
_KEPT = 30


def _file() -> Path:
    return store_folder("state") / "recent.json"


def _stored() -> list[str] | None:
    """Read the list, or give None if a later release wrote it: it is then left alone."""
    try:
        document = json.loads(_file().read_bytes())
        return [*map(str, document["paths"])] if document["version"] == VERSION else None
    except (OSError, ValueError, KeyError, TypeError):
        return []


def recent_paths() -> list[Path]:
    return [Path(each) for each in _stored() or () if os.path.exists(each)]


def remember(paths: Iterable[Path]) -> None:
    lasting = [str(path) for path in map(real_path, paths) if not Scratch.holds(path)]
    with suppress(OSError), changing(_file()):  # a read-only home costs only this convenience
        if (earlier := _stored()) is not None:
            newest_first = list(dict.fromkeys([*lasting, *earlier]))[:_KEPT]
            store(_file(), json.dumps({"version": VERSION, "paths": newest_first}, indent=1))
