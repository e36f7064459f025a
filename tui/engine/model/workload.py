"""An AMD workload's counters, system information and roofs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.model.amd_metrics import Catalogue

Counts = NDArray[np.floating[Any]]
"""A row for each dispatch, and one column, or one for each L2 channel. NaN is not recorded."""
TIME = "T"  # in nanoseconds
LAUNCH_COLUMNS = (
    *("Grid_Size", "Workgroup_Size", "LDS_Per_Workgroup", "Scratch_Per_Workitem"),
    *("Arch_VGPR", "Accum_VGPR", "SGPR"),
)
_SPELLINGS = {name.upper(): name for name in LAUNCH_COLUMNS}


@cache
def counter_name(written: str) -> str:
    """Normalize a counter's letter case, and the fabric's two spellings (TCC_EA, TCC_EA0)."""
    name = re.sub(r"\bTCC_EA0_", "TCC_EA_", written.strip().upper())
    return _SPELLINGS.get(name) or re.sub(r"(_SUM|\[C\])$", lambda end: end[0].lower(), name)


class Fact(NamedTuple):
    """One value of sysinfo.csv."""

    text: str
    origin: str = ""  # if not the file

    @property
    def number(self) -> float | None:
        """No count, size or clock of a GPU is zero."""
        try:
            value = float(self.text)
        except ValueError:
            return None
        return value if isfinite(value) and value > 0 else None


@dataclass(frozen=True, eq=False)
class Workload:
    counters: Mapping[str, Counts]  # those by channel are named X[c]
    system: Mapping[str, Fact]
    catalogue: Catalogue
    roofs: Mapping[str, float]  # roofline.csv's first row, by its columns' names in lower case

    @property
    def model(self) -> str:
        name = self.system.get("gpu_model", Fact("")).text.upper()
        return name or self.catalogue.arch or "an AMD GPU"

    def number(self, name: str) -> float | None:
        return self.system[name].number if name in self.system else None
