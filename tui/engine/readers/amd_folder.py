"""The names that mark a workload's folder and tables, kept apart from the slow imports."""

import re
from collections.abc import Iterable
from pathlib import Path

from tui.engine.model import Report
from tui.engine.project.options import Options

KIND = "AMD workload"
SYSTEM, ROOFS = "sysinfo.csv", "roofline.csv"
WHOLE = re.compile(r"pmc_perf\.csv(\.gz)?", re.IGNORECASE)
RESULTS = re.compile(r"results_.*\.csv(\.gz)?", re.IGNORECASE)
LEVEL = re.compile(r"(?:^|_)(SQC?_\w*LEVEL\w*?)(?:_ACCUM)?\.csv(?:\.gz)?$", re.IGNORECASE)


def is_workload_folder(path: Path) -> bool:
    try:
        return is_workload([entry.name for entry in path.iterdir()])
    except OSError:
        return False


def is_workload(names: Iterable[str]) -> bool:
    """Accept a workload even if it lacks a file, so that the message can name that."""
    return any(
        WHOLE.fullmatch(name) or name.lower() == SYSTEM or name.lower().startswith("results_pmc_")
        for name in names
    )


def recognise(head: bytes, path: Path) -> bool:
    """Take any of its main files to stand for the folder."""
    return is_workload([path.name])


def read(path: Path, options: Options) -> Report:
    from tui.engine.readers.amd_workload import read_workload

    return read_workload(path if path.is_dir() else path.parent, options)
