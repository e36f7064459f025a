"""Modelled times in words. A `~` or an "about" marks every one of them."""

import shlex
from collections.abc import Iterable, Sequence

from tui.engine.base.units import figure, percent, spelled_time
from tui.engine.base.words import listed
from tui.engine.model import Analysis, Finding
from tui.engine.model.estimate import COUNTS, Estimate, LoopCost, Unit
from tui.engine.model.findings import MINOR_SHARE
from tui.engine.model.launch import Argument

_ROOFS = (Unit.DRAM, Unit.FP32, Unit.FP64, Unit.HALF, Unit.TENSOR)
_AT_ROOF = 0.85  # of the time
_HOT = 0.3  # of the time, for a loop to stand for its kernel
_CLOCKS = {
    "boost": "boost",
    "profile": "as profiled",
    "measured": "as measured",
    "given": "as given",
}
_MOST_NAMED = 3


def rounded_time(ns: float) -> str:
    """Two digits are all that a model can claim."""
    return spelled_time(float(f"{ns:.2g}") / 1e9)


def brief_time(estimate: Estimate | None) -> str:
    if not (estimate and estimate.time_ns):
        return ""
    return f"{'≥' if estimate.is_bound else '~'}{rounded_time(estimate.time_ns)}"


def time_range(estimate: Estimate) -> str:
    if estimate.is_bound:
        return "unvalidated bound"
    time, low, high = (rounded_time(estimate.modelled_ns * f) for f in (1, *estimate.spread))
    unit = f" {time.split()[1]}"
    is_alike = low.endswith(unit) and high.endswith(unit)
    return (
        f"{low.removesuffix(unit)} to {high.removesuffix(unit)}" if is_alike else f"{low} to {high}"
    )


def hot_loop(estimate: Estimate) -> LoopCost | None:
    """Take the innermost of those that hold much of the time."""
    return next((loop for loop in reversed(estimate.loops) if loop.share >= _HOT), None)


def headline(estimate: Estimate) -> str:
    """Say "about 1.2 ms on H100 SXM (0.9 to 1.5), limited by L1", or what is known instead."""
    limit = f"limited by {estimate.limiter}"
    if estimate.time_ns:
        time, spread = rounded_time(estimate.time_ns), time_range(estimate)
        about = "at least" if estimate.is_bound else "about"
        modelled = f"{about} {time} on {estimate.gpu} ({spread}), {limit}"
    elif loop := hot_loop(estimate):
        where = f"line {loop.location.line}" if loop.location else f"{loop.offset:04x}"
        cycles = f"about {_cycles(loop.cycles)} cycles per warp iteration of the loop at {where}"
        modelled = f"{cycles} on {estimate.gpu}, {limit}"
    else:
        modelled = f"{limit} on {estimate.gpu}, in a large launch"
        modelled += " (unvalidated)" if estimate.is_bound else ""
    if estimate.measured_ns:
        return f"{spelled_time(estimate.measured_ns / 1e9)} measured; modelled: {modelled}"
    return modelled


def basis(estimate: Estimate) -> str:
    source = "the profile's counts" if estimate.counts_from == "profile" else "the code"
    clock = f"{estimate.clock_mhz:,.0f} MHz ({_CLOCKS[estimate.clock_origin]})"
    return f"Modelled from {source}, at {clock}."


def wanted(estimate: Estimate, as_options: bool) -> str:
    """Ask for what a time needs. The grid often follows from an argument, so those come first."""
    if COUNTS in estimate.missing:
        return "Its code does not tell how much work it does, so a time needs a profile's counts."
    sizes = [name for name in estimate.missing if name not in ("block", "grid")]
    shapes = [name for name in estimate.missing if name not in sizes]
    if not as_options:
        labels = (f"argument {int(n) + 1}" if n.isdecimal() else f"`{n}`" for n in sizes)
        names = [*labels, *(f"the {name}" for name in shapes)]
        return f"A time needs {listed(names)}." if names else ""
    options = [
        *(f"--arg {shlex.quote(f'{name}=N')}" for name in sizes),
        *(f"--{name} X[,Y]" for name in shapes),
    ]
    return f"For a time, give {' '.join(options)}." if options else ""


