"""`python -m benchmarks [NAME ...]`: exits with 1 if a target is missed."""

import sys
import tempfile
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


def main() -> int:
    missed = 0
    for name in sys.argv[1:] or NAMES:
        with tempfile.TemporaryDirectory() as scratch:
            use_empty_cache(Path(scratch))  # and leave the user's alone
            for result in import_module(f"benchmarks.{name}").measure(Path(scratch)):
                missed += not result.is_met
                print(result, flush=True)
    return int(bool(missed))


sys.exit(main())
