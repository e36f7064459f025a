"""Triton in the app."""

from tests.driving import running
from tests.triton.conftest import ARGUMENTS
from tui.cli.main import parser_of
from tui.engine.project.build_options import options_from


async def test_a_folders_python_is_loaded_once_that_is_confirmed(package):
    sizes = options_from(parser_of(None).parse_args(ARGUMENTS)).sizes
    async with running(package.parent, size=(200, 50), sizes=sizes) as user:
        await user.sees("Load nothing")
        assert user.app.bench.kernels == ()
        await user.press("down", "enter")
        await user.sees("double<BLOCK=1024>")
        await user.press("U")
        await user.sees("1 of 2 are left")
        assert "slower" in user.cursor_row("rows")
        await user.press("up", "enter", "2")
        assert user.app.bench.selected.label == "double<BLOCK=1024>"
        await user.sees("TTGIR")
        assert "return value * factor" in user.cursor_row("source")  # which waits for the load
        await user.press("f", *"tuned", "enter", "colon", *"19", "enter")
        assert "tt.store" in user.cursor_row("ir")
        assert any("STG" in row for row in user.marked_rows("machine"))
        assert "8 elements per thread, 8 consecutive (16 B)" in user.screen
        await user.press("tab", "slash", *"mulf", "enter")
        assert "return value * factor" in user.cursor_row("source")
        assert not any("STG" in row for row in user.marked_rows("machine"))
