"""Findings on an AMD kernel, from its launches and counters."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tui.engine.base.units import figure, percent, rate, spelled_bytes
from tui.engine.base.words import counted
from tui.engine.counters import phrases
from tui.engine.counters.amd.limits import SHORT_NS, cycles_of
from tui.engine.counters.amd.occupancy import Limiter, occupancy_of
from tui.engine.counters.amd.sheet import AmdSheet
from tui.engine.counters.figures import Bound
from tui.engine.model import Finding
from tui.engine.model.launches import Launches

_RUNTIME_PREFIX = "__amd_rocclr_"  # of the runtime's own kernels
_COALESCED_LOOKUPS = 16  # the most for a wave of neighbours: four lanes per lookup


class _Subject(NamedTuple):
    counters: AmdSheet
    launch: AmdSheet  # the longest
    bound: Bound | None


def _finding(rule: str, is_warning: object, message: str, cause: str, advice: str) -> Finding:
    return Finding(rule, "warning" if is_warning else "info", message, cause, advice, (), None)


def findings_of(launches: Launches) -> Iterator[Finding]:
    sheet = AmdSheet(launches)
    for doubt in sheet.doubts:
        cause = "Metrics that use these counters are marked ? in the Counters tab, and not judged."
        yield _finding(
            "implausible-counters", False, doubt.message.rstrip("."), cause, doubt.advice
        )
    if sheet.verdict.advice:
        yield sheet.verdict.finding
    if sheet.catalogue.is_known and not launches.dispatches[0].name.startswith(_RUNTIME_PREFIX):
        subject = _Subject(sheet, AmdSheet(launches.longest), sheet.verdict.bound)
        for rule in (_grid, _occupancy, _scratch, _banks, _coalescing, _channels, _matrix_cores):
            yield from rule(subject)


def _grid(subject: _Subject) -> Iterator[Finding]:
    value = subject.launch.value
    groups, units, time = value("Grid_Size / Workgroup_Size"), value("cu_per_gpu"), value("T")
    if groups and units and groups < 0.8 * units:
        yield _finding(
            "small-grid",
            time and time >= 2 * SHORT_NS and groups <= units / 2,
            f"A grid of {counted(int(np.ceil(groups)), 'workgroup')} leaves "
            f"{units - np.ceil(groups):.0f} of {units:.0f} CUs idle",
            "A workgroup runs on one CU, so the others do nothing"
            + (f" for the launch's {phrases.duration(time)}." if time else "."),
            "Split the work into several workgroups per CU, or run kernels concurrently.",
        )


def _occupancy(subject: _Subject) -> Iterator[Finding]:
    found = occupancy_of(subject.launch)
    waves = subject.launch.value("Grid_Size / wave_size / cu_per_gpu") or 0
    if not (found and found.limit and found.share <= 0.5 and waves > found.waves):
        return  # with no more waves than fit, making room for more would change nothing
    agprs = subject.launch.value("Accum_VGPR")
    among = f", {agprs:.0f} of them AGPRs" if agprs else ""
    used, advice = {
        Limiter.VGPRS: (
            f"{found.used} VGPRs per thread{among}",
            f"At {found.enough} registers another workgroup fits. Unroll less, keep fewer values "
            "live, or ask for it with __launch_bounds__, and then check that nothing spills.",
        ),
        Limiter.SGPRS: (
            f"{found.used} SGPRs per wave",
            f"At {found.enough} another workgroup fits. Pass fewer arguments and constants.",
        ),
        Limiter.LDS: (
            f"{spelled_bytes(found.used)} of LDS per workgroup",
            f"At {spelled_bytes(found.enough)} another workgroup fits. Use smaller tiles, or more "
            "threads per tile.",
        ),
        Limiter.SHAPE: (f"workgroups of {found.used} threads", "Try workgroups of 256."),
    }[found.limit]
    measured = subject.counters.trusted_value("waves_a_cu")
    seen = f" The counters show {figure(measured)} on a busy CU." if measured else ""
    costs = (
        "There are too few waves to hide latency."
        if subject.bound is Bound.LATENCY
        else f"The kernel is {subject.bound}-bound, so more waves may gain little."
        if subject.bound
        else "That matters if its waves mostly wait."
    )
    yield _finding(
        "low-occupancy",
        subject.bound is Bound.LATENCY,
        f"Occupancy is limited to {found.share:.0%} by {used}",
        f"A CU can hold {found.waves} of its waves (maximum: {found.most}).{seen} {costs}",
        advice,
    )


def _scratch(subject: _Subject) -> Iterator[Finding]:
    if not (size := subject.launch.value("Scratch_Per_Workitem")):
        return
    share = subject.counters.trusted_value(
        "100 * TA_BUFFER_WAVEFRONTS_sum / TA_TOTAL_WAVEFRONTS_sum"
    )
    if subject.launch.value("l1_line") == 128:  # MI300's scratch accesses count as global ones
        share = None
    seen = (
        ""
        if share is None
        else f" {percent(share / 100)} of the vector memory instructions are buffer accesses."
    )
    yield _finding(
        "scratch-use",
        share is None or share >= 5,
        f"Each thread has {size:,.0f} bytes of scratch memory",
        "Spilled registers and arrays on the stack live there, "
        f"which is as slow as global memory.{seen}",
        "Give __launch_bounds__ the true workgroup size, as HIP otherwise allows for 1024 threads "
        "and spills early. Index local arrays only with constants, and inline calls.",
    )


def _banks(subject: _Subject) -> Iterator[Finding]:
    # At the worst, 31 of 32 cycles are conflicts, and two counters' noise is more than the rest.
    share = subject.counters.trusted_value("min(SQ_LDS_BANK_CONFLICT / SQ_LDS_IDX_ACTIVE, 31 / 32)")
    extra = share and share / (1 - share)
    cycles = cycles_of(subject.counters)
    lost = subject.counters.trusted_value(f"100 * SQ_LDS_BANK_CONFLICT / ({cycles} * cu_per_gpu)")
    if extra and extra >= 0.25 and (lost is None or lost >= 1):
        cost = f" They take {percent(lost / 100)} of the kernel's cycles." if lost else ""
        yield _finding(
            "bank-conflict",
            lost and lost >= 10,
            f"Bank conflicts make LDS accesses take {figure(1 + extra)} times as long",
            f"Accesses to different words of one bank are serialized.{cost}",
            "Pad each row of a shared array by one element, or swizzle its index, so that a "
            "column falls in different banks.",
        )


def _coalescing(subject: _Subject) -> Iterator[Finding]:
    value = subject.counters.trusted_value
    lookups = value("TCP_TOTAL_CACHE_ACCESSES_sum / TA_TOTAL_WAVEFRONTS_sum")
    atomics = value(
        "(TA_FLAT_ATOMIC_WAVEFRONTS_sum + TA_BUFFER_ATOMIC_WAVEFRONTS_sum) / "
        "TA_TOTAL_WAVEFRONTS_sum"
    )
    # Misaligned neighbours make up to twice the lookups, and atomics make one for each lane.
    if not lookups or not 2.25 * _COALESCED_LOOKUPS <= lookups <= 130 or (atomics or 0) > 0.2:
        return
    moved, share = value("l1_l2_bytes / TA_TOTAL_WAVEFRONTS_sum"), value("l1_share")
    seen = f" Each instruction moves {spelled_bytes(moved)} to or from L2." if moved else ""
    yield _finding(
        "uncoalesced-access",
        subject.bound is not Bound.COMPUTE and share and share >= 10,
        f"Uncoalesced access: {figure(lookups)} L1 lookups per instruction "
        f"(ideal: {_COALESCED_LOOKUPS})",
        "Neighbouring lanes touch different cache lines, "
        f"and the vector L1 looks up one per cycle.{seen}",
        "Have threadIdx.x run along the innermost dimension, use a structure of arrays, or "
        "transpose through LDS.",
    )


def _channels(subject: _Subject) -> Iterator[Finding]:
    if not subject.counters.trusted_value("TCC_REQ[c]"):
        return
    requests = subject.counters.by_channel("TCC_REQ[c]")
    busiest, mean = int(np.nanargmax(requests)), np.nanmean(requests)
    cycles = cycles_of(subject.counters)
    load = subject.counters.trusted_value(f"100 * TCC_REQ[{busiest}] / {cycles}")
    # A channel serves one request per cycle. One that is mostly idle holds nothing up.
    if load and load >= 10 and requests[busiest] >= 2 * mean:
        yield _finding(
            "channel-imbalance",
            load >= 40,
            f"L2's channel {busiest} has {figure(requests[busiest] / mean)} times its share of "
            "the requests",
            f"It is at {load:.0f}% of its peak, while the mean channel is at "
            f"{percent(load / 100 * mean / requests[busiest])}. The address decides the channel.",
            "Pad rows so that the stride is not a large power of two, and spread out atomics "
            "that go to one address.",
        )


def _matrix_cores(subject: _Subject) -> Iterator[Finding]:
    value = subject.counters.trusted_value
    if subject.bound is not Bound.COMPUTE or value("SQ_INSTS_MFMA") != 0:
        return
    for precision, peak in (
        ("16", "mfma_f16_peak"),
        ("32", "mfma_wide_peak"),
        ("64", "mfma_f64_peak"),
    ):
        share = value(f"SQ_INSTS_VALU_FMA_F{precision} / SQ_INSTS_VALU")
        reached, offered = value(f"valu_f{precision} / T"), value(peak)
        if share and reached and offered and share >= 0.5 and offered > (value("valu_peak") or 0):
            yield _finding(
                "idle-matrix-cores",
                False,
                f"FP{precision} multiply-adds fill the vector units, and the matrix cores are idle",
                f"They are {percent(share)} of its vector instructions, and reach "
                f"{rate(reached, 'GFLOP/s')}. "
                f"The matrix cores peak at {rate(offered, 'GFLOP/s')}.",
                "If the work is a matrix product or a convolution, use rocBLAS, rocWMMA or "
                "the MFMA builtins. Other work cannot use them.",
            )
