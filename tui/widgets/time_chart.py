"""Modelled time against block size, with a cursor that reads off values."""

from collections.abc import Mapping

from tui.engine.analysis.time_text import ratio, rounded_time
from tui.views.plot import CURRENT, CURSOR, Line, Mark, Plot
from tui.widgets.chart import Chart

_NAME = "Time by block size"
_HIGHEST = 4  # times the best, where the curve is cut off


class TimeChart(Chart):
    def __init__(self) -> None:
        super().__init__(id="time-by-threads", classes="pane view")
        self.chosen: int | None = None  # the threads under the cursor
        self._curve: Mapping[int, float] = {}

    def update(self, curve: Mapping[int, float], now: int, is_sized: bool, hint: str) -> None:
        """Where sizes are missing, the times only compare with each other."""
        if not curve:
            self.chosen = None
            self.set_title(f"{_NAME}{hint}")
            self.draw(None)
            return
        sizes = list(curve)
        if curve != self._curve or self.chosen is None:
            self._curve, self.chosen = curve, min(sizes, key=lambda size: abs(size - now))
        position = max(min(sizes.index(self.chosen) + self.steps, len(sizes) - 1), 0)
        self.chosen, self.steps = (at := sizes[position]), 0
        best = min(curve.values())
        top = min(max(curve.values()) * 1.05, best * _HIGHEST)
        points = {size: min(time, top) for size, time in curve.items()}
        marks = [Mark(CURSOR, "strong", (at, points[at]))]
        marks += [Mark(CURRENT, "warning", (now, points[now]))] if now in curve else []
        readings = [f"~{rounded_time(curve[at])}"] if is_sized else []
        if at != now and now in curve:
            readings.append(ratio(curve[now] / curve[at]))
        reading = ", ".join(readings) or "modelled"
        self.set_title(f"{_NAME} {CURRENT if at == now else CURSOR} {at}: {reading}{hint}")
        levels = {
            level: f"~{rounded_time(level)}" if is_sized else f"{level / best:.2g}x"
            for level in (top / 2, top)
        }
        ticks = {
            float(size): str(size) for size in range(0, 1025, 256 if self.size.width > 36 else 512)
        }
        self.draw(Plot([Line("info", [*points.items()])], marks, ticks, {0: "0", **levels}))
