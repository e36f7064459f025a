"""What the user stored is kept: across releases, faults and other copies of the app."""

import json
import os
import resource
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, write
from tui.demo import Demo
from tui.engine.base.outputs import Outputs
from tui.engine.project.options import Options
from tui.engine.project.settings_file import find_project
from tui.engine.workspace import recent
from tui.engine.workspace.settings import Settings, read_settings, settings_file

STORED = ROOT / "tests/stored"


def test_settings_of_version_1_open_whole():
    write(settings_file(), (STORED / "settings-1.toml").read_text())
    assert read_settings() == Settings("light", ascii=True, mouse=False)


def test_a_project_of_version_1_opens_whole(tmp_path):
    write(tmp_path / "gpulens.toml", (STORED / "gpulens-1.toml").read_text())
    project = find_project(tmp_path)
    flags = ("-Iinclude", "-DTILE=32", "-DFAST=1", "-std=c++20", "--use_fast_math")
    assert project.options == Options("sm_80", flags, ("gemm<32>",), (32, 8, 1))
    assert project.ignored_rules == {"missing-restrict"}


def test_recent_files_of_version_1_are_kept_though_some_are_away():
    write(recent._file(), (STORED / "recent-1.json").read_text())
    recent.remember([Path("/tmp"), *(demo := Demo()).paths])
    assert demo.paths[0].exists()
    assert recent.recent_paths() == [Path("/tmp"), Path("/usr"), Path("/etc")]
    assert "/not/mounted/now" in json.loads(recent._file().read_text())["paths"]


def test_a_later_releases_recent_files_are_left_alone():
    write(recent._file(), later := '{"version": 2, "paths": []}')
    recent.remember([Path("/tmp")])
    assert recent._file().read_text() == later


def test_copies_that_save_at_once_lose_nothing():
    script = """
import sys
from pathlib import Path
from tui.engine.workspace.recent import remember
print(flush=True), sys.stdin.read()
for number in range(10):
    remember([Path(f"/{sys.argv[1]}/{number}")])
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    copies = [subprocess.Popen([sys.executable, "-c", script, name], **pipes) for name in "abc"]
    for step in (lambda e: e.stdout.readline(), lambda e: e.stdin.close(), lambda e: e.wait()):
        for copy in copies:
            step(copy)
    assert len(json.loads(recent._file().read_text())["paths"]) == 30


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_save_that_fails_half_way_keeps_the_old_file(tmp_path, is_killed):
    path = write(tmp_path / "kernel.cu", "old")
    script = f"""
import pathlib, signal
from tui.engine.base.outputs import Outputs
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if is_killed else "SIG_IGN"})
Outputs([]).write(pathlib.Path("{path}"), "new" * 10_000)
"""

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    command = [sys.executable, "-B", "-c", script]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True)
    assert (done.returncode, path.read_text()) == (-signal.SIGXFSZ if is_killed else 1, "old")


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reading = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    Outputs([]).write(pipe, "text")
    assert (os.read(reading, 9), stat.S_ISFIFO(pipe.stat().st_mode)) == (b"text", True)
