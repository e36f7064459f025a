"""The installed GPU, and a card's own figures where a roofline run has measured them."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from statistics import median

from tui.engine.base.errors import InputError
from tui.engine.devices.cuda import installed_gpu
from tui.engine.gpu.machine import Machine, machine_named, profiled_machine
from tui.engine.model.architecture import arch_number
from tui.engine.model.roofline import CONTENDED, DRAM, Roofline
from tui.engine.roofline import stored

_LEAST_SHARE = 0.4  # of a peak. Below it, a small launch was measured, and not the card


def installed_machine(arch: str | None) -> Machine | None:
    """Describe the installed GPU, if it runs code of that architecture."""
    gpu = installed_gpu()
    if gpu is None or not gpu.major * 10 <= arch_number(arch) <= arch_number(gpu.arch):
        return None
    own = {
        "device__attribute_multiprocessor_count": gpu.multiprocessors,
        "device__attribute_l2_cache_size": gpu.l2_bytes,
    }
    machine = profiled_machine(gpu.name, gpu.arch, own.get)
    return machine and with_measurements(machine)


def with_measurements(machine: Machine) -> Machine:
    """Use the newest whole measurement of such a card that nothing disturbed."""
    for result in map(_card_in, stored.kept_paths()):
        if result and machine.name in _names_of(result.device):
            return calibrated(machine, result)
    return machine


@lru_cache(maxsize=256)
def _card_in(path: Path) -> Roofline | None:
    with suppress(InputError, OSError, UnicodeError):  # the Roofline tab reports a damaged one
        for result in stored.decoded(path.read_text(), path):
            is_sound = result.is_complete and not (result.failures or CONTENDED in result.flags)
            if (result.kind, result.source) == ("gpu", "measured") and is_sound:
                return result
    return None


def _names_of(device: str) -> set[str]:
    names = {device.removeprefix("NVIDIA ")}
    with suppress(InputError):
        names.add(machine_named(device).name)
    return names


def calibrated(machine: Machine, result: Roofline) -> Machine:
    roofs = {roof.name: roof for roof in result.roofs}
    if clocks := [roof.clock_mhz for roof in roofs.values() if roof.clock_mhz]:
        machine = machine.at(median(clocks), "measured")
    if (dram := roofs.get(DRAM)) and dram.value > _LEAST_SHARE * machine.dram_gbytes:
        machine = replace(machine, dram_share=dram.value / machine.dram_gbytes)
    peak = machine.l2_slices * machine.pipes.slice * machine.clock_mhz / 1e3
    if (l2 := roofs.get("L2")) and l2.value > _LEAST_SHARE * peak:
        machine = replace(machine, l2_share=l2.value / peak)
    by_warps = [p.gflops for p in result.points if p.case.method.startswith("mma_fp16_")]
    if by_warps:
        peak = 2 * machine.pipes.tensor * machine.multiprocessors * machine.clock_mhz / 1e3
        share = max(by_warps) / peak * (2 if machine.halves_fp32_sums else 1)
        machine = replace(machine, pipes=machine.pipes._replace(mma=share))
    return replace(machine, measured_on=(result.time or "")[:10])
