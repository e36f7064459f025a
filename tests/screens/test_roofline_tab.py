"""The Roofline tab, by keyboard."""

import os
import subprocess
import sys

import pytest

from tests.driving import running
from tests.helpers import ROOT, SAMPLES, STORED_ROOFLINES, made_up_nodes, write
from tui.engine.devices.cuda import installed_gpu
from tui.engine.roofline import stored
from tui.engine.roofline.result_files import open_rooflines

no_gpu = pytest.mark.skipif(installed_gpu() is not None, reason="the tab starts on the GPU's form")


def prose(user):
    return " ".join(user.app.tab.notes.text.split())


async def enter(user, text):
    await user.press("enter")
    await user.type(text)
    await user.press("enter")


@no_gpu
async def test_without_a_gpu_it_says_why_and_offers_datasheets():
    async with running() as user:
        await user.press("escape", "5")
        assert "libcuda.so.1 was not found" in prose(user)
        await user.press("f", "f", "r")
        await user.type("a100 sxm")
        await user.press("enter")
        for expected in (
            "A100 SXM 80GB, datasheet",
            "DRAM 2.04 TB/s",
            "tensor-bf16/fp16 312",
            "9.56",
        ):
            assert expected in user.screen
        assert user.app.tab.results.current.notes[0] in prose(user)


@no_gpu
@pytest.mark.usefixtures("brisk")
async def test_a_measurement_is_drawn_saved_and_there_next_time():
    async with running() as user:
        await user.press("escape", "5", "f", "j", "right", "j", "right", "G", "k")
        await enter(user, "lots")
        await user.press("r")
        assert user.app.tab.form.problem
        assert not user.app.tab.runner.is_running
        await enter(user, "4M")
        await user.press("r")
        await user.sees("Saved as")
        await user.press("v")
        assert "L1 read" in user.screen
    [result] = open_rooflines(stored.kept_paths()).results
    assert ({each.threads for each in result.ceilings}, result.is_complete) == ({1}, True)
    async with running() as user:
        await user.press("escape", "5", "f")
        assert "Results (1)" in user.screen
        assert "DRAM" not in {roof.name for roof in result.roofs}
        assert result.notes[0] in prose(user)


@no_gpu
async def test_charts_fill_as_it_runs_and_escape_keeps_them():
    async with running() as user:
        await user.press("escape", "5", "r")
        assert not user.app.tab.runner.is_running  # the form is seen first
        await user.pilot.press("r")
        await user.waits_for(" s left: ")
        await user.waits_for("fp64")
        assert user.app.tab.runner.is_running
        await user.press("escape")
        await user.sees("Saved as")
        assert not user.app.tab.results.current.is_complete
    assert not open_rooflines(stored.kept_paths()).results[0].is_complete


async def test_a_file_opens_in_the_tab_beside_the_kernels(data):
    async with running(SAMPLES / "stencil.cu") as user:
        kernel = user.app.bench.selected
        await user.press("o")
        await user.type(str(data / "ert" / "ert-cpu"))
        await user.press("enter")
        await user.sees("DRAM 68.8 GB/s")
        assert user.app.bench.selected is kernel
        titles = []
        for _ in range(5):
            await user.press("v")
            titles.append(user.screen.splitlines()[2])
        for expected, title in zip(
            ("Roofs", "Bandwidth", "GFLOP/s", "Time against trials", "Roofline"),
            titles,
            strict=True,
        ):
            assert expected in title


async def test_a_point_is_typed_in_one_go_and_placed(data):
    async with running(data / "ert/ert-cpu/roofline.json") as user:
        await user.sees("fp64")
        await user.press("p")
        for figure in ("1G", "1e9", "29.09ms"):
            await user.type(figure)
            await user.press("enter")
        assert "point ●" in user.screen or "● point" in user.screen
        for text in ("50%", "DRAM", "68.8 GFLOP/s", "memory-bound"):
            assert text in prose(user)
        await user.press("j", "j", "right")
        assert "288 GFLOP/s" in prose(user)


