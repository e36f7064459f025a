"""A profiler that runs the user's program, with its output passed on as it comes.

Unlike other tools it stays in our process group, so that the program has the terminal.
"""

import os
import select
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import checkpoint, progress

_LONGEST_LINE = 1 << 16


class Ending(NamedTuple):
    status: int
    was_interrupted: bool


def follow(command: Sequence[str | Path], take: Callable[[str], None], has_input: bool) -> Ending:
    """Run the profiler. It is killed with the program if `take` raises or the job is cancelled."""
    stdin = None if has_input else subprocess.DEVNULL
    try:
        child = subprocess.Popen(
            command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    except OSError as error:
        raise InputError(f"Cannot run {command[0]}: {error.strerror}.") from error
    was_interrupted = False
    with child:
        try:
            try:
                _pass_on(child, take)
            except KeyboardInterrupt:  # the profiler has had it too, and saves what it has
                was_interrupted = True
                progress("Saving what was measured. Ctrl+C again drops it")
                _pass_on(child, take)
        finally:
            if child.poll() is None:
                for each in [*_family_of(child.pid)]:
                    with suppress(OSError):
                        os.kill(each, signal.SIGKILL)
    return Ending(child.returncode, was_interrupted)


def _pass_on(child: "subprocess.Popen[bytes]", take: Callable[[str], None]) -> None:
    """Until the child ends. The pipe may not, since a daemon that it started can keep that."""
    assert child.stdout
    pipes, rest = [child.stdout.fileno()], b""
    while True:
        checkpoint()
        has_ended = child.poll() is not None
        if select.select(pipes, [], [], 0 if has_ended else 0.05)[0]:
            if not (more := os.read(pipes[0], _LONGEST_LINE)):
                pipes = []
            lines = (rest + more).splitlines(keepends=True)
            is_partial = lines and not lines[-1].endswith(b"\n") and len(lines[-1]) < _LONGEST_LINE
            rest = lines.pop() if is_partial else b""
            for line in lines:
                take(line.rstrip(b"\r\n").decode(errors="replace"))
        elif has_ended:
            break
    if rest:
        take(rest.decode(errors="replace"))


def _family_of(pid: int) -> Iterator[int]:
    yield pid
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == pid:
                yield from _family_of(int(status.parent.name))
