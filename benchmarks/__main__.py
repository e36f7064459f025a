"""`python -m benchmarks [NAME ...]`: exits with 1 if a target is missed."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from benchmarks.analysis import use_empty_cache

NAMES = (
    "amd_code",
    "analysis",
    "edit_loop",
    "emulator",
    "first_frame",
    "formats",
    "growth",
    "keys",
    "link",
    "long_kernels",
    "occupancy",
    "prediction",
    "profiles",
    "roofline",
    "roofline_tab",
    "tab_opening",
    "timing",
    "traces",
    "triton_files",
    "workloads",
)


def main(names: Sequence[str]) -> int:
    if names[1:]:
        # A child's peak memory starts at its parent's size, so none may inherit another's heap.
        command = [sys.executable, "-m", "benchmarks"]
        statuses = [subprocess.run([*command, name], check=False).returncode for name in names]
        return int(any(statuses))
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        use_empty_cache(Path(scratch))  # and leave the user's alone
        for result in import_module(f"benchmarks.{names[0]}").measure(Path(scratch)):
            missed += not result.is_met
            print(result, flush=True)
    return int(bool(missed))


sys.exit(main(sys.argv[1:] or NAMES))
