"""A smoke test of each dependency whose early releases broke something. See `make test-lowest`."""

import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.driving import running
from tests.helpers import ROOT, SAMPLES, run_tool, spec_file, write
from tui.engine.isa.elf import Cubin
from tui.engine.toolchain import tools
from tui.engine.toolchain.recipe import Recipe
from tui.engine.toolchain.runnable import assembled_with_cuda_12, cubin_for, cuda_12_compilers

LIBRARIES = """#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cub/warp/warp_reduce.cuh>
__global__ void k(__half *x, __nv_bfloat16 *y) {
    __shared__ cub::WarpReduce<float>::TempStorage room;
    cooperative_groups::this_thread_block().sync();
    x[threadIdx.x] = cub::WarpReduce<float>(room).Sum(y[threadIdx.x]);
}
"""
# What PyPI's builds of PyTorch 2.5 to 2.14 pin, of the packages that gpulens names too.
PYTORCH_PINS = {
    "nvidia-cuda-nvrtc-cu12": ("12.4.127", "12.6.77", "12.8.93"),
    "nvidia-cuda-runtime-cu12": ("12.4.127", "12.6.77", "12.8.90"),
    "cuda-python": ("12.9.4", "13.0.3"),  # which each take their own cuda-bindings
    "nvidia-cuda-nvrtc": ("13.0.88",),
    "nvidia-cuda-runtime": ("13.0.96",),
    "nvidia-nvjitlink": ("13.0.88",),
}


def test_every_module_imports_with_no_extra_and_no_triton():
    script = """
import importlib, pkgutil, sys, gpulens, tui
sys.modules.update(dict.fromkeys(["triton", "torch", "pygls", "lsprotocol", "zstandard", "rocm"]))
for module in pkgutil.walk_packages(tui.__path__, "tui.", onerror=lambda name: None):
    if not module.name.startswith(("tui.guest", "tui.lsp", "tui.__main__")):
        importlib.import_module(module.name)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_every_extra_admits_what_pytorch_pins():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for texts in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, texts):
            assert all(pin in wanted.specifier for pin in PYTORCH_PINS.get(wanted.name, ())), wanted


@pytest.mark.exhaustive
async def test_the_app_opens_source_and_shows_every_tab():
    async with running(SAMPLES / "transpose.cu") as user:
        await user.sees("Uncoalesced")
        await user.press(
            *"234567", "question_mark", "escape", "ctrl+p", "escape", "o", "escape", "1"
        )
        await user.sees("Uncoalesced")


@pytest.mark.exhaustive
def test_each_compiler_and_tool_works(tmp_path, as_json, run):
    for name in ("nvcc", "nvdisasm", "cuobjdump"):
        assert "site-packages" in str(tools.require(name))
    for text in (LIBRARIES, f"#include <vector>\n{LIBRARIES}int main() {{ k<<<1, 32>>>(0, 0); }}"):
        assert as_json("analyze", write(tmp_path / "k.cu", text))["kernels"][0]["instructions"]
    assert as_json("test", spec_file(tmp_path))["cases"][0]["outcome"] == "pass"
    assert run("roofline", "--device=cpu", "--quick", "--out", tmp_path / "roofs.png")[0] == 0


@pytest.mark.exhaustive
@pytest.mark.parametrize("arch", ["sm_70", "sm_90"])
def test_the_cu12_extra_builds_for_an_older_driver(tmp_path, arch):
    if not any(cuda_12_compilers()):
        pytest.skip("needs the cu12 extra")
    for source in (write(tmp_path / "k.cu", LIBRARIES), *(ROOT / "tui" / "kernels").glob("*.cu")):
        entries = Cubin(cubin_for(source, arch, "12.4")).entries
        assert {entry.cuda_version // 10 for entry in entries} == {12}
    run_tool("nvcc", "-ptx", SAMPLES / "sgemm.cu", "-o", ptx := tmp_path / "k.ptx")
    cubin = assembled_with_cuda_12(ptx.read_text(), Recipe(ptx, "sm_90", ""))
    assert Cubin(cubin).entries[0].cuda_version // 10 == 12
