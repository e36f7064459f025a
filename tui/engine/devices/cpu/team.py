"""Threads as OpenMP keeps them: started once, each pinned to a CPU, and set to work together."""

import os
from collections.abc import Callable, Sequence
from threading import Barrier, Thread
from typing import Any, TypeVar

Result = TypeVar("Result")


class Team:
    def __init__(self, cpus: Sequence[int]) -> None:
        self.size = len(cpus)
        self._barrier = Barrier(self.size + 1)
        self._work: Callable[[int], object] | None = None
        self._results: list[Any] = [None] * self.size
        for member in range(self.size):
            Thread(target=self._serve, args=[member], daemon=True).start()
        if hasattr(os, "sched_setaffinity"):
            self.each(lambda member: os.sched_setaffinity(0, [cpus[member]]))

    def each(self, work: Callable[[int], Result]) -> list[Result]:
        """Gives every thread its number, and waits for them all."""
        self._work = work
        self._barrier.wait()
        self._barrier.wait()
        for result in self._results:
            if isinstance(result, Exception):
                raise result
        return list(self._results)

    def disband(self) -> None:
        self._work = None
        self._barrier.wait()

    def _serve(self, member: int) -> None:
        self._barrier.wait()
        while self._work:
            try:
                self._results[member] = self._work(member)
            except Exception as error:
                self._results[member] = error
            self._barrier.wait()
            self._barrier.wait()
