"""The faults behind public bug reports, each on a small kernel that stands for one."""

import pytest

from tests.helpers import analysed, analysed_once, write


def of_rule(analysis, rule):
    return [finding for finding in analysis.findings if finding.rule == rule]


def test_table_looked_up_by_lane_is_found_and_priced(data):
    analyses = analysed_once(data / "field/constant_table.cu")
    (finding,) = of_rule(analyses["decode"], "divergent-constant")
    assert finding.location.line == 6 and finding.speedup > 1.5
    assert of_rule(analyses["polynomial"], "divergent-constant") == []


def test_argument_copied_to_the_stack_gets_grid_constant(data):
    analyses = analysed_once(data / "field/struct_argument.cu")
    for name in ("by_pointer", "by_reference"):
        (finding,) = of_rule(analyses[name], "local-array")
        assert "__grid_constant__" in finding.advice
        assert analyses[name].resources.stack_bytes == 256
    assert of_rule(analyses["in_place"], "local-array") == []


def test_own_array_beside_a_copied_argument_keeps_its_finding(tmp_path):
    source = """struct Table { float of[160]; };
__global__ void both(Table table, const int *at, float *out) {
    float own[160];
    for (int k = 0; k < 160; ++k) own[k] = out[k * 256 + threadIdx.x] + 1;
    table.of[at[0]] = 1;
    out[threadIdx.x] = table.of[at[threadIdx.x]];
    out[threadIdx.x + 256] = own[at[threadIdx.x + 256]];
}"""
    found = of_rule(analysed(write(tmp_path / "both.cu", source))["both"], "local-array")
    lines = {("__grid_constant__" in f.advice, f.location.line) for f in found}
    assert {(True, 2), (False, 7)} <= lines and not {(False, 5), (False, 6)} & lines


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_16_bit_atomic_is_one_finding_on_its_swap(data, arch):
    analyses = analysed_once(data / "field/bf16_atomic.cu", arch=arch)
    (finding,) = analyses["bias_gradient"].findings
    assert (finding.rule, finding.location.line) == ("global-atomic", 6)
    code = {item.offset: item.operation for item in analyses["bias_gradient"].listing.instructions}
    assert {code[offset].accesses[0].update for offset in finding.offsets} == {"compare-and-swap"}
    assert analyses["bias_gradient_float"].findings == ()


def test_numba_literal_is_a_double(data):
    ((name, analysis),) = analysed_once(data / "field/numba_decay.ptx").items()
    (finding,) = of_rule(analysis, "accidental-fp64")
    assert name == "numba_decay::decay"
    assert (finding.severity, str(finding.location)) == ("warning", "numba_decay.py:7")
    assert "float32(0.75)" in finding.advice and finding.remedy is None
