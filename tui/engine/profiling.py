"""Running a program under the user's ncu or, where that cannot be, their nsys."""

import os
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tui.engine.errors import InputError
from tui.engine.files import write_atomically
from tui.engine.jobs import progress, run_tool
from tui.engine.toolchain import tools

# Sections, and not metrics: ncu refuses a whole run for one metric that the GPU lacks.
SETS = {
    "quick": [
        f"--section={each}"
        for each in (
            "SpeedOfLight",
            "LaunchStats",
            "Occupancy",
            "WarpStateStats",
            "SourceCounters",
            "MemoryWorkloadAnalysis",
        )
    ],
    "full": ["--set=full"],
}
_DENIED = "ERR_NVGPUCTRPERM"
_HOW_TO_ALLOW = """This user may not read the GPU's counters. Any one of these allows it:
  run as root, or with CAP_SYS_ADMIN (CAP_PERFMON will do from driver 565)
  in a container, start it with --cap-add=SYS_ADMIN
  have an administrator put `options nvidia NVreg_RestrictProfilingToAdminUsers=0`
    in /etc/modprobe.d, and reload the driver"""
_NO_NCU = "ncu was not found. Install NVIDIA's Nsight Compute, or name it in GPULENS_NCU."
_PROFILING = re.compile(r'==PROF== Profiling "(.*?)"(?: - (\d+))?')


@dataclass(frozen=True)
class Request:
    command: Sequence[str]
    stem: Path  # of the files to write
    metrics: str = "quick"
    kernel: str | None = None  # a glob
    skip: int = 0
    count: int | None = None


class _Refused(InputError):
    """ncu cannot work here, whatever the program."""


def profile(request: Request, show: Callable[[str], None]) -> Path:
    """Returns the file to open. `show` is given the program's output, and advice."""
    request.stem.parent.mkdir(parents=True, exist_ok=True)
    try:
        return _with_ncu(request, show)
    except _Refused as refusal:
        nsys = tools.find("nsys")
        if nsys is None:
            also = "nsys, which times kernels without that, was not found either."
            raise InputError(f"{refusal}\n{also}") from refusal
        show(f"{refusal}\nRunning it under nsys, which gives every launch's time and shape.")
        return _with_nsys(nsys, request, show)


def _lines(command: Sequence[str | Path]) -> Iterator[str | int]:
    """Its output, and last its exit status. The program keeps the terminal's input."""
    try:
        child = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        )
    except OSError as error:
        raise InputError(f"Cannot run {command[0]}: {error.strerror}.") from error
    with child:
        try:
            yield from (line.rstrip("\n") for line in child.stdout or ())
            yield child.wait()
        finally:
            child.terminate()


def _with_ncu(request: Request, show: Callable[[str], None]) -> Path:
    ncu, report = tools.find("ncu"), Path(f"{request.stem}.ncu-rep")
    if ncu is None:
        raise _Refused(_NO_NCU)
    draft = Path(f"{request.stem}.{os.getpid()}.ncu-rep")  # so that a failed run loses no older one
    words = [*SETS[request.metrics], "--import-source=yes", "--target-processes=all"]
    # Locking the clocks would slow everyone else on a shared GPU.
    words += ["--clock-control=none", f"--launch-skip={request.skip}", "--force-overwrite"]
    words += [f"--launch-count={request.count}"] if request.count else []
    words += [f"--kernel-name=regex:{_as_regex(request.kernel)}"] if request.kernel else []
    errors, status, launches = [], 0, 0
    progress("Starting under ncu")
    for line in _lines(
        [ncu, *words, f"--export={str(draft).replace('%', '%%')}", *request.command]
    ):
        if isinstance(line, int):
            status = line
        elif _DENIED in line:
            raise _Refused(_HOW_TO_ALLOW)
        elif match := _PROFILING.match(line):
            launches += 1
            progress(
                f"Launch {launches}{f' of {request.count}' if request.count else ''}: {match[1]}"
            )
        elif line.startswith("==ERROR=="):
            errors.append(line.partition(" ")[2])
        elif not line.startswith("==PROF=="):
            show(line)
    if draft.exists():
        if status:
            show(f"ncu ended with status {status}, with what it had saved. {''.join(errors[:1])}")
        return draft.replace(report)
    if any(
        re.search("not supported|driver|profiler|resource", each, re.IGNORECASE) for each in errors
    ):
        raise _Refused(f"ncu cannot profile here: {errors[0]}")
    why = (
        errors[0] if errors else "The program ran no kernel, or none that the filters let through."
    )
    raise InputError(f"Nothing was profiled. {why}")


def _as_regex(glob: str) -> str:
    parts = ({"*": ".*", "?": "."}.get(each, re.escape(each)) for each in glob)
    return f"^{''.join(parts)}$"


def _with_nsys(nsys: Path, request: Request, show: Callable[[str], None]) -> Path:
    draft = Path(f"{request.stem}.{os.getpid()}.nsys-rep")
    words = [
        "profile",
        "--trace=cuda",
        "--sample=none",
        "--cpuctxsw=none",
        "--force-overwrite=true",
    ]
    if request.skip or request.kernel:
        show("nsys records every launch. Filter them afterwards, by kernel or by id.")
    progress("Running under nsys")
    for line in _lines(
        [nsys, *words, f"--output={str(draft).replace('%', '%%')}", *request.command]
    ):
        if isinstance(line, int):
            if line:
                show(f"The program ended with status {line}, so launches may be missing.")
        elif line.strip() and not re.match(r"\[\d/\d\] |Generat|Collecting|\s+/", line):
            show(line)
    if not draft.exists():
        raise InputError("nsys wrote no report; its messages are above.")
    progress("Listing the launches")
    try:
        outcome = run_tool(
            [nsys, "stats", "--report=cuda_gpu_trace", "--format=csv", "--output=-", draft]
        )
    finally:
        draft.with_suffix(".sqlite").unlink(missing_ok=True)
        draft.replace(f"{request.stem}.nsys-rep")
    if "GrdX" not in outcome.output:
        said = (outcome.output + outcome.errors).strip().rpartition("\n")[2]
        raise InputError(f"nsys lists no launches: {said}")
    write_atomically(trace := Path(f"{request.stem}.cuda_gpu_trace.csv"), outcome.output)
    return trace
