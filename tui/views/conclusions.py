"""The first line of each tab: what its panes come to, with the most important words first."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tui.engine.analysis import descriptions, time_text
from tui.engine.analysis.causes import causes_in
from tui.engine.analysis.hot_spots import hot_spots
from tui.engine.base.units import spelled_time
from tui.engine.base.words import shortened
from tui.engine.model import Analysis, Finding, Kernel
from tui.engine.model.findings import MINOR_SHARE
from tui.views.spans import Span, finding_mark, with_code

_LONGEST_NAME = 32
_NO_CODE = "Its code is not open, so no line can be blamed."


def name_of(kernel: Kernel) -> Span:
    if kernel.triton and len(kernel.label) > _LONGEST_NAME:  # the panes' titles have its settings
        return shortened(kernel.triton.function, _LONGEST_NAME), "strong"
    return shortened(kernel.label, _LONGEST_NAME), "strong"


def time_of(analysis: Analysis) -> str:
    """Give the time of one launch: the longest measured, or else the modelled."""
    launches = analysis.kernel.launches
    if launches and launches.longest.total_ns:
        return spelled_time(launches.longest.total_ns / 1e9)
    return time_text.brief_time(analysis.estimate)


def of_findings(
    analysis: Analysis, has_gaps: bool, family: Sequence[Analysis] = ()
) -> Iterator[Span]:
    """`family` has the configurations of a Triton kernel, which are its first thing to change."""
    time = time_of(analysis)
    launches = analysis.kernel.launches
    verb = "takes up to" if launches and len(launches) > 1 and launches.total_ns else "takes"
    yield from (name_of(analysis.kernel), (f" {verb} {time}. " if time else ": ", ""))
    own = [finding for finding in analysis.findings if finding.origin == "gpulens"]
    causes = causes_in(own or analysis.findings, analysis)
    leads = (cause.lead for cause in causes if not cause.is_minor)
    if lead := next(filter(_may_matter, leads), None):
        yield from _first_fix(lead, analysis.kernel)
    elif family[1:] and not (has_gaps or analysis.unchecked):
        from tui.views.configuration_rows import standing

        yield standing(analysis, family), ""
    elif not (analysis.instruction_count or analysis.kernel.is_of_workload):
        yield _NO_CODE, ""
    elif has_gaps or analysis.unchecked:
        yield "Some of it was not checked; ! says what.", "warning"
    elif not analysis.instruction_count:
        yield _NO_CODE, ""
    elif descriptions.unknown_reasons(analysis):
        yield f"Nothing found that costs time, but with {descriptions.unknown_count(analysis)}.", ""
    elif roof := time_text.at_roof(analysis):
        yield roof, "good"
    else:
        yield "No rule finds a cost.", "good"
        for top in hot_spots(analysis)[:1]:
            yield f" {top.place} has the most time, {top.spelled_share}.", ""


def _may_matter(finding: Finding) -> bool:
    """With no launch nothing is folded, but the shares in a large launch are known."""
    return finding.severity != "info" or finding.share is None or finding.share >= MINOR_SHARE


def _first_fix(finding: Finding, kernel: Kernel) -> Iterator[Span]:
    line, place = "", finding.location
    if place:
        is_own_file = Path(place.file).name == Path(kernel.input).name
        line = f" at line {place.line}" if is_own_file else f" at {place}"
    if finding.speedup and (finding.share or 0) >= MINOR_SHARE:
        gain = time_text.ratio(finding.speedup).removesuffix(" faster")
        yield f"About {gain} to gain{line}: ", "good"
    elif line:
        yield f"Look first{line}: ", ""
    yield from (finding_mark([finding]), (" ", ""), *with_code(finding.message))


def of_code(analysis: Analysis) -> Iterator[Span]:
    if not analysis.instruction_count:
        yield from (
            name_of(analysis.kernel),
            (f": {descriptions.why_no_code(analysis.kernel)}", ""),
        )
        return
    if not (spots := hot_spots(analysis)):
        facts = ", ".join(descriptions.resource_facts(analysis.kernel, analysis))
        yield from (name_of(analysis.kernel), (f": {facts}.", ""))
        return
    top = spots[0]
    basis = "samples" if top.is_sampled else "modelled time"
    yield top.place if top.location else f"The instruction at {top.place}", "strong"
    yield f" has {top.spelled_share} of the {basis} of ", ""
    yield name_of(analysis.kernel)
    if others := [f"{spot.place} {spot.spelled_share}" for spot in spots[1:3] if spot.share > 0.02]:
        yield f". Then {', '.join(others)}", ""
    yield ".", ""
