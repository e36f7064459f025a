"""The real launch code and bindings of `run`, `test` and `tune`, against the stand-in driver."""

import json
import sys

import pytest

from tests.helpers import RUNNING, SAMPLES, SAXPY, opened, spec_file, write
from tui.engine.base.errors import InputError
from tui.engine.devices.cuda import Driver
from tui.engine.isa.elf import Cubin
from tui.engine.model import Location
from tui.engine.model.architecture import Gpu
from tui.engine.project.options import Options
from tui.engine.readers.sanitizer import findings_in, why_unfinished
from tui.engine.runner import builds
from tui.engine.toolchain import runnable, tools

# Made up, in the layout of NVIDIA's manual.
MEMCHECK = """========= COMPUTE-SANITIZER
========= Invalid __global__ write of size 4 bytes
=========     at saxpy(int, float, const float *, float *)+0xa0 in /k/my saxpy.cu:3
=========     by thread (232,0,0) in block (3,0,0)
=========     Access at 0x7f0000000fa0 is out of bounds
=========     and is 1 bytes after the nearest allocation at 0x7f0000000000 of size 4,000 bytes
=========
the kernel's own words
========= Invalid __global__ write of size 4 bytes
=========     at saxpy(int, float, const float *, float *)+0xa0 in /k/my saxpy.cu:3
=========     by thread (233,0,0) in block (3,0,0)
=========
========= ERROR SUMMARY: 2 errors
"""
OTHERS = """========= Error: Race reported between Write access at k(float *)+0x70 in /k/k.cu:8
=========     and Read access at k(float *)+0xb0 in /k/k.cu:10 [128 hazards]
=========
========= Barrier error detected. Invalid arguments.
=========     at __syncwarp(unsigned int)+0xe0 in /usr/local/cuda/include/sm_30_intrinsics.hpp:110
=========     by thread (16,0,0) in block (0,0,0)
=========         Device Frame: k(float *)+0xb0 in /k/k.cu:12
=========
========= Invalid __shared__ read of size 4 bytes
=========     at 0x00000230 in /k/k.cu:57:k(float *)
========= Program hit CUDA_ERROR_LAUNCH_FAILED (error 719) on CUDA API call to cuCtxSynchronize.
"""


@pytest.fixture
def on_gpu(python):
    def call(*words, status=0, **variables):
        variables["STANDIN_SLOWER"] = "1000"  # so that a few launches are enough
        done = python("-m", "tests.standin.command", *words, "--format", "json", **variables)
        assert done.returncode == status, done.stdout + done.stderr
        return {each["name"]: each for each in json.loads(done.stdout)["cases"]}

    return call


@pytest.mark.exhaustive
def test_every_sample_passes_and_is_timed(on_gpu):
    cases = on_gpu("test", SAMPLES).values()
    assert len(cases) == 11
    assert all((e["outcome"], e["device"]) == ("pass", "cuda:0") and e["time_ms"] for e in cases)
    assert max(each["time_ms"] for each in cases) < 1e8  # or one was timed from an idle GPU


@pytest.mark.exhaustive
def test_textures_symbols_dynamic_shared_memory_and_other_orders_reach_the_driver(on_gpu):
    names = "reversed", "smoothed", "halfway", "places"
    cases = on_gpu("test", RUNNING / "features.toml", *(f"--case={each}" for each in names))
    assert {name: each["outcome"] for name, each in cases.items()} == dict.fromkeys(names, "pass")


def test_a_fault_or_a_hang_ends_only_its_own_case(on_gpu):
    names = "overrun", "misaligned", "endless", "sound"
    cases = on_gpu("test", RUNNING / "faults.toml", *(f"-k{each}" for each in names), status=1)
    assert "writes at offset 400 of `y`" in cases["overrun"]["message"]
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in cases["misaligned"]["message"]
    assert "timed out after 0.3 s" in cases["endless"]["message"]
    assert cases["sound"]["outcome"] == "pass"
    assert 0 < cases["sound"]["time_ms"] < 1e8  # or it was timed from an idle GPU


def test_a_run_states_how_it_was_timed_and_what_was_imitated(python, tmp_path):
    imitate = "{ sms = 1, blocks_per_sm = 1, clock = 0.5 }"
    keys = {"block": 64, "grid": 16, "samples": 7, "bytes": '"12 * n"', "imitate": imitate}
    spec, trace = spec_file(tmp_path, max_time_ms=1e-6, **keys), tmp_path / "trace.json"
    words = "run", spec, "--cache", "warm", "--trace", trace
    done = python("-m", "tests.standin.command", *words, STANDIN_THROTTLE=str(0x44))
    text = " ".join(done.stdout.split())
    assert done.returncode == 1
    assert "P32" not in text
    for expected in (
        "over its budget of 1e-06 ms",
        "the median of 7 launches",
        "with a warm L2",
        "GB/s as declared",
        "Measured on 1 SM with 1 block each",
        "A projection, not measured: at 50% of the clock",
        "123 W, 45 °C",
        "Its clock was held back by",
    ):
        assert expected in text
    events = json.loads(trace.read_text())["traceEvents"]
    gpu = next(each["tid"] for each in events if each.get("args") == {"name": "GPU"})
    assert sum((each["tid"], each["name"]) == (gpu, "saxpy") for each in events) == 7
    assert {"W", "°C", "SM MHz"} <= {each["name"] for each in events if each["ph"] == "C"}


