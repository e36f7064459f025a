"""A measurement from the tab, from asking about a busy GPU to keeping what it measured."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from tui.engine.base.jobs import checkpoint, progress
from tui.engine.devices.cuda import use_of
from tui.engine.devices.nvml import Use
from tui.engine.model.architecture import Gpu
from tui.engine.model.roofline import Roofline, Update
from tui.engine.roofline import stored
from tui.engine.roofline.settings import Settings
from tui.screens.dialogs import confirm
from tui.screens.roofline.form import MIXER
from tui.screens.tab import Tab

_TASK = "roofline"
_REDRAW_S = 0.5


class Runner:
    def __init__(
        self, tab: Tab, on_result: Callable[[Roofline], None], on_end: Callable[[], None]
    ) -> None:
        self._tab, self._tasks = tab, tab.bench.tasks
        self._on_result, self._on_end = on_result, on_end
        self._run: object = None

    @property
    def is_running(self) -> bool:
        return self._run is not None

    def start(self, kind: str, gpu: Gpu | None, settings: Settings) -> None:
        begin = partial(self._begin, kind, gpu, settings)
        if gpu is None:
            begin()
            return

        def look() -> Use:
            progress(f"Asking who uses {gpu.name}")
            return use_of([gpu])[0]

        def ask(use: Use) -> None:
            if use.is_busy:
                yes = "Measure anyway: it slows their work, and the result is marked contended"
                confirm(self._tab.app, f"{gpu.address} is {use}", "Leave it alone", yes, begin)
            else:
                begin()

        self._tasks.start(f"{_TASK} use", look, ask)

    def cancel(self) -> None:
        self._tasks.cancel(_TASK)
        self._ended(self._run)

    def _ended(self, run: object) -> None:
        if run is self._run:
            self._run = None
            self._on_end()

    def _begin(self, kind: str, gpu: Gpu | None, settings: Settings) -> None:
        run = self._run = object()
        on_screen = self._tasks.on_screen
        show, say, end = (
            on_screen(self._on_result),
            on_screen(self._tab.lens.say),
            on_screen(self._ended),
        )
        shown_at = 0.0

        def on_update(update: Update) -> None:
            """The screen is redrawn only between points, and seldom, so as not to disturb them."""
            nonlocal shown_at
            checkpoint()
            if update.progress and time.monotonic() - shown_at > _REDRAW_S:
                progress(f"Escape stops · {update.progress}")
                show(update.result)
                shown_at = time.monotonic()

        def on_end(result: Roofline, news: str) -> None:
            show(result)
            say(news)

        def work() -> None:
            try:
                stored.record(_updates(kind, gpu, settings), on_update, on_end)
            finally:
                end(run)

        self._tasks.start(_TASK, work, lambda _: None)


def _updates(kind: str, gpu: Gpu | None, settings: Settings) -> Iterator[Update]:
    from tui.engine.roofline.measurements import measure_cpu, measure_gpu
    from tui.engine.roofline.mixer import measure_mix

    if kind == MIXER:
        return measure_mix(gpu, settings)
    return measure_gpu(gpu, settings) if gpu else measure_cpu(settings)
