import pytest

from tests.driving import running
from tests.helpers import SAMPLES, SCALE, run_tool, write
from tui.engine.workspace.recent import recent_paths
from tui.state import workbench

SGEMM = SAMPLES / "sgemm.cu"


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_kernels_findings_and_detail_fit(size):
    async with running(SGEMM, size=size) as user:
        await user.press("j", "enter")
        row = user.cursor_row("kernels")
        assert all(
            part in row for part in ("sgemm_cramped", "1▲", "64 regs", "spill", "8.12K smem")
        )
        assert "▲" in user.cursor_row("findings")
        for text in ("sgemm.cu:48", "sums[i][j] +=", "Why  ", "Try  __launch_bounds__"):
            assert text in user.screen


async def test_kernels_filter_and_sort_and_other_tabs_follow():
    async with running(SAMPLES) as user:
        await user.type("/fixed")
        await user.press("enter", "s", "s", "g")
        assert "Kernels (5 of 11) · /fixed · by registers" in user.screen
        assert "sgemm_fixed" in user.cursor_row("kernels")
        await user.press("2", "]")
        assert "SASS · stencil_fixed" in user.screen
        await user.press("1", "escape")
        await user.type("/global-atomic")
        assert "Kernels (2 of 11)" in user.screen
        await user.press("escape")
        assert "Kernels (11)" in user.screen


async def test_findings_filter_and_sort(data):
    async with running(data / "gpuscout/published/nvidia_output.json", size=(200, 50)) as user:
        assert "59 samples" in user.cursor_row("kernels")
        assert "counters are shown as unknown" in user.screen
        await user.press("enter", "s", "g")
        assert "GPUscout:" in user.cursor_row("findings")  # its warnings sort before our notes
        await user.type("/gpulens")
        assert "GPUscout:" not in user.screen
        assert "46%" in user.cursor_row("findings")


async def test_large_library_is_listed_at_once_and_analysed_on_demand(monkeypatch):
    monkeypatch.setattr(workbench, "ANALYSED_UNASKED", 2)
    async with running(SGEMM) as user:
        assert len(user.app.bench.analyses) == 1
        await user.press("G")
        assert "Nothing found" in user.screen
        assert len(user.app.bench.analyses) == 2
        await user.press("A")
        assert len(user.app.bench.analyses) == 3


async def test_with_no_argument_a_path_can_be_typed_and_is_then_recent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "kernels/scale.cu", SCALE)
    async with running() as user:
        await user.type("ker")
        await user.press("tab", "down", "enter")
        assert "scale" in user.cursor_row("kernels")
    assert recent_paths() == [tmp_path / "kernels/scale.cu"]
    async with running() as user:
        await user.press("enter")
        assert "scale" in user.cursor_row("kernels")


async def test_browsing_picks_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "scale.cu", SCALE)
    async with running() as user:
        await user.press("enter")
        await user.sees("scale.cu")
        await user.press("down", "enter", "enter")
        await user.sees("Kernels (1)")


async def test_bad_file_leaves_what_was_open(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "empty.cu", "")
    write(tmp_path / "scale.cu", SCALE)
    async with running(SGEMM) as user:
        await user.type("oempty")
        await user.press("enter")
        assert "empty.cu is empty" in user.screen
        await user.press("escape")
        assert "sgemm_slow" in user.cursor_row("kernels")
        assert "problem" not in user.screen
        await user.type("Oscale")
        await user.press("enter")
        assert "Kernels (4)" in user.screen


async def test_compile_error_shows_its_line_and_goes_when_mended(tmp_path):
    source = write(tmp_path / "k.cu", SCALE.replace("* factor", "* fator"))
    async with running(source) as user:
        assert "▸ 3      out[threadIdx.x] = in[threadIdx.x] * fator;" in user.screen
        write(source, SCALE)
        await user.sees("Kernels (1)")
        assert "Problem" not in user.screen


async def test_template_is_instantiated_from_the_build_dialog(tmp_path):
    text = "template <int N> __global__ void fill(int *x) { *x = N; }"
    async with running(write(tmp_path / "k.cuh", text)) as user:
        assert "'fill<N>'" in user.screen
        await user.press("b")
        await user.press("left", "left", "backspace", "7", "end")  # it offers 'fill<N>'
        await user.type(" -G")
        await user.press("enter")
        assert "fill<7>" in user.cursor_row("kernels")
        await user.press("b")
        assert "ignored -G" in user.screen


@pytest.mark.exhaustive
async def test_architecture_is_chosen_among_a_binarys(tmp_path):
    targets = [f"-gencode=arch=compute_{n},code=sm_{n}" for n in (80, 120)]
    run_tool("nvcc", "-fatbin", *targets, SGEMM, "-o", tmp_path / "both")
    async with running(tmp_path / "both", arch="sm_80") as user:
        await user.press("G", "a", "down", "enter")
        assert "both  sm_120" in user.screen
        assert "sgemm_fixed" in user.cursor_row("kernels")


async def test_markup_and_escapes_stay_text(tmp_path):
    source = write(
        tmp_path / "[b]x[@click=app.quit].cu", SCALE.replace("factor;", "factor; // [/red]\x1b[2J")
    )
    async with running(source, size=(200, 50)) as user:
        for key in ("enter", "enter", "x", "escape", "b"):
            await user.press(key)
            assert "[b]x[@click=app.quit].cu" in user.screen
            assert "\x1b" not in user.screen


async def test_help_copy_zoom_and_escape():
    async with running(SGEMM) as user:
        await user.press("question_mark")
        assert "sort the list another way" in user.screen
        await user.press("escape", "enter", "y", "z")
        assert user.app.clipboard.startswith(f"{SGEMM}:9: ")
        assert "Kernels" not in user.screen
        await user.press("escape", "escape", "escape")
        assert "Kernels" in user.screen


@pytest.mark.exhaustive
@pytest.mark.parametrize("size", [(80, 24), (20, 6)])
async def test_every_key_is_safe_with_nothing_open(size):
    async with running(size=size) as user:
        for tab in "123457":
            await user.press("escape", tab)
            for key in [*"jkgGhlnNsdumxvVcLfipwBPTDzzyer!A[]/:", "tab", "enter"]:
                await user.pilot.press(key, "escape")
        assert user.app.is_running
        assert "gpulens" in user.screen


async def test_a_long_list_leaves_room_for_the_detail(data):
    async with running(data / "gpuscout/generated/thirteen_sm90.json") as user:
        await user.press("G", "enter")
        assert "k12" in user.cursor_row("kernels")
        assert "Why  " in user.screen


async def test_rebuilding_during_the_first_compile_keeps_the_file():
    async with running() as user:
        await user.press("escape")
        user.app.bench.open([SGEMM])
        user.app.action_reload()
        await user.sees("Kernels (3)")


async def test_opening_another_file_clears_the_filter():
    async with running(SGEMM) as user:
        await user.type("/zzz")
        await user.press("enter")
        user.app.bench.open([SAMPLES / "stencil.cu"])
        await user.sees("Kernels (2)")
