"""Counters that cannot be true, so that nothing is concluded from them."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tui.engine.base.units import figure, rate
from tui.engine.counters import phrases
from tui.engine.counters.amd.sheet import WorkloadSheet
from tui.engine.model.workload import LAUNCH_COLUMNS, TIME

# The cycle count takes in the launch's own overhead: 8,000 to 25,000 in the public samples.
_OVERHEAD_CYCLES = 40_000
_LEAST_HBM_A_CU = 5  # GB/s. From MI50 to MI300A, real parts have 10 to 24.
_OVER_PEAK = 1.5  # two runs of one launch can differ, but not by this much
# Packed instructions pass the vector peak, and the Infinity Cache passes HBM's. Conflicts are
# over a difference of counters, which is next to nothing when they are at their worst.
_UNBOUNDED = (
    *("VALU FLOPs", "VALU IOPs", "L2-Fabric Read BW", "L2-Fabric Write BW"),
    "LDS Bank Conflicts/Access",
)
_FEW = 0.01  # of the dispatches: fewer bad ones than this are lost in the sums
_AGAIN = "Profile again, with nothing else on the GPU, and launches that are the same in every run."


class Doubt(NamedTuple):
    message: str
    advice: str
    inputs: Collection[str]  # that are not to be believed


class Trusted:
    """A sheet's values, where nothing casts doubt on what they come from."""

    def __init__(self, sheet: WorkloadSheet) -> None:
        self.sheet = sheet

    @cached_property
    def doubts(self) -> list[Doubt]:
        if not self.sheet.catalogue.is_known:
            return []
        found = [*_waves(self.sheet)] or [*_clock(self.sheet), *_memory(self.sheet)]
        return [*found, *_shares(self.sheet, {name for each in found for name in each.inputs})]

    def doubt_on(self, formula: str) -> Doubt | None:
        inputs = self.sheet.inputs(formula)
        return next((e for e in self.doubts if any(name in e.inputs for name in inputs)), None)

    def value(self, formula: str) -> float | None:
        return None if self.doubt_on(formula) else self.sheet.value(formula)


def _waves(sheet: WorkloadSheet) -> Iterator[Doubt]:
    """The one counter whose true value is known beforehand."""
    counters = sheet.workload.counters
    name = next((each for each in ("SQ_WAVES", "SPI_CSN_WAVE") if each in counters), "")
    if not name:
        return
    waves, restored = (
        sheet.as_recorded(name)[:, 0],
        np.nan_to_num(sheet.each("SQ_WAVES_RESTORED")[:, 0]),
    )
    least = np.maximum(sheet.each("Grid_Size / wave_size")[:, 0], 1)
    most = least + np.nan_to_num(sheet.each("Grid_Size / Workgroup_Size")[:, 0])
    wrong = np.flatnonzero((waves < least / 2) | (waves - restored > most * 2))
    if len(wrong) >= _FEW * len(waves):
        some = f" in {len(wrong):,} of {len(waves):,} dispatches" * (len(wrong) < len(waves))
        yield Doubt(
            f"{name} is {waves[wrong[0]]:,.0f}{some}, where the grid makes "
            f"{least[wrong[0]]:,.0f} or more, so the counters are not this kernel's.",
            "Leave those dispatches out with a filter, or profile again." if some else _AGAIN,
            {*counters, *sheet.inputs("resident_waves")}
            - {TIME, *LAUNCH_COLUMNS, *sheet.workload.system},
        )


def _clock(sheet: WorkloadSheet) -> Iterator[Doubt]:
    # Each is multiplied by the other's 1, so that both are of the same dispatches.
    cycles, time = sheet.value("CYC + 0 * T"), sheet.value("T + 0 * CYC")
    if not (cycles and time and (ghz := sheet.value("ghz"))):
        return
    if not ghz * time / 5 <= cycles <= _OVER_PEAK * ghz * time + _OVERHEAD_CYCLES:
        yield Doubt(
            f"{cycles:,.0f} cycles in {phrases.duration(time)} would be "
            f"{figure(cycles / time)} GHz "
            f"on a GPU of {figure(ghz)}, so the time or the cycles are wrong.",
            "Counting can slow a short launch many times over. Profile a larger problem, "
            "and check max_sclk and num_xcd in System Info.",
            (TIME, "GRBM_GUI_ACTIVE"),
        )


def _memory(sheet: WorkloadSheet) -> Iterator[Doubt]:
    peak, units = sheet.value("hbm_bw"), sheet.value("cu_per_gpu")
    moved = sheet.value("hbm_bytes / T")
    advice = "Give the true peak with --sysinfo hbm_bw=GB/s, or with Enter in System Info."
    if peak and units and peak < _LEAST_HBM_A_CU * units:
        message = f"An HBM peak of {rate(peak, 'GB/s')} is too low for a GPU of {units:.0f} CUs."
        yield Doubt(message, advice, ("hbm_bw",))
    elif peak and moved and moved > peak * (3 if sheet.value("l1_line") == 128 else _OVER_PEAK):
        yield Doubt(
            f"L2 moved {rate(moved, 'GB/s')}, which is {moved / peak:.0%} of HBM's peak.",
            f"{advice} If that is right, the counters are not.",
            sheet.inputs("hbm_bytes / hbm_bw"),
        )


def _shares(sheet: WorkloadSheet, doubted: set[str]) -> Iterator[Doubt]:
    for name, metric in sheet.catalogue.sections["2.1"].metrics.items():
        if not doubted.isdisjoint(sheet.inputs(metric.formula)):
            continue
        if metric.is_counted and name not in _UNBOUNDED and (metric.peak or metric.unit == "%"):
            value, peak = sheet.value(metric.formula), sheet.value(metric.peak or "100")
            if value and peak and value > _OVER_PEAK * peak:
                counters = [
                    e for e in sheet.inputs(metric.formula) if e not in sheet.workload.system
                ]
                yield Doubt(
                    f"{name} is {value / peak:.0%} of its peak, which cannot be.",
                    f"Check the GPU's figures in System Info. {_AGAIN}",
                    set(counters) - {TIME, "GRBM_GUI_ACTIVE"},
                )
