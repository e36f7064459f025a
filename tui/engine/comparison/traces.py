"""Two traces compared: the step's time, then each kernel and operator."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mean, median
from typing import NamedTuple

import numpy as np

from tui.engine.analysis.traces import Summary
from tui.engine.base.errors import InputError
from tui.engine.base.units import percent, spelled_time
from tui.engine.base.words import counted, shortened
from tui.engine.cpp.names import demangle, matches_name, short_name
from tui.engine.model import Unchecked
from tui.engine.model.trace import NONE, TraceFinding
from tui.engine.traces.parts import COMMUNICATION, Part
from tui.engine.traces.rankings import Ranked, kernel_labels

_LEAST_SHARE = 0.01  # of the GPU's busy time, for one kernel's or operator's loss to fail a gate
FIELDS = ("busy_ns", "idle_ns", "compute_ns", "exposed_communication_ns", "exposed_copy_ns")


class Amount(NamedTuple):
    """Per GPU, and per step where both traces have steps."""

    count: float  # type: ignore[assignment]
    gpu_ns: float


class Difference(NamedTuple):
    name: str
    label: str
    old: Amount | None
    new: Amount | None
    status: str  # changed, unchanged, added or removed
    is_regression: bool

    @property
    def gain_ns(self) -> float:
        return (self.old.gpu_ns if self.old else 0) - (self.new.gpu_ns if self.new else 0)


class _Side:
    def __init__(self, whole: Summary, is_by_step: bool) -> None:
        self.whole = self.summary = whole
        self.units = len(whole.parts)
        pieces = [[part] for part in whole.parts]
        if is_by_step:
            stepped = [part for part in whole.parts if part.steps]
            self.summary = Summary(whole.recording, [*map(_in_steps, stepped)], whole.step)
            self.units = sum(len(part.steps) for part in stepped)
            pieces = [list(part.steps.values()) for part in stepped]
        # The median, as the first step is often slow.
        self.times = {
            field: mean(median(getattr(piece.split, field) for piece in own) for own in pieces)
            for field in FIELDS
        }
        span = max(part.split.span_ns for part in whole.parts)
        self.time_ns = (whole.step_ns or 0) if is_by_step else span
        self.times["idle_ns"] = max(self.time_ns - self.times["busy_ns"], 0)

    def amounts(self, entries: Sequence[Ranked]) -> dict[str, Amount]:
        return {e.name: Amount(e.count / self.units, e.gpu_ns / self.units) for e in entries}


def _in_steps(part: Part) -> Part:
    rows = part.rows[np.flatnonzero(part.links.step[part.rows] != NONE)]
    return Part(part.links, part.device, rows, part.label)


@dataclass(frozen=True, eq=False)
class TraceComparison:
    old: Summary
    new: Summary
    tolerance: float
    patterns: Sequence[str] = ()  # narrow the gate to some kernels, each held to the tolerance

    @property
    def is_by_step(self) -> bool:
        return bool(self.old.step_count and self.new.step_count)

    @cached_property
    def sides(self) -> tuple[_Side, _Side]:
        return _Side(self.old, self.is_by_step), _Side(self.new, self.is_by_step)

    def _differences(self, field: str) -> list[Difference]:
        old, new = (side.amounts(getattr(side.summary, field)) for side in self.sides)
        names = list({**old, **new})
        labels = kernel_labels(names) if field == "kernels" else {}
        least = _LEAST_SHARE * self.sides[0].times["busy_ns"]
        found = []
        for name in names:
            before, after = old.get(name), new.get(name)
            status, is_slower = "added" if after else "removed", False
            if before and after:
                loss = after.gpu_ns - before.gpu_ns
                is_same = abs(loss) <= self.tolerance * before.gpu_ns and (
                    abs(after.count - before.count) <= self.tolerance * before.count
                )
                status = "unchanged" if is_same else "changed"
                # More launches may be work that moved here, and a collective's time is waiting.
                each = (
                    after.gpu_ns / after.count > (1 + self.tolerance) * before.gpu_ns / before.count
                )
                is_slower = each and loss > least and not COMMUNICATION.search(name)
                is_slower &= field == "kernels" and not is_same
            found.append(Difference(name, labels.get(name, name), before, after, status, is_slower))
        return sorted(found, key=lambda difference: -abs(difference.gain_ns))

    @cached_property
    def kernels(self) -> list[Difference]:
        every = self._differences("kernels")
        if not self.patterns:
            return every
        chosen = [
            k._replace(is_regression=bool(k.old and -k.gain_ns > self.tolerance * k.old.gpu_ns))
            for k in every
            if _matches(k, self.patterns)
        ]
        for pattern in self.patterns:
            if not any(_matches(kernel, [pattern]) for kernel in chosen):
                raise InputError(f"No kernel of either trace matches {pattern}.")
        return chosen

    @cached_property
    def operators(self) -> list[Difference]:
        return self._differences("operators")

    @cached_property
    def findings(self) -> tuple[list[TraceFinding], list[TraceFinding]]:
        """Those added, and those fixed."""

        def only_in(one: Summary, other: Summary) -> list[TraceFinding]:
            # An edit moves lines, so findings of one rule and function are the same.
            known = {_identity(finding) for finding in other.findings}
            return [finding for finding in one.findings if _identity(finding) not in known]

        return only_in(self.new, self.old), only_in(self.old, self.new)

    @cached_property
    def regressions(self) -> list[str]:
        old, new = self.sides
        found = [
            f"{title} went from {_time(before)} to {_time(after)}"
            for title, before, after in (
                ("a step" if self.is_by_step else "the span", old.time_ns, new.time_ns),
                ("compute", old.times["compute_ns"], new.times["compute_ns"]),
            )
            if not self.patterns
            and after > (1 + self.tolerance) * before
            and after - before > _LEAST_SHARE * old.times["busy_ns"]
            and (title != "compute" or new.time_ns >= old.time_ns)
        ]
        return found + [
            f"{shortened(kernel.label, 60)} takes "
            f"{percent(-kernel.gain_ns / max(kernel.old.gpu_ns, 1))} longer"
            for kernel in self.kernels
            if kernel.is_regression and kernel.old
        ]

    @property
    def unchecked(self) -> list[Unchecked]:
        found = [*self.old.unchecked, *self.new.unchecked]
        for own, other in ((self.old, self.new), (self.new, self.old)):
            path, reasons = own.parts[0].trace.path, []
            if other.step_count and not own.step_count:
                reasons.append("It marks no steps and the other trace does.")
            if len(own.parts) < len(other.parts):
                count = counted(len(own.parts), "GPU")
                reasons.append(f"Its side has {count}, and the other {len(other.parts)}.")
            if own.recording.label:
                reasons.append(f"{own.recording.label}.")
            advice = "Record both alike, on a GPU."
            found += [Unchecked("check", path.name, text, advice, str(path)) for text in reasons]
        for pattern in self.patterns:
            if not any(k.old and k.new and _matches(k, [pattern]) for k in self.kernels):
                reason, advice = "No such kernel ran in both traces.", "Leave out --kernel."
                path = self.new.parts[0].trace.path
                found.append(Unchecked("kernel", pattern, reason, advice, str(path)))
        return found

    @property
    def is_whole(self) -> bool:
        return not (self.old.recording.unchecked or self.new.recording.unchecked)

    @property
    def notes(self) -> list[str]:
        old, new = (
            ", ".join(sorted({part.gpu.name for part in side.parts}))
            for side in (self.old, self.new)
        )
        notes = [f"The GPUs differ: {old}, and then {new}."] if old and new and old != new else []
        labels = dict.fromkeys(side.recording.label for side in (self.old, self.new))
        return [*filter(None, labels), *notes]


def _matches(kernel: Difference, patterns: Sequence[str]) -> bool:
    names = kernel.name, kernel.label, short_name(demangle(kernel.name))
    return any(matches_name(name, patterns) for name in names)


def _identity(finding: TraceFinding) -> tuple[str, str]:
    line = f"({finding.location.line})" if finding.location else None
    return finding.rule, finding.subject.replace(line, "") if line else finding.subject


def _time(nanoseconds: float) -> str:
    return spelled_time(nanoseconds / 1e9)
