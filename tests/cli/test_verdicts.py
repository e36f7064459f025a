"""What `test` and `tune` count as a pass, and where a run may write."""

import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.helpers import SAXPY_SOURCE, opened, spec_file, write
from tui.engine.base.jobs import Outcome


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def unknown_ptx(defaults):
    """Give the shared wrong kernel a rounding mode that the emulator lacks."""
    source = Path("specs/wrong_ptx.cu")
    source.write_text(source.read_text().replace("mul.f32", "mul.rz.f32"))


@pytest.mark.parametrize(
    ("words", "status", "outcomes", "unchecked"),
    [
        ("specs/suite", 1, ["error", "pass", "fail"], 1),
        ("specs/skips.toml", 2, ["skip"], 1),
        ("specs/time.toml", 2, ["skip"], 1),
        ("specs/time.toml --device emulator", 0, ["pass"], 0),
        ("specs/race.toml", 1, ["fail"], 0),
        ("specs/nan.toml", 2, ["error"], 1),
        ("specs/def.toml -DF=3", 1, ["fail"], 0),
    ],
)
def test_the_shared_cases(unknown_ptx, as_json, words, status, outcomes, unchecked):
    found = as_json("test", *shlex.split(words), "--junit=r.xml", status=status)
    assert [each["outcome"] for each in found["cases"]] == outcomes
    assert (
        len(found["unchecked"]) == len(ElementTree.parse("r.xml").findall(".//error")) == unchecked
    )


def test_a_folders_other_files_are_no_specs_but_a_damaged_one_is(tmp_path, as_json):
    spec_file(tmp_path)
    write(
        tmp_path / "results.json",
        json.dumps(as_json("test", tmp_path, "--trace", tmp_path / "t.json")),
    )
    write(tmp_path / "pyproject.toml", '[tool.x]\nsource = "a"\nkernel = "b"')
    write(tmp_path / "gpulens.toml", 'exclude = ["old"]\n[build]\nblock = 32')
    write(tmp_path / "old/gone.toml", 'source = "gone.cu"\nkernel = "k"')
    assert len(as_json("test", tmp_path)["cases"]) == 1
    write(tmp_path / "cut.toml", 'sorce = "saxpy.cu"\nkernel = "saxpy"\nargs = [')
    assert len(as_json("test", tmp_path, status=2)["cases"]) == 2


def test_a_race_fails_where_a_check_is_too_weak_to_see_it(tmp_path, as_json):
    source = SAXPY_SOURCE.replace("y[i] = a * x[i] + y[i]", "y[5] += 1")
    checks = ("finite = true", "index = 0, expect = 0", 'expect = -1, relation = "above"')
    cases = ", ".join(f'{{ checks = [{{ buffer = "y", {each} }}] }}' for each in checks)
    spec = spec_file(tmp_path, source=source, cases=f"[{cases}, {{ checks = [], races = false }}]")
    found = as_json("test", spec, status=1)["cases"]
    assert [each["outcome"] for each in found] == ["fail", "fail", "fail", "pass"]


def test_the_command_line_wins_in_expressions_blocks_and_sweeps(tmp_path, as_json):
    source = SAXPY_SOURCE.replace("a * x[i] + y[i]", "F + blockDim.x")
    keys = {"defines": "{ F = 2 }", "grid": None, "threads": "[1000]"}
    checks = '[{ buffer = "y", expect = "F + 64" }]'
    tune = "[tune]\nblock = [128, 256]\ndefines = { F = [4, 5] }"
    spec = spec_file(tmp_path, tune, source, checks=checks, **keys)
    assert as_json("test", spec, "-DF=3", "--block=64")["cases"][0]["outcome"] == "pass"
    (case,) = as_json("tune", spec, "-DF=3", "--block=64")["cases"]
    assert [each["settings"] for each in case["trials"]] == [
        {"block": [64, 1, 1], "defines": {"F": "3"}}
    ]
    assert opened(spec, block=(64, 1, 1)).kernels[0].launch.block == (64, 1, 1)


def test_a_sweep_that_checked_nothing_has_no_best(unknown_ptx, as_json):
    found = as_json("tune", "specs/tune_skips.toml", status=2)
    assert (found["cases"][0]["best"], len(found["unchecked"])) == (None, 2)


