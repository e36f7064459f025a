"""Failures whose text is written for the user."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from tui.engine.files import Stamps
from tui.engine.model import Location


class InputError(Exception):
    """Bad input or a missing tool. The message is complete, so no traceback is shown."""

    stamps: Stamps = {}  # files whose change may put it right


class MissingToolError(InputError):
    """A program that nothing of this kind can be done without."""


class NoKernelsError(InputError):
    """A sound file with nothing in it to analyse: no fault among other inputs."""


@dataclass(frozen=True)
class Diagnostic:
    location: Location
    message: str


class CompileError(InputError):
    """A failed compile, with the lines that the compiler blamed."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)


class Cancelled(Exception):
    """The job that asked for this work no longer wants it."""


def check_keys(keys: Iterable[str], known: Sequence[str]) -> None:
    for key in keys:
        if key not in known:
            close = get_close_matches(key.lower(), known, n=1)
            hint = f"Did you mean '{close[0]}'?" if close else f"The keys are {', '.join(known)}."
            raise InputError(f"unknown key '{key}'. {hint}")


def describe_os_error(error: OSError) -> str:
    return f"{f'{error.filename}: ' * bool(error.filename)}{error.strerror or error}."
