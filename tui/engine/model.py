"""What readers produce and screens show. Unknown is None throughout, never 0."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from tui.engine.files import Stamps, has_changed
from tui.engine.sass.operation import Operation

if TYPE_CHECKING:
    from tui.engine.counters.profile import Launches
    from tui.engine.errors import InputError
    from tui.engine.readers.profile_kernels import Export
    from tui.engine.roofline.model import Roofline
    from tui.engine.topology import Topology

MOST_REGISTERS = 255

Severity = Literal["warning", "info"]
Dim3 = tuple[int, int, int]
Samples = Mapping[int, Mapping[str, int]]
"""Program-counter samples, by instruction offset and then by stall reason."""


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{Path(self.file).name}:{self.line}"


@dataclass(frozen=True)
class Unchecked:
    """Something that was left out, which keeps every gate from passing."""

    kind: Literal["input", "target", "flag", "kernel", "code", "function", "rule", "case", "check"]
    name: str
    reason: str
    advice: str  # the way out
    input: str
    location: Location | None = None


class Definition(NamedTuple):
    """A `__global__` function as it is written, whether or not any code was made of it."""

    name: str  # with its namespaces
    location: Location  # with links resolved
    last_line: int
    template_parameters: tuple[str, ...] | None = None
    condition: str | None = None  # the innermost `#if` around it


@dataclass(frozen=True, slots=True)
class Instruction:
    offset: int
    operation: Operation
    locations: tuple[Location, ...] = ()  # the inlining chain, innermost first
    labels: tuple[str, ...] = ()
    is_spill: bool = False  # as marked by the compiler


@dataclass(frozen=True)
class Listing:
    """The machine code of one kernel, followed by that of the routines it calls."""

    symbol: str
    instructions: tuple[Instruction, ...]

    @property
    def first_locations(self) -> tuple[Location, ...]:
        """Of the first instruction that has any. The last of them is the kernel's own head."""
        return next((each.locations for each in self.instructions if each.locations), ())


@dataclass(frozen=True)
class PtxLine:
    number: int
    text: str
    locations: tuple[Location, ...] = ()
    offsets: tuple[int, ...] = ()  # the machine instructions made from it, where that is recorded


class Code(Protocol):
    """Where a kernel's code comes from. Kernels of one binary share it."""

    def listings(self, symbols: Sequence[str]) -> Iterator[Listing]: ...

    def ptx(self, listing: Listing) -> tuple[PtxLine, ...]: ...

    def source(self, file: str) -> "Source | None": ...


@dataclass(frozen=True, eq=False)
class Source:
    lines: tuple[str, ...]
    path: Path | None  # None when the text is only embedded in a result file
    is_stale: bool = False  # edited after the code was built

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""


@dataclass(frozen=True)
class Resources:
    registers: int | None = None
    shared_bytes: int | None = None  # static, without the driver's reserve
    stack_bytes: int | None = None
    spill_store_bytes: int | None = None
    spill_load_bytes: int | None = None
    barriers: int | None = None
    register_limit: int | None = None
    max_threads: int | None = None  # from __launch_bounds__
    has_dynamic_shared: bool | None = None  # which only PTX tells

    @property
    def registers_allowed(self) -> int:
        return self.register_limit or MOST_REGISTERS


@dataclass(frozen=True)
class Launch:
    block: Dim3
    origin: str
    dynamic_shared_bytes: int | None = None
    blocks: int | None = None
    configured_shared_bytes: int | None = None  # of each SM


class Executed(NamedTuple):
    """What a profile counted at one instruction, over all launches."""

    warps: int
    threads: int | None  # whose predicate held
    traffic: Mapping[str, tuple[int, int | None]]  # sectors or wavefronts by space, and the ideal

    def a_request(self, space: str) -> tuple[float | None, float | None]:
        """Measured, and ideal."""
        measured, ideal = self.traffic.get(space, (None, None)) if self.warps else (None, None)
        return (measured / self.warps if measured else None, ideal / self.warps if ideal else None)


class Parameter(NamedTuple):
    offset: int  # in constant bank 0
    size: int


class Remedy(NamedTuple):
    """A change that can be made mechanically. `fixing/edits.py` has each kind."""

    kind: Literal["restrict", "float", "pad", "bound", "unbound"]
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


@dataclass(frozen=True)
class Metric:
    value: float | None
    reason: str | None = None  # why the value is unknown
    is_junk: bool = False  # the file has a value, which cannot be true


