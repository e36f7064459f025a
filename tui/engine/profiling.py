"""Running a program under the user's ncu or, where that cannot be, their nsys."""

import itertools
import os
import re
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from tui.engine.errors import InputError
from tui.engine.files import write_atomically
from tui.engine.jobs import progress, run_tool
from tui.engine.toolchain import tools
from tui.engine.toolchain.following import follow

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
HOW_TO_ALLOW = """This user may not read the GPU's counters. Any one of these allows it:
  run as root, or with CAP_SYS_ADMIN (CAP_PERFMON will do from driver 565)
  in a container, start it with --cap-add=SYS_ADMIN
  have an administrator put `options nvidia NVreg_RestrictProfilingToAdminUsers=0`
    in /etc/modprobe.d, and reload the driver"""
_NO_NCU = "ncu was not found. Install NVIDIA's Nsight Compute, or name it in GPULENS_NCU."
_PROFILING = re.compile(r'==PROF== Profiling "(.*?)"')
# Errors of ncu that are the machine's and not the program's, with what can be done about each.
_REFUSALS = {
    "resource was unavailable": "If DCGM is running, `dcgmi profile --pause` frees the counters.",
    "lock file|InterprocessLock": "Another user owns its lock. Set TMPDIR to a folder of your own.",
    "not supported|driver|profiler|unknown error": "",
}
_NSYS_CHATTER = re.compile(r"\[\d/\d\] \[|Generated:$|Generating '/|Collecting data\.\.\.$")
_TRACE_REPORTS = ("cuda_gpu_trace", "gputrace")  # the second is its name in older releases

Show = Callable[[str], None]


@dataclass(frozen=True)
class Request:
    command: Sequence[str]
    stem: Path  # of the files to write
    metrics: str = "quick"
    kernel: str | None = None  # a glob
    skip: int = 0
    count: int | None = None
    has_input: bool = False  # the program may read ours


class _Refused(InputError):
    """ncu cannot work here, whatever the program."""


def usual_stem(name: str, folder: Path | None = None) -> Path:
    """By default in the user's data folder or, where that is read-only, a temporary one."""
    if folder is None:
        folder = user_data_path("gpulens") / "profiles"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            folder = Path(tempfile.mkdtemp(prefix="gpulens-profile-"))
    plain = re.sub(r"[^\w.-]+", "_", name)[:60]
    return folder / f"{plain}-{time.strftime('%Y%m%d-%H%M%S')}"


def profile(request: Request, show: Show) -> Path:
    """Returns the file to open. `show` is given the program's output, and advice."""
    folder = request.stem.absolute().parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Drafts go here, so that a failed run loses no older report and leaves nothing.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".gpulens-") as drafts:
            return _with_either(request, Path(drafts), show)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"The profile cannot be saved in {folder}: {error.strerror}.") from error


def _with_either(request: Request, drafts: Path, show: Show) -> Path:
    try:
        return _with_ncu(request, drafts / "draft.ncu-rep", show)
    except _Refused as refusal:
        nsys = tools.find("nsys")
        if nsys is None:
            also = "nsys, which times kernels without that, was not found either."
            raise InputError(f"{refusal}\n{also}") from refusal
        show(f"{refusal}\nRunning it under nsys, which gives every launch's time and shape.")
        return _with_nsys(nsys, request, drafts / "draft.nsys-rep", show)


def _literal(path: Path) -> str:
    """Both profilers expand macros such as %p in a file's name."""
    return str(path).replace("%", "%%")


def _ncu_options(request: Request, draft: Path) -> list[str]:
    words = [*SETS[request.metrics], "--import-source=yes", "--target-processes=all"]
    # Locking the clocks would slow everyone else on a shared GPU.
    words += ["--clock-control=none", f"--launch-skip={request.skip}"]
    words += [f"--launch-count={request.count}"] if request.count else []
    words += [f"--kernel-name=regex:{_as_regex(request.kernel)}"] if request.kernel else []
    return [*words, f"--export={_literal(draft)}"]  # without the ending, 2026.3 would compress it


def _as_regex(glob: str) -> str:
    parts = ({"*": ".*", "?": "."}.get(each, re.escape(each)) for each in glob)
    return f"^{''.join(parts)}$"


def _with_ncu(request: Request, draft: Path, show: Show) -> Path:
    if (ncu := tools.find("ncu")) is None:
        raise _Refused(_NO_NCU)
    errors, numbers = list[str](), itertools.count(1)

    def take(line: str) -> None:
        if re.search(f"==ERROR==.*{_DENIED}", line):
            raise _Refused(HOW_TO_ALLOW)
        if "==ERROR==" in line:  # it can follow half a line of progress
            errors.append(line.partition("==ERROR==")[2].strip())
        elif match := _PROFILING.match(line):
            number, total = next(numbers), f" of {request.count}" * bool(request.count)
            if number == request.count:
                progress("That was the last launch to measure. Ctrl+C ends the program early")
            else:
                progress(f"Launch {number}{total}: {match[1]}")
        elif not line.startswith("==PROF=="):
            show(line)

    progress("Starting under ncu")
    ending = follow([ncu, *_ncu_options(request, draft), *request.command], take, request.has_input)
    said = " ".join(dict.fromkeys(errors))
    if draft.exists():
        if ending.status and not ending.was_interrupted:
            show(f"ncu ended with status {ending.status}, with what it had saved. {said}")
        return draft.replace(f"{request.stem}.ncu-rep")
    if ending.was_interrupted:
        raise KeyboardInterrupt
    for pattern, advice in _REFUSALS.items():
        if re.search(pattern, said, re.IGNORECASE):
            raise _Refused(f"ncu cannot profile here: {said}\n{advice}".strip())
    if ending.status and not said:
        said = f"ncu ended with status {ending.status}."
    why = said or "The program ran no kernel, or none that the filters let through."
    raise InputError(f"Nothing was profiled. {why}")


def _with_nsys(nsys: Path, request: Request, draft: Path, show: Show) -> Path:
    words = ["profile", "--trace=cuda", "--sample=none", "--cpuctxsw=none"]
    words += ["--cuda-graph-trace=node"]  # or a graph's kernels are not listed
    if request.skip or request.kernel:
        show("nsys records every launch. Filter them afterwards, by kernel or by id.")

    def take(line: str) -> None:
        if line.strip() and not _NSYS_CHATTER.match(line) and str(draft) not in line:
            show(line)

    progress("Running under nsys")
    command = [str(nsys), *words, f"--output={_literal(draft)}", *request.command]
    ending = follow(command, take, request.has_input)
    if not draft.exists():
        if ending.was_interrupted:
            raise KeyboardInterrupt
        raise InputError("nsys wrote no report; its messages are above.")
    if ending.status:
        show(f"The program ended with status {ending.status}, so launches may be missing.")
    progress("Listing the launches")
    try:
        launches = _listed(nsys, draft)
    finally:
        draft.replace(f"{request.stem}.nsys-rep")
    write_atomically(trace := Path(f"{request.stem}.cuda_gpu_trace.csv"), launches)
    return trace


def _listed(nsys: Path, report: Path) -> str:
    said = []
    for name in _TRACE_REPORTS:
        outcome = run_tool(
            [nsys, "stats", f"--report={name}", "--format=csv", "--output=-", report]
        )
        if "GrdX" in outcome.output:
            return outcome.output
        said.append((outcome.output + outcome.errors).strip().rpartition("\n")[2])
    raise InputError(f"nsys lists no launches: {said[0]}")
