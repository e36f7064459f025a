"""A pane that draws a plot at its own size."""

from textual.binding import Binding

from tui.views.plot import Plot, plotted
from tui.widgets.line_list import LineList


class Chart(LineList):
    """A plot with a cursor along the x axis, to which a subclass gives meaning."""

    BINDINGS = [
        Binding("right,l", "along(1)", show=False),
        Binding("left,h", "along(-1)", show=False),
        Binding("shift+right,pagedown", "along(4)", show=False),
        Binding("shift+left,pageup", "along(-4)", show=False),
        Binding("G,end", "along(9999)", show=False),
        Binding("g,home", "along(-9999)", show=False),
    ]
    WHEN_EMPTY = ""
    has_cursor = False
    steps = 0  # taken since the owner last looked
    _plot: Plot | None = None
    _drawn: object = None

    def draw(self, plot: Plot | None) -> None:
        self._plot = plot
        if self.display and self._drawn != (state := (plot, self.size)):
            self._drawn = state
            rows = plotted(plot, self.size.width - 1, self.size.height) if plot else []
            self.show(len(rows), rows.__getitem__, self.WHEN_EMPTY)

    def on_resize(self) -> None:
        self.draw(self._plot)

    def action_along(self, steps: int) -> None:
        self.steps += steps
        self.when_moved(self)
