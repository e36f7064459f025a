"""The charts and tables that the tab can show, and the pane that shows one of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from textual.binding import Binding

from tui.engine.base.units import percent
from tui.engine.model.roofline import Mix, Roofline
from tui.engine.roofline import cluster, diagrams, phrases
from tui.engine.roofline.diagrams import Diagram
from tui.engine.roofline.gables import Model
from tui.engine.roofline.placement import Placed
from tui.views.diagram import diagram_rows, stops_of
from tui.views.spans import Row, bar, plain, wrapped
from tui.widgets.line_list import LineList


@dataclass(frozen=True)
class Subject:
    results: Sequence[Roofline]  # the first is the one shown, and others are overlaid
    opened: Sequence[Roofline]
    placed: Sequence[Placed]
    model: Model | None
    mix: Mix | None


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Row]
    remarks: Sequence[str] = ()  # under it, wrapped


Page = Diagram | Table


def _table_rows(lines: Sequence[str]) -> list[Row]:
    return [plain(line, "" if number else "dim") for number, line in enumerate(lines)]


def _roofs(subject: Subject) -> Iterator[Table]:
    for result in subject.results:
        if result.ceilings:
            rows = _table_rows(phrases.ceiling_table(result))
            yield Table("Roofs", rows, [phrases.about_ridges(result), phrases.heading(result)])


def _splits(subject: Subject) -> Iterator[Table]:
    if subject.mix and subject.mix.splits:
        rows = _table_rows(phrases.mix_table(subject.mix))
        yield Table("The mixer's splits", rows, [phrases.mix_verdict(subject.mix)])


def _nodes(subject: Subject) -> Iterator[Table]:
    spreads = cluster.spreads(subject.opened)
    if spreads:
        yield Table(
            "Nodes",
            _table_rows(phrases.node_table(spreads)),
            [*phrases.node_verdicts(subject.opened)],
        )
    for spread in spreads:
        highest, width = max(spread.values.values()), max(map(len, spread.values))
        rows = [
            Row(
                [
                    (f"{node:<{width}} {percent(value / spread.median):>5} ", ""),
                    (bar(value / highest, 16), role),
                    (" slow" if node in spread.slow else "", role),
                ]
            )
            for node, value in spread.values.items()
            for role in ["warning" if node in spread.slow else "info"]
        ]
        yield Table(f"Nodes, {spread.name}", rows, [f"Shares of the median of {spread.device}."])


def _of_first(pages: Callable[[Roofline], Iterable[Page]]) -> Callable[[Subject], Iterable[Page]]:
    return lambda subject: pages(subject.results[0]) if subject.results else ()


ROOFLINE, ROOFS, BANDWIDTH, OFFLOAD, SPLITS, SCALED, NODES = (
    "roofline", "roofs", "bandwidth", "offload", "splits", "scaled", "nodes",
)  # fmt: skip
# Each gives its pages, which `s` steps through. One with no pages is passed over.
VIEWS: dict[str, Callable[[Subject], Iterable[Page]]] = {
    ROOFLINE: lambda subject: diagrams.rooflines(subject.results, subject.placed),
    ROOFS: _roofs,
    BANDWIDTH: lambda subject: diagrams.bandwidths(subject.results) if subject.results else (),
    "throughput": _of_first(diagrams.throughputs),
    "trials": _of_first(diagrams.trial_times),
    "scaling": _of_first(diagrams.scaling),
    OFFLOAD: lambda s: diagrams.offloading(s.model, s.mix) if s.model else (),
    SCALED: lambda s: diagrams.scaled_rooflines(s.model) if s.model else (),
    SPLITS: _splits,
    NODES: _nodes,
}


class View(LineList):
    BINDINGS = [
        Binding("right,l", "along(1)", show=False),
        Binding("left,h", "along(-1)", show=False),
    ]
    has_cursor = False

    def __init__(self, id: str, wanted: str, notice: str = "") -> None:
        super().__init__(id=id)
        self.wanted, self.number = wanted, 0  # of the page
        self.page: Page | None = None
        self._subject = Subject((), (), (), None, None)
        self._empty_notice = notice
        self._at: int | None = None
        self._shown: object = None

    def has_pages(self, subject: Subject) -> bool:
        return any(VIEWS[self.wanted](subject))

    def turn_to(self, name: str) -> None:
        if name != self.wanted:
            self.wanted, self.number, self._at = name, 0, None
            self.action_shift(-99)
            self.scroll_to(y=0, animate=False, immediate=True)

    def turn(self, step: int) -> None:
        names = [
            name
            for name, pages in VIEWS.items()
            if name == self.wanted or any(pages(self._subject))
        ]
        self.turn_to(names[(names.index(self.wanted) + step) % len(names)])

    def drop_cursor(self) -> bool:
        had_one, self._at = self._at is not None, None
        return had_one

    def action_along(self, steps: int) -> None:
        if not isinstance(self.page, Diagram):
            self.action_shift(steps)
            return
        last = len(stops_of(self.page)) - 1
        self._at = min(
            max((last // 2 - (steps > 0) if self._at is None else self._at) + steps, 0), last
        )
        self.when_moved(self)

    def on_resize(self) -> None:
        self.update(self._subject)

    def update(self, subject: Subject) -> None:
        self._subject = subject
        if not self.display:
            return
        pages = list(VIEWS[self.wanted](subject))
        page = self.page = pages[self.number % len(pages)] if pages else None
        turns = f" · s: {self.number % len(pages) + 1}/{len(pages)}" if len(pages) > 1 else ""
        self.set_title(f"{page.title}{turns}" if page else self.wanted.capitalize())
        if self._shown != (state := (page, self.size, self._at)):
            self._shown, rows = state, self._rows(page)
            self.show(
                len(rows),
                rows.__getitem__,
                self._empty_notice
                if not subject.results
                else f"No {self.wanted} data in this result. Press v for another view.",
            )

    def _rows(self, page: Page | None) -> list[Row]:
        width, height = self.size.width - 1, self.size.height
        if isinstance(page, Table):
            remarks = (row for text in page.remarks for row in wrapped(plain(text), width - 1))
            return [*page.rows, Row(), *remarks]
        if page is None:
            return []
        stops = stops_of(page)
        cursor = None if self._at is None else stops[min(self._at, len(stops) - 1)]
        return diagram_rows(page, width, height, cursor)
