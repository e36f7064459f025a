"""What earlier releases' programs and files rest on. Settings and rooflines are elsewhere."""

import shutil

from tests import interface
from tests.helpers import ROOT, SAXPY_SOURCE, write
from tui.engine.counters.amd.catalogue import catalogue_for
from tui.engine.runner.trials import Progress, Trial
from tui.engine.spec.files import read_spec

STORED = ROOT / "tests" / "stored"


def test_nothing_public_is_taken_away_and_all_that_is_added_is_listed(data, tmp_path):
    promised, now = (
        set(interface.STORED.read_text().splitlines()),
        interface.current(data, tmp_path),
    )
    assert sorted(promised - now) == []
    assert sorted(now - promised) == [], "python -m tests.interface lists these"


def test_a_spec_of_version_1_opens_whole_and_passes(tmp_path, as_json):
    write(tmp_path / "saxpy.cu", SAXPY_SOURCE)
    shutil.copy(STORED / "spec-1.toml", path := tmp_path / "spec.toml")
    first, second = read_spec(path).cases
    assert (first.imitate.memory, first.debug.log_level) == ("1 GiB", "debug")
    assert (first.tune.block, second.skip) == ([64, 128], "not yet")
    assert [each["outcome"] for each in as_json("test", path)["cases"]] == ["pass", "skip"]


def test_metrics_of_version_1_open_whole():
    catalogue = catalogue_for("gfx942", [STORED / "metrics-1.toml"])
    metric = catalogue.sections["mine"].metrics["Lines"]
    assert (catalogue.terms["line"], metric.formula) == ("128", "hbm_bytes / line / N")


def test_a_sweep_of_version_1_resumes_though_its_last_line_is_cut(tmp_path):
    progress = Progress(shutil.copy(STORED / "sweep-1.jsonl", tmp_path / "sweep.jsonl"))
    progress.add(later := Trial("block=32", {"block": 32}, "fail", "wrong"), {})
    first = Trial("block=64", {"block": 64}, "pass", "", 0.5, 0.01, 12, 0, 1.0)
    assert list(progress.read().values()) == [first, later]
