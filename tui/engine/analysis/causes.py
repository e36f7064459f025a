"""Groups findings that have one cause: on adjacent lines, in a library, or in a template."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tui.engine.base.words import counted
from tui.engine.model import Analysis, Finding, Kernel
from tui.engine.model.findings import MINOR_SHARE

_MOST_LINES_APART = 2  # a blank line or a comment may lie between


@dataclass
class Cause:
    findings: list[Finding]  # the first ranks highest, and stands for the rest
    others: list[Kernel] = field(default_factory=list)  # the instances that have it too
    is_folded: bool = False  # inside a library, whose lines are not the user's to change

    @property
    def lead(self) -> Finding:
        return self.findings[0]

    @property
    def is_minor(self) -> bool:
        """Whether all its findings together are known to cost too little to look at."""
        total = sum(finding.share or 0 for finding in self.findings)
        return all(finding.is_minor for finding in self.findings) and total < MINOR_SHARE

    @property
    def lines(self) -> range:
        numbers = [finding.location.line for finding in self.findings if finding.location] or [0]
        return range(min(numbers), max(numbers) + 1)

    @property
    def extent(self) -> str:
        """Say what its row stands for besides the first finding, if anything."""
        more, lines, library = len(self.findings) - 1, self.lines, self.lead.library
        if library:
            parts = [f"and {more} more inside {library}" if more else f"inside {library}"]
        elif more and lines[1:]:
            parts = [f"and {more} more on lines {lines[0]} to {lines[-1]}"]
        else:
            parts = [f"and {more} more on this line"] if more else []
        if self.others:
            parts.append(f"also in {counted(len(self.others), 'other instance')}")
        return "; ".join(parts)


def causes_in(findings: Sequence[Finding], analysis: Analysis) -> list[Cause]:
    """Group some of a kernel's findings, and keep their order."""
    excess = {access.offset: round(access.predicted_excess, 1) for access in analysis.accesses}
    kinds: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding in findings:
        worst = max((excess.get(offset, 0) for offset in finding.offsets), default=0)
        kinds[_kind(finding, worst)].append(finding)
    order = {id(finding): rank for rank, finding in enumerate(findings)}
    runs = (run for alike in kinds.values() for run in _adjacent(alike))
    ranked = (sorted(run, key=lambda finding: order[id(finding)]) for run in runs)
    causes = [Cause(run, is_folded=bool(run[0].library)) for run in ranked]
    return sorted(causes, key=lambda cause: order[id(cause.lead)])


def _kind(finding: Finding, excess: float) -> Hashable:
    if finding.origin != "gpulens" or finding.location is None or finding.is_of_kernel:
        return id(finding)
    if finding.library:
        return finding.library, finding.location, finding.severity
    place = finding.location.file, finding.inlined_at
    return finding.rule, finding.severity, place, excess, finding.needs, finding.blocks


def _adjacent(findings: Iterable[Finding]) -> Iterator[list[Finding]]:
    run, last = list[Finding](), 0
    for finding in sorted(findings, key=lambda finding: finding.location or ("", 0)):
        line = finding.location.line if finding.location else 0
        if run and line - last > _MOST_LINES_APART:
            yield run
            run = []
        run.append(finding)
        last = line
    yield run


def template_of(kernel: Kernel) -> Hashable:
    """Give what the instances of one template have in common."""
    name = kernel.name.partition("<")[0] if "<" in kernel.name else kernel.symbol
    return kernel.input, kernel.arch, name


def _marks(cause: Cause) -> set[Hashable]:
    """A finding with no line, or one that another tool made, is never another's."""
    return {
        (finding.rule, finding.severity, finding.location, finding.inlined_at)
        if finding.location and finding.origin == "gpulens"
        else id(finding)
        for finding in cause.findings
    }


def shared_with(cause: Cause, kernel: Kernel, analyses: Iterable[Analysis]) -> list[Kernel]:
    """List the other instances of a kernel's template that have a cause too."""
    wanted, template = _marks(Cause([cause.lead])), template_of(kernel)
    return [
        other.kernel
        for other in analyses
        if other.kernel is not kernel and template_of(other.kernel) == template
        if wanted <= _marks(Cause(list(other.findings)))
    ]


@dataclass
class Grouped:
    analysis: Analysis
    causes: list[Cause]  # that no earlier instance has
    repeated: int = 0  # findings that are shown with an earlier one


def across_instances(analyses: Iterable[Analysis]) -> list[Grouped]:
    """Give each cause to the first instance of a template that has it."""
    seen: dict[Hashable, Cause] = {}
    found = []
    for analysis in analyses:
        own, template = Grouped(analysis, []), template_of(analysis.kernel)
        for cause in causes_in(analysis.findings, analysis):
            earlier = [seen.get((template, mark)) for mark in _marks(cause)]
            if not all(earlier):
                own.causes.append(cause)
                continue
            own.repeated += len(cause.findings)
            for first in filter(None, earlier):
                if analysis.kernel not in first.others[-1:]:
                    first.others.append(analysis.kernel)
        for cause in own.causes:
            for mark in _marks(cause):
                seen.setdefault((template, mark), cause)
        found.append(own)
    return found


def one_by_one(analyses: Iterable[Analysis]) -> list[Grouped]:
    return [Grouped(a, [Cause([finding]) for finding in a.findings]) for a in analyses]
