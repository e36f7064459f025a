"""A kernel's panels, for the Counters tab and `gpulens counters`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

from tui.engine.analysis import descriptions
from tui.engine.base.units import percent, spelled_bytes
from tui.engine.base.words import counted
from tui.engine.counters import phrases
from tui.engine.counters.counter_sheet import CounterSheet
from tui.engine.counters.figures import Figure, Method, Table, Verdict
from tui.engine.counters.filters import Timed
from tui.engine.counters.memory_graph import MemoryGraph, memory_graph
from tui.engine.counters.nvidia_sheet import (
    SPEED_OF_LIGHT,
    counter_table,
    sampled_stalls,
    stall_table,
)
from tui.engine.counters.vendors import sheet_of
from tui.engine.model import Analysis, Kernel
from tui.engine.model.launches import Launches
from tui.engine.model.topology import Topology
from tui.views.memory_graph import graph_rows
from tui.views.panel_rows import (
    Entry,
    Panel,
    PanelKey,
    figure_entries,
    launch_entries,
    text_entries,
)
from tui.views.spans import SEVERITY_MARKS, Row, plain

if TYPE_CHECKING:
    from tui.views.amd_roofline import WorkloadRoofline

_HOW_TO_PROFILE = (
    "To measure it, run gpulens profile -- ./app, or open a .ncu-rep or its CSV with O."
)
_HOW_TO_PROFILE_ON_AMD = (
    "To measure it, run rocprof-compute profile -n NAME -- ./app, and open the workload with O."
)
_TOP_STALLS = _TOP_ACCESSES = 4
_OVERVIEW_KEYS = ("compute", "memory", "l1", "l2", "dram", "occupancy", "theoretical")
TOPOLOGY_TITLE = "Topology"


@dataclass(frozen=True, eq=False)
class Measured:
    """A kernel, or several taken together, and whatever is known of them."""

    FIRST_PANEL: ClassVar[str] = PanelKey.OVERVIEW
    IS_PRINTED_PER_KERNEL: ClassVar[bool] = True  # or else once, for all the kernels together

    kernel: Kernel
    launches: Launches | None
    method: Method
    analysis: Analysis | None = None
    topology: Topology | None = None
    kernels: Sequence[Kernel] = ()  # those whose launches these are, if several
    ranked: Sequence[Timed] = ()  # all that the filters keep
    top: int | None = None

    @cached_property
    def sheet(self) -> CounterSheet | None:
        return sheet_of(self.launches, self.method, self.kernel.samples) if self.launches else None

    @cached_property
    def stalls(self) -> dict[str, float]:
        return self.sheet.stalls if self.sheet else sampled_stalls(self.kernel.samples)

    @property
    def verdict(self) -> Verdict | None:
        return self.sheet.verdict if self.sheet else None

    @property
    def tables(self) -> list[Table]:
        return self.sheet.tables if self.sheet else [stall_table(self.stalls)]

    @property
    def every_counter(self) -> Table:
        return self.sheet.every_counter if self.sheet else counter_table([])

    @cached_property
    def searched_tables(self) -> list[Table]:
        return [*self.tables, self.every_counter]

    @cached_property
    def graph(self) -> MemoryGraph | None:
        return memory_graph(self.sheet) if self.sheet else None

    @cached_property
    def roofline(self) -> "WorkloadRoofline | None":
        """The roofline of all the ranked kernels, where the panels include one."""
        return None

    def panels(self, series: int = 0, height: int = 0) -> list[Panel]:
        """List the panels that have something to show. `series` chooses among a panel's forms."""
        # The overview repeats the speed of light, and has the mix where there is no verdict.
        has_verdict = bool(self.verdict and self.verdict.bound)
        panels = [
            Panel(PanelKey.OVERVIEW, "Overview", partial(_overview, self)),
            Panel(PanelKey.MEMORY_GRAPH, "Memory graph", partial(_graph, self)),
            *(
                Panel(table.id, table.title, partial(_table, table), table.id != SPEED_OF_LIGHT)
                for table in self.tables
            ),
            Panel(PanelKey.RULES, "Profiler's rules", partial(_rules, self)),
            Panel(PanelKey.PREDICTED, "Predicted accesses", partial(_predicted, self)),
            Panel(PanelKey.INSTRUCTION_MIX, "Instruction mix", partial(_code, self), has_verdict),
        ]
        panels = [panel for panel in panels if any(panel.entries(80))]
        if self.launches:
            launches = partial(self._launch_entries, series)
            panels.append(Panel(PanelKey.LAUNCHES, "Launches", launches, is_printed=False))
            panels.append(self._counter_panel(is_printed=False))
        if self.topology:
            entries = partial(topology_entries, self.topology)
            panels.append(Panel(PanelKey.TOPOLOGY, TOPOLOGY_TITLE, entries, is_printed=False))
        return panels

    def _launch_entries(self, series: int, width: int) -> Sequence[Entry]:
        names = self._names_of_launches()
        return launch_entries(self.launches, series, names) if self.launches else ()

    def _names_of_launches(self) -> dict[str, str]:
        several = self.kernels if self.kernels[1:] else ()
        return {
            kernel.launches.dispatches[0].name: kernel.label
            for kernel in several
            if kernel.launches
        }

    def _counter_panel(self, is_printed: bool) -> Panel:
        def entries(width: int) -> Iterator[Entry]:
            return figure_entries(self.every_counter.rows, width)

        return Panel(PanelKey.EVERY_COUNTER, "Every counter", entries, is_printed)


