import subprocess
from functools import cache
from pathlib import Path

from tui.engine.analysis import analyse_all
from tui.engine.opening import open_path
from tui.engine.options import Options
from tui.engine.toolchain import tools

ROOT = Path(__file__).resolve().parents[1]
KERNELS = ROOT / "tests" / "kernels"
SAMPLES = ROOT / "sample_data"
ARCHS = ("sm_80", "sm_90", "sm_120")
SCALE = """
__global__ void scale(const float *in, float *out, float factor) {
    out[threadIdx.x] = in[threadIdx.x] * factor;
}
"""


def opened(path, **options):
    return open_path(Path(path), Options(**options))


def analysed(path, **options):
    return {each.kernel.name: each for each in analyse_all(opened(path, **options).kernels)}


analysed_once = cache(analysed)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def run_tool(name, *arguments):
    done = subprocess.run(
        [tools.require(name), *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr
