"""A kernel as it is listed, and as it is once analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from tui.engine.model.code import Code, Listing, Location
from tui.engine.model.estimate import Estimate, GpuChoice
from tui.engine.model.findings import Finding, Unchecked
from tui.engine.model.launch import Argument, Launch, LaunchFacts
from tui.engine.model.measured import Executed, Metric, Samples
from tui.engine.model.resources import Parameter, Resources
from tui.engine.model.triton import Variant

if TYPE_CHECKING:
    from tui.engine.model.exports import ProfiledCode
    from tui.engine.model.launches import Launches


class LambdaBody(NamedTuple):
    """The lambda that a kernel runs. Its type has only a number, which shifts with every edit."""

    function: str  # that it is written in
    opcodes: bytes  # a byte for each of the kernel's instructions
    location: Location | None = None
    tokens: tuple[str, ...] = ()  # of its source


@dataclass(frozen=True, eq=False)
class Kernel:
    """A kernel as listed: everything that is known before its code is read."""

    input: str
    symbol: str
    name: str  # in C++, without the parameters unless it is overloaded
    signature: str
    arch: str | None
    code: Code
    vendor: Literal["nvidia", "amd"] = "nvidia"
    resources: Resources = field(default_factory=Resources)
    parameters: tuple[Parameter, ...] | None = None
    launch: Launch | None = None  # the first of its shapes
    other_launches: tuple[Launch, ...] = ()
    partial_launch: LaunchFacts | None = None  # what is known where the block is not
    launch_facts: tuple[LaunchFacts, ...] = ()  # that those three follow from
    unit_files: tuple[str, ...] = ()  # the user's files that it was compiled from
    called_at: Location | None = None  # of a library's own kernel, the user's line that runs it
    marks_spills: bool = False  # whether Instruction.is_spill can be relied on
    has_separate_functions: bool = False  # outside its listing, which a pointer may lead to
    imported_findings: tuple[Finding, ...] = ()
    samples: Samples | None = None
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    recorded_live: Mapping[int, int] | None = None  # live registers by offset, from the file
    launches: "Launches | None" = None
    executed: Mapping[int, Executed] | None = None  # by offset
    profiled_code: "ProfiledCode | None" = None  # which has them by launch
    gpu: GpuChoice = GpuChoice()  # noqa: RUF009
    assembler_warnings: tuple[str, ...] = ()
    ignored_rules: frozenset[str] = frozenset()
    unchecked: tuple[Unchecked, ...] = ()
    link_notes: tuple[str, ...] = ()  # on matching a profile to code of this name
    short_name: str | None = None  # where `name` is too long to read, or names a lambda
    body: LambdaBody | None = None
    triton: Variant | None = None
    is_of_cupy: bool = False  # which wrote it around an operation, unlike a RawKernel

    @property
    def label(self) -> str:
        """The name that people see."""
        return self.short_name or self.name

    @property
    def public_name(self) -> str:
        """The name that scripts get. A lambda has none in C++, so it goes by function and line."""
        return self.label if self.body and self.body.location else self.name

    @property
    def time_ns(self) -> float | None:
        return self.launches.total_ns if self.launches else None

    @property
    def arguments(self) -> tuple[Argument, ...]:
        known = self.launch or self.partial_launch
        return known.arguments if known else ()

    @property
    def compiled_shared_bytes(self) -> int | None:
        """The shared memory that compiling settles, which for Triton is all dynamic."""
        launch = self.launch if self.triton else None
        return launch.dynamic_shared_bytes if launch else self.resources.shared_bytes

    @property
    def is_stale(self) -> bool:
        """Whether it is from Triton's cache and older than its source, so is given no lines."""
        return bool(self.triton and self.triton.is_stale)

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
    measured: float | None = None  # these three are sectors or wavefronts per request
    ideal: float | None = None
    predicted: float | None = None
    assumes: str | None = None  # what the prediction rests on
    why_unknown: str | None = None
    verb: str = ""  # load, store or atomic
    buffer: str | None = None  # the parameter that it goes through, where that is named
    argument: int | None = None  # and its position
    lanes_depend_on: str | None = None  # arguments or data, where the active lanes are assumed
    is_amd: bool = False  # its figures are then 64-byte segments, or cycles of LDS

    @property
    def predicted_excess(self) -> float:
        """The predicted cost over the ideal, or 0."""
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
    arguments: tuple[Argument, ...] = ()  # by the source's names. One with no slot fits nothing
    unlisted_accesses: Mapping[str, int] | None = None  # by kind. None if no access was looked for
    estimate: Estimate | None = None  # of its longest or its first launch
    why_no_estimate: str | None = None

    @property
    def awaits_estimate(self) -> bool:
        """Whether it was analysed in bulk, and the time model was not tried."""
        return self.estimate is None and self.why_no_estimate is None

    @property
    def unknown_accesses(self) -> int | None:
        """How many of `accesses` have no prediction."""
        if self.unlisted_accesses is None:
            return None
        return sum(access.predicted is None for access in self.accesses)

    def count(self, severity: str, origin: str = "gpulens") -> int:
        return sum(each.severity == severity and each.origin == origin for each in self.findings)