@dataclass(frozen=True, eq=False)
class Kernel:
    """A kernel as listed: everything that is known before its code is read."""

    input: str
    symbol: str
    name: str
    signature: str
    arch: str | None
    code: Code
    vendor: Literal["nvidia", "amd"] = "nvidia"
    resources: Resources = Resources()
    parameters: tuple[Parameter, ...] | None = None
    launch: Launch | None = None
    marks_spills: bool = False  # whether Instruction.is_spill can be relied on
    has_separate_functions: bool = False  # outside its listing, which a pointer may lead to
    imported_findings: tuple[Finding, ...] = ()
    samples: Samples | None = None
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    recorded_live: Mapping[int, int] | None = None  # live registers by offset, from the file
    launches: "Launches | None" = None
    executed: Mapping[int, Executed] | None = None  # by offset
    assembler_warnings: tuple[str, ...] = ()
    ignored_rules: frozenset[str] = frozenset()
    unchecked: tuple[Unchecked, ...] = ()

    @property
    def time_ns(self) -> float | None:
        return self.launches.total_ns if self.launches else None

    @property
    def is_of_workload(self) -> bool:
        """Whether it is known only by an AMD profiler's counters."""
        return bool(self.launches and self.launches.workload)

    @property
    def key(self) -> tuple[str, str, str | None]:
        """Stays the same across rebuilds, unlike a symbol in an anonymous namespace."""
        return (self.input, self.signature, self.arch)

    @cached_property
    def sample_count(self) -> int | None:
        if self.samples is None:
            return None
        return sum(sum(reasons.values()) for reasons in self.samples.values())


class AccessSite(NamedTuple):
    offset: int
    space: str
    measured: float | None = None  # these three are sectors or wavefronts a request
    ideal: float | None = None
    predicted: float | None = None
    assumes: str | None = None  # what the prediction rests on
    why_unknown: str | None = None
    verb: str = ""  # load, store or atomic
    buffer: str | None = None  # the parameter that it goes through, where that is named
    argument: int | None = None  # and its position

    @property
    def predicted_excess(self) -> float:
        """Times the ideal, or 0."""
        return self.predicted / self.ideal if self.predicted and self.ideal else 0


@dataclass(frozen=True, eq=False)
class Analysis:
    kernel: Kernel
    findings: tuple[Finding, ...]
    resources: Resources
    instruction_count: int
    has_lines: bool
    accesses: tuple[AccessSite, ...]
    listing: Listing | None  # dropped where thousands of kernels are kept, and read again if needed
    unchecked: tuple[Unchecked, ...] = ()

    def count(self, severity: str, origin: str = "gpulens") -> int:
        return sum(each.severity == severity and each.origin == origin for each in self.findings)


@dataclass(frozen=True)
class Flag:
    text: str
    origin: str
    ignored_because: str | None = None


@dataclass(frozen=True)
class Build:
    compiler: str
    arch: str
    arch_origin: str
    flags: tuple[Flag, ...]
    virtual_arch: str | None = None  # where the PTX is for an older one, as with -code


@dataclass(frozen=True)
class Report:
    """One opened file or folder."""

    path: Path
    kind: str
    kernels: tuple[Kernel, ...]
    architectures: tuple[str, ...] = ()  # those the user can choose among
    build: Build | None = None
    notes: tuple[str, ...] = ()
    stamps: Stamps = field(default_factory=dict)  # of all whose change may change it
    sources: tuple[Path, ...] = ()  # the user's files that the compiler read
    definitions: Mapping[Definition, bool] = field(default_factory=dict)  # in them, and if built
    instantiations: Mapping[str, bool] = field(default_factory=dict)  # asked for, and if made
    unchecked: tuple[Unchecked, ...] = ()  # that no other input can make up for
    members: tuple["Report", ...] = ()  # of a folder
    error: "InputError | None" = None  # why it could not be read
    rooflines: tuple["Roofline", ...] = ()
    exports: tuple["Export", ...] = ()  # of a profile, for merging with others of its report
    topology: "Topology | None" = None
    spec: Path | None = None  # that it was opened through

    @property
    def is_outdated(self) -> bool:
        return has_changed(self.stamps)

    @property
    def files(self) -> tuple["Report", ...]:
        return self.members or (self,)

    @property
    def errors(self) -> list["InputError"]:
        return [file.error for file in self.files if file.error]

    @property
    def is_empty(self) -> bool:
        return not (self.kernels or self.rooflines or self.topology)
