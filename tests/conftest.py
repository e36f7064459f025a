import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.helpers import ROOT
from tests.standin import environment as standin_environment
from tui.cli.main import main

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


os.environ["LC_ALL"] = "C.UTF-8"  # or text would be ASCII in some locales
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or NumPy's idle threads spin in every child


@pytest.fixture(autouse=True)
def brisk_keys(monkeypatch):
    """Pilot sleeps 40 ms at each key. The app takes keys in order, and `User` settles after."""
    monkeypatch.setattr("textual.app.wait_for_idle", asyncio.sleep)


@pytest.fixture
def tmp_path(tmp_path):
    """The same path for every test, so that a source that many of them write is built once."""
    place = tmp_path.rename(tmp_path.with_name("here"))
    yield place
    if place.exists():
        place.rename(tmp_path)


@pytest.fixture(scope="session")
def data():
    """The outside test data, which lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"{folder} is missing")
    return folder


@pytest.fixture
def defaults(data, tmp_path, monkeypatch):
    """A writable copy of the cases that a default once got wrong, as the current folder."""
    copy = shutil.copytree(data / "defaults", tmp_path / "defaults", copy_function=shutil.copyfile)
    for folder in (copy, *filter(Path.is_dir, copy.rglob("*"))):
        folder.chmod(0o755)
    monkeypatch.chdir(copy)
    return copy


@pytest.fixture(autouse=True)
def own_user_folders(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
    # Shared, as it holds only what is named by its content, such as builds and listings.
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    monkeypatch.setenv("XDG_CACHE_HOME", str(base / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))


@pytest.fixture
def profilers(data, tmp_path_factory, monkeypatch):
    """Puts the stand-in ncu and nsys in place. Returns a function that lists their calls."""
    folder = tmp_path_factory.mktemp("profilers")
    for name in ("ncu", "nsys"):
        script = Path(__file__).parent / "standin" / "profilers.py"
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "{script}" {name} "$@"\n')
        (folder / name).chmod(0o755)
        monkeypatch.setenv(f"GPULENS_{name.upper()}", str(folder / name))
    monkeypatch.setenv("STANDIN_EXPORTS", str(data / "ncu" / "rtx3090_gemm_naive"))
    monkeypatch.setenv("STANDIN_CALLS", str(calls := folder / "calls"))
    calls.touch()
    return lambda: [json.loads(line) for line in calls.read_text().splitlines()]


@pytest.fixture
def as_json(run):
    def call(*words, status=0):
        outcome = run(*words, "--format", "json")
        assert outcome[0] == status, outcome[2]
        return json.loads(outcome[1])

    return call


@pytest.fixture
def brisk(monkeypatch):
    """Measurements end as soon as each roof has a figure."""
    monkeypatch.setattr("tui.engine.roofline.cpu_plan._QUICK_S", 0)


@pytest.fixture(scope="session")
def standin(tmp_path_factory):
    """The environment in which a new process finds two emulated GPUs."""
    return standin_environment(tmp_path_factory.mktemp("standin"))


@pytest.fixture
def python(standin):
    """Runs Python where it finds the stand-in GPUs."""

    def call(*words, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, **variables):
        environment = {**os.environ, **standin, **variables}
        command = [sys.executable, *map(str, words)]
        return subprocess.run(
            command,
            env=environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            cwd=ROOT,
        )

    return call


@pytest.fixture
def run(capsys):
    def call(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return call
