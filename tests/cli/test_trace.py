import gzip
import json
import stat
import sys
from pathlib import Path

import pytest

from tests.cli.test_diff_since import commit
from tests.helpers import opened
from tests.traced import Program, training
from tui.engine.counters.vendors import sheet_of

_DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "traces"
FOLDERS = sorted(path.parent.name for path in _DATA.glob("*/expected.json")) or ["missing"]


@pytest.mark.parametrize("name", FOLDERS)
def test_real_traces_have_the_expected_figures(as_json, data, name):
    folder = data / "traces" / name
    found, expected = as_json("trace", folder), json.loads((folder / "expected.json").read_text())
    assert found["no_operator_ns"] == expected["no_operator_ns"]
    assert {gap["kind"] for gap in found["unchecked"]} <= {"rule"}
    for key in ("gpus", "steps", "kernels", "operators"):
        rows = expected.get(key, [])
        own = [{field: row[field] for field in rows[0]} for row in found[key]]
        assert sorted(own, key=str) == sorted(rows, key=str)


def test_a_gpu_and_a_step_can_be_chosen(as_json, run, data):
    folder = data / "traces" / "nvidia_two_ranks"
    found = as_json("trace", folder, "--gpu", "1", "--step", "552")
    [gpu] = found["gpus"]
    assert (gpu["rank"], gpu["span_ns"], gpu["launches"]) == (1, 623_286_000, 552)
    assert sum(kernel["count"] for kernel in found["kernels"]) == 552
    assert "0 and 1" in run("trace", folder, "--gpu", "2")[2]
    assert "551 to 552" in run("trace", folder, "--step", "1")[2]


def test_the_text_opens_with_the_answer_and_a_made_up_trace_says_so(run, as_json, tmp_path):
    path = training(gpulens_label="Made up").save(tmp_path / "t.json")
    status, output, _ = run("trace", path)
    assert (status, output.splitlines()[:2]) == (0, ["A step takes 5 ms: 100% compute", "Made up"])
    assert as_json("trace", path)["label"] == "Made up"


def test_the_gate_fails_on_a_finding_and_never_passes_a_part(run, tmp_path):
    slow = training(lambda program: program.call("cudaMalloc", 9000)).save(tmp_path / "slow.json")
    assert run("trace", slow, "--fail-on", "warning")[0] == 1
    assert run("trace", slow, "--fail-on", "warning", "--ignore", "allocator-stall")[0] == 0
    good = training().save(tmp_path / "good.json")
    assert run("trace", good, "--fail-on", "warning")[0] == 0
    (cut := tmp_path / "cut.json").write_text(good.read_text()[:-3000])
    status, _, errors = run("trace", cut)
    assert (status, "cut off" in errors) == (0, True)
    assert run("trace", cut, "--fail-on", "warning")[0] == 2
    assert run("diff", good, cut, "--fail-on", "regression")[0] == 2
    assert run("diff", cut, good, "--fail-on", "regression")[0] == 2


def test_a_rule_that_cannot_see_is_unchecked_until_it_is_ignored(run, as_json, tmp_path):
    program = training(deviceProperties=[])
    program.launch(grid=4, length=3000)
    program.run("Memcpy HtoD (Host -> Device)", 3000, 0, category="gpu_memcpy")
    program.work(30_000)
    program.run("late()", 5, 0)
    gate = "trace", program.save(tmp_path / "t.json"), "--fail-on", "warning"
    blind = {gap["name"] for gap in as_json(*gate, status=2)["unchecked"]}
    assert blind == {"small-grid", "pageable-copy", "launch-bound", "host-sync", "allocator-stall"}
    assert run(*gate, *(f"--ignore={rule}" for rule in blind))[0] == 0


def test_diff_passes_only_like_against_like(run, tmp_path):
    for side, count in (("two", 2), ("one", 1)):
        (tmp_path / side).mkdir()
        for rank in range(count):
            training().save(tmp_path / side / f"rank-{rank}.json")
    one, gate = tmp_path / "one", ("--fail-on", "regression")
    more = training(lambda program: program.launch("extra()", 1)).save(tmp_path / "more.json")
    made_up = training(gpulens_label="Emulated").save(tmp_path / "made-up.json")
    assert run("diff", more, one, *gate)[0] == 0
    assert run("diff", more, one, *gate, "--kernel", "extra")[0] == 2
    assert run("diff", more, one, *gate, "--kernel", "work", "--kernel", "typo")[0] == 2
    assert run("diff", tmp_path / "two", one, *gate)[0] == 2
    assert run("diff", made_up, one, *gate)[0] == 2


def test_diff_since_a_revision_sees_idle_time_and_new_ranks(run, tmp_path):
    path = training().save(tmp_path / "rank-0.json")
    commit(tmp_path)
    gate = "--since", "HEAD", "--fail-on", "regression"
    assert run("diff", path, *gate)[0] == 0
    training().save(tmp_path / "rank-1.json")
    assert run("diff", tmp_path, *gate)[0] == 2
    training(lambda program: program.work(9000)).save(path)
    assert run("diff", path, *gate)[0] == 1


