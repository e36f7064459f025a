"""Time to the program's first screen, against the least that Textual can do."""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.result import Result
from benchmarks.terminal import GPULENS, Terminal

MINIMAL = """
from textual.app import App
from textual.widgets import Label

class Minimal(App):
    def compose(self):
        yield Label("Kernels")

Minimal().run()
"""


def measure(scratch: Path) -> Iterator[Result]:
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(9):
        commands = ([GPULENS, "--demo"], [sys.executable, "-c", MINIMAL])
        for command, taken in zip(commands, times, strict=True):
            with Terminal(command, scratch, (120, 40)) as terminal:
                taken.append(terminal.wait_for("Kernels"))
    ours, minimal = map(median, times)
    yield Result("first frame", ours, "s", minimal, "a minimal Textual app", most_times=1.5)
