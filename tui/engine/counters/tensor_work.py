"""A profile's counts of work on tensor cores, by precision.

ncu has a counter for each path, such as sm__ops_path_tensor_op_hmma_src_fp16_dst_fp32_sparsity_off,
and others for their sums. Which of them a profile has depends on its GPU and its release.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from tui.engine.model.exports import FROM_SOURCE

_COUNTER = re.compile(
    r"(sm(?:sp)?__ops_path_tensor(?:_op_([a-z]+))?_src_((?:_?(?:[bt]f|fp|int)\d+)+)"
    r"(?:_dst_([a-z]+\d+))?(?:_sparsity_(on|off))?)\.sum(|\.per_cycle_elapsed|\.per_second)"
)
_TO_COUNT = {"": "", ".per_cycle_elapsed": " * smsp_cycles", ".per_second": " * duration / 1e9"}
_BY_SOURCE = f"{FROM_SOURCE}tensor_"


class _Path(NamedTuple):
    counter: str
    instruction: str | None  # None in these three is any
    sums: str | None
    sparsity: str | None
    types: frozenset[str]

    @property
    def family(self) -> tuple[str, bool, bool]:
        """Paths of two families count the same work over again."""
        return _plain(self.types), self.instruction is None, self.counter.startswith("smsp")

    @property
    def precision(self) -> str:
        traits = {"acc16": self.sums == "fp16", "sparse": self.sparsity == "on"}
        return "-".join(["tensor", _plain(self.types), *filter(traits.__getitem__, traits)])

    def covers(self, other: "_Path") -> bool:
        fields = zip(self[1:4], other[1:4], strict=True)
        is_wider = all(own in (None, theirs) for own, theirs in fields)
        return self.family == other.family and is_wider and self.types >= other.types


def _plain(types: frozenset[str]) -> str:
    """Floats of mixed widths run at fp8's rate."""
    return min(types) if len(types) == 1 and "fp6" not in types else "fp8"


class TensorWork:
    """Formulas over the counters that a profile has."""

    def __init__(self, counters: Collection[str]) -> None:
        self._by_source = {
            name.removeprefix(FROM_SOURCE).replace("_", "-"): name
            for name in counters
            if name.startswith(_BY_SOURCE)
        }
        counts: dict[_Path, str] = {}
        matches = (_COUNTER.fullmatch(name) for name in counters if "ops_path" in name)
        for match in sorted(filter(None, matches), key=lambda match: len(match[6])):
            path = _Path(match[1], match[2], match[4], match[5], frozenset(match[3].split("_")))
            counts.setdefault(path, match[0] + _TO_COUNT[match[6]])
        self._counts = counts
        self._whole = [
            path
            for path in counts
            if not any(other.covers(path) for other in counts.keys() - {path})
        ]

    @property
    def terms(self) -> dict[str, str]:
        """Define the sum over all paths, in parts that each fit in a formula."""
        families: dict[tuple[str, bool, bool], list[str]] = defaultdict(list)
        for path in self._whole:
            families[path.family].append(self._counts[path])
        rivals: dict[str, list[str]] = defaultdict(list)
        terms = {}
        for (plain, _, _), counts in families.items():
            terms[name := f"tensor_{plain}_{len(rivals[plain])}"] = f"total({', '.join(counts)})"
            rivals[plain].append(name)
        parts = ", ".join(f"largest({', '.join(names)})" for names in rivals.values())
        return {**terms, "tensor_operations": f"total({parts})"} if parts else {}

    @property
    def shares(self) -> list[tuple[str, str]]:
        """List precisions with formulas for their work: the source page's, then the most exact."""
        paths = sorted(self._counts, key=lambda path: -len(path.counter))
        return [*self._by_source.items(), *((path.precision, self._counts[path]) for path in paths)]

    def peaks_of(self, precision: str) -> list[str]:
        """List formulas for its paths' rates. Sums of dense and sparse have the faster's."""
        paths = (path for path in self._counts if path.precision == precision and path.sparsity)
        return [f"{path.counter}.sum.peak_sustained * clock" for path in paths]
