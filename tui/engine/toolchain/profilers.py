"""Running a program under the user's ncu, or under their nsys where ncu cannot work."""

import csv
import itertools
import os
import re
import shlex
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import progress, run_tool
from tui.engine.base.outputs import make_private_folder, store, store_draft, store_folder
from tui.engine.base.tables import Rows, header_naming
from tui.engine.cpp.names import demangle, matches_name, short_name
from tui.engine.toolchain import tools
from tui.engine.toolchain.ncu_sets import SETS, USUAL_SET
from tui.engine.toolchain.profiler_process import Ending, follow

_DENIED = "ERR_NVGPUCTRPERM"
HOW_TO_ALLOW = """any one of these allows it:
  run as root, or with CAP_SYS_ADMIN (CAP_PERFMON is enough from driver 565)
  in a container, start it with --cap-add=SYS_ADMIN
  have an administrator put `options nvidia NVreg_RestrictProfilingToAdminUsers=0`
    in /etc/modprobe.d, and reload the driver"""
_NO_NCU = "ncu was not found. Install NVIDIA's Nsight Compute, or name it in GPULENS_NCU."
_NO_KERNEL = "The program ran no kernel, or none that matches the filters."
_PROFILING = re.compile(r'==PROF== Profiling "(.*?)"')
# Errors of ncu that are the machine's and not the program's, with what can be done about each.
_REFUSALS = {
    "resource was unavailable": "If DCGM is running, `dcgmi profile --pause` frees the counters.",
    "lock file|InterprocessLock": "Another user owns its lock. Set TMPDIR to a folder of your own.",
    "not supported|driver|profiler|unknown error": "",
}
_NSYS_CHATTER = re.compile(r"\[\d/\d\] \[|Generated:$|Generating '/|Collecting data\.\.\.$")
_PROGRAM_FAILED = re.compile("application returned an error code")
_NCU_REPORT, _NSYS_REPORT, _NSYS_LIST = ".ncu-rep", ".nsys-rep", ".cuda_gpu_trace.csv"
_NSYS_STREAM = ".qdstrm"  # what nsys records, before it imports that as a report
_ENDINGS = _NCU_REPORT, _NSYS_REPORT, _NSYS_LIST, _NSYS_STREAM
_TRACE_REPORTS = ("cuda_gpu_trace", "gputrace")  # the second is its name in older releases

Show = Callable[[str], None]


@dataclass(frozen=True)
class Request:
    command: Sequence[str]
    stem: Path  # of the files to write
    metrics: str = USUAL_SET
    kernel: str | None = None  # a glob
    skip: int = 0
    count: int | None = None
    usual_count: int | None = None  # with no count, for ncu, which replays each launch many times
    has_input: bool = False  # the program may read ours
    is_trace: bool = False  # of the whole program, under nsys


class Profiled(NamedTuple):
    path: Path | None  # to open. None if the program failed before anything was measured
    failure: str = ""  # how the program failed, if it did

    def require_path(self) -> Path:
        if self.path is None:
            raise InputError(f"Nothing was profiled. {self.failure}")
        return self.path


class _Refused(InputError):
    """ncu cannot work here, whatever the program."""


def usual_stem(name: str, folder: Path | None = None) -> Path:
    """Name a new profile, by default in the user's data folder, or else a temporary one."""
    if folder is None:
        folder = store_folder("data") / "profiles"
        with suppress(OSError):
            make_private_folder(folder)
        if not os.access(folder, os.W_OK):
            folder = Path(tempfile.mkdtemp(prefix="gpulens-profile-"))
    plain = re.sub(r"[^\w.-]+", "_", name)[:60]
    name = f"{plain}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"  # as ranks start together
    stems = (folder / (f"{name}-{number}" if number else name) for number in itertools.count())
    return next(stem for stem in stems if not reports_of(stem))


def reports_of(stem: Path) -> list[Path]:
    """The files that a profile of that name would replace."""
    return [path for ending in _ENDINGS if os.path.lexists(path := Path(f"{stem}{ending}"))]


def profile(request: Request, show: Show) -> Profiled:
    """`show` is given the program's output, and advice."""
    folder = request.stem.absolute().parent
    try:
        make_private_folder(folder)
        # Drafts go here, so that a failed run loses no older report and leaves nothing.
        with tempfile.TemporaryDirectory(dir=folder, prefix=".gpulens-") as drafts:
            record = _trace if request.is_trace else _with_either
            return record(request, Path(drafts), show)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"The profile cannot be saved in {folder}: {error.strerror}.") from error


def _with_either(request: Request, drafts: Path, show: Show) -> Profiled:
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
    words += [f"--launch-count={count}"] if (count := request.count or request.usual_count) else []
    words += [f"--kernel-name=regex:{_as_regex(request.kernel)}"] if request.kernel else []
    return [*words, f"--export={_literal(draft)}"]  # without the ending, 2026.3 would compress it


def _as_regex(glob: str) -> str:
    parts = ({"*": ".*", "?": "."}.get(char, re.escape(char)) for char in glob)
    return f"^{''.join(parts)}$"


