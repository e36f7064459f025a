"""The subject of the panels: which launches, and which vendor's panels."""

from collections.abc import Sequence
from dataclasses import replace

from tui.engine.counters.figures import Method
from tui.engine.counters.filters import Timed
from tui.engine.model import Analysis, Kernel
from tui.engine.model.launches import Launches
from tui.engine.model.topology import Topology, topology_for
from tui.views.counter_panels import Measured


def measured(
    kernel: Kernel,
    launches: Launches | None,
    normalization: str | None = None,
    aggregate: str = "total",
    analysis: Analysis | None = None,
    topologies: Sequence[Topology] = (),
) -> Measured:
    """Choose the vendor's panels. The default normalization is that of its own tools."""
    if launches and launches.workload:
        from tui.views.amd_panels import MeasuredWorkload

        return MeasuredWorkload(kernel, launches, Method(normalization or "per_wave", aggregate))
    method = Method(normalization or "per_kernel", aggregate)
    topology = topology_for(launches.device if launches else None, topologies)
    return Measured(kernel, launches, method, analysis, topology)


def can_join(one: Timed, other: Timed) -> bool:
    """Tell whether two can be added up: a workload's formulas use its own GPU's figures."""
    return one.launches.workload is other.launches.workload


def together(first: Measured, chosen: Sequence[Timed]) -> Measured:
    """Extend `first`, which describes the first of the chosen kernels, to all of them."""
    if not chosen[1:]:
        return first
    launches = Launches.joined(each.launches for each in chosen)
    kernels = [each.kernel for each in chosen]
    bare = replace(first.kernel, samples=None)  # one kernel's do not speak for them all
    return replace(first, kernel=bare, launches=launches, analysis=None, kernels=kernels)
