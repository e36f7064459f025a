"""Modelled time in the tabs."""

import re
import shutil

import pytest

from tests.driving import running
from tests.engine.timing.modelled import SOURCE
from tests.helpers import SAMPLES, write
from tui.engine.model.launch import Argument, LaunchFacts, Rank


async def test_a_kernel_has_its_time_in_every_tab():
    async with running(SAMPLES / "sgemm.cu", size=(200, 50), arch="sm_90") as user:
        await user.sees("limited by L1")
        assert re.search(r"sgemm_fixed .* ~\d\.\d ms", user.screen)
        assert re.search(r"~9\d% +uncoalesced-access", user.cursor_row("findings") or user.screen)
        await user.press("E")
        assert re.search(r"RTX 4090 +~\d+ ms", user.screen) and "1,980 MHz" in user.screen
        await user.press("escape", "2")
        assert re.search(r"sum \+= a.* ~99%", user.screen) and "cycles (L1 " in user.screen
        await user.press("4")
        await user.sees("Time by block size ● 256: ~")
        await user.press("5")
        await user.sees("modelled at DRAM")
        await user.press("1", "E", "d", *"4090", "enter")
        await user.sees("on RTX 4090")


async def test_cheap_findings_are_folded_and_faults_of_correctness_are_not():
    sizes = LaunchFacts(
        Rank.COMMAND_LINE, "test", grid=(9000, 1, 1), arguments=(Argument("n", 1 << 16, "test"),)
    )
    async with running(SOURCE, arch="sm_86", block=(256, 1, 1), sizes=sizes) as user:
        await user.press("slash", *"minor", "enter")
        await user.sees("1 more finding, under 2%")
        assert "Barrier in divergent code" in user.screen and "Uncoalesced" not in user.screen
        await user.press("enter", "down", "enter")
        assert "Uncoalesced" in user.screen
        await user.press("f")
        assert "Uncoalesced" not in user.screen


@pytest.mark.exhaustive
async def test_a_save_and_a_fix_lead_with_the_change_in_time(tmp_path):
    for name in ("transpose.cu", "transpose.toml", "gpulens.toml"):
        shutil.copyfile(SAMPLES / name, tmp_path / name)
    source = tmp_path / "transpose.cu"
    async with running(source, size=(120, 36), arch="sm_90") as user:
        await user.press("right_square_bracket")
        await user.sees("DRAM roof")
        write(source, source.read_text().replace("TILE + 1", "TILE"))
        await user.sees("Reloaded: time ~")
        assert "slower" in user.screen
        await user.press("enter", "t")
        await user.sees("faster), as modelled on H100 SXM")
