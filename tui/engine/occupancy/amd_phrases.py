"""What is said of occupancy on an AMD GPU alone."""

from collections.abc import Iterator

from tui.engine.base.text_table import text_table
from tui.engine.base.units import percent
from tui.engine.base.words import counted
from tui.engine.gpu.amd import SIMDS, AmdTarget, amd_boards
from tui.engine.gpu.table import Device
from tui.engine.occupancy import what_if
from tui.engine.occupancy.calculator import Occupancy, calculate, on_target

Pairs = Iterator[tuple[str, str]]
LIMIT_NAMES = {
    **{"warps": "wave slots", "registers": "VGPRs", "sgprs": "SGPRs", "shared": "LDS"},
    "blocks": "barriers",
}


def residents(now: Occupancy) -> str:
    return f"{counted(now.blocks, 'workgroup')}, {counted(now.warps, 'wave')}"


def notes(now: Occupancy, target: AmdTarget) -> Iterator[str]:
    if now.blocks and (now.waves_per_simd or 0) > -(-now.warps // SIMDS):
        yield (
            f"The compiler reports {now.waves_per_simd} waves per SIMD, but only whole workgroups "
            f"are resident, which gives {now.warps / SIMDS:g}."
        )
    if now.usage.agprs and target.agprs == "none":
        yield f"{target.name} has no AGPRs, so they count as VGPRs."
    if idle := -now.usage.threads % now.usage.lanes:
        yield f"The last wave of each workgroup has {counted(idle, 'idle lane')}."


def allocation(now: Occupancy) -> Pairs:
    yield "Waves", f"{now.usage.warps:,}"
    yield "VGPRs", f"{now.registers_allocated:,}"
    yield "LDS", f"{now.shared_allocated:,} B of {now.shared_configured:,}"


def physical_limits(target: AmdTarget) -> Pairs:
    figures = {
        "Threads per wave": target.lanes,
        f"SIMDs per {target.unit}": SIMDS,
        "Waves per SIMD": target.waves_per_simd,
        f"Barriers per {target.unit}": target.blocks,
        "Threads per workgroup": target.threads_per_block,
        "VGPRs per lane of a SIMD": target.vgprs_per_lane,
        "VGPRs per thread": target.registers_per_thread,
        "VGPR allocation unit": target.register_unit,
        "AGPRs": target.agprs,
        f"LDS per {target.unit} (B)": target.shared,
        "LDS per workgroup (B)": target.shared_per_block,
    }
    for label, figure in figures.items():
        yield label, f"{figure:,}" if isinstance(figure, int) else str(figure)


def across_gpus(own: Device, now: Occupancy, grid: int | None) -> list[str]:
    compared = [board.device for board in amd_boards() if board.is_compared]
    rows = []
    for device in (*([own] if own.gpu and own not in compared else []), *compared):
        usage = now.usage if device == own else on_target(now.usage, device.capability)
        there = calculate(device.capability, usage)
        rounds = what_if.waves(there, device.multiprocessors, grid)
        limits = ", ".join(LIMIT_NAMES[name] for name in there.binding)
        rows.append(
            (
                device.name,
                device.capability.name,
                str(there.blocks),
                str(there.waves_per_simd),
                percent(there.share),
                f"{rounds.count:.2f}" if rounds else "",
                limits if there.blocks else f"{limits} (cannot run)",
            )
        )
    names = ("GPU", "Target", "Groups", "Waves/SIMD", "Occ.", "Rounds", "Limited by")
    return text_table(rows, names, left=(0, 1, 6))