async def test_results_are_overlaid_read_off_and_written(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "both.svg", "mine")
    async with running(data / "ert", size=(160, 45)) as user:
        await user.sees("Results (2)")
        await user.press("shift+tab", "enter", "j")
        assert "━ GPU of ce1" in user.screen
        assert "━ CPU of kcadmin" in user.screen
        await user.press("tab", "right", *["left"] * 30)
        assert "◆ 0.0625:" in user.screen
        assert "DRAM 32.6G" in user.screen  # 522 GB/s at 1/16 FLOP/B
        for answer in ([], ["down"]):
            assert (tmp_path / "both.svg").read_text() == "mine"
            await user.press("w")
            await user.type("both.svg")
            await user.press("enter", *answer, "enter")
    assert "CPU of kcadmin" in (tmp_path / "both.svg").read_text()


async def test_the_model_is_edited_for_any_number_of_processors():
    async with running() as user:
        await user.press("escape", "5")
        await user.press(*"ffff")
        assert "1.33 GFLOP/s" in prose(user)
        assert "Scaled rooflines" in user.screen
        await user.press("j", "j")
        await enter(user, "30")
        assert [bound.name for bound in user.app.tab.form.model().bottlenecks] == ["IP1"]
        assert " 2 GFLOP/s" in prose(user)
        await user.press("k", "right", "B")
        # 40, and the 25 GB/s left at 0.1 FLOP/B
        assert user.app.tab.form.model().gflops == pytest.approx(42.5, abs=0.05)
        assert "IP2" in user.screen


async def test_a_mixer_result_is_drawn_beside_its_model():
    async with running(STORED_ROOFLINES, size=(200, 50)) as user:
        await user.sees("Results (3)")
        await user.press("shift+tab", "G")
        for expected in (
            "Rate against offload",
            "measured",
            "Scaled rooflines",
            "Limit in the model",
        ):
            assert expected in user.screen


async def test_a_folder_of_nodes_opens_on_their_spread(tmp_path):
    async with running(made_up_nodes(tmp_path / "nodes")) as user:
        await user.sees("Slow: node2")
        await user.press("s", "s")
        assert "node2 rank 2 cuda:0   70%" in user.screen


@pytest.mark.parametrize("size", [(80, 24), (200, 50), (40, 10)])
@pytest.mark.exhaustive
async def test_every_view_of_every_result_draws(size):
    async with running(STORED_ROOFLINES, size=size) as user:
        await user.settle()
        await user.press("5", "shift+tab")
        for _ in range(3):
            await user.pilot.press(*"vsvsvsvsvsvsvs", "enter", "j")
        await user.pilot.press("tab", "right", "z", "y", "escape", "escape", "F", "B", "u")
        assert len(user.app.screen_stack) == 1
        assert "Results (3)" in user.screen or size == (40, 10)


BUSY_GPU = """
import asyncio
from tests.driving import running

async def main():
    async with running(size=(100, 30)) as user:
        await user.press("escape", "5", "d")
        await user.sees("busy: 1 process, 87% load")
        await user.press("down", "enter", "j", "j", "right", "j", "j", "right", "r")
        await user.sees("cuda:1 is busy")
        await user.press("enter")
        await user.sees("Nothing is measured yet")
        await user.press("r", "down", "enter")
        await user.sees("Stand-in B (emulated), measured")
        await user.sees("Contended: other programs")

asyncio.run(main())
"""


@pytest.mark.exhaustive
def test_a_busy_gpu_is_measured_only_on_consent(standin):
    environment = {**os.environ, **standin, "STANDIN_BUSY": "1"}
    done = subprocess.run(
        [sys.executable, "-c", BUSY_GPU], env=environment, cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("key", ["4", "5"])
async def test_a_tab_that_opens_just_after_a_scroll_learns_its_size(key):
    async with running(SAMPLES / "stencil.cu") as user:
        screen = user.app.screen
        screen._compositor.reflow_visible(screen, screen.size)  # as a scroll ends
        await user.app.action_tab(int(key))
        await user.settle()
        await user.settle()
        assert user.app.tab.has_class("compact")
