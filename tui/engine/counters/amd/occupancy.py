"""Occupancy on AMD GPUs: the waves per CU, and their limiter."""

from enum import StrEnum
from math import ceil
from typing import NamedTuple

from tui.engine.counters.amd.sheet import AmdSheet

_SGPRS = 800  # of a SIMD
_BARRIERS = 16  # of a CU: one for each workgroup of several waves
_SIMDS = 4


class Limiter(StrEnum):
    VGPRS = "VGPRs"
    SGPRS = "SGPRs"
    LDS = "LDS"
    SHAPE = "the workgroup size"


class Occupancy(NamedTuple):
    waves: int  # on a CU
    most: int
    limit: Limiter | None
    used: int = 0  # of the limiting resource
    enough: int = 0  # the most of it that would fit more waves

    @property
    def share(self) -> float:
        return self.waves / self.most


def register_file(arch: str) -> tuple[int, int, bool]:
    """Return a SIMD's registers per lane, their allocation step, and whether AGPRs share them."""
    return (256, 4, False) if arch in ("gfx906", "gfx908") else (512, 8, True)


def lds_of(arch: str) -> tuple[int, int]:
    """Return a CU's bytes of LDS, and their allocation step."""
    return (160 << 10, 1280) if arch == "gfx950" else (64 << 10, 512)


def occupancy(arch: str, most: int, threads: int, vgprs: int, sgprs: int, lds: int) -> Occupancy:
    """A workgroup goes on a CU whole, or not at all."""
    size, step, _ = register_file(arch)
    lds_size, lds_step = lds_of(arch)
    waves = ceil(threads / 64)
    groups = {
        Limiter.SHAPE: min(most // waves, _BARRIERS if waves > 1 else most),
        Limiter.VGPRS: size // (ceil(max(vgprs, 1) / step) * step) * _SIMDS // waves,
        Limiter.LDS: lds_size // lds if lds else most,
        Limiter.SGPRS: _SGPRS // sgprs * _SIMDS // waves if sgprs else most,
    }
    limit = min(groups, key=groups.__getitem__)
    count = groups[limit]
    wanted = ceil((count + 1) * waves / _SIMDS)  # waves on a SIMD, for one workgroup more
    used, enough = {
        Limiter.SHAPE: (threads, 0),
        Limiter.VGPRS: (vgprs, size // wanted // step * step),
        Limiter.LDS: (lds, lds_size // (count + 1) // lds_step * lds_step),
        Limiter.SGPRS: (sgprs, _SGPRS // wanted // 16 * 16),
    }[limit]
    return Occupancy(count * waves, most, limit if count * waves < most else None, used, enough)


def occupancy_of(launch: AmdSheet) -> Occupancy | None:
    """Compute one launch's occupancy from its shape and resources, not from counters."""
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
