"""Architectures by name, and a GPU as its driver describes it."""

import re
from collections.abc import Callable
from dataclasses import dataclass


def arch_number(arch: str | None) -> int:
    """90 for sm_90a, and 0 when unknown."""
    match = re.match(r"sm_(\d+)", arch or "")
    return int(match[1]) if match else 0


def is_amd(arch: str | None) -> bool:
    return arch is not None and arch.startswith("gfx")


def usual_lanes(arch: str | None) -> int:
    """Give the lanes of a warp or a wave, unless the build asks for others."""
    return 64 if is_amd(arch) and not re.match(r"gfx1\d\w\w|gfx1\d-", arch or "") else 32


def is_same_arch(one: str, other: str) -> bool:
    """Take sm_90 and sm_90a for the same."""
    return one == other or 0 < arch_number(one) == arch_number(other)


@dataclass(frozen=True)
class Gpu:
    name: str
    major: int
    minor: int
    multiprocessors: int
    index: int = 0  # among those that CUDA_VISIBLE_DEVICES leaves
    uuid: str = ""
    memory_bytes: int = 0
    l2_bytes: int = 0
    is_integrated: bool = False  # it shares the host's memory
    is_mig: bool = False
    shared_bytes: int = 0  # the most that an SM can have

    @property
    def arch(self) -> str:
        return f"sm_{self.major}{self.minor}"

    @property
    def address(self) -> str:
        return f"cuda:{self.index}"


FindGpu = Callable[[], Gpu | None]
"""How a lower layer is handed the installed GPU. Asking is slow, so it asks only if it must."""


def fixed_lanes(arch: str | None) -> int | None:
    """Give an AMD target's wave size where it has only one, as profilers record none."""
    return usual_lanes(arch) if (arch or "").startswith("gfx9") else None
