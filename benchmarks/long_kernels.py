"""One kernel with ten times the loop body, the loops or the cases, against that kernel."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean, median

from benchmarks.result import Result
from benchmarks.terminal import GPULENS, Terminal
from tui.engine.analysis.inputs import open_all
from tui.engine.analysis.kernels import analyse, program_of
from tui.engine.base.garbage import collect_rarely
from tui.engine.project.options import Options

PARTS = 200
_MOST_TIMES = 12
_HEAD = (
    "__global__ void long_kernel(const float *in, float *out, const int *kinds, int n) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n    float x = in[i];\n"
)


def loop_body(parts: int) -> str:
    steps = (
        f"x = x * in[k * n + i + {32 * step}] + {step}.5f; out[i + {32 * step}] = x;\n"
        for step in range(parts)
    )
    return f"{_HEAD}#pragma unroll 1\nfor (int k = 0; k < n; ++k) {{\n{''.join(steps)}}}\n}}\n"


def loops(parts: int) -> str:
    each = (
        f"#pragma unroll 1\nfor (int k = {part}; k < n; ++k) out[i + {32 * part}] += x * in[k];\n"
        for part in range(parts)
    )
    return f"{_HEAD}{''.join(each)}}}\n"


def cases(parts: int) -> str:
    each = (
        f"case {part}: x = x * {part}.5f + in[i + {32 * part}]; out[k * n + i + {part}] = x; "
        f"x += in[k + {part}]; break;\n"
        for part in range(parts)
    )
    body = f"for (int k = 0; k < n; ++k) switch (kinds[k]) {{\n{''.join(each)}}}\n"
    return f"{_HEAD}#pragma unroll 1\n{body}out[i] = x;\n}}\n"


SHAPES: dict[str, Callable[[int], str]] = {"steps": loop_body, "loops": loops, "cases": cases}


def analysis_seconds(source: Path) -> float:
    """Time the rules and the time model, without the compiler and the disassembler."""
    (kernel,) = open_all([source], Options())[source].kernels
    program = program_of(kernel)
    start = time.process_time()
    analysis = analyse(kernel, program)
    assert not analysis.unchecked, analysis.unchecked
    return time.process_time() - start


def _short_and_long(short: Path, long: Path) -> tuple[float, float]:
    """A shared machine's speed drifts, so the short kernel is timed on both sides of the long."""
    before = [analysis_seconds(short) for _ in range(3)]
    longer = analysis_seconds(long)
    return mean(before + [analysis_seconds(short) for _ in range(3)]), longer


def measure(scratch: Path) -> Iterator[Result]:
    collect_rarely()  # as the command does
    for name, written in SHAPES.items():
        short, long = scratch / f"{name}.cu", scratch / f"more_{name}.cu"
        short.write_text(written(PARTS))
        long.write_text(written(10 * PARTS))
        runs = [_short_and_long(short, long) for _ in range(3)]
        usual, longer = map(median, zip(*runs, strict=True))
        title = f"a kernel of {10 * PARTS:,} {name}"
        yield Result(title, longer, "s", usual, "a tenth", most_times=_MOST_TIMES)
    yield from _quitting(scratch / "more_loops.cu", scratch)


def _quitting(source: Path, scratch: Path) -> Iterator[Result]:
    def seconds(path: Path, busy_with: str, ending: Callable[[Terminal], object]) -> float:
        with Terminal([GPULENS, path], scratch, (80, 24)) as terminal:
            terminal.wait_for(busy_with)
            terminal.bytes_within(1)
            ending(terminal)
            return terminal.seconds_to_end()

    (unbuilt := scratch / "unbuilt.cu").write_text(f"// not in the cache\n{source.read_text()}")
    idle = seconds(scratch / "steps.cu", "long_kernel", lambda terminal: terminal.send("q"))
    endings: dict[str, Callable[[Terminal], object]] = {
        "q": lambda terminal: terminal.send("q"),
        "Ctrl+C": lambda terminal: terminal.send("\x03"),
        "SIGTERM": Terminal.terminate,
    }
    for name, ending in endings.items():
        for path, busy_with in ((source, "Analysing"), (unbuilt, "Compiling")):
            took = seconds(path, busy_with, ending)
            yield Result(f"{name} while {busy_with.lower()}", took, "s", idle, "when idle", most=1)
