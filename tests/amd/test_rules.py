"""The rules on AMD code, on kernels with their faults and on look-alikes. See kernels/README.md."""

import re

import pytest

from tests.amd.builds import FAULTS, assembly
from tests.helpers import KERNELS, analysed, analysed_once, in_ci, write

TARGETS = ["gfx90a", "gfx942", "gfx1100"]
MARK = re.compile(r"// ([a-z]+-\w+)( anywhere)?(?: on (\w+))?$")
NVIDIAS_WORDS = r"\b(warps?|sectors?|wavefronts?|SMs?|shared memory|local memory|cuda\w+|blocks?)\b"


@pytest.mark.parametrize("arch", in_ci(*TARGETS, of=[*TARGETS, "gfx1201"]))
def test_each_fault_is_found_on_its_line_and_nothing_else(arch):
    analyses, expected, anywhere = analysed_once(FAULTS, arch=arch), set(), set()
    for number, line in enumerate(FAULTS.read_text().splitlines(), 1):
        if (mark := MARK.search(line)) and arch.startswith(mark[3] or ""):
            anywhere |= {mark[1]} if mark[2] else set()
            expected.add((mark[1], re.findall(r"(\w+)\(", line)[-1] if mark[2] else number))
    assert len(expected) > 20
    assert expected == {
        (finding.rule, name if finding.rule in anywhere else finding.location.line)
        for name, analysis in analyses.items()
        for finding in analysis.findings
    }
    assert [gap for analysis in analyses.values() for gap in analysis.unchecked] == []
    assert [a.why_no_estimate for a in analyses.values() if a.why_no_estimate] == []


def test_findings_are_in_amds_words():
    texts = [
        re.sub(r"`[^`]*`", "", f"{finding.message}. {finding.cause} {finding.advice}")
        for analysis in analysed_once(FAULTS, arch="gfx942").values()
        for finding in analysis.findings
    ]
    assert [text for text in texts if re.search(NVIDIAS_WORDS, text)] == []
    assert [text for text in texts if re.search(r"[a-z] The ", text)] == []


@pytest.mark.parametrize(("arch", "lanes"), [("gfx942", 64), ("gfx1100", 32)])
def test_a_request_is_that_of_a_whole_wave(arch, lanes):
    load, store = analysed_once(FAULTS, arch=arch)["one_field"].accesses
    assert (load.predicted, load.ideal) == (lanes * 32 / 64, lanes * 4 / 64)
    assert store.predicted == store.ideal == lanes * 4 / 64


@pytest.mark.parametrize(
    "arch", in_ci("gfx90a", of=["gfx90a", "gfx908", "gfx942", "gfx950", "gfx1201"])
)
def test_resources_equal_the_compilers_report(arch, as_json, tmp_path):
    matrix = """
    using Sums = float __attribute__((ext_vector_type(16)));
    __global__ void product(Sums *c, float a) {
    #ifdef __GFX9__
        asm volatile("v_mfma_f32_32x32x2f32 %0, %1, %1, %0" : "+a"(c[threadIdx.x]) : "v"(a));
    #endif
    }"""
    source = FAULTS.read_text().partition("struct Particle")[0] + matrix
    text = assembly(arch, source)
    kernels = as_json("analyze", write(tmp_path / "k.s", text))["kernels"]
    names = {"vgprs": "NumVgprs", "sgprs": "(?:Total)?NumSgprs", "scratch_bytes": "ScratchSize"}
    names |= {"agprs": "NumAgprs"} if arch.startswith("gfx9") else {}
    for key, name in names.items():
        reported = re.findall(rf"; {name}: (\d+)", text)
        assert [kernel[key] for kernel in kernels] == list(map(int, reported))
        assert any(kernel[key] for kernel in kernels)


@pytest.mark.exhaustive
@pytest.mark.parametrize("arch", TARGETS)
@pytest.mark.parametrize(
    "rule",
    [
        *("bank-conflict", "barrier-reduction", "call-in-loop", "divergent-barrier"),
        *("generic-address", "integer-division", "invariant-division", "memory-accumulator"),
    ],
)
def test_cudas_own_faults_are_found_when_built_as_hip(rule, arch):
    lines = enumerate((path := KERNELS / f"{rule}.cu").read_text().splitlines(), 1)
    expected = {number for number, line in lines if line.endswith(("// fault", "// information"))}
    findings = (f for analysis in analysed(path, arch=arch).values() for f in analysis.findings)
    assert {finding.location.line for finding in findings if finding.rule == rule} == expected


def test_a_division_is_known_by_its_scale_where_the_reciprocal_is_plain(tmp_path):
    source = """#include <hip/hip_runtime.h>
    __global__ void k(unsigned *x, unsigned by, int n) {
        for (int i = threadIdx.x; i < n; i += gridDim.x) x[i] /= by;
    }"""
    text = assembly("gfx942", source).replace("v_rcp_iflag_f32", "v_rcp_f32")
    findings = analysed(write(tmp_path / "k.s", text))["k"].findings
    assert "integer-division" in {finding.rule for finding in findings}
