"""What the Counters tab and `gpulens counters` show of a kernel, panel by panel."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from tui.engine import describe
from tui.engine.counters import wording
from tui.engine.counters.memory_graph import memory_graph
from tui.engine.counters.profile import Launches
from tui.engine.counters.sheet import Figure, Method, Sheet, Table, sampled_stalls, stall_table
from tui.engine.counters.verdict import Verdict, verdict_of
from tui.engine.model import Analysis, Kernel
from tui.engine.roofline.quantities import spelled_bytes
from tui.engine.topology import Topology
from tui.engine.words import counted, shortened
from tui.widgets.memory_graph import graph_rows
from tui.widgets.spans import SEVERITY_MARKS, Row, bar, plain, wrapped

HOW_TO_PROFILE = (
    "To measure it, run `gpulens profile -- ./app`, or open a .ncu-rep or its CSV with O."
)
_TOP_STALLS = 4


class Entry(NamedTuple):
    row: Row
    about: str = ""  # shown while the cursor is on it
    dispatch: int | None = None


@dataclass(frozen=True, eq=False)
class Measured:
    """A kernel, and whatever is known of it."""

    kernel: Kernel
    launches: Launches | None
    method: Method
    analysis: Analysis | None = None
    topology: Topology | None = None

    @cached_property
    def sheet(self) -> Sheet | None:
        return Sheet(self.launches, self.method) if self.launches else None

    @cached_property
    def stalls(self) -> dict[str, float]:
        return (self.sheet.stalls if self.sheet else {}) or sampled_stalls(self.kernel.samples)

    @cached_property
    def verdict(self) -> Verdict | None:
        return verdict_of(self.sheet, self.stalls) if self.sheet else None

    @cached_property
    def tables(self) -> list[Table]:
        own = [each for each in (self.sheet.tables if self.sheet else ()) if each.title != "Stalls"]
        return sorted([*own, stall_table(self.stalls)], key=lambda table: table.id)


Panel = Callable[[Measured, int], Iterable[Entry]]


def _text(text: str, width: int, role: str = "", label: str = "") -> Iterator[Entry]:
    return (Entry(row) for row in wrapped(Row([(text, role)], [(label, "strong")]), width))


def figure_entries(figures: Sequence[Figure], width: int) -> Iterator[Entry]:
    """A share has a bar. Another figure has its range over the launches, if it has one."""
    name_width = min(max((len(each.name) for each in figures), default=0), max(width - 24, 12))
    for each in figures:
        number, unit = wording.amount(each.value, each.unit)
        room = min(width - name_width - 15, 40)
        if each.value is None:
            rest = (f" {each.reason}", "dim")
        elif each.peak and room >= 6:
            rest = (f" % {bar(max(each.value, 0) / each.peak, room).replace(' ', '·')}", "info")
        else:
            rest = (f" {unit}", "")
        spread = ""
        if each.min != each.max:
            least, most = (wording.spelled(end, each.unit) for end in (each.min, each.max))
            spread = f"From {least} to {most} over the launches."
        name = shortened(each.name, name_width)
        about = [each.name + ":" if name != each.name else "", each.meaning, spread]
        about += [f"It is {each.formula}"] * bool(each.formula)
        body = [(f"{name:<{name_width}} ", ""), (f"{number:>9}", "strong"), rest]
        yield Entry(Row(body), " ".join(filter(None, about)))


def _overview(measured: Measured, width: int) -> Iterator[Entry]:
    sheet = measured.sheet
    if measured.verdict:
        yield from _text(str(measured.verdict), width, "strong")
    figures = (
        [
            sheet.figure(key)
            for key in ("compute", "memory", "l1", "l2", "dram", "occupancy", "theoretical")
        ]
        if sheet
        else []
    )
    stalls = [
        each._replace(name=f"Stall: {each.name}") for each in stall_table(measured.stalls).rows
    ]
    yield from figure_entries(
        [e for e in (*figures, *stalls[:_TOP_STALLS]) if e.value is not None], width
    )
    if measured.launches and measured.launches.profile.caveat:
        yield from _text(measured.launches.profile.caveat, width, "warning")
    if not sheet:
        junk = next(
            (each.reason for each in measured.kernel.metrics.values() if each.is_junk), None
        )
        yield from _text(
            f"Its counters are unknown: {junk}." if junk else "No counters are open for it.",
            width,
            "warning",
        )
        yield from _text(HOW_TO_PROFILE.replace("`", ""), width)
    if not (measured.verdict and measured.verdict.bound):
        yield from _code(measured, width)


def _code(measured: Measured, width: int) -> Iterator[Entry]:
    analysis, executed = measured.analysis, measured.kernel.executed
    if not (analysis and analysis.listing and analysis.listing.instructions):
        return
    yield from _text(", ".join(describe.resource_facts(measured.kernel, analysis)), width)
    mix: Counter[str] = Counter()
    for each in analysis.listing.instructions:
        mix[each.operation.unit] += (
            (executed[each.offset].warps if each.offset in executed else 0) if executed else 1
        )
    basis = "as executed" if executed else "in the code, each counted once"
    yield Entry(plain(f"Instructions {basis}", "dim"))
    figures = [
        Figure(
            describe.UNITS.get(unit, unit),
            "%",
            100 * count / mix.total(),
            peak=100,
            meaning=f"{counted(count, 'instruction')} {basis}.",
        )
        for unit, count in mix.most_common()
        if count
    ]
    yield from figure_entries(figures, width)


def _graph(measured: Measured, width: int) -> Iterator[Entry]:
    if measured.sheet and not (graph := memory_graph(measured.sheet)).is_empty:
        yield from map(Entry, graph_rows(graph, measured.topology))
        topology, device = measured.topology, measured.sheet.launches.device
        if topology:
            doubt = (
                f", though the profile is of {device}"
                if device and not topology.is_of(device)
                else ""
            )
            yield from _text(
                f"Sizes and latencies are MT4G's, of {topology.name}{doubt}.",
                width,
                "warning" if doubt else "dim",
            )


def _table(title: str, measured: Measured, width: int) -> Iterator[Entry]:
    for table in measured.tables:
        yield from (
            figure_entries(table.rows, width) if table.title == title and not table.is_empty else ()
        )


def _rules(measured: Measured, width: int) -> Iterator[Entry]:
    rules = measured.launches.rules if measured.launches else ()
    for rule in sorted(rules, key=lambda each: (each.severity != "warning", -(each.speedup or 0))):
        gain = f", an estimated gain of {rule.speedup:.0f}%" if rule.speedup else ""
        yield Entry(
            Row(
                [
                    (f"{SEVERITY_MARKS[rule.severity]} ", rule.severity),
                    (rule.name, "strong"),
                    (gain, ""),
                ]
            )
        )
        yield from _text(" ".join(rule.text.split()), width, label="  ")


def _launches(measured: Measured, width: int) -> Iterator[Entry]:
    launches = measured.launches
    if launches is None:
        return
    times = [None if each != each else each for each in launches.durations.tolist()]
    longest = max(filter(None, times), default=0)
    yield Entry(plain(f"{'Id':>6} GPU {'Time':>9} {'':10} Grid and block", "dim"))
    for each, time in zip(launches.dispatches, times, strict=True):
        shapes = " of ".join(
            "x".join(map(str, shape)) for shape in (each.grid, each.block) if shape
        )
        start = (
            f"{each.id:>6} {'-' if each.gpu is None else each.gpu:>3} {wording.duration(time):>9} "
        )
        body = [
            (start, ""),
            (bar(time / longest if time and longest else 0, 10), "info"),
            (f" {shapes}", ""),
        ]
        yield Entry(Row(body), "Enter keeps only this launch.", each.id)


def _every_counter(measured: Measured, width: int) -> Iterator[Entry]:
    yield from figure_entries(measured.sheet.every_counter.rows if measured.sheet else (), width)


def topology_entries(topology: Topology | None, width: int) -> Iterator[Entry]:
    if topology is None:
        return
    yield Entry(plain(topology.name, "strong"))
    yield Entry(plain(f"{'Level':<14}{'Size':>11}{'Cycles':>8}", "dim"))
    for level in topology.levels:
        size = (
            f"{'≥' * level.is_at_least}{spelled_bytes(level.size_bytes)}"
            if level.size_bytes
            else "-"
        )
        latency = f"{level.latency_cycles:.0f}" if level.latency_cycles else "-"
        yield Entry(plain(f"{level.name:<14}{size:>11}{latency:>8}"))
    for name, facts in (
        ("Device", topology.facts),
        *((each.name, each.facts) for each in topology.levels),
    ):
        if facts:
            yield from _text(
                "; ".join(f"{key} {text}" for key, text in facts.items()),
                width,
                label=f"{name:<14}",
            )


OVERVIEW, GRAPH, LAUNCHES, EVERY, TOPOLOGY = (
    "Overview",
    "Memory graph",
    "Launches",
    "Every counter",
    "Topology",
)


def panels_of(measured: Measured) -> dict[str, Panel]:
    """Those that have something to show."""
    panels: dict[str, Panel] = {OVERVIEW: _overview, GRAPH: _graph}
    panels |= {each.title: partial(_table, each.title) for each in measured.tables}
    panels |= {
        "Profiler's rules": _rules,
        "Instruction mix": _code,
        LAUNCHES: _launches,
        EVERY: _every_counter,
    }
    panels[TOPOLOGY] = lambda measured, width: topology_entries(measured.topology, width)
    has_launches = {LAUNCHES, EVERY} if measured.launches else set()  # these two are slow to ask
    return {
        name: panel
        for name, panel in panels.items()
        if name in has_launches or any(panel(measured, 80))
    }


def search(measured: Measured, text: str, width: int) -> Iterator[Entry]:
    """Every metric whose name or meaning has all the words."""
    tables = [*measured.tables, *([measured.sheet.every_counter] if measured.sheet else [])]
    words = text.lower().split()
    for table in tables:
        found = [
            e for e in table.rows if all(word in f"{e.name} {e.meaning}".lower() for word in words)
        ]
        if found:
            yield Entry(plain(table.title, "dim"))
            yield from figure_entries(found, width)


def kernel_row(measured: Measured, total_ns: float, with_origin: bool) -> Row:
    kernel, launches, verdict = measured.kernel, measured.launches, measured.verdict
    name = [(kernel.name, ""), (f"  {kernel.input.rpartition('/')[2]}" * with_origin, "dim")]
    if launches is None:
        return Row(name, tail=[(" samples only" if kernel.samples else " not profiled", "dim")])
    time = launches.total_ns
    share = wording.percent(100 * time / total_ns) if time and total_ns else ""
    cells = f" {f'{len(launches):,}x':>6} {wording.duration(time):>8} {share:>5} "
    return Row(name, tail=[(cells, ""), (f"{(verdict and verdict.bound) or '-':<9}", "info")])
