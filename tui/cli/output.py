"""Results go to standard output, and progress and notes to standard error."""

import json
import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Mapping, Sequence
from typing import TextIO, TypeVar

from tui.engine.words import printable

SCHEMA = 1
REPORT_FORMATS = ("text", "json", "markdown", "sarif")
Result = TypeVar("Result")


def add_format_option(parser: ArgumentParser, formats: Sequence[str] = ("text", "json")) -> None:
    parser.add_argument(
        "--format", type=str.lower, choices=formats, default="text", help="default: text"
    )


def text_width() -> int:
    return max(min(shutil.get_terminal_size().columns, 160), 80) if sys.stdout.isatty() else 100


def say(text: str = "") -> None:
    _write(text, sys.stdout)


def note(text: str) -> None:
    _write(text, sys.stderr)


def _write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(printable(text).encode(encoding, "replace").decode(encoding), file=stream)


def print_json(document: Mapping[str, object]) -> None:
    print(json.dumps({"schema": SCHEMA, **document}, allow_nan=False))


def with_progress(work: Callable[[], Result]) -> Result:
    """Progress is one line that rewrites itself, and only on a terminal."""
    from tui.engine.jobs import Job

    def show(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r\x1b[K{printable(text)[:78]}", end="", file=sys.stderr, flush=True)

    job = Job(show)
    try:
        return job.run(work)
    finally:
        job.cancel()  # after an interrupt or a failure, compilers may still be running
        show("")
