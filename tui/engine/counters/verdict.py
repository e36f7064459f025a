"""The bottleneck of a kernel on an NVIDIA GPU, in one line."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tui.engine.counters.counter_sheet import CounterSheet
from tui.engine.counters.figures import BUSY_PERCENT, Bound, Verdict

NOT_STALLS = ("selected", "not_selected", "other")


class _Load(NamedTuple):
    """One unit's utilization."""

    key: str
    name: str
    percent: float


def _busiest(sheet: CounterSheet, keys: Iterable[str]) -> _Load | None:
    known = [
        _Load(key, sheet.metrics[key].name, value)
        for key in keys
        if (value := sheet.value(key)) is not None
    ]
    return max(known, key=lambda load: load.percent, default=None)


def verdict_of(sheet: CounterSheet, stalls: Mapping[str, float]) -> Verdict:
    known = {key: value for key in ("compute", "memory") if (value := sheet.value(key)) is not None}
    if "memory" not in known and (dram := sheet.value("dram") or 0) >= BUSY_PERCENT:
        known["memory"] = dram
    ranked = sorted(known.items(), key=lambda item: -item[1])
    sides = f"{' and '.join(f'{key} {value:.0f}%' for key, value in ranked)} of peak"
    if max(known.values(), default=0) < BUSY_PERCENT:
        if len(known) < 2:
            return Verdict(None, "compute and memory throughput were not both collected")
        return Verdict(Bound.LATENCY, "; ".join([sides, *_why_idle(sheet), *_top_stall(stalls)]))
    memory = known.get("memory", 0)
    pipe = _busiest(sheet, (key for key in sheet.metrics if key.startswith("pipe_")))
    # SM throughput includes the load/store pipe, and then only repeats the memory figure.
    is_issuing_loads = pipe and pipe.key == "pipe_lsu" and memory >= BUSY_PERCENT
    if memory >= known.get("compute", 0) or is_issuing_loads:
        return Verdict(Bound.BANDWIDTH, "; ".join([sides, *_memory_evidence(sheet)]))
    details = [f"the {pipe.name} pipe is at {pipe.percent:.0f}%"] if pipe else []
    return Verdict(Bound.COMPUTE, "; ".join([sides, *details]))


def _memory_evidence(sheet: CounterSheet) -> Iterator[str]:
    level = _busiest(sheet, ("dram", "l2", "l1"))
    if level and level.percent >= BUSY_PERCENT / 2:
        yield f"{level.name} is the busiest level"
    if (excess := sheet.value("excess_sectors") or 0) >= 25:
        yield f"{excess:.0f}% of global sectors are excessive (uncoalesced)"


def _why_idle(sheet: CounterSheet) -> Iterator[str]:
    waves, occupancy = sheet.value("waves"), sheet.value("occupancy")
    if waves is not None and waves < 0.8:
        blocks = sheet.value("grid")
        yield f"{f'a grid of {blocks:,.0f}' if blocks else 'the grid'} cannot fill the GPU"
    elif occupancy is not None and occupancy < 50:
        yield f"occupancy is {occupancy:.0f}%"


def _top_stall(stalls: Mapping[str, float]) -> Iterator[str]:
    real = {reason: share for reason, share in stalls.items() if reason not in NOT_STALLS}
    if top := max(real, key=real.__getitem__, default=None):
        yield f"warps stall {real[top]:.0f}% of the time on {top.replace('_', ' ')}"
