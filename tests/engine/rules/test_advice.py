"""What findings say, on the inputs that stand for real projects and for public reports."""

import re

import numpy as np
import pytest

from tests.helpers import analysed, analysed_once, write
from tui.engine.access_model.costs import Shape
from tui.engine.access_model.layouts import Array, Padding, Swizzle, paddings, swizzles
from tui.engine.access_model.patterns import Spacing, spacing_of
from tui.engine.access_model.predictions import Prediction
from tui.engine.access_model.requests import Requests
from tui.engine.access_model.tally import Request
from tui.engine.cpp.constants import Constants

LANES = np.arange(32)
# Each has its own kernel and function names, so one compile does for all.
TOGETHER = (
    *("projects/stride.cu", "projects/move.cu", "projects/splat.cu", "field/kept_call/slow.cu"),
    *("field/one_address/slow.cu", "field/narrow_gate/slow.cu", "field/double_pow/slow.cu"),
    *("projects/missed.cu", "projects/launch.cu", "projects/solve.cu"),
)


@pytest.fixture(scope="module")
def found(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("advice")
    write(folder / "gpulens.toml", "[kernels.solve]\nblock = [16]\n")
    source = write(folder / "all.cu", "".join(f'#include "{data / name}"\n' for name in TOGETHER))
    return {name: result.findings for name, result in analysed(source, arch="sm_120").items()}


def only(findings, rule):
    (finding,) = [finding for finding in findings if finding.rule == rule]
    return finding


@pytest.mark.parametrize(
    ("kernel", "rule", "severity", "line"),
    [
        ("misaligned", "misaligned-access", "warning", 8),
        ("one_address", "global-atomic", "info", 12),
        ("narrow", "narrow-access", "info", 17),
        ("divide", "invariant-division", "info", 21),
        ("tree", "barrier-reduction", "info", 27),
        ("lonely", "idle-lanes", "info", 9),
        ("sweep", "call-in-loop", "info", 6),
        ("energy", "global-atomic", "info", 3),
        ("gate", "narrow-access", "info", 5),
        ("fallout", "accidental-fp64", "warning", 5),
        ("move", "uncoalesced-access", "info", 3),
        ("solve", "bank-conflict", "warning", 10),
    ],
)
def test_each_known_fault_is_found_once(found, kernel, rule, severity, line):
    finding = only(found[kernel], rule)
    assert (finding.severity, finding.location.line) == (severity, line)


def test_full_warps_have_no_idle_lanes(found):
    assert found["rows"] == ()


def test_the_distance_is_stated_and_only_a_vector_that_exists_is_advised(found):
    strided = only(found["tile_store"], "uncoalesced-access")
    assert "32 bytes apart" in strided.cause and "float4" in strided.advice
    (note,) = found["move"]
    assert "12 bytes apart" in note.cause and "vector" not in note.advice


def test_an_atomic_whose_address_moves_is_not_to_be_accumulated(found):
    advice = only(found["splat"], "global-atomic").advice
    assert "warp" in advice and "register" not in advice


def test_a_lambdas_findings_name_what_it_captured(data):
    analyses = analysed_once(data / "projects/lambda/old/sweep.cu", arch="sm_86").values()
    warnings = [f for result in analyses for f in result.findings if f.severity == "warning"]
    warnings.sort(key=lambda finding: finding.offsets)
    names = [re.search("`(.*?)`", finding.message)[1] for finding in warnings]
    assert sorted(names) == ["density(j, i)", "flux(j, i)", "pressure(j, i)"]
    assert (names[-1], {finding.location.line for finding in warnings}) == ("flux(j, i)", {12})


@pytest.mark.parametrize(
    ("addresses", "conditions", "spacing"),
    [
        (LANES * 12, (), Spacing(1, 4, 12)),
        (LANES % 16 * 32 + LANES // 16 * 2**20, ("`n` is large",), Spacing(1, 4, 32)),
        (LANES * 2**20, ("`n` >= 8",), Spacing(1, 4, None)),
        (LANES % 2 * 4 + LANES // 2 * 512, (), Spacing(2, 8, 512)),
        (4096 - LANES * 64, (), Spacing(1, 4, 64)),
        (LANES**2 * 64, (), Spacing()),
    ],
)
def test_spacing(addresses, conditions, spacing):
    bits = addresses.astype(np.uint32).reshape(1, 1, 1, 32)
    worst = Request(bits, 0, np.ones_like(bits, bool), 32, 0)
    prediction = Prediction(conditions=conditions, shape=Shape("global", 4), worst=worst)
    assert spacing_of(prediction) == spacing


def array_of(*accesses):
    recorded = {}
    for index, addresses in enumerate(accesses):
        recorded[index] = Requests(Shape("shared", 4))
        recorded[index].rows = np.array([addresses])
    return Array(recorded)


def test_a_layout_that_harms_another_access_is_passed_over():
    column, skewed = LANES * 128, LANES * 124
    assert array_of(column).best(0, [0], paddings(128, 4)) == (Padding(128, 4), 1)
    assert array_of(column, skewed).best(0, [0], [Padding(128, 4)]) is None
    assert array_of(column).best(0, [0], swizzles(128, 4)) == (Swizzle(128, 32, 4), 1)


def test_a_layout_that_does_not_help_is_not_returned():
    assert array_of(LANES * 8).best(0, [0], paddings(512, 4)) is None


@pytest.mark.parametrize("layout", [*paddings(192, 16), *swizzles(192, 16)])
def test_a_layout_keeps_vectors_whole_aligned_and_apart(layout):
    moved = layout.moved(np.arange(0, 192 * 64, 4)).reshape(-1, 4)
    assert not (moved[:, 0] % 16).any() and (np.diff(moved) == 4).all()
    assert len(np.unique(moved)) == moved.size


@pytest.mark.parametrize(
    ("expression", "value"),
    [("TILE + 1", 33), ("(N << 1) / half", 8), ("16 / sizeof(T)", 2), ("LOOP", None), ("n", None)],
)
def test_constants(expression, value):
    text = "#define TILE (2 * 16)\n#define LOOP LOOP\nconstexpr int half = TILE / 2;\n"
    assert Constants({"N": "64u", "T": "double"}, [text]).value(expression) == value


def test_a_row_whose_length_a_flag_sets_is_padded_as_it_was_built(data):
    (analysis,) = analysed(data / "projects/pad.cu", flags=("-DPAD=8",)).values()
    assert only(analysis.findings, "bank-conflict").remedy.words == ("s", "4")


def test_captures_on_one_statement_are_told_apart_behind_a_macro(tmp_path):
    source = """#define ON_GPU [=] __device__
struct View { float *p; __device__ float operator()(int i, int j) const { return p[i * 64 + j]; } };
template <class F> __global__ void each(F f) { f(threadIdx.x); }
void host(View u, View w, float *out) {
    each<<<1, 64>>>(ON_GPU(int i) {
        out[i] = w(0, i) +
                 u(i, 0);
    });
}"""
    (analysis,) = analysed(write(tmp_path / "k.cu", source), flags=("--extended-lambda",)).values()
    assert "`u(i, 0)`" in only(analysis.findings, "uncoalesced-access").message
