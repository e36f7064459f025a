"""Occupancy in words and tables, the same on screen and in print."""

from collections.abc import Iterator
from enum import StrEnum

from tui.engine.base.text_table import text_table
from tui.engine.base.units import percent
from tui.engine.base.words import capitalised, counted, listed
from tui.engine.gpu.amd import SIMDS, AmdTarget
from tui.engine.gpu.amd_words import in_amds_words
from tui.engine.gpu.table import WARP, Capability, compared_gpus
from tui.engine.occupancy import amd_phrases, what_if
from tui.engine.occupancy.calculator import MOST_STATIC_SHARED, Occupancy, calculate
from tui.engine.occupancy.fields import Case
from tui.engine.occupancy.what_if import Lever

Pairs = Iterator[tuple[str, str]]
_LIMIT_NAMES = {"shared": "shared memory", "blocks": "block slots", "virtual": "virtual resources"}

SPILLS_ALREADY = "It spills already, and would spill more with fewer registers."
_OPT_IN = "Above 48 KiB, set cudaFuncAttributeMaxDynamicSharedMemorySize."
_OTHER_WARPS = (
    "Another num_warps is other code. Compare some with --num-warps 2,4,8 in b, and then U."
)


class Topic(StrEnum):
    """What a piece of advice is about. The value is its label."""

    BAD_INPUT = "Error"
    COMPILED = "Built"
    CANNOT_LAUNCH = "Fails"
    NEXT_STEP = "Next"
    CUDA = "CUDA"
    ROOM = "Room"
    BEST_BLOCK = "Best"
    GRID = "Grid"
    NOTE = "Note"


def unit_of(capability: Capability) -> str:
    return capability.unit if isinstance(capability, AmdTarget) else "SM"


def worded(text: str, capability: Capability) -> str:
    """Put it in the words of that GPU's vendor."""
    return in_amds_words(text, capability.unit) if isinstance(capability, AmdTarget) else text


def limiters(now: Occupancy) -> list[str]:
    return [_limit_name(now, name) for name in now.binding]


def _limit_name(now: Occupancy, name: str) -> str:
    is_amd = isinstance(now.capability, AmdTarget)
    return (amd_phrases.LIMIT_NAMES if is_amd else _LIMIT_NAMES).get(name, name)


def residents(now: Occupancy) -> str:
    if isinstance(now.capability, AmdTarget):
        return amd_phrases.residents(now)
    counts = ((now.blocks, "block"), (now.warps, "warp"), (now.threads, "thread"))
    return ", ".join(counted(count, noun) for count, noun in counts)


