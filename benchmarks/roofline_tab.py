"""A measurement from the app against one from the command, and keys while it runs."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.result import Result
from benchmarks.roofline import ours
from benchmarks.terminal import GPULENS, Terminal
from tui.demo import sample_folder

ROUNDS = 9  # on a shared host, either side can lose a fifth for a whole run


def _in_app(scratch: Path, keys: str = "") -> tuple[dict[str, float], list[float]]:
    with Terminal([GPULENS, sample_folder() / "sgemm.cu"], scratch, (200, 50)) as terminal:
        terminal.wait_for("instructions")
        terminal.send("5f")
        terminal.wait_for("Sweep")
        while terminal.press(""):  # until the samples are all analysed
            pass
        terminal.send("jlr")
        terminal.wait_for("s left")
        answers = [terminal.press(key) for key in keys]
        terminal.wait_for("Saved as")
    newest = max(scratch.glob("gpulens/rooflines/*/*.json"), key=lambda path: path.stat().st_mtime)
    ceilings = json.loads(newest.read_bytes())["results"][0]["ceilings"]
    return {each["name"]: each["value"] for each in ceilings}, answers


def measure(scratch: Path) -> Iterator[Result]:
    alone, watched = defaultdict(list), defaultdict(list)
    for _ in range(ROUNDS):
        for (name, _), value in ours(scratch, "--quick")[1].items():
            alone[name].append(value)
        for name, value in _in_app(scratch)[0].items():
            watched[name].append(value)
    for name, values in alone.items():
        unit = "GFLOP/s" if name.startswith("fp") else "GB/s"
        label, baseline = f"{name} from the tab", median(values)
        yield Result(label, median(watched[name]), unit, baseline, "the command", least_times=0.95)
    answers = _in_app(scratch, "jk" * 6)[1]
    yield Result(
        "a key while measuring", median(answers), "ms", min(answers), "the fastest", most=100
    )