def _with_ncu(request: Request, draft: Path, show: Show) -> Profiled:
    if (ncu := tools.find("ncu")) is None:
        raise _Refused(_NO_NCU)
    errors, numbers = list[str](), itertools.count(1)
    count = request.count or request.usual_count

    def take(line: str) -> None:
        if re.search(f"==ERROR==.*{_DENIED}", line):
            raise _Refused(f"This user may not read the GPU's counters; {HOW_TO_ALLOW}")
        if "==ERROR==" in line:  # it can follow half a line of progress
            errors.append(line.partition("==ERROR==")[2].strip())
        elif match := _PROFILING.match(line):
            number, total = next(numbers), f" of {count}" if count else ""
            if number == count:
                show(f"Only {count:,} launches are measured; --count all takes every one.")
                progress("Ctrl+C ends the program early")
            else:
                progress(f"Launch {number}{total}: {match[1]}")
        elif not line.startswith("==PROF=="):
            show(line)

    progress("Starting under ncu")
    ending = follow([ncu, *_ncu_options(request, draft), *request.command], take, request.has_input)
    said = " ".join(dict.fromkeys(errors))
    failure = f"{_failure(ending)} {said}".strip() if _failure(ending) else ""
    if draft.exists():
        return Profiled(store_draft(draft, Path(f"{request.stem}{_NCU_REPORT}")), failure)
    if ending.was_interrupted:
        raise KeyboardInterrupt
    for pattern, advice in _REFUSALS.items():
        if re.search(pattern, said, re.IGNORECASE):
            raise _Refused(f"ncu cannot profile here: {said}\n{advice}".strip())
    if failure and (not said or _PROGRAM_FAILED.search(said)):
        return Profiled(None, failure)
    why = said or _NO_KERNEL
    raise InputError(f"Nothing was profiled. {why}")


def _record(nsys: Path, request: Request, draft: Path, show: Show) -> Ending:
    """Run the program under nsys, which leaves its report at `draft`."""
    words = ["profile", "--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none"]
    words += ["--cuda-graph-trace=node"]  # or a graph's kernels are not listed

    def take(line: str) -> None:
        if line.strip() and not _NSYS_CHATTER.match(line) and str(draft.parent) not in line:
            show(line)

    progress("Running under nsys")
    command = [str(nsys), *words, f"--output={_literal(draft)}", *request.command]
    ending = follow(command, take, request.has_input)
    if draft.exists():
        return ending
    if stream := next(draft.parent.glob(f"*{_NSYS_STREAM}"), None):
        kept = store_draft(stream, Path(f"{request.stem}{_NSYS_STREAM}"))
        raise InputError(
            f"nsys recorded the run, but could not import it. It is saved as {kept}. With the "
            "same version of Nsight Systems, on any machine, this makes a report to open:\n"
            f"  QdstrmImporter --input-file {shlex.quote(str(kept))}"
        )
    if ending.was_interrupted:
        raise KeyboardInterrupt
    raise InputError("nsys wrote no report; its messages are above.")


def _trace(request: Request, drafts: Path, show: Show) -> Profiled:
    ending = _record(tools.require("nsys"), request, draft := drafts / "draft.nsys-rep", show)
    return Profiled(store_draft(draft, Path(f"{request.stem}{_NSYS_REPORT}")), _failure(ending))


def _with_nsys(nsys: Path, request: Request, draft: Path, show: Show) -> Profiled:
    ending = _record(nsys, request, draft, show)
    progress("Listing the launches")
    try:
        # nsys records every launch, and its own report keeps them.
        launches = _chosen_launches(_listed(nsys, draft), draft, request)
    except InputError:
        if failure := _failure(ending):
            return Profiled(None, failure)
        raise
    finally:
        store_draft(draft, Path(f"{request.stem}{_NSYS_REPORT}"))
    store(trace := Path(f"{request.stem}{_NSYS_LIST}"), launches)
    return Profiled(trace, _failure(ending))


def _failure(ending: Ending) -> str:
    """Both profilers end with the program's own status."""
    has_failed = ending.status and not ending.was_interrupted
    return f"The run ended with status {ending.status}." if has_failed else ""


def _listed(nsys: Path, report: Path) -> str:
    said = []
    # Sizes are rounded to kilobytes unless bytes are asked for, which older releases cannot be.
    for form, name in itertools.product(("csv:mem=B", "csv"), _TRACE_REPORTS):
        outcome = run_tool(
            [nsys, "stats", f"--report={name}", f"--format={form}", "--output=-", report]
        )
        if "GrdX" in outcome.output:
            return outcome.output
        said.append((outcome.output + outcome.errors).strip().rpartition("\n")[2])
    raise InputError(f"nsys lists no launches: {said[0]}")


def _chosen_launches(text: str, report: Path, request: Request) -> str:
    """Apply the filters that ncu would have applied to nsys's list of launches."""
    if not (request.kernel or request.skip or request.count):
        return text
    rows = Rows(report, StringIO(text, newline=None), header_naming("grdx"))

    def is_wanted(row: list[str]) -> bool:
        cells = dict(zip(rows.header, row, strict=False))
        name = short_name(demangle(cells.get("Name", "")))
        is_launch = bool(cells.get("GrdX"))  # and not a copy or a memset
        return is_launch and (request.kernel is None or matches_name(name, [request.kernel]))

    if not (chosen := [*filter(is_wanted, rows)][request.skip :][: request.count]):
        raise InputError(_NO_KERNEL)
    csv.writer(table := StringIO(), lineterminator="\n").writerows([rows.header, *chosen])
    return table.getvalue()
