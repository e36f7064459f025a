"""Every reader, on mangled files and on files past its limits."""

import gzip
import json
import os
import random
import re
import resource
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT, SAXPY_SOURCE, STORED_ROOFLINES, in_ci, spec_file, write
from tests.made_up import trace
from tui.engine.analysis import kernels
from tui.engine.rules.subject import Rule

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 20))
ODD = (
    *("", "0", "-1", "1e999", "nan", "9" * 400, "0.5", "1,5", "null", "[]", "{}", "true", '""'),
    *(
        '"',
        ",",
        ";",
        "\n",
        "\0",
        "\x1b[2J",
        "[bold]",
        "é",
        "²",
        "0x",
        "(1, 1)",
        "ID",
        "Kernel Name",
    ),
)
OUTSIDE = {
    "ncu/gtx1660ti_math.raw.csv": "counters",
    "ncu/gtx1660ti_math.details.csv": "counters",
    "ncu/gtx1660ti_math.source_sass.csv": "analyze",
    "mt4g/v0.1.0_volta.csv": "topology",
    "mt4g/NVIDIA_T1000.json": "topology",
    "gpuscout/published/nvidia_output.json": "analyze",
}
OWN = {
    "trace.csv": (trace(("k(int)", 32, 900), ("j", 16, 50)), ["counters"]),
    "batch.csv": ("cc,threads,regs,smem\n9.0,256,32,1024\n", ["occupancy", "--batch"]),
    "roofs.json": (STORED_ROOFLINES.read_text(), ["roofline"]),
}


def mangled(text, chance):
    words = re.findall(r"[\w.+-]+|\W", text)
    for _ in range(chance.randint(1, 3)):
        # Headers are near the start, and matter most.
        at = int(len(words) * chance.random() ** chance.choice([1, 3]))
        other = chance.choice(ODD) if chance.random() < 0.7 else chance.choice(words)
        words[at : at + chance.choice([0, 1, 1, 1, 30])] = [other]
    return "".join(words[: chance.choice([None] * 9 + [chance.randrange(len(words))])])


def failed_rules(run, command):
    """A rule that raises is only listed as unchecked, so the exit status does not show it."""
    if command[0] != "analyze":
        return []
    report = json.loads(run(*command, "--format", "json")[1])
    return [gap for gap in report["unchecked"] if gap["kind"] == "rule"]


def try_mangled(run, path, command):
    text = path.read_text()
    assert run(*command)[0] == 0
    assert failed_rules(run, command) == []
    for seed in range(ROUNDS):
        path.write_text(mangled(text, random.Random(seed)))
        status, output, errors = run(*command, "--format", ["json", "text"][seed % 2])
        assert status in (0, 2) and "\x1b" not in output + errors, seed
        assert (output if status == 0 else errors).strip(), seed
        assert status == 2 or failed_rules(run, command) == [], seed


@pytest.mark.parametrize("name", OUTSIDE)
def test_a_mangled_result_opens_or_says_why(run, data, tmp_path, name):
    path = write(tmp_path / name, (data / name).read_text())
    try_mangled(run, path, [OUTSIDE[name], path])


def test_a_rule_that_raises_fails_these_tests(run, data, tmp_path, monkeypatch):
    monkeypatch.setattr(kernels, "rules_for", lambda _: [Rule("raises", lambda subject: 1 / 0)])
    name = "gpuscout/published/nvidia_output.json"
    with pytest.raises(AssertionError, match="raises"):
        test_a_mangled_result_opens_or_says_why(run, data, tmp_path, name)


@pytest.mark.parametrize("name", OWN)
def test_a_mangled_table_opens_or_says_why(run, tmp_path, name):
    text, command = OWN[name]
    try_mangled(run, write(tmp_path / name, text), [*command, tmp_path / name])


@pytest.mark.parametrize("name", ["sysinfo.csv", "pmc_perf.csv", "roofline.csv"])
@pytest.mark.exhaustive
def test_a_mangled_workload_opens_or_says_why(run, data, tmp_path, name):
    folder = shutil.copytree(
        data / "amd" / "mi200_partial_blocks", tmp_path / "w", copy_function=shutil.copyfile
    )
    shutil.copyfile(data / "amd" / "mi200_vcopy" / "roofline.csv", folder / "roofline.csv")
    try_mangled(run, folder / name, ["counters", folder, "--panel", "*o*"])


def sparse(path, start, size):
    with path.open("wb") as file:
        file.write(start.encode().ljust(1 << 17, b"\n"))
        file.truncate(size)


def bomb(path, start):
    path.write_bytes(gzip.compress(start.encode()) + gzip.compress(b"\n" * (1 << 24)) * 400)


RAW = '"ID","Kernel Name","gpu__time_duration.sum"\n'
PAST_LIMITS = {
    "big.csv": (lambda path: sparse(path, RAW, 5 << 30), "over 4 GiB"),
    "line.csv": (lambda path: sparse(path, RAW, 3 << 30), "line is over 4 MiB"),
    "bomb.csv.gz": (lambda path: bomb(path, RAW), "500 times its size"),
    "bomb.json.gz": (lambda path: bomb(path, '{"binary_files":'), "500 times its size"),
    "big.json": (lambda path: sparse(path, '{"binary_files":', 2 << 30), "over 1 GiB"),
    "deep.json": (lambda path: write(path, '{"binary_files":' + "[" * 10**6), "nested too deeply"),
    "big.cu": (lambda path: sparse(path, SAXPY_SOURCE, 1 << 30), "over 64 MiB"),
    "big.ptx": (lambda path: sparse(path, ".version 8.0\n", 1 << 30), "over 256 MiB"),
    "saxpy.toml": (lambda path: spec_file(path.parent, block="[" * 99 + "]" * 99), "32 deep"),
    "pipe.csv": (os.mkfifo, "not a regular file"),
}


@pytest.mark.parametrize(
    "name", in_ci("big.csv", "bomb.json.gz", "deep.json", "big.cu", "pipe.csv", of=PAST_LIMITS)
)
def test_past_a_limit_it_refuses_with_little_memory_and_time(tmp_path, name):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    make, message = PAST_LIMITS[name]
    make(tmp_path / name)
    done = subprocess.run(
        [sys.executable, "-m", "tui", "analyze", tmp_path / name],
        capture_output=True,
        text=True,
        cwd=ROOT,
        preexec_fn=cap,
    )
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
