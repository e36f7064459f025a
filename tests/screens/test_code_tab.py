import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual import events

from tests.driving import running
from tests.helpers import SAMPLES, SCALE, run_tool, write
from tui.engine.analysis.code_map import find_row
from tui.engine.cpp.sources import source_of_text
from tui.terminal import editor
from tui.views.syntax import SourceColours

SGEMM = SAMPLES / "sgemm.cu"
WIDE = (200, 50)


async def search(user, text):
    await user.type(f"/{text}")
    await user.press("enter")


async def test_finding_opens_at_its_line_and_instruction():
    async with running(SGEMM) as user:
        await user.press("j", "enter", "enter")
        assert re.match(r"▸▲48 │ +sums", user.cursor_row("source"))
        assert re.search(r"▲\w{4} :48 │ (STL|LDL).*spill +\d\d", user.cursor_row("machine"))


async def test_each_pane_leads_the_others():
    async with running(SGEMM, size=WIDE) as user:
        await user.press("2")
        await search(user, "= sum;")
        assert any("STG.E" in row for row in user.marked_rows("machine"))
        assert any("st.global" in row for row in user.marked_rows("ptx"))
        await user.press("tab")
        await search(user, "%tid.y")
        assert "int col" in user.cursor_row("source")
        assert "SR_TID.Y" in user.cursor_row("machine")
        await user.press("tab")
        await search(user, "ffma")
        assert "sum +=" in user.cursor_row("source")
        assert "fma.rn.f32" in user.cursor_row("ptx")


def backgrounds(user, pane, pattern):
    """The background at the end of each row but the cursor's, by the line number that it shows."""
    widget, found = user.app.screen.query_one(f"#{pane}"), {}
    for strip in map(widget.render_line, range(widget.size.height)):
        if match := re.match(pattern, strip.text):
            found.setdefault(match[1], set()).add(list(strip)[-1].style.bgcolor)
    return found


async def test_lines_and_their_instructions_share_a_tint_and_keep_their_room(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("COLORTERM", "truecolor")
    async with running(SGEMM, size=(160, 45)) as user:
        await user.press("2")
        assert "sum += a[row" in user.cursor_row("source")  # the costliest line
        await user.press("tab", "g", "shift+tab")
        lines = backgrounds(user, "source", r" . ?(\d+) ")
        code = backgrounds(user, "machine", r" .\w{4} :(\d+) ")
        assert len(code) >= 3
        assert code == {line: lines[line] for line in code}
        assert lines["5"] != lines["6"] != lines["7"] == lines["3"]
        await user.press("n", "p", "S")
        assert "sum += a[row * n + k] * b[k * n + col];" in user.cursor_row("source")
        assert "ld.global" in user.cursor_row("ptx")
        assert re.search(r"LDG.* W\d\S* +\d+c", user.cursor_row("machine"))


async def test_stall_counts_are_said_to_be_missing_without_encodings(data):
    async with running(data / "ncu/rtx3090_gemm_naive.source_sass.csv") as user:
        await user.press("2", "S")
        assert "no encodings" in user.screen


async def test_cursor_crosses_files_and_walks_the_inlining_chain(data):
    async with running(data / "kernels/atomics.cu") as user:
        await user.press("2", "tab")
        await search(user, "f2i")
        assert "static_cast<int>" in user.cursor_row("source")
        assert "helpers.cuh:10 · inlined at atomics.cu:7" in user.screen
        await user.press("i")
        assert "atomicAdd(&bins" in user.cursor_row("source")
        await user.type("fhelpers")
        await user.press("enter")
        assert " helpers.cuh " in user.screen


async def test_branches_definitions_uses_and_the_way_back():
    async with running(SAMPLES / "reduction.cu") as user:
        await user.press("2", "tab")
        await search(user, "dmul")
        await user.press("escape", "u")
        assert "F2F.F32.F64" in user.cursor_row("machine")
        await user.press("d")
        assert "DMUL" in user.cursor_row("machine")
        await user.press("x")
        assert "64-bit float multiply" in user.screen
        await user.press("escape")
        await search(user, "bra")
        branch = user.cursor_row("machine")
        await user.press("escape", "enter")
        assert re.search(r"╭ \.L_x_\d+: loop 1: ~[\d,]+ cycles \(atomics ", user.screen)
        await user.press("escape")
        assert user.cursor_row("machine") == branch


async def test_next_finding_loops_and_go_to():
    async with running(SGEMM) as user:
        await user.press("2", "n")
        assert "Finding 1 of 5" in user.screen
        await user.press("N")
        assert "Finding 5 of 5" in user.screen
        await user.press("L", "down", "enter")
        assert "loop 2: " in user.screen
        await user.type(":40")
        await user.press("enter")
        assert user.cursor_row("machine").startswith("▸ 0040")


async def test_samples_and_stall_reasons(data):
    async with running(data / "gpuscout/published/nvidia_output.json") as user:
        await user.press("2", "m")
        assert "25% ████" in user.cursor_row("machine")
        assert "15 samples: 100% long scoreboard" in user.screen
        await user.press("tab", "j", "k")
        assert "75%" in user.cursor_row("source")
        assert "44 samples: " in user.screen


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("published/amd_output.json", "AMD assembly"),
        ("generated/memory_sm90_no_lineinfo.json", "Build it with -lineinfo"),
        ("generated/memory_sm90_no_ptx.json", "holds no PTX"),
    ],
)
@pytest.mark.exhaustive
async def test_partial_results_show_what_they_have(data, name, text):
    async with running(data / "gpuscout" / name, size=WIDE) as user:
        await user.press("2")
        await user.sees(text)
        for key in [*"nmduxLfi", "tab", "G", "enter"]:
            await user.press(key)
            if len(user.app.screen_stack) > 1:
                await user.press("escape")
        assert user.cursor_row("machine")


