"""Occupancy against one input, with the current point and a cursor that reads off values."""

from tui.engine.base.units import percent
from tui.engine.base.words import counted
from tui.engine.gpu.table import KIB
from tui.engine.occupancy import what_if
from tui.engine.occupancy.calculator import Occupancy
from tui.engine.occupancy.field_steps import spelled_size
from tui.engine.occupancy.phrases import worded
from tui.views.plot import CURRENT, CURSOR, FRAMED_FROM, Line, Mark, Plot, Point
from tui.widgets.chart import Chart

_NAMES = {
    "threads": "Block size",
    "registers": "Registers per thread",
    "shared": "Shared memory",
}


class OccupancyChart(Chart):
    WHEN_EMPTY = "It is drawn once every field of the form has a valid value."

    def __init__(self, axis: str) -> None:
        super().__init__(id=f"by-{axis}", classes="pane view")
        self.axis = axis
        self.chosen: Occupancy | None = None  # under the cursor
        self._now: Occupancy | None = None
        self._curve: dict[int, Occupancy] = {}
        self._at = 0

    def update(self, now: Occupancy | None, hint: str) -> None:
        name = _NAMES[self.axis]
        if now is None:
            self._now = self.chosen = None
            self.set_title(f"{name}{hint}")
            self.draw(None)
            return
        is_size = self.axis == "threads"
        used = now.usage.threads if is_size else what_if.RESOURCES[self.axis].used(now.usage)
        if now != self._now:
            self._now = now
            self._curve = (
                what_if.by_block_size(now) if is_size else what_if.by_resource(now, self.axis)
            )
            self._at = min(used, max(self._curve))
        amounts = list(self._curve)
        position = max(min(amounts.index(self._at) + self.steps, len(amounts) - 1), 0)
        self._at, self.steps = amounts[position], 0
        self.chosen = there = self._curve[self._at]
        marks = [Mark(CURSOR, "strong", (self._at, there.share))]
        marks += [Mark(CURRENT, "warning", (used, now.share))] if used in self._curve else []
        amount = spelled_size(self._at) if self.axis == "shared" else self._at
        reading = f"{amount}: {percent(there.share)}, {counted(there.blocks, 'block')}"
        title = f"{name} {CURRENT if self._at == used else CURSOR} {reading}"
        self.set_title(worded(title, now.capability) + hint)
        shares = (0, 0.25, 0.5, 0.75, 1) if self.size.height >= FRAMED_FROM else (0, 0.5, 1)
        self.draw(
            Plot(
                [Line("info", self._stairs())],
                marks,
                self._x_ticks(),
                {share: percent(share) for share in shares},
            )
        )

    def _stairs(self) -> list[Point]:
        """Trace steps: resources come in units, so each figure holds from the amount before."""
        points: list[Point] = []
        for amount, there in self._curve.items():
            points += [(points[-1][0] if points else amount, there.share), (amount, there.share)]
        return points

    def _x_ticks(self) -> dict[float, str]:
        most = max(self._curve)
        stride = 1 << (most * 8 // max(self.size.width, 16)).bit_length()
        amounts = [*(each for each in range(0, most, stride) if most - each >= stride * 0.6), most]
        is_size = self.axis == "shared"
        return {each: f"{each // KIB}K" if is_size and each else str(each) for each in amounts}
