"""Engine work done off the screen's thread. Starting a task cancels the last of the same name."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial
from threading import Event
from typing import Any, TypeVar

from textual.app import App

from tui.engine.base.errors import Cancelled, InputError, describe_os_error

Result = TypeVar("Result")
_LONGEST_REDRAW_S = 0.5
_MOST_THREADS = 16  # cancelled work holds one until its next checkpoint


class Tasks:
    def __init__(
        self, app: App[Any], on_progress: Callable[[], None], on_error: Callable[[InputError], None]
    ) -> None:
        self._app = app
        self._on_progress, self._on_error = on_progress, on_error
        self._progress: dict[str, str] = {}
        self._threads = ThreadPoolExecutor(_MOST_THREADS)  # asyncio's own would be waited for
        self._running: set[Future[Any]] = set()

    @property
    def progress(self) -> str:
        return next(iter(self._progress.values()), "")

    def start(
        self,
        name: str,
        work: Callable[[], Result],
        then: Callable[[Result], object],
        delay_s: float = 0,
        otherwise: Callable[[InputError], object] = lambda error: None,
    ) -> None:
        """The delay keeps a held key from starting work for every row that it passes.

        `otherwise` follows a failure, which is shown in any case.
        """
        # Timers and later workers keep a finished worker, which must not keep what it worked on.
        once = [partial(self._run, name, work, then, delay_s, otherwise)]

        async def run() -> None:
            await once.pop()()

        # With no description, Textual would print out all that the work refers to.
        self._app.run_worker(run, group=name, description=name, exclusive=True)  # type: ignore[arg-type]

    def on_screen(self, show: Callable[[Result], object]) -> Callable[[Result], None]:
        """Wrap a callback for workers.

        It returns once the screen is redrawn, so the two never compete.
        """
        loop = asyncio.get_running_loop()

        def call(value: Result) -> None:
            def run() -> None:
                if self._app.is_running:
                    show(value)
                    self._app.call_after_refresh(drawn.set)

            drawn = Event()
            if self._app.is_running:
                loop.call_soon_threadsafe(run, context=context)
                drawn.wait(_LONGEST_REDRAW_S)

        context = copy_context()
        return call

    def fail(self, error: InputError) -> None:
        self._on_error(error)

    def cancel(self, name: str) -> None:
        self._app.workers.cancel_group(self._app, name)

    def wait(self, most_s: float) -> None:
        wait(list(self._running), most_s)

    async def _run(
        self,
        name: str,
        work: Callable[[], Result],
        then: Callable[[Result], object],
        delay_s: float,
        otherwise: Callable[[InputError], object],
    ) -> None:
        from tui.engine.base.jobs import Job

        def show(text: str) -> None:
            if not job.is_cancelled:
                self._progress[name] = text
                self._on_progress()

        loop = asyncio.get_running_loop()
        job = Job(lambda text: loop.call_soon_threadsafe(show, text))
        try:
            await asyncio.sleep(delay_s)
            future = self._threads.submit(copy_context().run, job.run, work)
            self._running.add(future)
            future.add_done_callback(self._running.discard)
            result = await asyncio.wrap_future(future)
        except Cancelled:
            return
        except Exception as error:
            otherwise(failure := _for_the_user(error))
            self._on_error(failure)
            return
        finally:
            job.cancel()
            if self._progress.pop(name, None) and self._app.is_running:
                self._on_progress()
        then(result)


def _for_the_user(error: Exception) -> InputError:
    """One odd kernel must not cost the user everything that is open."""
    import traceback

    if isinstance(error, InputError):
        return error
    if isinstance(error, OSError) and error.errno:
        return InputError(describe_os_error(error))
    trace = "".join(traceback.format_exception(error, limit=-4))
    return InputError(f"gpulens failed; this is a fault of its own, worth reporting.\n{trace}")
