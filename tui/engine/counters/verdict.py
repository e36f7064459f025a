"""What limits a kernel, in a line."""

from collections.abc import Mapping
from typing import NamedTuple

from tui.engine.counters.sheet import Sheet

BUSY_PERCENT = 60  # under it on both sides, no unit is the limit, as Nsight Compute has it too
NOT_STALLS = ("selected", "not_selected", "other")


class Verdict(NamedTuple):
    bound: str | None  # compute, bandwidth or latency
    evidence: str

    def __str__(self) -> str:
        return (
            f"{self.bound.capitalize()}-bound: {self.evidence}."
            if self.bound
            else f"No verdict: {self.evidence}."
        )


def _busiest(sheet: Sheet, keys: list[str]) -> tuple[str, float] | None:
    known = [
        (sheet.catalogue.metrics[key].name, value)
        for key in keys
        if (value := sheet.value(key)) is not None
    ]
    return max(known, key=lambda each: each[1], default=None)


def _top_stall(stalls: Mapping[str, float]) -> list[str]:
    real = {reason: share for reason, share in stalls.items() if reason not in NOT_STALLS}
    top = max(real, key=real.__getitem__, default=None)
    return [f"warps wait {real[top]:.0f}% of the time on {top.replace('_', ' ')}"] if top else []


def verdict_of(sheet: Sheet, stalls: Mapping[str, float]) -> Verdict:
    compute, level = sheet.value("compute"), _busiest(sheet, ["dram", "l2", "l1"])
    memory = sheet.value("memory")
    known = {
        name: each for name, each in (("compute", compute), ("memory", memory)) if each is not None
    }
    if memory is None and (dram := sheet.value("dram") or 0) >= BUSY_PERCENT:
        known["memory"] = dram
    facts = [
        f"{name} {each:.0f}%" for name, each in sorted(known.items(), key=lambda item: -item[1])
    ]
    sides = f"{' and '.join(facts)} of peak"
    if max(known.values(), default=0) < BUSY_PERCENT:
        if len(known) < 2:
            return Verdict(None, "compute and memory throughput were not both collected")
        return Verdict("latency", "; ".join([sides, *_why_idle(sheet), *_top_stall(stalls)]))
    pipe = _busiest(sheet, [key for key in sheet.catalogue.metrics if key.startswith("pipe_")])
    # SM throughput counts the pipe that issues loads, and then is memory's figure over again.
    is_issuing_loads = (
        pipe and pipe[0] == "Load and store" and known.get("memory", 0) >= BUSY_PERCENT
    )
    if known.get("memory", 0) >= known.get("compute", 0) or is_issuing_loads:
        details = (
            [f"{level[0]} is the busiest level"] if level and level[1] >= BUSY_PERCENT / 2 else []
        )
        if (excess := sheet.value("excess_sectors") or 0) >= 25:
            details.append(f"{excess:.0f}% of global sectors are needless")
        return Verdict("bandwidth", "; ".join([sides, *details]))
    return Verdict(
        "compute",
        "; ".join([sides, *([f"the {pipe[0]} pipe is at {pipe[1]:.0f}%"] if pipe else [])]),
    )


def _why_idle(sheet: Sheet) -> list[str]:
    waves, occupancy = sheet.value("waves"), sheet.value("occupancy")
    if waves is not None and waves < 0.8:
        blocks = sheet.value("grid")
        return [
            f"a grid of {blocks:,.0f} cannot fill the GPU"
            if blocks
            else "the grid cannot fill the GPU"
        ]
    return [f"occupancy is {occupancy:.0f}%"] if occupancy is not None and occupancy < 50 else []
