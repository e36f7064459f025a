import json
import os
import re
import subprocess
import sys
import zipfile

import pytest

import gpulens
from tests.helpers import ROOT, SAMPLES, SCALE, write


def test_json_has_the_documented_keys(run):
    status, output, _ = run("analyze", SAMPLES / "sgemm.cu", "--format", "json", "--arch", "9.0")
    document = json.loads(output)
    kernel = document["kernels"][1]
    assert (status, document["schema"], kernel["name"], kernel["arch"]) == (
        0,
        1,
        "sgemm_cramped",
        "sm_90",
    )
    assert (kernel["registers"], kernel["shared_bytes"], kernel["samples"]) == (64, 8320, None)
    assert kernel["spill_bytes"] > 0
    assert {"input", "symbol", "instructions"} <= kernel.keys()
    finding = kernel["findings"][0]
    assert (finding["rule"], finding["severity"], finding["origin"]) == (
        "register-spill",
        "warning",
        "gpulens",
    )
    assert {"file", "line", "message", "advice"} <= finding.keys()
    assert all(offset % 16 == 0 for offset in finding["offsets"])
    assert {access["space"] for access in kernel["accesses"]} == {"global", "shared"}
    assert kernel["accesses"][0].keys() >= {"offset", "space", "predicted", "ideal", "measured"}


@pytest.mark.parametrize(
    ("kernel", "level", "status"),
    [("*", "warning", 1), ("*slow", "warning", 1), ("*fixed", "info", 0)],
)
def test_gate(run, kernel, level, status):
    assert run("analyze", SAMPLES / "sgemm.cu", "--kernel", kernel, "--fail-on", level)[0] == status


@pytest.mark.parametrize(("level", "status"), [("warning", 0), ("info", 1)])
def test_information_fails_only_the_gate_that_asks_for_it(run, tmp_path, level, status):
    source = write(tmp_path / "a.cu", '__global__ void k() { printf("here"); }')
    assert run("analyze", source, "--fail-on", level)[0] == status


def test_gate_ignores_gpuscouts_warnings(run, data):
    status, output, _ = run(
        "analyze", data / "gpuscout/published/nvidia_output.json", "--fail-on", "warning"
    )
    assert status == 0
    assert re.search(r"warning: .* \[GPUscout, texture-candidate", output)


def test_gate_does_not_pass_a_folder_that_it_could_not_read(run, tmp_path):
    write(tmp_path / "good.cu", SCALE)
    write(tmp_path / "bad.cu", "__global__ void k() { oops }")
    assert run("analyze", tmp_path)[0] == 0
    status, _, errors = run("analyze", tmp_path, "--fail-on", "warning")
    assert (status, "bad.cu:1: error" in errors) == (2, True)


def test_kernel_appears_once_for_each_input(run, tmp_path):
    first, second = write(tmp_path / "a.cu", SCALE), write(tmp_path / "b.cu", SCALE)
    _, output, _ = run("analyze", first, "--format", "json", tmp_path, first)
    assert [kernel["input"] for kernel in json.loads(output)["kernels"]] == [
        str(first),
        str(second),
    ]


def test_text_shows_flags_used_and_ignored(run):
    _, output, _ = run(
        "analyze", SAMPLES / "stencil.cu", "--flag=--use_fast_math", "--flag=-G", "-DA"
    )
    assert "used --use_fast_math (command line)" in output
    assert "ignored -G (command line): a debug build" in output
    assert re.search(r"stencil.cu:14: info: .*`in`.* \[texture-candidate\]", output)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["analyze", "absent.cu"], "absent.cu: No such file"),
        (["analyze", SAMPLES, "--arch", "hopper"], "not an architecture"),
        (["analyze", SAMPLES, "--block", "64,64"], "cannot run"),
        (["analyze", SAMPLES / "sgemm.cu", "--kernel", "sgem_slow"], "Some names: sgemm_slow"),
        (["analyse", "k.cu"], "Did you mean `gpulens analyze`"),
        (["--demo"], "needs a terminal"),
    ],
)
def test_bad_input_is_one_message_and_status_2(run, words, complaint):
    status, output, errors = run(*words)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert complaint in errors


def test_escape_sequences_in_a_path_are_not_printed(run, tmp_path):
    _, output, _ = run("analyze", write(tmp_path / "a\x1b[2Jb.cu", SCALE))
    assert "[2Jb.cu" in output
    assert "\x1b" not in output


def test_doctor_names_what_is_found_and_how_to_get_the_rest(run, monkeypatch):
    monkeypatch.setenv("GPULENS_CUOBJDUMP", "/absent")
    checks = {
        each["name"]: each for each in json.loads(run("doctor", "--format", "json")[1])["checks"]
    }
    assert checks["NVRTC"]["found"].startswith("13.")
    assert checks["cuobjdump"]["found"] is None
    assert "pip install nvidia-cuda-cuobjdump" in run("doctor")[1]


def test_closed_pipe_is_quiet():
    command = [sys.executable, "-m", "tui", "analyze", SAMPLES / "stencil.cu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert child.stderr.read() == b""


def test_python_api(tmp_path):
    (kernel,) = gpulens.analyze(write(tmp_path / "k.cu", SCALE), arch="sm_80", flags=["-DA"])
    assert (kernel.name, kernel.arch, kernel.spill_bytes) == ("scale", "sm_80", 0)
    assert [(each.rule, each.line) for each in kernel.findings] == [("missing-restrict", 3)]
    with pytest.raises(gpulens.InputError):
        gpulens.analyze(tmp_path / "absent")


def test_wheel_holds_all_that_the_demo_needs(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    script = """
import asyncio
from tui.app import GpuLens
from tui.demo import sample_folder
from tui.engine.project.options import Options

async def demo():
    async with (app := GpuLens([sample_folder()], Options())).run_test():
        while not (app.bench.analysis or app.bench.problems):
            await asyncio.sleep(0.05)
    print(sample_folder(), len(app.bench.kernels))

asyncio.run(demo())
"""
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    output = subprocess.check_output(
        [sys.executable, "-c", script], cwd="/", env=environment, timeout=120
    )
    assert output.decode().split() == [str(tmp_path / "site/tui/sample_data"), "11"]


def test_source_without_kernels_is_an_error_only_on_its_own(run, tmp_path):
    host = write(tmp_path / "main.cu", "__device__ int unused;")
    status, _, errors = run("analyze", host, write(tmp_path / "k.cu", SCALE))
    assert (status, "main.cu defines no __global__" in errors) == (0, True)
    assert run("analyze", host)[0] == 2
