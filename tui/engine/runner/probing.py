"""One launch of a case under the user's own tools: the profiler, or compute-sanitizer.

They are given a Python that runs `launch` below, and nothing else.
"""

import pickle
import re
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_data_path

import tui
from tui.engine.devices.gpu_launcher import GpuLauncher
from tui.engine.errors import InputError
from tui.engine.files import Scratch
from tui.engine.jobs import progress, run_tool
from tui.engine.model import Finding, Kernel
from tui.engine.profiling import Request, profile
from tui.engine.readers.sanitizer import findings_in
from tui.engine.runner.compiling import check_arguments
from tui.engine.runner.session import Session
from tui.engine.runner.spec import Case, Spec
from tui.engine.runner.spec_files import varied
from tui.engine.toolchain import tools

TOOLS = ("memcheck", "racecheck", "synccheck")
_SLOWDOWN = 100  # that a launch is allowed under a tool
_START = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from tui.engine.runner.probing import launch; launch(sys.argv[2])"
)


def launch(file: str) -> None:
    gpu, image, symbol, arguments, shape, limit_s = pickle.loads(Path(file).read_bytes())
    signal.alarm(limit_s)  # whose default is to end the process, even inside the driver
    try:
        launcher = GpuLauncher(gpu, is_guarded=False)  # memcheck would take the bands for buffer
        launcher.load(image, symbol)
        launcher.upload(arguments)
        fault = launcher.launch(shape, None, "forward", limit_s).fault
    except InputError as error:
        fault = str(error)
    sys.exit(fault or None)


def _program(
    session: Session, spec: Spec, case: Case, scratch: Scratch
) -> tuple[list[str], Kernel]:
    if session.gpu is None:
        raise InputError("That needs a GPU. The emulator finds overruns and races by itself.")
    if not case.is_launched:
        raise InputError(f"{case.name} launches nothing.")
    plan = session.planned(spec, varied(case, {"order": "linear"}))
    built = session.compiled(spec, plan.case)
    list(check_arguments(built, plan.arguments))
    limit_s = round(min(60 + _SLOWDOWN * case.timeout_s, 1e6))
    facts = (
        session.gpu,
        built.image_for(session.gpu),
        built.kernel.symbol,
        plan.arguments,
        plan.shape,
        limit_s,
    )
    (file := scratch.path / "launch.pickle").write_bytes(pickle.dumps(facts))
    return [
        sys.executable,
        "-P",
        "-c",
        _START,
        str(Path(tui.__file__).parents[1]),
        str(file),
    ], built.kernel


def profiled(session: Session, spec: Spec, case: Case, show: Callable[[str], None]) -> Path:
    """Returns the file to open."""
    command, _ = _program(session, spec, case, scratch := Scratch())
    name = re.sub(r"[^\w-]+", "_", case.name)[:60]
    stem = user_data_path("gpulens") / "profiles" / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    try:
        return profile(Request(command, stem, "full", count=1), show)
    except OSError as error:
        raise InputError(f"{error.filename or stem}: {error.strerror}.") from error
    finally:
        del scratch


def sanitized(session: Session, spec: Spec, case: Case) -> tuple[Kernel, list[Finding]]:
    command, kernel = _program(session, spec, case, scratch := Scratch())
    sanitizer, findings = tools.require("compute-sanitizer"), list[Finding]()
    for tool in TOOLS:
        progress(f"Running {case.name} under {tool}")
        words = [
            f"--tool={tool}",
            "--show-backtrace=device",
            "--strip-paths=no",
            "--print-limit=1000",
        ]
        outcome = run_tool([sanitizer, *words, *command], folder=scratch.path)
        findings += findings_in(outcome.output, tool)
        if findings:  # after a bad access the launch is cut short, and the others would see nothing
            break
        if outcome.status or "SUMMARY" not in outcome.output:
            said = [
                e.strip("= ")
                for e in (outcome.output + outcome.errors).splitlines()
                if not re.search("SUMMARY|COMPUTE-SAN", e)
            ]
            raise InputError(f"compute-sanitizer's {tool} did not finish: {' '.join(said)[:300]}")
    return kernel, findings