@pytest.mark.exhaustive
def test_tuning_ranks_by_time_and_outlives_a_fault(python, tmp_path):
    """By the made-up clock, fewer blocks take less time."""
    args = SAXPY["args"].replace("value = 1000", 'value = "1000 + (block_x == 32)"')  # an overrun
    keys = {"args": args, "grid": None, "threads": '"n"', "samples": 3}
    spec = spec_file(tmp_path, "[tune]\nblock = [32, 64, 128]", **keys)
    done = python("-m", "tui", "tune", spec, "--format=json", STANDIN_BLOCK_NS="5000000")
    (found,) = json.loads(done.stdout)["cases"]
    assert (found["timed"], found["best"]) == (True, {"block": 128})
    assert [trial["status"] for trial in found["trials"]] == ["pass", "pass", "fail"]


@pytest.mark.exhaustive
def test_kernels_that_need_more_than_a_plain_load_and_launch(on_gpu, tmp_path):
    source = """#include <cassert>
    #include <cooperative_groups.h>
    namespace { __global__ void saxpy(int n, float a, const float *x, float *y) {
        for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += 256 * gridDim.x) y[i] += a * x[i];
    } }
    extern "C" __global__ void meeting(int n, float, const float *, float *) {
        if (n < 0) cooperative_groups::this_grid().sync();
    }
    __global__ void asserting(int n, float, const float *, float *) { assert(n == 7); }"""
    cases = """
    [[cases]]
    name = "relocatable"
    [[cases]]
    name = "meeting"
    kernel = "meeting"
    checks = []
    [[cases]]
    name = "asserting"
    kernel = "asserting"
    """
    spec = spec_file(tmp_path, cases, source, grid=2, flags='["-rdc=true"]')
    found = on_gpu("test", spec, status=1, STANDIN_GRID_BARRIER="meeting")
    assert [each["outcome"] for each in found.values()] == ["pass", "pass", "fail"]
    assert "an assert in the kernel failed" in found["asserting"]["message"]
    assert "n == 7" in found["asserting"]["printed"]


@pytest.mark.exhaustive
def test_the_users_profiler_and_sanitizer_get_one_launch(on_gpu, profilers, tmp_path):
    # It knows some of the options of CUDA 12.1's, and like that names no folders.
    script = f"""#!{sys.executable}
import subprocess, sys
options = [each.partition("=")[0][2:] for each in sys.argv[1:] if each[:2] == "--"]
assert set(options) <= {{"tool", "show-backtrace", "print-limit", "padding", "report-api-errors"}}
assert not subprocess.run(sys.argv[1 + len(options) :]).returncode
print({MEMCHECK.replace("/k/my ", "")!r})"""
    (tool := write(tmp_path / "compute-sanitizer", script)).chmod(0o755)
    words = "run", spec_file(tmp_path, samples=1), "--sanitize", "--profile"
    variables = {"GPULENS_COMPUTE_SANITIZER": tool, "STANDIN_EXCLUSIVE": tmp_path / "lock"}
    found = on_gpu(*words, status=1, **variables)["saxpy"]
    assert found["message"].startswith("saxpy.cu:3: Invalid __global__ write of size 4 bytes")
    assert found["sanitizer"][0]["file"] == str(tmp_path / "saxpy.cu")
    assert found["profile"].endswith(".ncu-rep")
    assert any("--launch-count=1" in each for each in profilers())


def test_a_sanitizer_that_checked_nothing_does_not_pass_the_kernel():
    def report(*lines):
        return "".join(f"========= {each}\n" for each in ("COMPUTE-SANITIZER", *lines))

    assert not why_unfinished(report("ERROR SUMMARY: 0 errors") + "the kernel prints error")
    assert not why_unfinished(report("RACECHECK SUMMARY: 0 hazards displayed (0 errors)"))
    for count in (0, 1):
        said = report("Error: Device not supported.", "", f"ERROR SUMMARY: {count} errors")
        assert why_unfinished(said) == "Error: Device not supported."
    assert why_unfinished(report())


def test_under_a_tool_buffers_have_no_guard_bands_to_hide_an_overrun(python):
    script = """import pickle, numpy
from tui.engine.devices.cuda import installed_driver
from tui.engine.devices.driver import Context
from tui.engine.devices.gpu_launcher import GpuLauncher
from tui.engine.devices.launch import Argument, Launched
from tui.engine.runner import tool_runs
real = Context.allocate
Context.allocate = lambda self, size: print(size) or real(self, size)
GpuLauncher.load = GpuLauncher.launch = lambda *given: Launched()
buffers = [Argument("y", "buffer", numpy.zeros(5, "f"))]
pickle.loads = lambda _: (installed_driver().gpus[0], b"", "", buffers, None, 60)
tool_runs.launch(tool_runs.__file__)"""
    assert python("-c", script).stdout == "20\n"


