"""Who is blamed: tolerances, time limits, several sources, and what cannot be emulated."""

from xml.etree import ElementTree

import numpy as np
import pytest

from tests.helpers import spec_file, write
from tui.engine.base.errors import InputError
from tui.engine.runner.checks import Checker
from tui.engine.spec.files import read_spec
from tui.engine.spec.plan import Plan
from tui.engine.spec.term_sizes import term_sizes
from tui.engine.toolchain.tools import header_folders

MAIN = """extern __device__ float scale;
extern __device__ float twice(float);
__shared__ float own;
__global__ void linked(const float *x, const float *bias, float *y) {
    own = 0;
    y[threadIdx.x] = twice(x[threadIdx.x]) * scale + (bias ? bias[0] : own);
}
int main() {}
"""
ALONE = """#define KERNEL(name) __global__ void name(const float *x, const float *bias, float *y)
KERNEL(biased) { y[threadIdx.x] = 2 * x[threadIdx.x] + bias[threadIdx.x]; }
KERNEL(racy) {
    y[threadIdx.x] = 2 * x[threadIdx.x];
    y[threadIdx.x ^ 1] += 0.0f;
}
KERNEL(slow) { for (int i = 0; i < 500; ++i) y[threadIdx.x] = x[i % 32]; }
struct Unknown { int lane; __device__ Unknown() : lane(__vabs2(1)) {} };
KERNEL(unknown) { y[threadIdx.x] = 2 * x[threadIdx.x] * (bias ? Unknown().lane : 1); }
"""
OTHER = """#include <cublas_v2.h>
__device__ float scale = 1;
__shared__ float factor;
__device__ float twice(float x) { factor = 2; return factor * x; }
int main() {}
"""
SPEC = """grid = 1
block = 32
args = [
    { name = "x", type = "float32", shape = 32, fill = "random" },
    { name = "bias", type = "float32", shape = 32, fill = 0 },
    { name = "y", type = "float32", shape = 32 },
]
checks = [{ buffer = "y", expect = "2 * x" }]
"""
NULL = 'args = [{ name = "bias", value = "null" }]'
CASES = f"""source = "alone.cu"
cases = [
    {{ kernel = "biased", {NULL} }},
    {{ kernel = "racy" }},
    {{ kernel = "slow", grid = 1_000_000, races = false, timeout_s = 0.2 }},
    {{ kernel = "unknown", name = "reached" }},
    {{ kernel = "unknown", name = "passed by", {NULL} }},
]
"""


def test_each_outcome_goes_to_the_party_at_fault(tmp_path, as_json):
    write(tmp_path / "alone.cu", ALONE)
    spec, report = write(tmp_path / "k.toml", SPEC + CASES), tmp_path / "report.xml"
    found = as_json("test", spec, "--junit", report, status=1)["cases"]
    cases = {case["name"]: case for case in found}
    assert {name: case["outcome"] for name, case in cases.items()} == {
        **{"biased": "fail", "racy": "fail"},
        **{"slow": "error", "reached": "skip", "passed by": "pass"},
    }
    assert (cases["biased"]["line"], "null pointer" in cases["biased"]["message"]) == (2, True)
    assert "of 1000000 blocks" in cases["slow"]["message"]
    race = cases["racy"]["hazards"][0]
    assert (race["kind"], race["severity"]) == ("race", "error")
    assert {(place["line"], place["other_line"]) for place in (race, cases["racy"])} == {(5, 4)}
    racy = ElementTree.parse(report).find(".//failure[@type='race']/..")
    lines = {field.get("name"): field.get("value") for field in racy.iter("property")}
    assert (lines["line"], lines["other_line"]) == ("5", "4")


def test_several_sources_link_beside_a_toolkits_headers(tmp_path, as_json):
    write(tmp_path / "main.cu", MAIN), write(tmp_path / "other.cu", OTHER)
    text = f'source = ["other.cu", "main.cu"]\ncases = [{{ kernel = "linked", {NULL} }}]\n{SPEC}'
    found = as_json("test", write(tmp_path / "k.toml", text), "-I", header_folders()[0])
    assert found["cases"][0]["outcome"] == "pass"


