"""Slow work that reports its progress and can be cancelled, child processes included."""

import os
import signal
import subprocess
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from itertools import islice
from pathlib import Path
from threading import Event, Thread
from typing import IO, NamedTuple, TypeVar

from tui.engine.base.errors import Cancelled, InputError
from tui.engine.base.files import Scratch

Item = TypeVar("Item")
Result = TypeVar("Result")


class Job:
    def __init__(self, on_progress: Callable[[str], object] = lambda text: None) -> None:
        self.on_progress = on_progress
        self.is_cancelled = False
        self.children: set[subprocess.Popen[bytes]] = set()

    @contextmanager
    def current(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def run(self, work: Callable[[], Result]) -> Result:
        with self.current():
            return work()

    def cancel(self) -> None:
        self.is_cancelled = True
        for child in list(self.children):
            _kill(child)


_current: ContextVar[Job] = ContextVar("job")


def checkpoint() -> None:
    job = _current.get(None)
    if job and job.is_cancelled:
        raise Cancelled


def progress(text: str) -> None:
    checkpoint()
    if job := _current.get(None):
        job.on_progress(text)


@contextmanager
def reporting(describe: Callable[[], str], every_s: float = 0.5) -> Iterator[None]:
    """Report each change of a description as progress, while the caller waits for a child."""
    job, is_over = _current.get(None) or Job(), Event()

    def watch(shown: str) -> None:
        while not (is_over.wait(every_s) or job.is_cancelled):
            if (text := describe()) != shown:
                job.on_progress(shown := text)

    progress(first := describe())
    (watcher := Thread(target=watch, args=(first,), daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()


class Outcome(NamedTuple):
    status: int
    output: str
    errors: str


@contextmanager
def child_process(
    command: Sequence[str | Path],
    *,
    folder: Path | None = None,
    environment: Mapping[str, str | None] | None = None,
    output: IO[bytes] | int = subprocess.PIPE,
    inherited: Sequence[int] = (),
) -> Iterator["subprocess.Popen[bytes]"]:
    """Killed on the way out, or when the job is cancelled. A variable that is None is unset."""
    variables = {**os.environ, "LC_ALL": "C", **(environment or {})}  # messages are parsed
    if folder and Scratch.holds(folder.resolve()):
        variables["TMPDIR"] = str(folder)  # a compiler that is killed leaves its own files
    job = _current.get(None) or Job()
    try:
        child = subprocess.Popen(
            command,
            cwd=folder,
            env={name: value for name, value in variables.items() if value is not None},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            pass_fds=inherited,
            start_new_session=True,  # so that nvcc's own children die with it
        )
    except OSError as error:
        raise InputError(f"Cannot run {command[0]}: {error.strerror}.") from error
    with child:
        job.children.add(child)
        try:
            checkpoint()
            yield child
        finally:
            job.children.discard(child)
            _kill(child)


def run_tool(
    command: Sequence[str | Path],
    *,
    folder: Path | None = None,
    stdin: str = "",
    environment: Mapping[str, str] | None = None,
    timeout_s: float | None = None,
) -> Outcome:
    with child_process(command, folder=folder, environment=environment) as child:
        try:
            output, errors = child.communicate(stdin.encode(), timeout_s)
        except subprocess.TimeoutExpired as error:
            name = Path(command[0]).name
            raise InputError(f"{name} gave no answer in {timeout_s:g} s.") from error
    checkpoint()
    return Outcome(
        child.returncode, output.decode(errors="replace"), errors.decode(errors="replace")
    )


def _kill(child: "subprocess.Popen[bytes]") -> None:
    if child.poll() is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)


def in_parallel(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    meanwhile: Callable[[], object] = lambda: None,
) -> Iterator[Result]:
    """Results in order, for work that waits on child processes. Runs only a little ahead.

    `meanwhile` is called once the first items have been started.
    """
    workers = min(os.cpu_count() or 1, 8)
    pool = ThreadPoolExecutor(workers)
    futures = (pool.submit(copy_context().run, work, item) for item in items)
    try:
        if ahead := deque(islice(futures, workers + 1)):
            meanwhile()
        while ahead:
            yield ahead.popleft().result()
            ahead.extend(islice(futures, 1))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
