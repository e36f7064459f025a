"""The figures of a side, and how those that both sides have differ."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tui.engine.analysis import descriptions
from tui.engine.comparison.sides import Side
from tui.engine.counters import phrases
from tui.engine.counters.amd.occupancy import occupancy_of
from tui.engine.counters.amd.sheet import AmdSheet
from tui.engine.counters.catalogue import nvidia
from tui.engine.counters.nvidia_sheet import sampled_stalls
from tui.engine.counters.verdict import NOT_STALLS

LESS, MORE = -1, 1
# The keys of the figures that a gate judges.
SPILLS, SCRATCH, OCCUPANCY, TIME = "spills", "scratch", "theoretical_occupancy", "duration"
LOCAL_STORES = "local_stores"
RESOURCES, _MIX = "Resources", "Instruction mix"
MODELLED = "modelled_time"
_BETTER = (
    (
        re.compile(r".*_(hit|use)|occupancy|theoretical|issuing|eligible_warps|ipc|active_threads"),
        MORE,
    ),
    (
        re.compile(
            r".*_(bytes|sectors|passes|loads|stores|conflicts|instructions|l2)|duration|cycles|instructions|divergent|warp_latency"
        ),
        LESS,
    ),
)
_NOISE, _NOISE_POINTS = 0.005, 0.5  # measurements closer than this are taken as equal
SETTINGS = "Configuration"
_EXACT = (SETTINGS, RESOURCES, _MIX)
_NAMES, _AMDS_NAMES = ("Registers", "Stack", "Shared memory"), ("VGPRs", "Scratch", "LDS")
_NOT_METRICS = ("registers", "static_shared")  # they are among the resources


class _Figure(NamedTuple):
    group: str
    name: str
    unit: str
    value: float | None
    better: int
    key: str = ""


class Change(NamedTuple):
    group: str
    name: str
    unit: str
    old: float
    new: float
    better: int = 0  # LESS, MORE, or neither
    key: str = ""  # for logic, which does not read the name

    @property
    def verdict(self) -> str | None:
        if not self.better or self.new == self.old:
            return None
        return "better" if (self.new - self.old) * self.better > 0 else "worse"

    @property
    def difference(self) -> str:
        change = self.new - self.old
        if self.unit == "%":
            return f"{change:+.3g} points"
        if self.group in _EXACT or not self.old:
            return f"{'+' if change > 0 else '-'}{phrases.spelled(abs(change), self.unit)}"
        return f"{self.new / self.old:.3g}x" if change > self.old else f"{change / self.old:+.1%}"

    def __str__(self) -> str:
        old, new = (phrases.spelled(each, self.unit) for each in (self.old, self.new))
        keeps_case = self.group == SETTINGS or not self.name.partition(" ")[0][1:].islower()
        name = self.name if keeps_case else self.name[0].lower() + self.name[1:]
        return f"{name} {old} -> {new}"


def shared_figures(old: Side, new: Side) -> Iterator[Change]:
    """Yield them changed or not. A change that is within the noise is none."""
    yield from _modelled_time(old, new)
    # Counters and samples give different shares of stalls, so both sides use the same.
    by_counters = all(side.sheet and side.sheet.stalls for side in (old, new))
    earlier = {(figure.group, figure.name): figure.value for figure in figures_of(old, by_counters)}
    for group, name, unit, value, better, key in figures_of(new, by_counters):
        if value is not None and (before := earlier.get((group, name))) is not None:
            slack = _NOISE_POINTS if unit == "%" else max(0.0051, _NOISE * abs(before))
            is_same = group not in _EXACT and abs(value - before) <= slack
            yield Change(group, name, unit, before, before if is_same else value, better, key)


def _modelled_time(before: Side, after: Side) -> Iterator[Change]:
    old, new = before.analysis.estimate, after.analysis.estimate
    is_measured = before.kernel.time_ns and after.kernel.time_ns
    if old and new and old.time_ns and new.time_ns and old.gpu == new.gpu and not is_measured:
        time = old.time_ns if abs(new.time_ns / old.time_ns - 1) < _NOISE else new.time_ns
        yield Change(
            f"Modelled on {new.gpu}", "Modelled time", "ns", old.time_ns, time, LESS, MODELLED
        )


def _workload_figures(sheet: AmdSheet) -> Iterator[_Figure]:
    """Figures per dispatch, so that runs of different lengths compare.

    What is in doubt is left out.
    """
    launch = AmdSheet(sheet.launches.longest)
    fit = occupancy_of(launch)
    yield _Figure(RESOURCES, "Registers", "", launch.value("Arch_VGPR"), LESS)
    yield _Figure(RESOURCES, "Scratch", "B", launch.value("Scratch_Per_Workitem"), LESS, SCRATCH)
    yield _Figure(RESOURCES, "Shared memory", "B", launch.value("LDS_Per_Workgroup"), 0)
    yield _Figure(RESOURCES, "Occupancy", "%", 100 * fit.share if fit else None, MORE, OCCUPANCY)
    yield _Figure("Launch", "Duration", "ns", sheet.trusted_value("T"), LESS, TIME)
    seen = {"T"}  # tables repeat each other, and the memory chart all of them
    for section in (each for each in sheet.catalogue.sections.values() if each.id != "3.1"):
        for name, metric in section.metrics.items():
            is_by_channel = len(sheet.by_channel(metric.formula)) > 1
            if metric.formula not in seen and not is_by_channel:
                seen.add(metric.formula)
                value = sheet.trusted_value(metric.formula) if metric.is_counted else None
                better = {"more": MORE, "less": LESS}.get(metric.better, 0)
                unit = metric.unit.removesuffix("/N")
                yield _Figure(f"{section.id} {section.title}", name, unit, value, better)


def figures_of(side: Side, by_counters: bool) -> Iterator[_Figure]:
    analysis, kernel, resources = side.analysis, side.kernel, side.analysis.resources
    if isinstance(side.sheet, AmdSheet):
        yield from _workload_figures(side.sheet)
        return
    share = 100 * side.occupancy.occupancy.share if side.occupancy else None
    registers, stack, shared = _AMDS_NAMES if resources.is_amd else _NAMES
    for name, text in kernel.triton.settings if kernel.triton else ():
        if text.isdecimal():
            yield _Figure(SETTINGS, name, "", int(text), 0)
    yield _Figure(RESOURCES, registers, "", resources.registers, LESS)
    if resources.is_amd:
        yield _Figure(RESOURCES, "AGPRs", "", resources.agprs, LESS)
        yield _Figure(RESOURCES, "SGPRs", "", resources.sgprs, 0)
    yield _Figure(RESOURCES, "Spilled", "B", resources.spill_store_bytes, LESS, SPILLS)
    yield _Figure(RESOURCES, stack, "B", resources.stack_bytes, LESS)
    yield _Figure(RESOURCES, shared, "B", kernel.compiled_shared_bytes, 0)
    yield _Figure(RESOURCES, "Occupancy", "%", share, MORE, OCCUPANCY)
    yield _Figure(RESOURCES, "Instructions", "", analysis.instruction_count or None, 0)
    if analysis.listing and analysis.listing.instructions:
        mix = Counter(each.operation.unit for each in analysis.listing.instructions)
        yield from (
            _Figure(_MIX, name, "", mix[unit], 0) for unit, name in descriptions.UNITS.items()
        )
    stalls = sampled_stalls(kernel.samples)
    if sheet := side.sheet:
        stalls = sheet.stalls if by_counters else stalls
        for section in nvidia().sections:
            for metric in (each for each in section.metrics if each.key not in _NOT_METRICS):
                better = next((way for keys, way in _BETTER if keys.fullmatch(metric.key)), 0)
                yield _Figure(
                    section.title,
                    metric.name,
                    metric.unit,
                    sheet.value(metric.key),
                    better,
                    metric.key,
                )
    for reason in nvidia().stalls if stalls else ():
        way = 0 if reason in NOT_STALLS else LESS
        yield _Figure("Stalls", reason.replace("_", " "), "%", stalls.get(reason, 0), way)
