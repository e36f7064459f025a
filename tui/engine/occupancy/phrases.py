"""Occupancy in words and tables, the same on screen and in print."""

from collections.abc import Iterator
from dataclasses import replace

from tui.engine.base.units import percent as percent
from tui.engine.base.words import capitalised, counted, listed
from tui.engine.gpu.table import WARP, Capability, compared_gpus
from tui.engine.occupancy import what_if
from tui.engine.occupancy.calculator import MOST_STATIC_SHARED, Occupancy, calculate
from tui.engine.occupancy.fields import Case

Pairs = Iterator[tuple[str, str]]


def residents(now: Occupancy) -> str:
    counts = ((now.blocks, "block"), (now.warps, "warp"), (now.threads, "thread"))
    return ", ".join(counted(*each) for each in counts)


def launch_bounds(threads: int, blocks: int) -> str:
    return f"__launch_bounds__({threads}, {blocks})"


def advice(case: Case) -> Pairs:
    now = case.occupancy
    if now.broken:
        yield "Fails", f"This launch cannot run: {'; '.join(now.broken)}."
    if step := _next_step(now):
        yield "Next", step
    if case.cuda_problem:
        yield "CUDA", case.cuda_problem
    if room := what_if.room(now):
        registers = counted(room["registers"], "more register")
        yield "Room", f"{registers}, or {room['shared']:,} B more shared memory, cost no block."
    if best := what_if.best_block_sizes(now):
        sizes = listed(str(each.usage.threads) for each in best)
        yield "Best", f"Blocks of {sizes} threads give {percent(best[0].share)}."
    if case.grid and now.blocks:
        yield "Grid", _waves(case)
    if now.blocks and now.usage.shared > MOST_STATIC_SHARED:
        yield "Note", "Over 48 KiB needs cudaFuncAttributeMaxDynamicSharedMemorySize to be set."
    if now.usage.carveout is not None and not now.capability.carveouts:
        yield "Note", f"{now.capability.name} has no carveout, so it is ignored."
    if idle := -now.usage.threads % WARP:
        yield "Note", f"{counted(idle, 'lane')} of each block's last warp would be idle."


def _next_step(now: Occupancy) -> str | None:
    def gain(result: Occupancy) -> str:
        change = f"{percent(now.share)} -> {percent(result.share)}"
        return f"{counted(result.blocks, 'block')} an SM ({change})"

    if now.share == 1:
        return "The SM is full: no more warps fit."
    uncarved = calculate(now.capability, replace(now.usage, carveout=None))
    if uncarved.blocks > now.blocks:
        return f"A carveout of 100% gives {gain(uncarved)}."
    if step := what_if.next_step(now):
        savings = [_saving(name, amount) for name, amount in step.savings.items()]
        is_one = list(step.savings.values()) == [1]
        bound = f": `{launch_bounds(now.usage.threads, step.result.blocks)}`"
        ending = bound if "registers" in step.savings else "."
        return f"{listed(savings)} give{'s' * is_one} {gain(step.result)}{ending}"
    best = what_if.best_block_sizes(now)
    if best and best[0].warps > now.warps:
        nearest = min(best, key=lambda each: abs(each.usage.threads - now.usage.threads))
        return f"{nearest.usage.threads} threads a block give {gain(nearest)}."
    if now.broken:
        return None
    return f"No one change helps, as {listed(now.binding)} hold it back at this block size."


def _saving(name: str, amount: int) -> str:
    if name == "shared":
        return f"{amount:,} B less shared memory"
    return counted(amount, f"fewer {name.removesuffix('s')}")


def _waves(case: Case) -> str:
    waves = what_if.waves(case.occupancy, case.device.multiprocessors, case.grid)
    if waves is None:
        return "Waves depend on the number of SMs, so name a GPU in place of the capability."
    text = f"{waves.count:,.2f} waves of {waves.blocks_per_wave:,} blocks on the {case.device.name}"
    if not waves.idle_share:
        return f"{text}, with no idle tail."
    whole = [size for size in (waves.whole_grid - waves.blocks_per_wave, waves.whole_grid) if size]
    return (
        f"{text}. The last holds {waves.in_last:,}, so {percent(waves.idle_share)} of the run's "
        f"block slots are idle. Whole waves: {' or '.join(f'{size:,}' for size in whole)} blocks."
    )


def limit_rows(now: Occupancy) -> Iterator[tuple[str, int | None, bool]]:
    """Each limit's name, the blocks that it allows, and whether it binds."""
    names = {"shared": "shared memory", "blocks": "block slots"}
    for name, blocks in now.limits.items():
        yield capitalised(names.get(name, name)), blocks, name in now.binding


def allocation(now: Occupancy) -> Pairs:
    yield "Warps", f"{now.usage.warps:,}"
    yield "Registers", f"{now.registers_allocated:,}"
    reserve = now.capability.shared_reserve
    note = f", with the {reserve:,} B that the CUDA runtime reserves" if reserve else ""
    yield "Shared memory", f"{now.shared_allocated:,} B of the SM's {now.shared_configured:,}{note}"


def physical_limits(capability: Capability) -> Pairs:
    figures = {
        "Threads a warp": WARP,
        "Warps an SM": capability.warps,
        "Threads an SM": capability.warps * WARP,
        "Blocks an SM": capability.blocks,
        "Threads a block": capability.threads_per_block,
        "Warp allocation granularity": capability.warp_unit,
        "Registers an SM": capability.registers,
        "Registers a block": capability.registers_per_block,
        "Registers a thread": capability.registers_per_thread,
        "Register allocation unit": capability.register_unit,
        "Register allocation by": "block" if capability.allocates_registers_by_block else "warp",
        "Shared bytes an SM": capability.shared,
        "Shared bytes a block": capability.shared_per_block,
        "Shared allocation unit": capability.shared_unit,
        "Barriers an SM": capability.barriers or "no limit",
    }
    for label, figure in figures.items():
        yield label, f"{figure:,}" if isinstance(figure, int) else str(figure)


def across_gpus(case: Case) -> Iterator[str]:
    """A heading, and a row for each GPU."""
    yield f"{'GPU':<12}{'cc':>5}{'SMs':>5}{'Blocks':>7}{'Occ':>6}{'Waves':>8}{'Idle':>6}  Limit"
    own = [case.device] if case.device.gpu and case.device not in compared_gpus() else []
    for device in (*own, *compared_gpus()):
        there = calculate(device.capability, case.occupancy.usage)
        waves = what_if.waves(there, device.multiprocessors, case.grid)
        count, idle = (f"{waves.count:.2f}", percent(waves.idle_share)) if waves else ("-", "-")
        yield (
            f"{device.name.removeprefix('NVIDIA ')[:12]:<12}{device.capability.name:>5}"
            f"{device.multiprocessors:>5}{there.blocks:>7}{percent(there.share):>6}{count:>8}{idle:>6}"
            f"  {', '.join(there.binding)}{' (cannot run)' * (not there.blocks)}"
        )
