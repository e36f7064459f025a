"""Enter on a kernel: finding its code in what is open, or asking where it is."""

from collections.abc import Sequence
from pathlib import Path

from tui.engine.analysis import trace_code
from tui.engine.base.words import shortened
from tui.engine.model.trace import Event, Trace
from tui.engine.traces.links import Links
from tui.engine.traces.rankings import kernel_label
from tui.screens.tab import Tab


class CodeFinder:
    def __init__(self, tab: Tab) -> None:
        self._tab, self._bench = tab, tab.bench
        self._pending: tuple[Event, Path] | None = None

    async def show(self, launch: Event, traces: Sequence[Trace]) -> bool:
        if (kernel := trace_code.code_of(launch, self._bench.kernels, traces)) is None:
            return False
        self._bench.select(kernel)
        await self._tab.lens.show_code(None)
        if kernel.link_notes and kernel.launches is None:
            self._tab.lens.say(kernel.link_notes[0])
        return True

    def ask(self, links: Links, launch: Event) -> None:
        from tui.screens.open_dialog import ask_for_path

        def chosen(path: Path) -> None:
            self._pending = launch, path
            self._bench.open([path], in_addition=True)

        name = shortened(kernel_label(launch.name), 30)
        title = f"Open the source, library or cache with {name}"
        offered = dict(trace_code.likely_places(links, launch))
        ask_for_path(self._tab.app, title, chosen, self._bench.paths, offered)

    def go_on(self, traces: Sequence[Trace]) -> None:
        """Finish the jump, once what the user named is open."""
        if self._pending and not (self._bench.loading or self._bench.awaits_consent):
            (launch, path), self._pending = self._pending, None

            async def jump() -> None:
                if path in self._bench.reports and not await self.show(launch, traces):
                    name = shortened(kernel_label(launch.name), 40)
                    self._tab.lens.say(f"{path.name} has no {name}. Enter asks again.")

            self._tab.app.call_later(jump)
