"""The command where little can be taken for granted: no home, no output, no working folder."""

import os
import pwd
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests import made_up
from tests.driving import running
from tests.helpers import ROOT, SCALE, opened, write
from tui.engine.base import outputs
from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch
from tui.engine.base.jobs import run_tool
from tui.engine.roofline import stored
from tui.engine.toolchain.tools import require

OCCUPANCY = ("occupancy", "--cc", "9.0", "--threads", "128", "--regs", "32")


def test_a_user_with_no_home_keeps_things_for_one_run(monkeypatch, tmp_path):
    for name in ("HOME", *(f"XDG_{kind}_HOME" for kind in ("CACHE", "CONFIG", "DATA", "STATE"))):
        monkeypatch.delenv(name)
    monkeypatch.setattr(pwd, "getpwuid", lambda uid: {}[uid])
    monkeypatch.chdir(tmp_path)
    outputs.store(path := outputs.store_folder("state") / "kept", "text")
    assert Scratch.holds(path) and path.read_text() == "text"
    assert not any(tmp_path.iterdir())


def test_closed_streams_bring_no_traceback():
    command = f"{sys.executable} -m tui {' '.join(OCCUPANCY)} <&- >&-"
    done = subprocess.run(command, shell=True, cwd=ROOT, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_signal_handlers_are_given_back(run):
    before = signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGHUP)
    assert run(*OCCUPANCY)[0] == 0
    assert (signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGHUP)) == before


def test_a_tool_keeps_its_temporary_files_in_the_scratch_folder():
    scratch = Scratch()
    assert Path(run_tool(["mktemp"], folder=scratch.path).output.strip()).parent == scratch.path


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_roofline_that_is_ended_still_writes_its_output(run, tmp_path, monkeypatch, ending):
    monkeypatch.setattr(stored, "record", lambda *_: os.kill(os.getpid(), ending))
    before = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    out = tmp_path / "roofs.json"
    status, _, _ = run("roofline", "--device", "cpu", "--datasheet", "H100 SXM", "--out", out)
    for number, handler in before.items():
        signal.signal(number, handler)
    assert status == 128 + ending and out.exists()


async def test_files_open_once_the_working_folder_is_gone(tmp_path, monkeypatch):
    source = write(tmp_path / "scale.cu", SCALE)
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    async with running() as user:
        await user.press("down", "up", "enter")  # the file browser
        await user.type("sax*")
        await user.press("escape")
        gone.rmdir()
        await user.press("o", "enter", "escape", "o")
        await user.type(str(source))
        await user.press("enter")
        assert [kernel.name for kernel in user.app.bench.kernels] == ["scale"]


def test_byte_order_marks_and_cr_line_ends_need_no_nvcc(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/size.h").write_bytes(b"// of a row\r#define SIZE 32\r")
    (tmp_path / "inner/row.h").write_bytes(b'\xef\xbb\xbf#pragma once\n#include "size.h"\n')
    text = '// k\r#include "inner/row.h"\r__global__ void k(int *x) {\r x[SIZE] = 1;\r}\r'
    (source := tmp_path / "k.cu").write_bytes(b"\xef\xbb\xbf" + text.encode())
    report = opened(source)
    assert report.build.compiler.startswith("NVRTC")
    (kernel,) = report.kernels
    places = {i.locations[0] for i in next(kernel.code.listings([kernel.symbol])).instructions}
    assert (str(source), 4) in places
    assert {tmp_path / "inner/size.h", tmp_path / "inner/row.h"} <= set(report.stamps)


def test_a_folder_name_that_is_not_utf8_is_blamed(tmp_path):
    source = write(tmp_path / os.fsdecode(b"caf\xe9") / "k.cu", SCALE)
    with pytest.raises(InputError, match="UTF-8"):
        opened(source)


async def test_a_rebuilt_binary_leaves_no_old_cubins(tmp_path, monkeypatch):
    monkeypatch.setattr("tui.state.upkeep._SETTLING_S", 0.3)
    binary = tmp_path / "scale.fatbin"
    run_tool([require("nvcc"), "-fatbin", write(tmp_path / "scale.cu", SCALE), "-o", binary])
    async with running(binary) as user:
        old = user.app.bench.kernels[0].code._path
        await user.press("2", "4", "1", "r")
        for _ in range(600):  # only so that a failure ends
            if old.exists():
                await user.pilot.pause(0.05)
        assert not old.exists() and user.app.bench.kernels[0].code._path.exists()


def test_run_as_a_module_it_imports_nothing_from_the_working_folder(tmp_path):
    write(tmp_path / "argparse.py", "raise SystemExit(7)")
    command = [sys.executable, "-m", "tui", "--version"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [("analyze", "k.s", '.amdgcn_target "gfx90a"\n'), ("trace", "t.csv", made_up.TRACE)],
)
def test_nul_bytes_are_named_as_the_cause(tmp_path, run, command, name, text):
    (path := tmp_path / name).write_bytes(text.encode("utf-16-le"))
    status, _, errors = run(command, path)
    assert status == 2 and "NUL" in errors


def test_a_hangup_that_nohup_ignores_stays_ignored(run, monkeypatch):
    monkeypatch.setattr("tui.cli.occupancy.run", lambda _: signal.raise_signal(signal.SIGHUP) or 0)
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert run(*OCCUPANCY)[0] == 0
    finally:
        signal.signal(signal.SIGHUP, before)
