"""A launch's modelled time."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Literal, NamedTuple

from tui.engine.model.code import Location
from tui.engine.model.resources import Dim3

ClockOrigin = Literal["boost", "profile", "measured", "given"]
COUNTS = "executed counts"  # what is missing where the code does not tell its work


class Unit(StrEnum):
    """What can limit a launch."""

    ISSUE = "issue"
    FP32 = "FP32"
    MULTIPLY = "IMAD"
    ALU = "ALU"
    HALF = "FP16"
    SPECIAL = "XU"
    FP64 = "FP64"
    TENSOR = "tensor"
    LSU = "LSU"
    TEXTURE = "texture"
    CONSTANT = "constant cache"
    L1 = "L1"
    LINK = "SM-L2 link"
    L2 = "L2"
    DRAM = "DRAM"
    ATOMICS = "atomics"
    BLOCKS = "block dispatch"
    VALU = "VALU"  # these four are AMD's
    SALU = "SALU"
    MATRIX = "matrix cores"
    LDS = "LDS"
    LATENCY = "latency"
    LAUNCH = "launch"


class Cure(Enum):
    """What a kernel would do without a fault, at the instructions of the finding."""

    IDEAL_ACCESSES = auto()
    ONE_ADDRESS = auto()  # per lookup in constant memory
    REMOVED = auto()  # with the routines that they call
    REGISTERS = auto()  # in place of local memory
    SINGLE_PRECISION = auto()
    MULTIPLICATIONS = auto()  # in place of divisions
    VECTOR_ACCESSES = auto()
    MORE_PER_THREAD = auto()  # enough elements to fill 16 bytes
    SHARED_LOADS = auto()
    FREE_LOADS = auto()  # which no store holds back, and which are not repeated
    ONE_ATOMIC_PER_BLOCK = auto()
    SHUFFLES = auto()  # in place of shared memory and barriers
    INLINED = auto()
    ONE_PATH = auto()  # for each warp
    FULL_WARPS = auto()
    ONE_MORE_BLOCK = auto()


class GpuChoice(NamedTuple):
    """What the user asked the time to be modelled for."""

    name: str | None = None
    clock_mhz: float | None = None


class Traffic(NamedTuple):
    """Bytes, over the whole launch."""

    l2_read: float  # by the SMs
    l2_written: float
    dram_read: float
    dram_written: float


class LoopCost(NamedTuple):
    """Cycles are those of a busy SM, for one iteration of one warp."""

    offset: int  # of its first instruction
    location: Location | None
    iterations: float | None  # each time that it is entered
    share: float  # of the kernel's time, with its inner loops
    cycles: float
    bounds: Mapping[Unit, float]  # cycles, the largest first


@dataclass(frozen=True)
class Estimate:
    """With something `missing`, it is of a large launch, and only its proportions are shown."""

    gpu: str
    clock_mhz: float
    clock_origin: ClockOrigin
    is_held: bool  # whether its architecture has been held against measured times
    block: Dim3
    grid: Dim3 | None
    counts_from: Literal["profile", "code"]
    missing: tuple[str, ...]  # `block`, `grid`, arguments as `--arg` names them, or COUNTS
    assumptions: tuple[str, ...]
    modelled_ns: float
    spread: tuple[float, float]  # the ends of its range, over the time
    measured_ns: float | None
    busy: Mapping[Unit, float]  # shares of the time, the largest first
    traffic: Traffic
    l1_bytes: float
    flops: Mapping[str, float]  # by precision, as a roofline names it
    loops: tuple[LoopCost, ...]  # the costliest first
    offsets: tuple[int, ...]  # these three are by instruction
    counts: tuple[float, ...]
    shares: tuple[float, ...]
    launch_id: int | None = None  # in its profile
    is_bound: bool = False  # its time is only the least that the busiest unit needs

    @property
    def time_ns(self) -> float | None:
        return None if self.missing else self.modelled_ns

    @property
    def low_ns(self) -> float | None:
        return self.time_ns and self.time_ns * self.spread[0]

    @property
    def high_ns(self) -> float | None:
        return None if self.is_bound else self.time_ns and self.time_ns * self.spread[1]

    @property
    def best_ns(self) -> float | None:
        """A measurement overrules the model."""
        return self.measured_ns or self.time_ns

    @property
    def limiter(self) -> Unit:
        return next(iter(self.busy))

    @property
    def is_tiny(self) -> bool:
        """Whether most of its time is the launch itself."""
        return self.busy.get(Unit.LAUNCH, 0) > 0.5

    @property
    def bounds(self) -> dict[Unit, float]:
        """The time that each unit alone would take."""
        time = self.time_ns
        return {unit: share * time for unit, share in self.busy.items()} if time else {}
