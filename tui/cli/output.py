"""Results go to standard output, and progress and notes to standard error."""

import json
import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TextIO, TypeVar

from tui.engine.base.glyphs import locale_lacks_unicode, without_symbols
from tui.engine.base.words import printable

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
    _show_progress("")
    encoding = stream.encoding or "utf-8"
    text = without_symbols(text) if locale_lacks_unicode() else text
    print(printable(text).encode(encoding, "replace").decode(encoding), file=stream)


def print_json(document: Mapping[str, object]) -> None:
    print(json.dumps({"schema": SCHEMA, **document}, allow_nan=False))


@contextmanager
def showing_progress() -> Iterator[None]:
    """Progress is one line that rewrites itself, and only on a terminal."""
    from tui.engine.base.jobs import Job

    job = Job(_show_progress)
    try:
        with job.current():
            yield
    finally:
        job.cancel()  # after an interrupt or a failure, compilers may still be running
        _show_progress("")


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{printable(text)[:78]}", end="", file=sys.stderr, flush=True)


def with_progress(work: Callable[[], Result]) -> Result:
    with showing_progress():
        return work()
