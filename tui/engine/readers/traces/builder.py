"""Collecting a trace's events in batches, and joining each activity to the call that made it."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import checkpoint
from tui.engine.base.user_files import Limit
from tui.engine.model import Dim3, Unchecked
from tui.engine.model.trace import NONE, Activities, Host, HostEvents, Inputs, Ints, Shape, Trace

Key = TypeVar("Key", bound=Hashable)
LIMIT = Limit(16 << 30, "a trace")
MOST_EVENTS = 50_000_000
BATCH = 50_000  # rows of a table
STEP = re.compile(r"ProfilerStep#(\d{1,18})")
_LATEST = 1 << 62
_CORRELATION_BITS = 44  # a process's number lies above them
_WIDE = ("start", "end", "correlation", "bytes", "stream", "sequence")
_ACTIVITY_DEFAULTS = {"stream": 0, "correlation": 0, "process": 0, "shape": NONE, "bytes": 0}
_HOST_DEFAULTS = {"correlation": 0, "process": 0, "inputs": NONE, "sequence": 0}


class Numbering(Generic[Key]):
    """Gives each distinct value a number, from 0."""

    def __init__(self) -> None:
        self._numbers: defaultdict[Key, int] = defaultdict(count().__next__)

    def __getitem__(self, value: Key) -> int:
        return self._numbers[value]

    def of(self, values: Iterable[Key]) -> Ints:
        return np.fromiter(map(self._numbers.__getitem__, values), np.int32)

    @property
    def values(self) -> list[Key]:
        return list(self._numbers)


class _Table:
    def __init__(self, required: Sequence[str], defaults: dict[str, int]) -> None:
        self._defaults = defaults
        self._parts: dict[str, list[Ints]] = {name: [] for name in (*required, *defaults)}
        self.count = 0

    def add(self, columns: dict[str, ArrayLike]) -> None:
        size = np.size(columns["start"])
        for name, parts in self._parts.items():
            values = np.asarray(columns.get(name, self._defaults.get(name)), _type_of(name))
            parts.append(np.broadcast_to(values, size))
        self.count += size

    def joined(self) -> dict[str, Ints]:
        """Empty the table column by column, so that no second copy of it is held."""
        return {
            name: np.concatenate([np.empty(0, _type_of(name)), *self._parts.pop(name)])
            for name in list(self._parts)
        }


def _type_of(column: str) -> type[np.signedinteger[Any]]:
    return np.int64 if column in _WIDE else np.int8 if column == "kind" else np.int32


class Builder:
    """A column is given as a sequence, or as one value for all rows. A correlation of 0 is none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.names, self.shapes, self.inputs = (
            Numbering[str](),
            Numbering[Shape](),
            Numbering[Inputs](),
        )
        self.threads, self.processes = Numbering[tuple[Any, Any]](), Numbering[Any]()
        self.thread_names: dict[tuple[Any, Any], str] = {}  # by process and thread
        self.unchecked: list[Unchecked] = []
        self._activities = _Table(("start", "end", "kind", "name", "device"), _ACTIVITY_DEFAULTS)
        self._host = _Table(("start", "end", "kind", "name", "thread"), _HOST_DEFAULTS)

    def add_activities(self, **columns: ArrayLike) -> None:
        self._add(self._activities, columns)

    def add_host(self, **columns: ArrayLike) -> None:
        """`sequence` is autograd's number plus 1, and negative in a backward operator."""
        self._add(self._host, columns)

    def _add(self, table: _Table, columns: dict[str, ArrayLike]) -> None:
        checkpoint()
        try:
            table.add(columns)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{self.path} is damaged: a time or an id is no number.") from error
        if self._activities.count + self._host.count > MOST_EVENTS:
            raise InputError(
                f"{self.path} has over {MOST_EVENTS:,} events, the limit for a trace. "
                "Record fewer steps."
            )

    def lacks(self, reason: str, advice: str = "Record it again, or copy it again.") -> None:
        self.unchecked.append(Unchecked("input", self.path.name, reason, advice, str(self.path)))

    def is_cut_off(self) -> None:
        self.lacks("It is cut off, and is read up to the cut, so its figures are incomplete.")

    def finish(self, origin: str, base_ns: int = 0, **facts: Any) -> Trace:
        work, host = self._activities.joined(), self._host.joined()
        timed = _is_timed(work)
        if untimed := int((~timed).sum()):
            self.lacks(f"{untimed:,} of its GPU events have no valid time, and are left out.")
        _take(work, np.flatnonzero(timed)[np.argsort(work["start"][timed], kind="stable")])
        host["kind"][self._named(STEP.fullmatch)[host["name"]]] = Host.STEP
        order = np.lexsort((-host["end"], host["start"], host["kind"], host["thread"]))
        _take(host, order[_is_timed(host)[order]])
        first = min((int(t["start"].min()) for t in (work, host) if t["start"].size), default=0)
        for table in (work, host):
            table["start"] -= first
            table["end"] -= first
        work["call"] = _matched(_keys(work), _keys(host))
        sequence = host.pop("sequence")
        # Operators that need no gradient repeat the number of the next one that does.
        backwards = _matched(np.maximum(-sequence, 0), np.maximum(sequence, 0)[::-1])
        host["forward"] = np.where(backwards == NONE, NONE, len(sequence) - 1 - backwards)
        return Trace(
            self.path,
            origin,
            Activities(**work),
            HostEvents(**host),
            self.names.values,
            [self.thread_names.get(key) or f"thread {key[1]}" for key in self.threads.values],
            self.shapes.values,
            self.inputs.values,
            base_ns + first,
            unchecked=self.unchecked,
            **{"files": [self.path], **facts},
        )

    def _named(self, test: Callable[[str], object]) -> np.ndarray[Any, np.dtype[np.bool_]]:
        return np.array([bool(test(name)) for name in self.names.values], bool)


