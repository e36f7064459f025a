"""A million simple threads in the emulator, against NumPy doing the same sums."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.result import Result
from tui.engine.project.options import Options
from tui.engine.runner.case_run import run_case
from tui.engine.runner.session import Session
from tui.engine.spec.files import read_spec

SOURCE = """
__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}"""
SPEC = """
source = "saxpy.cu"
kernel = "saxpy"
threads = "n"
block = 256
args = [
    { name = "n", type = "int32", value = 1_048_576 },
    { name = "a", type = "float32", value = 2.5 },
    { name = "x", type = "float32", shape = "n", fill = "random" },
    { name = "y", type = "float32", shape = "n", fill = "random" },
]
checks = [{ buffer = "y", expect = "a * x + y" }]
"""


def measure(scratch: Path) -> Iterator[Result]:
    (scratch / "saxpy.cu").write_text(SOURCE)
    (scratch / "saxpy.toml").write_text(SPEC)
    spec = read_spec(scratch / "saxpy.toml")
    with Session(None, Options()) as session:
        _, *results = (run_case(session, spec, spec.cases[0]) for _ in range(6))
    if bad := next((each for each in results if each.outcome != "pass"), None):
        raise SystemExit(bad.message)
    x, y = results[0].before.values()
    began = time.perf_counter()
    for _ in range(20):
        y + 2.5 * x
    numpy_s = (time.perf_counter() - began) / 20
    name = "a million threads, in three orders and checked"
    yield Result(name, median(each.wall_s for each in results), "s", numpy_s, "NumPy", most=3)
