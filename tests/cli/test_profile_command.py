"""`gpulens profile` and .ncu-rep files, with stand-ins for the profilers."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.helpers import ROOT, SAMPLES, analysed, run_tool, write
from tests.made_up import trace
from tui.engine.base import cache
from tui.engine.base.errors import Cancelled
from tui.engine.base.jobs import Job
from tui.engine.devices.cuda import Driver
from tui.engine.diagnostics import doctor
from tui.engine.model.architecture import Gpu
from tui.engine.toolchain import tools
from tui.engine.toolchain.profiler_process import follow

PROGRAM = (sys.executable, "-c", "import sys; print('hello', sys.argv[1:])", "--count", "a b")


def test_it_runs_the_program_under_ncu_and_prints_the_counters(run, profilers, tmp_path):
    options = "--kernel", "gemm_*", "--skip", "2", "--count", "3", "--out", tmp_path / "run.ncu-rep"
    status, output, errors = run("profile", *options, "--format", "json", "--", *PROGRAM)
    assert (status, json.loads(output)["dispatches"]) == (0, 2)
    assert "hello ['--count', 'a b']" in errors
    assert "==PROF==" not in errors
    assert [each.name for each in tmp_path.iterdir()] == ["run.ncu-rep"]
    call = profilers()[0]
    assert {
        "--kernel-name=regex:^gemm_.*$",
        "--launch-skip=2",
        "--launch-count=3",
        "--clock-control=none",
    } <= set(call)
    assert call[-len(PROGRAM) :] == list(PROGRAM)


def test_by_default_it_collects_the_tables_and_the_roofline_and_quick_does_not(
    run, profilers, tmp_path
):
    for name, options in {"usual": (), "quick": ("--set", "quick")}.items():
        run("profile", *options, "--out", tmp_path / name, "--", "true")
    usual, quick = (set(call) for call in profilers() if "--import-source=yes" in call)
    sections = ("MemoryWorkloadAnalysis_Tables", "SchedulerStats", "SpeedOfLight_RooflineChart")
    assert {f"--section={name}" for name in sections} <= usual - quick


def test_a_compressed_report_goes_to_ncu_as_a_plain_one_does(data, as_json, profilers, tmp_path):
    zstd = (data / "field" / "gemm.ncu-repz").read_bytes()[:4]
    (tmp_path / "gemm.ncu-repz").write_bytes(zstd + os.environ["STANDIN_EXPORTS"].encode())
    kernels = as_json("counters", tmp_path)["kernels"]
    assert [kernel["total_ns"] for kernel in kernels] == [9846176, 1201696]


def test_a_report_is_exported_once_and_again_when_it_changes(data, as_json, profilers, tmp_path):
    report = tmp_path / "a.ncu-rep"
    report.write_bytes(b"NVR\0" + os.environ["STANDIN_EXPORTS"].encode())
    first = as_json("analyze", report)
    assert first["kernels"][0]["samples"] == 1097146
    assert (as_json("analyze", report), len(profilers())) == (first, 4)
    report.write_bytes(b"NVR\0" + bytes(data / "ncu" / "a40_julia"))
    assert all(each.has_lines for each in analysed(report).values())


def test_a_damaged_report_and_a_missing_ncu_say_what_to_do(run, profilers, tmp_path, monkeypatch):
    report = write(tmp_path / "my run.ncu-rep", "NVR\0damaged")
    status, _, errors = run("counters", report)
    assert (status, str(report) in errors) == (2, True)
    monkeypatch.setattr(tools, "find", lambda name: None)
    errors = run("counters", write(report, "NVR\0another"))[2]
    assert "ncu --import 'my run.ncu-rep' --csv --page raw > 'my run.raw.csv'" in errors
    status, _, errors = run("profile", "--", *PROGRAM)
    assert (status, "GPULENS_NCU" in errors, "nsys" in errors) == (2, True, True)


def test_denied_counters_fall_back_to_nsys_and_the_programs_own_code(
    run, profilers, tmp_path, monkeypatch
):
    main = write(tmp_path / "main.cu", f'#include "{SAMPLES / "sgemm.cu"}"\nint main() {{}}\n')
    libraries = tools.require("nvcc").parents[1] / "lib"
    run_tool("nvcc", "-arch=sm_86", f"-L{libraries}", main, "-o", tmp_path / "app")
    monkeypatch.setenv("STANDIN_NCU_SAYS", "ERR_NVGPUCTRPERM - The user does not have permission")
    monkeypatch.setenv("STANDIN_TRACE", trace(("sgemm_cramped(const float *)", 64, 5000)))
    status, output, errors = run("profile", "--set", "full", "--", tmp_path / "app")
    assert status == 0
    assert "NVreg_RestrictProfilingToAdminUsers=0" in errors
    assert "B spilled" in output
    assert "5 us" in output
    assert [call[:2] for call in profilers()] == [
        ["ncu", "--set=full"],
        ["nsys", "profile"],
        ["nsys", "stats"],
    ]
    assert "--cuda-graph-trace=node" in profilers()[1]
    assert "--format=csv:mem=B" in profilers()[2]


@pytest.mark.parametrize(
    ("said", "advice"),
    [
        ("An error was reported by the driver:\nA driver resource was unavailable.", "dcgmi"),
        ("Failed to create lock file /tmp/nsight-compute-lock", "TMPDIR"),
    ],
)
def test_counters_in_use_say_what_frees_them_and_an_older_nsys_serves(
    run, profilers, tmp_path, monkeypatch, said, advice
):
    monkeypatch.setenv("STANDIN_NCU_SAYS", said)
    monkeypatch.setenv("STANDIN_TRACE_REPORT", "gputrace")
    monkeypatch.setenv("STANDIN_TRACE", trace(("k()", 64, 5000)))
    status, output, errors = run("profile", "--out", tmp_path / "a", "--", "echo", "Generating")
    assert (status, advice in errors, "5 us" in output) == (0, True, True)
    assert "\nGenerating\n" in errors
    assert {each.name for each in tmp_path.iterdir()} == {"a.nsys-rep", "a.cuda_gpu_trace.csv"}


def test_a_program_that_fails_is_not_run_again_and_loses_no_report(
    run, profilers, tmp_path, monkeypatch
):
    older = write(tmp_path / "a.ncu-rep", "older")
    monkeypatch.setenv("STANDIN_NCU_SAYS", "The application returned an error code (1).")
    status, _, errors = run("profile", "--out", older, "--force", "--", "false")
    assert (status, len(profilers())) == (1, 1)
    assert "The application returned" in errors
    assert [each.read_text() for each in tmp_path.iterdir()] == ["older"]


def test_ctrl_c_opens_what_was_measured(profilers):
    words = "profile", "--format", "json", "--", "sh", "-c", "echo begun; exec sleep 60"
    with subprocess.Popen(
        [sys.executable, "-m", "tui", *words],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        assert child.stderr.readline() == b"begun\n"
        os.killpg(child.pid, signal.SIGINT)
        output, _ = child.communicate(timeout=30)
    assert (child.returncode, json.loads(output)["dispatches"]) == (0, 2)


def test_cancelling_ends_the_program_as_well_as_its_profiler():
    job, said = Job(), []

    def take(line):
        said.append(line)
        job.cancel()

    with pytest.raises(Cancelled):
        job.run(lambda: follow(["sh", "-c", "sleep 60 & echo $!; wait"], take, False))

    def is_running():
        try:
            return "Z" not in Path(f"/proc/{said[0]}/stat").read_text().split()[2]
        except OSError:
            return False

    assert any(time.sleep(0.01) or not is_running() for _ in range(500))


def test_a_daemon_that_keeps_the_pipe_does_not_hold_the_profile_up():
    said, began = [], time.monotonic()
    assert follow(["sh", "-c", "sleep 30 & printf $!; exit 3"], said.append, False).status == 3
    os.kill(int(said[0]), signal.SIGKILL)
    assert time.monotonic() - began < 20


def test_a_home_that_cannot_be_written_stops_nothing(run, profilers, tmp_path, monkeypatch):
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(write(tmp_path / "a file", "")))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    status, _, errors = run("profile", "--", "true")
    assert (status, str(tmp_path) in errors) == (0, True)


def test_exports_count_against_the_caches_bound(as_json, profilers, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder := tmp_path / "cache"))
    monkeypatch.setattr(cache, "_MOST_BYTES", 1)
    for name in "ab":
        report = write(tmp_path / f"{name}.ncu-rep", f"NVR\0{os.environ['STANDIN_EXPORTS']}")
        assert as_json("counters", report)["dispatches"] == 2
    assert sum(each.is_file() for each in folder.rglob("*")) == 1


@pytest.mark.parametrize(
    ("admin_only", "held", "may"), [(1, 0, False), (0, 0, True), (1, 1 << 21, True)]
)
def test_doctor_tells_what_an_old_driver_and_its_counters_need(
    tmp_path, monkeypatch, admin_only, held, may
):
    settings = write(tmp_path / "params", f"Mobile: 0\nRmProfilingAdminOnly: {admin_only}\n")
    monkeypatch.setattr(doctor, "_DRIVER_SETTINGS", settings)
    monkeypatch.setattr(doctor, "_OWN_STATUS", write(tmp_path / "status", f"CapEff:\t{held:016x}"))
    monkeypatch.setattr(doctor, "installed_driver", lambda: Driver("12.2", (Gpu("G", 8, 0, 1),)))
    monkeypatch.setattr(doctor.nvrtc, "library_version", lambda name: None)
    found = {each.name: each for each in doctor.checks()}
    assert bool(found["counters"].found) == may
    assert "cu12" in found["CUDA 12"].remedy


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "-- ./app"),
        (["--", "./absent"], "./absent"),
        (["--count", "0", "--", "true"], "'0'"),
    ],
)
def test_bad_requests_say_why(run, words, message):
    status, _, errors = run("profile", *words)
    assert (status, message in errors) == (2, True)


def test_an_earlier_report_is_replaced_only_by_force(run, profilers, tmp_path):
    def profile(*options):
        return run("profile", "--out", tmp_path / "a", *options, "--", "touch", tmp_path / "ran")[0]

    older = write(tmp_path / "a.ncu-rep", "older")
    assert (profile(), older.read_text(), (tmp_path / "ran").exists()) == (2, "older", False)
    assert (profile("--force", "--with", older), older.read_text()) == (2, "older")
    assert (profile("--force"), older.read_bytes()[:3]) == (0, b"NVR")


def test_all_that_is_stored_is_private(run, profilers, tmp_path, monkeypatch):
    for name in ("DATA", "CACHE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / name))
    (tmp_path / "DATA" / "gpulens").mkdir(0o755, parents=True)  # as an earlier release left it
    assert [run("profile", "--", "true")[0] for _ in range(2)] == [0, 0]
    stored = [*tmp_path.glob("*/gpulens"), *tmp_path.glob("*/gpulens/**/*")]
    assert (
        sorted(each.suffix for each in stored if each.is_file()) == [".ncu-rep"] * 2 + [".zip"] * 2
    )
    assert {(e.is_dir(), e.stat().st_mode & 0o777) for e in stored} == {
        (True, 0o700),
        (False, 0o600),
    }


@pytest.mark.parametrize("script", ["exit 3", "kill -SEGV $$"])
@pytest.mark.parametrize("ncu_says", ["", "ERR_NVGPUCTRPERM"])
def test_a_program_that_fails_gives_1_and_keeps_what_was_measured(
    run, profilers, monkeypatch, script, ncu_says
):
    monkeypatch.setenv("STANDIN_NCU_SAYS", ncu_says)
    monkeypatch.setenv("STANDIN_TRACE", trace(("k()", 64, 5000)))
    status, output, _ = run("profile", "--format=json", "--", "sh", "-c", script)
    assert (status, json.loads(output)["dispatches"]) == (1, 1 if ncu_says else 2)


@pytest.mark.parametrize(
    ("options", "total_ns"),
    [
        ((), 15),
        (("--skip", "1", "--count", "2"), 6),
        (("--kernel", "ev*", "--skip", "1"), 8),
        (("--count", "all", "--skip", "3"), 8),
    ],
)
def test_the_filters_hold_under_nsys_too(run, profilers, monkeypatch, options, total_ns):
    monkeypatch.setenv("STANDIN_NCU_SAYS", "ERR_NVGPUCTRPERM")
    names = ["odd()", "void ns::even<1, 2>(float *)"] * 2
    monkeypatch.setenv("STANDIN_TRACE", trace(*((e, 8, 1 << at) for at, e in enumerate(names))))
    found = json.loads(run("profile", *options, "--format=json", "--", "true")[1])
    assert sum(each["total_ns"] for each in found["kernels"]) == total_ns
