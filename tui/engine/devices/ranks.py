"""The rank of this process among those that srun or mpirun started."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Rank(NamedTuple):
    number: int
    total: int
    on_node: int  # its number among the ranks of its node
    count_on_node: int


# mpirun's come first, as inside an allocation it passes on the batch script's Slurm variables.
_LAUNCHERS = (
    tuple(f"OMPI_COMM_WORLD_{each}" for each in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE")),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"),
)
_JOB = ("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "SLURM_JOB_ID", "SLURM_STEP_ID")


def own_rank() -> Rank | None:
    """Find this process's rank. None when alone, as in an interactive shell under srun."""
    for names in _LAUNCHERS:
        *numbers, on_node = (os.environ.get(name, "") for name in names)
        if all(each.isdecimal() for each in numbers):
            if names[0] == "SLURM_PROCID" and _is_under_a_shell_of_srun():
                return None
            number, count, local = map(int, numbers)
            return Rank(number, count, local, max(_here(on_node), local + 1)) if count > 1 else None
    return None


def _is_under_a_shell_of_srun() -> bool:
    """`srun -n N --pty bash` makes the shell task 0 of N, and the other tasks end at once.

    A step that is started from that shell inherits SLURM_PTY_PORT, but its tasks have no terminal.
    """
    if "SLURM_PTY_PORT" not in os.environ or os.environ.get("SLURM_TASK_PID") == str(os.getpid()):
        return False
    try:
        os.close(os.open(os.ctermid(), os.O_RDONLY))
    except OSError:
        return False
    return True


def _here(text: str) -> int:
    """Slurm lists every node's count, as in 2(x3),1."""
    runs = re.findall(r"(\d+)(?:\(x(\d{1,6})\))?", text)
    counts = [int(count) for count, times in runs for _ in range(int(times or 1))]
    node = os.environ.get("SLURM_NODEID", "")
    return counts[min(int(node) if node.isdecimal() else 0, len(counts) - 1)] if counts else 1


def masks_on_node(rank: Rank) -> dict[int, frozenset[int]]:
    """The CPUs that each rank here may use. Launchers bind to a core, a socket or nothing, and no
    variable says which, so the ranks' processes are looked up. One not found is taken to be bound
    as this one is, unless that is to a part of the node."""
    local = next(names[2] for names in _LAUNCHERS if all(map(os.environ.get, names[:3])))
    job = {f"{name}={os.environ[name]}" for name in _JOB if name in os.environ}
    own, found = frozenset(os.sched_getaffinity(0)), dict[int, frozenset[int]]()
    for process in sorted(Path("/proc").glob("[0-9]*"), key=lambda each: int(each.name)):
        with suppress(OSError):
            variables = (process / "environ").read_text(errors="replace").split("\0")
            number = next((e.partition("=")[2] for e in variables if e.startswith(f"{local}=")), "")
            if number.isdecimal() and job <= set(variables):
                found.setdefault(int(number), frozenset(os.sched_getaffinity(int(process.name))))
    unseen = range(rank.count_on_node) if len(own) == os.cpu_count() else ()
    return {**dict.fromkeys(unseen, own), **found, rank.on_node: own}
