"""How many of a kernel's waves a CU can hold, and what holds them back."""

from math import ceil
from typing import NamedTuple

from tui.engine.counters.amd.sheet import WorkloadSheet

LDS_BYTES = 65536
_SGPRS = 800  # of a SIMD
_BARRIERS = 16  # of a CU: one for each workgroup of several waves
_SIMDS = 4
VGPRS, SGPRS, LDS, SHAPE = "vector registers", "scalar registers", "LDS", "the workgroup's size"


class Occupancy(NamedTuple):
    waves: int  # on a CU
    most: int
    limit: str | None
    used: int = 0  # of the limiting resource
    enough: int = 0  # the most of it that would fit more waves

    @property
    def share(self) -> float:
        return self.waves / self.most


def register_file(arch: str) -> tuple[int, int, bool]:
    """A lane's registers on a SIMD, the step in which they go, and whether AGPRs share them."""
    return (256, 4, False) if arch in ("gfx906", "gfx908") else (512, 8, True)


def occupancy(arch: str, most: int, threads: int, vgprs: int, sgprs: int, lds: int) -> Occupancy:
    """A workgroup goes on a CU whole, or not at all."""
    size, step, _ = register_file(arch)
    each = ceil(threads / 64)
    groups = {
        SHAPE: min(most // each, _BARRIERS if each > 1 else most),
        VGPRS: size // (ceil(max(vgprs, 1) / step) * step) * _SIMDS // each,
        LDS: LDS_BYTES // lds if lds else most,
        SGPRS: _SGPRS // sgprs * _SIMDS // each if sgprs else most,
    }
    limit = min(groups, key=groups.__getitem__)
    count = groups[limit]
    wanted = ceil((count + 1) * each / _SIMDS)  # waves on a SIMD, for one workgroup more
    used, enough = {
        SHAPE: (threads, 0),
        VGPRS: (vgprs, size // wanted // step * step),
        LDS: (lds, LDS_BYTES // (count + 1) // 512 * 512),
        SGPRS: (sgprs, _SGPRS // wanted // 16 * 16),
    }[limit]
    return Occupancy(count * each, most, limit if count * each < most else None, used, enough)


def occupancy_of(launch: WorkloadSheet) -> Occupancy | None:
    """Of one launch, from its shape and resources and not from counters."""
    names = (
        "max_waves_per_cu",
        "Workgroup_Size",
        "Arch_VGPR",
        "Accum_VGPR",
        "SGPR",
        "LDS_Per_Workgroup",
    )
    most, threads, vgprs, agprs, sgprs, lds = (round(launch.value(name) or 0) for name in names)
    arch = launch.catalogue.arch
    if not (launch.catalogue.is_known and most and threads and vgprs):
        return None
    vgprs = vgprs + agprs if register_file(arch)[2] else max(vgprs, agprs)
    found = occupancy(arch, most, threads, vgprs, sgprs, lds)
    return found if found.waves else None  # it ran, so the figures are not what they seem
