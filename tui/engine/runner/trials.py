"""What came of each combination of a sweep, and the file that lets it be resumed."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import quote, unquote_to_bytes

import msgspec

from tui.engine.base.errors import InputError
from tui.engine.base.files import Glob, Stamp, Stamps, has_changed, stamp_of
from tui.engine.base.outputs import open_to_append, store_folder

VERSION = 1
_MOST_KEPT = 200  # sweeps
Status = Literal["pass", "unchecked", "fail", "dropped"]  # the best first
Settings = dict[str, Any]


class Trial(msgspec.Struct, frozen=True):
    """One combination's result. It is stored as it is, so a field can only be added."""

    label: str
    settings: Settings
    status: Status
    message: str = ""
    time_ms: float | None = None
    spread: float | None = None
    registers: int | None = None
    spill_bytes: int | None = None
    occupancy: float | None = None
    estimate_ms: float | None = None
    limiter: str | None = None
    modelled_on: str | None = None

    @property
    def rank(self) -> tuple[int, float, float, int, float, int]:
        """The sort key. With no time of either kind, spills, occupancy and registers decide."""
        state = get_args(Status).index(self.status)
        times = (inf if time is None else time for time in (self.time_ms, self.estimate_ms))
        resources = self.spill_bytes or 0, -(self.occupancy or 0), self.registers or 0
        return state, next(times), next(times), *resources


class _Header(msgspec.Struct):
    version: int


class _Line(_Header):
    trial: Trial
    files: dict[str, Stamp] = {}  # that it rests on, less those of the lines before it


class Progress:
    """A line for each trial. Lines are only added, so a kill or a second copy loses none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stamps: dict[Path | Glob, Stamp] = {}  # of the files that its trials rest on

    @staticmethod
    def of(facts: object) -> "Progress":
        key = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
        return Progress(store_folder("state") / "tuning" / f"{key}.jsonl")

    def read(self) -> dict[str, Trial]:
        """Nothing, if a file has changed that one of them rests on."""
        trials = {}
        for line in self._lines():
            stamps: Stamps = {_path(name): stamp for name, stamp in line.files.items()}
            if has_changed(stamps):
                self.forget()
                return {}
            self.stamps.update(stamps)
            trials[line.trial.label] = line.trial
        return trials

    def _lines(self) -> Iterator[_Line]:
        with suppress(OSError):
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError, msgspec.DecodeError, RecursionError):  # it is tried again
                    if (version := msgspec.json.decode(line, type=_Header).version) > VERSION:
                        raise InputError(
                            f"{self.path} is of format version {version}. A newer gpulens "
                            "resumes it, and --fresh starts again."
                        )
                    yield msgspec.json.decode(line, type=_Line)

    def add(self, trial: Trial, stamps: Stamps) -> None:
        new = dict(stamps.items() - self.stamps.items())
        files = {_name(path): stamp for path, stamp in new.items() if isinstance(path, Path)}
        # The line end comes first, as a full disk may have cut the last line short.
        line = b"\n" + msgspec.json.encode(_Line(VERSION, trial, files))
        # A read-only home costs only the resuming.
        with suppress(OSError), open_to_append(self.path) as file:
            if file.write(line) == len(line):
                self.stamps.update(new)

    def forget(self) -> None:
        self.stamps = {}
        with suppress(OSError):
            self.path.unlink()

    def drop_oldest(self) -> None:
        with suppress(OSError):
            paths = sorted(self.path.parent.glob("*.jsonl"), key=lambda e: stamp_of(e) or (0, 0))
            for old in paths[:-_MOST_KEPT]:
                old.unlink()


def _name(path: Path) -> str:
    """A path need not be UTF-8, and JSON must."""
    return quote(os.fsencode(path.absolute()))


def _path(name: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(name)))
