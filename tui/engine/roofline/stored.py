"""gpulens's own result files, and the folder where each device's are kept."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgspec

from tui.engine.base.errors import InputError
from tui.engine.base.outputs import store, store_folder
from tui.engine.model.roofline import Roofline, Update

FORMAT, VERSION = "gpulens-roofline", 1


class _Header(msgspec.Struct):
    format: str
    version: int


class _File(_Header):
    results: list[Roofline]


def encoded(results: Sequence[Roofline]) -> bytes:
    return msgspec.json.encode(_File(FORMAT, VERSION, list(results))) + b"\n"


def decoded(text: str, path: Path) -> list[Roofline]:
    try:
        if (version := msgspec.json.decode(text, type=_Header).version) > VERSION:
            raise InputError(f"{path} is of format version {version}. A newer gpulens reads it.")
        return msgspec.json.decode(text, type=_File).results
    except (msgspec.DecodeError, RecursionError, OverflowError) as error:
        raise InputError(f"{path} is a damaged roofline result: {error}.") from error


def folder() -> Path:
    return store_folder("data") / "rooflines"


def _slug(*parts: object) -> str:
    return re.sub(r"[^A-Za-z0-9.]+", "-", " ".join(str(each) for each in parts if each)).strip(
        "-."
    )[:120]


def file_name(result: Roofline) -> str:
    """Make a name that no other rank or run has."""
    rank = "" if result.rank is None else f"rank{result.rank}"
    moment = re.sub(r"[-:]|\+.*", "", result.time or "")
    return f"{_slug(result.host, rank, result.address or result.device, moment)}.json"


def keep(result: Roofline) -> Path:
    path = folder() / _slug(result.host, result.device) / file_name(result)
    try:
        store(path, encoded([result]))
    except OSError as error:
        raise InputError(
            f"The result could not be saved in {folder()}: {error.strerror}."
        ) from error
    return path


def record(
    updates: Iterable[Update],
    on_update: Callable[[Update], object],
    on_end: Callable[[Roofline, str], object],
) -> None:
    """However a measurement ends, what it measured is kept. `on_end` is told where."""
    latest = None
    try:
        for update in updates:
            latest = update.result
            on_update(update)
    finally:
        if latest and (latest.ceilings or latest.failures):
            try:
                news = f"Saved as {keep(latest)}"
            except InputError as error:
                news = str(error)
            on_end(latest, news)


def kept_paths() -> list[Path]:
    """List the saved results, the newest first."""
    return sorted(folder().glob("*/*.json"), key=lambda path: path.stem[-19:], reverse=True)
