"""The files that were opened last."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from tui.engine.files import write_atomically

VERSION = 1
_KEPT = 30


def _file() -> Path:
    return user_state_path("gpulens") / "recent.json"


def recent_paths() -> list[Path]:
    try:
        paths = [Path(each) for each in json.loads(_file().read_bytes())["paths"]]
        return [path for path in paths if path.exists()]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def remember(paths: Iterable[Path]) -> None:
    newest_first = dict.fromkeys([*(path.resolve() for path in paths), *recent_paths()])
    document = {"version": VERSION, "paths": [str(path) for path in newest_first][:_KEPT]}
    with suppress(OSError):  # a read-only home costs only this convenience
        write_atomically(_file(), json.dumps(document, indent=1))
