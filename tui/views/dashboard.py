"""Which launches the panels are of, and which vendor's panels those are."""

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
    """With no normalization, each vendor has the one that its own tools are known for."""
    if launches and launches.workload:
        from tui.views.amd_panels import MeasuredWorkload

        return MeasuredWorkload(kernel, launches, Method(normalization or "per_wave", aggregate))
    method = Method(normalization or "per_kernel", aggregate)
    topology = topology_for(launches.device if launches else None, topologies)
    return Measured(kernel, launches, method, analysis, topology)


def can_join(one: Timed, other: Timed) -> bool:
    """A workload's formulas rest on its own GPU's figures."""
    return one.launches.workload is other.launches.workload


def together(first: Measured, chosen: Sequence[Timed]) -> Measured:
    """`first` is of the first of them."""
    if not chosen[1:]:
        return first
    launches = Launches.joined(each.launches for each in chosen)
    kernels = [each.kernel for each in chosen]
    bare = replace(first.kernel, samples=None)  # one kernel's do not speak for them all
    return replace(first, kernel=bare, launches=launches, analysis=None, kernels=kernels)