def _cycles(cycles: float) -> str:
    return figure(float(f"{cycles:.2g}"))


def loop_cost(loop: LoopCost) -> str:
    """Say "~33 cycles (L1 33, LSU 4)"."""
    units = (f"{unit} {_cycles(cycles)}" for unit, cycles in [*loop.bounds.items()][:_MOST_NAMED])
    return f"~{_cycles(loop.cycles)} cycles ({', '.join(units)})"


def at_roof(analysis: Analysis) -> str:
    """Say so if tuning its code can gain little."""
    estimate = analysis.estimate
    if estimate and estimate.is_tiny:
        return "Most of its time is the launch itself: fuse it with another, or give it more work."
    if (
        estimate is None
        or estimate.is_bound
        or estimate.limiter not in _ROOFS
        or any(_matters(f) for f in analysis.findings)
    ):
        return ""
    share = (
        estimate.busy[estimate.limiter]
        * estimate.modelled_ns
        / (estimate.best_ns or estimate.modelled_ns)
    )
    if not _AT_ROOF <= share <= 1 / _AT_ROOF or (
        estimate.missing and estimate.limiter is Unit.DRAM and estimate.loops
    ):
        return ""
    less = "moving fewer bytes" if estimate.limiter is Unit.DRAM else "doing less arithmetic"
    return f"It runs at the {estimate.limiter} roof, so nothing is left to gain but by {less}."


def _matters(finding: Finding) -> bool:
    return finding.is_of_correctness or (finding.share or 0) >= MINOR_SHARE


def share_text(findings: Iterable[Finding]) -> str:
    """Spell the share of the time that findings cost. Empty if it is not known."""
    shares = [finding.share for finding in findings if finding.share is not None]
    total = min(sum(shares), max([0.99, *shares]))
    return "" if not shares else "<1%" if total < 0.01 else f"~{min(total, 0.99):.0%}"


def gain(finding: Finding) -> str:
    """Say what removing it would gain."""
    if finding.speedup is None or finding.share is None:
        return ""
    size = "" if finding.cost_ns is not None else " in a large launch"
    if finding.share < 0.01:
        return f"Under 1% of the time{size}, as modelled."
    saved = f", which saves about {rounded_time(finding.cost_ns)}" if finding.cost_ns else ""
    return f"About {ratio(finding.speedup)} without it{size}{saved}, as modelled."


def ratio(speedup: float) -> str:
    """Say "3.1x faster" or "8% slower"."""
    factor, word = (speedup, "faster") if speedup >= 1 else (1 / speedup, "slower")
    return (
        f"{float(f'{factor:.2g}'):g}x {word}"
        if factor >= 1.15
        else f"{percent(round(factor - 1, 2)).replace('.0', '')} {word}"
    )


def other_sizes(before: Sequence[Argument], after: Sequence[Argument]) -> list[str]:
    """Name the whole-number arguments that differ, as two times are then of other problems."""
    values = {argument.name: argument.value for argument in before}
    return [
        name
        for name, value, *_ in after
        if isinstance(value, int) and values.get(name, value) != value
    ]


def change_by_edit(before: Analysis, after: Analysis) -> str:
    if sizes := other_sizes(before.arguments, after.arguments):
        time = brief_time(after.estimate)
        return f"time {time} with {listed(sizes)} changed" if time else ""
    return time_change(before.estimate, after.estimate)


def time_change(old: Estimate | None, new: Estimate | None, is_same_launch: bool = False) -> str:
    """Say how the modelled time changed. With sizes missing, only the same launch compares."""
    if not (old and new) or (old.gpu, old.clock_mhz) != (new.gpu, new.clock_mhz):
        return ""
    if new.is_bound:  # which says nothing of a change in time
        return ""
    speedup = old.modelled_ns / new.modelled_ns
    is_same = abs(speedup - 1) < 0.01
    if old.time_ns and new.time_ns:
        if is_same:
            return f"time still {brief_time(new)}"
        return f"time {brief_time(old)} -> {brief_time(new)} ({ratio(speedup)})"
    if not is_same_launch or old.missing != new.missing:
        return ""
    return f"{'the same time' if is_same else f'about {ratio(speedup)}'} in a large launch"
