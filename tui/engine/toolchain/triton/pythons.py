"""Choosing the Python that has Triton, and running one of `tui/guest`'s modules in it."""

import json
import os
import shutil
import signal
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from tui import guest
from tui.engine.base.errors import InputError, MissingToolError
from tui.engine.base.files import Scratch
from tui.engine.base.jobs import Outcome, run_tool
from tui.engine.base.words import listed
from tui.engine.gpu.amd import AmdTarget
from tui.engine.gpu.machine import machine_named, usual_machine
from tui.engine.gpu.table import WARP
from tui.engine.gpu.vendors import any_capability
from tui.engine.model.architecture import arch_number, is_amd
from tui.guest.start import NO_TRITON

GUEST = Path(guest.__file__).parent
VARIABLE = "GPULENS_PYTHON"
_ASKING_S = 30


def pythons_for(chosen: str | None) -> list[str]:
    """List those to try: the one that is asked for, or else the active one and then our own."""
    if chosen := chosen or os.environ.get(VARIABLE):
        place = os.path.expanduser(chosen)  # noqa: PTH111
        if found := shutil.which(f"{place}/bin/python" if os.path.isdir(place) else place):
            return [str(Path(found).absolute())]
        raise InputError(f"{chosen} is no Python, nor the folder of an environment.")
    homes = filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    names = (*(f"{home}/bin/python" for home in homes), "python3", "python", sys.executable)
    paths = (Path(path).absolute() for path in map(shutil.which, names) if path)
    return [str(path) for path in {path.parent: path for path in paths}.values()]


def run_guest(
    module: str,
    request: Mapping[str, object],
    folder: Path,
    chosen: str | None,
    environment: Mapping[str, str],
    timeout_s: float,
) -> Outcome:
    """It sees no GPU, and its current folder is not the user's."""
    (asked := folder / "request.json").write_text(json.dumps(request))
    variables = {
        **{"CUDA_VISIBLE_DEVICES": "", "LC_ALL": "C.UTF-8", "OPENBLAS_NUM_THREADS": "1"},
        **{"TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"), "TMPDIR": str(folder)},
        "PYTHONPATH": os.pathsep.join(search_path()),
        **environment,
    }
    for python in (pythons := pythons_for(chosen)):
        command = [python, str(GUEST / "start.py"), module, str(asked)]
        outcome = run_tool(command, folder=folder, environment=variables, timeout_s=timeout_s)
        if outcome.status != NO_TRITON:
            return outcome
    raise MissingToolError(
        f"Triton is not installed for {listed(pythons)}. Activate the environment that has it, "
        "or name its Python with --python."
    )


def installed_triton() -> str | None:
    """Give the version that would be used, and its Python."""
    program = "import triton; print(triton.__version__)"
    scratch = Scratch()  # as the current folder is searched for modules
    for python in pythons_for(None):
        outcome = run_tool([python, "-c", program], folder=scratch.path, timeout_s=_ASKING_S)
        if outcome.status == 0:
            return f"{outcome.output.strip()}, for {python}"
    return None


def search_path() -> list[str]:
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return [str(Path(entry).absolute()) for entry in entries if entry]


def why_it_ended(outcome: Outcome) -> str:
    last = outcome.errors.strip().rpartition("\n")[2]
    if outcome.status < 0:
        return str(signal.strsignal(-outcome.status))
    return last or f"exit status {outcome.status}"


def described_gpu(arch: str, name: str | None = None) -> dict[str, object]:
    """Describe a GPU of that architecture, for code that asks about the one that it runs on."""
    from tui.guest.absent_gpu import Gpu

    machine, capability = usual_machine(arch), any_capability(arch)
    if not (machine and capability):
        raise InputError(f"gpulens has no figures for {arch}, so cannot compile Triton for it.")
    if name and machine_named(name).capability is capability:
        machine = machine_named(name)
    lanes = capability.lanes if isinstance(capability, AmdTarget) else WARP
    sizes = capability.shared_per_block, capability.shared, capability.warps * lanes
    target: tuple[str, int | str, int] = (
        ("hip", arch, lanes) if is_amd(arch) else ("cuda", arch_number(arch), lanes)
    )
    return asdict(
        Gpu(
            *target,
            machine.name,
            machine.multiprocessors,
            *sizes,
            capability.registers,
            machine.l2_bytes,
        )
    )
