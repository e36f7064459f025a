"""The arithmetic of occupancy, which from capability 3.0 on agrees with NVIDIA's own.

For AMD's targets, the waves per SIMD agree with LLVM's.
"""

from dataclasses import dataclass, replace

from tui.engine.gpu.amd import MOST_VGPRS, SIMDS, AmdTarget
from tui.engine.gpu.table import KIB, WARP, Capability, capabilities

MOST_BARRIERS = 16
MOST_SGPRS = 108  # with VCC and the others that the hardware adds
_WAVES_BY_SGPRS = ((80, 10), (88, 9), (100, 8), (MOST_SGPRS, 7))  # up to gfx9
MOST_BLOCKS = (1 << 31) - 1  # along x
MOST_STATIC_SHARED = 48 * KIB
Limit = tuple[int | None, str | None]
"""Blocks per SM, or None for no limit, and the reason if that is 0."""


@dataclass(frozen=True)
class Usage:
    """What one block asks for."""

    threads: int
    registers: int
    static_shared: int = 0
    dynamic_shared: int = 0
    carveout: int | None = None  # the percentage of the most shared memory that is preferred
    barriers: int = 1
    virtual_resources: int = 0
    agprs: int = 0
    sgprs: int = 0
    lanes: int = WARP

    @property
    def shared(self) -> int:
        return self.static_shared + self.dynamic_shared

    @property
    def warps(self) -> int:
        return -(-self.threads // self.lanes)


@dataclass(frozen=True)
class Occupancy:
    capability: Capability
    usage: Usage
    blocks: int
    limits: dict[str, int | None]  # blocks per SM under each resource alone
    broken: tuple[str, ...]  # why the launch cannot run
    registers_allocated: int
    shared_allocated: int
    shared_configured: int  # of the SM
    waves_per_simd: int | None = None  # as LLVM counts them, in parts of workgroups too

    @property
    def warps(self) -> int:
        return self.blocks * self.usage.warps

    @property
    def threads(self) -> int:
        return self.blocks * self.usage.threads

    @property
    def share(self) -> float:
        return self.warps / self.capability.warps

    @property
    def binding(self) -> list[str]:
        return [name for name, blocks in self.limits.items() if blocks == self.blocks]


def on_target(usage: Usage, capability: Capability) -> Usage:
    """Give it the usual wave or warp of that GPU."""
    return replace(usage, lanes=capability.lanes if isinstance(capability, AmdTarget) else WARP)


def calculate(capability: Capability, usage: Usage) -> Occupancy:
    if isinstance(capability, AmdTarget):
        return _on_amd(capability, usage)
    shared = round_up(usage.shared + capability.shared_reserve, capability.shared_unit)
    configured = _shared_configured(capability, usage.carveout, shared)
    limits: dict[str, Limit] = {
        "warps": _by_warps(capability, usage),
        "registers": _by_registers(capability, usage),
        "shared": _by_shared(capability, usage, shared, configured),
        "blocks": (capability.blocks, None),
        "barriers": _by_barriers(capability, usage),
    }
    if usage.virtual_resources and capability.virtual_resources:
        limits = {"virtual": _by_virtual_resources(capability, usage), **limits}
    return Occupancy(
        capability,
        usage,
        min(blocks for blocks, _ in limits.values() if blocks is not None),
        {name: blocks for name, (blocks, _) in limits.items()},
        tuple(reason for _, reason in limits.values() if reason),
        _registers_allocated(capability, usage),
        shared,
        configured,
    )


def _on_amd(target: AmdTarget, usage: Usage) -> Occupancy:
    waves, most = usage.warps, target.waves_per_simd
    file, vgprs = _vgprs(target, usage)
    by_sgprs = next((count for sgprs, count in _WAVES_BY_SGPRS if usage.sgprs <= sgprs), 0)
    by_sgprs = most if target.is_rdna and by_sgprs else by_sgprs
    named = usage.registers + (usage.agprs if target.agprs == "none" else 0)
    excesses = {
        "warps": (usage.threads, target.threads_per_block, "threads"),
        "registers": (max(named, usage.agprs), MOST_VGPRS, "VGPRs or AGPRs"),
        "sgprs": (usage.sgprs, MOST_SGPRS, "SGPRs"),
        "shared": (usage.shared, target.shared_per_block, "B of LDS"),
    }
    limits = {
        "warps": target.warps // waves,
        "registers": file // vgprs * SIMDS // waves,
        "sgprs": by_sgprs * SIMDS // waves if by_sgprs < most else None,
        "shared": target.shared // usage.shared if usage.shared else None,
        "blocks": target.blocks if waves > 1 else None,  # a lone wave takes no barrier
    }
    broken = []
    for name, (asked, limit, unit) in excesses.items():
        if asked > limit:
            limits[name] = 0
            broken.append(f"{asked:,} {unit} exceed the limit of {limit:,}")
    groups = min(n for name in ("warps", "shared", "blocks") if (n := limits[name]) is not None)
    per_simd = 0 if broken else min(most, file // vgprs, by_sgprs, -(-groups * waves // SIMDS))
    if not (broken or limits["registers"]):
        broken.append(f"its {waves} waves of {vgprs} VGPRs do not fit on one {target.unit}")
    return Occupancy(
        target,
        usage,
        min(count for count in limits.values() if count is not None),
        limits,
        tuple(broken),
        waves * usage.lanes * vgprs,
        usage.shared,
        target.shared,
        per_simd,
    )


def _vgprs(target: AmdTarget, usage: Usage) -> tuple[int, int]:
    """Give what a SIMD has for each lane of such waves, and what one of them takes."""
    used = {
        "apart": max(usage.registers, usage.agprs),
        "shared": round_up(usage.registers, 4) + usage.agprs,
        "none": usage.registers + usage.agprs,
    }[target.agprs]
    halves = max(usage.lanes // target.lanes, 1)  # RDNA runs a wave of 64 as two halves
    return target.vgprs_per_lane // halves, round_up(max(used, 1), target.register_unit // halves)


def round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def _by_warps(capability: Capability, usage: Usage) -> Limit:
    if usage.threads > (most := capability.threads_per_block):
        return 0, f"{usage.threads:,} threads exceed the limit of {most:,} per block"
    return capability.warps // usage.warps, None


def _registers_allocated(capability: Capability, usage: Usage) -> int:
    if capability.allocates_registers_by_block:
        threads = round_up(usage.warps, capability.warp_unit) * WARP
        return round_up(threads * usage.registers, capability.register_unit)
    return usage.warps * round_up(WARP * usage.registers, capability.register_unit)


def _by_registers(capability: Capability, usage: Usage) -> Limit:
    if usage.registers > (most := capability.registers_per_thread):
        return 0, f"{usage.registers:,} registers exceed the limit of {most} per thread"
    checked = allocated = _registers_allocated(capability, usage)
    if not allocated:
        return None, None
    if capability.allocates_registers_by_block:
        blocks = capability.registers // allocated
    else:
        per_warp, parts = allocated // usage.warps, capability.warp_unit
        blocks = capability.registers // parts // per_warp * parts // usage.warps
        # A launch is checked as if it took from every part alike. 6.0 is held to 6.1's four parts,
        # so that what runs on one Pascal GPU runs on all.
        held_to = capabilities()["6.1"] if capability.name == "6.0" else capability
        checked = per_warp * round_up(usage.warps, held_to.warp_unit)
    if checked > (most := capability.registers_per_block):
        return 0, f"the block needs {checked:,} registers, over the limit of {most:,} per block"
    return blocks, None


def _shared_configured(capability: Capability, carveout: int | None, one_block: int) -> int:
    """A carveout is a preference: it is rounded up, and raised until one block fits."""
    preferred = capability.shared * (100 if carveout is None else carveout) // 100
    sizes = (size for size in capability.carveouts if size >= max(preferred, one_block))
    return next(sizes, capability.shared)


def _by_shared(capability: Capability, usage: Usage, allocated: int, configured: int) -> Limit:
    if usage.shared > (most := capability.shared_per_block):
        return 0, f"{usage.shared:,} B of shared memory exceed the limit of {most:,} per block"
    if usage.static_shared > MOST_STATIC_SHARED:
        return 0, (
            f"{usage.static_shared:,} B of static shared memory exceed the limit of "
            f"{MOST_STATIC_SHARED:,}; more must be dynamic"
        )
    return configured // allocated if allocated else None, None


def _by_barriers(capability: Capability, usage: Usage) -> Limit:
    if usage.barriers > MOST_BARRIERS:
        return 0, f"{usage.barriers:,} barriers exceed the limit of {MOST_BARRIERS} per block"
    is_limited = capability.barriers and usage.barriers
    return capability.barriers // usage.barriers if is_limited else None, None


def _by_virtual_resources(capability: Capability, usage: Usage) -> Limit:
    if (asked := usage.virtual_resources) > (most := capability.virtual_resources):
        return 0, f"{asked:,} virtual resources exceed the limit of {most} per SM"
    return most // asked, None
