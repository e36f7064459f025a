"""Opens the user's editor at a line."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from tui.engine.base.errors import InputError

_TAKE_FILE_COLON_LINE = {
    **dict.fromkeys(("code", "codium", "cursor"), ("--goto",)),
    **dict.fromkeys(("hx", "helix", "subl", "zed"), ()),
}


def _variable() -> str:
    """$VISUAL comes first, as for git: $EDITOR may name a line editor."""
    return "VISUAL" if os.environ.get("VISUAL", "").strip() else "EDITOR"


def editor_command(path: Path, line: int) -> list[str]:
    variable = _variable()
    try:
        words = shlex.split(os.environ.get(variable, "")) or ["vi"]
    except ValueError as error:
        raise InputError(f"${variable} cannot be read: {error}.") from error
    file, line = str(path.absolute()), max(line, 1)
    if (options := _TAKE_FILE_COLON_LINE.get(Path(words[0]).name)) is not None:
        return [*words, *options, f"{file}:{line}"]
    return [*words, f"+{line}", file]


def edit(app: App[Any], path: Path, line: int) -> None:
    command, failure = editor_command(path, line), None
    try:
        with app.suspend():
            try:  # caught in here, or the terminal would not be taken back
                subprocess.run(command, check=False)
            except OSError as error:
                failure = f"Cannot run {command[0]}: {error.strerror}. Set ${_variable()}."
    except SuspendNotSupported:
        failure = "This terminal cannot be handed to an editor."
    if failure:
        raise InputError(failure)
