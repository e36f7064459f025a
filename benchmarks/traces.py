"""A real trace repeated to a million events against `json.load`, and to ten million in the app."""

import gzip
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from benchmarks.result import Result
from benchmarks.terminal import GPULENS, Terminal

_SEED = Path(__file__).resolve().parents[2] / "shared/data/traces/mi300x_qwen/trace.json.gz"
_COUNTERS = re.compile(r'(?:(?<="ts": )|(?<="correlation": )|(?<=ProfilerStep#))(\d+)')
_LOAD = "import json, sys; json.load(open(sys.argv[1]))"
# Each returns to where it started, so that it can be repeated.
_KEYS = {"next event": "lh", "zoom": "+-", "pan": "LH", "next row": "jk", "launch and kernel": "cc"}


def grow(target: Path, events: int) -> None:
    """Repeat the seed's one step, later each time and with other ids."""
    with gzip.open(_SEED) as packed:
        document = json.load(packed)
    seed = document.pop("traceEvents")
    times = [event["ts"] for event in seed if event["ph"] == "X"]
    period = int(max(times) - min(times)) + 50_000
    texts = _COUNTERS.split(",\n".join(map(json.dumps, seed)))
    numbers = [
        (int(number), 1 if before.endswith("#") else period)
        for before, number in zip(texts[::2], texts[1::2], strict=False)
    ]
    with target.open("w") as file:
        file.write(f'{json.dumps(document)[:-1]}, "traceEvents": [\n')
        for copy in range(-(-events // len(seed))):
            texts[1::2] = [str(number + copy * step) for number, step in numbers]
            file.write((",\n" if copy else "") + "".join(texts))
        file.write("\n]}")


def _cost(command: Sequence[str | Path]) -> tuple[float, float]:
    """CPU seconds, and the most megabytes."""
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def against_json(path: Path) -> Iterator[Result]:
    commands: tuple[Sequence[str | Path], ...] = (
        [sys.executable, "-c", _LOAD, path],
        [GPULENS, "trace", path, "--format", "json"],
    )
    runs = [[*map(_cost, commands)] for _ in range(3)]
    (bare_s, bare_mb), (own_s, own_mb) = (
        [median(run[side][figure] for run in runs) for figure in (0, 1)] for side in (0, 1)
    )
    yield Result("a million events, CPU time", own_s, "s", bare_s, "json.load", most_times=1)
    yield Result("their memory", own_mb, "MB", bare_mb, "json.load", most_times=0.5)


def in_the_app(path: Path, scratch: Path) -> dict[str, float]:
    """Give the CPU milliseconds of each key in the timeline, and the peak megabytes."""
    with Terminal([GPULENS, path], scratch, (200, 50)) as terminal:
        terminal.wait_for("Overview", limit_s=900)
        terminal.wait_until_quiet()
        figures = {"CPU seconds": terminal.cpu_s}
        terminal.press("vt0++")
        for name, keys in _KEYS.items():
            before = terminal.cpu_s
            for key in keys * 10:
                terminal.press(key)
            figures[name] = (terminal.cpu_s - before) * 1000 / (10 * len(keys))
        return figures | {"megabytes": terminal.peak_megabytes}


def measure(scratch: Path) -> Iterator[Result]:
    grow(path := scratch / "grown.json", 1_000_000)
    yield from against_json(path)
    small = in_the_app(_SEED, scratch)
    grow(path, 10_000_000)
    large, size = in_the_app(path, scratch), path.stat().st_size / 1e6
    opening = "CPU seconds"
    yield Result("opening ten million events", large[opening], "s", small[opening], "one step")
    yield Result("their memory", large["megabytes"], "MB", size, "the file", most=4000)
    for name in _KEYS:
        yield Result(
            f"{name} in their timeline", large[name], "ms", small[name], "one step", most=50
        )
