"""An object that lives in a child process, so that a fault or a hang there spares the app.

The child only answers: between calls it is idle, and while it works the caller is.
"""

import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from subprocess import Popen, TimeoutExpired
from threading import Thread
from typing import IO, Any, Concatenate, Generic, ParamSpec, TypeVar

import tui
from tui.engine.base.errors import InputError
from tui.engine.base.jobs import checkpoint, child_process

Hosted = TypeVar("Hosted")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

_START = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from tui.engine.base.worker import serve; serve(int(sys.argv[2]))"
)


class SilenceError(InputError):
    """The child is still at work, and only ending it will stop that."""


class Worker(Generic[Hosted]):
    def __init__(
        self, name: str, pipe: Connection, why_ended: Callable[[], str], patience_s: float
    ) -> None:
        self._name, self._pipe, self._patience_s = name, pipe, patience_s
        self._why_ended = why_ended

    def within(self, seconds: float) -> "Worker[Hosted]":
        return Worker(self._name, self._pipe, self._why_ended, seconds)

    def call(
        self,
        function: Callable[Concatenate[Hosted, Arguments], Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Result:
        return self.begin(function, *arguments, **named)()

    def begin(
        self,
        function: Callable[Concatenate[Hosted, Arguments], Result],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Callable[[], Result]:
        """Returns a function that waits for the result."""
        return self._send(function, arguments, named)

    def _send(self, *request: object) -> Callable[[], Any]:
        with suppress(OSError):  # waiting for the answer says why
            self._pipe.send(request)
        return self._answer

    def _answer(self) -> Any:
        try:
            if not self._pipe.poll(self._patience_s):
                raise SilenceError(f"{self._name} gave no answer in {self._patience_s:g} s.")
            answer = self._pipe.recv()
        except (EOFError, OSError) as error:
            checkpoint()
            why = self._why_ended()
            raise InputError(f"The process that runs {self._name} ended: {why}") from error
        if isinstance(answer, InputError):
            raise answer
        return answer


@contextmanager
def worker(
    name: str, make: Callable[[], Hosted], patience_s: float = 120
) -> Iterator[Worker[Hosted]]:
    """`make` runs in the child. It, and what is called later, must be fit to pickle."""
    ours, theirs = Pipe()
    command = [sys.executable, "-P", "-c", _START, Path(tui.__file__).parents[1]]
    with (
        ours,
        theirs,
        tempfile.TemporaryFile() as log,
        child_process(
            [*command, str(theirs.fileno())],  # type: ignore[list-item]
            environment={"OPENBLAS_NUM_THREADS": "1"},  # NumPy's idle threads spin at first
            output=log,
            inherited=[theirs.fileno()],
        ) as child,
    ):
        theirs.close()
        started = Worker[Hosted](name, ours, partial(_why_ended, child, log), patience_s)
        started._send(make, (), {})()
        yield started


def _why_ended(child: "Popen[bytes]", log: IO[bytes]) -> str:
    with suppress(TimeoutExpired):
        child.wait(1)
    log.seek(0)
    last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
    if child.returncode == -signal.SIGKILL:
        return "it was killed, perhaps for want of memory"
    if (child.returncode or 0) < 0:
        return last or str(signal.strsignal(-child.returncode))
    return last or f"exit status {child.returncode}"


def _end_with_the_parent() -> None:
    """Exit when the parent closes our standard input, even during a kernel that never ends."""
    os.read(0, 1)
    os._exit(1)


def serve(descriptor: int) -> None:
    Thread(target=_end_with_the_parent, daemon=True).start()
    pipe = Connection(descriptor)
    hosted: list[object] = []
    with suppress(EOFError, ConnectionError):  # the parent has gone
        while True:
            function, arguments, named = pipe.recv()
            try:
                answer = function(*hosted, *arguments, **named)
            except InputError as error:
                answer = error
            else:
                if not hosted:
                    hosted, answer = [answer], None
            pipe.send(answer)
