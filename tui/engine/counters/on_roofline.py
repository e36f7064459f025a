"""A profiled kernel on the roofline: a point for each memory level, and the profile's own roofs."""

from tui.engine.base.units import is_plausible
from tui.engine.counters.nvidia_sheet import NvidiaSheet
from tui.engine.gpu.machine import Machine, profiled_machine
from tui.engine.model.roofline import DRAM, Ceiling, Roofline
from tui.engine.roofline.placement import Placed

_NOTE = "These are the hardware's peaks at the profile's clocks, which no kernel quite reaches."
_LEVELS = (DRAM, "L2", "L1")
_L1_BYTES = 128  # in a wavefront
_TENSOR_IN_USE = (
    2  # percent. Below it the pipe may only be running HFMA2, which ptxas uses as a move
)
# Multiply-adds per clock, over those in fp16.
_TENSOR_RATES = {"tf32": 0.5, "fp16": 1, "bf16": 1, "fp8": 2, "int8": 2, "fp4": 4, "int4": 4}
_HALVED_IN_FP32 = ("tf32", "fp16", "bf16", "fp8")


def _machine(sheet: NvidiaSheet) -> Machine | None:
    """Describe the GPU only by its own attributes, as another's would give wrong roofs."""
    launches = sheet.launches
    if not (sheet.value("device__attribute_multiprocessor_count") and sheet.value("clock")):
        return None
    major, minor = (
        sheet.value(f"device__attribute_compute_capability_{part}") for part in ("major", "minor")
    )
    arch = launches.dispatches[0].arch or (major and f"sm_{major:.0f}{minor or 0:.0f}") or None
    return profiled_machine(launches.device, arch, sheet.value)


def _tensor_precision(sheet: NvidiaSheet) -> str | None:
    """Name the precision with most of the tensor cores' work, as this GPU's roofs name it."""
    shares = [(name, sheet.value(formula) or 0) for name, formula in sheet.tensor_work.shares]
    most = max((share for _, share in shares), default=0)
    name = next((name for name, share in shares if share and share >= 0.99 * most), None)
    machine = _machine(sheet)
    return name.replace("-acc16", "") if name and machine and not machine.halves_fp32_sums else name


def _has_uncounted_work(sheet: NvidiaSheet) -> bool:
    is_busy = (sheet.value("pipe_tensor") or 0) >= _TENSOR_IN_USE
    return is_busy and sheet.value("source.tensor") is None and not sheet.value("tensor_flops")


def placed_by(sheet: NvidiaSheet) -> list[Placed]:
    """Place the kernel in the precision that has most of its work."""
    if _has_uncounted_work(sheet):
        return []
    flops = {precision: sheet.value(f"{precision}_flops") or 0 for precision in ("fp32", "fp64")}
    if tensor := _tensor_precision(sheet):
        flops[tensor] = sheet.value("tensor_flops") or 0
    precision, seconds = max(flops, key=flops.__getitem__), (sheet.value("duration") or 0) / 1e9
    traffic = {level: sheet.value(f"{level.lower()}_bytes") or 0 for level in _LEVELS}
    return [
        Placed(f"at {level}", flops[precision], moved, seconds, precision, level)
        for level, moved in traffic.items()
        if is_plausible(flops[precision], moved, seconds)
    ]


def why_unplaced(sheet: NvidiaSheet) -> str:
    if _has_uncounted_work(sheet):
        return (
            "its work on tensor cores was not counted. Open the source page too, or collect "
            "--section SpeedOfLight_HierarchicalTensorRooflineChart, which tcgen05 needs"
        )
    work = () if sheet.value("tensor_flops") else ("fp32_flops",)
    for key in (*work, "duration", "dram_bytes"):
        if reason := sheet.figure(key).reason:
            return reason
    return "it does no FP32, FP64 or tensor-core arithmetic"


def roofs_of(sheet: NvidiaSheet) -> Roofline | None:
    """Take each peak from ncu's own figure, or else from the GPU's units and clocks."""
    machine = _machine(sheet)
    nominal = _nominal_peaks(machine, sheet) if machine else {}
    peaks = {
        name: sheet.value(f"{name.lower()}_peak") or nominal.get(name)
        for name in ("fp32", "fp64", *reversed(_LEVELS))
    }
    if tensor := _tensor_precision(sheet):
        stated = filter(None, map(sheet.value, sheet.tensor_work.peaks_of(tensor)))
        by_units = _tensor_peak(machine, tensor) if machine else None
        peaks[tensor] = max(stated, default=by_units)
    ceilings = [
        Ceiling("memory" if name in _LEVELS else "compute", name, float(f"{peak / 1e9:.3g}"))
        for name, peak in peaks.items()
        if peak and is_plausible(peak / 1e9)
    ]
    if len({ceiling.kind for ceiling in ceilings}) < 2:
        return None
    ceilings.sort(key=lambda ceiling: ceiling.kind)
    device = sheet.launches.device or "the profiled GPU"
    return Roofline(device, "gpu", "file", tuple(ceilings), notes=(_NOTE,))


def _nominal_peaks(machine: Machine, sheet: NvidiaSheet) -> dict[str, float]:
    pipes, hertz = machine.pipes, machine.clock_mhz * 1e6
    sm_clocks = machine.multiprocessors * hertz
    peaks = {
        "fp32": 2 * pipes.fp32 * sm_clocks,
        "fp64": 2 * pipes.fp64 * sm_clocks,
        "L1": _L1_BYTES / pipes.wavefront * sm_clocks,
    }
    if slices := sheet.value("device__attribute_l2s_count"):
        peaks["L2"] = slices * pipes.slice * (sheet.value("l2_clock") or hertz)
    if sheet.value(
        "device__attribute_memory_clock_rate * device__attribute_global_memory_bus_width"
    ):
        peaks[DRAM] = machine.dram_gbytes * 1e9
    return peaks


def _tensor_peak(machine: Machine, name: str) -> float | None:
    _, precision, *traits = name.split("-")
    pipes = machine.pipes
    if precision == "fp64":
        per_clock: float = pipes.fp64 * (2 if pipes.name in ("8.0", "9.0") else 1)
    else:
        per_clock = pipes.tensor * _TENSOR_RATES.get(precision, 0)
    if machine.halves_fp32_sums and precision in _HALVED_IN_FP32 and "acc16" not in traits:
        per_clock /= 2
    if "sparse" in traits:
        per_clock *= 2
    return 2 * per_clock * machine.multiprocessors * machine.clock_mhz * 1e6 or None
