"""What a build rests on: every file that it reads, and the options that are its own."""

import pytest

from tests.cli.test_diff_since import commit
from tests.helpers import write
from tests.triton.conftest import FILL, HEAD

STRIDED = """
import json, pathlib
from strides import ROWS
STEP = tl.constexpr(ROWS * json.loads(pathlib.Path(__file__).with_name("step.json").read_text()))
@triton.jit
def fill(x):
    tl.store(x + tl.arange(0, 256) * STEP, 1)
"""
GATE = ("--arg", "x=*fp32", "--fail-on", "warning")


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    write(tmp_path / "lib" / "strides.py", "ROWS = 1\n")
    write(tmp_path / "app" / "step.json", "1")
    return write(tmp_path / "app" / "k.py", HEAD + STRIDED)


def test_a_module_outside_the_project_and_data_are_inputs(source, tmp_path, run):
    assert run("analyze", source, *GATE)[0] == 0
    write(tmp_path / "lib" / "strides.py", "ROWS = 32\n")
    assert run("analyze", source, *GATE)[0] == 1
    write(tmp_path / "app" / "step.json", "no JSON")
    assert run("analyze", source, *GATE)[0] == 2


@pytest.mark.exhaustive
def test_a_revision_takes_its_own_modules_from_the_pythonpath(source, tmp_path, run):
    commit(tmp_path)
    write(tmp_path / "lib" / "strides.py", "ROWS = 32\n")
    assert run("diff", "--since", "HEAD", source, *GATE)[0] == 1


def test_a_grid_applies_to_the_kernels_that_have_its_names(tmp_path, as_json, run):
    other = FILL.replace("fill", "other").replace(" n,", " count,").replace("< n", "< count")
    source = write(tmp_path / "k.py", HEAD + FILL + other)
    given = [f"--arg={text}" for text in ("x=*fp32", "n=4096", "count=64", "BLOCK=256")]
    kernels = as_json("analyze", source, *given, "--grid", "cdiv(n, BLOCK)")["kernels"]
    assert [kernel["estimate"]["time_ns"] is None for kernel in kernels] == [False, True]
    assert run("analyze", source, *given, "--grid", "cdiv(rows, BLOCK)")[0] == 2
