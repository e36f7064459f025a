"""The selected kernel's place on the roofline, from its profile or a timed run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from tui.engine.base.errors import InputError
from tui.engine.base.units import figure
from tui.engine.base.words import shortened
from tui.engine.counters.filters import Timed
from tui.engine.counters.on_roofline import placed_by, roofs_of, why_unplaced
from tui.engine.counters.sheet import Sheet
from tui.engine.counters.verdict import verdict_of
from tui.engine.model import Kernel
from tui.engine.model.roofline import Roofline
from tui.engine.roofline import phrases
from tui.engine.roofline.placement import Placed, roof_of
from tui.views.spans import Paragraph

if TYPE_CHECKING:
    from tui.engine.runner.result import Result


class Profiled:
    def __init__(self) -> None:
        self.points: list[Placed] = []
        self._kernel: Kernel | None = None
        self._run: Result | None = None
        self._device: str | None = None
        self._why_not = self._verdict = ""

    def follow(
        self, kernel: Kernel | None, run: "Result | None", results: Sequence[Roofline]
    ) -> Roofline | None:
        """Follow the selection. For a kernel of another GPU, return the best roofs there are."""
        if kernel is self._kernel and run is self._run:
            return None
        self._kernel, self._run, self.points = kernel, run, []
        self._why_not = self._verdict = ""
        roofs = self._follow_profile(kernel, results)
        if run and run.placed:
            self.points, self._why_not = [*self.points, replace(run.placed, name="as declared")], ""
            if len(self.points) == 1 and self._device != run.device_name:
                self._device, roofs = run.device_name, run.roofs
        return roofs

    def _follow_profile(
        self, kernel: Kernel | None, results: Sequence[Roofline]
    ) -> Roofline | None:
        if not (kernel and kernel.launches):
            return None
        if kernel.launches.workload:
            return self._follow_workload(Timed(kernel, kernel.launches))
        sheet = Sheet(kernel.launches)
        self.points, self._verdict = placed_by(sheet), str(verdict_of(sheet, sheet.stalls))
        self._why_not = "" if self.points else why_unplaced(sheet)
        if not self.points or self._device == (device := kernel.launches.device or ""):
            return None
        self._device = device
        measured = (
            e for e in results if (e.device, e.kind, e.source) == (device, "gpu", "measured")
        )
        return next(measured, None) or roofs_of(sheet)

    def _follow_workload(self, timed: Timed) -> Roofline | None:
        from tui.engine.counters.amd import on_roofline as amd
        from tui.engine.counters.amd.doubts import Trusted
        from tui.engine.counters.amd.limits import limit_of
        from tui.engine.counters.amd.sheet import WorkloadSheet

        trusted = Trusted(sheet := WorkloadSheet.of(timed.launches))
        precisions = amd.precisions_of(sheet)[:1]
        point = amd.point_of(1, timed, precisions[0]) if precisions else None
        self.points = [*point.placed.values()] if point else []
        self._verdict, self._device = str(limit_of(trusted).verdict), sheet.workload.model
        self._why_not = "" if self.points else amd.why_unplaced(trusted)
        return amd.roofs_of(sheet, precisions) if self.points else None

    def notes(self, placed: Sequence[Placed], result: Roofline | None) -> Iterator[Paragraph]:
        """Describe `placed`: these points, or one that the user typed in their place."""
        name, is_own = (
            shortened(self._kernel.name, 40) if self._kernel else "",
            placed == self.points,
        )
        if self._why_not and is_own:
            yield Paragraph([(f"{name} is not placed: {self._why_not}.", "dim")])
        if result is None:
            yield from [
                Paragraph([("Measure, or press d, for roofs to place it under.", "")])
            ] * bool(placed)
            return
        if placed and is_own and self._device and self._device != result.device:
            yield Paragraph(
                [
                    (
                        f"{name} ran on {self._device}, but these roofs are for another device.",
                        "warning",
                    )
                ]
            )
        if placed and is_own and self._verdict:
            yield Paragraph([(f"{name}, by its counters: {self._verdict}", "")])
        for each in placed:
            start = f"{each.name}: " * is_own
            try:
                text = phrases.verdict(each, roof_of(result, each.precision, each.level), is_own)
                role = ""
            except InputError as error:
                why = "It has no roof here." if is_own else error
                text = f"{figure(each.intensity)} FLOP/B. {why}"
                role = "dim" if is_own else "error"
            yield Paragraph([(start + text, role)], "● ")
