"""What limits a kernel on an AMD GPU, and what to try for it."""

from typing import NamedTuple

from tui.engine.base.words import listed
from tui.engine.counters import phrases
from tui.engine.counters.amd.doubts import Trusted
from tui.engine.counters.verdict import BUSY_PERCENT, Verdict

# A short launch's cycle count is mostly overhead, and a throttled one's time overstates its cycles.
CYCLES = "first(min(CYC, T * ghz), T * ghz, CYC)"
_CU_CYCLES = f"({CYCLES} * cu_per_gpu)"
SHORT_NS = 10_000  # starting and draining a launch takes some microseconds
_SUPPLY = (
    "Give a missing sysinfo value with --sysinfo KEY=VALUE, or with Enter in System Info. "
    "For missing counters, profile again with the blocks SQ and TCC."
)


class _Unit(NamedTuple):
    name: str
    bound: str
    percent: str  # a formula
    advice: str
    busy_percent: float = BUSY_PERCENT


_UNITS = (
    _Unit(
        "HBM",
        "bandwidth",
        "100 * hbm_bytes / (T * hbm_bw)",
        "Move fewer bytes: use narrower types, fuse kernels that pass data through memory, "
        "or tile so that data is reused from LDS or L2.",
        50,  # AMD's own benchmark reaches only 85% of the nominal peak
    ),
    _Unit(
        "VALU",
        "compute",
        f"100 * SQ_ACTIVE_INST_VALU / {_CU_CYCLES}",
        "Run fewer vector instructions: see Instruction Mix for conversions, 64-bit indices and "
        "transcendentals, and use packed or matrix instructions where they fit.",
    ),
    _Unit(
        "MFMA",
        "compute",
        f"25 * SQ_VALU_MFMA_BUSY_CYCLES / {_CU_CYCLES}",
        "The matrix cores are well fed. Only a narrower type, or less work, will gain much.",
    ),
    _Unit(
        "SALU",
        "compute",
        f"100 * SQ_ACTIVE_INST_SCA / {_CU_CYCLES}",
        "A CU's four SIMDs share one scalar unit. Unroll short loops, and flatten nested branches.",
    ),
    _Unit(
        "LDS",
        "bandwidth",
        f"100 * SQ_LDS_IDX_ACTIVE / {_CU_CYCLES}",
        "Remove any bank conflicts, and keep reused values in registers.",
    ),
    _Unit(
        "L2",
        "bandwidth",
        "l2_share",
        "Reuse data from LDS or registers, and have neighbouring lanes use neighbouring addresses.",
    ),
    _Unit(
        "vector L1",
        "bandwidth",
        "l1_share",
        "Make fewer and wider accesses, such as float4, with neighbouring lanes side by side.",
    ),
)


class Limit(NamedTuple):
    verdict: Verdict
    advice: str = ""


def limit_of(trusted: Trusted) -> Limit:
    catalogue = trusted.sheet.catalogue
    if not catalogue.is_known:
        return Limit(Verdict(None, f"there are no formulas for {catalogue.arch or 'this GPU'}"))
    known = {e: share for e in _UNITS if (share := trusted.value(e.percent)) is not None}
    ranked = sorted(known, key=lambda each: -known[each] / each.busy_percent)
    shown = [e for at, e in enumerate(ranked) if e in _UNITS[:2] or not at or known[e] >= 30]
    facts = f"{listed(f'{e.name} {phrases.percent(known[e])}' for e in shown)} of peak"
    if ranked and known[ranked[0]] >= ranked[0].busy_percent:
        return Limit(Verdict(ranked[0].bound, facts), ranked[0].advice)
    for unit in (each for each in _UNITS[:2] if each not in known):
        if trusted.doubt_on(unit.percent):
            return Limit(Verdict(None, "its counters cannot be true"))
        why = trusted.sheet.why_unknown(unit.percent)
        return Limit(Verdict(None, f"{unit.name}'s load is unknown, as {why}"), _SUPPLY)
    cause, advice = _why_idle(trusted)
    return Limit(Verdict("latency", "; ".join(filter(None, [facts, cause]))), advice)


def _why_idle(trusted: Trusted) -> tuple[str, str]:
    groups, units = trusted.value("Grid_Size / Workgroup_Size"), trusted.value("cu_per_gpu")
    if groups and units and groups < units:
        return (
            "the grid cannot fill the GPU",
            "Launch more workgroups, or run launches side by side.",
        )
    if (time := trusted.value("T")) and time < SHORT_NS:
        return (
            f"a launch of {phrases.duration(time)} is mostly its start and end",
            "Give each launch more work, or fuse it with its neighbours.",
        )
    waiting = trusted.value("100 * SQ_WAIT_ANY / SQ_WAVE_CYCLES") or 0
    return (
        f"waves wait {waiting:.0f}% of the time for memory or barriers" * (50 <= waiting <= 110),
        "Have more in flight: more waves on a CU, or several independent loads in each thread.",
    )
