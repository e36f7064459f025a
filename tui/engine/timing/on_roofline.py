"""A kernel on the roofline without having run: a point for each memory level."""

from contextlib import suppress

from tui.engine.base.errors import InputError
from tui.engine.base.units import is_plausible
from tui.engine.model.estimate import Estimate
from tui.engine.model.roofline import DRAM, Roofline
from tui.engine.roofline.datasheets import find_datasheet
from tui.engine.roofline.placement import Placed


def placed_by(estimate: Estimate) -> list[Placed]:
    """Place it in the precision that has most of its work."""
    if not (estimate.best_ns and estimate.time_ns and estimate.flops):
        return []
    precision, traffic = max(estimate.flops, key=estimate.flops.__getitem__), estimate.traffic
    moved = {
        DRAM: traffic.dram_read + traffic.dram_written,
        "L2": traffic.l2_read + traffic.l2_written,
        "L1": estimate.l1_bytes,
    }
    flops, seconds = estimate.flops[precision], estimate.best_ns / 1e9
    return [
        Placed(f"modelled at {level}", flops, size, seconds, precision, level)
        for level, size in moved.items()
        if is_plausible(flops, size, seconds)
    ]


def roofs_for(estimate: Estimate) -> Roofline | None:
    with suppress(InputError):
        return find_datasheet(estimate.gpu)
    return None
