"""One side of a comparison, taken while its files are as they were."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from tui.engine.analysis.batches import analyse_all
from tui.engine.analysis.kernels import analyse, program_of
from tui.engine.comparison.same_finding import Sites
from tui.engine.counters.counter_sheet import CounterSheet
from tui.engine.counters.vendors import sheet_of
from tui.engine.model import AccessSite, Analysis, Dim3, Kernel, Unchecked
from tui.engine.model.topology import Topology
from tui.engine.occupancy.of_kernel import Estimate, estimate


@dataclass(frozen=True, eq=False)
class Side:
    analysis: Analysis
    sites: Sites
    occupancy: Estimate | None

    @property
    def kernel(self) -> Kernel:
        return self.analysis.kernel

    @cached_property
    def sheet(self) -> CounterSheet | None:
        return sheet_of(self.kernel.launches) if self.kernel.launches else None

    @cached_property
    def accesses_by_block(self) -> dict[Dim3, tuple[AccessSite, ...]]:
        """Those of each shape that it is launched in. An analysis keeps only the first's."""
        kernel = self.kernel
        found = {kernel.launch.block: self.analysis.accesses} if kernel.launch else {}
        for launch in kernel.other_launches:
            alone = replace(kernel, launch=launch, other_launches=())
            found[launch.block] = analyse(alone, program_of(alone, self.analysis.listing)).accesses
        return found


def side_of(analysis: Analysis, entered: Mapping[str, str]) -> Side:
    return Side(analysis, Sites(analysis), estimate(analysis.kernel, analysis, entered))


@dataclass(eq=False)
class State:
    """Kernels, and the sides of those that have been analysed so far."""

    label: str
    kernels: Sequence[Kernel]
    topologies: Sequence[Topology] = ()
    analyses: dict[Kernel, Analysis] = field(default_factory=dict)
    entered: Mapping[Kernel, Mapping[str, str]] = field(default_factory=dict)  # of launches
    sides: dict[Kernel, Side] = field(default_factory=dict)
    notes: Sequence[str] = ()  # on how its build differs from the other side's
    unchecked: Sequence[Unchecked] = ()
    left_out: frozenset[str] = frozenset()  # the other side's inputs that are not compared

    def take(self, kernels: Iterable[Kernel]) -> Iterator[Side]:
        wanted = list(kernels)
        for analysis in analyse_all([each for each in wanted if each not in self.analyses]):
            self.analyses[analysis.kernel] = analysis
        for kernel in wanted:
            if kernel not in self.sides:
                self.sides[kernel] = side_of(self.analyses[kernel], self.entered.get(kernel, {}))
            yield self.sides[kernel]
