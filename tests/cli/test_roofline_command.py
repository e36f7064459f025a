"""Measuring this machine's CPU from the command line, alone and under mpirun."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.helpers import made_up_nodes, write
from tui.engine.devices.cpu.topology import Host, allowed_cpus
from tui.engine.devices.ranks import Rank, own_rank
from tui.engine.roofline import cluster, stored
from tui.engine.roofline.cpu_plan import usable_cpus
from tui.engine.roofline.result_files import open_rooflines

CPUS = usable_cpus(Host())
GPULENS = [sys.executable, "-m", "tui", "roofline"]
pytestmark = pytest.mark.usefixtures("brisk")


def measured(run, *words):
    status, output, errors = run("roofline", "--device", "cpu", *words, "--format", "json")
    assert status == 0, errors
    return json.loads(output)


def test_quick_gives_the_peaks_and_every_level_and_is_saved(run):
    ceilings = measured(run, "--quick")["ceilings"]
    assert [each["name"] for each in ceilings] == [
        "fp32",
        "fp64",
        *(Host().caches(CPUS) or ["L1"]),
        "DRAM",
    ]
    for each in ceilings:
        assert (each["device"], each["threads"], each["source"]) == ("cpu", len(CPUS), "measured")
        assert (each["pattern"], each["unit"]) == {
            "compute": (None, "GFLOP/s"),
            "memory": ("read", "GB/s"),
        }[each["kind"]]
        assert each["spread"] >= 0
    [kept] = stored.kept_paths()
    assert json.loads(run("roofline", kept, "--format", "json")[1])["ceilings"] == ceilings


def test_numpy_is_labelled_wherever_it_shows(run, tmp_path):
    words = (
        "--quick",
        "--threads",
        "1",
        "--loop",
        "NumPy",
        "--memory",
        "4M",
        "--out",
        tmp_path / "a.svg",
    )
    assert {each["loop"] for each in measured(run, *words)["ceilings"]} == {"numpy"}
    assert "NumPy" in run("roofline", stored.kept_paths()[0])[1]
    run("roofline", stored.kept_paths()[0], "--out", tmp_path / "a.ert.json")
    assert "NumPy" in run("roofline", tmp_path / "a.ert.json")[1]
    assert "NumPy" in (tmp_path / "a.svg").read_text()


@pytest.mark.skipif(len(CPUS) < 2, reason="two teams need two CPUs")
@pytest.mark.exhaustive
def test_the_mixer_sweeps_two_teams_beside_the_model(run):
    mixer = measured(
        run, "--offload", "sweep", "--memory", "2M", "--ops", "32", "--precision", "fp64"
    )["mixer"]
    assert {each["offload"] for each in mixer["splits"]} >= {part / 8 for part in range(9)}
    assert "DRAM" not in run("roofline", stored.kept_paths()[0])[1]
    first = mixer["processors"][0]
    assert first["intensity"] == 2
    assert mixer["splits"][0]["model"]["gflops"] == min(first["peak"], first["link"] * 2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--threads", "9999"], "9999"),
        (["--threads", "0"], "--threads '0'"),
        (["--memory", "512"], "--memory '512'"),
        (["--memory", "900T"], "900 TiB"),
        (["--ops", "2048", "--device", "cpu"], "1024"),
        (["--offload", "1.5"], "--offload"),
        (["--offload", "0.5", "--device", "cpu", "--threads", "1"], "needs two threads"),
        (["--device", "tpu"], "tpu"),
        (["--block-threads", "100"], "32"),
        (["--out", "a.xlsx"], "a.xlsx"),
        (["--datasheet", "Z80"], "H100 SXM"),
        (["--datasheet", "T4", "--point", "1G,1e9,1"], "1.5 ms"),
        (["--datasheet", "T4", "--point", "1G,1e9,1s,fp32,L2"], "L2"),
        (["--processor", "40,6,8,0.5", "--bandwidth", "10"], "0.5"),
        (["--datasheet", "P100"], "P100"),
        (["--caches", "L1=0"], "L1=0"),
        (["missing.gables"], "missing.gables"),
    ],
)
def test_bad_requests_say_why(run, words, message):
    status, _, errors = run("roofline", *words)
    assert status == 2
    assert message in errors
    assert not stored.kept_paths()


def test_the_affinity_mask_is_respected():
    command = ["taskset", "-c", str(CPUS[-1]), *GPULENS, "--threads", "2", "--device", "cpu"]
    assert "1 CPU" in subprocess.run(command, capture_output=True, text=True).stderr


def test_an_interrupt_keeps_and_prints_what_was_measured(run, monkeypatch):
    def interrupt(text):
        if "(L1)" in text:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("tui.cli.roofline.progress", interrupt)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` has it ignored
    status, output, _ = run("roofline", "--device", "cpu")
    assert status == 130
    assert "fp64" in output
    [result] = json.loads(run("roofline", stored.kept_paths()[0], "--format", "json")[1])["results"]
    assert (result["complete"], len(result["notes"]) > 0) == (False, True)


def test_a_read_only_home_costs_only_the_saving(run, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(write(tmp_path / "file", "")))
    status, output, errors = run("roofline", "--device", "cpu", "--quick", "--memory", "1M")
    assert (status, "fp32" in output, "could not be saved" in errors) == (0, True, True)


@pytest.mark.exhaustive
def test_each_rank_of_mpirun_writes_its_own_result(run, standin, tmp_path):
    if not shutil.which("mpirun"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("mpirun is missing")
    launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"]
    words = ["--quick", "--memory", "1M", "--block-threads", "32", "--out", tmp_path / "nodes"]
    brief = """from tui.engine.roofline import cpu_plan, gpu_plan
