"""Failures whose text is written for the user."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from tui.engine.base.files import Stamps


class InputError(Exception):
    """Bad input or a missing tool. The message is complete, so no traceback is shown."""

    stamps: Stamps = {}  # files whose change may put it right
    wanted_options: Sequence[str] = ()  # that may put it right, to offer the user


class MissingToolError(InputError):
    """A program that nothing of this kind can be done without."""


class NoKernelsError(InputError):
    """A sound file with nothing in it to analyse: no fault among other inputs."""

    instantiations: Sequence[str] = ()  # of its templates, to offer the user


class Cancelled(Exception):
    """The job that asked for this work no longer wants it."""


def check_keys(keys: Iterable[str], known: Sequence[str]) -> None:
    for key in keys:
        if key not in known:
            close = get_close_matches(key.lower(), known, n=1)
            hint = f"Did you mean '{close[0]}'?" if close else f"The keys are {', '.join(known)}."
            raise InputError(f"unknown key '{key}'. {hint}")


def describe_os_error(error: OSError) -> str:
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}."
