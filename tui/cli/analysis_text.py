"""Kernels and their findings as text, with one entry for each cause."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from tui.cli.output import say
from tui.cli.triton_output import print_tables
from tui.engine.analysis import descriptions, time_text
from tui.engine.analysis.causes import Cause, Grouped
from tui.engine.analysis.launch_text import launch_lines
from tui.engine.base.words import capitalised, counted, listed
from tui.engine.model import Finding, Kernel, Report, Unchecked


def print_text(
    files: Sequence[Report],
    kernels: Sequence[Grouped],
    unchecked: Sequence[Unchecked],
    show_flags: bool,
) -> None:
    reports = {str(report.path): report for report in files}
    analyses = [grouped.analysis for grouped in kernels]
    for path, group in groupby(kernels, lambda grouped: grouped.analysis.kernel.input):
        build, of_file = reports[path].build, list(group)
        if build and len(archs := {g.analysis.kernel.arch or "": None for g in of_file}) > 1:
            build = replace(build, arch=listed(archs), virtual_arch=None)
        if build is None:
            lines = [reports[path].kind]
        elif show_flags:
            lines = list(descriptions.build_lines(build))
        else:
            lines = descriptions.folded_build_lines(build, "--show-flags lists them")
        say(f"{path}: " + "\n  ".join(lines))
        for grouped in of_file:
            _print_kernel(grouped)
        say()
    print_tables(analyses)
    totals = [
        counted(len(analyses), "kernel"),
        counted(sum(each.count("warning") for each in analyses), "warning"),
        f"{sum(each.count('info') for each in analyses):,} for information",
    ]
    if imported := sum(each.origin != "gpulens" for one in analyses for each in one.findings):
        totals.append(f"{imported:,} read from the files")
    if unchecked:
        totals.append(f"{len(unchecked):,} unchecked")
    say(", ".join(totals))
    causes = sum(len(grouped.causes) for grouped in kernels)
    if causes < sum(len(analysis.findings) for analysis in analyses):
        say(f"They are shown as {counted(causes, 'cause')}. --each-finding lists them one by one.")


def _print_kernel(grouped: Grouped) -> None:
    analysis, kernel = grouped.analysis, grouped.analysis.kernel
    facts = [*filter(None, [kernel.arch]), *descriptions.resource_facts(kernel, analysis)]
    say(f"\n{kernel.label}: {', '.join(facts)}")
    if estimate := analysis.estimate:
        ends = time_text.wanted(estimate, as_options=True), time_text.at_roof(analysis)
        say(" ".join([f"  time: {time_text.headline(estimate)}.", *filter(None, ends)]))
    for line in launch_lines(kernel, analysis):
        say(f"  launch: {line}")
    if accesses := descriptions.unknown_accesses(analysis):
        say(f"  {accesses}")
    for cause in grouped.causes:
        _print_cause(cause, kernel)
    if grouped.repeated:
        say(f"  {counted(grouped.repeated, 'finding')} as in an instance above")


def _print_cause(cause: Cause, kernel: Kernel) -> None:
    finding = cause.lead
    sampled, modelled = descriptions.share_of(finding, kernel), time_text.share_text(cause.findings)
    tags = [
        finding.rule,
        *([f"{modelled} of the time"] if modelled else []),
        *([f"{sampled} of samples"] if sampled else []),
    ]
    if finding.origin != "gpulens":
        tags.insert(0, descriptions.ORIGINS[finding.origin])
    say(f"  {_place(finding)}: {finding.severity}: {finding.message} [{', '.join(tags)}]")
    lines = [f"Inlined at {place}" for place in finding.inlined_at]
    if cause.extent:
        lines.append(capitalised(cause.extent))
    if not (cause.is_folded or cause.is_minor):
        lines += (f"Why: {finding.cause}", f"Try: {finding.advice}")
    for text in lines if finding.origin == "gpulens" else ():
        say(_indented(text))


def _place(finding: Finding) -> object:
    return finding.location or (f"{finding.offsets[0]:#06x}" if finding.offsets else "-")


def _indented(text: str) -> str:
    """Piped output is not wrapped, so that grep finds whole sentences."""
    width = min(shutil.get_terminal_size().columns, 120) if sys.stdout.isatty() else sys.maxsize
    return textwrap.fill(text, width, initial_indent=" " * 6, subsequent_indent=" " * 11)
