"""The one place that tells whose counters some launches have."""

from tui.engine.counters.counter_sheet import CounterSheet
from tui.engine.counters.figures import Method
from tui.engine.counters.sheet import Sheet
from tui.engine.model import Samples
from tui.engine.model.launches import Launches


def sheet_of(
    launches: Launches, method: Method | None = None, samples: Samples | None = None
) -> CounterSheet:
    """`samples` give the stall reasons where the counters have none."""
    if launches.workload:
        from tui.engine.counters.amd.sheet import WorkloadSheet

        return WorkloadSheet(launches, method)
    return Sheet(launches, method, samples)
