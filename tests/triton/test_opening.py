"""Opening Python: what is loaded, where arguments come from, and configurations."""

import re
import subprocess
import sys

import pytest

from tests.helpers import write
from tests.triton.conftest import ARGUMENTS, FILL, HEAD, PYTHON, TRITON
from tui.engine.toolchain.triton.pythons import installed_triton


def test_each_configuration_is_a_kernel_and_they_are_pruned(package, as_json, no_python):
    document = as_json("analyze", package, *ARGUMENTS)
    small, large = document["kernels"]
    assert large["name"] == "double<BLOCK=1024, IS_EVEN=True, TIMES=2, num_warps=4, num_stages=3>"
    assert (small["short_name"], small["symbol"]) == ("double<BLOCK=32>", "double")
    assert [kernel["shapes"][0]["grid"][0] for kernel in (small, large)] == [2**19, 2**14]
    assert [argument["name"] for argument in large["arguments"]] == ["n"]  # a 1 is compiled in
    assert "BLOCK=16" in document["inputs"][0]["notes"][0] and document["unchecked"] == []
    (table,) = document["configurations"]
    assert [row["pruned"] for row in table["rows"]] == [None, "slower"]
    assert table["python"].splitlines()[1:] == [
        '    triton.Config({"BLOCK": 1024}, num_warps=4, num_stages=3),',
        "]",
    ]
    no_python()
    assert as_json("analyze", package, *ARGUMENTS) == document
    pair = "double<BLOCK=32>=double<BLOCK=1024>"
    (changed,) = as_json("diff", package, "--pair", pair, *ARGUMENTS)["kernels"]
    assert changed["status"] == "changed" and changed["time"]["verdict"] == "faster"
    assert ("BLOCK", 32, 1024) in [(c["name"], c["old"], c["new"]) for c in changed["changes"]]


def test_an_error_in_a_helper_is_at_its_line_once_that_is_edited(package, run):
    helpers = package.with_name("helpers.py")
    write(helpers, helpers.read_text().replace("value * factor", "value * missing"))
    status, _, errors = run("analyze", package, *ARGUMENTS, "--arg", "BLOCK=32")
    assert status == 2 and f"{helpers}:8: error: missing is not defined" in errors


def test_python_is_loaded_only_if_it_has_kernels_and_is_named(package, run, as_json, no_python):
    no_python()
    status, _, errors = run("analyze", package.with_name("__init__.py"))
    assert status == 2 and "not loaded" in errors
    document = as_json("analyze", package.parent, "--fail-on", "warning", status=2)
    assert [(gap["kind"], gap["name"]) for gap in document["unchecked"]] == [
        ("input", str(package))
    ]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--arg", "x=*fp17"], "is no pointer"),
        (["--arg", "n=many"], "is no constexpr"),
        (["--num-warps", "four"], "whole number"),
        (["--sweep", "BLOCK"], "not a sweep"),
        (["--block", "96"], "power of 2"),
        (["--kernel", "other"], "It has fill"),
        (["--python", "/absent"], "no Python"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(tmp_path, run, no_python, words, said):
    no_python()
    status, _, errors = run("analyze", write(tmp_path / "k.py", HEAD + FILL), *words)
    assert status == 2 and said in errors


def test_a_syntax_error_is_at_its_line(tmp_path, run):
    status, _, errors = run("analyze", write(tmp_path / "k.py", HEAD + FILL + "    x +\n"))
    assert status == 2 and "k.py:8: error" in errors


def test_missing_arguments_are_named_with_a_guess_at_each(tmp_path, run):
    status, _, errors = run("analyze", write(tmp_path / "k.py", HEAD + FILL), "--arg", "nn=1")
    assert status == 2 and "--arg 'x=*fp32' --arg n=4096 --arg BLOCK=1024" in errors
    assert "Did you mean `n`?" in errors


@pytest.mark.exhaustive
def test_a_heuristic_may_read_the_argument_that_it_sets(tmp_path, run):
    wrapped = 'fill = triton.heuristics({"BLOCK": lambda given: 2 * given["BLOCK"]})(fill)\n'
    path, words = write(tmp_path / "k.py", HEAD + FILL + wrapped), ["--arg=x=*fp32", "--arg=n=64"]
    assert "without BLOCK" in run("analyze", path, *words)[2]
    write(path, f"{path.read_text()}def go(x):\n    fill[(1,)](x, 64, BLOCK=32)\n")
    assert "BLOCK=64" in run("analyze", path, *words)[1]


def test_a_python_without_triton_is_said_to_lack_it(tmp_path, run):
    python = write(tmp_path / "python", f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    python.chmod(0o755)
    status, _, errors = run("analyze", write(tmp_path / "k.py", HEAD + FILL), "--python", python)
    assert status == 2 and "Triton is not installed" in errors


def test_inductors_code_opens_without_being_run(as_json):
    document = as_json("analyze", TRITON / "output_code.py", "--arg", "XBLOCK=512")
    (kernel,) = document["kernels"]
    assert (kernel["symbol"], kernel["arch"]) == ("triton_poi_fused_add_t_0", "sm_80")
    assert kernel["triton"]["operators"] == ["aten.t", "aten.add"]
    assert kernel["shapes"][0]["grid"] == [2048, 1, 1] and document["unchecked"] == []
    (finding,) = kernel["findings"]
    line = (TRITON / "output_code.py").read_text().splitlines()[finding["line"] - 1]
    assert "tl.load(in_ptr0" in line and ".contiguous()" in finding["advice"]


@pytest.mark.exhaustive
def test_a_sweep_compiles_each_combination_for_each_target(tmp_path, as_json):
    words = [
        "--arg",
        "x=*fp32",
        "--arg",
        "n=i32:16",
        "--sweep",
        "BLOCK=256,512",
        "--num-warps",
        "2,4",
    ]
    path = write(tmp_path / "k.py", HEAD + FILL)
    document = as_json("analyze", path, *words, "--arch", "sm_80,sm_100", "--grid", "4096 // BLOCK")
    assert [len(table["rows"]) for table in document["configurations"]] == [4, 4]
    assert {kernel["shapes"][0]["grid"][0] for kernel in document["kernels"]} == {8, 16}


@pytest.mark.exhaustive
def test_a_revision_is_compared_on_its_own_lines(tmp_path, as_json, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write(tmp_path / "k.py", HEAD + FILL)
    for words in ("init -q", "add k.py", "-c user.name=a -c user.email=a@b commit -qm first"):
        subprocess.run(["git", *words.split()], check=True)
    write(path, (HEAD + FILL).replace("x + i,", "x + i * 64,"))
    words = ["--arg", "x=*fp32", "--arg", "n=4096", "--arg", "BLOCK=512"]
    (kernel,) = as_json("diff", "--since", "HEAD", "k.py", *words)["kernels"]
    assert [(f["rule"], f["line"]) for f in kernel["findings_added"]] == [("uncoalesced-access", 7)]


def test_the_version_is_told_with_its_python():
    found = installed_triton()
    assert re.fullmatch(rf"3\.\d+\S*, for {re.escape(PYTHON)}", found)
