"""Each tab's first opening in the demo, against its second."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.result import Result
from benchmarks.terminal import GPULENS, Terminal
from tui.app import TABS

_RUNS = 3
_MOST_MS = 100


def measure(scratch: Path) -> Iterator[Result]:
    runs = [_openings(scratch) for _ in range(_RUNS)]
    for number, name in TABS.items():
        first, again = (median(run[number][side] for run in runs) for side in (0, 1))
        yield Result(f"first opening of {name}", first, "ms", again, "its next", most=_MOST_MS)


def _openings(scratch: Path) -> dict[int, tuple[float, float]]:
    """Time from each tab's key to the end of the first frame that shows it."""
    with Terminal([GPULENS, "--demo"], scratch, (160, 45)) as terminal:
        terminal.wait_for("1/5")
        terminal.wait_until_quiet()
        rounds = []
        for _ in range(2):
            times = {}
            for number in TABS:
                times[number] = terminal.first_answer(str(number))
                terminal.wait_until_quiet(0.4)
            rounds.append(times)
        return {number: (rounds[0][number], rounds[1][number]) for number in TABS}
