"""Every rule, on kernels that have its fault and on look-alikes. See kernels/README.md."""

import re
from dataclasses import replace

import pytest

from tests.helpers import ARCHS, KERNELS, analysed, analysed_once, in_ci, run_tool, write
from tui.engine.analysis.kernels import analyse, program_of
from tui.engine.rules import all_rules

WARNINGS = {
    *("register-spill", "deadlock", "uncoalesced-access", "bank-conflict", "accidental-fp64"),
    "misaligned-access",
}
# The strided loads and double literals in these files are faults of another rule too.
ALSO_TRUE = {
    **dict.fromkeys(("global-atomic", "missing-restrict", "scalar-access"), "uncoalesced-access"),
    "type-conversion": "accidental-fp64",
}
# Only lines tell an unrolled loop from statements written one by one, or a test of a remainder
# from the compiler's count of a loop's iterations. Only source shows that a double is meant.
NEED_LINES = "unrolled|as_a_test|meant_by"
NOT_OF_CODE = ("ptxas-warning", "cannot-launch", "idle-lanes")
RULES = [rule.name for rule in all_rules() if rule.name not in NOT_OF_CODE]


def marked(path, mark):
    lines = enumerate(path.read_text().splitlines(), 1)
    return {number: line for number, line in lines if line.endswith(f"// {mark}")}


@pytest.mark.parametrize("arch", in_ci("sm_90", of=ARCHS))
@pytest.mark.parametrize("rule", RULES)
def test_rule_reports_its_faults_and_nothing_else(rule, arch):
    path = KERNELS / f"{rule}.cu"
    analyses = analysed_once(path, arch=arch)
    severity = "warning" if rule in WARNINGS else "info"
    found = [(name, f) for name, each in analyses.items() for f in each.findings if f.rule == rule]
    if heads := marked(path, "fault anywhere"):
        expected = [re.search(r"(\w+)\((const )?\w+ \*", line)[1] for line in heads.values()]
        assert sorted(name for name, f in found if f.severity == severity) == sorted(expected)
    else:
        expected = [(line, severity) for line in marked(path, "fault")]
        expected += [(line, "info") for line in marked(path, "information")]
        assert sorted((f.location.line, f.severity) for _, f in found) == sorted(expected)
    assert {f.location.file for _, f in found} == {str(path)}
    others = [f for each in analyses.values() for f in each.findings if f.rule != rule]
    assert [f for f in others if f.severity == "warning" and f.rule != ALSO_TRUE.get(rule)] == []
    assert [gap for each in analyses.values() for gap in each.unchecked] == []
    assert [each.why_no_estimate for each in analyses.values() if each.why_no_estimate] == []


def kernels_with_findings(rule, analyses):
    return {name for name, a in analyses.items() if any(f.rule == rule for f in a.findings)}


def without_lines(analysis):
    bare = tuple(replace(item, locations=()) for item in analysis.listing.instructions)
    listing = replace(analysis.listing, instructions=bare)
    return analyse(analysis.kernel, program_of(analysis.kernel, listing), is_bulk=True)


@pytest.mark.parametrize("rule", RULES)
def test_rule_needs_no_line_information(rule):
    with_lines = analysed_once(KERNELS / f"{rule}.cu", arch="sm_90")
    bare = {name: without_lines(analysis) for name, analysis in with_lines.items()}
    differing = kernels_with_findings(rule, bare) ^ kernels_with_findings(rule, with_lines)
    assert [name for name in differing if not re.search(NEED_LINES, name)] == []
    assert all(f.location is None and f.offsets for a in bare.values() for f in a.findings)


def test_a_cubin_built_without_lines_gets_the_same_findings(tmp_path):
    source, cubin = KERNELS / "bank-conflict.cu", tmp_path / "bare.cubin"
    run_tool("nvcc", "-cubin", "-arch=sm_90", source, "-o", cubin)
    found = kernels_with_findings("bank-conflict", analysed(cubin))
    assert found == kernels_with_findings("bank-conflict", analysed_once(source, arch="sm_90"))


def test_finding_names_the_users_line_through_inlining(data):
    findings = analysed_once(data / "kernels/atomics.cu")["histogram_global"].findings
    places = {f.rule: [str(each) for each in (f.location, *f.inlined_at)] for f in findings}
    assert places["global-atomic"] == ["atomics.cu:7"]  # and not the header that defines atomicAdd
    assert places["type-conversion"] == ["helpers.cuh:10", "atomics.cu:7"]


def test_unrolled_copies_make_one_finding():
    analysis = analysed_once(KERNELS / "global-atomic.cu", arch="sm_90")["fully_unrolled"]
    (finding,) = [each for each in analysis.findings if each.rule == "global-atomic"]
    assert len(finding.offsets) == 8


def test_advice_names_the_argument_and_the_assumption():
    analysis = analysed_once(KERNELS / "scalar-access.cu", arch="sm_90")["own_row"]
    (finding,) = [each for each in analysis.findings if each.rule == "scalar-access"]
    assert re.search(r"`in`\D+16\D+`n`\D+4\b", finding.advice)


def test_remedies_come_from_the_parameters(tmp_path):
    source = """struct View { const float *data; int pitch; };
        #define I threadIdx.x
        __global__ void two(const float *b, const float *a, float *y) { y[I] = a[I] + b[I]; }
        __global__ void member(View v, float *y) { y[I] = v.data[I]; }
        """
    analyses = analysed(write(tmp_path / "k.cu", source))
    assert {
        name: [(found.rule, found.remedy and found.remedy.words) for found in analysis.findings]
        for name, analysis in analyses.items()
    } == {
        "two": [("missing-restrict", ("b", "a"))],
        "member": [("missing-restrict", None)],
    }


def test_deeper_loops_rank_first(tmp_path):
    source = write(
        tmp_path / "nest.cu",
        """__global__ void nest(float *x, int *y, int n) {
            y[threadIdx.x] = x[threadIdx.x];
            #pragma unroll 1
            for (int i = 0; i < n; ++i) {
                y[i] += int(x[i]);
                #pragma unroll 1
                for (int j = 0; j < n; ++j) x[j] += __float2int_rz(x[i + j]);
            }
        }""",
    )
    findings = [f for f in analysed(source)["nest"].findings if f.rule == "type-conversion"]
    assert [(f.location.line, f.loop_depth) for f in findings] == [(7, 2), (5, 1), (2, 0)]


def test_samples_rank_before_depth(data):
    analyses = analysed_once(data / "gpuscout/generated/memory_sm90_FAKECOUNTERS.json")
    counts = [f.samples for f in analyses["poly_rows"].findings if f.origin == "gpulens"]
    assert len(set(counts)) > 1
    assert counts == sorted(counts, reverse=True)
