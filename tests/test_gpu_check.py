"""The check for a real GPU, and its bundle, against the stand-in driver."""

import json
import os
import tarfile
import zipfile

import pytest

from benchmarks import gpu_check
from benchmarks.gpu import bundle
from tests.helpers import ROOT, opened, write
from tui.engine.devices.driver import kernels_that_may_sync_their_grid
from tui.engine.isa.elf import Cubin

SOURCE = ROOT / "benchmarks" / "gpu" / "launches.cu"
STANDIN = {"STANDIN_SOURCE": str(SOURCE), "STANDIN_GRID_BARRIER": "meet"}


def checked(python, folder, *parts, **variables):
    words = "-m", "benchmarks.gpu_check", folder / "report.txt", "--parts", *parts
    return python(*words, **STANDIN, **variables).returncode, (folder / "report.txt").read_text()


@pytest.mark.exhaustive
def test_a_cubin_and_ptx_with_a_grid_barrier_are_launched_cooperatively(python, tmp_path):
    status, report = checked(python, tmp_path, "compiled", STANDIN_SLOWER="1000")
    assert (status, report.count("count: 1 check passed")) == (1, 2), report
    # The stand-in's own answer at the barrier. A plain launch would have trapped.
    assert report.count("NOT_SUPPORTED to cuLaunchCooperativeKernel") == 2
    with tarfile.open(tmp_path / "report-raw.tar.gz") as raw:
        assert b'"outcome": "pass"' in raw.extractfile("raw/compiled.txt").read()


def test_machine_code_with_a_barrier_may_need_a_cooperative_launch(tmp_path):
    head = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .global .u32 y;\n"
    meeting = ".reg .b32 %r; mov.u32 %r, %envreg1; bar.sync 0; st.global.u32 [y], %r;"
    text = f"{head}.entry meet() {{ {meeting} }}\n.entry alone() {{ ret; }}"
    (kernel, _) = opened(write(tmp_path / "k.ptx", text)).kernels
    assert kernels_that_may_sync_their_grid(Cubin(kernel.code.image)) == {"meet"}


def test_a_part_that_crashes_or_hangs_costs_no_other(tmp_path, monkeypatch):
    script = """import sys, time
print("met   ", sys.argv[2])
{"crashing": lambda: 1 / 0, "hanging": lambda: time.sleep(600), "sound": int}[sys.argv[2]]()"""
    write(tmp_path / "benchmarks" / "gpu" / "part.py", script)
    write(tmp_path / "benchmarks" / "__init__.py", "")
    for name in ("ROOT", "FOLDER"):
        monkeypatch.setattr(bundle, name, tmp_path)
    parts = {"crashing": ("", 60), "hanging": ("", 0.2), "sound": ("", 60)}
    monkeypatch.setattr(gpu_check, "PARTS", parts)
    report = gpu_check.check(tmp_path / "report.txt", [*parts], tmp_path)
    assert "MISSED crashing: it ended with status 1. ZeroDivisionError" in report
    assert "MISSED hanging: stopped" in report
    assert "met    sound" in report


def test_the_bundle_unpacks_the_wheels_of_this_python(python, tmp_path, monkeypatch):
    assert {"msgspec", "tomli"} <= {text.partition(">")[0] for text in bundle.requirements()}
    (tmp_path / "wheels").mkdir()
    for name, tags in (
        ("a", "py3-none"),
        ("b", "cp39-abi3"),
        ("b", "cp399-abi3"),
        ("a", "cp39-cp39"),
    ):
        with zipfile.ZipFile(tmp_path / "wheels" / f"{name}-1-{tags}-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", f"print({tags!r})")
    for name in ("ROOT", "FOLDER"):
        monkeypatch.setattr(bundle, name, tmp_path)
    script = "import a, b, site; print(a.__file__.startswith(tuple(site.getsitepackages())))"
    done = python("-c", script, **bundle.unpacked(tmp_path / "prefix"))
    assert done.stdout.split() == ["py3-none", "cp39-abi3", "True"]


@pytest.mark.exhaustive
def test_every_part_runs_to_its_end(python, profilers, tmp_path):
    write(tmp_path / "triton" / "__init__.py", "")
    write(tmp_path / "triton" / "testing.py", "def do_bench(fn, **_): return fn() or 5e9")
    paths = os.pathsep.join(map(str, (tmp_path, ROOT)))
    variables = {"PYTHONPATH": paths, "STANDIN_SLOWER": "1000"}
    status, report = checked(python, tmp_path, *gpu_check.PARTS, **variables)
    assert status == 1
    assert "it ended with status" not in report
    for expected in (
        "Stand-in A (emulated), sm_90, 2 SMs, idle",
        "the peak at 1100 MHz (563.2",
        "x the driver's copy",
        "MISSED tensor",
        "MISSED transpose_fixed",  # beside the made-up do_bench
        "MISSED kernels matched",  # the stand-in replays other kernels
        "met    stray: fail",
        "met    afterwards: pass",
    ):
        assert expected in report
    with tarfile.open(tmp_path / "report-raw.tar.gz") as raw:
        assert json.load(raw.extractfile("raw/calibration.json"))["version"] == 1
    with tarfile.open(tmp_path / "report-demo.tar.gz") as demo:
        assert {"demo/samples.raw.csv", "demo/roofline.json"} <= {*demo.getnames()}
