"""Files that the user names, with a message for them when one cannot be read or written."""

from pathlib import Path

from tui.engine.errors import InputError
from tui.engine.files import write_atomically


def read_for_user(path: Path, most_bytes: int, what: str) -> str:
    """A pipe has no size to ask for, so no more than the limit is read."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    if len(text) > most_bytes:
        raise InputError(f"{path} is over {most_bytes >> 20} MiB, the limit for {what}.")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as that.")
    return text


def write_for_user(path: Path, content: str | bytes) -> None:
    try:
        if path.is_char_device() or path.is_fifo():  # such as /dev/stdout, not to be replaced
            path.write_bytes(
                content.encode(errors="replace") if isinstance(content, str) else content
            )
        else:
            write_atomically(path, content)
    except OSError as error:
        raise InputError(f"{path} could not be written: {error.strerror}.") from error
