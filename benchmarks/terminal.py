"""A program in a pseudo-terminal, timed from outside as a user would see it."""

import os
import pty
import select
import subprocess
import sys
import termios
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

GPULENS = str(Path(sys.executable).with_name("gpulens"))
_FRAME_BYTES = 4000
_QUIET_S = 0.12  # this long without output ends an answer


class Terminal:
    def __init__(self, command: Sequence[str | Path], scratch: Path, size: tuple[int, int]) -> None:
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, size[::-1])
        settings = {
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "XDG_STATE_HOME": str(scratch),
            "XDG_DATA_HOME": str(scratch),
            "XDG_CONFIG_HOME": str(scratch),
        }
        environment = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        self.started = time.perf_counter()
        self._child = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment | settings
        )
        os.close(theirs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._child.poll() is None:
            self.send("\x11")  # Ctrl+Q ends any Textual app
            self.seconds_to_end()
        os.close(self._ours)

    def _read(self, wait_s: float) -> bytes:
        try:
            return (
                os.read(self._ours, 1 << 20)
                if select.select([self._ours], [], [], wait_s)[0]
                else b""
            )
        except OSError:  # the program has ended
            return b""

    @property
    def elapsed_s(self) -> float:
        return time.perf_counter() - self.started

    def wait_for(self, text: str, limit_s: float = 90) -> float:
        """Seconds since the program was started."""
        seen = b""
        while text.encode() not in seen:
            if self._child.poll() is not None or self.elapsed_s > limit_s:
                raise RuntimeError(f"{text!r} never appeared after {seen[-500:]!r}")
            seen = seen[-500:] + self._read(1)
        return self.elapsed_s

    def wait_until_quiet(self, quiet_s: float = 1.5) -> None:
        while self._read(quiet_s):
            pass

    def bytes_within(self, seconds: float) -> int:
        count, end = 0, time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            count += len(self._read(left))
        return count

    @property
    def cpu_s(self) -> float:
        fields = Path(f"/proc/{self._child.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    @property
    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self._child.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1000

    def terminate(self) -> None:
        self._child.terminate()

    def seconds_to_end(self) -> float:
        start = time.perf_counter()
        while self._child.poll() is None:
            self._read(0.01)
        return time.perf_counter() - start

    def send(self, keys: str) -> None:
        os.write(self._ours, keys.encode())

    def press(self, keys: str, quiet_s: float = _QUIET_S) -> float:
        """Milliseconds until the last byte of the answer."""
        start = last = time.perf_counter()
        self.send(keys)
        while self._read(quiet_s if last > start else 2):
            last = time.perf_counter()
        return (last - start) * 1000

    def first_answer(self, keys: str) -> float:
        """Milliseconds until a whole frame has come, which is more than a line or two."""
        start, seen = time.perf_counter(), 0
        self.send(keys)
        while seen < _FRAME_BYTES and (data := self._read(2)):
            seen += len(data)
        return (time.perf_counter() - start) * 1000
