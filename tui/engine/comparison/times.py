"""Whether time can decide between two sides, and what it says."""

from enum import StrEnum
from typing import Literal, NamedTuple

from tui.engine.analysis import time_text
from tui.engine.base.words import listed
from tui.engine.model import Analysis


class Doubt(StrEnum):
    """Why time does not decide."""

    NO_ESTIMATE = "a side has no time, measured or modelled"
    NO_LAUNCH = "the launch is not known"
    OTHER_GPU = "the two sides are on different GPUs or clocks"
    OTHER_SIZES = "the two sides have different arguments"
    NOT_HELD = "the model has never been held against measurements on this architecture"
    OTHER_SHAPES = "it is launched in several shapes, and only the first is modelled"
    OVERLAP = "the two modelled ranges overlap"
    TOLERATED = "the measured times are within the tolerance"


class TimeVerdict(NamedTuple):
    verdict: Literal["faster", "slower"] | Doubt
    is_measured: bool = False
    detail: str = ""

    @property
    def decides(self) -> bool:
        return not isinstance(self.verdict, Doubt)

    @property
    def is_checked(self) -> bool:
        """Whether a slowdown large enough to tell would have shown."""
        return self.decides or self.verdict in (Doubt.OVERLAP, Doubt.TOLERATED)

    def __str__(self) -> str:
        if self.decides:
            source = "measured" if self.is_measured else "modelled"
            return f"Time decides: it is {self.verdict}, as {source}."
        return f"Spills and warnings decide, as {self.verdict}.{self.detail and f' {self.detail}'}"


def measured_verdict(old_ns: float, new_ns: float, tolerance: float) -> TimeVerdict:
    if new_ns > old_ns * (1 + tolerance):
        return TimeVerdict("slower", True)
    return TimeVerdict("faster" if new_ns * (1 + tolerance) < old_ns else Doubt.TOLERATED, True)


def modelled_verdict(before: Analysis, after: Analysis) -> TimeVerdict:
    old, new = before.estimate, after.estimate
    if not (old and new):
        is_untried = before.awaits_estimate or after.awaits_estimate
        return TimeVerdict(Doubt.NO_LAUNCH if is_untried else Doubt.NO_ESTIMATE)
    if old.is_bound or new.is_bound:
        return TimeVerdict(Doubt.NOT_HELD)
    if not (old.low_ns and old.high_ns and new.low_ns and new.high_ns):
        return TimeVerdict(
            Doubt.NO_LAUNCH, detail=time_text.wanted(new if new.missing else old, False)
        )
    if (old.gpu, old.clock_mhz) != (new.gpu, new.clock_mhz):
        return TimeVerdict(Doubt.OTHER_GPU)
    if differing := time_text.other_sizes(before.arguments, after.arguments):
        names = listed(f"`{name}`" for name in differing)
        return TimeVerdict(Doubt.OTHER_SIZES, detail=f"They differ in {names}.")
    if not (old.is_held and new.is_held):
        return TimeVerdict(Doubt.NOT_HELD)
    if new.low_ns > old.high_ns:
        return TimeVerdict("slower")
    if after.kernel.other_launches:
        return TimeVerdict(Doubt.OTHER_SHAPES)
    return TimeVerdict("faster" if new.high_ns < old.low_ns else Doubt.OVERLAP)