def launch_bounds(now: Occupancy, blocks: int) -> str:
    """HIP's second bound counts waves per SIMD, where CUDA's counts blocks per SM."""
    is_amd = isinstance(now.capability, AmdTarget)
    least = -(-blocks * now.usage.warps // SIMDS) if is_amd else blocks
    return f"__launch_bounds__({now.usage.threads}, {least})"


def advice(case: Case) -> Iterator[tuple[Topic, str]]:
    return ((topic, worded(text, case.device.capability)) for topic, text in _advice(case))


def _room(registers: int, shared_bytes: int) -> str:
    more = [f"{counted(registers, 'more register')} per thread"] if registers else []
    more += [f"{shared_bytes:,} B more shared memory per block"] if shared_bytes else []
    if not more:
        return "There is no room for more registers per thread, or more shared memory per block."
    return f"Occupancy is unchanged with up to {', or '.join(more)}."


def _advice(case: Case) -> Iterator[tuple[Topic, str]]:
    now = case.occupancy
    if now.broken:
        yield Topic.CANNOT_LAUNCH, f"This launch cannot run: {'; '.join(now.broken)}."
    if would_spill_more(case):
        yield Topic.NEXT_STEP, SPILLS_ALREADY
    elif step := next_step(now, case.triton_stages):
        yield Topic.NEXT_STEP, step
    if case.cuda_problem:
        yield Topic.CUDA, case.cuda_problem
    if room := what_if.room(now):
        yield Topic.ROOM, _room(room["registers"], room["shared"])
    if case.is_of_triton:
        yield Topic.BEST_BLOCK, _OTHER_WARPS
    elif best := what_if.best_block_sizes(now):
        sizes = listed(str(there.usage.threads) for there in best)
        yield Topic.BEST_BLOCK, f"{sizes} threads per block give {percent(best[0].share)}."
    if case.grid and now.blocks:
        # A wave is something else on AMD.
        yield Topic.GRID, _waves(case, "wave" if now.waves_per_simd is None else "round")
    yield from (
        (Topic.NOTE, text) for text in notes(now) if not (case.is_of_triton and text == _OPT_IN)
    )


def would_spill_more(case: Case) -> bool:
    """Tell whether more warps would take fewer registers than the kernel already lacks."""
    return case.spills and bool(case.occupancy.blocks) and "registers" in case.occupancy.binding


def notes(now: Occupancy) -> Iterator[str]:
    if isinstance(now.capability, AmdTarget):
        yield from amd_phrases.notes(now, now.capability)
        return
    if now.blocks and now.usage.shared > MOST_STATIC_SHARED:
        yield _OPT_IN
    if now.usage.carveout is not None and not now.capability.carveouts:
        yield f"{now.capability.name} has no carveout, so it is ignored."
    if idle := -now.usage.threads % WARP:
        yield f"The last warp of each block has {counted(idle, 'idle lane')}."
    if now.blocks and "virtual" in now.binding:
        yield (
            "A block that uses tensor memory holds the SM's virtual resources. "
            "Another can start once it has run tcgen05.relinquish_alloc_permit."
        )


def next_step(now: Occupancy, triton_stages: int | None = None) -> str | None:
    return (text := _next_step(now, triton_stages)) and worded(text, now.capability)


def _next_step(now: Occupancy, triton_stages: int | None) -> str | None:
    if now.share == 1:
        return "The SM is full: no more warps fit."
    if (change := what_if.best_change(now)) is None:
        limits = listed(limiters(now))
        return None if now.broken else f"No single change helps. Occupancy is limited by {limits}."
    lever, step = change
    shares = f"{percent(now.share)} -> {percent(step.result.share)}"
    gain = f"{counted(step.result.blocks, 'block')} per SM ({shares})"
    if lever is Lever.CARVEOUT:
        return f"A carveout of 100% gives {gain}."
    if lever is Lever.BLOCK_SIZE and triton_stages:
        return "Only a higher num_warps fits more warps."
    if lever is Lever.BLOCK_SIZE:
        return f"{step.result.usage.threads} threads per block give {gain}."
    savings = listed(_saving(name, amount) for name, amount in step.savings.items())
    verb = "gives" if list(step.savings.values()) == [1] else "give"
    if triton_stages:
        return f"{savings} {verb} {gain}: {_in_triton(step, triton_stages)}."
    bound = f": `{launch_bounds(now, step.result.blocks)}`"
    return f"{savings} {verb} {gain}{bound if 'registers' in step.savings else '.'}"


def _in_triton(step: what_if.Step, stages: int) -> str:
    ways = ["smaller tiles"]
    if "shared" in step.savings and stages > 1:
        ways.append("a lower `num_stages`")
    elif "registers" in step.savings and not isinstance(step.result.capability, AmdTarget):
        ways.append(f"`maxnreg={step.result.usage.registers}`")
    return " or ".join(ways)


def _saving(name: str, amount: int) -> str:
    if name == "shared":
        return f"{amount:,} B less shared memory"
    return counted(amount, "fewer SGPR" if name == "sgprs" else f"fewer {name.removesuffix('s')}")


def _waves(case: Case, wave: str) -> str:
    waves = what_if.waves(case.occupancy, case.device.multiprocessors, case.grid)
    if waves is None:
        return f"{wave.title()}s depend on the number of SMs, so name a GPU, not a capability."
    text = (
        f"{waves.count:,.2f} {wave}s of {waves.blocks_per_wave:,} blocks on the {case.device.name}"
    )
    if not waves.idle_share:
        return f"{text}, with no tail effect."
    full = [size for size in (waves.whole_grid - waves.blocks_per_wave, waves.whole_grid) if size]
    return (
        f"{text}. The last {wave} has {counted(waves.in_last, 'block')}, so "
        f"{percent(waves.idle_share)} of the launch's block slots are idle. "
        f"Full {wave}s: {' or '.join(f'{size:,}' for size in full)} blocks."
    )


def limit_rows(now: Occupancy) -> Iterator[tuple[str, int | None, bool]]:
    """List each limit's name, the blocks per SM that it allows, and whether it is the limiter."""
    for name, blocks in now.limits.items():
        yield capitalised(_limit_name(now, name)), blocks, name in now.binding


def allocation(now: Occupancy) -> Pairs:
    if isinstance(now.capability, AmdTarget):
        yield from amd_phrases.allocation(now)
        return
    yield "Warps", f"{now.usage.warps:,}"
    yield "Registers", f"{now.registers_allocated:,}"
    reserve = now.capability.shared_reserve
    note = f", including {reserve:,} B reserved by the CUDA runtime" if reserve else ""
    yield "Shared memory", f"{now.shared_allocated:,} B of the SM's {now.shared_configured:,}{note}"


def physical_limits(capability: Capability) -> Pairs:
    if isinstance(capability, AmdTarget):
        yield from amd_phrases.physical_limits(capability)
        return
    figures = {
        "Threads per warp": WARP,
        "Warps per SM": capability.warps,
        "Threads per SM": capability.warps * WARP,
        "Blocks per SM": capability.blocks,
        "Threads per block": capability.threads_per_block,
        "Warp allocation granularity": capability.warp_unit,
        "Registers per SM": capability.registers,
        "Registers per block": capability.registers_per_block,
        "Registers per thread": capability.registers_per_thread,
        "Register allocation unit": capability.register_unit,
        "Registers allocated per": "block" if capability.allocates_registers_by_block else "warp",
        "Shared memory per SM (B)": capability.shared,
        "Shared memory per block (B)": capability.shared_per_block,
        "Shared allocation unit (B)": capability.shared_unit,
        "Barriers per SM": capability.barriers or "no limit",
    }
    if capability.virtual_resources:
        figures["Virtual resources per SM"] = capability.virtual_resources
    for label, figure in figures.items():
        yield label, f"{figure:,}" if isinstance(figure, int) else str(figure)


def across_gpus(case: Case) -> list[str]:
    """Tabulate the same block on the compared GPUs, under a heading."""
    if isinstance(case.device.capability, AmdTarget):
        return amd_phrases.across_gpus(case.device, case.occupancy, case.grid)
    own = [case.device] if case.device.gpu and case.device not in compared_gpus() else []
    rows = []
    for device in (*own, *compared_gpus()):
        there = calculate(device.capability, case.occupancy.usage)
        waves = what_if.waves(there, device.multiprocessors, case.grid)
        limits = ", ".join(there.binding)
        rows.append(
            (
                device.name.removeprefix("NVIDIA ")[:12],
                device.capability.name,
                str(device.multiprocessors),
                str(there.blocks),
                percent(there.share),
                f"{waves.count:.2f}" if waves else "",
                percent(waves.idle_share) if waves else "",
                limits if there.blocks else f"{limits} (cannot run)",
            )
        )
    names = ("GPU", "CC", "SMs", "Blocks/SM", "Occ.", "Waves", "Idle", "Limited by")
    return text_table(rows, names, left=(0, 7))
