"""A profiled kernel on the roofline: a point for each memory level, and the profile's own roofs."""

from tui.engine.base.units import is_plausible
from tui.engine.counters.counter_sheet import CounterSheet
from tui.engine.model.roofline import DRAM, Ceiling, Roofline
from tui.engine.roofline.placement import Placed

_NOTE = "These are the hardware's peaks at the profile's clocks, which no kernel quite reaches."


def placed_by(sheet: CounterSheet) -> list[Placed]:
    """Place the kernel in the precision that has most of its work."""
    flops = {precision: sheet.value(f"{precision}_flops") or 0 for precision in ("fp32", "fp64")}
    precision, seconds = max(flops, key=flops.__getitem__), (sheet.value("duration") or 0) / 1e9
    traffic = {level: sheet.value(f"{level.lower()}_bytes") or 0 for level in (DRAM, "L2", "L1")}
    return [
        Placed(f"at {level}", flops[precision], moved, seconds, precision, level)
        for level, moved in traffic.items()
        if is_plausible(flops[precision], moved, seconds)
    ]


def why_unplaced(sheet: CounterSheet) -> str:
    for key in ("fp32_flops", "duration", "dram_bytes"):
        if reason := sheet.figure(key).reason:
            return reason
    return "it does no FP32 or FP64 arithmetic outside the tensor cores"


def roofs_of(sheet: CounterSheet) -> Roofline | None:
    peaks = {
        name: (sheet.value(f"{name.lower()}_peak") or 0) / 1e9 for name in ("fp32", "fp64", DRAM)
    }
    if not is_plausible(*peaks.values()):
        return None
    ceilings = (
        Ceiling("memory" if name == DRAM else "compute", name, float(f"{peak:.3g}"))
        for name, peak in peaks.items()
    )
    return Roofline(
        sheet.launches.device or "the profiled GPU", "gpu", "file", tuple(ceilings), notes=(_NOTE,)
    )
