"""The Run tab, by keyboard."""

import json
import threading

import numpy as np
import pytest

from tests.driving import running
from tests.helpers import SAXPY_SOURCE, spec_file, write
from tui.engine.roofline.datasheets import find_datasheet
from tui.engine.runner.phrases import EMULATED
from tui.engine.runner.result import Timing
from tui.engine.spec.nearby import specs_for
from tui.state.workbench import place_of


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return spec_file(
        tmp_path, "[tune]\nblock = [256, 2048]\n[debug]\nlog = 'ran.log'", flops=9, bytes=9
    )


async def test_a_spec_runs_only_when_asked_and_again_when_its_source_is_saved(spec):
    async with running(spec) as user:
        await user.sees("Nothing runs until you ask")
        write(spec.with_suffix(".cu"), f"{SAXPY_SOURCE}\n")
        await user.sees("Reloaded")
        assert not spec.with_name("ran.log").exists()
        await user.press("r")
        await user.sees("1 check passed")
        assert EMULATED in user.screen and spec.with_name("ran.log").exists()
        write(spec.with_suffix(".cu"), SAXPY_SOURCE.replace("i < n", "i < n - 2"))
        await user.sees("pass -> fail")
        await user.press("f")
        assert "y: float32 [1000]" in user.screen and "0 NaN" in user.screen
        for form in ("heat map", "histogram", "error map"):
            await user.press("f")
            assert f"f: {form}" in user.screen
        assert "wrong (2)" in user.screen
        await user.press("B", "w", "ctrl+u", *"y.npy", "enter")
        assert np.array_equal(np.load("y.npy"), np.arange(1000))
        await user.press("w", "ctrl+u", *"t.trace.json", "enter", "t")
        assert json.loads(spec.with_name("t.trace.json").read_text())["traceEvents"]
        await user.sees("dropped")


async def test_it_steps_through_the_stages_with_the_buffers_on_view(spec):
    async with running(spec) as user:
        await user.press("i", "down", "enter", "s")
        await user.pilot.press("r")
        for stage in ("is loaded", "are uploaded", "about to be launched", "are downloaded"):
            await user.waits_for(stage)
            assert f"B: {'after' if 'down' in stage else 'before'}" in user.screen
            await user.pilot.press("c")
        await user.sees("pass")
        await user.pilot.press("r")
        await user.waits_for("is loaded")
        await user.press("escape")
        assert "Stopped" in user.screen and "Paused" not in user.screen


async def test_faults_show_their_lines_and_the_app_lives_on(tmp_path):
    overrun = '{ name = "overrun", args = [{ name = "n", value = 1001 }] }'
    spec_file(tmp_path, cases=f'[{{}}, {overrun}, {{ name = "later", skip = true }}]')
    async with running(source := tmp_path / "saxpy.cu", size=(120, 40)) as user:
        await user.press("6", "R")
        await user.sees("1 passed, 1 failed, 1 skipped")
        await user.press("g", "j")
        assert "offset 4000 of" in user.screen and "if (i < n)" in user.screen
        assert user.app.tab.path_to_edit() == (source, 3)
        write(source, f"{SAXPY_SOURCE}\n")
        await user.sees("stale")


@pytest.mark.exhaustive
async def test_a_drafted_spec_is_listed_and_runs(tmp_path):
    async with running(write(tmp_path / "k.cu", SAXPY_SOURCE)) as user:
        await user.press("6")
        await user.sees("No spec goes with what is open")
        await user.press("n", "enter")
        await user.sees('kernel = "saxpy"')
        await user.press("r")
        await user.sees("It ran, with no checks")
        [drafted] = tmp_path.glob("*.toml")
        write(drafted, drafted.read_text().replace("value = 1024", "value = 64"))
        await user.press("1", "6")
        await user.sees("stale")
        await user.press("Z")
        await user.sees("needs a GPU")


async def test_a_timed_run_lands_on_the_roofline(spec):
    async with running(spec, size=(120, 40)) as user:
        await user.press("r")
        await user.sees("1 check passed")
        result = user.app.bench.runs[place_of(user.app.bench.selected)]
        result.roofs = find_datasheet("H100 SXM")
        result.timing = Timing((1e-9,), 1, "cold", (), None, 0, 0, 1, 1)  # made up
        result.device_name = result.roofs.device
        await user.press("5")
        await user.sees("as declared: 9 GFLOP/s")


async def test_a_run_that_is_asked_for_while_specs_are_being_read_waits_for_them(spec, monkeypatch):
    may_read = threading.Event()
    monkeypatch.setattr(
        "tui.screens.run.state.specs_for", lambda *given: may_read.wait() and specs_for(*given)
    )
    async with running(spec.with_suffix(".cu")) as user:
        await user.pilot.press("6", "r")
        may_read.set()
        await user.sees("1 check passed")
