"""The demo: its guide leads to a fix that is checked, and its tabs use the screen."""

import re

import pytest

from tests.driving import running
from tests.helpers import SAMPLES
from tui.demo import Demo
from tui.demo.guide import KERNEL, Stage
from tui.demo.trace import LABEL

MOST_BLANK_ROWS = 11


def blank_rows(user):
    return len(re.findall(r"^[ │┃▐]*$", user.screen, re.MULTILINE))


async def test_the_hints_lead_from_the_trace_to_a_checked_fix():
    demo = Demo()
    assert not any(path.is_relative_to(SAMPLES) for path in demo.paths)
    async with running(*demo.paths, size=(160, 45), demo=demo) as user:
        app = user.app
        await user.sees(LABEL)
        for tab in "1234568":  # Compare would pin its own baseline
            await user.press(tab)
            assert blank_rows(user) <= MOST_BLANK_ROWS, tab
        await user.press("down")
        assert app.demo_stage is Stage.OTHER_ROW
        await user.press("4")
        for stage in (Stage.ASTRAY, Stage.OTHER_ROW, Stage.TRACE, Stage.CODE, Stage.FINDING):
            assert app.demo_stage is stage
            assert stage.hint.replace("`", "") in user.screen
            await user.press(stage.key)
        await user.press("r")
        assert "to the bit" in user.screen
        await user.press("w")
        await user.sees(Stage.FIXED.hint.replace("`", ""))
        await user.press(Stage.FIXED.key)
        await user.sees("faster")
        pair = app.tab.pair
        assert (app.demo_stage, pair.old.name, pair.new.name) == (Stage.DONE, KERNEL, KERNEL)
        assert pair.old.resources.spill_store_bytes > pair.new.resources.spill_store_bytes == 0
        assert blank_rows(user) <= MOST_BLANK_ROWS


@pytest.mark.exhaustive
async def test_every_tab_follows_the_kernel_and_fills_the_screen():
    demo = Demo()
    async with running(*demo.paths, size=(160, 45), demo=demo) as user:
        await user.press("enter", "]")
        assert user.app.bench.selected.name == "sgemm_fixed"
        for tab, *wanted in (
            ("1", "Findings: sgemm_fixed"),
            ("2", "SASS · sgemm_fixed"),
            ("3", "▸sgemm_fixed", "predicted from the code"),
            ("4", "━  sgemm_fixed", "Block size"),
            ("5", "H100 SXM, datasheet", "DRAM 3.35 TB/s"),
            ("6", "▸·     sgemm_fixed", 'expect = "a @ b"'),
            ("7", "sgemm_slow -> sgemm_fixed", "fixed ▲ Uncoalesced"),
        ):
            await user.press(tab)
            for text in wanted:
                await user.sees(text)
            assert blank_rows(user) <= MOST_BLANK_ROWS, tab
