"""A whole-program trace: what ran on the GPUs and on the host, and when. Events are columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from math import prod
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.model.code import Location
from tui.engine.model.findings import Severity, Unchecked
from tui.engine.model.resources import Dim3

Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
NONE = -1
"""In a column of row numbers, no row."""


class Work(IntEnum):
    """What a GPU does."""

    KERNEL = 0
    GRAPH = 1  # recorded as a whole, without its kernels
    COPY = 2
    MEMSET = 3


class Host(IntEnum):
    """What a CPU thread does, outermost first."""

    STEP = 0
    RANGE = 1  # NVTX, ROCTx or record_function
    FRAME = 2  # of Python
    OPERATOR = 3
    CALL = 4  # of the runtime or the driver


class Gpu(NamedTuple):
    name: str = ""
    multiprocessors: int | None = None
    arch: str | None = None
    memory_bytes: int | None = None


class Shape(NamedTuple):
    """How a kernel was launched."""

    grid: Dim3 | None = None  # in blocks
    block: Dim3 | None = None
    registers: int | None = None
    shared_bytes: int | None = None  # static and dynamic together
    static_shared_bytes: int | None = None

    @property
    def blocks(self) -> int | None:
        return prod(self.grid) if self.grid else None


class Inputs(NamedTuple):
    """What was recorded of an operator's call. The first three are JSON, parsed when needed."""

    dims: bytes = b""
    types: bytes = b""
    scalars: bytes = b""
    stack: str = ""  # frames, innermost first, where the trace has no events for them
    kernel_file: str = ""  # that torch.compile wrote


@dataclass(frozen=True, eq=False)
class Activities:
    """Kernels, copies and memsets, by their start."""

    start: Ints
    end: Ints
    kind: Ints
    name: Ints
    device: Ints
    stream: Ints
    call: Ints  # the host event that launched it
    shape: Ints
    bytes: Ints  # copied, set, or given to a collective; 0 if not recorded


@dataclass(frozen=True, eq=False)
class HostEvents:
    """By thread, kind and start. Of two that start together, the outer comes first."""

    start: Ints
    end: Ints
    kind: Ints
    name: Ints
    thread: Ints
    inputs: Ints
    forward: Ints  # of a backward operator, the one whose gradient it computes


@dataclass(frozen=True, eq=False)
class Trace:
    """One file. Times are nanoseconds from `base_ns`, on the profiler's clock."""

    path: Path
    origin: str
    activities: Activities
    host: HostEvents
    names: Sequence[str]  # these four are what the columns of those names refer to
    threads: Sequence[str]
    shapes: Sequence[Shape]
    inputs: Sequence[Inputs]
    base_ns: int = 0
    vendor: Literal["nvidia", "amd"] = "nvidia"
    gpus: Mapping[int, Gpu] = field(default_factory=dict)
    rank: int | None = None
    label: str = ""  # says that it is made up or emulated, wherever it is shown
    command: Sequence[str] = ()  # that was traced
    files: Sequence[Path] = ()  # all that were read, or looked for
    how_to_record: str = ""  # the GPU's events, with this profiler
    unchecked: Sequence[Unchecked] = ()  # parts of the file that are missing or damaged


class Event(NamedTuple):
    """A row of a trace's activities, or of its host events."""

    trace: Trace
    is_on_gpu: bool
    row: int

    @property
    def columns(self) -> Activities | HostEvents:
        return self.trace.activities if self.is_on_gpu else self.trace.host

    @property
    def name(self) -> str:
        return self.trace.names[int(self.columns.name[self.row])]

    @property
    def start(self) -> int:
        return int(self.columns.start[self.row])

    @property
    def end(self) -> int:
        return int(self.columns.end[self.row])

    @property
    def is_kernel(self) -> bool:
        return self.is_on_gpu and bool(self.columns.kind[self.row] == Work.KERNEL)

    @property
    def shape(self) -> Shape:
        number = int(self.trace.activities.shape[self.row]) if self.is_on_gpu else NONE
        return Shape() if number == NONE else self.trace.shapes[number]


@dataclass(frozen=True)
class TraceFinding:
    rule: str
    message: str
    cause: str
    advice: str
    cost_ns: int  # on one GPU: the most that curing it can save
    example: Event  # its costliest instance
    subject: str = ""  # tells it from other findings of its rule, on any GPU and in any trace
    location: Location | None = None  # in Python
    share: float = 0  # of that GPU's span
    severity: Severity = "info"
    gpus: tuple[str, ...] = ()  # that have it, the one of `cost_ns` first
