"""An AMD workload's panels, in Omniperf's groups, for the Counters tab and the command."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from tui.engine.base.units import percent
from tui.engine.base.words import counted
from tui.engine.counters import phrases
from tui.engine.counters.figures import Table
from tui.engine.counters.filters import Timed
from tui.engine.model.workload import Workload
from tui.engine.readers.amd_system import FACTS
from tui.views.amd_memory_chart import chart_rows
from tui.views.amd_roofline import WorkloadRoofline
from tui.views.counter_panels import Measured
from tui.views.heat_map import heat_map_entries
from tui.views.panel_rows import Entry, Listed, Panel, PanelKey, figure_entries, text_entries
from tui.views.spans import Row, bar, plain

_SPEED_OF_LIGHT, _CHART_TABLE, _FIRST_BY_CHANNEL = "2", "3.1", "18.2"
# A panel holds the tables whose ids start with one number, which is its key.
_TITLES = {
    _SPEED_OF_LIGHT: "System Speed-of-Light",
    "3": "Memory Chart",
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
_GROUPS = {"5": "Compute", "12": "Cache"}  # of the menu, by the panel that starts each
# Bars are shares of the sum of a table's rows. Where some rows are parts of others, only the
# rows with these keys add up.
_MIXES = {"10.1": (), "10.2": (), "10.3": ("Global/Generic Instr", "Spill/Stack Instr"), "10.4": ()}


class MeasuredWorkload(Measured):
    FIRST_PANEL = _SPEED_OF_LIGHT
    IS_PRINTED_PER_KERNEL = False

    @property
    def _workload(self) -> Workload:
        assert self.launches and self.launches.workload
        return self.launches.workload

    @cached_property
    def _peers(self) -> list[Timed]:
        """The kernels of this workload that the filters keep."""
        return [timed for timed in self.ranked if timed.launches.workload is self._workload]

    @cached_property
    def graph(self) -> None:
        """The Memory Chart takes its place."""

    @cached_property
    def roofline(self) -> WorkloadRoofline:
        return WorkloadRoofline(self._peers, set(self.kernels or [self.kernel]), self.top)

    @cached_property
    def searched_tables(self) -> list[Table]:
        return [*map(self._table, self._workload.catalogue.sections), self.every_counter]

    def _table(self, table_id: str) -> Table:
        """Leave out how each channel varies over the dispatches, which is too slow for a panel."""
        assert self.sheet
        return self.sheet.table(table_id, in_detail=not table_id.startswith("18."))

    def _names_of_launches(self) -> dict[str, str]:
        return {kernel.symbol: kernel.label for kernel in self.kernels or [self.kernel]}

    def panels(self, series: int = 0, height: int = 0) -> list[Panel]:
        is_known, ids = self._workload.catalogue.is_known, dict[str, list[str]]()
        for table_id in self._workload.catalogue.sections:
            number = table_id.partition(".")[0]
            key = number if is_known and number in _TITLES else PanelKey.USER_METRICS
            ids.setdefault(key, []).append(table_id)
        user_ids = ids.pop(PanelKey.USER_METRICS, None)
        panels = []
        if is_known:
            roofline = partial(self.roofline.entries, series, height)
            panels.append(Panel(PanelKey.ROOFLINE, "Roofline", roofline, group="Overview"))
        panels.append(Panel(PanelKey.TOP_KERNELS, "Top Stat", self._top_stat))
        panels.append(Panel(PanelKey.SYSTEM, "System Info", self._system))
        panels += (
            Panel(key, _TITLES[key], partial(self._tables, key, some), group=_GROUPS.get(key, ""))
            for key, some in ids.items()
        )
        launches = partial(self._launch_entries, series)
        panels.append(Panel(PanelKey.LAUNCHES, "Dispatches", launches, False, "More"))
        if user_ids:
            entries = partial(self._tables, PanelKey.USER_METRICS, user_ids)
            panels.append(Panel(PanelKey.USER_METRICS, "Your metrics", entries))
        # For an unknown architecture, the raw counters are all there is.
        return [*panels, self._counter_panel(is_printed=not is_known)]

    def _cautions(self, width: int) -> Iterator[Entry]:
        for doubt in self.sheet.doubts if self.sheet else ():
            yield from text_entries(f"{doubt.message} {doubt.advice}", width, "warning", "? ")
        if self.launches and self.launches.profile.caveat:
            yield from text_entries(self.launches.profile.caveat, width, "warning")

    def _tables(self, key: str, table_ids: Sequence[str], width: int) -> Iterator[Entry]:
        if key == _SPEED_OF_LIGHT:
            yield from text_entries(str(self.verdict), width, "strong")
            yield from self._cautions(width)
        for table in map(self._table, table_ids):
            if table.id == _CHART_TABLE and self.sheet:
                yield from map(Entry, chart_rows(table, self.sheet.per))
            if any(row.channels for row in table.rows):
                if table.id == _FIRST_BY_CHANNEL:
                    yield Entry(plain("18.2 to 18.12 Each channel", "dim"))
                yield from (entry for row in table.rows for entry in heat_map_entries(row, width))
            else:
                yield Entry(plain(f"{table.id} {table.title}", "dim"))
                yield from figure_entries(table.rows, width, _sum_of_mix(table))

    def _top_stat(self, width: int) -> Sequence[Entry]:
        peers, chosen = self._peers, set(self.kernels or [self.kernel])
        shown = peers[: self.top]
        total_ns = sum(each.launches.total_ns or 0 for each in peers)

        def entry(row: int) -> Entry:
            kernel, launches = shown[row]
            times = (launches.total_ns, launches.mean_ns, launches.median_ns)
            share = times[0] / total_ns if times[0] else None
            cells = "".join(f"{phrases.duration(each):>9}" for each in times)
            body = [
                (f"{row + 1:>4}{len(launches):>7,}{cells}", ""),
                (f"{percent(share):>6} ", "strong"),
                (bar(share or 0, 6 if width < 100 else 16), "info"),
                (f" {kernel.label}", "strong" if kernel in chosen else ""),
            ]
            return Entry(Row(body), f"{kernel.signature}. Enter selects it.", kernel)

        rest = f" ({counted(len(peers) - len(shown), 'more', 'more')})" if shown != peers else ""
        names = f"{'':>4}{'Count':>7}{'Sum':>9}{'Mean':>9}{'Median':>9}{'Share':>6} "
        heading = Entry(plain(f"{names}{'':{6 if width < 100 else 16}} Kernel{rest}", "dim"))
        cautions = () if self._workload.catalogue.is_known else self._cautions(width)
        return Listed([*cautions, heading], len(shown), entry)

    def _system(self, width: int) -> Iterator[Entry]:
        for name, fact in self._workload.system.items():
            if fact.text or name in FACTS:
                origin = f" ({fact.origin})" if fact.origin else ""
                body = [(f"{name:<22} ", ""), (fact.text or "-", "strong"), (origin, "warning")]
                about = f"{FACTS[name]} Enter overrides it." if name in FACTS else fact.text
                yield Entry(Row(body), about, name if name in FACTS else None)


def _sum_of_mix(table: Table) -> float | None:
    if (keys := _MIXES.get(table.id)) is None:
        return None
    return sum(row.value or 0 for row in table.rows if not keys or row.id in keys)
