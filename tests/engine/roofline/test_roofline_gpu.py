"""The real launch code and bindings, against the stand-in driver."""

import json
import os
import pty
from dataclasses import asdict

import pytest

from tests.helpers import SAMPLES, in_ci, write
from tui.engine.model.architecture import Gpu
from tui.engine.roofline.gpu_plan import caches_of
from tui.engine.roofline.result_files import open_rooflines

SMALL = ("--memory", "1M", "--block-threads", "32")
BRIEF = {"STANDIN_SLOWER": "1000"}  # one trial then makes a sample


@pytest.fixture
def roofline(python):
    def call(*words, **options):
        options = {**BRIEF, **options}
        done = python("-m", "tui", "roofline", "--format", "json", *words, **options)
        return done.returncode, json.loads(done.stdout or "{}"), done.stderr

    return call


@pytest.mark.exhaustive
def test_a_full_sweep_checks_every_kernel_and_names_every_level(roofline, tmp_path):
    status, found, _ = roofline(
        "--device", "cuda:1", "--threads", "64", "--blocks", "3", "--ops", "5", "--memory", "1M",
        "--out", tmp_path / "gpu.json", STANDIN_THROTTLE=str(0x44), STANDIN_SLOWER="10",
    )  # fmt: skip
    assert status == 0
    names = {(each["name"], each["pattern"]) for each in found["ceilings"]}
    assert names == {
        *((name, None) for name in ("fp16", "fp32", "fp64")),
        *((name, pattern) for name in ("L2", "DRAM") for pattern in ("read", "update", "copy")),
        *[
            ("shared", "read"),
            ("L1", "read"),
            ("host to device", "copy"),
            ("device to host", "copy"),
        ],
    }
    for each in found["ceilings"]:
        assert (each["device"], each["device_name"]) == ("cuda:1", "Stand-in B (emulated)")
        assert each["flags"] == ["throttled by the power cap", "throttled by heat"]
        assert each["clock_mhz"] == 1200
    assert any("Tensor cores are not measured" in each for each in found["results"][0]["notes"])
    result = open_rooflines([tmp_path / "gpu.json"]).results[0]
    runs = [run for each in result.points for run in each.runs]
    assert max(each.trials for each in runs) > 2
    assert max(max(each.seconds) for each in runs) < 1e5  # or one was timed from an idle GPU
    cases = [asdict(each.case) for each in result.points]
    assert {each["operations"] for each in cases} == {0, 1, 4, 5}
    assert max(each["blocks"] or 0 for each in cases) == 3
    assert max(each["working_set"] for each in cases) == 1 << 20


def test_nvml_is_matched_by_uuid_and_a_busy_gpu_needs_consent(roofline):
    reordered = {"CUDA_VISIBLE_DEVICES": "1,0", "STANDIN_BUSY": "1"}
    status, found, errors = roofline("--device", "cuda:0", "--quick", **reordered)
    assert (status, found) == (2, {})
    assert "Stand-in B (emulated) (cuda:0) is busy: 1 process, 87% load" in errors
    status, found, _ = roofline("--device", "gpu-a0a0", "--quick", *SMALL, **reordered)
    assert {(each["device"], *each["flags"]) for each in found["ceilings"]} == {("cuda:1",)}


def test_at_a_terminal_it_asks_and_marks_the_result_contended(roofline):
    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")
    status, found, _ = roofline(
        "--device",
        "cuda",
        "--quick",
        *SMALL,
        stdin=theirs,
        stderr=theirs,
        STANDIN_BUSY="0",
        STANDIN_MIG="0",
    )
    assert status == 0
    assert b"is busy: 1 process. Measuring would slow that work" in os.read(ours, 4096)
    # An instance has its own processes, and its card's clock.
    assert {(each["clock_mhz"], *each["flags"]) for each in found["ceilings"]} == {
        (1100, "contended")
    }


@pytest.mark.parametrize(
    ("kernel", "roof"),
    [pytest.param("peak_fp16", "fp16", marks=pytest.mark.exhaustive), ("read_past_l1", "DRAM")],
)
def test_a_kernel_that_skips_work_sets_no_roof(roofline, kernel, roof):
    status, found, _ = roofline("--device", "cuda", "--quick", *SMALL, STANDIN_SKIP=kernel)
    names = {each["name"] for each in found["ceilings"]}
    assert status == 1
    assert "fp32" in names
    assert roof not in names
    assert "its checksum is wrong" in found["results"][0]["failures"][0]


def test_a_fault_keeps_what_was_measured(roofline):
    status, found, errors = roofline(
        "--device", "cuda", "--quick", *SMALL, STANDIN_FAULT="window_in_l1"
    )
    assert status == 2
    assert "failed: the driver answered CUDA_ERROR_ILLEGAL_ADDRESS" in errors
    assert "Traceback" not in errors
    assert [each["name"] for each in found["ceilings"]][-1] == "shared"
    assert not found["results"][0]["complete"]


