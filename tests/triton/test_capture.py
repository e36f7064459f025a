"""`gpulens capture`, on scripts whose tensors are only what Triton's launcher asks for."""

import subprocess
import sys
import zipfile

import pytest

from tests.helpers import ROOT, write
from tests.triton.conftest import FILL, HEAD, PYTHON
from tui.engine.toolchain.triton import captures
from tui.engine.toolchain.triton.bundle import MANIFEST, Entry, Manifest

TENSOR = """
class Tensor:
    dtype = tl.float16
    def __init__(self, offset=0):
        self.data_ptr = lambda: 4096 + offset
"""
SCRIPT = """
log = open("log.txt", "w")
print("before", flush=True)
for n in (4096, 8192, 1024):
    fill[lambda meta: (n // meta["BLOCK"],)](Tensor(2), n, BLOCK=512)
print("after", flush=True)
print("loss", file=log, flush=True)
open("result.txt", "w").write("wrong")
"""
LATER = FILL.replace("def fill", "def later") + "later[(1,)](Tensor(), 64, BLOCK=64)\n"


def test_with_no_gpu_launches_are_recorded_and_nothing_is_saved(tmp_path, monkeypatch, capfd):
    from tui.cli.main import main

    monkeypatch.chdir(tmp_path)
    script, result = (
        write(tmp_path / "s.py", HEAD + FILL + TENSOR + SCRIPT + LATER),
        tmp_path / "result.txt",
    )
    write(result, "kept")
    assert main(["capture", "--out", "s.capture", "--", PYTHON, "s.py"]) == 0
    assert (tmp_path / "s.capture").stat().st_mode & 0o077 == 0
    output, errors = capfd.readouterr()
    assert (result.read_text(), (tmp_path / "log.txt").read_text()) == ("kept", "")
    assert "before\n" in errors and "after\n" not in errors and "write result.txt" in errors
    wanted = ("a grid of 16", "n = 8192", "x=*fp16+1", "s.py:7: info: Narrow store", "1 kernel")
    assert [text for text in wanted if text not in output] == []
    assert main(["analyze", "s.capture", "--fail-on", "warning"]) == 2
    assert "Unchecked kernel later" in capfd.readouterr().err
    assert main(["analyze", "s.capture", "--fail-on", "warning", "--kernel", "fill"]) == 2
    assert main(["analyze", "s.capture", "--arch", "sm_80"]) == 0
    assert "sm_80 does not apply" in capfd.readouterr().err
    write(script, "\n" + script.read_text())  # the file now opens with no arguments
    assert main(["analyze", "s.py", "--kernel", "fill"]) == 0
    assert "s.py:8: info: Narrow store" in capfd.readouterr().out


GUARDED = """
import ctypes, os, pathlib, subprocess, sys
from tui.guest.unsaved import Guard
pathlib.Path("own").mkdir()
Guard(pathlib.Path("own").resolve()).skip_launch()
{}
pathlib.Path("own/went on").touch()
"""


@pytest.mark.parametrize(
    "deed",
    [
        "os.replace('other', 'kept')",
        "os.remove('kept')",
        "subprocess.run(['truncate', '-s', '0', 'kept'])",
        "os.open('kept', os.O_WRONLY | os.O_TRUNC)",
    ],
)
def test_each_way_to_change_a_file_ends_the_script(tmp_path, deed):
    for name in ("kept", "other"):
        write(tmp_path / name, name)
    program = f"import sys; sys.path.append({str(ROOT)!r})\n{GUARDED.format(deed)}"
    subprocess.run([sys.executable, "-S", "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "kept").read_text() == "kept"
    assert sorted(path.name for path in (tmp_path / "own").iterdir()) == ["skipped", "stopped"]


@pytest.mark.exhaustive
def test_with_a_gpu_the_script_runs_to_its_end(tmp_path, python):
    """The script brings a driver of its own, as the stand-in GPU runs no cubin of Triton's."""
    driver = f"""
from tui.engine.toolchain.triton.pythons import described_gpu
from tui.guest.absent_gpu import Driver, Gpu
launched = []
gpu = Gpu(**described_gpu("sm_80"))
triton.runtime.driver.set_active(Driver(gpu, lambda *given: launched.append(given)))
fill[(2,)](Tensor(), 1000, BLOCK=512)
open({str(tmp_path / "count")!r}, "w").write(str(len(launched)))
"""
    script = write(tmp_path / "s.py", HEAD + FILL + TENSOR + driver)
    done = python("-m", "tui", "capture", "--", sys.executable, script, PYTHONPATH=str(ROOT))
    assert done.returncode == 0 and "fill: sm_80" in done.stdout, done.stderr
    assert (tmp_path / "count").read_text() == "1"


def test_a_command_that_launches_nothing_is_refused(run):
    status, _, errors = run("capture", "--", sys.executable, "-c", "pass")
    assert status == 2 and "launched no Triton kernel" in errors


@pytest.mark.parametrize(
    ("manifest", "said"),
    [
        ('{"version": 2}', "newer gpulens"),
        ('{"version": 1, "entries": [{}]}', "damaged"),
        (
            '{"version": 1, "entries": '
            '[{"function": "k", "file": "", "values": {}, "constexprs": []}]}',
            "damaged",
        ),
    ],
)
def test_a_bad_capture_is_refused(tmp_path, run, manifest, said):
    with zipfile.ZipFile(path := tmp_path / "a.capture", "w") as archive:
        archive.writestr(MANIFEST, manifest)
    status, _, errors = run("analyze", path)
    assert status == 2 and said in errors


def test_a_capture_of_version_1_opens_whole(as_json, no_python):
    no_python()
    (kernel,) = as_json("analyze", ROOT / "tests" / "stored" / "launches-1.capture")["kernels"]
    assert kernel["name"] == "fill<BLOCK=512, num_warps=4, num_stages=3>"
    assert kernel["triton"]["arguments"] == {"x": "*fp16+1", "n": "8192"}
    assert kernel["shapes"][0]["grid"] == [16, 1, 1]
    assert [(found["rule"], found["line"]) for found in kernel["findings"]] == [
        ("narrow-access", 7)
    ]


def test_a_capture_that_ended_early_keeps_the_launches_of_a_whole_one(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def kept_after(*launches, is_cut_short=False):
        entries = [Entry("fill", str(tmp_path / "k.py"), values, []) for values in launches]
        captures.remember(Manifest(entries=entries, is_cut_short=is_cut_short))
        return [entry.values for entry in captures.remembered(tmp_path / "k.py")]

    assert kept_after({"S": 1}, {"S": 32}) == [{"S": 1}, {"S": 32}]
    assert kept_after({"S": 1}, is_cut_short=True) == [{"S": 32}, {"S": 1}]
    assert kept_after({"S": 2}) == [{"S": 2}]
    assert kept_after({"STEP": 2}, is_cut_short=True) == [{"STEP": 2}]
