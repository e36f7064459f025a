"""What the Counters tab and `gpulens counters` show of a kernel, panel by panel."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

from tui.engine.analysis import descriptions
from tui.engine.base.units import spelled_bytes
from tui.engine.base.words import counted
from tui.engine.counters import phrases
from tui.engine.counters.figures import Figure, Method, Table
from tui.engine.counters.filters import Timed
from tui.engine.counters.memory_graph import memory_graph
from tui.engine.counters.sheet import Sheet, sampled_stalls, stall_table
from tui.engine.counters.verdict import Verdict, verdict_of
from tui.engine.model import Analysis, Kernel
from tui.engine.model.launches import Launches
from tui.engine.model.topology import Topology
from tui.views.memory_graph import graph_rows
from tui.views.panel_rows import Entry, Panel, figure_entries, launch_entries, text_entries
from tui.views.spans import SEVERITY_MARKS, Row, plain

HOW_TO_PROFILE = (
    "To measure it, run `gpulens profile -- ./app`, or open a .ncu-rep or its CSV with O."
)
_TOP_STALLS = _TOP_ACCESSES = 4
OVERVIEW, LAUNCHES, EVERY, TOPOLOGY = "Overview", "Launches", "Every counter", "Topology"


@dataclass(frozen=True, eq=False)
class Measured:
    """A kernel, or several taken together, and whatever is known of them."""

    FIRST_PANEL = OVERVIEW

    kernel: Kernel
    launches: Launches | None
    method: Method
    analysis: Analysis | None = None
    topology: Topology | None = None
    kernels: Sequence[Kernel] = ()  # those whose launches these are, if several
    ranked: Sequence[Timed] = ()  # all that the filters keep
    top: int | None = None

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

    @property
    def every_counter(self) -> Table:
        return self.sheet.every_counter if self.sheet else Table("9.1", EVERY, [])

    def group_of(self, panel: str) -> str:
        return ""

    def launch_entries(self, series: int) -> Sequence[Entry]:
        several = self.kernels if self.kernels[1:] else ()
        names = {e.launches.dispatches[0].name: e.name for e in several if e.launches}
        named = partial(_name_in, names)
        return launch_entries(self.launches, series, named) if self.launches else ()

    def panels(self, series: int = 0, height: int = 0) -> dict[str, Panel]:
        """Those that have something to show. `series` chooses among a panel's forms."""
        panels: dict[str, Panel] = {
            OVERVIEW: partial(_overview, self),
            "Memory graph": partial(_graph, self),
            **{each.title: partial(_table, each) for each in self.tables},
            "Profiler's rules": partial(_rules, self),
            "Predicted accesses": partial(_predicted, self),
            "Instruction mix": partial(_code, self),
            LAUNCHES: lambda width: self.launch_entries(series),
            EVERY: lambda width: figure_entries(self.every_counter.rows, width),
            TOPOLOGY: partial(topology_entries, self.topology),
        }
        has_launches = {LAUNCHES, EVERY} if self.launches else set()  # these two are slow to ask
        return {
            name: each for name, each in panels.items() if name in has_launches or any(each(80))
        }


def _name_in(names: Mapping[str, str], recorded: str) -> str:
    return names.get(recorded, "")


def _overview(measured: Measured, width: int) -> Iterator[Entry]:
    sheet = measured.sheet
    if measured.verdict:
        yield from text_entries(str(measured.verdict), width, "strong")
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
        yield from text_entries(measured.launches.profile.caveat, width, "warning")
    if not sheet:
        junk = next(
            (each.reason for each in measured.kernel.metrics.values() if each.is_junk), None
        )
        yield from text_entries(
            f"Its counters are unknown: {junk}." if junk else "No counters are open for it.",
            width,
            "warning",
        )
        yield from text_entries(HOW_TO_PROFILE.replace("`", ""), width)
        yield from islice(_predicted(measured, width), 1 + _TOP_ACCESSES)
    if not (measured.verdict and measured.verdict.bound):
        yield from _code(measured, width)


def _predicted(measured: Measured, width: int) -> Iterator[Entry]:
    """The least efficient access of each line and kind."""
    analysis = measured.analysis
    if not (analysis and analysis.listing):
        return
    at = {each.offset: each for each in analysis.listing.instructions}
    figures: dict[str, Figure] = {}
    for access in sorted(analysis.accesses, key=lambda each: -each.predicted_excess):
        if excess := access.predicted_excess:
            instruction = at[access.offset]
            place = instruction.locations[0] if instruction.locations else f"{access.offset:04x}"
            name, meaning = (
                f"{place} {instruction.operation.opcode}",
                descriptions.prediction(access),
            )
            figures.setdefault(name, Figure(name, "%", 100 / excess, peak=100, meaning=meaning))
    if figures:
        yield Entry(plain("Efficiency of memory requests, predicted from the code", "dim"))
        yield from figure_entries(list(figures.values()), width)


def _code(measured: Measured, width: int) -> Iterator[Entry]:
    analysis, executed = measured.analysis, measured.kernel.executed
    if not (analysis and analysis.listing and analysis.listing.instructions):
        return
    yield from text_entries(
        ", ".join(descriptions.resource_facts(measured.kernel, analysis)), width
    )
    mix: Counter[str] = Counter()
    for each in analysis.listing.instructions:
        mix[each.operation.unit] += (
            (executed[each.offset].warps if each.offset in executed else 0) if executed else 1
        )
    basis = "as executed" if executed else "in the code, each counted once"
    yield Entry(plain(f"Instructions {basis}", "dim"))
    figures = [
        Figure(
            descriptions.UNITS.get(unit, unit),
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
            yield from text_entries(
                f"Sizes and latencies are MT4G's, of {topology.name}{doubt}.",
                width,
                "warning" if doubt else "dim",
            )


def _table(table: Table, width: int) -> Iterable[Entry]:
    return () if table.is_empty else figure_entries(table.rows, width)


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
        yield from text_entries(" ".join(rule.text.split()), width, label="  ")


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
            yield from text_entries(
                "; ".join(f"{key} {text}" for key, text in facts.items()),
                width,
                label=f"{name:<14}",
            )


def search(measured: Measured, text: str, width: int) -> Iterator[Entry]:
    """Every metric whose name or meaning has all the words."""
    words = text.lower().split()
    for table in (*measured.tables, measured.every_counter):
        found = [
            e for e in table.rows if all(word in f"{e.name} {e.meaning}".lower() for word in words)
        ]
        if found:
            yield Entry(plain(f"{table.id} {table.title}", "dim"))
            yield from figure_entries(found, width)


def kernel_row(measured: Measured, total_ns: float, with_origin: bool) -> Row:
    kernel, launches, verdict = measured.kernel, measured.launches, measured.verdict
    name = [(kernel.name, ""), (f"  {kernel.input.rpartition('/')[2]}" * with_origin, "dim")]
    if launches is None:
        return Row(name, tail=[(" samples only" if kernel.samples else " not profiled", "dim")])
    time = launches.total_ns
    share = phrases.percent(100 * time / total_ns) if time and total_ns else ""
    cells = f" {f'{len(launches):,}x':>6} {phrases.duration(time):>8} {share:>5} "
    return Row(name, tail=[(cells, ""), (f"{(verdict and verdict.bound) or '-':<9}", "info")])
