import math
import re

import pytest

from tests.driving import running
from tests.helpers import SAMPLES, write
from tui.engine.base.units import Fault
from tui.engine.gpu.table import Device, capabilities
from tui.engine.occupancy import phrases
from tui.engine.occupancy.fields import FIELDS
from tui.engine.occupancy.phrases import Topic
from tui.screens import occupancy
from tui.views import plot

SGEMM = SAMPLES / "sgemm.cu"


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setattr(occupancy, "installed_device", lambda: None)


async def test_form_is_filled_from_the_kernel_and_follows_it():
    async with running(SGEMM) as user:
        await user.press("j", "4")
        now = user.app.tab.form.case.occupancy
        assert (now.usage.registers, now.usage.static_shared) == (64, 8320)
        assert "4 blocks, 32 warps, 1,024 threads" in user.screen
        assert re.search(r"Registers +4  ◀", user.screen)
        await user.press("]")
        assert "2 blocks, 16 warps" in user.screen


@pytest.fixture
def without_spec(tmp_path):
    return write(tmp_path / "sgemm.cu", SGEMM.read_text())


async def test_installed_gpu_gives_the_waves(monkeypatch, without_spec):
    device = Device(capabilities()["9.0"], "Stand-in", 10)
    monkeypatch.setattr(occupancy, "installed_device", lambda: device)
    async with running(without_spec) as user:
        await user.press("4", "G", "right")
        case = user.app.tab.form.case
        assert (case.device, case.grid) == (device, 80)
        assert "1.00 waves" in user.screen  # the advice on the field under the cursor leads


async def test_results_follow_each_key_and_one_key_resets():
    async with running(SGEMM) as user:
        await user.press("4", "right")
        assert "7 blocks, 63 warps" in user.screen
        await user.press("j", "j", "j", "enter", "4", "8")
        assert "7 blocks" in user.screen
        await user.press("K")
        assert "4 blocks, 36 warps" in user.screen
        await user.press("up", "enter")
        assert "49K" in user.cursor_row("form")
        await user.press("u")
        assert "8 blocks, 64 warps" in user.screen


async def test_tab_keys_change_no_value_and_function_keys_leave_a_field(without_spec):
    async with running(without_spec) as user:
        await user.press("4", "4", "2", "4")
        assert "256" in user.cursor_row("form")
        await user.press("enter", "6", "4", "escape")
        assert "assumed" in user.cursor_row("form")
        await user.press("enter", "f1")
        assert "Kernels (3)" in user.screen
        assert not user.app.query("Prompt")


async def test_bad_values_are_explained_beside_their_fields():
    async with running(SGEMM) as user:
        await user.press("4", "enter", "x", "enter")
        assert f"✗ {Fault.NOT_A_NUMBER}" in user.cursor_row("form")
        await user.press("enter", *"2048", "enter")
        assert user.app.tab.form.case.occupancy.broken
        assert f"{Topic.CANNOT_LAUNCH} " in user.screen
        await user.press("g", "enter", *"9.9", "enter")
        assert f"✗ {Fault.UNKNOWN_GPU}" in user.cursor_row("form")
        await user.press("u", "j", "right")
        assert re.search(r"11\.0 +✗ .*sm_90", user.cursor_row("form"))


async def test_every_label_and_fault_fits_the_form_at_80_columns():
    async with running(SGEMM) as user:
        await user.press("4")
        form = user.app.tab.form
        assert max(len(field.label) for field in FIELDS.values()) < form.LABEL_WIDTH
        await user.press("enter", "x", "enter")
        assert len(Fault.NOT_A_NUMBER) == max(map(len, Fault))
        assert f"✗ {Fault.NOT_A_NUMBER}" in user.screen


async def test_findings_say_when_the_block_is_assumed(without_spec):
    async with running(without_spec) as user:
        assert "~100% occ" in user.cursor_row("kernels")
        assert "100% occupancy assuming 256 threads" in user.screen
        await user.press("4", "enter", "3", "2", "enter", "1")
        assert " 50% occ" in user.cursor_row("kernels")
        assert "50% occupancy at 32 threads" in user.screen
    async with running(without_spec, block=(32, 4, 1)) as user:
        assert "100% occupancy at 128 threads" in user.screen


async def test_small_screen_shows_one_view_at_a_time():
    titles = [
        "Block size ●",
        "Time by block size",
        "Registers per thread ●",
        "Shared memory ●",
        "All the advice",
        "physical limits",
        "other GPUs",
    ]
    async with running(SGEMM) as user:
        await user.press("4")
        for title in titles:
            assert [each for each in titles if each in user.screen] == [title]
            await user.press("v")
        await user.pilot.resize_terminal(200, 50)
        await user.sees("RTX 5090")
        assert [each for each in titles if each not in user.screen] == ["All the advice"]


async def test_chart_cursor_reads_off_values_and_enter_takes_them():
    async with running(SGEMM, size=(200, 50)) as user:
        await user.press("4", "v", "v", "v", "right", "right")
        assert "◆ 48: 63%, 5 blocks" in user.screen
        pane = user.app.query_one("#by-registers")
        rows = [pane.row(number).text for number in range(pane.count)]
        (top,) = [row for row in rows if "●" in row]
        assert top.startswith("100%")
        assert sum("◆" in row for row in rows) == 1
        await user.press("enter")
        assert "5 blocks, 40 warps" in user.screen


async def test_bound_is_compiled_and_the_file_is_left_alone():
    before = SGEMM.read_bytes()
    async with running(SGEMM, size=(200, 50)) as user:
        await user.press("G", "4", "c")
        assert re.search(r"\(256, 3\).*sm_90.* 80 registers", user.screen)
    assert SGEMM.read_bytes() == before


async def test_works_with_nothing_open_and_gpus_are_picked_by_name():
    async with running() as user:
        await user.press("escape", "4", "c")
        assert "opened from its source" in user.screen
        await user.type("dh100 pci")
        await user.press("enter")
        assert re.search("H100 PCIe +9.0, 114 SMs", user.screen)


async def test_result_without_registers_asks_for_them(data):
    async with running(data / "gpuscout/generated/memory_sm90.json") as user:
        await user.press("4")
        assert user.app.tab.form.errors["regs"].fault is Fault.MISSING
        assert "✗" in user.screen


def test_points_that_would_abort_plotext_are_kept_from_it():
    points = [(0, 0), (1, math.nan), (2, 1e9), (math.inf, 1)]
    rows = plot.plotted(
        plot.Plot(
            [plot.Line("info", points)],
            [plot.Mark("●", "warning", (3, 0))],
            {0: "0", 3: "3"},
            {0: "0", 1: "1"},
        ),
        30,
        6,
    )
    assert len(rows) == 6
    assert "●" in rows[4].text


async def test_a_kernel_that_spills_is_not_told_to_save_registers():
    async with running(SGEMM) as user:
        bench = user.app.bench
        bench.select(next(kernel for kernel in bench.kernels if kernel.resources.spill_store_bytes))
        await user.press("4")
        form = user.app.tab.form
        assert dict(phrases.advice(form.case))[Topic.NEXT_STEP] == phrases.SPILLS_ALREADY
        form.enter("regs", "200")
        form.recalculate()
        assert not phrases.would_spill_more(form.case)
