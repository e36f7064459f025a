"""The calculator's inputs for a kernel, each with where it came from."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.units import percent
from tui.engine.gpu.amd import amd_target
from tui.engine.gpu.table import Capability, Device, namesake
from tui.engine.gpu.vendors import any_capability, any_device
from tui.engine.model import Analysis, Kernel
from tui.engine.occupancy.calculator import Occupancy
from tui.engine.occupancy.fields import FieldErrors, parse_case
from tui.engine.project.options import MOST_THREADS

ASSUMED_THREADS = 256
LAUNCH_FIELDS = ("threads", "smem", "carveout", "grid")  # what the code cannot tell


class Filled(NamedTuple):
    text: str
    origin: str = ""
    is_assumed: bool = False


def own_values(
    kernel: Kernel | None, analysis: Analysis | None, installed: Device | None = None
) -> dict[str, Filled]:
    values = {
        "cc": Filled(installed.name, "installed") if installed else Filled("9.0", "example"),
        "cuda": Filled("any"),
        "threads": Filled(str(ASSUMED_THREADS), "assumed", True),
        "regs": Filled("32", "example"),
        "static_smem": Filled("0"),
        "smem": Filled("0"),
        "carveout": Filled("default"),
        "barriers": Filled("1"),
        "grid": Filled("", "for waves"),
        "virtual": Filled("0"),
        **{"agprs": Filled("0"), "sgprs": Filled("0"), "wave_size": Filled("default")},
    }
    if kernel is None or (kernel.vendor == "amd" and not amd_target(kernel.arch)):
        return values
    resources, launch, capability = kernel.resources, kernel.launch, any_capability(kernel.arch)
    if capability and not (installed and installed.capability is capability):
        values["cc"] = Filled(capability.name, "the kernel's")
    if capability and kernel.launches and (name := kernel.launches.device):
        with suppress(InputError):  # a GPU that is not in the table still has its capability
            count = kernel.launches.first("device__attribute_multiprocessor_count")
            profiled = namesake(any_device(name), count)
            if _is_of_family(profiled.capability, capability):
                values["cc"] = Filled(profiled.name, "profiled")
    if kernel.gpu.name and (chosen := any_device(kernel.gpu.name)).capability is capability:
        values["cc"] = Filled(chosen.name, "--gpu")
    values["regs"] = Filled("", "not in file")
    values["static_smem"] = Filled("0", "assumed", True)
    if kernel.vendor == "amd":
        values["sgprs"] = Filled("0", "assumed", True)
    is_profile_alone = kernel.parameters is None and (
        kernel.is_of_workload or (kernel.launches and launch)
    )
    for name, figure in (
        ("regs", resources.registers),
        ("static_smem", resources.shared_bytes),
        ("agprs", resources.agprs),
        ("sgprs", resources.sgprs),
        ("wave_size", resources.lanes),
        ("barriers", resources.barriers),
        ("virtual", resources.virtual_resources or None),
    ):
        if figure is not None:
            values[name] = Filled(str(figure), "profile" if is_profile_alone else "compiler")
    if launch:
        values["threads"] = Filled(str(prod(launch.block)), launch.origin)
        if launch.blocks:
            values["grid"] = Filled(str(launch.blocks), launch.grid_origin or launch.origin)
        if capability and capability.carveouts and launch.configured_shared_bytes is not None:
            share = 100 * launch.configured_shared_bytes // capability.shared
            values["carveout"] = Filled(str(min(share, 100)), launch.origin)
    elif resources.max_threads and is_profile_alone and kernel.is_of_workload:
        values["threads"] = Filled(str(resources.max_threads), "profile")
    elif resources.max_threads:
        values["threads"] = Filled(str(resources.max_threads), "assumed: bound", True)
    if (known := launch or kernel.partial_launch) and known.dynamic_shared_bytes is not None:
        origin = (launch and launch.shared_origin) or known.origin
        values["smem"] = Filled(str(known.dynamic_shared_bytes), origin)
    elif resources.has_dynamic_shared:
        values["smem"] = Filled("0", "enter its size", True)
    elif resources.has_dynamic_shared is None and analysis and _uses_shared(analysis):
        origin = "enter, if any" if resources.shared_bytes else "enter its size"
        values["smem"] = Filled("0", origin, True)
    return values


def _is_of_family(one: Capability, other: Capability) -> bool:
    return one.name.partition(".")[0] == other.name.partition(".")[0]


def _uses_shared(analysis: Analysis) -> bool:
    return any(access.space == "shared" for access in analysis.accesses)


class Estimate(NamedTuple):
    occupancy: Occupancy
    assumed: tuple[str, ...]
    is_at_most: bool = False  # some of its shared memory is of unknown size

    @property
    def brief(self) -> str:
        mark = "≤" if self.is_at_most else "~" if self.assumed else ""
        return f"{mark}{percent(self.occupancy.share)}"

    def __str__(self) -> str:
        share, threads = percent(self.occupancy.share), self.occupancy.usage.threads
        basis = (
            f"assuming {' and '.join(self.assumed)}" if self.assumed else f"at {threads} threads"
        )
        return f"{'at most ' if self.is_at_most else ''}{share} occupancy {basis}"


def waves_per_simd(analysis: Analysis) -> int | None:
    """Count them as the compiler does: for the launch, or else for the largest workgroup."""
    kernel = replace(analysis.kernel, resources=analysis.resources)
    largest = {"threads": str(kernel.resources.max_threads or MOST_THREADS)}
    found = estimate(kernel, None, {} if kernel.launch else largest)
    return found.occupancy.waves_per_simd if found else None


def estimate(
    kernel: Kernel, analysis: Analysis | None, entered: Mapping[str, str]
) -> Estimate | None:
    """Calculate on the kernel's own architecture, with what the user has said of its launch."""
    if any_capability(kernel.arch) is None:
        return None
    own = own_values(kernel, analysis)
    try:
        case = parse_case({**{name: value.text for name, value in own.items()}, **entered})
    except FieldErrors:
        return None
    unknown = {name for name, value in own.items() if value.is_assumed and name not in entered}
    assumed = (f"{case.occupancy.usage.threads} threads",) if "threads" in unknown else ()
    is_at_most = bool(case.occupancy.blocks and unknown & {"static_smem", "smem"})
    return Estimate(case.occupancy, assumed, is_at_most)
