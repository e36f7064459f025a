"""Python work shared among processors, by copies of this process.

Only a command may use it. The app has threads, whose locks a copy would find held for ever.
"""

import gc
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Generic, TypeVar

from tui.engine.base.jobs import Job

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_AT_ONCE = 8


def processors() -> int:
    """How many copies are worth running at once. Only Linux forks safely."""
    return min(len(os.sched_getaffinity(0)), _MOST_AT_ONCE) if sys.platform == "linux" else 1


def in_forks(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. They must be fit to pickle, and nothing else that `work` changes lasts."""
    forks = (_Fork(work, item) for item in items)
    running = deque[_Fork[Item, Result]]()
    try:
        running.extend(islice(forks, processors()))
        while running:
            result = running[0].result()
            running.popleft().end()
            running.extend(islice(forks, 1))
            yield result
    finally:
        for fork in running:
            fork.end()


class _Fork(Generic[Item, Result]):
    def __init__(self, work: Callable[[Item], Result], item: Item) -> None:
        self._work, self._item, context = work, item, get_context("fork")
        self._answers, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=self._serve, args=(sender,), daemon=True)
        with sender, suppress(OSError):  # no more processes are allowed
            self._process.start()

    def _serve(self, sender: Connection) -> None:
        job = Job()

        def stop(number: int, frame: object) -> None:
            job.cancel()  # its tools have sessions of their own, so would outlive it
            os._exit(1)

        for ending in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            if ending is signal.SIGTERM or signal.getsignal(ending) is not signal.SIG_IGN:
                signal.signal(ending, stop)
        self._answers.close()  # or sending would wait for ever once the parent is killed
        gc.freeze()  # a collection would copy every page that it shares
        with suppress(Exception), job.current():
            sender.send(self._work(self._item))

    def result(self) -> Result:
        """Work that failed there is done again here, where its error can be raised."""
        with suppress(EOFError, OSError):
            answer: Result = self._answers.recv()
            return answer
        return self._work(self._item)

    def end(self) -> None:
        self._answers.close()
        if self._process.pid:
            self._process.terminate()
            self._process.join()
