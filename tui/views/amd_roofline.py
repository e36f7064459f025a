"""The Roofline panel of an AMD workload: a chart for one precision, and its points by name."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase

from tui.engine.base.errors import InputError
from tui.engine.base.outputs import Outputs
from tui.engine.base.units import brief, percent
from tui.engine.counters.amd import on_roofline as roofs
from tui.engine.counters.amd.on_roofline import HBM, LEVELS, Point
from tui.engine.counters.amd.sheet import AmdSheet
from tui.engine.counters.filters import Timed
from tui.engine.model import Kernel
from tui.engine.model.launches import Launches
from tui.engine.model.roofline import Roofline
from tui.engine.roofline.diagrams import Diagram, rooflines
from tui.engine.roofline.placement import roof_of
from tui.views.panel_rows import Entry, text_entries
from tui.views.spans import Row, plain

ENDINGS = {
    ".csv": "every kernel's points",
    ".svg": "the chart",
    ".png": "the chart",
    ".pdf": "the chart",
}
_ABOUT = (
    "Arithmetic intensity: operations of this precision per byte moved at each level. L2's can be "
    "below HBM's, as L2 hits never reach HBM. Enter selects the kernel."
)


@dataclass(frozen=True, eq=False)
class WorkloadRoofline:
    ranked: Sequence[Timed]
    chosen: Collection[Kernel]  # always drawn, and marked
    top: int | None

    @cached_property
    def _sheet(self) -> AmdSheet:
        return AmdSheet(Launches.joined(each.launches for each in self.ranked))

    @cached_property
    def precisions(self) -> list[str]:
        """The precisions in use, with the chosen kernel's first."""
        own = next((each for each in self.ranked if each.kernel in self.chosen), self.ranked[0])
        first = roofs.precisions_of(AmdSheet(own.launches))[:1] if len(self.chosen) == 1 else []
        return list(dict.fromkeys([*first, *roofs.precisions_of(self._sheet)]))

    def points(self, precision: str) -> dict[str, Point]:
        """Return the points by the letter that marks each."""
        most = min(self.top or roofs.USUAL_POINTS, len(ascii_uppercase) - 1)
        found = {each.rank: each for each in roofs.points_of(self.ranked, precision, most)}
        for rank, each in enumerate(self.ranked, 1) if len(self.chosen) == 1 else ():
            if each.kernel in self.chosen and (point := roofs.point_of(rank, each, precision)):
                found[rank] = point
        return dict(zip(ascii_uppercase, found.values(), strict=False))

    def records(self, most: int | None) -> list[dict[str, object]]:
        """List the points of the `most` longest kernels, or of all."""
        return [
            {
                "kernel": each.kernel.name,
                "rank": each.rank,
                "precision": precision,
                "pipe": "matrix" if each.is_matrix else "vector",
                "gops": each.gflops,
                **{
                    f"intensity_{level.lower()}": at.intensity
                    if (at := each.placed.get(level))
                    else None
                    for level in LEVELS
                },
            }
            for precision in self.precisions
            for each in roofs.points_of(self.ranked, precision, most or len(self.ranked))
        ]

    def ceilings(self, precisions: Sequence[str]) -> Roofline:
        return roofs.roofs_of(self._sheet, precisions)

    def _precision(self, series: int) -> str:
        return self.precisions[series % len(self.precisions)] if self.precisions else "fp32"

    def _diagram(self, precision: str, points: Mapping[str, Point]) -> Diagram | None:
        # Where points fall together, the last one drawn shows: the chosen, or else the longest.
        drawn = sorted(points.items(), key=lambda e: (e[1].kernel in self.chosen, -e[1].rank))
        placed = [replace(e.placed[HBM], name=letter) for letter, e in drawn if HBM in e.placed]
        diagram = next(rooflines([self.ceilings([precision])], placed), None)
        series = [each for each in diagram.series if each.style != "ridge"] if diagram else []
        return diagram and replace(diagram, series=series)

    def write(self, series: int, path: Path, outputs: Outputs) -> None:
        from tui.engine.roofline.export import as_csv, export

        precision = self._precision(series)
        points = self.points(precision)
        if path.suffix.lower() not in ENDINGS:
            raise InputError(f"{path} does not end in {', '.join(ENDINGS)}.")
        if path.suffix.lower() == ".csv":
            if not (records := self.records(None)):
                raise InputError(f"No kernel has a point: {roofs.why_unplaced(self._sheet)}.")
            outputs.write(path, as_csv(records))
        else:
            diagram = self._diagram(precision, points)
            legend = [(f"{letter}  {e.kernel.label[:60]}", 0) for letter, e in points.items()]
            subject = f"{self._sheet.workload.model}, {precision} at HBM"
            export(path, outputs, [], diagram and replace(diagram, subject=subject, legend=legend))

    def entries(self, series: int, height: int, width: int) -> Iterator[Entry]:
        from tui.views.diagram import diagram_rows

        precision = self._precision(series)
        points, ceilings = self.points(precision), self.ceilings([precision])
        names = [(f" {each} ", "match" if each == precision else "") for each in self.precisions]
        if names:
            yield Entry(
                Row([*names, ("  s: next precision" if names[1:] and height else "", "dim")])
            )
        if not points:
            why = roofs.why_unplaced(self._sheet)
            yield from text_entries(f"No kernel is placed: {why}.", width, "warning")
        rows: list[Row] = []
        if diagram := self._diagram(precision, points):
            tall = max(min(height - len(points) - 3, 28), min(height - 4, 16), 8) if height else 20
            *rows, _ = diagram_rows(diagram, width, tall + 1, None) or [Row()]
            yield from map(Entry, rows)
        seen = "".join(text for row in rows for text, role in row.body if role == "strong")
        if points:
            levels = "".join(f"{each:>7}" for each in LEVELS)
            heading = f"{'':3}{'op/s':>6}{'of roof':>8}  op/B {levels[4:]}  Kernel"
            yield Entry(plain(heading, "dim"))
        for letter, each in points.items():
            yield self._entry(letter if letter in seen else f"({letter})", each, ceilings)
        note = "The chart shows operations per second against operations per byte of HBM traffic."
        if {*points} - {*seen}:
            note += " A letter in brackets is hidden, or moved nothing."
        yield from text_entries(f"{note} {ceilings.notes[0]}", width, "dim")

    def _entry(self, letter: str, point: Point, ceilings: Roofline) -> Entry:
        known = {each.name for each in ceilings.roofs}
        bounds = [
            roof_of(ceilings, point.roof_name, level).at(each.intensity)
            for level, each in point.placed.items()
            if {level, point.roof_name} <= known
        ]
        share = percent(point.gflops / min(bounds)) if bounds else "-"
        cells = "".join(
            f"{brief(point.placed[level].intensity) if level in point.placed else '-':>7}"
            for level in LEVELS
        )
        role = "strong" if point.kernel in self.chosen else ""
        text = f"{letter:^3}{brief(point.gflops * 1e9):>6}{share:>8}   {cells}"
        return Entry(plain(f"{text}  {point.kernel.label}", role), _ABOUT, point.kernel)
