"""The counters and samples in a GPUscout result."""

import math
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from tui.engine.model import Metric, Samples

UNINITIALISED = "ncu did not report them, and GPUscout stored uninitialised memory"
MISREAD = "GPUscout misread ncu's decimal points; profile again under a German locale"
_STALL = "smsp__pcsamp_warps_issue_stalled_"
_SUMS_OF_RATES = ("global.atomic_l1_cache_hit_perc", "global.atomics_l2_cache_hit_perc")
_MOST_PERCENT = 150  # ncu's replayed passes can honestly give a little over 100


def metrics_of(document: Mapping[str, Any], symbol: str) -> dict[str, Metric]:
    groups = (document.get("metrics") or {}).get(symbol) or {}
    values = {
        f"{group}.{name}": None if value is None else float(value)
        for group, members in groups.items()
        for name, value in (members or {}).items()
    }
    # Figures derived from junk look plausible, so one junk value condemns the kernel's others.
    junk = _junk_reason({name: value for name, value in values.items() if value is not None})
    return {
        name: Metric(None, junk, is_junk=True)
        if junk
        else Metric(value)
        if value is not None and math.isfinite(value)
        else Metric(None, "the file has no value for it")
        for name, value in values.items()
    }


def _junk_reason(values: Mapping[str, float]) -> str | None:
    if any(0 < abs(value) < sys.float_info.min for value in values.values()):
        return UNINITIALISED
    for name, value in values.items():
        is_share = name.endswith(("cache_hit_perc", "_per_warp_active", "sm__warps_active"))
        if is_share and value > _MOST_PERCENT * (2 if name in _SUMS_OF_RATES else 1):
            return MISREAD
    return None


def samples_of(document: Mapping[str, Any], symbol: str) -> Samples | None:
    records = (document.get("stalls") or {}).get(symbol)
    if not records:
        return None
    samples: dict[int, Counter[str]] = defaultdict(Counter)
    for record in records:
        for name, count in record["stalls"]:
            if not name.endswith("_not_issued"):  # those are part of the plain count
                samples[int(record["pc_offset"], 16)][name.removeprefix(_STALL)] += int(count)
    return dict(samples)


def live_registers(document: Mapping[str, Any], symbol: str, start: int) -> dict[int, int] | None:
    records = (document.get("register_pressure") or {}).get(symbol) or ()
    return {int(each["pcOffset"], 16) - start: int(each["vgp_reg"]) for each in records} or None