def _is_timed(table: dict[str, Ints]) -> np.ndarray[Any, np.dtype[np.bool_]]:
    start, end = table["start"], table["end"]
    return (start <= end) & (start > -_LATEST) & (end < _LATEST)


def _take(table: dict[str, Ints], rows: Ints) -> None:
    for name, column in table.items():
        table[name] = column[rows]


def _keys(table: dict[str, Ints]) -> Ints:
    correlation, process = table.pop("correlation"), table.pop("process").astype(np.int64)
    return np.where(correlation > 0, correlation + (process << _CORRELATION_BITS), 0)


def _matched(wanted: Ints, keys: Ints) -> Ints:
    """Find the first row with each wanted key. 0 matches nothing."""
    rows, found = np.flatnonzero(keys), np.full(len(wanted), NONE, np.int32)
    if rows.size:
        rows = rows[np.argsort(keys[rows], kind="stable")]
        asking = np.flatnonzero(wanted)
        places = rows[np.searchsorted(keys[rows], wanted[asking]).clip(max=len(rows) - 1)]
        found[asking] = np.where(keys[places] == wanted[asking], places, NONE)
    return found


def whole_or_none(value: object) -> int | None:
    if type(value) is float and value.is_integer():  # as after a script has filtered the file
        value = int(value)
    return value if type(value) is int and 0 <= value < _LATEST else None


def dim3(sides: object) -> Dim3 | None:
    if not (isinstance(sides, list | tuple) and 0 < len(sides) <= 3):
        return None
    x, y, z = map(whole_or_none, [*sides, 1, 1][:3])
    return (x, y, z) if x and y and z and max(x, y, z) <= 2**32 else None


def in_blocks(work_items: Dim3 | None, block: Dim3 | None) -> Dim3 | None:
    """Convert AMD's grid, which counts work-items."""
    if not (work_items and block):
        return None
    x, y, z = (-(-items // side) for items, side in zip(work_items, block, strict=True))
    return x, y, z


def copy_name(direction: str, source: str = "", destination: str = "") -> str:
    """Name a copy as PyTorch's profiler does, so that one spelling serves all formats."""
    memories = f" ({source} -> {destination})" if source and destination else ""
    return f"Memcpy {direction}".strip() + memories
