"""What the app does between keys, so that no key has to wait for it."""

import gc
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from textual.app import App
from textual.timer import Timer

from tui.engine.base.garbage import collect_early
from tui.state.workbench import Workbench

_SETTLING_S = 0.5
_PAUSE_S = 0.3  # between keys, as when the user reads


class Upkeep:
    def __init__(self, app: App[Any], bench: Workbench, sync_tabs: Callable[[], None]) -> None:
        self._app, self._bench, self._sync_tabs = app, bench, sync_tabs
        self._replacements = 0
        self._pause: Timer | None = None

    def import_later(self, modules: Sequence[str], then: Callable[[], None]) -> None:
        """Once the first work is done, so that no tab's first opening has to wait for NumPy."""

        def load() -> None:
            for name in modules:
                import_module(name)

        def start() -> None:
            if self._bench.tasks.progress:
                self.import_later(modules, then)
            else:
                self._bench.tasks.start("imports", load, lambda _: then())

        self._app.set_timer(_SETTLING_S, start)

    def after_key(self) -> None:
        """Each redraw leaves cycles, and collecting many at once would hold up some later key."""
        if self._pause:
            self._pause.stop()
        self._pause = self._app.set_timer(_PAUSE_S, collect_early)

    def after_change(self) -> None:
        if self._replacements != self._bench.replacements:
            is_first, self._replacements = not self._replacements, self._bench.replacements
            if not is_first:
                self._app.set_timer(_SETTLING_S, self._free_old_builds)

    def _free_old_builds(self) -> None:
        """A library's cubins can take 100 MB of scratch files, until nothing refers to them."""
        if any(file.kind == "binary" for file in self._bench.files):
            self._sync_tabs()
        self._app.set_timer(_SETTLING_S, gc.collect)
