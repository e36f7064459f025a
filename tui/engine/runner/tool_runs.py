"""One launch of a case under the user's own tools: the profiler, or compute-sanitizer.

They are given a Python that runs `launch` below, and nothing else.
"""

import pickle
import signal
import sys
from collections.abc import Callable
from pathlib import Path

import tui
from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch
from tui.engine.base.jobs import progress, run_tool
from tui.engine.base.words import shortened
from tui.engine.devices.gpu_launcher import GpuLauncher
from tui.engine.model import Finding, Kernel
from tui.engine.readers.sanitizer import findings_in, why_unfinished
from tui.engine.runner.session import Session
from tui.engine.runner.signatures import check_arguments
from tui.engine.runner.triton.builds import TritonCompiled
from tui.engine.runner.triton.launches import machine_arguments
from tui.engine.spec.cases import Case, Spec
from tui.engine.spec.files import varied
from tui.engine.toolchain import tools
from tui.engine.toolchain.profilers import Request, profile, usual_stem

TOOLS = ("memcheck", "racecheck", "synccheck")
# Only those that CUDA 12.1's knows. It refuses, for one, --strip-paths.
_OPTIONS = (
    "--show-backtrace=device",
    "--print-limit=1000",
    "--padding=1024",  # or an overrun into the next buffer passes
    "--report-api-errors=no",  # the bindings ask the driver for calls that it may lack
)
_SLOWDOWN = 100  # that a launch is allowed under a tool
_START = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from tui.engine.runner.tool_runs import launch; launch(sys.argv[2])"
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
    arguments = plan.arguments
    if isinstance(built, TritonCompiled):
        arguments = [*machine_arguments(built, plan, arguments)]
    else:
        list(check_arguments(built, arguments))
    limit_s = round(min(60 + _SLOWDOWN * case.timeout_s, 1e6))
    image, symbol = built.image_for(session.gpu), built.kernel.symbol
    facts = session.gpu, image, symbol, arguments, plan.shape, limit_s
    (file := scratch.path / "launch.pickle").write_bytes(pickle.dumps(facts))
    session.end_worker()  # it holds the buffers, and some GPUs take one process at a time
    root = Path(tui.__file__).parents[1]
    return [sys.executable, "-P", "-c", _START, str(root), str(file)], built.kernel


def profiled(session: Session, spec: Spec, case: Case, show: Callable[[str], None]) -> Path:
    """Returns the file to open."""
    command, _ = _program(session, spec, case, scratch := Scratch())
    try:
        return profile(
            Request(command, usual_stem(case.name), "full", count=1), show
        ).require_path()
    finally:
        del scratch


def sanitized(session: Session, spec: Spec, case: Case) -> tuple[Kernel, list[Finding]]:
    command, kernel = _program(session, spec, case, scratch := Scratch())
    sanitizer = tools.require("compute-sanitizer")
    files = _files_of(kernel)
    for tool in TOOLS:
        progress(f"Running {case.name} under {tool}")
        outcome = run_tool([sanitizer, f"--tool={tool}", *_OPTIONS, *command], folder=scratch.path)
        # After a bad access the launch is cut short, and the other tools would see nothing.
        if findings := list(findings_in(outcome.output, tool, files)):
            return kernel, findings
        why = why_unfinished(outcome.output)
        if why or outcome.status:
            said = shortened(f"{outcome.errors.strip()} {why}".strip(), 300)
            raise InputError(f"compute-sanitizer's {tool} did not finish: {said}")
    return kernel, []


def _files_of(kernel: Kernel) -> set[str]:
    listings = kernel.code.listings([kernel.symbol])
    return {place.file for each in listings for e in each.instructions for place in e.locations}
