"""This process's place among those that srun or mpirun started."""

import os
import re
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


def own_rank() -> Rank | None:
    """None when alone, as in an interactive shell under srun."""
    for names in _LAUNCHERS:
        *numbers, on_node = (os.environ.get(name, "") for name in names)
        if all(each.isdecimal() for each in numbers):
            number, count, local = map(int, numbers)
            return Rank(number, count, local, max(_here(on_node), local + 1)) if count > 1 else None
    return None


def _here(text: str) -> int:
    """Slurm lists every node's count, as in 2(x3),1."""
    runs = re.findall(r"(\d+)(?:\(x(\d{1,6})\))?", text)
    counts = [int(count) for count, times in runs for _ in range(int(times or 1))]
    node = os.environ.get("SLURM_NODEID", "")
    return counts[min(int(node) if node.isdecimal() else 0, len(counts) - 1)] if counts else 1
