"""Checks for counters that cannot be true, so that nothing is concluded from them."""

from collections.abc import Iterator

import numpy as np

from tui.engine.base.units import figure, rate
from tui.engine.counters import phrases
from tui.engine.counters.counter_sheet import CounterSheet
from tui.engine.counters.figures import Doubt
from tui.engine.model.workload import LAUNCH_COLUMNS, TIME, Workload

# The cycle count includes the launch's own overhead: 8,000 to 25,000 in the public samples.
_OVERHEAD_CYCLES = 40_000
_LEAST_HBM_PER_CU = 5  # GB/s. From MI50 to MI300A, real parts have 10 to 24.
_OVER_PEAK = 1.5  # two runs of one launch can differ, but not by this much
# Packed instructions pass the vector peak, and the Infinity Cache passes HBM's. Conflicts are
# over a difference of counters, which is next to nothing when they are at their worst.
_UNBOUNDED = (
    *("VALU FLOPs", "VALU IOPs", "L2-Fabric Read BW", "L2-Fabric Write BW"),
    "LDS Bank Conflicts/Access",
)
_FEW = 0.01  # of the dispatches: fewer bad ones than this are lost in the sums
_AGAIN = "Profile again, with nothing else on the GPU, and launches that are the same in every run."


def doubts_in(sheet: CounterSheet, workload: Workload) -> list[Doubt]:
    if not workload.catalogue.is_known:
        return []
    found = [*_waves(sheet, workload)] or [*_clock(sheet), *_memory(sheet)]
    return [*found, *_shares(sheet, workload, {name for doubt in found for name in doubt.inputs})]


def _waves(sheet: CounterSheet, workload: Workload) -> Iterator[Doubt]:
    """Check the one counter whose true value is known beforehand."""
    counters = workload.counters
    name = next(filter(counters.__contains__, ("SQ_WAVES", "SPI_CSN_WAVE")), "")
    if not name:
        return
    [(_, rows)] = sheet.launches.parts
    waves = counters[name][:, 0].take(rows)  # as recorded, since the sheet takes 0 for unknown
    restored = np.nan_to_num(sheet.per_launch("SQ_WAVES_RESTORED")[:, 0])
    least = np.maximum(sheet.per_launch("Grid_Size / wave_size")[:, 0], 1)
    most = least + np.nan_to_num(sheet.per_launch("Grid_Size / Workgroup_Size")[:, 0])
    wrong = np.flatnonzero((waves < least / 2) | (waves - restored > most * 2))
    if len(wrong) >= _FEW * len(waves):
        some = f" in {len(wrong):,} of {len(waves):,} dispatches" if len(wrong) < len(waves) else ""
        yield Doubt(
            f"{name} is {waves[wrong[0]]:,.0f}{some}, but the grid has "
            f"{least[wrong[0]]:,.0f} or more waves, so the counters are not this kernel's.",
            "Leave those dispatches out with a filter, or profile again." if some else _AGAIN,
            {*counters, *sheet.inputs("resident_waves")}
            - {TIME, *LAUNCH_COLUMNS, *workload.system},
        )


def _clock(sheet: CounterSheet) -> Iterator[Doubt]:
    # Each formula names the other's input, so that both cover the same dispatches.
    cycles, time = sheet.value("CYC + 0 * T"), sheet.value("T + 0 * CYC")
    if not (cycles and time and (ghz := sheet.value("ghz"))):
        return
    most = _OVER_PEAK * ghz * time
    # The shader engines count only while they hold waves, so they can vouch for the time.
    busy = sheet.value("SQ_BUSY_CYCLES / se_per_gpu + 0 * T")
    if cycles > most + _OVERHEAD_CYCLES and busy and ghz * time / 5 <= busy <= most:
        yield Doubt(
            f"{cycles:,.0f} cycles in {phrases.duration(time)} would be {figure(cycles / time)} "
            f"GHz on a GPU of {figure(ghz)}. Waves ran for {busy:,.0f} of them, which fits the "
            "time, so the cycle count is wrong.",
            "The verdict and the findings go by the time. For the figures per cycle, profile a "
            "larger problem, and check num_xcd in System Info.",
            ("GRBM_GUI_ACTIVE",),
            spares_rules=True,
        )
    elif not ghz * time / 5 <= cycles <= most + _OVERHEAD_CYCLES:
        yield Doubt(
            f"{cycles:,.0f} cycles in {phrases.duration(time)} would be "
            f"{figure(cycles / time)} GHz "
            f"on a GPU of {figure(ghz)}, so the time or the cycles are wrong.",
            "Counting can slow a short launch many times over. Profile a larger problem, "
            "and check max_sclk and num_xcd in System Info.",
            (TIME, "GRBM_GUI_ACTIVE"),
        )


def _memory(sheet: CounterSheet) -> Iterator[Doubt]:
    peak, units = sheet.value("hbm_bw"), sheet.value("cu_per_gpu")
    moved = sheet.value("hbm_bytes / T")
    advice = "Give the true peak with --sysinfo hbm_bw=GB/s, or with Enter in System Info."
    if peak and units and peak < _LEAST_HBM_PER_CU * units:
        message = f"An HBM peak of {rate(peak, 'GB/s')} is too low for a GPU of {units:.0f} CUs."
        yield Doubt(message, advice, ("hbm_bw",))
    elif peak and moved and moved > peak * (3 if sheet.value("l1_line") == 128 else _OVER_PEAK):
        yield Doubt(
            f"L2 moved {rate(moved, 'GB/s')}, which is {moved / peak:.0%} of HBM's peak.",
            f"{advice} If that is right, the counters are not.",
            sheet.inputs("hbm_bytes / hbm_bw"),
        )


def _shares(sheet: CounterSheet, workload: Workload, doubted: set[str]) -> Iterator[Doubt]:
    for key, metric in workload.catalogue.sections["2.1"].metrics.items():
        inputs = sheet.inputs(metric.formula)
        if not doubted.isdisjoint(inputs):
            continue
        if metric.is_counted and key not in _UNBOUNDED and (metric.peak or metric.unit == "%"):
            value, peak = sheet.value(metric.formula), sheet.value(metric.peak or "100")
            if value and peak and value > _OVER_PEAK * peak:
                yield Doubt(
                    f"{metric.name} is {value / peak:.0%} of its peak, which is impossible.",
                    f"Check the GPU's figures in System Info. {_AGAIN}",
                    set(inputs) - {TIME, "GRBM_GUI_ACTIVE", *workload.system},
                )
