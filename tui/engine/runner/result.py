"""What came of a case."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Literal

from tui.engine.base.files import Stamps
from tui.engine.devices.gpu_launcher import Transfers
from tui.engine.devices.launch import Buffers, Shape
from tui.engine.devices.nvml import Reading
from tui.engine.model import Kernel, Location, Unchecked
from tui.engine.model.roofline import Roofline, spread_of
from tui.engine.occupancy.calculator import Occupancy
from tui.engine.roofline.placement import Placed
from tui.engine.runner.buffer_comparison import Comparison
from tui.engine.runner.buffer_files import summary
from tui.engine.runner.hazards import Hazard
from tui.engine.runner.journal import Journal
from tui.engine.spec.cases import Case, Spec

Outcome = Literal["pass", "fail", "skip", "error"]
EMULATOR = "emulator"
_NEAR_FLOOR = 4  # times it, so that launching is over a quarter of the time


@dataclass(frozen=True)
class Timing:
    seconds: tuple[float, ...]  # of each launch, in their order
    warmups: int
    cache: str
    readings: Sequence[Reading]
    transfers: Transfers | None
    host_cpu_s: float  # these two are of the process that launches
    host_bytes: int
    sms: int
    blocks_per_sm: int
    launches_per_sample: int = 1  # more are one graph
    floor_s: float | None = None  # an empty kernel's time, measured only for a short one

    @property
    def is_near_floor(self) -> bool:
        return self.floor_s is not None and self.median_s < _NEAR_FLOOR * self.floor_s

    @property
    def median_s(self) -> float:
        return median(self.seconds)

    @property
    def spread(self) -> float | None:
        return spread_of(self.seconds) if self.median_s else None


@dataclass(eq=False)
class Result:
    """A case's outcome, filled in as it runs, so that a pause can show what there is so far."""

    spec: Spec
    case: Case
    device: str  # `emulator`, or a GPU's address
    device_name: str = ""
    outcome: Outcome = "pass"
    message: str = ""
    location: Location | None = None
    hazards: Sequence[Hazard] = ()  # errors first
    notes: list[str] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    stamps: Stamps = field(default_factory=dict)  # of the files that it rests on
    kernel: Kernel | None = None
    occupancy: Occupancy | None = None
    shape: Shape | None = None
    before: Buffers = field(default_factory=dict)
    after: Buffers = field(default_factory=dict)
    comparisons: dict[str, Comparison] = field(default_factory=dict)  # of whole buffers, by name
    printed: str = ""
    timing: Timing | None = None
    flops: float | None = None
    bytes: float | None = None
    roofs: Roofline | None = None
    buffer_bytes: int = 0
    wall_s: float = 0
    journal: Journal | None = None  # its own part of the session's
    summaries: Sequence[str] = ()

    def end_unchecked(self, outcome: Outcome, reason: str, advice: str = "") -> None:
        self.outcome, self.message = outcome, f"{reason} {advice}".strip()
        gap = Unchecked("case", self.case.name, reason, advice, str(self.spec.path), self.location)
        self.unchecked.append(gap)

    def summarise(self) -> None:
        self.summaries = [summary(name, values) for name, values in self.after.items()]

    def release(self) -> None:
        """Lets go of its buffers, which can be large."""
        self.before, self.after, self.comparisons = {}, {}, {}

    @property
    def other_location(self) -> Location | None:
        """The second line of the hazard that it fails for."""
        return next(
            (found.other_location for found in self.hazards if found.severity == "error"), None
        )

    @property
    def time_ms(self) -> float | None:
        return 1000 * self.timing.median_s if self.timing else None

    @property
    def is_bad(self) -> bool:
        return self.outcome in ("fail", "error")

    @property
    def placed(self) -> Placed | None:
        if not (self.timing and self.timing.median_s and self.flops and self.bytes):
            return None
        return Placed(
            self.case.name, self.flops, self.bytes, self.timing.median_s, self.case.precision
        )