@pytest.mark.parametrize(
    ("name", "left"),
    [
        ("rank-1.json", lambda whole: b""),
        ("report1.sqlite", lambda whole: b"SQLite"),
        ("worker1.json", lambda whole: bytes(4096)),
        ("1.json", lambda whole: b'{"schemaVersion": 1, "devi'),
        ("rank-1.json.tmp", lambda whole: whole[: len(whole) // 2]),
        ("rank-0.json.gz", lambda whole: gzip.compress(whole[: len(whole) // 2])),
    ],
)
def test_what_a_rank_that_died_has_left_is_unchecked(as_json, tmp_path, name, left):
    whole = training().save(tmp_path / "rank-0.json").read_bytes()
    (tmp_path / "rank-0.json.gz").write_bytes(gzip.compress(whole))
    (tmp_path / name).write_bytes(left(whole))
    (tmp_path / "config.json").write_text("{}")
    found = as_json("trace", tmp_path, "--fail-on", "warning", status=2)
    assert {gap["name"] for gap in found["unchecked"] if gap["kind"] == "input"} == {name}


def test_a_trace_with_no_gpu_events_says_how_to_record_them(run, tmp_path):
    program = Program()
    with program.inside("aten::add"):
        program.work(5)
    status, _, errors = run("trace", program.save(tmp_path / "t.json"))
    assert (status, "ProfilerActivity.CUDA" in errors) == (2, True)


def test_diff_compares_per_step_by_kernel_and_operator(run, as_json, tmp_path):
    old = training(steps=2).save(tmp_path / "old.json")
    same = training(length=510, steps=5).save(tmp_path / "same.json")
    slow = training(length=600, steps=5).save(tmp_path / "slow.json")
    assert run("diff", old, same, "--fail-on", "regression")[0] == 0
    assert run("diff", slow, old, "--fail-on", "regression")[0] == 0
    assert run("diff", old, slow, "--fail-on", "regression", "--tolerance", "25%")[0] == 0
    found = as_json("diff", old, slow, "--fail-on", "regression", status=1)
    assert found["times"]["time_ns"] == {"old": 5_000_000, "new": 6_000_000}
    for [row] in (found["kernels"], found["operators"]):
        assert (row["status"], row["changes"][0]["difference"]) == ("changed", 1_000_000)
    assert "20% slower" in run("diff", old, slow, "--format", "markdown")[1]


def test_diff_sees_new_idle_time_and_takes_fusion_for_no_loss(run, as_json, tmp_path):
    def saved(name, step):
        (tmp_path / name).mkdir()
        return training(step).save(tmp_path / name / "rank-0.json").parent

    apart = saved("apart", lambda program: [program.launch(name, 400) for name in ("a()", "b()")])
    fused = saved("fused", lambda program: program.launch("ab()", 500))
    stalled = saved("stalled", lambda program: program.call("cudaFree", 9000))
    found = as_json("diff", apart, fused, "--fail-on", "regression")
    assert {k["name"]: k["status"] for k in found["kernels"]} == {
        **{"a()": "removed", "b()": "removed", "ab()": "added", "work(float*)": "unchanged"}
    }
    found = as_json("diff", fused, stalled, "--fail-on", "regression", status=1)
    assert [finding["rule"] for finding in found["findings_added"]] == ["allocator-stall"]
    assert run("diff", fused, stalled, "--fail-on", "regression", "--kernel", "work")[0] == 0


NSYS = """#!{python}
import gzip, os, pathlib, sys
output = pathlib.Path(next(word for word in sys.argv if word.startswith("--output="))[9:])
if sys.argv[1] == "export":
    output.write_bytes(gzip.decompress(pathlib.Path({export!r}).read_bytes()))
else:
    output.with_suffix(os.environ.get("ENDING", ".nsys-rep")).write_text("recorded")
"""


@pytest.fixture
def nsys_inside_ncu(data, tmp_path, monkeypatch):
    """Lay out Nsight Compute's package as conda does, with an nsys that replays a real export."""
    export = str(data / "traces/nsys_rtx3080_tiny/report.sqlite.gz")
    package = tmp_path / "env/nsight-compute-2026.1.0/host"
    for path in (
        tmp_path / "env/bin/ncu",
        *(package / f"target-linux-{cpu}/nsys" for cpu in ("x64", "sbsa-armv8")),
    ):
        path.parent.mkdir(parents=True)
        path.write_text(NSYS.format(python=sys.executable, export=export))
        path.chmod(0o755)
    monkeypatch.setenv("GPULENS_NCU", str(tmp_path / "env/bin/ncu"))
    monkeypatch.setattr("tui.engine.toolchain.tools.installed", lambda name: iter(()))


def test_profile_records_a_private_trace_with_the_nsys_inside_ncu(nsys_inside_ncu, run, tmp_path):
    status, output, _ = run(
        "profile", "--trace", "--format", "json", "--out", tmp_path / "a", "true"
    )
    assert (status, json.loads(output)["gpus"][0]["busy_ns"]) == (0, 5761)
    assert stat.S_IMODE((tmp_path / "a.nsys-rep").stat().st_mode) == 0o600
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.nsys-rep", "env"]
    assert run("profile", "--trace", "--kernel", "k", "true")[0] == 2


def test_a_recording_that_nsys_could_not_import_is_kept(
    nsys_inside_ncu, run, tmp_path, monkeypatch
):
    monkeypatch.setenv("ENDING", ".qdstrm")
    status, _, errors = run("profile", "--trace", "--out", tmp_path / "a", "true")
    assert (status, "QdstrmImporter" in errors) == (2, True)
    assert (tmp_path / "a.qdstrm").read_text() == "recorded"
    assert "QdstrmImporter" in run("trace", tmp_path / "a.qdstrm")[2]


@pytest.mark.parametrize(
    ("name", "advice"), [("h100_bert", "unknown"), ("mi300x_compile", "unknown_on_amd")]
)
def test_a_traces_counters_name_its_vendors_profiler_and_no_metric(data, name, advice):
    kernel = opened(data / "traces" / name / "trace.json.gz").kernels[0]
    sheet = sheet_of(kernel.launches)
    assert sheet.verdict.advice == sheet.catalogue.advice[advice]
    reasons = {row.reason for table in sheet.tables for row in table.rows} - {None}
    assert reasons and not any("__" in reason for reason in reasons)
