"""`gpulens profile` and .ncu-rep files, with stand-ins for the profilers."""

import json
import os
import sys

import pytest

from tests.helpers import SAMPLES, analysed, run_tool, write
from tests.made_up import trace
from tui.engine.toolchain import tools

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
    assert "holds no launches. It is damaged" in run("counters", report)[2]
    monkeypatch.setattr(tools, "find", lambda name: None)
    errors = run("counters", write(report, "NVR\0another"))[2]
    assert "ncu --import 'my run.ncu-rep' --csv --page raw > 'my run.raw.csv'" in errors
    assert (
        "nsys, which times kernels without that, was not found" in run("profile", "--", *PROGRAM)[2]
    )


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
    assert "matched to app" in errors
    assert "B spilled" in output
    assert "5 us" in output
    assert [call[:2] for call in profilers()] == [
        ["ncu", "--set=full"],
        ["nsys", "profile"],
        ["nsys", "stats"],
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Give a command"),
        (["--", "./absent"], "not a program"),
        (["--count", "0", "--", "true"], "whole number"),
    ],
)
def test_bad_requests_say_why(run, words, message):
    status, _, errors = run("profile", *words)
    assert (status, message in errors) == (2, True)