cpu_plan._QUICK_S = gpu_plan._QUICK_S = 0
import runpy; runpy.run_module("tui", run_name="__main__")"""
    command = [*launch, sys.executable, "-c", brief, "roofline", *words]
    environment = {**os.environ, **standin, "STANDIN_SLOWER": "1000"}
    subprocess.run(command, env=environment, check=True, capture_output=True)
    document = json.loads(run("roofline", tmp_path / "nodes", "--format", "json")[1])
    assert {(each["rank"], each["device"]) for each in document["ceilings"]} == {
        (0, "cpu"), (0, "cuda:0"), (1, "cpu"), (1, "cuda:1"),
    }  # fmt: skip
    if len(allowed_cpus()) == os.cpu_count():
        assert (
            max(e["threads"] for e in document["ceilings"] if e["device"] == "cpu")
            == (len(CPUS) + 1) // 2
        )
    assert all(len(each["values"]) == 2 for each in document["nodes"])


def test_slurms_variables_give_the_rank(monkeypatch):
    step = {"PROCID": 7, "LOCALID": 0, "NODEID": 3, "STEP_TASKS_PER_NODE": "2(x3),1"}
    for name, value in step.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert own_rank() is None  # a batch script, outside any step
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "8")
    assert own_rank() == Rank(7, 8, 0, 1)
    monkeypatch.setenv("SLURM_NODEID", "2")
    assert own_rank().count_on_node == 2


def test_a_shell_from_srun_is_no_rank(monkeypatch):
    step = {"PROCID": 0, "LOCALID": 0, "STEP_NUM_TASKS": 4, "STEP_TASKS_PER_NODE": 4}
    for name, value in {**step, "PTY_PORT": 40405, "TASK_PID": os.getppid()}.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    monkeypatch.setattr(os, "ctermid", lambda: "/nonexistent")  # a step started from that shell
    assert own_rank() == Rank(0, 4, 0, 4)
    monkeypatch.setattr(os, "ctermid", lambda: os.devnull)
    assert own_rank() is None
    monkeypatch.setenv("SLURM_TASK_PID", str(os.getpid()))  # srun -n 4 --pty gpulens
    assert own_rank() == Rank(0, 4, 0, 4)


def test_a_folder_of_nodes_shows_the_spread_and_the_slow(run, tmp_path):
    output = run("roofline", made_up_nodes(tmp_path))[1]
    assert "DRAM read 4 2,100 3,000 3,010 GB/s 30.3%" in " ".join(output.split())
    assert "70%" in output
    nodes = json.loads(run("roofline", tmp_path, "--format", "json")[1])["nodes"]
    assert {node["name"]: node["slow"] for node in nodes if node["slow"]} == {
        "DRAM read": ["node2 rank 2 cuda:0"]
    }
    assert cluster.missing_ranks(open_rooflines([tmp_path]).results) == [4]
