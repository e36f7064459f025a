"""What came of each combination of a sweep, and the file that lets it be resumed."""

import hashlib
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any, Literal, get_args

import msgspec
from platformdirs import user_state_path

from tui.engine.errors import InputError
from tui.engine.files import stamp_of

VERSION = 1
_MOST_KEPT = 200  # sweeps
Status = Literal["pass", "unchecked", "fail", "dropped"]  # the best first
Settings = dict[str, Any]


class Trial(msgspec.Struct, frozen=True):
    """This is its stored form too, so a field can only be added."""

    label: str
    settings: Settings
    status: Status
    message: str = ""
    time_ms: float | None = None
    spread: float | None = None
    registers: int | None = None
    spill_bytes: int | None = None
    occupancy: float | None = None

    @property
    def rank(self) -> tuple[int, float, int, float, int]:
        """With no times: fewest spills, then most occupancy, then fewest registers."""
        state = get_args(Status).index(self.status)
        time = inf if self.time_ms is None else self.time_ms
        return state, time, self.spill_bytes or 0, -(self.occupancy or 0), self.registers or 0


class _Header(msgspec.Struct):
    version: int


class _Line(_Header):
    trial: Trial


class Progress:
    """A line for each trial. Lines are only added, so a kill or a second copy loses none."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @staticmethod
    def of(facts: object) -> "Progress":
        key = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
        return Progress(user_state_path("gpulens") / "tuning" / f"{key}.jsonl")

    def read(self) -> dict[str, Trial]:
        trials = {}
        with suppress(OSError):
            for line in self.path.read_bytes().splitlines():
                with suppress(ValueError, msgspec.DecodeError, RecursionError):  # it is tried again
                    if (version := msgspec.json.decode(line, type=_Header).version) > VERSION:
                        raise InputError(
                            f"{self.path} is of format version {version}. A newer gpulens "
                            "resumes it, and --fresh starts again."
                        )
                    trial = msgspec.json.decode(line, type=_Line).trial
                    trials[trial.label] = trial
        return trials

    def add(self, trial: Trial) -> None:
        # The line end comes first, as a full disk may have cut the last line short.
        line = b"\n" + msgspec.json.encode(_Line(VERSION, trial))
        with suppress(OSError):  # a read-only home costs only the resuming
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab", buffering=0) as file:
                file.write(line)

    def forget(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def drop_oldest(self) -> None:
        with suppress(OSError):
            paths = sorted(self.path.parent.glob("*.jsonl"), key=lambda e: stamp_of(e) or (0, 0))
            for old in paths[:-_MOST_KEPT]:
                old.unlink()
