"""What the app sends down a slow link: for a cursor move, and when it is left alone."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.result import Result
from benchmarks.terminal import GPULENS, Terminal

_IDLE_S = 10


def measure(scratch: Path) -> Iterator[Result]:
    with Terminal([GPULENS, "--demo"], scratch, (120, 36)) as terminal:

        def sent(key: str) -> int:
            terminal.send(key)
            return terminal.bytes_within(0.5)

        terminal.wait_for("1/5")
        terminal.wait_until_quiet()
        terminal.press("\r")
        terminal.press("1")
        terminal.wait_until_quiet()
        frame = sent("2")
        terminal.wait_until_quiet()
        move = median(map(sent, "jjjjjkkkkk"))
        before_s = terminal.cpu_s
        idle = terminal.bytes_within(_IDLE_S)
        used_s = terminal.cpu_s - before_s
    yield Result("a cursor move in the Code tab", move, "B", frame, "a frame", most_times=0.33)
    yield Result(f"sent in {_IDLE_S} idle seconds", idle, "B", frame, "a frame", most=0.5)
    yield Result("CPU time meanwhile", used_s, "s", _IDLE_S, "the time", most_times=0.002)
