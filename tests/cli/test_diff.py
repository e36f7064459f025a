"""Comparing kernels, and the Markdown and SARIF of analyze and diff."""

import json
import random
import re

import jsonschema
import pytest
from markdown_it import MarkdownIt

from tests.helpers import KERNELS, ROOT, SAMPLES, analysed_once, write
from tui.engine.comparison.code_diff import diff_code
from tui.engine.dataflow.program import Program
from tui.engine.isa.sass.decode import decode
from tui.engine.model import Instruction, Listing

SGEMM = (SAMPLES / "sgemm.cu").read_text()


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """In the second, one kernel has moved, one is renamed, and one has room for its sums."""
    folder = tmp_path_factory.mktemp("versions")
    mended = "\n\n" + SGEMM.replace("(256, 4)", "(256, 2)").replace("sgemm_fixed", "sgemm_fast")
    return write(folder / "old/sgemm.cu", SGEMM), write(folder / "new/sgemm.cu", mended)


@pytest.mark.exhaustive
def test_a_fix_is_better_and_undoing_it_fails_the_gate(as_json, versions):
    kernels = {each["name"]: each for each in as_json("diff", *versions)["kernels"]}
    statuses = {
        "sgemm_slow": "unchanged",
        "sgemm_cramped": "changed",
        "sgemm_fast": "added",
        "sgemm_fixed": "removed",
    }
    assert {name: each["status"] for name, each in kernels.items()} == statuses
    assert (
        len(kernels["sgemm_slow"]["findings_kept"]),
        kernels["sgemm_slow"]["findings_added"],
    ) == (5, [])
    cramped = kernels["sgemm_cramped"]
    assert [each["rule"] for each in cramped["findings_fixed"]] == ["register-spill"]
    verdicts = {each["name"]: each["verdict"] for each in cramped["changes"]}
    assert (verdicts["Spilled"], verdicts["Occupancy"], verdicts["local"]) == (
        "better",
        "worse",
        None,
    )
    back = as_json(
        "diff", *reversed(versions), "--kernel", "*cramped", "--fail-on", "regression", status=1
    )
    assert [each.split()[:2] for each in back["kernels"][0]["regressions"]] == [
        ["spilled", "0"],
        ["new", "register-spill"],
    ]
    paired = as_json(
        "diff",
        *versions,
        "--pair",
        "sgemm_fixed=sgemm_fast",
        "--kernel",
        "*fast",
        "--fail-on",
        "regression",
    )
    assert [(each["baseline_name"], each["status"]) for each in paired["kernels"]] == [
        ("sgemm_fixed", "unchanged")
    ]


def test_time_fails_only_beyond_the_tolerance(data, as_json, tmp_path):
    old = data / "ncu/rtx3090_gemm_naive.raw.csv"
    new = write(tmp_path / "new.csv", old.read_text().replace('"9.846176"', '"10.5"'))
    gate = "diff", old, new, "--fail-on", "regression"
    assert as_json(*gate, status=1)["kernels"][0]["regressions"] == ["duration 9.85 ms -> 10.5 ms"]
    as_json(*gate, "--tolerance", "10%")
    same = as_json("diff", old, data / "ncu/rtx3090_gemm_naive.raw_base.csv")["kernels"]
    assert {each["status"] for each in same} == {"unchanged"}


def test_two_kernels_of_a_profile_have_a_graph_and_a_topology_each(data, run):
    path, topologies = data / "ncu/rtx3090_gemm_naive.raw.csv", data / "mt4g"
    options = (
        "--baseline-topology",
        topologies / "v0.1.0_volta.csv",
        "--topology",
        topologies / "v0.1.0_ampere.csv",
    )
    output = run("diff", path, path, "--pair", "gemm_non*=gemm_coalesced", *options)[1]
    baseline, _, current = output.partition("Baseline · ")[2].partition("Current · ")
    assert (
        "35.5 GB" in baseline,
        "6 MiB" in baseline,
        "40 MiB" in baseline,
        "40 MiB" in current,
    ) == (True, True, False, True)
    assert re.search(r"Sectors per load request +16.5 +2.5 +↓ -84.9% better", output)


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["sgemm.cu", "stencil.cu"], "no kernel in common"),
        (["sgemm.cu", "sgemm.cu"], "both OLD and NEW"),
        (["sgemm.cu", "absent.cu"], "No such file"),
    ],
)
def test_what_cannot_be_compared_says_why(run, paths, message):
    status, _, errors = run("diff", *(SAMPLES / each for each in paths))
    assert (status, message in errors) == (2, True)


