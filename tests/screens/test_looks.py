"""Settings, symbols, sizes and the demo."""

import os
import subprocess
import sys

import pytest

from tests.driving import running
from tests.helpers import ROOT, SAMPLES, SCALE, in_ci, write
from tui.engine.base.errors import InputError
from tui.engine.base.glyphs import without_symbols
from tui.engine.workspace.settings import Settings, read_settings, settings_file
from tui.terminal.looks import theme_for


def test_every_symbol_that_is_drawn_has_an_ascii_form_of_its_width():
    files = [each for kind in ("py", "toml") for each in (ROOT / "tui").rglob(f"*.{kind}")]
    symbols = "".join({each for file in files for each in file.read_text("utf-8")})
    symbols += "".join(map(chr, range(0x2800, 0x2900)))
    plain = without_symbols(symbols)
    assert ([each for each in plain if not each.isascii()], len(plain)) == ([], len(symbols))


async def test_the_palette_keeps_a_theme_and_the_rest_of_the_file():
    write(settings_file(), "# mine\nmouse = false\n")
    async with running() as user:
        await user.press("escape", "ctrl+p")
        await user.type("theme")
        await user.press("enter")
        await user.type("light")
        await user.press("enter")
        assert not user.app.current_theme.dark
        await user.press("ctrl+p")
        await user.type("ascii")
        await user.press("enter")
        assert "Kernels" in user.screen
        assert user.screen.isascii()
    assert read_settings() == Settings("light", True, False)
    assert settings_file().read_text().startswith("# mine\n")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("Theme = 'dark'", "Did you mean 'theme'"),
        ("ascii = 'yes'", "true or false"),
        ("theme = dark", "line 1"),
        ("version = 2", "reads version 1"),
    ],
)
def test_a_bad_setting_is_named(text, complaint):
    write(settings_file(), text)
    with pytest.raises(InputError, match=f"settings.toml: .*{complaint}"):
        read_settings()


def test_an_unknown_theme_lists_the_others():
    with pytest.raises(InputError, match="dark, light, terminal"):
        theme_for("sepia", has_few_colours=False)


@pytest.mark.exhaustive
async def test_every_tab_lives_through_every_size(data):
    async with running(*(data / f"ncu/a40_julia.{e}.csv" for e in ("raw", "source_sass"))) as user:
        for tab in "12345678":
            await user.press(tab)
            for size in ((250, 70), (3, 2), (30, 7), (80, 24)):
                await user.pilot.resize_terminal(*size)
                await user.settle()
                assert ("Needs" in user.screen) == (size == (30, 7))
            assert "7Compare" in user.screen
            assert "q quit" in user.screen


async def test_two_open_kernels_are_compared_with_no_baseline():
    async with running(SAMPLES / "transpose.cu") as user:
        await user.press("]", "7", "c", "enter")
        await user.sees("transpose_slow -> transpose_fixed")


async def test_the_users_text_stays_text(tmp_path):
    line = "// [bold red]a[/] \x1b[2J \t名前 \udcff end"
    source = tmp_path / "[red].cu"
    source.write_bytes(f"{line}\r\n{SCALE}".encode(errors="surrogateescape"))
    async with running(source, write(tmp_path / "\x1b]0;x\x07.cu", SCALE), size=(160, 30)) as user:
        for tab in "12345678":
            await user.press(tab)
            assert "[red]" in user.screen
            assert "\x1b" not in user.screen
        await user.press("2", "g")
        assert "// [bold red]a[/] \ufffd[2J" in user.screen
        assert "名前 \ufffd end" in user.screen


@pytest.mark.parametrize(
    "name", in_ci("a b/😀名.cu", of=["é/251.cu", "josé/名前é.cu", "a b/😀名.cu", "x😀.cu"])
)
def test_a_path_beyond_ascii_keeps_its_lines(as_json, tmp_path, name):
    source = write(tmp_path / name, SCALE)
    (finding,) = as_json("analyze", source)["kernels"][0]["findings"]
    assert (finding["file"], finding["line"]) == (str(source), 3)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("gpulens co", {"counters", "completion"}),
        ("gpulens sample_data/sg", {"sample_data/sgemm.cu", "sample_data/sgemm.toml"}),
        ("gpulens --th", {"--theme"}),
        ("gpulens diff a b --fail", {"--fail-on"}),
        ("gpulens analyze --format s", {"sarif"}),
        ("gpulens analyze do", {"docs/"}),
    ],
)
def test_completion_in_bash(typed, offered):
    script = f"""
gpulens() {{ "{sys.executable}" -m tui "$@"; }}
eval "$(gpulens completion bash)"
COMP_LINE='{typed}' COMP_POINT={len(typed)} _python_argcomplete gpulens
echo "${{COMPREPLY[@]}}"
"""
    done = subprocess.run(["bash", "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert set(done.stdout.split()) == offered


def test_piped_text_is_plain_and_in_the_c_locale_ascii(data):
    command = [sys.executable, "-m", "tui", "counters", data / "ncu/a40_julia.raw.csv"]
    output = subprocess.check_output(command, env={**os.environ, "LC_ALL": "C"})
    assert output.isascii()
    assert b"####" in output
    assert b"\x1b" not in output
    assert b"?" not in output


def test_a_full_disk_is_one_message():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        command = [sys.executable, "-m", "tui", "plugins"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "gpulens: No space left on device.\n")
