"""The bottleneck of a kernel on an AMD GPU, and advice for it."""

from collections.abc import Callable
from typing import NamedTuple

from tui.engine.base.units import percent
from tui.engine.base.words import listed
from tui.engine.counters import phrases
from tui.engine.counters.counter_sheet import CounterSheet
from tui.engine.counters.figures import BUSY_PERCENT, Bound, Verdict
from tui.engine.model.amd_metrics import Catalogue

# A short launch's cycle count is mostly overhead, and a throttled one's time overstates its cycles.
_CYCLES = "first(min(CYC, T * ghz), T * ghz, CYC)"
_CU_CYCLES = "({cycles} * cu_per_gpu)"
SHORT_NS = 10_000  # starting and draining a launch takes some microseconds
_SUPPLY = (
    "Give a missing sysinfo value with --sysinfo KEY=VALUE, or with Enter in System Info. "
    "For missing counters, profile again with the blocks SQ and TCC."
)


class _Unit(NamedTuple):
    name: str
    bound: Bound
    percent: str  # a formula, but for its {cycles}
    advice: str
    busy_percent: float = BUSY_PERCENT


_UNITS = (
    _Unit(
        "HBM",
        Bound.BANDWIDTH,
        "100 * hbm_bytes / (T * hbm_peak)",
        "Move fewer bytes: use narrower types, fuse kernels that pass data through memory, "
        "or tile so that data is reused from LDS or L2.",
        50,  # AMD's own benchmark reaches only 85% of the nominal peak
    ),
    _Unit(
        "VALU",
        Bound.COMPUTE,
        f"100 * SQ_ACTIVE_INST_VALU / {_CU_CYCLES}",
        "Run fewer vector instructions: see Instruction Mix for conversions, 64-bit indices and "
        "transcendentals, and use packed or matrix instructions where they fit.",
    ),
    _Unit(
        "MFMA",
        Bound.COMPUTE,
        f"25 * SQ_VALU_MFMA_BUSY_CYCLES / {_CU_CYCLES}",
        "The matrix cores are busy. Only a narrower type or less work will gain much.",
    ),
    _Unit(
        "SALU",
        Bound.COMPUTE,
        f"100 * SQ_ACTIVE_INST_SCA / {_CU_CYCLES}",
        "A CU's four SIMDs share one scalar unit. Unroll short loops, and flatten nested branches.",
    ),
    _Unit(
        "LDS",
        Bound.BANDWIDTH,
        f"100 * SQ_LDS_IDX_ACTIVE / {_CU_CYCLES}",
        "Remove any bank conflicts, and keep reused values in registers.",
    ),
    _Unit(
        "L2",
        Bound.BANDWIDTH,
        "l2_share",
        "Reuse data from LDS or registers, and coalesce global accesses.",
    ),
    _Unit(
        "vector L1",
        Bound.BANDWIDTH,
        "l1_share",
        "Make fewer and wider accesses, such as float4, and coalesce them.",
    ),
)
_MAIN_UNITS = _UNITS[:2]  # a kernel is latency-bound only if both are known to be idle


def cycles_of(sheet: CounterSheet) -> str:
    """Give a formula for the launch's cycles, which leaves out a count that is in doubt."""
    return "(T * ghz)" if sheet.doubt_on("CYC") else _CYCLES


def verdict_of(
    sheet: CounterSheet, catalogue: Catalogue, why_unknown: Callable[[str], str]
) -> Verdict:
    if not catalogue.is_known:
        return Verdict(None, f"there are no formulas for {catalogue.arch or 'this GPU'}")
    formulas = {unit: unit.percent.format(cycles=cycles_of(sheet)) for unit in _UNITS}
    loads = {unit: sheet.trusted_value(formula) for unit, formula in formulas.items()}
    known = {unit: load for unit, load in loads.items() if load is not None}
    ranked = sorted(known, key=lambda unit: -known[unit] / unit.busy_percent)
    shown = [unit for unit in ranked if unit in (*_MAIN_UNITS, ranked[0]) or known[unit] >= 30]
    facts = f"{listed(f'{unit.name} {percent(known[unit] / 100)}' for unit in shown)} of peak"
    if _MAIN_UNITS[0] in known and sheet.value("hbm_bw") is None:
        facts += " (HBM's is the datasheet's, as there is no hbm_bw)"
    if ranked and known[ranked[0]] >= ranked[0].busy_percent:
        return Verdict(ranked[0].bound, facts, ranked[0].advice)
    for unit in (unit for unit in _MAIN_UNITS if unit not in known):
        if sheet.doubt_on(formulas[unit]):
            return Verdict(None, "its counters are implausible")
        why = why_unknown(formulas[unit])
        return Verdict(None, f"{unit.name} utilization is unknown, as {why}", _SUPPLY)
    cause, advice = _why_idle(sheet)
    return Verdict(Bound.LATENCY, "; ".join(filter(None, [facts, cause])), advice)


def _why_idle(sheet: CounterSheet) -> tuple[str, str]:
    value = sheet.trusted_value
    groups, units = value("Grid_Size / Workgroup_Size"), value("cu_per_gpu")
    if groups and units and groups < units:
        return (
            "the grid cannot fill the GPU",
            "Launch more workgroups, or run kernels concurrently on streams.",
        )
    if (time := value("T")) and time < SHORT_NS:
        return (
            f"a launch of {phrases.duration(time)} is mostly launch overhead",
            "Give each launch more work, or fuse it with its neighbours.",
        )
    waiting = value("100 * SQ_WAIT_ANY / SQ_WAVE_CYCLES") or 0
    cause = f"waves wait {waiting:.0f}% of the time for memory or barriers"
    return (
        cause if 50 <= waiting <= 110 else "",
        "Keep more work in flight: more waves per CU, or several independent loads per thread.",
    )
