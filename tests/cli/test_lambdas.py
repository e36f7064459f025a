"""Kernels that run lambdas, and instances of a template: their names, and how they are paired."""

from dataclasses import replace

import pytest

from tests.helpers import opened
from tui.engine.comparison.pairs import pairs_of
from tui.engine.project.options import Options
from tui.engine.workspace.reload import reopen


@pytest.fixture
def lambdas(data):
    return data / "projects/lambda"


def test_lambdas_are_named_by_function_and_line(lambdas, as_json):
    (kernel,) = as_json("analyze", lambdas / "old", "--kernel", "sweep #2")["kernels"]
    assert kernel["name"] == kernel["short_name"] == "sweep #2 (sweep.cu:12)"
    assert kernel["signature"].startswith("void for_each_cell<sweep(")


def test_an_inserted_lambda_changes_no_other(lambdas, as_json):
    found = as_json("diff", lambdas / "old", lambdas / "new", "--fail-on=regression")
    assert [kernel["status"] for kernel in found["kernels"]] == ["added", *["unchanged"] * 3]


def test_without_source_lambdas_are_paired_by_their_instructions(lambdas):
    old, new = (
        [replace(k, body=k.body._replace(tokens=())) for k in opened(path).kernels]
        for path in (lambdas / "old/sweep.cu", lambdas / "new/sweep.cu")
    )
    assert [pair.old for pair in pairs_of(old, new, {})] == [None, *old]


def test_the_selected_lambda_outlasts_one_inserted_above_it(lambdas):
    path, before = lambdas / "new/sweep.cu", opened(lambdas / "old/sweep.cu")
    kernels = tuple(replace(kernel, input=str(path)) for kernel in before.kernels)
    reports = {path: replace(before, path=path, kernels=kernels)}
    after = reopen([path], Options(), reports, reusable=(), replaced=(), selected=kernels[1])
    assert after.successor.kernel.label == "sweep #3 (sweep.cu:13)"


def test_a_spec_cannot_launch_a_lambda_and_says_so(lambdas, run):
    drafted = run("run", lambdas / "old/sweep.cu", "--draft", "for_each_cell")
    for status, _, errors in (drafted, run("test", lambdas / "first.toml")):
        assert (status, "cannot be launched from a spec" in errors) == (2, True)


def test_a_worse_conflict_fails_the_gate_and_instances_are_paired(data, as_json):
    old, new = (data / f"projects/gate/{side}.cu" for side in ("old", "new"))
    worse, tiled = as_json("diff", old, new, "--fail-on=regression", status=1)["kernels"]
    assert [(found["old"], found["new"]) for found in worse["findings_worse"]] == [(2, 32)]
    assert len(worse["regressions"]) == 1
    assert (tiled["baseline_name"], tiled["name"]) == ("tiled<33>", "tiled<32>")
    back = as_json("diff", new, old, "--kernel=worse", "--fail-on=regression")["kernels"][0]
    assert [(found["old"], found["new"]) for found in back["findings_better"]] == [(32, 2)]
