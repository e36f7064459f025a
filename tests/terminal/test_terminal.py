"""The app as a process in a pseudo-terminal."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.helpers import ROOT, SCALE, in_ci, write

LEFT_SOUND = (b"\x1b[?1049l", b"\x1b[?25h", b"\x1b[?1000l", b"\x1b[?2004l", b"\x1b[?7h")


class Session:
    def __init__(self, child, ours):
        self.child, self.ours, self.seen = child, ours, b""

    def read(self, wait_s):
        with suppress(OSError):
            if select.select([self.ours], [], [], wait_s)[0]:
                self.seen += (data := os.read(self.ours, 1 << 20))
                return data
        return b""

    def until(self, condition):
        deadline = time.monotonic() + 60  # only so that a failure ends
        while not condition():
            assert time.monotonic() < deadline, self.seen[-1500:]
            self.read(0.05)

    def sees(self, text, after=b""):
        start = len(self.seen) if after else 0
        os.write(self.ours, after)
        self.until(lambda: text.encode() in self.seen[start:])

    def end(self, keys=b""):
        os.write(self.ours, keys)
        self.until(lambda: self.child.poll() is not None)
        while self.read(0):
            pass
        return self.child.returncode


@contextmanager
def session(*words, is_controlling=True, **variables):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    unset = ("COLUMNS", "LINES", "COLORTERM", "NO_COLOR")
    environment = {k: v for k, v in os.environ.items() if k not in unset}
    child = subprocess.Popen(
        ["setsid", *["--ctty"] * is_controlling, sys.executable, "-m", "tui", *words],
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        env=environment | {"TERM": "xterm-256color"} | variables,
        cwd=ROOT,
    )
    os.close(theirs)
    try:
        yield Session(child, ours)
    finally:
        child.kill()
        child.wait()
        with suppress(OSError):
            os.close(ours)


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "名前.cu", f"// é\n{SCALE}")


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def colours_in(data):
    codes = re.findall(rb"\x1b\[([\d;]*)m", data)
    return {int(each or 0) for code in codes for each in code.split(b";")} & {
        *range(30, 39),
        *range(40, 49),
        *range(90, 108),
    }


@pytest.mark.parametrize("without_kitty", ["", "1"])
@pytest.mark.exhaustive
def test_keys_as_a_slow_link_and_an_old_terminal_send_them(source, without_kitty):
    with session(source, TEXTUAL_DISABLE_KITTY_KEY=without_kitty) as user:
        user.sees("read-only")
        user.sees("Keys", after=b"\xe9\xff?")  # Latin-1
        user.sees("SASS", after=b"\x1b2")  # Escape with a key close behind
        user.sees("escape cancels", after=b"/")
        user.sees("Keys", after=b"\x03?")  # Ctrl+C leaves the field
        assert user.end(b"\x03\x03") == 0
        assert [each for each in LEFT_SOUND if each not in user.seen[-600:]] == []
        assert termios.tcgetattr(user.ours)[3] & termios.ICANON


def test_an_idle_app_sends_nothing_even_in_a_field(source):
    with session(source) as user:
        user.sees("read-only")
        user.sees("Browse", after=b"o")
        user.until(lambda: not user.read(1.2))  # a cursor would blink twice in that time


def test_the_c_locale_gets_ascii_and_a_plain_xterm_16_colours(source):
    with session(source, LC_ALL="C", TERM="xterm") as user:
        user.sees("read-only")
        user.sees("// ?", after=b"2g")
        user.sees("Block size", after=b"4")
        user.end(b"q")
    assert user.seen.isascii()
    assert {32, 36} <= colours_in(user.seen) <= {*range(30, 38), *range(90, 98)}


@pytest.mark.parametrize(("value", "has_colour"), [("1", False), ("", True)])
def test_no_color(value, has_colour):
    with session("--theme", "light", NO_COLOR=value) as user:
        user.sees("Browse")
    assert bool(colours_in(user.seen)) == has_colour


@pytest.mark.parametrize(
    "ending", in_ci("q", "hang up", of=["q", "terminate", "hang up", "hang up unsignalled"])
)
def test_ending_leaves_no_child_and_no_scratch_file(source, tmp_path, ending):
    noted, scratch = tmp_path / "pid", tmp_path / "scratch"
    stuck = write(tmp_path / "nvdisasm", f"#!/bin/sh\necho $$ >{noted}\nexec sleep 600\n")
    stuck.chmod(0o755)
    scratch.mkdir()
    variables = {"GPULENS_NVDISASM": str(stuck), "TMPDIR": str(scratch)}
    with session(source, is_controlling=ending != "hang up unsignalled", **variables) as user:
        user.until(lambda: noted.exists() and noted.read_text())
        if ending.startswith("hang up"):
            os.close(user.ours)
            user.child.wait(60)
        else:
            if ending == "terminate":
                user.child.send_signal(signal.SIGTERM)
            user.end(b"q" * (ending == "q"))
            assert [each for each in LEFT_SOUND if each not in user.seen[-600:]] == []
    assert not is_running(int(noted.read_text()))
    assert not any(scratch.iterdir())


def test_quitting_does_not_wait_for_work_that_cannot_be_stopped(source, tmp_path):
    endless = f"""
import time, tui.engine.analysis.kernels as kernels
def analyse(*arguments):
    open({str(tmp_path / "began")!r}, "w")
    time.sleep(600)
kernels.analyse = analyse
"""
    write(tmp_path / "sitecustomize.py", endless)
    with session(source, PYTHONPATH=f"{ROOT}:{tmp_path}") as user:
        user.until((tmp_path / "began").exists)
        assert user.end(b"q") == 0


def test_the_editor_gets_the_terminal_and_gives_it_back(source, tmp_path):
    editor = write(tmp_path / "edit", '#!/bin/sh\necho "at $1"; read word; echo "got $word"\n')
    editor.chmod(0o755)
    with session(source, VISUAL=str(editor)) as user:
        user.sees("read-only")
        user.sees("at +", after=b"e")
        user.sees("got q", after=b"q\r")
        user.until(lambda: b"Kernels" in user.seen.partition(b"got q")[2])
        user.sees("SASS", after=b"2")


def test_it_works_with_a_home_that_cannot_be_written(source):
    folders = {f"XDG_{each}_HOME": "" for each in ("STATE", "DATA", "CACHE", "CONFIG")}
    with session(source, HOME="/proc/none", **folders) as user:
        user.sees("read-only")
        user.sees("Commands", after=b"\x10")
        user.sees("not saved", after=b"ascii symbols\r")
        user.sees("datasheet", after=b"5")
        assert user.end(b"q") == 0


def test_a_worker_at_work_ends_with_a_parent_that_is_killed(tmp_path):
    script = """
import os, time
from functools import partial
from tui.engine.base.worker import worker
with worker("a sleeper", partial(float, 600)) as child:
    answer = child.begin(time.sleep)
    print(open(f"/proc/self/task/{os.getpid()}/children").read(), flush=True)
    answer()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        parent.kill()
    deadline = time.monotonic() + 60
    while is_running(pid):
        assert time.monotonic() < deadline
        time.sleep(0.02)
