"""What the Counters tab and `gpulens counters` show of an AMD workload, in Omniperf's groups."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from tui.engine.base.words import counted
from tui.engine.counters import phrases
from tui.engine.counters.amd.doubts import Trusted
from tui.engine.counters.amd.limits import limit_of
from tui.engine.counters.amd.sheet import WorkloadSheet
from tui.engine.counters.figures import Figure, Table
from tui.engine.counters.filters import Timed
from tui.engine.counters.verdict import Verdict
from tui.engine.readers.amd_system import FACTS
from tui.views.amd_memory_chart import chart_rows
from tui.views.amd_roofline import WorkloadRoofline
from tui.views.counter_panels import EVERY, Measured
from tui.views.heat_map import heat_map_entries
from tui.views.panel_rows import Entry, Listed, Panel, figure_entries, launch_entries, text_entries
from tui.views.spans import Row, bar, plain

ROOFLINE, TOP_STAT, SYSTEM = "Roofline", "Top Stat", "System Info"
SPEED, CHART, DISPATCHES, OWN = (
    "System Speed-of-Light",
    "Memory Chart",
    "Dispatches",
    "Your metrics",
)
# The panel of the tables whose ids start with each number.
_OF_TABLES = {
    "2": SPEED,
    "3": CHART,
    "5": "Command Processor",
    "6": "Shader Processor Input",
    "7": "Wavefront",
    "10": "Instruction Mix",
    "11": "Compute Pipeline",
    "12": "LDS",
    "13": "Instruction Cache",
    "14": "Scalar L1",
    "15": "TA/TD",
    "16": "Vector L1",
    "17": "L2",
    "18": "L2 per channel",
}
_GROUPS = {ROOFLINE: "Overview", _OF_TABLES["5"]: "Compute", "LDS": "Cache", DISPATCHES: "More"}
# Bars are shares of the sum of a table's rows, or of these where the others are their parts.
_MIXES = {"10.1": "", "10.2": "", "10.3": " Instr", "10.4": ""}


class MeasuredWorkload(Measured):
    FIRST_PANEL = SPEED

    @cached_property
    def sheet(self) -> None:
        """NVIDIA's."""

    @cached_property
    def own(self) -> WorkloadSheet:
        assert self.launches
        return WorkloadSheet.of(self.launches, self.method)

    @cached_property
    def trusted(self) -> Trusted:
        """Judged on totals, whichever way the figures are shown."""
        assert self.launches
        is_total = self.method.aggregate == "total"
        return Trusted(self.own if is_total else WorkloadSheet.of(self.launches))

    @cached_property
    def verdict(self) -> Verdict:
        return limit_of(self.trusted).verdict

    @cached_property
    def peers(self) -> list[Timed]:
        """The kernels of this workload that the filters keep."""
        return [each for each in self.ranked if each.launches.workload is self.own.workload]

    @cached_property
    def roofline(self) -> WorkloadRoofline:
        return WorkloadRoofline(self.peers, set(self.kernels or [self.kernel]), self.top)

    def table(self, number: str, in_detail: bool = True) -> Table:
        def judged(figure: Figure) -> Figure:
            is_judged = figure.value is not None and self.trusted.doubts
            doubt = self.trusted.doubt_on(figure.formula) if is_judged else None
            return figure._replace(doubt=doubt.message) if doubt else figure

        table = self.own.table(number, in_detail)
        return table._replace(rows=[*map(judged, table.rows)])

    @cached_property
    def tables(self) -> list[Table]:
        return [
            self.table(each, not each.startswith("18.")) for each in self.own.catalogue.sections
        ]

    @cached_property
    def every_counter(self) -> Table:
        return self.own.counters()

    def group_of(self, panel: str) -> str:
        return _GROUPS.get(panel, "")

    def launch_entries(self, series: int) -> Sequence[Entry]:
        assert self.launches
        names = {each.symbol: each.name for each in self.kernels or [self.kernel]}
        return launch_entries(self.launches, series, names.__getitem__)

    def panels(self, series: int = 0, height: int = 0) -> dict[str, Panel]:
        catalogue = self.own.catalogue
        numbers: dict[str, list[str]] = {}
        for number in catalogue.sections:
            name = _OF_TABLES.get(number.partition(".")[0], OWN) if catalogue.is_known else OWN
            numbers.setdefault(name, []).append(number)
        tables = {name: partial(self._tables, name, some) for name, some in numbers.items()}
        return {
            **(
                {ROOFLINE: partial(self.roofline.entries, series, height)}
                if catalogue.is_known
                else {}
            ),
            TOP_STAT: self._top_stat,
            SYSTEM: self._system,
            **{name: each for name, each in tables.items() if name != OWN},
            DISPATCHES: lambda width: self.launch_entries(series),
            **{name: each for name, each in tables.items() if name == OWN},
            EVERY: lambda width: figure_entries(self.every_counter.rows, width),
        }

    def _cautions(self, width: int) -> Iterator[Entry]:
        for doubt in self.trusted.doubts:
            yield from text_entries(f"{doubt.message} {doubt.advice}", width, "warning", "? ")
        if self.launches and self.launches.profile.caveat:
            yield from text_entries(self.launches.profile.caveat, width, "warning")

    def _tables(self, name: str, numbers: Sequence[str], width: int) -> Iterator[Entry]:
        if name == SPEED:
            yield from text_entries(str(self.verdict), width, "strong")
            yield from self._cautions(width)
        for number in numbers:
            table = self.table(number, in_detail=not number.startswith("18."))
            if number == "3.1":
                yield from map(Entry, chart_rows(table, self.own.per))
            if not (is_by_channel := any(each.channels for each in table.rows)):
                yield Entry(plain(f"{table.id} {table.title}", "dim"))
            elif number == "18.2":
                yield Entry(plain("18.2 to 18.12 Each channel", "dim"))
            if is_by_channel:
                yield from (e for figure in table.rows for e in heat_map_entries(figure, width))
            else:
                ending = _MIXES.get(number)
                parts = (e for e in table.rows if ending is not None and e.name.endswith(ending))
                whole = sum(each.value or 0 for each in parts)
                yield from figure_entries(table.rows, width, whole)

    def _top_stat(self, width: int) -> Sequence[Entry]:
        peers, chosen = self.peers, set(self.kernels or [self.kernel])
        shown = peers[: self.top]
        total_ns = sum(each.launches.total_ns or 0 for each in peers)

        def entry(row: int) -> Entry:
            kernel, launches = shown[row]
            times = (launches.total_ns, launches.mean_ns, launches.median_ns)
            share = times[0] / total_ns if times[0] else None
            cells = "".join(f"{phrases.duration(each):>9}" for each in times)
            body = [
                (f"{row + 1:>4}{len(launches):>7,}{cells}", ""),
                (f"{phrases.percent(share and 100 * share):>6} ", "strong"),
                (bar(share or 0, 6 if width < 100 else 16), "info"),
                (f" {kernel.name}", "strong" if kernel in chosen else ""),
            ]
            return Entry(Row(body), f"{kernel.signature}. Enter selects it.", kernel)

        rest = f" ({counted(len(peers) - len(shown), 'more', 'more')})" * (shown != peers)
        names = f"{'':>4}{'Count':>7}{'Sum':>9}{'Mean':>9}{'Median':>9}{'Share':>6} "
        heading = Entry(plain(f"{names}{'':{6 if width < 100 else 16}} Kernel{rest}", "dim"))
        cautions = () if self.own.catalogue.is_known else self._cautions(width)
        return Listed([*cautions, heading], len(shown), entry)

    def _system(self, width: int) -> Iterator[Entry]:
        for name, fact in self.own.workload.system.items():
            if fact.text or name in FACTS:
                origin = f" ({fact.origin})" if fact.origin else ""
                body = [(f"{name:<22} ", ""), (fact.text or "-", "strong"), (origin, "warning")]
                about = (
                    f"{FACTS[name]} Enter gives it another value." if name in FACTS else fact.text
                )
                yield Entry(Row(body), about, name if name in FACTS else None)
