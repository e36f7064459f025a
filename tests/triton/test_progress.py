"""What is shown while Triton compiles."""

from pathlib import Path
from queue import SimpleQueue

from tests.driving import running
from tests.helpers import write
from tui.engine.base.jobs import Job, reporting
from tui.engine.toolchain.triton.compiler import how_far
from tui.guest import entries
from tui.guest.file_names import PLAN


def test_progress_counts_the_variants_as_they_are_done(tmp_path):
    shown = SimpleQueue()
    with Job(shown.put).current(), reporting(lambda: how_far(Path("k.py"), tmp_path), 0.001):
        assert " of " not in shown.get(timeout=30)
        entries.write(tmp_path / "0", {})
        (tmp_path / "draft").write_text("first\nsecond\nsecond")
        (tmp_path / "draft").rename(tmp_path / PLAN)
        assert shown.get(timeout=30).endswith("1 of 3 done: second of k.py")


async def test_news_does_not_hide_a_build_that_goes_on(monkeypatch, tmp_path):
    async with running(path := write(tmp_path / "k.py", "")) as user:
        await user.press("escape")
        monkeypatch.setattr("tui.state.tasks.Tasks.progress", "3 of 16 done")
        user.app.bench.loading = [path]
        user.app.say("The rest follow.")
        await user.sees("3 of 16 done")
        assert "The rest follow." in user.screen
        user.app.say("long news " * 20)
        await user.sees("news long")
        assert "3 of 16 done" in user.screen