@pytest.mark.parametrize("sources", ["[]", '["a.cu", 1]'])
def test_a_list_of_sources_must_be_of_names(tmp_path, sources):
    with pytest.raises(InputError, match="list of them"):
        read_spec(write(tmp_path / "k.toml", f'source = {sources}\nkernel = "k"'))


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("2 * x - y", [5, 8]),
        ("sum(x * y)", 11),
        ("x.reshape(1, 2) @ y", [11]),
        ("where(x > 0, x + y, 0)", [4, 0]),
        ("maximum(x + y, 0)[::-1]", [6, 4]),
        ("floor(x + y)", [4, 2]),
        ("exp(x - x)", [2, 4]),
    ],
)
def test_terms_have_sizes_that_do_not_cancel(text, sizes):
    names = {"x": np.array([1.0, -2.0]), "y": np.array([3.0, 4.0])}
    assert term_sizes(text, names, 1) == pytest.approx(sizes, rel=1e-5)


@pytest.mark.parametrize("kind", ["float32", "float16", "bfloat16"])
def test_the_default_tolerance_allows_cancellation_but_not_a_lost_term(tmp_path, kind):
    shapes = {"a": [32, 512], "b": [512, 32], "c": [32, 32]}
    args = (
        f'{{ name = "{name}", type = "{kind}", shape = {shape}, fill = "normal" }}'
        for name, shape in shapes.items()
    )
    keys = {"args": f"[{', '.join(args)}]", "checks": '[{ buffer = "c", expect = "a @ b" }]'}
    spec = read_spec(spec_file(tmp_path, **keys))
    plan = Plan(spec, spec.cases[0])
    a, b = (plan.before[name].astype(np.float32) for name in "ab")
    sums = np.cumsum(a[:, :, None] * b, axis=1).astype(plan.before["c"].dtype)
    checker = Checker(plan, run_other=None)
    assert not checker.complaints({**plan.before, "c": sums[:, -1]})
    assert checker.complaints({**plan.before, "c": sums[:, -2]})


def test_the_default_tolerance_allows_for_the_few_digits_of_a_subnormal(tmp_path):
    args, checks = (
        '[{ name = "y", type = "half", shape = 1 }]',
        '[{ buffer = "y", expect = "1e-6" }]',
    )
    spec = read_spec(spec_file(tmp_path, args=args, checks=checks))
    checker = Checker(Plan(spec, spec.cases[0]), run_other=None)
    assert not checker.complaints({"y": np.float16([0.95e-6])})
    assert checker.complaints({"y": np.float16([0])})


@pytest.mark.exhaustive
def test_the_shared_corpus_has_no_wrong_verdict(data, as_json):
    cases = as_json("test", data / "emulator", status=1)["cases"]
    for case in cases:
        is_buggy = case["spec"].rpartition("/")[2].startswith("bug")
        wanted = "fail" if is_buggy else "pass"
        is_refused = case["name"] in ("slow_but_right", "bug_launch_bound")
        assert case["outcome"] == ("error" if is_refused else wanted), case["message"]
    assert len(cases) == 66


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("field/scratch_reuse", [13, None]),
        ("field/warp_handover", [17, None]),
        ("field/short_warp", [5, None]),
        ("field/small_stack", [None, 5, 5]),
        ("field/last_block", [15, None]),
        ("field/split_barrier", [8, None]),
        ("projects/rdc/flux", [None]),
    ],
)
def test_the_cases_from_public_reports_fail_at_their_lines(data, as_json, name, lines):
    cases = as_json("test", data / f"{name}.toml", status=int(any(lines)))["cases"]
    assert [(case["outcome"], case["line"]) for case in cases] == [
        ("fail" if line else "pass", line) for line in lines
    ]
