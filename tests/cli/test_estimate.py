"""`gpulens estimate`, and time in `diff` and `tune`."""

import pytest
from pytest import approx

from tests.engine.timing.modelled import SOURCE
from tests.helpers import ROOT, write

SGEMM = ROOT / "sample_data/sgemm.cu"
COPY = (SOURCE, "--gpu", "RTX 3090", "--kernel", "copy", "--block", "256")
HOST = """
#define I (blockIdx.x * 256 + threadIdx.x)
__global__ void scale(float *x, int n) { if (I < n) x[I] *= 2; }
__global__ void fixed(float *x, int n) { if (I < n) x[I] *= 3; }
void host(float *x, int count) {
    int blocks = (count + 255) / 256;
    scale<<<blocks, 256>>>(x, count);
    fixed<<<4, 256>>>(x, 1024);
}
"""


def test_an_estimate_has_its_range_units_and_instructions(as_json):
    (kernel,) = as_json("estimate", *COPY, "--grid", "128,128", "--clock", "1.4GHz")["kernels"]
    assert (kernel["name"], kernel["arch"], kernel["gpu"]) == ("copy", "sm_86", "RTX 3090")
    assert (kernel["grid"], kernel["clock_mhz"], kernel["measured_ns"]) == (
        [128, 128, 1],
        1400,
        None,
    )
    assert kernel["low_ns"] < kernel["time_ns"] < kernel["high_ns"]
    assert (
        kernel["time_ns"] >= kernel["bounds"][kernel["limiter"]] == max(kernel["bounds"].values())
    )
    assert sum(each["share"] for each in kernel["instructions"]) == approx(1)
    assert kernel["instructions"][0]["count"] == 128 * 128 * 8


def test_with_no_grid_it_asks_for_one(run, as_json):
    (kernel,) = as_json("estimate", *COPY)["kernels"]
    assert (kernel["time_ns"], kernel["missing"]) == (None, ["grid"])
    assert "--grid" in run("estimate", *COPY)[1]


def test_other_gpus_stream_as_their_memories_do(as_json):
    (kernel,) = as_json("estimate", *COPY, "--grid", "1000000", "--other-gpus")["kernels"]
    times = {other["gpu"]: other["time_ns"] for other in kernel["other_gpus"]}
    assert times["H100 SXM"] < times["A100 SXM 80GB"] < times["RTX 3090"] < times["T4"]


def test_the_grid_follows_an_argument_through_host_code_and_a_spec(as_json, tmp_path):
    found = as_json("estimate", write(tmp_path / "k.cu", HOST), "--arg", "n=1,000,000")["kernels"]
    assert {kernel["name"]: kernel["grid"] for kernel in found} == {
        "scale": [3907, 1, 1],
        "fixed": None,
    }
    (kernel,) = as_json("estimate", SGEMM, "--kernel", "*fixed", "--arg", "n=1024")["kernels"]
    assert kernel["grid"] == [8, 8, 1]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (("--gpu", "V100"), "sm_75"),
        (("--gpu", "nonsuch"), "nonsuch"),
        (("--clock", "1.4"), "MHz"),
        (("--clock", "nan"), "MHz"),
        (("--grid", "0"), "grid"),
        (("--grid", ""), "--grid"),
        (("--grid", "1,70000"), "limit"),
        (("--smem", "lots"), "shared memory"),
        (("--arg", "n"), "n=4096"),
        (("--arg", "n=many"), "number"),
        (("--arg", "size=3"), "size"),
        (("--grid", "8", "--smem", "1M"), "launched"),
    ],
)
def test_bad_input_is_named(run, words, named):
    status, printed, error = run("estimate", *COPY, *words)
    assert (status, printed) == (2, "") and named in error


def gate(run, old, new, *words):
    return run("diff", SGEMM, SGEMM, "--pair", f"sgemm_{old}=sgemm_{new}", *words)[0]


@pytest.mark.parametrize(
    ("old", "new", "fault", "status"),
    [
        ("slow", "fixed", "regression", 0),
        ("slow", "fixed", "occupancy", 1),
        ("slow", "cramped", "regression", 0),
        ("slow", "cramped", "time", 0),
        ("slow", "cramped", "spill", 1),
        ("slow", "cramped", "warning", 1),
        ("cramped", "slow", "spill", 0),
        ("fixed", "slow", "time", 1),
        ("fixed", "cramped", "regression", 1),
    ],
)
def test_each_gate_fails_for_what_it_names(run, old, new, fault, status):
    assert gate(run, old, new, "--fail-on", fault) == status


def test_time_does_not_decide_where_the_model_was_never_checked(run, as_json):
    on_blackwell = ("--gpu", "RTX 5090", "--arch", "sm_90")
    assert gate(run, "slow", "cramped", *on_blackwell, "--fail-on", "regression") == 1
    assert gate(run, "slow", "cramped", *on_blackwell, "--fail-on", "time") == 2


def pair(old, new, *sizes):
    return (
        "diff",
        SOURCE,
        SOURCE,
        "--gpu",
        "RTX 3090",
        "--pair",
        f"{old}={new}",
        "--block",
        "256",
        *sizes,
    )


def test_a_slower_kernel_fails_with_no_new_warning_if_its_launch_is_known(as_json):
    words = *pair("division_fixed", "division_slow", "--grid", "9000"), "--fail-on", "regression"
    (unknown,) = as_json(*words)["kernels"]
    assert not unknown["time"]["decides"] and unknown["time"]["why_not"]
    (known,) = as_json(*words, "--arg", "n=1000", status=1)["kernels"]
    assert known["time"]["verdict"] == "slower"
    assert all(finding["severity"] == "info" for finding in known["findings_added"])


def test_a_faster_kernel_fails_if_it_gains_a_fault_of_correctness(as_json):
    words = pair("doubles_slow", "minor_and_wrong", "--grid", "9000", "--arg", "n=1000")
    (kernel,) = as_json(*words, "--fail-on", "regression", status=1)["kernels"]
    assert kernel["time"]["verdict"] == "faster"
    assert [text.split()[1] for text in kernel["regressions"]] == ["divergent-barrier"]


@pytest.mark.exhaustive
def test_tune_ranks_by_the_time_at_a_real_size_and_checks_a_small_one(as_json, tmp_path):
    spec = (ROOT / "sample_data/sgemm.toml").read_text().replace("value = 256", "value = 64")
    write(tmp_path / "sgemm.cu", SGEMM.read_text())
    words = "tune", write(tmp_path / "sgemm.toml", spec), "--case", "*slow", "--arg", "n=4096"
    (case,) = as_json(*words)["cases"]
    assert [trial["status"] for trial in case["trials"]] == ["pass"] * 4
    # Each thread along x reads its own row, so narrow blocks touch fewer lines.
    assert [trial["settings"]["block"][0] for trial in case["trials"]] == [4, 8, 16, 32]
    assert all(trial["estimate_ms"] > 10 and trial["time_ms"] is None for trial in case["trials"])
