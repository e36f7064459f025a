"""The list of results: the cursor's is shown, and marked ones are laid over it."""

from collections.abc import Iterable, Sequence

from tui.engine.model.roofline import Roofline
from tui.engine.roofline import cluster, phrases
from tui.views.spans import Row
from tui.widgets.line_list import LineList

_NOTHING = "Results are listed here, and saved for next time."


def _identity(result: Roofline) -> object:
    """A measurement is the same one as it grows, and after it is saved and read again."""
    if result.time:
        return result.time, result.host, result.address, result.rank
    return result.device, result.source, result.ceilings


class Results(LineList):
    def __init__(self) -> None:
        super().__init__(id="results")
        self._all: dict[object, Roofline] = {}
        self._overlaid: list[object] = []
        self._redraw()

    @property
    def all(self) -> list[Roofline]:
        return list(self._all.values())

    @property
    def current(self) -> Roofline | None:
        return self.all[self.cursor] if self._all else None

    @property
    def shown(self) -> list[Roofline]:
        current = self.current
        others = (self._all[key] for key in self._overlaid if key in self._all)
        return [current, *(each for each in others if each is not current)] if current else []

    def put_first(self, results: Sequence[Roofline]) -> None:
        self._all = {**{_identity(each): each for each in results}, **self._all}
        self.update(results)
        self.place(0)

    def update(self, results: Iterable[Roofline]) -> None:
        """Replace the results that are listed, and append the others."""
        self._all.update({_identity(each): each for each in results})
        self._redraw()

    def remove_all(self, results: Iterable[Roofline]) -> None:
        for each in results:
            self._all.pop(_identity(each), None)
        self._redraw()

    def has(self, result: Roofline) -> bool:
        return _identity(result) in self._all

    def toggle_overlay(self) -> None:
        key = list(self._all)[self.cursor]
        self._overlaid = [e for e in self._overlaid if e != key] + (
            [key] if key not in self._overlaid else []
        )
        self._redraw()

    def _redraw(self) -> None:
        entries = list(self._all.items())
        self.set_title(f"Results ({len(entries)})" if entries else "Results")
        self.show(len(entries), lambda index: self._row(*entries[index]), _NOTHING)

    def _row(self, key: object, result: Roofline) -> Row:
        name = cluster.node_of(result) if result.ranks else result.device.removeprefix("NVIDIA ")
        kinds = (["mixer"] if result.kind == "mixer" else []) + (
            ["NumPy"] if result.loop == "numpy" else []
        )
        doubt = "!" if result.flags or result.failures else "" if result.is_complete else "…"
        when = phrases.moment(
            result,
            "%d %b %H:%M"
            if self.size.width > 36
            else "%H:%M"
            if phrases.is_today(result)
            else "%d %b",
        )
        return Row(
            [(": ".join([*kinds, name]), "")],
            [("+" if key in self._overlaid else " ", "good")],
            [(doubt, "warning"), (f" {when or result.source}", "dim")],
        )
