"""Findings and comparisons as Markdown, to paste into a review."""

import re
from collections.abc import Iterable, Iterator, Sequence

from tui.engine.analysis import descriptions, time_text
from tui.engine.analysis.causes import Cause, Grouped
from tui.engine.base.words import counted
from tui.engine.comparison.changes import REGRESSION, Comparison
from tui.engine.counters import phrases
from tui.engine.model import Finding, Unchecked
from tui.views.comparison_rows import code_rows


def _text(text: object) -> str:
    """Names are the user's, and must not become markup, a link or a mention."""
    return re.sub(r"([\\`*_\[\]<>|~&#@!$]|:(?=//))", r"\\\1", " ".join(str(text).split()))


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    if body := [f"| {' | '.join(map(_text, row))} |" for row in rows]:
        yield from ("", f"| {' | '.join(heading)} |", f"|{'---|' * len(heading)}", *body)


def _finding_cells(finding: Finding) -> list[str]:
    place = finding.location or (f"{finding.offsets[0]:#06x}" if finding.offsets else "")
    origin = "" if finding.origin == "gpulens" else f"{descriptions.ORIGINS[finding.origin]}: "
    texts = (each.replace("`", "") for each in (finding.message, finding.advice))
    return [finding.severity, origin + finding.rule, str(place), *texts]


_FINDING_HEADING = ("Severity", "Rule", "Where", "Finding", "Try")


def _cause_cells(cause: Cause) -> list[str]:
    severity, rule, place, message, advice = _finding_cells(cause.lead)
    message = f"{message} ({cause.extent})" if cause.extent else message
    if share := time_text.share_text(cause.findings):
        message = f"{share} of the time: {message}"
    return [severity, rule, place, message, "" if cause.is_folded else advice]


def of_analyses(kernels: Sequence[Grouped]) -> Iterator[str]:
    yield "## gpulens findings"
    for grouped in kernels:
        kernel = grouped.analysis.kernel
        facts = [
            kernel.input,
            *filter(None, [kernel.arch]),
            *descriptions.resource_facts(kernel, grouped.analysis),
        ]
        yield from ("", f"### {_text(kernel.label)}", "", _text(", ".join(facts)))
        if estimate := grouped.analysis.estimate:
            yield from ("", _text(f"Time: {time_text.headline(estimate)}."))
        if accesses := descriptions.unknown_accesses(grouped.analysis):
            yield from ("", _text(accesses.replace("`", "")))
        yield from _table(_FINDING_HEADING, map(_cause_cells, grouped.causes))
        if grouped.repeated:
            yield from ("", f"{counted(grouped.repeated, 'finding')} as in an instance above.")


def of_unchecked(unchecked: Sequence[Unchecked]) -> Iterator[str]:
    if unchecked:
        yield from ("", "### Unchecked")
        groups = descriptions.unchecked_groups(unchecked)
        yield from _table(("What", "Why"), ((what, why.replace("`", "")) for what, why in groups))


def of_comparisons(
    old: str, new: str, comparisons: Sequence[Comparison], notes: Sequence[str], with_code: bool
) -> Iterator[str]:
    yield from ("## gpulens diff", "", f"Baseline: {_text(old)}. Current: {_text(new)}.")
    for text in notes:
        yield from ("", _text(text))
    changed = [each for each in comparisons if each.status != "unchanged"]
    yield from _table(
        ("Kernel", "Status", "Time", "Regressions"),
        (
            (e.pair.name, e.status, e.time_change.partition(" ")[2], "; ".join(e.regressions))
            for e in changed
        ),
    )
    yield from ("", f"Unchanged: {len(comparisons) - len(changed)} of {len(comparisons)}.")
    for each in changed:
        yield from ("", f"### {_text(each.pair.name)}")
        if each.status == "changed" and REGRESSION in each.faults:
            yield from ("", _text(str(each.time).replace("`", "")))
        yield from _table(
            ("", *_FINDING_HEADING),
            (
                [f"{state}: {trend.change}" if trend else state, *_finding_cells(finding)]
                for state, finding, trend in each.findings_by_state
            ),
        )
        rows = (
            (
                e.group,
                e.name,
                phrases.spelled(e.old, e.unit),
                phrases.spelled(e.new, e.unit),
                e.difference,
                e.verdict or "",
            )
            for e in each.changes
        )
        yield from _table(("", "Figure", "Baseline", "Current", "Difference", ""), rows)
        if with_code and (lines := [" ".join(row.whole.splitlines()) for row in code_rows(each)]):
            fence = "`" * max(
                3, *(len(run) + 1 for line in lines for run in re.findall("`*", line))
            )
            yield from ("", f"{fence}diff", *lines, fence)