def _verdict(verdict: Verdict, width: int) -> Iterator[Entry]:
    yield from text_entries(str(verdict), width, "strong")
    if verdict.advice:
        yield from text_entries(verdict.advice, width, label="Try: ")


def _overview(measured: Measured, width: int) -> Iterator[Entry]:
    sheet = measured.sheet
    if measured.verdict:
        yield from _verdict(measured.verdict, width)
    figures = [*map(sheet.figure, _OVERVIEW_KEYS)] if sheet else []
    stalls = stall_table(measured.stalls).rows[:_TOP_STALLS]
    figures += [stall._replace(name=f"Stall: {stall.name}") for stall in stalls]
    yield from figure_entries([figure for figure in figures if figure.value is not None], width)
    if measured.launches and measured.launches.profile.caveat:
        yield from text_entries(measured.launches.profile.caveat, width, "warning")
    if not sheet:
        metrics = measured.kernel.metrics.values()
        junk = next((metric.reason for metric in metrics if metric.is_junk), None)
        yield from text_entries(
            f"Its counters are unknown: {junk}." if junk else "No profile is open for this kernel.",
            width,
            "warning",
        )
        is_amd = measured.kernel.vendor == "amd"
        yield from text_entries(_HOW_TO_PROFILE_ON_AMD if is_amd else _HOW_TO_PROFILE, width)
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
            figure = Figure(
                f"{access.offset:04x}", name, "%", 100 / excess, peak=100, meaning=meaning
            )
            figures.setdefault(name, figure)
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
            unit,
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
    if measured.launches and (graph := measured.graph) and not graph.is_empty:
        yield from map(Entry, graph_rows(graph, measured.topology))
        topology, device = measured.topology, measured.launches.device
        if topology:
            doubt = (
                f", though the profile is of {device}"
                if device and not topology.is_of(device)
                else ""
            )
            yield from text_entries(
                f"Sizes and latencies are from MT4G on {topology.name}{doubt}.",
                width,
                "warning" if doubt else "dim",
            )


def _table(table: Table, width: int) -> Iterable[Entry]:
    return () if table.is_empty else figure_entries(table.rows, width)


def _rules(measured: Measured, width: int) -> Iterator[Entry]:
    rules = measured.launches.rules if measured.launches else ()
    for rule in sorted(rules, key=lambda each: (each.severity != "warning", -(each.speedup or 0))):
        gain = f", estimated speedup {rule.speedup:.0f}%" if rule.speedup else ""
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
            f"{'≥' if level.is_at_least else ''}{spelled_bytes(level.size_bytes)}"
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
    for table in measured.searched_tables:
        found = [
            row
            for row in table.rows
            if all(word in f"{row.name} {row.meaning}".lower() for word in words)
        ]
        if found:
            yield Entry(plain(f"{table.id} {table.title}", "dim"))
            yield from figure_entries(found, width)


def kernel_row(measured: Measured, total_ns: float, with_origin: bool) -> Row:
    kernel, launches, verdict = measured.kernel, measured.launches, measured.verdict
    name = [
        (kernel.label, ""),
        (f"  {kernel.input.rpartition('/')[2]}" if with_origin else "", "dim"),
    ]
    if launches is None:
        return Row(name, tail=[(" samples only" if kernel.samples else " not profiled", "dim")])
    time = launches.total_ns
    share = percent(time / total_ns) if time and total_ns else ""
    cells = f" {f'{len(launches):,}x':>6} {phrases.duration(time):>8} {share:>5} "
    return Row(name, tail=[(cells, ""), (f"{(verdict and verdict.bound) or '-':<9}", "info")])
