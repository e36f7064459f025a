"""AMD workloads in the app, by keyboard."""

import os
from pathlib import Path

from tests.driving import running
from tests.workloads import read_rows, written


def prose(user):
    return " ".join(user.screen.split())


async def turn_to(user, words):
    await user.press("m")
    await user.type(words)
    await user.press("enter")


async def test_every_panel_shows_with_no_filter_set(data):
    wanted = (
        *("Speed-of-Light", "─Scalar L1─", "CPF Stall", "Workgroup Manager", "Grid Size"),
        *("10.1 Overall", "VALU FLOPs", "Bank Conflict Rate", "L1I-L2", "sL1D-L2", "Address Stall"),
        *("Coalescing", "L2-Fabric Read BW", "▒▒▒▒", "the longest first", "Accum_VGPR"),
        *("HBM 1.39", "Median", "gpu_arch gfx90a"),
    )
    async with running(data / "amd" / "mi200_vcopy") as user:
        await user.sees("Bandwidth-bound: HBM 53%")
        for words in wanted:
            assert words in prose(user)
            await user.press("v")
        await user.press("tab")
        while "VALU IOPs" not in user.cursor_row("body"):
            await user.press("j")
        await user.press("enter")
        for words in ("Formula valu_int / T", "SQ_INSTS_VALU_INT32 = 114,688", "Integer work"):
            assert words in prose(user)


async def test_filters_are_on_view_and_apply_as_they_are_typed(tmp_path):
    rows = [
        {"Kernel_Name": f"{'abc'[at % 3]}[red].kd", "GPU_ID": at % 2, "T": 1000 + at, "SQ_WAVES": 2}
        | {"SQ_INSTS_LDS": 10 * (at % 3 + 1)}
        for at in range(300)
    ]
    async with running(written(tmp_path, rows)) as user:
        await user.sees("Counts: per wave [n]  Kernels: selected [x]  Launches: all [L]")
        assert "c[red] 100x" in prose(user)  # one row, of all its launches
        await turn_to(user, "lds")
        assert "LDS Instrs 15 inst/wave" in prose(user)
        await user.press("x", "j", "x")
        assert "2 marked [x]" in user.screen
        assert "LDS Instrs 12.5 inst/wave" in prose(user)
        await user.press("A", "n", "n", "n")
        assert "LDS Instrs 20 inst/dispatch" in prose(user)
        await turn_to(user, "dispatches")
        await user.press("L", "@", "2")
        assert "5 1 1 us" in prose(user).partition("the longest first")[2][:20]
        await user.press("enter", "D", "0", "enter", "T", "1", "enter", "s")
        assert all(text in user.screen for text in ("GPUs: 0", "Launches: @2", "top 1"))
        assert prose(user).partition("(by id) ")[2].startswith("6 0")
        await user.press("L", "9", "9", "9", "enter")
        assert "id 999" in user.screen
        await user.press("escape")
        assert "(3) · 300 launches" in user.screen


async def test_the_roofline_names_its_points_and_writes_them(data, tmp_path):
    async with running(data / "amd" / "v1_mi200_mixbench", size=(160, 45)) as user:
        await user.sees("Cache    LDS")
        await user.press("j", "j", "V", "V", "V")
        assert "MFMA fp64" in user.screen
        assert "A 20.1T 98% 128 128 64.1 - benchmark_func<double, 256, 8u, 512u>" in prose(user)
        await user.press("s")
        assert "MFMA fp32" in user.screen
        await user.press("w")
        await user.type(str(tmp_path / "p.csv"))
        await user.press("enter")
        assert {row["precision"] for row in read_rows(tmp_path / "p.csv")} == {
            "fp64",
            "fp32",
            "fp16",
            "int",
        }
        await user.press("5")
        assert "at HBM: 20.1 TFLOP/s at 128 FLOP/B" in prose(user)
        await user.press("1")
        await user.sees("FP64")
        await user.press("2")
        await user.sees("no code")
        await user.press("4")
        assert "Occupancy on gfx90a" in user.screen


async def test_a_sysinfo_value_is_overridden_in_place(data):
    async with running(data / "amd" / "long_mi300x_vcopy") as user:
        await user.press("V")
        await user.sees("hbm_bw")
        await user.press("tab", *"j" * 8, "enter", *"1300", "enter")
        assert "max_mclk 1300 (yours)" in prose(user)
        assert "hbm_bw 5324.8 (" in prose(user)
        await user.press("v")
        assert "Latency-bound: HBM 43%" in user.screen


async def test_two_gpus_compare(data):
    old, new = (data / "amd" / f"{each}_vcopy" for each in ("mi100", "mi200"))
    async with running(new, baseline=[old], size=(160, 45)) as user:
        await user.sees("duration 20.9 us -> 17.4 us")
        await user.press("v", "v")
        assert user.screen.count("─Vector L1─") == 2


async def test_a_bug_report_has_versions_and_the_last_error(tmp_path):
    (written(tmp_path, [{}]) / "sysinfo.csv").unlink()
    async with running(tmp_path) as user:
        await user.sees("Problem")
        await user.press("escape")
        await user.press("ctrl+p")
        await user.type("report a bug")
        await user.press("enter")
        await user.sees("Bug report")
    [path] = Path(os.environ["XDG_STATE_HOME"]).glob("gpulens/bug-report-*.txt")
    assert "textual 8" in path.read_text()
    assert "sysinfo.csv" in path.read_text().partition("Last error")[2]
