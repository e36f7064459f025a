"""Profiles and comparisons in the app, by keyboard."""

import pytest

from tests.driving import running
from tests.helpers import SAMPLES, in_ci, write
from tests.made_up import source_page, trace


@pytest.fixture
def gemm(data):
    return [
        data / "ncu" / f"rtx3090_gemm_naive.{page}.csv"
        for page in ("raw", "details", "source_sass")
    ]


def prose(user):
    return " ".join(user.screen.split())


async def open_as_well(user, path, key="O"):
    await user.press(key)
    await user.type(str(path))
    await user.press("enter")


async def test_a_profile_opens_on_its_slowest_kernel_and_its_limit(gemm, data):
    async with running(*gemm) as user:
        await user.sees("Bandwidth-bound: memory 99%")
        assert "gemm_non_coalesced<float>" in user.cursor_row("timed")
        for expected in (
            "9.85 ms",
            "Achieved occupancy 95.82",
            "Theoretical occupancy 100.00",
            "Stall: lg throttle",
        ):
            assert expected in prose(user)
        await user.press("v")
        assert "◀─35.5 GB" in user.screen
        assert "Shared" in user.screen
        await open_as_well(user, data / "mt4g/v0.1.0_ampere.csv")
        await user.sees("NVIDIA A100-PCIE-40GB")
        await user.press("m", *"graph", "enter")
        assert "323 cyc" in user.screen
        await user.press("m", *"rules", "enter")
        assert "▲ " in user.screen
        await user.press("tab", "slash", *"dram__bytes_read", "enter", "j")
        assert "dram__bytes_read.sum 12.6 MB" in prose(user)
        assert "DRAM: bytes read, summed over all units." in prose(user)


async def test_filters_keep_launches_gpus_and_the_longest(tmp_path):
    path = write(
        tmp_path / "t.csv", trace(("a", 32, 1000), ("b", 32, 1500), ("a", 32, 1000), ("c", 32, 9))
    )
    async with running(path) as user:
        await user.sees("Kernels by time (3) · 4 launches")
        await user.press("T", "2", "enter")
        assert "(2) · 3 launches" in user.screen
        assert "top 2 [T]" in user.screen
        await user.press("L", *"1-3", "enter")
        assert "▸b" in user.screen or "▸a" in user.screen
        assert "(2) · 2 launches" in user.screen
        assert "Launches: 1-3" in user.screen
        await user.press("D", "0", "enter")
        assert "(0)" in user.screen
        assert "GPUs: 0" in user.screen
        await user.press("escape", "g", "m", *"launches", "enter", "tab", "G", "enter")
        assert "(1) · 1 launch" in user.screen
        assert "Launches: 2" in user.screen


async def test_without_a_profile_it_shows_the_code_and_how_to_get_one():
    async with running(SAMPLES / "stencil.cu") as user:
        await user.press("3")
        await user.sees("gpulens profile -- ./app")
        for expected in ("regs", "stencil.cu:"):
            assert expected in prose(user)


async def test_the_kernel_carries_its_measurements_through_the_tabs(gemm):
    async with running(*gemm, size=(160, 45)) as user:
        await user.sees("Bandwidth-bound")
        await user.press("1")
        assert "Stall: long scoreboard" in user.screen
        assert "67.1M global ◀─ 35.5 GB L1 98% hit" in user.screen
        await user.press("2", "slash", *"ffma", "enter", "escape", "w")
        if len(user.app.screen_stack) > 1:
            await user.press("enter")
        assert "LDG" in user.cursor_row("machine")
        await user.press("m")
        assert "ideal" in user.screen
        await user.press("4")
        for expected in ("RTX 3090", "256 profile", "4096 profile", "8.3"):
            assert expected in prose(user)
        await user.press("5")
        for expected in (
            "NVIDIA GeForce RTX 3090",
            "at DRAM",
            "at L2",
            "at L1",
            "fp32 29.3 TFLOP/s",
            "DRAM 911 GB/s",
        ):
            assert expected in prose(user)


@pytest.mark.exhaustive
async def test_a_profile_joins_its_source_until_that_is_edited(tmp_path):
    source = write(tmp_path / "sgemm.cu", text := (SAMPLES / "sgemm.cu").read_text())
    page = source_page(source, "sm_90", tmp_path / "a.csv")
    async with running(source) as user:
        await open_as_well(user, page)
        await user.sees("samples")
        assert len(user.app.bench.kernels) == 3
        write(source, text.replace("sum += a", "sum -= a"))
        await user.sees("profile of sgemm_slow")
        assert len(user.app.bench.kernels) == 4


@pytest.mark.exhaustive
async def test_pin_edit_and_compare_is_a_loop(tmp_path):
    source = write(tmp_path / "sgemm.cu", text := (SAMPLES / "sgemm.cu").read_text())
    async with running(source) as user:
        await user.press("j", "7")
        assert "no baseline yet" in user.screen
        await user.press("P")
        await user.sees("Nothing differs")
        write(source, text.replace("(256, 4)", "(256, 2)"))
        await user.sees("fixed ▲")
        assert "sgemm_cramped" in user.cursor_row("pairs")
        assert "Registers 64 119 ↑ +55 worse" in prose(user)
        await user.press("n")
        assert "@@ 1 of" in user.screen
        await user.press("2", "B")
        await user.sees("Baseline's SASS")
        await user.press("7", "c", *"fixed", "enter")
        await user.sees("The code is the same")


async def test_a_baseline_file_shows_both_graphs(gemm, data):
    baseline = [
        gemm[0].with_name("rtx3090_gemm_naive.raw_base.csv"),
        data / "mt4g/v0.1.0_volta.csv",
    ]
    async with running(
        gemm[0], data / "mt4g/v0.1.0_ampere.csv", baseline=baseline, size=(200, 50)
    ) as user:
        await user.sees("Nothing differs")
        await user.press("v", "v")
        [line] = [each for each in user.screen.splitlines() if "40 MiB" in each]
        assert 0 < line.index("6 MiB") < line.index("40 MiB")


@pytest.mark.parametrize(
    "name",
    in_ci(
        "ncu/h100_details.csv",
        of=[
            "ncu/h100_details.csv",
            "ncu/gh200_kokkos.source_sass.csv",
            "ncu/a40_julia.source_cuda_sass.csv",
            "mt4g/NVIDIA_T1000.json",
        ],
    ),
)
async def test_partial_profiles_are_safe_in_every_tab(data, name):
    async with running(data / name) as user:
        await user.press("P")
        for tab in "3123457":
            await user.press(tab)
            await user.pilot.press(
                *("vvvvvvvvvv" if tab == "3" else "mwxv"), "escape", "tab", "G", "y"
            )
        assert len(user.app.screen_stack) == 1
        assert user.app.is_running


async def test_a_page_that_holds_only_warnings_is_no_problem_beside_the_others(gemm, data):
    async with running(*gemm, data / "ncu/rtx3090_gemm_naive.source_cuda_sass.csv") as user:
        await user.sees("Bandwidth-bound: memory 99%")
        await user.press("5")
        await user.sees("at DRAM")
        assert "Bandwidth-bound" in user.screen
        assert "compute-bound" not in prose(user)


async def test_a_profile_with_no_code_says_so_in_the_code_tab(data):
    async with running(data / "ncu" / "h100_details.csv") as user:
        await user.press("2", "n", "G", "enter", "tab", "down", "]")
        assert "Error" not in user.screen
        assert "no machine code" in user.screen
