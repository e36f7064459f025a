"""The rows that the Counters tab's panels are made of, for either vendor."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum, auto
from typing import NamedTuple, overload

import numpy as np

from tui.engine.analysis.hot_spots import HotSpot
from tui.engine.base.units import percent
from tui.engine.base.words import shortened
from tui.engine.counters import phrases
from tui.engine.counters.figures import Figure, finite
from tui.engine.model import Kernel
from tui.engine.model.launches import Launches
from tui.views.spans import Row, Span, bar, plain, wrapped

_ORDERS = ("the longest first", "by id")


class Entry(NamedTuple):
    row: Row
    about: str = ""  # shown while the cursor is on it
    # Of Enter: an int is a launch, and text a fact.
    target: Figure | Kernel | HotSpot | int | str | None = None


class PanelKey(StrEnum):
    """The panels that are not made from a catalogue's tables, which go by their tables' ids."""

    OVERVIEW = auto()
    MEMORY_GRAPH = auto()
    RULES = auto()
    PREDICTED = auto()
    INSTRUCTION_MIX = auto()
    LAUNCHES = auto()
    EVERY_COUNTER = auto()
    TOPOLOGY = auto()
    ROOFLINE = auto()
    TOP_KERNELS = auto()
    SYSTEM = auto()
    USER_METRICS = auto()


class Panel(NamedTuple):
    key: str
    title: str
    entries: Callable[[int], Iterable[Entry]]  # for a width
    is_printed: bool = True  # by the command, unless --panel chooses
    group: str = ""  # the heading of the menu's group that it starts


class Listed(Sequence[Entry]):
    """Some entries, and then rows that are made only when they come into view."""

    def __init__(self, heads: Iterable[Entry], count: int, make: Callable[[int], Entry]) -> None:
        self._heads, self._count, self._make = list(heads), count, make

    def __len__(self) -> int:
        return len(self._heads) + self._count

    @overload
    def __getitem__(self, at: int) -> Entry: ...

    @overload
    def __getitem__(self, at: slice) -> list[Entry]: ...

    def __getitem__(self, at: int | slice) -> Entry | list[Entry]:
        if isinstance(at, slice):
            return [self[each] for each in range(len(self))[at]]
        at = range(len(self))[at]
        return self._heads[at] if at < len(self._heads) else self._make(at - len(self._heads))


def text_entries(text: str, width: int, role: str = "", label: str = "") -> Iterator[Entry]:
    return (Entry(row) for row in wrapped(Row([(text, role)], [(label, "strong")]), width))


def about(figure: Figure) -> str:
    parts = [f"Unknown: {figure.reason}." if figure.reason else "", figure.doubt, figure.meaning]
    if figure.min != figure.max:
        least, most = (phrases.spelled(end, figure.unit) for end in (figure.min, figure.max))
        parts.append(f"From {least} to {most} over the {_varies_over(figure)}.")
    return " ".join(filter(None, [*parts, f"Formula: {figure.formula}" if figure.formula else ""]))


def _varies_over(figure: Figure) -> str:
    return "channels" if figure.channels else "launches"


def figure_entries(
    figures: Sequence[Figure], width: int, whole: float | None = None
) -> Iterator[Entry]:
    """Draw each figure with a bar for its share of its peak, or else of the `whole`."""
    name_width = min(max((len(each.name) for each in figures), default=0), max(width - 24, 12))
    amounts = [phrases.amount(each.value, each.unit) for each in figures]
    wholes = [each.peak or whole for each in figures]
    unit_width = max((len(e[1]) for e, of in zip(amounts, wholes, strict=True) if of), default=0)
    has_shares = any(of and each.unit != "%" for each, of in zip(figures, wholes, strict=True))
    room = min(width - name_width - unit_width - 14 - (5 if whole else 14) * has_shares, 40)
    for figure, (number, unit), of in zip(figures, amounts, wholes, strict=True):
        rest: list[Span] = [(unit, "")]
        if figure.value is None:
            rest = [(figure.reason or "", "dim")]
        elif of:
            share = max(figure.value, 0) / of
            drawn = f" {bar(share, room).replace(' ', '·')}" if room >= 6 else ""
            said = f" {percent(share):>5}" + ("" if whole else f" of {phrases.count(of)}")
            rest = [
                (unit.ljust(unit_width), ""),
                (drawn, "info"),
                ("" if figure.unit == "%" else said, ""),
            ]
        name = shortened(figure.name, name_width)
        body = [
            (f"{name:<{name_width}} ", ""),
            (f"{number:>9}", "dim" if figure.doubt else "strong"),
            ("?" if figure.doubt else " ", "warning"),
        ]
        yield Entry(
            Row([*body, *rest]),
            (f"{figure.name}: " if name != figure.name else "") + about(figure),
            figure,
        )


def explained(figure: Figure) -> Iterator[tuple[str, str]]:
    """All that is known of a metric, as labels and their texts."""

    def spelled(value: float | None) -> str:
        return phrases.spelled(value, figure.unit)

    value = "-" if figure.value is None else f"{figure.value:,.10g} {figure.unit}".strip()
    yield "Id", figure.id
    yield "Value", value + (f" ({figure.reason})" if figure.reason else "")
    if figure.doubt:
        yield "Doubt", figure.doubt
    if figure.peak and figure.unit != "%":
        yield "Peak", spelled(figure.peak)
    yield "Meaning", figure.meaning or "-"
    if figure.min != figure.max:
        ends = [figure.min, *(figure.spread[:3] if figure.spread else ()), figure.max]
        names = "min, quartiles and max" if figure.spread else "min and max"
        yield "Range", f"{', '.join(map(spelled, ends))}: {names} over the {_varies_over(figure)}"
    if figure.formula:
        yield "Formula", figure.formula
    for number, (name, formula) in enumerate(figure.terms.items()):
        yield "" if number else "Where", f"{name} = {formula}"
    for number, (name, each) in enumerate(figure.inputs.items()):
        yield "" if number else "Inputs", f"{name} = {'-' if each is None else f'{each:,.10g}'}"
    if figure.inputs:
        yield "", "Counters are given as the mean per launch."
    for number, channel in enumerate(figure.channels):
        yield "" if number else "Channel", f"{channel.name:>3}  {spelled(channel.value)}"


def launch_entries(launches: Launches, series: int, names: Mapping[str, str]) -> Listed:
    """List launches. `names` has the kernel names to show, by the profile's spelling."""
    dispatches, times, order = launches.dispatches, launches.durations, series % len(_ORDERS)
    keys = [each.id for each in dispatches] if order else -np.nan_to_num(times)
    rows, longest = np.argsort(keys, kind="stable"), np.nan_to_num(times).max()

    def entry(row: int) -> Entry:
        each, time = dispatches[rows[row]], finite(times[rows[row]])
        shapes = " of ".join("x".join(map(str, e)) for e in (each.grid, each.block) if e)
        gpu = "-" if each.gpu is None else each.gpu
        body = [
            (f"{each.id:>6} {gpu:>5} {phrases.duration(time):>9} ", ""),
            (bar(time / longest if time else 0, 10), "info"),
            (f" {' '.join(filter(None, [shapes, names.get(each.name)]))}", ""),
        ]
        return Entry(Row(body), "Enter keeps only this launch, and s changes the order.", each.id)

    last = "Grid and block" if dispatches[0].block else "Kernel"
    heading = plain(f"{'Id':>6} {'GPU':>5} {'Time':>9} {'':10} {last} ({_ORDERS[order]})", "dim")
    return Listed([Entry(heading)], len(dispatches), entry)
