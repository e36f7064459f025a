"""What a launch of a user's kernel is made of, on a GPU or in the emulator."""

import ctypes
import fcntl
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tui.engine.model import Dim3

Array = NDArray[Any]
Buffers = Mapping[str, Array]
Binding = Literal["value", "buffer", "texture", "surface", "symbol"]
Edge = Literal["wrap", "clamp", "mirror", "border"]  # in the driver's order
ThreadOrder = Literal["forward", "reverse", "interleaved"]
Watch = Literal["addresses", "all but races", "everything"]
SightingKind = Literal[
    "race",
    "unwritten-read",
    "unfinished-copy",
    "divergent-barrier",
    "block-scoped-atomic",
    "lockstep",
    "unfenced-read",
    "barrier-copies",
    "late-return",
    "unwritten-shared",
    "absent-lane",
    "unset-variable",
    "partly-written",
    "stale-read",
    "early-read",
]
Ending = Literal["done", "fault", "timeout", "unsupported", "slow"]
STALE = 256  # in place of a filler: a read that no fence orders gets the value from before
_MOST_PRINTED = 1 << 20


class Sampling(NamedTuple):
    edge: Edge = "clamp"
    is_linear: bool = False
    is_normalized: bool = False  # coordinates go from 0 to 1
    reads_float: bool = False  # and so do integers


class Argument(NamedTuple):
    name: str
    binding: Binding
    values: Array
    sampling: Sampling = Sampling()
    symbol: str = ""  # as the compiler names the variable
    members: Sequence[tuple[int, str]] = ()  # a struct's, by offset and name
    is_output: bool = False  # it holds nothing that the kernel may read
    within: str = ""  # a pointer into that other buffer
    offset: int = 0  # of the pointer, in bytes from its buffer's start

    @property
    def is_parameter(self) -> bool:
        return self.binding != "symbol" and "." not in self.name

    @property
    def image_shape(self) -> tuple[int, int, int]:
        """Rows, columns and channels."""
        shape = self.values.shape
        return (1, shape[0], 1) if len(shape) == 1 else (shape[0], shape[1], (*shape, 1)[2])


def parameters_of(arguments: Sequence[Argument], address_of: Callable[[str], Any]) -> list[Array]:
    """Build the kernel's parameters, with the addresses of buffers filled in."""
    by_name = {each.name: each for each in arguments}

    def passed(argument: Argument) -> Array:
        if argument.binding != "value" or argument.within:
            start = int(address_of(argument.within or argument.name))
            return np.array(start + argument.offset, np.uint64)
        values = np.array(argument.values)
        for offset, name in argument.members:
            member = passed(by_name[name]).reshape(-1).view(np.uint8)
            values[offset : offset + member.size] = member
        return values

    return [passed(each) for each in arguments if each.is_parameter]


@dataclass(frozen=True)
class Shape:
    grid: Dim3
    block: Dim3
    shared_bytes: int = 0


class Probe(NamedTuple):
    """What the emulator looks for, and what it gives where a GPU's value is not defined."""

    watch: Watch = "everything"
    varied: int = 0  # how many of the launch's doubts get the filler, in place of zeros
    filler: int = 0  # a byte


class Sighting(NamedTuple):
    kind: SightingKind
    text: str  # with {0} and {1} for its places
    places: tuple[int, ...]
    lines: range  # those that a late return has passed


class Launched(NamedTuple):
    """Places are offsets in the emulator's library."""

    fault: str = ""
    kind: Ending = "done"
    printed: str = ""
    places: Sequence[int] = ()
    hazards: Sequence[Sighting] = ()
    doubts: Sequence[Sighting] = ()  # hazards only if the result depends on them
    undefined: str = ""  # the first arithmetic whose result on a CPU is not a GPU's
    undefined_place: int = 0
    atomic_order: int = 0  # alike for launches whose threads made their atomics in one order
    is_intact: bool = False  # the launcher can be used again, even after a fault


class Launcher(Protocol):
    """A device that runs kernels."""

    def load(self, image: bytes | str, symbol: str) -> None: ...

    def upload(self, arguments: Sequence[Argument]) -> None: ...

    def launch(
        self, shape: Shape, blocks: NDArray[np.uint32] | None, order: ThreadOrder, timeout_s: float
    ) -> Launched: ...

    def download(self) -> Buffers: ...


@contextmanager
def captured_output() -> Iterator[list[str]]:
    """Collect what a kernel prints. A full pipe drops the rest, and never blocks."""
    printed: list[str] = []
    ours, theirs = os.pipe()
    for each in (ours, theirs):
        os.set_blocking(each, False)
    with suppress(OSError):
        fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, _MOST_PRINTED)
    before = os.dup(1)
    os.dup2(theirs, 1)
    try:
        yield printed
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(before, 1)
        with suppress(BlockingIOError):
            printed.append(os.read(ours, _MOST_PRINTED).decode(errors="replace"))
        for each in (ours, theirs, before):
            os.close(each)
