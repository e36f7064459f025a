import json
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from tui.engine.analysis.batches import analyse_all
from tui.engine.analysis.inputs import open_path
from tui.engine.model.roofline import Ceiling, Roofline
from tui.engine.project.options import Options
from tui.engine.roofline import stored
from tui.engine.toolchain import tools

ROOT = Path(__file__).resolve().parents[1]
KERNELS = ROOT / "tests" / "kernels"
SAMPLES = ROOT / "sample_data"
STORED_ROOFLINES = ROOT / "tests" / "stored" / "roofline-1.json"
ARCHS = ("sm_80", "sm_90", "sm_120")
SCALE = """
__global__ void scale(const float *in, float *out, float factor) {
    out[threadIdx.x] = in[threadIdx.x] * factor;
}
"""
COLUMN = """__global__ void column(const float *__restrict__ in, float *__restrict__ out) {
    out[threadIdx.x * 64] = in[threadIdx.x];
}
"""
RUNNING = KERNELS / "running"
SAXPY_SOURCE = """__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}
"""
SAXPY = {
    "source": '"saxpy.cu"',
    "kernel": '"saxpy"',
    "grid": "[4]",
    "block": "[256]",
    "args": """[
  { name = "n", type = "int32", value = 1000 },
  { name = "a", type = "float32", value = 2.5 },
  { name = "x", type = "float32", shape = [1000], fill = "random" },
  { name = "y", type = "float32", shape = [1000], fill = "range" },
]""",
    "checks": '[{ buffer = "y", expect = "a * x + y", rtol = 1e-5, atol = 1e-6 }]',
}


def opened(path, **options):
    return open_path(Path(path), Options(**options))


def analysed(path, **options):
    return {each.kernel.name: each for each in analyse_all(opened(path, **options).kernels)}


analysed_once = cache(analysed)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def database(folder, *commands, file="k.cu", directory="."):
    entries = [{"directory": directory, "file": file, "command": each} for each in commands]
    return write(folder / "compile_commands.json", json.dumps(entries))


def run_tool(name, *arguments):
    done = subprocess.run(
        [tools.require(name), *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def made_up_nodes(folder):
    like = Roofline(
        "made-up GPU", "gpu", "measured", address="cuda:0", ranks=5, time="2026-01-01T00:00+00:00"
    )
    for rank, bandwidth in enumerate([3000, 2990, 2100, 3010]):
        roofs = Ceiling("compute", "fp32", 6e4 + rank), Ceiling("memory", "DRAM", bandwidth, "read")
        result = replace(like, host=f"node{rank}", rank=rank, ceilings=roofs)
        write(folder / stored.file_name(result), stored.encoded([result]).decode())
    return folder


def spec_file(folder, text="", source=SAXPY_SOURCE, **keys):
    """A spec of saxpy, with `keys` in place of its own and `text` after them."""
    write(folder / "saxpy.cu", source)
    lines = (f"{key} = {value}\n" for key, value in {**SAXPY, **keys}.items() if value is not None)
    return write(folder / "saxpy.toml", "".join(lines) + text)


def in_ci(*chosen, of):
    """Give the values of one parameter, with all but the chosen ones marked `exhaustive`."""
    assert all(value in of for value in chosen)
    mark = pytest.mark.exhaustive
    return [value if value in chosen else pytest.param(value, marks=mark) for value in of]
