"""A failed compile, with the lines that the compiler blamed."""

from collections.abc import Sequence
from dataclasses import dataclass

from tui.engine.base.errors import InputError
from tui.engine.model.code import Location


@dataclass(frozen=True)
class Diagnostic:
    location: Location
    message: str


class CompileError(InputError):
    """A failed compile, with the lines that the compiler blamed."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)
