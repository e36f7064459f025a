"""The configurations of a Triton kernel side by side, and the list that is left after pruning."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf

from tui.engine.model import Analysis, Kernel
from tui.engine.model.triton import OPTIONS, Setting
from tui.engine.occupancy.of_kernel import estimate
from tui.engine.occupancy.triton_limits import excess_of

_NOISE = 0.05  # of a measured time


@dataclass(frozen=True, eq=False)
class Configuration:
    analysis: Analysis
    settings: tuple[Setting, ...]
    why_unfit: str | None
    shared_bytes: int
    occupancy: float | None
    why_pruned: str | None = None

    @property
    def time_ns(self) -> float | None:
        found = self.analysis.estimate
        return found.best_ns if found else None

    @property
    def spill_bytes(self) -> int | None:
        return self.analysis.resources.spill_store_bytes

    @property
    def as_python(self) -> str:
        own = ", ".join(f'"{name}": {text}' for name, text in self.settings if name not in OPTIONS)
        options = (str(setting) for setting in self.settings if setting.name in OPTIONS)
        return f"triton.Config({', '.join([f'{{{own}}}', *options])})"


@dataclass(frozen=True)
class Table:
    """Those that one launch chooses among, the best first."""

    configurations: Sequence[Configuration]

    @property
    def kernel(self) -> Kernel:
        return self.configurations[0].analysis.kernel

    @property
    def kept(self) -> list[Configuration]:
        return [row for row in self.configurations if not row.why_pruned]

    @property
    def as_python(self) -> str:
        return "\n".join(["configs = [", *(f"    {row.as_python}," for row in self.kept), "]"])


def family_of(kernel: Kernel) -> object:
    """Give what its configurations share, or None. A cache has each in a file of its own."""
    variant = kernel.triton
    if variant is None or not variant.tuned:
        return None
    return kernel.input if variant.arguments else None, kernel.arch, variant.family


def configurations_of(kernel: Kernel, kernels: Iterable[Kernel]) -> list[Kernel]:
    family = family_of(kernel)
    return [other for other in kernels if family_of(other) == family] if family else []


def tables_of(analyses: Iterable[Analysis]) -> Iterator[Table]:
    families: dict[object, list[Analysis]] = {}
    for analysis in analyses:
        if family := family_of(analysis.kernel):
            families.setdefault(family, []).append(analysis)
    return (table_of(family) for family in families.values() if family[1:])


def table_of(family: Sequence[Analysis]) -> Table:
    rows = [*map(_configuration, family)]
    fitting = [row for row in rows if not row.why_unfit]
    clean = [row for row in fitting if not _spills_in_a_loop(row)] or fitting
    slowest_of_best = min((_range_of(row)[1] for row in clean), default=inf)

    def why_pruned(row: Configuration) -> str | None:
        if row.why_unfit:
            return "cannot launch"
        if row not in clean:
            return "spills in a loop"
        return "slower" if _range_of(row)[0] > slowest_of_best else None

    judged = [replace(row, why_pruned=why_pruned(row)) for row in rows]
    return Table(sorted(judged, key=lambda row: (bool(row.why_unfit), row.time_ns or inf)))


def _configuration(analysis: Analysis) -> Configuration:
    kernel = analysis.kernel
    assert kernel.triton
    found = estimate(kernel, analysis, {})
    shared = kernel.launch.dynamic_shared_bytes if kernel.launch else None
    excess = excess_of(kernel)
    return Configuration(
        analysis,
        tuple(s for s in kernel.triton.settings if s.name in (*kernel.triton.tuned, *OPTIONS)),
        str(excess) if excess else None,
        shared or 0,
        found.occupancy.share if found and not excess else None,
    )


def _spills_in_a_loop(row: Configuration) -> bool:
    return any(f.rule == "register-spill" and f.loop_depth for f in row.analysis.findings)


def _range_of(row: Configuration) -> tuple[float, float]:
    """Give the least and the most time that it may take. The model is not trusted any closer."""
    found = row.analysis.estimate
    if found and found.measured_ns:
        return found.measured_ns * (1 - _NOISE), found.measured_ns * (1 + _NOISE)
    return (found and found.low_ns) or 0, (found and found.high_ns) or inf
