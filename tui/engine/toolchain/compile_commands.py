"""The flags that a build system recorded for a file in compile_commands.json."""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tui.engine.files import folders_above, read_text
from tui.engine.toolchain.flags import Setting, parse_flags

_NAME = "compile_commands.json"


class Recorded(NamedTuple):
    database: Path
    settings: list[Setting]


class _Entry(NamedTuple):
    file: Path
    folder: Path
    command: str | list[str]


def recorded_flags(source: Path) -> Recorded | None:
    """The database is found unasked, so a stale one is listed as ignored and stops nothing."""
    source = source.resolve()
    for database in _databases(source):
        try:
            if (settings := _settings(source, database)) is not None:
                return Recorded(database, settings)
        except OSError as error:
            reason = f"{error.filename}: {error.strerror}"
        except (ValueError, TypeError, KeyError, AttributeError):
            reason = "it is cut short, or is not a list of files and their commands"
        else:
            continue
        return Recorded(database, [Setting(str(database), None, _NAME, reason)])
    return None


def _settings(source: Path, database: Path) -> list[Setting] | None:
    is_header = source.suffix != ".cu"
    entries = _entries(database, (source.name, ".cu") if is_header else (source.name,))
    entry = next((each for each in entries if each.file == source), None)
    origin = _NAME
    if entry is None and is_header:  # it is built as its neighbours are
        entry = _nearest(source, entries, database)
        origin = f"{_NAME} ({entry.file.name})" if entry else origin
    return list(parse_flags(_flags(entry), origin, entry.folder)) if entry else None


def _databases(source: Path) -> Iterator[Path]:
    for folder in folders_above(source):
        for pattern in ("", "build*/", "build/*/", "cmake-build*/"):
            yield from sorted(folder.glob(pattern + _NAME))
        if (folder / ".git").exists():
            return


def _entries(database: Path, endings: tuple[str, ...]) -> list[_Entry]:
    """Resolving every path of a large project takes seconds, and one odd entry would spoil all."""
    return [
        _Entry((folder / entry["file"]).resolve(), folder, command)
        for entry in json.loads(database.read_bytes())
        if str(entry.get("file")).endswith(endings)
        for folder in [database.parent / entry.get("directory", "")]
        for command in [entry.get("arguments") or entry["command"]]
    ]


def _nearest(header: Path, entries: list[_Entry], database: Path) -> _Entry | None:
    def shared_depth(path: Path) -> int:
        return len(Path(os.path.commonpath((header, path))).parts)

    in_project = [
        entry
        for entry in entries
        if entry.file.suffix == ".cu" and shared_depth(entry.file) >= shared_depth(database)
    ]
    return max(
        in_project,
        key=lambda entry: (shared_depth(entry.file), entry.file.stem == header.stem),
        default=None,
    )


def _flags(entry: _Entry) -> Iterator[str]:
    words = shlex.split(entry.command) if isinstance(entry.command, str) else entry.command
    remaining = iter(map(str, words))
    has_begun = False  # the compiler, and any launcher before it, are not flags
    for word in remaining:
        has_begun = has_begun or word.startswith(("-", "@"))
        name, _, attached = word.partition("=")
        if name in ("--options-file", "-optf") or word.startswith("@"):
            files = word[1:] if word.startswith("@") else attached or next(remaining, "")
            for file in files.split(","):
                yield from shlex.split(read_text(entry.folder / file))  # CMake puts includes there
        elif has_begun and (word.startswith("-") or (entry.folder / word).resolve() != entry.file):
            yield word
