"""What differs between two sides, whether it is better, and whether it should fail a build."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tui.engine.analysis import time_text
from tui.engine.analysis.coverage import qualified_name, unbuilt_kernels, unchecked_in
from tui.engine.analysis.kernels import program_of
from tui.engine.base.jobs import checkpoint
from tui.engine.base.words import listed
from tui.engine.comparison.code_diff import Step, diff_code
from tui.engine.comparison.figures import (
    LOCAL_STORES,
    MODELLED,
    OCCUPANCY,
    RESOURCES,
    SCRATCH,
    SPILLS,
    TIME,
    Change,
    figures_of,
    shared_figures,
)
from tui.engine.comparison.pairs import Pair
from tui.engine.comparison.same_finding import Matched, match_findings
from tui.engine.comparison.sides import Side, State
from tui.engine.comparison.times import Doubt, TimeVerdict, measured_verdict, modelled_verdict
from tui.engine.comparison.trends import Trend, trend_of
from tui.engine.dataflow.program import Program
from tui.engine.model import Finding, Report, Unchecked

TOLERANCE = 0.05
_WARNINGS = "warnings"
# The other checks, with the figures that can show each.
_CHECKS = {"time": (TIME,), "spills": (SPILLS, SCRATCH, LOCAL_STORES), "occupancy": (OCCUPANCY,)}
# What --fail-on takes, with the checks that each needs. A regression goes by time where it can.
REGRESSION = "regression"
FAULTS = {
    REGRESSION: "",
    "time": "time",
    "spill": "spills",
    "warning": _WARNINGS,
    "occupancy": "occupancy",
}


@dataclass(frozen=True, eq=False)
class Comparison:
    pair: Pair
    old: Side | None
    new: Side | None
    tolerance: float = TOLERANCE
    faults: Collection[str] = (REGRESSION,)

    @cached_property
    def programs(self) -> tuple[Program, Program] | None:
        if not (self.old and self.new and self.old.kernel.vendor == self.new.kernel.vendor):
            return None
        old, new = (program_of(side.kernel, side.analysis.listing) for side in (self.old, self.new))
        return (old, new) if old.instructions and new.instructions else None

    @cached_property
    def steps(self) -> list[Step]:
        is_traced = all(program.isa.decodes_operands for program in self.programs or ())
        return diff_code(*self.programs, is_traced) if self.programs else []

    @cached_property
    def figures(self) -> list[Change]:
        """The figures that both sides have, changed or not."""
        return [each for each in self._shared if each.old or each.new]

    @cached_property
    def _shared(self) -> list[Change]:
        return list(shared_figures(self.old, self.new)) if self.old and self.new else []

    @cached_property
    def time(self) -> TimeVerdict:
        if not (self.old and self.new):
            return TimeVerdict(Doubt.NO_ESTIMATE)
        if measured := next((figure for figure in self._shared if figure.key == TIME), None):
            return measured_verdict(measured.old, measured.new, self.tolerance)
        return modelled_verdict(self.old.analysis, self.new.analysis)

    @property
    def time_change(self) -> str:
        for change in self.changes:
            if change.key == TIME:
                return (
                    f"{change} ({time_text.ratio(change.old / change.new)})"
                    if change.new and change.old
                    else str(change)
                )
            if change.key == MODELLED and self.old and self.new:
                return time_text.time_change(self.old.analysis.estimate, self.new.analysis.estimate)
        return ""

    @property
    def changes(self) -> list[Change]:
        return [each for each in self.figures if each.old != each.new]

    @cached_property
    def findings(self) -> Matched:
        if self.old and self.new:  # what one side could not have found is neither added nor fixed
            origins = _origins(self.old) & _origins(self.new)
            return match_findings(self.old.sites, self.new.sites, origins)
        old, new = (list(side.analysis.findings) if side else [] for side in (self.old, self.new))
        return Matched(new, {}, old)

    @cached_property
    def trends(self) -> list[Trend]:
        """The kept findings that got worse, then those that got better."""
        if not (self.old and self.new):
            return []
        kept = self.findings.kept.items()
        found = (trend_of(before, after, self.old, self.new) for after, before in kept)
        return sorted(filter(None, found), key=lambda trend: trend.verdict != "worse")

    @property
    def findings_by_state(self) -> list[tuple[str, Finding, Trend | None]]:
        """Every finding, as added, worse, better, fixed or kept."""
        added, kept, fixed = self.findings
        moved = {trend.new for trend in self.trends}
        return [
            *(("added", finding, None) for finding in added),
            *((trend.verdict, trend.new, trend) for trend in self.trends),
            *(("fixed", finding, None) for finding in fixed),
            *(("kept", finding, None) for finding in kept if finding not in moved),
        ]

    @property
    def status(self) -> str:
        if not (self.old and self.new):
            return "added" if self.new else "removed"
        is_changed = (
            self.changes
            or any(state != "kept" for state, _, _ in self.findings_by_state)
            or any(step.kind != "same" for step in self.steps)
        )
        return "changed" if is_changed else "unchanged"

    @property
    def regressions(self) -> list[str]:
        return [
            *(self.time_change if f.key == MODELLED else str(f) for f in self.worse_figures),
            *(f"new {_placed(finding)}" for finding in self.new_warnings),
            *(f"worse {_placed(trend.new)}: {trend.change}" for trend in self.worse_findings),
        ]

    @property
    def worse_findings(self) -> list[Trend]:
        """Those that fail a gate. Spills are judged among the figures."""
        judged = (trend for trend in self.trends if trend.new.rule != "register-spill")
        return [trend for trend in judged if trend.is_regression and self._counts(trend.new)]

    def _fails_on(self, fault: str) -> bool:
        """A regression is a loss of time. Spills and warnings stand in where time cannot tell."""
        if self._is_launchable_at_last:
            return False
        stands_in = fault in ("spill", "warning") and self.time.verdict != "faster"
        return fault in self.faults or (
            REGRESSION in self.faults and (fault == "time" or stands_in)
        )

    def _counts(self, finding: Finding) -> bool:
        is_wrong = finding.is_of_correctness and REGRESSION in self.faults
        return self._fails_on("warning") or (is_wrong and not self._is_launchable_at_last)

    @property
    def _is_launchable_at_last(self) -> bool:
        """Whether only the new side can launch, which outweighs all else."""
        added, _, fixed = self.findings
        was_refused, is_refused = (
            any(f.rule == "cannot-launch" for f in e) for e in (fixed, added)
        )
        return was_refused and not is_refused

    @property
    def worse_figures(self) -> list[Change]:
        def is_regression(change: Change) -> bool:
            if change.key in (TIME, MODELLED):
                return self.time.verdict == "slower" and self._fails_on("time")
            if change.key == LOCAL_STORES:  # which show a spill where ptxas's count is not known
                return not change.old and not self._has(SPILLS) and self._fails_on("spill")
            fault = {SPILLS: "spill", SCRATCH: "spill", OCCUPANCY: "occupancy"}.get(change.key)
            return bool(fault and change.verdict == "worse" and self._fails_on(fault))

        return list(filter(is_regression, self.changes))

    @property
    def new_warnings(self) -> list[Finding]:
        return [
            finding
            for finding in self.findings.added
            if finding.origin == "gpulens"
            and (
                finding.severity == "warning"
                or (finding.is_of_correctness and not finding.needs and REGRESSION in self.faults)
            )
            and self._counts(finding)
        ]

    def _has(self, key: str) -> bool:
        return any(figure.key == key for figure in self._shared)

    @cached_property
    def _checks(self) -> tuple[set[str], set[str]]:
        """The kinds of regression that were looked for, and those that either side could show."""
        if not (self.old and self.new):
            return set(), set()
        made = {check for check, names in _CHECKS.items() if any(map(self._has, names))}
        if "gpulens" in _origins(self.old) & _origins(self.new):
            made.add(_WARNINGS)
        return made, _supplied(self.old) | _supplied(self.new)

    def _is_made(self, check: str) -> bool:
        """The same code in the same launch takes the same time, whatever that is."""
        if check != "time":
            return check in self._checks[0]
        launches = {
            side.kernel.launch and (side.kernel.launch.block, side.kernel.launch.grid)
            for side in (self.old, self.new)
            if side
        }
        is_same = bool(self.steps) and self.status == "unchanged" and len(launches) == 1
        return self.time.is_checked or is_same

    @property
    def checks_not_made(self) -> list[str]:
        if not (self.old and self.new):
            return []
        made, supplied = self._checks
        every = (c for c in (*_CHECKS, _WARNINGS) if c != "occupancy" or c in self.faults)
        return [each for each in every if each not in made and (each != "time" or each in supplied)]

    @property
    def unchecked(self) -> list[Unchecked]:
        """A check that neither side can supply is no gap, provided that another was made."""
        sides = [side for side in (self.old, self.new) if side] if self.new else []
        found = [gap for side in sides for gap in side.analysis.unchecked if gap.kind != "code"]
        made, supplied = self._checks
        made = made - {"occupancy"}
        checks = [
            each
            for each in self.checks_not_made
            if each != "occupancy" and (each in supplied or not made)
        ]
        checks = checks if REGRESSION in self.faults else []
        asked = (
            FAULTS[fault] for fault in self.faults if fault != REGRESSION and self.old and self.new
        )
        checks += (check for check in asked if check not in checks and not self._is_made(check))
        if checks:
            reason = f"Its {listed(checks)} cannot be told from both sides."
            advice = "Compare two builds, or the same pages of two profiles."
            if checks == ["time"] and self.time.verdict is not Doubt.NO_ESTIMATE:
                reason, advice = (
                    f"Its time cannot be told, as {self.time.verdict}.",
                    self.time.detail,
                )
            found.append(Unchecked("check", self.pair.name, reason, advice, sides[-1].kernel.input))
        return found

    @property
    def summary(self) -> str:
        resources = (str(change) for change in self.changes if change.group == RESOURCES)
        headlines = [*filter(None, [self.time_change]), *resources]
        states = Counter(state for state, _, _ in self.findings_by_state if state != "kept")
        counts = [f"{count} {state}" for state, count in states.items()]
        changed = sum(each.kind != "same" for each in self.steps)
        parts = [*headlines, *([f"findings {', '.join(counts)}"] if counts else [])]
        return "; ".join(parts) or (f"{changed:,} rows of code differ" if changed else "")


def _placed(finding: Finding) -> str:
    return f"{finding.rule} at {finding.location}" if finding.location else finding.rule


def _origins(side: Side) -> set[str]:
    is_judged = all(gap.kind != "code" for gap in side.analysis.unchecked)
    own = {"gpulens"} if is_judged else set()
    return own | {each.origin for each in side.kernel.imported_findings}


def _supplied(side: Side) -> set[str]:
    known = {figure.key for figure in figures_of(side, False) if figure.value is not None}
    checks = {check for check, names in _CHECKS.items() if known.intersection(names)}
    if side.kernel.launches:  # it ran, even if its time is in doubt
        checks.add("time")
    return checks | {_WARNINGS} if "gpulens" in _origins(side) else checks


def compared(
    pairs: Sequence[Pair],
    old: State,
    new: State,
    tolerance: float = TOLERANCE,
    faults: Collection[str] = (REGRESSION,),
) -> Iterator[Comparison]:
    """Compare each pair, with the slow work done, so that reading one is quick."""
    olds, news = (
        {e.kernel: e for e in state.take(filter(None, kernels))}
        for state, kernels in ((old, [p.old for p in pairs]), (new, [p.new for p in pairs]))
    )
    for pair in pairs:
        checkpoint()
        comparison = Comparison(
            pair,
            olds[pair.old] if pair.old else None,
            news[pair.new] if pair.new else None,
            tolerance,
            faults,
        )
        comparison.steps, comparison.figures, comparison.trends, comparison.unchecked  # noqa: B018
        yield comparison


def unchecked_between(
    old: Report, new: Report, comparisons: Sequence[Comparison], patterns: Sequence[str]
) -> list[Unchecked]:
    # What only the baseline left without code is gone, or is checked whole as a new kernel.
    found = [e for e in unchecked_in([old], (), patterns) if e.kind not in ("kernel", "target")]
    found += unchecked_in([new], (), patterns)
    removed = {qualified_name(c.old.kernel.name) for c in comparisons if c.old and not c.new}
    found += (gap for gap in unbuilt_kernels([new], removed) if qualified_name(gap.name) in removed)
    found += (each for comparison in comparisons for each in comparison.unchecked)
    if any(each.old and "gpulens" in _origins(each.old) for each in comparisons):
        added = (each.new for each in comparisons if each.new and not each.old)
        found += (gap for side in added for gap in side.analysis.unchecked)
    return list(dict.fromkeys(found))
