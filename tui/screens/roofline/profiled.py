"""The selected kernel's place on the roofline, from its profile, a timed run or the time model."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from tui.engine.analysis import time_text
from tui.engine.base.errors import InputError
from tui.engine.base.units import figure
from tui.engine.base.words import shortened
from tui.engine.counters.filters import Timed
from tui.engine.counters.vendors import on_roofline
from tui.engine.model import Kernel
from tui.engine.model.estimate import Estimate
from tui.engine.model.roofline import Roofline
from tui.engine.roofline import phrases
from tui.engine.roofline.placement import Placed, roof_of
from tui.engine.timing.on_roofline import placed_by, roofs_for
from tui.views.conclusions import name_of
from tui.views.spans import Paragraph, Span

if TYPE_CHECKING:
    from tui.engine.runner.result import Result


class Profiled:
    def __init__(self) -> None:
        self.points: list[Placed] = []
        self._kernel: Kernel | None = None
        self._run: Result | None = None
        self._estimate: Estimate | None = None
        self._device: str | None = None
        self._is_modelled = False
        self._why_not = self._verdict = ""

    def follow(
        self,
        kernel: Kernel | None,
        run: "Result | None",
        estimate: Estimate | None,
        results: Sequence[Roofline],
    ) -> Roofline | None:
        """Follow the selection. For a kernel of another GPU, return the best roofs there are."""
        if kernel is self._kernel and run is self._run and estimate is self._estimate:
            return None
        self._kernel, self._run, self._estimate, self.points = kernel, run, estimate, []
        self._why_not = self._verdict = ""
        roofs = self._follow_profile(kernel, results)
        if run and run.placed:
            self.points, self._why_not = [*self.points, replace(run.placed, name="as declared")], ""
            if len(self.points) == 1 and self._device != run.device_name:
                self._device, roofs = run.device_name, run.roofs
        self._is_modelled = bool(estimate and not self.points)
        return self._follow_model(estimate, results) if estimate and not self.points else roofs

    def _follow_model(self, estimate: Estimate, results: Sequence[Roofline]) -> Roofline | None:
        """Roofs that the user has measured or opened stay in view."""
        self.points, self._verdict = placed_by(estimate), ""
        if not self.points:
            wanted = time_text.wanted(estimate, as_options=False).replace("`", "").rstrip(".")
            self._why_not = (
                self._why_not
                or wanted[:1].lower() + wanted[1:]
                or "it does no floating-point arithmetic"
            )
        else:
            self._why_not = ""
        roofs = roofs_for(estimate)
        is_new, self._device = (
            self._device != (name := roofs.device if roofs else estimate.gpu),
            name,
        )
        return roofs if is_new and all(result.source == "datasheet" for result in results) else None

    def _follow_profile(
        self, kernel: Kernel | None, results: Sequence[Roofline]
    ) -> Roofline | None:
        if not (kernel and kernel.launches):
            return None
        found = on_roofline(Timed(kernel, kernel.launches))
        self.points, self._why_not = found.points, found.why_unplaced
        self._verdict, device = str(found.verdict), kernel.launches.device or ""
        if not (self.points or (found.roofs and not results)):
            return None
        if self._device == device and not found.are_roofs_per_kernel:
            return None
        self._device, wanted = device, (device, "gpu", "measured")
        measured = (
            roofs for roofs in results if (roofs.device, roofs.kind, roofs.source) == wanted
        )
        return next(measured, None) or found.roofs

    def conclusion(self, placed: Sequence[Placed], result: Roofline) -> Iterator[Span]:
        """Hold the kernel against the lowest of the roofs that are over its points."""
        name = name_of(self._kernel) if self._kernel and placed == self.points else None
        under = []
        for point in placed:
            with suppress(InputError):
                under.append((point, roof_of(result, point.precision, point.level)))
        if under:
            point, roof = max(
                under, key=lambda pair: pair[0].gflops / pair[1].at(pair[0].intensity)
            )
            yield name or ("The point", "strong")
            if self._is_modelled and name and self._estimate:
                how = "at its unvalidated bound," if self._estimate.is_bound else "modelled as"
                yield f", {how} limited by {self._estimate.limiter}", ""
            yield ": ", ""
            yield phrases.verdict(point, roof, bool(name)), ""
        elif name and self._why_not:
            yield from (name, (f" is not placed: {self._why_not}.", ""))

    def notes(self, placed: Sequence[Placed], result: Roofline | None) -> Iterator[Paragraph]:
        """Describe `placed`: these points, or one that the user typed in their place."""
        name, is_own = (
            shortened(self._kernel.label, 40) if self._kernel else "",
            placed == self.points,
        )
        if self._why_not and is_own:
            yield Paragraph([(f"{name} is not placed: {self._why_not}.", "dim")])
        if result is None:
            if placed:
                yield Paragraph([("Measure, or press d, for roofs to place it under.", "")])
            return
        if placed and is_own and self._device and self._device != result.device:
            yield Paragraph(
                [
                    (
                        f"{name} is timed on {self._device}, and these roofs are not its own.",
                        "warning",
                    )
                ]
            )
        if placed and is_own and self._verdict:
            yield Paragraph([(f"{name}, by its counters: {self._verdict}", "")])
        for each in placed:
            start = f"{each.name}: " if is_own else ""
            try:
                text = phrases.verdict(each, roof_of(result, each.precision, each.level), is_own)
                role = ""
            except InputError as error:
                why = "It has no roof here." if is_own else error
                text = f"{figure(each.intensity)} FLOP/B. {why}"
                role = "dim" if is_own else "error"
            yield Paragraph([(start + text, role)], "● ")