def test_the_sanitizers_errors_are_put_on_the_users_lines():
    (bad,) = findings_in(MEMCHECK, "memcheck")
    assert (bad.location, bad.offsets) == (Location("/k/my saxpy.cu", 3), (0xA0,))
    assert bad.cause.startswith("Reported 2 times, first by thread (232,0,0) in block (3,0,0)")
    assert [(each.message, each.location.line) for each in findings_in(OTHERS, "any")] == [
        ("Race reported between Write access and an access at line 10", 8),
        ("Barrier error detected. Invalid arguments", 12),
        ("Invalid __shared__ read of size 4 bytes", 57),
    ]


def test_older_sanitizers_frames_lead_to_the_users_line():
    for frame in ("k(float *) [0xb0]", "k(float *) (k(float *) : 0xb0)"):
        report = f"""========= Invalid __global__ atomic of size 4 bytes
=========     at 0xe0 in /usr/local/cuda/include/sm_20_atomic_functions.hpp:77:atomicAdd(float *)
=========     by thread (0,0,0) in block (0,0,0)
=========     Device Frame:/k/k.cu:12:{frame}
=========     Host Frame:/k/k.cu:30:main [0x829b]
"""
        assert [found.location for found in findings_in(report, "memcheck")] == [("/k/k.cu", 12)]


def test_a_short_kernel_is_timed_in_a_graph_at_its_size_for_a_gpu(python, tmp_path):
    """By the made-up clock a launch takes 1 us and 0.5 us per block, and its events 3 us more."""
    source = """__global__ void saxpy(int n, float a, const float *x, float *y) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (y[i] != i) __trap();  // each launch must get the buffer as it was given
        y[i] += a * x[i];
    }"""
    args = SAXPY["args"].replace("[1000]", '"n"').replace("1000", "32, gpu_value = 64")
    cases = """[[cases]]\nname = "cold"\n[[cases]]\nname = "warm"\ncache = "warm"
    [[cases]]\nname = "longer"\nargs = [{ name = "n", gpu_value = 640 }]
    [[cases]]\nname = "too large"\nargs = [{ name = "n", gpu_value = 1e8 }]
    [[cases]]\nname = "own size"\nargs = [{ name = "n", value = 96 }]"""
    spec = spec_file(tmp_path, cases, source, args=args, grid='"n / 32"', block=32, samples=2)
    done = python("-m", "tui", "test", spec, "--format=json", STANDIN_BLOCK_NS="500")
    assert done.returncode == 0, done.stdout + done.stderr
    cold, warm, longer, too_large, own_size = json.loads(done.stdout)["cases"]
    assert [1000 * case["time_ms"] for case in (cold, warm, longer, too_large)] == pytest.approx(
        [2 + 3 / 32, 2 + 3 / 32, 11 + 3 / 32, 1.5 + 3 / 32], rel=1e-3
    )
    assert 1000 * own_size["time_ms"] == pytest.approx(2.5 + 3 / 32, rel=1e-3)
    assert cold["timing"]["floor_ms"] == pytest.approx((1.5 + 3 / 32) / 1000, rel=1e-3)
    assert (cold["timing"]["near_floor"], longer["timing"]["near_floor"]) == (True, False)
    assert [len(case["notes"]) for case in (cold, longer, too_large)] == [1, 0, 2]


def test_the_cache_of_our_own_kernels_follows_the_older_compiler(tmp_path, monkeypatch):
    (library := write(tmp_path / "libnvrtc.so.12", "12.4")).chmod(0o755)
    monkeypatch.setattr(runnable, "_cu12_extra", lambda: [str(library)])
    monkeypatch.setattr(runnable, "cubin_of", lambda *_: library.read_bytes())
    for version in (b"12.4", b"12.9.86"):
        library.write_bytes(version)
        assert runnable.cubin_for(SAMPLES / "stencil.cu", "sm_80", "12.4") == version


def test_ptx_for_an_older_driver_goes_to_cuda_12s_assembler(tmp_path, monkeypatch):
    """The made-up assembler knows PTX 8.4, and hands that to the real one."""
    ptxas = write(
        tmp_path / "bin" / "ptxas",
        f"""#!/bin/sh
grep -q 'version 8.4' unit.ptx && exec '{tools.require("nvcc").with_name("ptxas")}' "$@"
echo "fatal   : Unsupported .version 9.0; current version is '8.4'" >&2; exit 255""",
    )
    ptxas.chmod(0o755)
    monkeypatch.setattr(runnable, "_cu12_extra", lambda: [str(tmp_path / "include")])
    text = ".version 9.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }"
    report = opened(write(tmp_path / "k.ptx", text))
    built = builds.Compiled(report.kernels[0], report, Options())
    monkeypatch.setattr(builds, "installed_driver", lambda: Driver("12.4"))
    assert Cubin(built.image_for(Gpu("", 8, 6, 1))).arch == "sm_80"
    ptxas.unlink()
    with pytest.raises(InputError, match="cu12"):
        built.image_for(Gpu("", 8, 6, 1))
