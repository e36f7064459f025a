import os
import signal
import time

import pytest

from tui.engine.base import forks
from tui.engine.base.errors import InputError
from tui.engine.base.forks import in_forks
from tui.engine.base.jobs import run_tool


@pytest.fixture(autouse=True)
def two_processors(monkeypatch):
    monkeypatch.setattr(forks, "processors", lambda: 2)


def test_results_come_in_order_from_other_processes():
    results = list(in_forks(lambda number: (number, os.getpid(), bytes(1 << 20)), range(5)))
    assert [number for number, _, _ in results] == [0, 1, 2, 3, 4]
    assert len({process for _, process, _ in results} - {os.getpid()}) == 5


def test_an_error_is_raised_here_and_a_killed_process_loses_nothing():
    parent = os.getpid()

    def work(name):
        if name == "killed" and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        if name == "bad":
            raise InputError(name)
        return name

    results = in_forks(work, ["killed", "bad"])
    assert next(results) == "killed"
    with pytest.raises(InputError):
        next(results)


def test_leaving_early_ends_the_tools_of_the_other_processes(tmp_path):
    lock, started = tmp_path / "lock", tmp_path / "started"

    def work(is_slow):
        if is_slow:
            run_tool(["flock", lock, "sh", "-c", f"touch {started}; sleep 100"])
        while not started.exists():
            time.sleep(0.01)

    results = in_forks(work, [False, True])
    next(results)
    assert run_tool(["flock", "--nonblock", lock, "true"]).status == 1
    results.close()
    assert run_tool(["flock", "--timeout", "20", lock, "true"]).status == 0
