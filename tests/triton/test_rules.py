"""Triton's rules, on the marked lines of kernels/triton, and its cache."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.helpers import in_ci
from tests.traced import Program
from tests.triton.conftest import TRITON
from tui.engine.base import cache
from tui.engine.rules import rule_names, triton_rules

FAULTS = TRITON / "faults.py"
WARNINGS = {"cannot-launch", "uncoalesced-access", "accidental-fp64", "register-spill"}


def marked(path):
    lines = enumerate(path.read_text().splitlines(), 1)
    marks = ((number, line.partition("  # ")[2].split()) for number, line in lines)
    return {(number, word) for number, words in marks for word in words if word in rule_names()}


def found_in(document):
    return [finding for kernel in document["kernels"] for finding in kernel["findings"]]


@pytest.mark.parametrize("name", in_ci("faults.py", of=["faults.py", "more_faults.py"]))
@pytest.mark.parametrize("arch", in_ci("sm_90", of=["sm_80", "sm_90", "sm_100"]))
def test_each_fault_is_on_its_line_and_nothing_else_is_reported(name, arch, as_json):
    document = as_json("analyze", TRITON / name, "--arch", arch, "--fail-on", "warning", status=1)
    findings = found_in(document)
    assert {(found["line"], found["rule"]) for found in findings} == marked(TRITON / name)
    assert all((f["severity"] == "warning") == (f["rule"] in WARNINGS) for f in findings)
    assert document["unchecked"] == []


def test_every_rule_has_a_fault_there():
    assert {rule.name for rule in triton_rules()} <= {rule for _, rule in marked(FAULTS)}


def test_advice_names_what_is_to_blame(as_json):
    document = as_json("analyze", FAULTS, "--arch", "sm_90")
    by_rule = {finding["rule"]: finding for finding in found_in(document)}
    assert "`odd`" in by_rule["narrow-access"]["cause"]
    assert "`n`" not in by_rule["narrow-access"]["cause"]
    assert "`odd`" in by_rule["integer-division"]["message"]
    assert "`LENGTH`" in by_rule["autotune-recompile"]["message"]
    assert "num_stages=14" in by_rule["cannot-launch"]["advice"]  # of 16,384 bytes, in 232,448
    assert document["kernels"][-1]["shared_bytes"] == 16 * 2 * 64 * 64 * 2


@pytest.fixture
def entry(as_json, tmp_path):
    as_json("analyze", FAULTS, "--arch", "sm_90")
    return copy_of_entry("turns", tmp_path / "cache" / "A")


def copy_of_entry(kernel, folder):
    """Copy what Triton's own cache has of a kernel."""
    own = cache.kept_folder("triton", str(FAULTS), lambda folder: None)
    cubin = next(
        path
        for path in own.glob(f"*/{kernel}.cubin")
        if "sm_90" in path.with_suffix(".ptx").read_text()
    )
    return Path(shutil.copytree(cubin.parent, folder))


def test_a_cache_names_its_entries_apart_and_has_the_same_findings(entry, as_json, no_python):
    shutil.copytree(entry, entry.with_name("B"))
    no_python()
    first, second = as_json("analyze", entry.parent)["kernels"]
    assert first["name"] == "turns<BLOCK=32, num_warps=4, num_stages=3>" != second["name"]
    assert {(found["line"], found["rule"]) for found in first["findings"]} < marked(FAULTS)
    assert len(first["findings"]) == 2


def test_a_stride_of_unknown_value_is_information(entry, as_json, tmp_path):
    findings = found_in(as_json("analyze", copy_of_entry("streams", tmp_path / "streams")))
    strided = [found for found in findings if found["rule"] == "uncoalesced-access"]
    assert [found["severity"] for found in strided] == ["info"]
    assert (strided[0]["line"], "uncoalesced-access") in marked(FAULTS)


@pytest.mark.parametrize("kept", [0, 2000])
def test_an_entry_whose_ir_is_cut_off_passes_no_gate(entry, run, kept):
    os.truncate(entry / "turns.ttgir", kept)
    assert run("analyze", entry, "--fail-on", "warning")[0] == 2


def test_a_trace_picks_the_entry_that_fits_its_launch(entry, as_json, tmp_path):
    described = Path(shutil.copytree(entry, entry.with_name("B"))) / "turns.json"
    described.write_text(json.dumps({**json.loads(described.read_text()), "shared": 40_000}))
    program = Program(deviceProperties=[])
    program.launch("turns", block=128, **{"shared memory": 40_000})
    kernels = as_json("analyze", entry.parent, program.save(tmp_path / "t.json"))["kernels"]
    assert [Path(k["input"]).parent.name for k in kernels if k["total_ns"]] == ["B"]


def test_an_entry_older_than_its_source_has_no_lines(entry, as_json, run):
    os.utime(entry / "turns.cubin", (0, 0))
    document = as_json("analyze", entry)
    assert document["kernels"][0]["triton"]["stale"]
    assert [(f["rule"], f["line"]) for f in found_in(document)] == [("layout-conversion", None)]
    errors = run("analyze", entry)[2]
    assert "stale" in errors and "-lineinfo" not in errors