def rewritten(program, rewrite, shift=0):
    instructions = tuple(
        Instruction(
            each.offset + shift, decode(rewrite(index, each.operation.text)), (), each.labels
        )
        for index, each in enumerate(program.instructions)
    )
    return Program(Listing(program.listing.symbol, instructions), "sm_90")


@pytest.fixture(scope="module")
def programs():
    analyses = [
        *analysed_once(SAMPLES / "reduction.cu").values(),
        *analysed_once(KERNELS / "divergent-branch.cu").values(),
    ]
    return [
        Program(each.listing, "sm_90")
        for each in analyses
        if not re.search("BRX|P2R", str(each.listing))
    ]


def changed(old, new):
    return [each for each in diff_code(old, new) if each.kind != "same"]


def test_renaming_registers_and_labels_is_no_change(programs):
    def renamed(index, text):
        # By fours, so that wide operands stay whole. R1 is the stack pointer.
        text = re.sub(r"\bR(\d+)", lambda m: f"R{int(m[1]) + 64 * (int(m[1]) > 3)}", text)
        return re.sub(r"\bP([0-5])\b", lambda m: f"P{(int(m[1]) + 1) % 6}", text).replace(
            ".reuse", ""
        )

    for program in programs:
        found = changed(program, rewritten(program, renamed))
        assert [program.operation(each.old).text for each in found] == []


def test_no_real_change_is_missed(programs):
    mutations = [
        (r"(R\d+), (R\d+)$", r"\2, \1"),  # the order of two operands
        (r"0x([0-9a-f]+)", r"0x1\1"),
        (r"@P", "@!P"),
        (r"\.GE\.", ".GT."),
        (r", R(\d+)", lambda match: f", R{int(match[1]) + 100}"),
        (r"\bRZ$", "R4"),
    ]
    chooser, tried = random.Random(0), 0
    for program in programs:
        texts = [each.operation.text for each in program.instructions]
        for pattern, replacement in mutations:
            places = [
                at
                for at, text in enumerate(texts)
                if re.sub(pattern, replacement, text, count=1) != text
            ]
            places = [
                at
                for at in places
                if replacement != r"\2, \1" or len(program.operation(at).sources) > 1
            ]
            for at in chooser.sample(places, min(len(places), 3)):
                new = re.sub(pattern, replacement, texts[at], count=1)
                mutant = rewritten(
                    program, lambda index, text, at=at, new=new: new if index == at else text
                )
                assert changed(program, mutant), (texts[at], new)
                tried += 1
    assert tried > 100


def test_a_branch_to_another_place_is_a_change(programs):
    program = next(each for each in programs if len(each.graph.labels) > 2)
    at = next(at for at, each in enumerate(program.instructions) if each.operation.opcode == "BRA")
    [target] = program.operation(at).targets
    other = next(each for each in program.graph.labels if each != target and each.startswith(".L"))
    mutant = rewritten(
        program, lambda index, text: text.replace(target, other) if index == at else text
    )
    assert ("rewired", at, at) in changed(program, mutant)


def test_sarif_validates_and_names_lines_of_the_checkout(data, run, versions, monkeypatch):
    path = ROOT / ".venv" / "sarif-schema.json"
    if not path.exists():
        pytest.skip("make test fetches the schema, given npm")
    monkeypatch.chdir(versions[0].parents[1])
    documents = [
        json.loads(run(*words, "--format", "sarif")[1])
        for words in (
            ["analyze", versions[0]],
            ["diff", *reversed(versions)],
            ["analyze", *(data / "ncu").glob("a40*")],
        )
    ]
    for document in documents:
        jsonschema.validate(document, json.loads(path.read_text()))
    results = {each["ruleId"]: each for each in documents[1]["runs"][0]["results"]}
    place = results["register-spill"]["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("old/sgemm.cu", 48)
    assert (results["register-spill"]["baselineState"], results["regression"]["level"]) == (
        "new",
        "error",
    )


def test_markdown_has_tables_and_keeps_names_as_text(run, versions, tmp_path):
    hostile = write(tmp_path / "<img src=x>|*a*[b](c).cu", SGEMM)
    render = MarkdownIt().enable("table").render
    for words in (["analyze", hostile], ["diff", versions[1], hostile, "--code"]):
        html = render(run(*words, "--format", "markdown")[1])
        assert "&lt;img src=x&gt;|*a*[b](c).cu:48</td>" in html
        assert "<img" not in html
    assert '<code class="language-diff">' in html
