"""What to do about a project's header that the compiler did not find."""

import os
import shlex
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path
from tui.engine.project.folders import walk
from tui.engine.project.settings_file import root_of

_MOST_FOLDERS, _MOST_OFFERED = 5000, 3


def advice_for(header: str, source: Path) -> str:
    """Offer the nearest folders that hold it. Only the user knows which one the build uses."""
    holding: list[Path] = []
    with suppress(InputError):
        folders = islice(walk(root_of(source), lambda *_: None), _MOST_FOLDERS)
        holding += (folder for folder, _ in folders if os.path.isfile(folder / header))
    if not holding:
        return f"Name the folder that holds {header} with -I, or in gpulens.toml."
    shared = {folder: os.path.commonpath([folder, real_path(source)]) for folder in holding}
    nearest = [folder for folder in holding if shared[folder] == max(shared.values(), key=len)]
    options = [f"-I {shlex.quote(os.path.relpath(folder))}" for folder in nearest[:_MOST_OFFERED]]
    return f"The project has it. Give {' or '.join(options)}, or name that folder in gpulens.toml."