async def test_saving_reloads_keeps_the_place_and_says_what_changed(tmp_path):
    text = SGEMM.read_text()
    source = write(tmp_path / "sgemm.cu", text)
    async with running(source) as user:
        await user.press("j", "2")
        await user.type(":41")
        await user.press("enter")
        write(tmp_path / "swap", "\n\n" + text.replace("(256, 4)", "(256, 2)")).replace(source)
        await user.sees("Reloaded")
        assert re.search(r"regs 64 -> \d+, spill gone", user.screen)
        assert re.match(r"▸ 43 │ +__syncthreads", user.cursor_row("source"))
        write(source, text + "oops")
        await user.sees("! 1 problem")
        assert "SASS · sgemm_cramped" in user.screen
        assert "Reloaded" not in user.screen


@pytest.mark.exhaustive
async def test_saving_a_header_or_rebuilding_a_binary_reloads(tmp_path):
    header = write(tmp_path / "include/body.h", SCALE)
    source = write(tmp_path / "src/k.cu", '#include "../include/body.h"\n')
    build = ("nvcc", "-cubin", "-arch=sm_90", "-lineinfo", source, "-o", tmp_path / "k.cubin")
    run_tool(*build)
    async with running(tmp_path / "k.cubin") as of_binary:
        write(header, SCALE.replace("*in", "*__restrict__ in").replace("*out", "*__restrict__ out"))
        run_tool(*build)
        await of_binary.sees("missing-restrict gone")
    async with running(source) as of_source:
        write(header, SCALE)
        await of_source.sees("new missing-restrict")


async def test_editor_is_opened_at_the_line(monkeypatch):
    opened_at = []
    monkeypatch.setattr(editor, "edit", lambda app, *place: opened_at.append(place))
    async with running(SGEMM) as user:
        await user.press("enter", "e", "enter", "j", "j", "e")
    assert opened_at == [(SGEMM, 9), (SGEMM, 11)]


@pytest.mark.parametrize(
    ("setting", "command"),
    [
        ("nvim -u NONE", ["nvim", "-u", "NONE", "+7", "/a b.cu"]),
        ("code", ["code", "--goto", "/a b.cu:7"]),
    ],
)
def test_editor_command(monkeypatch, setting, command):
    for visual, plain in ((" ", setting), (setting, "ed")):
        monkeypatch.setenv("VISUAL", visual)
        monkeypatch.setenv("EDITOR", plain)
        assert editor.editor_command(Path("/a b.cu"), 7) == command


def test_block_comments_are_coloured_across_lines():
    colours = SourceColours(source_of_text('char *s = "/*";\nint a; /* for\nif\n*/ return'), "k.cu")
    roles = [{role: text for text, role in colours.spans(line) if role} for line in (2, 3, 4)]
    assert roles == [
        {"name": "int", "comment": "/* for"},
        {"comment": "if"},
        {"comment": "*/", "keyword": "return"},
    ]


async def test_keys_that_arrive_together_are_taken_in_order():
    async with running(SGEMM) as user:
        await user.press("2")
        for key in ["slash", *"col", "enter", "j", "j", "f", *"sg", "enter", "colon", "9", "enter"]:
            character = {"slash": "/", "colon": ":"}.get(key, key if len(key) == 1 else None)
            user.app.post_message(events.Key(key, character))
        await user.sees("sgemm.cu:9 ·")
        assert len(user.app.screen_stack) == 1
        assert user.app.query_one("#source").highlight == "col"


@given(
    st.lists(st.text("ab", max_size=2), min_size=1), st.integers(-1, 9), st.sampled_from([1, -1])
)
def test_search_finds_the_nearest_row_and_wraps(texts, start, step):
    rows = [(start + step * distance) % len(texts) for distance in range(len(texts))]
    assert find_row(texts, "ab", start, step) == next((r for r in rows if "ab" in texts[r]), None)
