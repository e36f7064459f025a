"""What a report of a fault needs, in a file for the user to read and send."""

import os
import platform
import time
from collections.abc import Sequence
from importlib.metadata import distributions
from pathlib import Path

from tui import __version__
from tui.engine.base.errors import InputError
from tui.engine.base.outputs import store, store_folder
from tui.engine.base.words import counted, printable
from tui.engine.diagnostics.doctor import checks
from tui.engine.model import Report

_PACKAGES = ("textual", "rich", "plotext", "numpy", "cuda-bindings", "llvmlite")


def write_report(
    opened: Sequence[Report], error: InputError | None, size: Sequence[int]
) -> tuple[Path, str]:
    """Write the report, and return its path and text."""
    versions = {package.name.lower(): package.version for package in distributions()}
    terminal = (f"{name}={os.environ.get(name, '')}" for name in ("TERM", "COLORTERM", "LANG"))
    lines = [
        f"gpulens {__version__}, Python {platform.python_version()}, {platform.platform()}",
        ", ".join(f"{name} {versions.get(name, '-')}" for name in _PACKAGES),
        f"Terminal: {'x'.join(map(str, size))}, {', '.join(terminal)}",
        *(f"{check.name}: {check.found or check.problem or 'not found'}" for check in checks()),
        "",
        *(f"Open: {e.path} ({e.kind}, {counted(len(e.kernels), 'kernel')})" for e in opened),
        "",
        f"Last error: {error or 'none'}",
    ]
    path = store_folder("state") / f"bug-report-{time.strftime('%Y%m%d-%H%M%S')}.txt"
    store(path, text := printable("\n".join(lines)) + "\n")
    return path, text
