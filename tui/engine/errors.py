"""Failures whose text is written for the user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tui.engine.files import Stamp
from tui.engine.model import Location


class InputError(Exception):
    """Bad input or a missing tool. The message is complete, so no traceback is shown."""

    stamps: Mapping[Path, Stamp] = {}  # files whose change may put it right


class MissingToolError(InputError):
    """A program that nothing of this kind can be done without."""


class NoKernelsError(InputError):
    """A sound file with nothing in it to analyse."""


class NoKernelsInSourceError(NoKernelsError):
    """Host code, templates alone or an empty source page: no fault among other inputs."""

    def __init__(self, message: str, has_templates: bool) -> None:
        super().__init__(message)
        self.has_templates = has_templates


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
