"""`gpulens run`, `test` and `tune`, in the emulator."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from tests.helpers import SAMPLES, SAXPY_SOURCE, spec_file, write
from tui.engine.runner import sweep
from tui.engine.runner.phrases import EMULATED

COPIES = """
template <int EACH>
__global__ void __launch_bounds__(256) saxpy(int n, float a, const float *x, float *y) {
    static_assert(EACH != 3, "not three");
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * EACH;
    for (int i = first; i < first + min(EACH, 4) && i < n; ++i) y[i] += a * x[i];
}"""


def outcomes(found):
    return {each["name"]: each["outcome"] for each in found["cases"]}


def test_every_kind_of_check_can_pass_and_fail(tmp_path, as_json):
    np.save(tmp_path / "range.npy", np.arange(1000))
    other = SAXPY_SOURCE.replace("saxpy", "twin")
    same, off = 'args = [{ name = "a", value = 0 }]', 'args = [{ name = "a", value = 9 }]'
    pairs = {
        "file": ('checks = [{ buffer = "y", file = "range.npy" }], ' + e for e in (same, off)),
        "kernel": (
            f'checks = [{{ buffer = "y", kernel = {e}, ulp = 0 }}]'
            for e in ('"twin"', f"{{ {off} }}")
        ),
        "element": (
            f'checks = [{{ buffer = "y", index = 7, expect = {e} }}], {same}' for e in (7, 8)
        ),
        "absolute": (f'checks = [{{ buffer = "y", expect = "y", atol = {e} }}]' for e in (3, 1)),
        "above": (
            f'checks = [{{ buffer = "min(y)", expect = {e}, relation = "above" }}]' for e in (-1, 9)
        ),
        "finite": (
            f'checks = [{{ buffer = "y", finite = true }}], args = [{{ name = "a", value = {e} }}]'
            for e in (1, "inf")
        ),
        "memory": (f"max_memory_mb = {e}" for e in (1, 0.001)),
        "imitated": (f'imitate = {{ memory = "{e}" }}' for e in ("1 MiB", "4 KiB")),
        "registers": (f"max_registers = {e}" for e in (32, 4)),
        "occupancy": (f"min_occupancy = 0.9, block = {e}, threads = 1000" for e in (256, 32)),
    }
    cases = [
        f'{{ name = "{name} {outcome}", {keys} }}'
        for name, both in pairs.items()
        for outcome, keys in zip(("pass", "fail"), both, strict=True)
    ]
    spec = spec_file(tmp_path, source=SAXPY_SOURCE + other, cases=f"[{', '.join(cases)}]")
    found = outcomes(as_json("test", spec, status=1))
    assert len(found) == 20
    assert found == {name: name.split()[1] for name in found}


def test_budgets_need_no_launch_nor_a_compiler(tmp_path, as_json, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    text = f"""source = "{SAMPLES / "sgemm.cu"}"\nmax_spill_bytes = 0
    cases = [{{ kernel = "sgemm_cramped" }}, {{ kernel = "sgemm_fixed" }}]"""
    found = as_json("test", write(tmp_path / "budgets.toml", text), status=1)
    assert outcomes(found) == {"sgemm_cramped": "fail", "sgemm_fixed": "pass"}
    assert found["cases"][0]["spill_bytes"] > 0 == found["cases"][1]["spill_bytes"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("int n, ", "long n, ", "`n` is one int32, but parameter 1 of `saxpy` is long n"),
        ("const float *x", "const int *x", "`x` is a buffer of float32"),
        ("float *y", "float *y, int more", "takes 5 arguments"),
        ("saxpy", "sapxy", "has no kernel `saxpy`. It has sapxy"),
        ("if (i", "iff (i", "saxpy.cu"),
    ],
)
def test_a_spec_that_does_not_fit_its_kernel_is_an_error(tmp_path, run, old, new, message):
    status, _, errors = run("test", spec_file(tmp_path, source=SAXPY_SOURCE.replace(old, new)))
    assert (status, message in errors) == (2, True), errors


def test_filters_skips_stopping_and_reports(tmp_path, as_json):
    cases = """[{ name = "good" }, { name = "later", skip = "not yet" },
      { name = "<b>\\u001b bad", checks = [{ buffer = "y", expect = 0 }] },
      { name = "good too" }]"""
    spec, xml, page = spec_file(tmp_path, cases=cases), tmp_path / "r.xml", tmp_path / "r.html"
    assert outcomes(as_json("test", spec, "-k", "good*")) == {"good": "pass", "good too": "pass"}
    found = as_json("test", spec, "-x", "--junit", xml, "--html", page, status=1)
    assert list(outcomes(found).values()) == ["pass", "skip", "fail", "skip"]
    suite = ElementTree.parse(xml).find("testsuite")
    assert [suite.get(each) for each in ("tests", "failures", "skipped", "errors")] == [*"4111"]
    assert "Worst: y[999]" in suite.find("testcase/failure").get("message")
    assert "&lt;b&gt;" in page.read_text() and "<b>" not in page.read_text()


def test_a_run_pauses_logs_traces_and_saves(tmp_path, run):
    files = {each: tmp_path / f"y.{each}" for each in ("npy", "png", "log", "json")}
    spec = spec_file(tmp_path, "[debug]\nlong_launch_ms = 1e-6")
    status, output, errors = run(
        "run", spec, "--step", "--timeline", "--save", f"y={files['npy']}", "--save",
        f"x={files['png']}", "--log", files["log"], "--trace", files["json"],
    )  # fmt: skip
    assert (status, errors.count("paused"), "▲ long" in output) == (0, 4, True)
    assert EMULATED in output
    assert np.all(np.load(files["npy"]) - np.arange(1000) <= 2.5)
    assert Image.open(files["png"]).size == (32, 32)
    assert "INFO" in files["log"].read_text() and "DEBUG" not in files["log"].read_text()
    slices = [e for e in json.loads(files["json"].read_text())["traceEvents"] if e["ph"] == "X"]
    assert {"compile", "upload", "launch saxpy", "check"} <= {each["name"] for each in slices}
    for one in slices:  # Perfetto drops a slice that pokes out of the one around it
        end = one["ts"] + one["dur"]
        inside = (e for e in slices if e["tid"] == one["tid"] and one["ts"] <= e["ts"] < end)
        assert all(e["ts"] + e["dur"] <= end + 1e-4 for e in inside)


def test_a_drafted_spec_runs(tmp_path, run, as_json, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, text, _ = run("run", write(tmp_path / "saxpy.cu", SAXPY_SOURCE), "--draft", "saxpy")
    checks = 'checks = [{ buffer = "y", expect = "a * x + y" }]'
    assert outcomes(as_json("test", write(tmp_path / "s.toml", text + checks))) == {"saxpy": "pass"}


def test_tuning_drops_checks_and_ranks(tmp_path, as_json, run):
    table = """[tune]\nblock = [32, 256, 512]\ntemplate = { EACH = [1, 3, 8] }
    constraints = ["EACH == 1 or block_x == 256"]"""
    keys = {"template": "{ EACH = 1 }", "grid": None, "threads": '"n // EACH + 1"', "checks": None}
    spec = spec_file(tmp_path, table, COPIES, **keys)
    found = as_json("tune", spec)["cases"][0]
    trials = {each["label"]: each for each in found["trials"]}
    first, second, third, *_ = trials.values()
    assert [trial["status"] for trial in (first, second, third)] == ["pass", "pass", "fail"]
    assert first["estimate_ms"] <= second["estimate_ms"]
    assert (found["timed"], found["best"], found["resumed"]) == (False, first["settings"], 0)
    for label, status, words in (
        ("block=256 EACH=8", "fail", "`y` is wrong"),
        ("block=256 EACH=3", "dropped", "not three"),
        ("block=512 EACH=1", "dropped", "__launch_bounds__ allow 256"),
        ("block=32 EACH=8", "dropped", "breaks the constraint"),
    ):
        assert (trials[label]["status"], words in trials[label]["message"]) == (status, True)
    _, output, errors = run("tune", spec)
    assert "9 of 9" in errors and "modelled" in output


def test_with_no_checks_a_trial_is_held_to_the_sources_own_default_at_its_scale(tmp_path, as_json):
    source = """#ifndef TIMES
    #define TIMES 1
    #endif
    __global__ void saxpy(float *y) { y[0] = TIMES * 1e-6f; }"""
    keys = {"args": '[{ name = "y", type = "float", shape = 1 }]', "checks": None, "races": "false"}
    spec = spec_file(tmp_path, "[tune]\ndefines = { TIMES = [2] }", source, **keys)
    assert "expected 9.9" in as_json("tune", spec, status=1)["cases"][0]["trials"][0]["message"]


def test_a_sweep_that_was_cut_short_goes_on_until_its_source_changes(tmp_path, run, monkeypatch):
    spec = spec_file(tmp_path, "[tune]\nblock = [250, 256, 512]")
    launched, real = [], sweep.run_case

    def interrupted(session, spec, case):
        launched.append(case.name)
        if len(launched) == 2:
            raise KeyboardInterrupt
        return real(session, spec, case)

    monkeypatch.setattr(sweep, "run_case", interrupted)
    assert [run("tune", spec)[0] for _ in range(2)] == [130, 0]
    assert launched[1] == launched[2] and len(set(launched)) == len(launched) - 1 == 3
    write(tmp_path / "saxpy.cu", f"{SAXPY_SOURCE}\n")
    assert (run("tune", spec)[0], len(launched)) == (0, 7)