@pytest.mark.parametrize(
    ("words", "variables", "message"),
    [
        (["--device", "cuda:2"], {}, "not one of the visible GPUs: cuda:0 (Stand-in A"),
        (["--device", "cuda"], {"CUDA_VISIBLE_DEVICES": ""}, "CUDA_VISIBLE_DEVICES set to ''"),
        (["--device", "cuda"], {"STANDIN_INIT_ERROR": "802"}, "nvidia-fabricmanager"),
        (["--device", "cuda", "--memory", "1G"], {}, "MiB free"),
        (["--device", "cuda"], {"STANDIN_CUDA": "12040"}, "gpulens[cu12]"),
    ],
)
def test_what_cannot_run_says_why(roofline, words, variables, message):
    status, _, errors = roofline(*words, **variables)
    assert status == 2
    assert message in errors


@pytest.mark.parametrize("from_host", in_ci(True, of=(False, True)))
def test_the_mixer_runs_cpu_and_gpu(roofline, from_host):
    status, found, _ = roofline(
        "--offload", "1/4", "--ops", "4", *SMALL, *["--from-host"] * from_host
    )
    assert status == 0
    assert {each["device"] for each in found["ceilings"]} == {"cpu", "cuda:0"}
    _, gpu = found["mixer"]["processors"]
    assert (gpu["intensity"], gpu["shares_memory"]) == (0.5, from_host)
    assert [each["offload"] for each in found["mixer"]["splits"]] == [0.25]


def test_l1_follows_from_shared_memory():
    for shared, whole in {64: 96, 96: 128, 100: 128, 164: 192, 228: 256}.items():
        assert caches_of(Gpu("", 8, 0, 1, shared_bytes=shared << 10))["L1"] == whole << 10


def test_events_are_timed_under_a_driver_older_than_the_bindings(python):
    script = """from tui.engine.devices.driver import Context
context = Context(0)
clear = lambda place=context.allocate(4096): context.clear(place, 4096)
clear()
print(0 < context.timed(clear, lambda: None) < 60)"""
    done = python("-c", script, STANDIN_CUDA="12020")
    assert done.stdout == "True\n", done.stderr


LAUNCH = """
import sys
from pathlib import Path
import numpy as np
from tui.engine.devices.driver import Context, DriverError
from tui.engine.toolchain.runnable import cubin_for

context = Context(0)
kernels = context.load(cubin_for(Path(sys.argv[1]), "sm_90", "13.0"))

def launch(name, grid, block, *values):
    arrays = {at: each for at, each in enumerate(values) if isinstance(each, np.ndarray)}
    places = {at: context.allocate(each.nbytes) for at, each in arrays.items()}
    for at, each in arrays.items():
        context.upload(places[at], each)
    kernel = next(each for symbol, each in kernels.items() if name in symbol)
    context.launch(kernel, grid, block, [places.get(at, each) for at, each in enumerate(values)])
    for at, each in arrays.items():
        context.download(places[at], each)
"""
WARP_KERNELS = """
template <int WIDTH> __global__ void across(const int *in, int *out) {
    int value = in[threadIdx.x], *row = out + threadIdx.x * 6;
    row[0] = __shfl_up_sync(~0u, value, 3, WIDTH);
    row[1] = __shfl_down_sync(~0u, value, 3, WIDTH);
    row[2] = __shfl_sync(~0u, value, 5, WIDTH);
    row[3] = __popc(__ballot_sync(~0u, value % 2));
    row[4] = __syncthreads_count(value % 2);
    if (threadIdx.x % 32 >= 16) return;
    row[5] = __reduce_add_sync(0xffff, value);
}
template __global__ void across<8>(const int *, int *);
__global__ void overrun(int *out) { out[blockIdx.x * 64 + threadIdx.x] = 1; }
"""


@pytest.mark.exhaustive
def test_the_emulator_agrees_with_numpy_on_a_tiled_product(python):
    script = """
a, b = np.random.default_rng(0).random((2, 256, 256), np.float32)
c = np.zeros_like(a)
launch("sgemm_fixed", [2, 2], [256], a, b, c, np.int32(256))
print(np.allclose(c, a @ b, rtol=1e-4))
"""
    done = python("-c", LAUNCH + script, SAMPLES / "sgemm.cu")
    assert done.stdout == "True\n", done.stderr


def test_the_emulator_exchanges_within_warps_and_names_a_faulting_thread(python, tmp_path):
    script = """
values = np.random.default_rng(0).integers(99, size=64, dtype=np.int32)
out = np.zeros((64, 6), np.int32)
launch("across", [1], [64], values, out)
eights, warps = values.reshape(8, 8), values.reshape(2, 32)
expected = [
    np.hstack([eights[:, :3], eights[:, :5]]), np.hstack([eights[:, 3:], eights[:, 5:]]),
    eights[:, 5].repeat(8), (warps % 2).sum(1).repeat(32), np.full(64, (values % 2).sum()),
    warps[:, :16].sum(1, keepdims=True) * (np.arange(32) < 16),
]
print([np.array_equal(out[:, at], each.ravel()) for at, each in enumerate(expected)].count(True))
try:
    launch("overrun", [3], [64], np.zeros(128, np.int32))
except DriverError as error:
    print(error)
"""
    done = python("-c", LAUNCH + script, write(tmp_path / "warps.cu", WARP_KERNELS))
    assert done.stdout.startswith("6\nthe driver answered CUDA_ERROR_ILLEGAL_ADDRESS"), done.stderr
    assert "thread (0,0,0) of block (2,0,0) uses an address outside every buffer" in done.stderr
