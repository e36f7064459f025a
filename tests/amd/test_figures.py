"""Occupancy, time bounds, and profiles joined to AMD code."""

import pytest

from tests.amd.builds import SOURCE, assembly
from tests.helpers import analysed, write
from tests.workloads import read_rows
from tui.engine.analysis import time_text
from tui.engine.analysis.inputs import open_all
from tui.engine.analysis.profile_links import link
from tui.engine.gpu.amd_words import in_amds_words
from tui.engine.project.options import Options

COPY = """#include <hip/hip_runtime.h>
__global__ void vecCopy(double *a, double *b, double *c, int n, int stride) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id < n) c[id] = a[id];
}
__global__ void subtract_kernel(float *d, const float *b, const float *c, int width, int height) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < width) d[i] = b[i] - c[i];
}
"""


def test_occupancy_equals_llvms(data, as_json):
    path = data / "occupancy" / "amd_cases.csv"
    expected = [int(row["waves_per_simd"]) for row in read_rows(path)]
    cases = as_json("occupancy", "--batch", path)["cases"]
    assert len(expected) > 400 and [case["waves_per_simd"] for case in cases] == expected


def test_agprs_share_the_register_file_from_gfx90a_on(as_json):
    words = "--threads", 256, "--regs", 64, "--agprs", 64, "--smem", 0
    waves = (as_json("occupancy", "--cc", cc, *words) for cc in ("gfx908", "gfx90a"))
    assert [case["waves_per_simd"] for case in waves] == [256 // 64, 512 // 128]


def test_a_copy_is_bounded_by_what_it_reads_and_writes(tmp_path, as_json):
    source, count = write(tmp_path / "k.s", assembly("gfx942", COPY)), 1 << 24
    launch = "--block", 256, "--grid", count // 256, "--arg", f"3={count}", "--kernel", "vecCopy"
    for gpu, gbytes in (("MI300X", 5300), ("MI325X", 6000)):
        (kernel,) = as_json("estimate", source, *launch, "--gpu", gpu)["kernels"]
        assert kernel["time_ns"] == pytest.approx(2 * 8 * count / gbytes, rel=0.01)


def test_findings_decide_a_comparison_and_bounds_do_not(tmp_path, run):
    old = write(tmp_path / "old.s", assembly("gfx942", COPY))
    busier = "\tv_rcp_f64_e32 v[0:1], v[0:1]\n" * 200 + "\ts_endpgm"
    new = write(tmp_path / "new.s", assembly("gfx942", COPY).replace("\ts_endpgm", busier))
    gate = "--fail-on", "regression", "--block", 256, "--grid", 4096
    assert run("diff", old, new, *gate)[0] == 0
    padded = write(
        tmp_path / "padded.s", assembly("gfx942", SOURCE.replace("[32][32]", "[32][33]"))
    )
    assert run("diff", padded, write(tmp_path / "k.s", assembly()), *gate[:2])[0] == 1


@pytest.mark.parametrize(
    ("profile", "name"),
    [("amd/mi300x_vcopy", "vecCopy"), ("traces/rocprofv3_csv_2025", "subtract_kernel")],
)
def test_dispatches_are_linked_to_their_code(data, tmp_path, profile, name):
    source = write(tmp_path / "k.s", assembly("gfx942", COPY))
    kernels = link([*open_all([data / profile, source], Options()).values()], Options()).kernels
    (kernel,) = (kernel for kernel in kernels if kernel.name == name)
    assert kernel.time_ns and next(kernel.code.listings([kernel.symbol])).instructions


def test_a_workload_is_not_linked_to_code_for_another_target(data, tmp_path, run):
    source = write(tmp_path / "k.s", assembly("gfx942", COPY))
    assert "ran on gfx90a" in "".join(run("analyze", data / "amd/mi200_vcopy", source)[1:])


def test_findings_rank_by_their_instructions_part_in_the_bound_and_sizes_are_no_gain(tmp_path):
    text = """#include <hip/hip_runtime.h>
    __global__ void gemv(float *__restrict__ y, const float *a, int n) {
        int row = blockIdx.x * blockDim.x + threadIdx.x;
        for (int k = 0; k < n; ++k) y[row] += a[row * n + k] * 0.1;
    }
    void run(float *x) { gemv<<<16, 256>>>(x, x, 4096); }"""
    (analysis,) = analysed(write(tmp_path / "k.hip", text)).values()
    rules = [finding.rule for finding in analysis.findings]
    assert rules[0] == "uncoalesced-access" and "accidental-fp64" in rules
    halved = [argument._replace(value=2048) for argument in analysis.arguments]
    assert time_text.other_sizes(analysis.arguments, halved) == ["n"]


def test_an_option_keeps_its_spelling_in_amds_words():
    assert in_amds_words("more warps: --num-warps 8") == "more waves: --num-warps 8"
