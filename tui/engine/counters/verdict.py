"""The bottleneck of a kernel on an NVIDIA GPU in one line, and what to try."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tui.engine.counters.catalogue import nvidia
from tui.engine.counters.counter_sheet import CounterSheet
from tui.engine.counters.figures import BUSY_PERCENT, Bound, Verdict

NOT_STALLS = ("selected", "not_selected", "other")
_SHORT_NS = 5_000  # starting and draining a launch takes about two microseconds


class _Load(NamedTuple):
    """One unit's utilization."""

    key: str
    name: str
    percent: float


class _Clue(NamedTuple):
    topic: str  # its advice's key in the catalogue
    evidence: str


def _busiest(sheet: CounterSheet, keys: Iterable[str]) -> _Load | None:
    known = [
        _Load(key, sheet.metrics[key].name, value)
        for key in keys
        if (value := sheet.value(key)) is not None
    ]
    return max(known, key=lambda load: load.percent, default=None)


def verdict_of(sheet: CounterSheet, stalls: Mapping[str, float]) -> Verdict:
    advice = nvidia().advice
    known = {key: value for key in ("compute", "memory") if (value := sheet.value(key)) is not None}
    if "memory" not in known and (dram := sheet.value("dram") or 0) >= BUSY_PERCENT:
        known["memory"] = dram
    is_idle = max(known.values(), default=0) < BUSY_PERCENT
    if is_idle and len(known) < 2:
        why = "compute and memory throughput were not both collected"
        return Verdict(None, why, advice["unknown"])
    memory = known.get("memory", 0)
    pipe = _busiest(sheet, (key for key in sheet.metrics if key.startswith("pipe_")))
    # SM throughput includes the load/store pipe, and then only repeats the memory figure.
    is_issuing_loads = pipe and pipe.key == "pipe_lsu" and memory >= BUSY_PERCENT
    if is_idle:
        bound, clues = Bound.LATENCY, [*_why_idle(sheet), *_top_stall(stalls)]
    elif memory >= known.get("compute", 0) or is_issuing_loads:
        bound, clues = Bound.BANDWIDTH, [*_waste(sheet), *_busiest_level(sheet)]
    else:
        bound, clues = Bound.COMPUTE, [*_busiest_pipe(pipe, known["compute"])]
    topic = next((clue.topic for clue in clues if clue.topic in advice), bound)
    ranked = sorted(known.items(), key=lambda item: -item[1])
    sides = f"{' and '.join(f'{key} {value:.0f}%' for key, value in ranked)} of peak"
    # The level is named before what is wasted in it, though the waste is what to mend.
    told = reversed(clues) if bound is Bound.BANDWIDTH else clues
    return Verdict(bound, "; ".join([sides, *(clue.evidence for clue in told)]), advice[topic])


def _busiest_pipe(pipe: _Load | None, compute: float) -> Iterator[_Clue]:
    if pipe:
        # Where no pipe is near the SM's own figure, the limit is the issue of instructions.
        topic = pipe.key if pipe.percent >= 0.75 * compute else "issue"
        yield _Clue(topic, f"the {pipe.name} pipe is at {pipe.percent:.0f}%")


def _busiest_level(sheet: CounterSheet) -> Iterator[_Clue]:
    level = _busiest(sheet, ("dram", "l2", "l1"))
    if level and level.percent >= BUSY_PERCENT / 2:
        yield _Clue(level.key, f"{level.name} is the busiest level")


def _waste(sheet: CounterSheet) -> Iterator[_Clue]:
    if (excess := sheet.value("excess_sectors") or 0) >= 25:
        yield _Clue("excess", f"{excess:.0f}% of global sectors are excessive (uncoalesced)")
    conflicts = sheet.value("excess_wavefronts") or 0
    if conflicts >= 25 and (sheet.value("l1") or 0) >= BUSY_PERCENT:
        yield _Clue("conflicts", f"{conflicts:.0f}% of shared wavefronts are bank conflicts")


def _why_idle(sheet: CounterSheet) -> Iterator[_Clue]:
    waves, occupancy = sheet.value("waves"), sheet.value("occupancy")
    if waves is not None and waves < 0.8:
        blocks = sheet.value("grid")
        grid = f"a grid of {blocks:,.0f}" if blocks else "the grid"
        yield _Clue("grid", f"{grid} cannot fill the GPU")
    elif 0 < (sheet.value("duration") or 0) < _SHORT_NS:
        yield _Clue("short", "so short a launch is mostly overhead")
    elif occupancy is not None and occupancy < 50:
        is_capped = occupancy >= 0.75 * (sheet.value("theoretical") or 0)
        yield _Clue("occupancy" if is_capped else "imbalance", f"occupancy is {occupancy:.0f}%")


def _top_stall(stalls: Mapping[str, float]) -> Iterator[_Clue]:
    real = {reason: share for reason, share in stalls.items() if reason not in NOT_STALLS}
    if top := max(real, key=real.__getitem__, default=None):
        yield _Clue(top, f"warps stall {real[top]:.0f}% of the time on {top.replace('_', ' ')}")
