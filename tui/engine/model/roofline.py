"""A roofline result. These classes are also its stored form, so a field can only be added."""

from dataclasses import dataclass, field, replace
from statistics import median, quantiles
from typing import Literal, NamedTuple

from tui.engine.base.units import is_plausible

Source = Literal["measured", "datasheet", "file"]
PATTERNS = ("read", "update", "copy")
ELEMENT_BYTES = {"fp32": 4, "fp64": 8}
DRAM, TO_DEVICE, TO_HOST = "DRAM", "host to device", "device to host"
CONTENDED = "contended"


def _require(is_true: object, complaint: str) -> None:
    if not is_true:
        raise ValueError(complaint)


@dataclass(frozen=True)
class Case:
    """One thing to time."""

    pattern: str  # one of PATTERNS, or "peak" for arithmetic on registers alone
    working_set: int  # in bytes, over all threads and buffers
    threads: int  # of the team, or of a block
    precision: str | None = None
    operations: int = 0  # per element
    level: str | None = None  # the memory roof that it may set
    method: str = ""
    blocks: int | None = None


@dataclass(frozen=True)
class Run:
    trials: int  # passes over the working set, timed as one
    seconds: tuple[float, ...]

    def __post_init__(self) -> None:
        _require(
            self.seconds and is_plausible(self.trials, *self.seconds), "a time is not positive"
        )


@dataclass(frozen=True)
class Point:
    case: Case
    bytes_a_trial: float
    flops_a_trial: float
    runs: tuple[Run, ...]  # by rising trials; the last gives the rates
    clock_mhz: int | None = None
    flags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        counts = (self.bytes_a_trial, self.flops_a_trial, self.case.working_set)
        _require(self.case.working_set or not self.bytes_a_trial, "a working set is empty")
        _require(self.runs and is_plausible(*filter(None, counts)), "a point is empty or negative")

    @property
    def trial_s(self) -> float:
        return median(self.runs[-1].seconds) / self.runs[-1].trials

    @property
    def gbytes(self) -> float:
        return self.bytes_a_trial / self.trial_s / 1e9

    @property
    def gflops(self) -> float:
        return self.flops_a_trial / self.trial_s / 1e9

    @property
    def spread(self) -> float | None:
        return spread_of(self.runs[-1].seconds)


def spread_of(samples: tuple[float, ...]) -> float | None:
    """The interquartile range, as a share of the median."""
    if len(samples) < 2:
        return None
    low, middle, high = quantiles(samples, n=4, method="inclusive")
    return (high - low) / middle


@dataclass(frozen=True)
class Ceiling:
    kind: Literal["compute", "memory"]
    name: str
    value: float
    pattern: str | None = None
    spread: float | None = None
    threads: int | None = None
    blocks: int | None = None
    working_set: int | None = None
    method: str = ""
    clock_mhz: int | None = None
    flags: tuple[str, ...] = ()
    device: str | None = None  # in the mixer, whose it is

    def __post_init__(self) -> None:
        figures = filter(None, (self.threads, self.blocks, self.working_set))
        _require(is_plausible(self.value, *figures), f"a figure of {self.name} is out of range")

    @property
    def unit(self) -> str:
        return "GFLOP/s" if self.kind == "compute" else "GB/s"


@dataclass(frozen=True)
class Processor:
    """An input of the Gables model."""

    name: str
    peak: float  # GFLOP/s
    link: float  # GB/s
    intensity: float  # operations per byte
    shares_memory: bool = True  # a discrete GPU that works in its own does not

    def __post_init__(self) -> None:
        _require(is_plausible(self.peak, self.link, self.intensity), "a figure is not positive")


@dataclass(frozen=True)
class Split:
    """Two processors at work together, with `offload` of the work on the second."""

    offload: float
    gflops: float
    spread: float | None = None

    def __post_init__(self) -> None:
        _require(0 <= self.offload <= 1 and is_plausible(self.gflops), "a split is out of range")


@dataclass(frozen=True)
class Mix:
    processors: tuple[Processor, Processor]
    bandwidth: float  # of the memory that they share, in GB/s
    splits: tuple[Split, ...] = ()

    def __post_init__(self) -> None:
        _require(is_plausible(self.bandwidth), "the bandwidth is not positive")


@dataclass(frozen=True)
class Roofline:
    device: str  # its name
    kind: str  # cpu, gpu, dsp or mixer
    source: Source
    ceilings: tuple[Ceiling, ...] = ()
    points: tuple[Point, ...] = ()
    host: str | None = None
    address: str | None = None  # cpu or cuda:N, as it was asked for
    uuid: str | None = None
    rank: int | None = None
    ranks: int | None = None
    time: str | None = None  # ISO 8601, in UTC
    loop: str | None = None
    caches: dict[str, int] = field(default_factory=dict)  # bytes at each level, for all threads
    mix: Mix | None = None
    is_complete: bool = True
    notes: tuple[str, ...] = ()
    failures: tuple[str, ...] = ()  # kernels whose output was wrong, and so set no roof

    def __post_init__(self) -> None:
        _require(is_plausible(*self.caches.values()), "a cache's size is not positive")

    @property
    def roofs(self) -> list[Ceiling]:
        """The highest of each name, whatever its pattern or threads."""
        highest: dict[tuple[str, str], Ceiling] = {}
        for each in self.ceilings:
            key = each.kind, each.name
            highest[key] = max(highest.get(key, each), each, key=lambda roof: roof.value)
        return sorted(highest.values(), key=lambda roof: (roof.kind, -roof.value))

    @property
    def is_by_team(self) -> bool:
        """Whether each number of threads has roofs of its own."""
        return self.kind == "cpu" and self.source == "measured"

    def of_team(self, member: Ceiling) -> "Roofline":
        """Keep only the ceilings of the member's device and team."""
        ceilings = (
            each
            for each in self.ceilings
            if each.device == member.device
            and (each.threads == member.threads or not self.is_by_team)
        )
        return replace(self, ceilings=tuple(ceilings))

    def processors(self) -> list["Roofline"]:
        """Split a mixer's result into its two processors. Any other is returned whole."""
        members = {each.device: each for each in self.ceilings if each.device}
        return [replace(self.of_team(each), device=name) for name, each in members.items()] or [
            self
        ]

    @property
    def flags(self) -> list[str]:
        return list(dict.fromkeys(flag for each in self.ceilings for flag in each.flags))


class Update(NamedTuple):
    result: Roofline  # as far as its measurement has come
    progress: str
