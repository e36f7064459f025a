"""`python -m benchmarks.gpu_check [REPORT] [--parts NAME ...]`: everything that needs a GPU.

It uses the first visible GPU and no network. Each part is a process with a time limit, and this
one imports only the standard library, so that no crash, hang or missing package costs the others.
The exit status is 1 if a bar is missed.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path

from benchmarks.gpu import bundle

# In the order of their worth, each with its module and its limit in seconds. A hang comes last.
PARTS = {
    "machine": ("roofs", 60),
    "samples": ("launches", 120),
    "roofline": ("roofs", 120),
    "model": ("times", 100),
    "profile": ("records", 150),
    "trace": ("records", 70),
    "baselines": ("roofs", 60),
    "green_context": ("launches", 50),
    "cooperative": ("launches", 50),
    "shared_memory": ("launches", 50),
    "compiled": ("launches", 50),
    "short_kernel": ("times", 50),
    "python": ("launches", 50),
    "tune": ("launches", 50),
    "features": ("launches", 90),
    "sanitizer": ("records", 60),
    "mixer": ("roofs", 50),
    "faults": ("launches", 50),
}
_FOR_THE_DEMO = ("roofline", "profile", "trace")
_WHOLE_S = 540  # which leaves a minute of ten to start, stop and pack
NO_GPU = 3  # the exit status of a part after which no other can run


def _run(name: str, folder: Path, variables: dict[str, str], limit_s: float) -> tuple[str, int]:
    """Run a part, and return its verdicts and its exit status."""
    said, errors = folder / "said.txt", folder / "raw" / f"{name}.errors.txt"
    command = [sys.executable, "-u", "-m", "benchmarks.gpu.part", PARTS[name][0], name, str(folder)]
    with said.open("wb") as output, errors.open("wb") as log:
        part = subprocess.Popen(
            command,
            cwd=bundle.ROOT,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=log,
            start_new_session=True,
        )
        try:
            status: int | None = part.wait(limit_s)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            _stop(part)
    verdicts = said.read_text(errors="replace")
    if status is None:
        verdicts += f"MISSED {name}: stopped after {limit_s:.0f} s\n"
    elif status not in (0, NO_GPU):
        last = errors.read_text(errors="replace").strip().rpartition("\n")[2]
        verdicts += f"MISSED {name}: it ended with status {status}. {last}\n"
    if not errors.stat().st_size:
        errors.unlink()
    return verdicts, status or 0


def _stop(part: "subprocess.Popen[bytes]") -> None:
    """Ask first, so that gpulens ends its own children."""
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(part.pid, ending)
            part.wait(3)


def _pack(folder: Path, report: Path) -> None:
    if any(folder.iterdir()):
        archive = report.with_name(f"{report.stem}-{folder.name}")
        shutil.make_archive(str(archive), "gztar", folder.parent, folder.name)


def check(report: Path, names: list[str], folder: Path) -> str:
    deadline, text = time.monotonic() + _WHOLE_S, ""
    for kept in ("raw", "demo"):
        (folder / kept).mkdir()
    variables = {**os.environ, **bundle.unpacked(folder / "packages")}
    variables["XDG_DATA_HOME"] = str(folder / "data")  # where the model finds this run's roofline
    for name in names:
        began, status = time.monotonic(), 0
        if deadline - began < 5:
            verdicts = f"MISSED {name}: no time was left. Run it with --parts.\n"
        else:
            verdicts, status = _run(name, folder, variables, min(PARTS[name][1], deadline - began))
        print(section := f"# {name}, {time.monotonic() - began:.0f} s\n{verdicts}", flush=True)
        report.write_text(text := f"{text}{section}\n")  # a run that is cut short leaves these
        _pack(folder / "raw", report)
        if name in _FOR_THE_DEMO:
            _pack(folder / "demo", report)
        if status == NO_GPU:
            break
    return text


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("report", nargs="?", type=Path, default=Path("gpu-check.txt"))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=[*PARTS], metavar="NAME")
    arguments = parser.parse_args()
    (report := arguments.report.absolute()).parent.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        lines = check(report, arguments.parts, Path(scratch)).splitlines()
    met, missed = (sum(line.startswith(word) for line in lines) for word in ("met", "MISSED"))
    print(f"{met} met, {missed} missed. The report is {report}, with its archives beside it.")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
