"""Specs whose kernel is Triton's."""

import numpy as np
import pytest

from tests.helpers import write
from tests.triton.conftest import FILL, HEAD, TRITON
from tui.engine.project.options import Options
from tui.engine.runner.session import Session
from tui.engine.runner.triton.launches import machine_arguments
from tui.engine.spec.files import read_spec

SCALE = f"""
source = "{TRITON / "running.py"}"
kernel = "scale"
grid = ["(n + BLOCK - 1) // BLOCK"]
races = false
args = [
  {{ name = "x", type = "bfloat16", shape = [1000], fill = "random" }},
  {{ name = "y", type = "float32", shape = ["n"] }},
  {{ name = "factor", type = "float32", value = 2 }},
  {{ name = "n", type = "int32", value = 1000 }},
  {{ name = "step", type = "int32", value = 1 }},
  {{ name = "BLOCK", type = "int32", value = 256 }},
]
checks = [{{ buffer = "y", expect = "factor * x + 1", rtol = 0.004 }}]
"""
TUNED = f"""
source = "{TRITON / "running.py"}"
kernel = "first_block"
grid = [1]
races = false
args = [
  {{ name = "x", type = "float32", shape = [200], fill = "random" }},
  {{ name = "y", type = "float32", shape = [200], fill = "zeros" }},
  {{ name = "n", type = "int32", value = 200 }},
]
"""


def test_the_interpreter_checks_results_and_bounds(tmp_path, as_json):
    cases = '[[cases]]\n[[cases]]\nargs = [{ name = "x", shape = [999] }]\n'
    good, bad = as_json("test", write(tmp_path / "s.toml", SCALE + cases), status=1)["cases"]
    assert (good["outcome"], good["time_ms"], bad["outcome"]) == ("pass", None, "fail")
    assert "element 999 of `x`, which has 999, at running.py:11" in bad["message"]


def test_a_gpu_is_given_what_the_cubin_takes(tmp_path):
    spec = read_spec(write(tmp_path / "s.toml", SCALE))
    with Session("emulator", Options()) as session:
        built, plan = session.compiled(spec, spec.cases[0]), session.planned(spec, spec.cases[0])
    passed = [*machine_arguments(built, plan, plan.arguments)]
    assert [argument.name for argument in passed[:4]] == ["x", "y", "factor", "n"]
    sizes = [8 if own.binding == "buffer" else own.values.nbytes for own in passed]
    assert sizes == [parameter.size for parameter in built.kernel.parameters]
    assert passed[2].values.dtype == np.float32
    assert (plan.shape.grid, plan.shape.block) == ((4, 1, 1), built.kernel.launch.block)


def test_a_draft_guesses_what_nothing_gives(tmp_path, run):
    strided = FILL.replace("n, BLOCK", "n, stride_xm, stride_xk, BLOCK")
    launch = "def go(x, n):\n    fill[(triton.cdiv(n, 64),)](x, n, *x.stride(), BLOCK=64)\n"
    status, text, _ = run(
        "run", write(tmp_path / "k.py", HEAD + strided + launch), "--draft", "fill"
    )
    (case,) = read_spec(write(tmp_path / "s.toml", text)).cases
    assert (status, case.grid, case.template["BLOCK"]) == (0, [4, 1, 1], 64)
    assert [arg.value for arg in case.args[1:]] == [256, 256, 1]


def test_opening_a_spec_loads_no_python(tmp_path, run, no_python):
    no_python()
    status, _, errors = run("analyze", write(tmp_path / "s.toml", SCALE))
    assert status == 2 and "loading Python runs code" in errors


def test_tuning_takes_the_autotune_list_and_finds_the_wrong_one(tmp_path, as_json):
    checks = 'checks = [{ buffer = "y", expect = "x" }]\n'
    (case,) = as_json("tune", write(tmp_path / "s.toml", TUNED + checks))["cases"]
    outcomes = [
        (trial["settings"]["template"]["BLOCK"], trial["status"]) for trial in case["trials"]
    ]
    assert outcomes == [(256, "pass"), (64, "fail")] and case["trials"][0]["estimate_ms"]


@pytest.mark.exhaustive
def test_every_configuration_must_pass(tmp_path, as_json):
    checks = 'checks = [{ buffer = "y", expect = "x" }]\n'
    (case,) = as_json("test", write(tmp_path / "s.toml", TUNED + checks), status=1)["cases"]
    assert case["message"].startswith("first_block<BLOCK=64>")


@pytest.mark.exhaustive
def test_a_sweep_with_no_checks_is_held_to_the_case_as_written(tmp_path, as_json):
    swept = "[tune]\ntemplate = { BLOCK = [256, 100, 64] }\n"
    (case,) = as_json("tune", write(tmp_path / "s.toml", TUNED + swept))["cases"]
    assert [trial["status"] for trial in case["trials"]] == ["pass", "fail", "dropped"]


@pytest.mark.exhaustive
def test_programs_that_depend_on_their_order_are_a_race(tmp_path, as_json):
    spec = f"""
source = "{TRITON / "running.py"}"
kernel = "last_wins"
grid = [4]
args = [{{ name = "out", type = "int32", shape = [1] }}]
checks = [{{ buffer = "out", expect = 3 }}]
"""
    (case,) = as_json("test", write(tmp_path / "s.toml", spec), status=1)["cases"]
    assert "race" in case["message"]
