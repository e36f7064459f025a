"""Every tab as it opens, held against its stored text. SNAPSHOTS=update stores it anew.

The code is a stored listing of the transpose sample, so that no compiler's version shows.
"""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.driving import running
from tests.helpers import SAMPLES, write
from tui.app import TABS
from tui.demo.trace import made_up_trace

STORED = Path(__file__).with_name("snapshots")
LAUNCHES = """
[kernels."transpose_*"]
block = [32, 8]
grid = [256, 1024]
args = { width = 8192, height = 8192 }

[kernels.transpose_fixed]
grid = [256, 256]
"""


@pytest.mark.parametrize("size", [(80, 24), (160, 45)], ids="{0[0]}x{0[1]}".format)
async def test_each_tab_looks_as_stored(size, tmp_path, monkeypatch):
    for name in ("transpose.cu", "transpose.toml"):
        shutil.copy(SAMPLES / name, tmp_path)
    shutil.copy(STORED / "transpose.sass", tmp_path)
    write(tmp_path / "trace.json", made_up_trace())
    write(tmp_path / "gpulens.toml", LAUNCHES)
    monkeypatch.chdir(tmp_path)
    screens = []
    async with running("transpose.sass", "trace.json", size=size) as user:
        bench = user.app.bench
        fixed, slow = sorted(bench.kernels, key=lambda kernel: kernel.name)[-2:]
        bench.baseline.pin({slow: fixed})
        for number in TABS:
            bench.select(slow)
            await user.press(str(number))
            if TABS[number] == "Run":  # opening the spec would compile its source
                user.app.tab.state.drafted.append(tmp_path / "transpose.toml")
                user.app.tab.sync()
            await user.settle()
            screens.append(re.sub(r"\d\d:\d\d:\d\d| +$", "", user.screen, flags=re.MULTILINE))
    stored, shown = STORED / "{}x{}.txt".format(*size), "\n\n".join(screens) + "\n"
    if os.environ.get("SNAPSHOTS") == "update":
        stored.write_text(shown, "utf-8")
    assert shown.splitlines() == stored.read_text("utf-8").splitlines()
