"""Redrawing the Occupancy tab after an edit, against moving the cursor in its form."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.result import Result
from benchmarks.terminal import GPULENS, Terminal
from tui.demo import sample_folder


def measure(scratch: Path) -> Iterator[Result]:
    for size in ((80, 24), (200, 50)):
        with Terminal([GPULENS, sample_folder() / "sgemm.cu"], scratch, size) as terminal:
            terminal.wait_for("instructions")
            terminal.send("4")
            terminal.wait_for("Block size")
            while terminal.press(""):  # until the samples are all analysed
                pass
            moves = median(map(terminal.press, "jk" * 8))
            edits = median(map(terminal.press, "l" * 8 + "j" + "L" * 8))  # threads, then registers
        label = f"an edit of the occupancy form at {size[0]}x{size[1]}"
        yield Result(label, edits, "ms", moves, "a cursor move", most=100)
