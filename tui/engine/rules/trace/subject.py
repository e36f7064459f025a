"""What a trace's rule is given, and the words that the rules share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from tui.engine.base.units import spelled_time
from tui.engine.base.words import shortened
from tui.engine.model import Location
from tui.engine.model.trace import NONE, Host, TraceFinding
from tui.engine.traces.idle import Cause, Gaps
from tui.engine.traces.links import Links, frame_location, spelled_frame
from tui.engine.traces.rankings import kernel_label
from tui.engine.traces.sources import exact_frame

Find = Callable[[Sequence[Gaps]], Iterable[tuple[Gaps, TraceFinding]]]


class Lack(NamedTuple):
    """What a rule reads and a trace may not have."""

    what: str
    advice: str
    time_ns: Callable[[Gaps], int]  # in which the rule then cannot see its fault


class TraceRule(NamedTuple):
    name: str
    find: Find
    lack: Lack | None = None


NO_CALLS = Lack(
    "launch calls",
    "Record the host's API calls too, or choose a --step.",
    lambda gaps: gaps.total(Cause.UNKNOWN),
)


def on_each_gpu(
    name: str, find: Callable[[Gaps], Iterable[TraceFinding]], lack: Lack | None = None
) -> TraceRule:
    def on_all(gpus: Sequence[Gaps]) -> Iterator[tuple[Gaps, TraceFinding]]:
        return ((gpu, finding) for gpu in gpus for finding in find(gpu))

    return TraceRule(name, on_all, lack)


def is_over(gaps: Gaps, cost_ns: float, share: float) -> bool:
    return cost_ns > 0 and cost_ns >= share * gaps.part.split.span_ns


def time(nanoseconds: float) -> str:
    return spelled_time(nanoseconds / 1e9)


def kernel(name: str) -> str:
    return f"`{shortened(kernel_label(name), 70)}`"


class Place(NamedTuple):
    """Where the program made a call."""

    operator: str | None
    frame: str | None
    range: str | None

    @property
    def location(self) -> Location | None:
        return frame_location(self.frame) if self.frame else None

    def __str__(self) -> str:
        inside = self.operator or self.range
        words = f" in `{shortened(inside, 60)}`" if inside else ""
        return f"{words} at {spelled_frame(self.frame)}" if self.frame else words


def place_of(links: Links, call: int) -> Place:
    """Name the operator that the user called, which is the outermost of ATen's."""
    if call == NONE:
        return Place(None, None, None)
    names = [event.name for event in links.enclosing(Host.OPERATOR, call)]
    own = [name for name in names if name.startswith("aten::")]
    operator = "aten::item" if "aten::item" in own else own[-1] if own else next(iter(names), None)
    ranges = (event.name for event in links.enclosing(Host.RANGE, call))
    return Place(operator, exact_frame(links, call), next(ranges, None))
