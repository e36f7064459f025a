"""The one place that tells whose counters some launches have."""

from typing import NamedTuple

from tui.engine.counters import on_roofline as nvidia
from tui.engine.counters.counter_sheet import CounterSheet
from tui.engine.counters.figures import Method, Verdict
from tui.engine.counters.filters import Timed
from tui.engine.counters.nvidia_sheet import NvidiaSheet
from tui.engine.model import Samples
from tui.engine.model.launches import Launches
from tui.engine.model.roofline import Roofline
from tui.engine.roofline.datasheets import datasheet_of
from tui.engine.roofline.placement import Placed


def sheet_of(
    launches: Launches, method: Method | None = None, samples: Samples | None = None
) -> CounterSheet:
    """`samples` give the stall reasons where the counters have none."""
    if launches.workload:
        from tui.engine.counters.amd.sheet import AmdSheet

        return AmdSheet(launches, method)
    return NvidiaSheet(launches, method, samples)


class OnRoofline(NamedTuple):
    points: list[Placed]
    why_unplaced: str  # if there are no points
    verdict: Verdict
    roofs: Roofline | None  # the profile's own
    are_roofs_per_kernel: bool  # they depend on its precision, and not only on its GPU


def on_roofline(timed: Timed) -> OnRoofline:
    if timed.launches.workload:
        return _workload_on_roofline(timed)
    sheet = NvidiaSheet(timed.launches)
    if sheet.trace:
        why = "a trace has no counters. The Trace tab places the operators whose shapes it has"
        gpu = sheet.trace.gpus.get(timed.launches.gpu or 0)
        roofs = datasheet_of(gpu) if gpu else None
        return OnRoofline([], why, sheet.verdict, roofs, False)
    points = nvidia.placed_by(sheet)
    why = "" if points else nvidia.why_unplaced(sheet)
    return OnRoofline(
        points, why, sheet.verdict, nvidia.roofs_of(sheet), bool(sheet.value("tensor_flops"))
    )


def _workload_on_roofline(timed: Timed) -> OnRoofline:
    from tui.engine.counters.amd import on_roofline as amd
    from tui.engine.counters.amd.sheet import AmdSheet

    sheet = AmdSheet(timed.launches)
    precisions = amd.precisions_of(sheet)[:1]
    point = amd.point_of(1, timed, precisions[0]) if precisions else None
    points = [*point.placed.values()] if point else []
    why = "" if points else amd.why_unplaced(sheet)
    return OnRoofline(points, why, sheet.verdict, amd.roofs_of(sheet, precisions), True)
