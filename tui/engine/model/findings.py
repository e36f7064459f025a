"""What was found in a kernel, and what was not looked at."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from tui.engine.model.code import Location
from tui.engine.model.resources import Dim3

Severity = Literal["warning", "info"]
MINOR_SHARE = 0.02  # of a kernel's time


@dataclass(frozen=True)
class Unchecked:
    """Something that was left out, which keeps every gate from passing."""

    kind: Literal["input", "target", "flag", "kernel", "code", "function", "rule", "case", "check"]
    name: str
    reason: str
    advice: str  # the way out
    input: str
    location: Location | None = None


class Remedy(NamedTuple):
    """A change that can be made mechanically. `fixing/edits.py` has each kind."""

    kind: Literal["restrict", "float", "pad", "reindex", "bound", "unbound"]
    words: tuple[str, ...] = ()
    condition: str = ""  # what the user must know to hold, for the kernel to mean the same

    @staticmethod
    def bound(text: str, threads: int) -> "Remedy":
        return Remedy("bound", (text,), f"no launch has over {threads:,} threads per block")


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    message: str
    cause: str
    advice: str
    offsets: tuple[int, ...]
    location: Location | None
    inlined_at: tuple[Location, ...] = ()
    origin: str = "gpulens"
    loop_depth: int = 0
    samples: int | None = None
    remedy: Remedy | None = None
    is_of_kernel: bool = False  # as a whole, so that its line is only where it shows most
    array: str | None = None  # in shared memory, which machine code does not name
    needs: tuple[str, ...] = ()  # of the launch, to tell if it is true: `block`, or an argument
    blocks: tuple[Dim3, ...] = ()  # those that it holds for, if the kernel has several
    library: str = ""  # whose code it is in, where that is more than one operation
    is_of_correctness: bool = False  # the kernel may hang, fault or not launch
    speedup: float | None = None  # of the kernel without it, as modelled
    cost_ns: float | None = None  # what that saves, where the launch is known
    code_share: float = 0  # its instructions' part in a bound, where no gain can be modelled
    is_minor: bool = False  # it is known to cost too little to look at

    @property
    def share(self) -> float | None:
        """Of the kernel's time."""
        return None if self.speedup is None else 1 - 1 / self.speedup
