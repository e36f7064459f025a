"""The example plugin as pip installs it, beside some that are broken."""

import json
import lzma
import os
import subprocess
import sys

import pytest

from tests.helpers import ROOT, run_tool, spec_file, write

SLEEPER = """__global__ void saxpy(int n, float a, const float *x, float *y) {
    __nanosleep(100);
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[n - 1 - i];
}"""


@pytest.fixture(scope="module")
def gpulens(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    install = "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation", "--target"
    subprocess.run([sys.executable, *install, site, ROOT / "docs" / "example_plugin"], check=True)
    write(site / "broken-1.dist-info" / "METADATA", "Name: broken\nVersion: 1\n")
    entries = "[gpulens.rules]\nabsent = no_such_module:rule\nraises = math:sqrt\n"
    write(site / "broken-1.dist-info" / "entry_points.txt", entries)

    def call(*words):
        command = [sys.executable, "-m", "tui", *map(str, words), "--format", "json"]
        environment = {**os.environ, "PYTHONPATH": str(site)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, cwd=ROOT)
        return json.loads(done.stdout), done.stderr

    return call


def test_they_are_listed_with_what_is_wrong(gpulens, run):
    listed = {each["name"]: each for each in gpulens("plugins")[0]["plugins"]}
    assert [listed[e]["kind"] for e in ("sleeps", "xz", "permutation")] == [
        "rule",
        "reader",
        "check",
    ]
    assert "no_such_module" in listed["absent"]["problem"]
    assert run("plugins")[1].startswith("No plugins")


def test_a_reader_and_a_rule_work_while_broken_ones_are_named_and_skipped(gpulens, tmp_path):
    cubin = tmp_path / "k.cubin"
    run_tool(
        "nvcc", "-cubin", "-lineinfo", "-arch=sm_90", write(tmp_path / "k.cu", SLEEPER), "-o", cubin
    )
    (tmp_path / "k.cubin.xz").write_bytes(lzma.compress(cubin.read_bytes()))
    found, errors = gpulens("analyze", tmp_path / "k.cubin.xz")
    (own,) = (each for each in found["kernels"][0]["findings"] if each["origin"] == "plugin")
    assert (own["rule"], own["line"], own["message"]) == ("sleeps", 2, "saxpy sleeps")
    assert "plugin absent (broken 1) is skipped" in errors and "plugin raises" in errors


def test_a_check_passes_fails_and_never_passes_by_breaking(gpulens, tmp_path):
    checks = (f'{{ buffer = "y", plugin = "permutation", options.of = "{e}" }}' for e in "xyz")
    cases = f"[{', '.join(f'{{ checks = [{each}] }}' for each in checks)}]"
    found, _ = gpulens("test", spec_file(tmp_path, source=SLEEPER, cases=cases))
    assert [each["outcome"] for each in found["cases"]] == ["pass", "fail", "error"]


def test_a_gate_does_not_pass_without_a_broken_plugins_rule(gpulens, tmp_path):
    found, _ = gpulens("analyze", write(tmp_path / "k.cu", SLEEPER), "--fail-on=warning")
    assert [(e["kind"], e["name"]) for e in found["unchecked"]] == [
        ("rule", "absent"),
        ("rule", "raises"),
    ]
