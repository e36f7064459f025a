"""Noting the user's files that loading and compiling read, as the result rests on them."""

import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

INSTALLED = {"site-packages", "dist-packages"}  # whose folders' stamps stand for their files
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib")


def log_reads(log: Path, ignored: Iterable[str | Path]) -> None:
    """Append each path, there or not, and a NUL. Forked children go on doing so."""
    descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    folders = (*ignored, *_SYSTEM, sysconfig.get_path("stdlib"), Path(__file__).parent)
    prefixes, seen = tuple(f"{folder}/" for folder in folders), set[str]()

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int):
            return
        if arguments[2] & (os.O_WRONLY | os.O_CREAT | os.O_DIRECTORY):
            return
        path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
        with suppress(ValueError):
            path = importlib.util.source_from_cache(path)
        if not (path in seen or path.startswith(prefixes) or INSTALLED & set(path.split("/"))):
            seen.add(path)
            os.write(descriptor, os.fsencode(path) + b"\0")

    sys.addaudithook(note)