@pytest.mark.exhaustive
def test_a_sweep_starts_afresh_when_any_file_that_was_compiled_changes(defaults, as_json):
    def resumed(status):
        return as_json("tune", "specs/stale/s.toml", status=status)["cases"][0]["resumed"]

    assert (resumed(0), resumed(0)) == (0, 2)
    write(defaults / "specs/stale/factor.h", "#define F 3\n")
    assert resumed(1) == 0


@pytest.mark.parametrize("errors", ["No space left on device", "Killed signal terminated cc1plus"])
def test_a_full_disk_is_an_error_and_no_skip(tmp_path, monkeypatch, as_json, errors):
    failed = Outcome(1, "", f"g++: fatal error: {errors}")
    monkeypatch.setattr("tui.engine.devices.emulator.libraries.run_tool", lambda *_, **__: failed)
    assert as_json("test", spec_file(tmp_path), status=2)["cases"][0]["outcome"] == "error"


def test_no_host_code_runs_and_shared_arrays_outside_functions_work(tmp_path, as_json):
    host = f"""#include <cstdio>
    static void mark() {{ fclose(fopen("{tmp_path}/MARKER", "w")); }}
    static int early = (mark(), 0);
    struct Late {{ ~Late() {{ mark(); }} }} late;
    __attribute__((constructor(101))) static void first() {{ mark(); }}
    __attribute__((destructor)) static void last() {{ mark(); }}
    namespace own
    {{ __shared__ float staged[256]; }}
    extern __shared__ float rest[];
    __constant__ float unit[] = {{1 << 0, (int)1.5}};
    """
    body = "own::staged[i % 256] = x[i], rest[i % 256] = unit[0] * unit[1], y[i] += a * {}"
    source = host + SAXPY_SOURCE.replace(
        "y[i] = a * x[i] + y[i]", body.format("own::staged[i % 256] * rest[i % 256]")
    )
    assert as_json("test", spec_file(tmp_path, source=source, shared_bytes=1024))["cases"]
    assert not (tmp_path / "MARKER").exists()


@pytest.mark.parametrize(
    "words",
    [
        "test files/clone",
        "run files/clone/writes.toml",
        "run files/gold/s.toml --save y=files/gold/y.npy",
        "run files/gold/s.toml --save y=link.npy",
        "test files/gold --log link.log",
    ],
)
def test_nothing_is_written_and_nothing_runs(defaults, run, words):
    for name in ("link.npy", "link.log"):
        Path(name).symlink_to("files/gold/y.npy")
    before = contents(defaults)
    assert (run(*shlex.split(words))[:2], contents(defaults)) == ((2, ""), before)


def test_points_do_not_replace_a_workloads_measurement(data, tmp_path, run):
    for file in (data / "amd/mi200_vcopy").iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    before = contents(tmp_path)
    assert run("counters", tmp_path, "--points", tmp_path / "roofline.csv")[0] == 2
    assert contents(tmp_path) == before
    assert [run("counters", tmp_path, "--points", tmp_path / "p.csv")[0] for _ in "12"] == [0, 0]


@pytest.mark.parametrize("name", ["../new.log", "out/new.log", "notes.txt", ".git/hook", "x.py"])
def test_a_spec_writes_only_its_own_files_inside_its_project(tmp_path, run, name):
    spec = spec_file(tmp_path / "project", f"[debug]\nlog = '{name}'", skip="true")
    write(spec.with_name("notes.txt"), "mine")
    spec.with_name("out").symlink_to(tmp_path)
    before = contents(tmp_path)
    assert (run("test", spec)[0], contents(tmp_path)) == (2, before)


@pytest.mark.parametrize("report", ["r.xml", "r.html"])
def test_a_spec_replaces_what_it_wrote_anywhere_in_its_checkout(tmp_path, run, report):
    (tmp_path / ".git").mkdir()
    debug = "[debug]\nlog = '../out/a.log'\ntrace = '../out/a.json'"
    spec = spec_file(tmp_path / "specs", debug, skip="true", report=f"'../out/{report}'")
    assert [run("test", spec)[0] for _ in range(2)] == [0, 0]
    assert {each.name for each in (tmp_path / "out").iterdir()} == {"a.log", "a.json", report}
