"""Seeded random keys in every tab, while files vanish and the terminal is resized.

FUZZ_KEYS sets how many each input gets, and FUZZ_SEED which.
"""

import os
import random
import shutil
import string

import pytest
from textual import events
from textual.keys import _character_to_key

from tests.driving import running
from tests.helpers import ROOT, in_ci
from tui.app import TABS
from tui.demo import sample_folder
from tui.state import tasks

KEYS = int(os.environ.get("FUZZ_KEYS", 60))
SEED = os.environ.get("FUZZ_SEED", "")
CHARACTERS = [*(string.ascii_letters + string.digits + string.punctuation).replace("q", ""), "é"]
NAMED = [
    *("enter", "escape", "tab", "down") * 6,
    *("up", "left", "right", "pageup", "pagedown", "home", "end", "space") * 2,
    *("backspace", "delete", "shift+tab", "ctrl+p", "ctrl+u", "ctrl+d", "ctrl+s", "ctrl+r"),
    *(f"f{number}" for number in TABS),
]
SIZES = [(80, 24), (80, 24), (120, 36), (160, 45), (200, 50), (40, 10), (73, 21), (3, 2)]
INPUTS = {
    "profile": ["ncu/rtx3090_gemm_naive.*.csv"],
    "details": ["ncu/h100_details.csv"],
    "listing": ["field/column.cuobjdump.sass"],
    "workload": ["field/mi350_vcopy"],
    "gpuscout": ["gpuscout/*"],
    "topology": ["mt4g/*"],
    "roofline": ["ert/*"],
    "source": ["field/constant_table.cu"],
    "ptx": ["field/numba_decay.ptx"],
    "cubin": ["field/cupy_template.cubin"],
    "text": ["field/gemm_details.txt"],
    "source page": ["ncu/gh200_kokkos.source_sass.csv"],
    "spec": [sample_folder() / "transpose*"],
    "trace": ["traces/h100_bert/*.gz"],
    "ranks": ["traces/nvidia_two_ranks"],
    "nsys": ["traces/nsys_rtx3080_tiny"],
    "rocprof": ["traces/rocprofv3_csv_decode"],
    "triton": [ROOT / "tests/kernels/triton/faults.py", ROOT / "tests/kernels/triton/*.toml"],
    "hip": [ROOT / "tests/kernels/amd/faults.hip"],
    "nothing": [],
}
IN_CI = ("profile", "workload", "trace", "nothing")


def copies(data, patterns, folder):
    for pattern in map(data.joinpath, patterns):
        found = [p for p in sorted(pattern.parent.glob(pattern.name)) if "SOURCES" not in p.name]
        assert found, pattern
        for path in found[:4]:
            if path.is_dir():
                shutil.copytree(path, folder / path.name, copy_function=shutil.copyfile)
            else:
                shutil.copyfile(path, folder / path.name)
            yield folder / path.name


def random_key(chance):
    if chance.random() < 0.45:
        return events.Key(name := chance.choice(NAMED), " " if name == "space" else None)
    character = chance.choice(CHARACTERS if chance.random() < 0.85 else [*map(str, TABS)])
    return events.Key(_character_to_key(character), character)


@pytest.mark.parametrize("kind", in_ci(*IN_CI, of=INPUTS))
async def test_no_key_brings_a_traceback(kind, data, tmp_path, monkeypatch, brisk):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("VISUAL", "true")
    monkeypatch.setenv("HOME", str(tmp_path))
    # A random path could be a real one, so nothing is written, and no folder above is opened.
    monkeypatch.setattr("tui.engine.base.outputs.Outputs.write", lambda *_: None)
    monkeypatch.setattr("tui.screens.open_dialog._completions", lambda text: [*folder.glob("*")])
    faults, for_the_user = [], tasks._for_the_user

    def noting(error):
        if (shown := for_the_user(error)) is not error and not isinstance(error, OSError):
            faults.append(str(shown))
        return shown

    monkeypatch.setattr(tasks, "_for_the_user", noting)
    paths, chance = list(copies(data, INPUTS[kind], folder)), random.Random(kind + SEED)
    async with running(*(path.relative_to(folder) for path in paths)) as user:
        opening = user.app.bench.open

        def open_within(asked, *more, **named):
            opening([path for path in asked if folder in path.parents], *more, **named)

        monkeypatch.setattr(user.app.bench, "open", open_within)
        for number in range(KEYS):
            user.app.post_message(random_key(chance))
            if chance.random() < 0.02:
                await user.pilot.resize_terminal(*chance.choice(SIZES))
            if number == KEYS * 3 // 4 and paths and paths[0].is_file():
                paths[0].unlink()
            if number == KEYS * 9 // 10:
                shutil.rmtree(folder)
            if chance.random() < 0.3:
                await user.pilot.pause(0)
        await user.pilot.pause()
        assert user.app.is_running
    assert faults == []
