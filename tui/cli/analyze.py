"""`gpulens analyze`: kernels and their findings, for people and for scripts."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from tui.cli.analysis_text import print_text
from tui.cli.estimate_json import estimate_json
from tui.cli.finding_json import finding_json
from tui.cli.gate import end_gate, note_unchecked, unchecked_json
from tui.cli.kernel_choice import add_kernel_option, chosen_kernels
from tui.cli.main import BAD_INPUT
from tui.cli.output import REPORT_FORMATS, add_format_option, note, print_json, say, with_progress
from tui.cli.triton_output import tables_json, variant_json
from tui.engine.analysis import descriptions
from tui.engine.analysis.causes import across_instances, one_by_one
from tui.engine.analysis.coverage import unbuilt_kernels, unchecked_in
from tui.engine.analysis.inputs import notes_of, open_all, refusal_of
from tui.engine.analysis.launch_text import arguments_json, require_arguments, shapes_json
from tui.engine.analysis.profile_links import link
from tui.engine.analysis.summaries import summarise
from tui.engine.base.jobs import progress
from tui.engine.model import Analysis, Kernel, Report, Unchecked
from tui.engine.occupancy.of_kernel import waves_per_simd
from tui.engine.project.build_options import (
    add_build_options,
    add_time_options,
    add_workload_options,
    options_from,
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files or folders")
    add_kernel_option(parser)
    parser.add_argument(
        "--fail-on",
        type=str.lower,
        choices=("warning", "info"),
        help="exit with 1 if gpulens finds anything this severe or worse, and else with 2 if "
        "anything is unchecked",
    )
    parser.add_argument(
        "--show-flags", action="store_true", help="list every flag that was used or ignored"
    )
    parser.add_argument(
        "--each-finding", action="store_true", help="list findings one by one, and not by cause"
    )
    add_format_option(parser, REPORT_FORMATS)
    add_build_options(parser)
    add_time_options(parser)
    add_workload_options(parser)


def run(arguments: Namespace) -> int:
    options = options_from(arguments, every_arch=True)
    reports = list(with_progress(lambda: open_all(arguments.paths, options)).values())
    # CI wants a report even of a run that checked nothing.
    is_for_ci = arguments.format == "sarif" or (arguments.fail_on and arguments.format != "text")
    has_kernels = any(report.kernels for report in reports)
    if not (has_kernels or (is_for_ci and unchecked_in(reports))):
        raise refusal_of(reports)
    linked = with_progress(lambda: link(reports, options))
    for text in (*notes_of(reports), *linked.notes):
        note(text)
    unbuilt = list(unbuilt_kernels(reports)) if arguments.kernel else []
    kernels = chosen_kernels(linked.kernels, arguments.kernel, unbuilt) if has_kernels else []
    analyses = with_progress(lambda: _analysed(kernels, reports))
    require_arguments(options.sizes, analyses)
    unchecked = unchecked_in(reports, analyses, arguments.kernel)
    for path, group in groupby(analyses, lambda analysis: analysis.kernel.input):
        with_code = [each for each in group if each.instruction_count]
        if with_code and not any(each.has_lines or each.kernel.is_stale for each in with_code):
            note(f"{path} {descriptions.NO_LINES}")
    _print(arguments, reports, analyses, unchecked)
    if arguments.fail_on:
        severities = ("warning", "info") if arguments.fail_on == "info" else ("warning",)
        return end_gate(any(e.count(each) for e in analyses for each in severities), unchecked)
    note_unchecked(unchecked)
    return 0 if has_kernels and not any(report.error for report in reports) else BAD_INPUT


def _print(
    arguments: Namespace,
    reports: Sequence[Report],
    analyses: Sequence[Analysis],
    unchecked: Sequence[Unchecked],
) -> None:
    form, group = arguments.format, one_by_one if arguments.each_finding else across_instances
    files = [file for report in reports for file in report.files if not file.error]
    if form == "json":
        for report in files:
            _note_ignored_flags(report, arguments.show_flags)
        print_json(
            {
                "kernels": [*map(_kernel_json, analyses)],
                "configurations": tables_json(analyses),
                "inputs": [*map(_input_json, files)],
                "failed": [str(error) for report in reports for error in report.errors],
                "unchecked": unchecked_json(unchecked),
            }
        )
    elif form == "sarif":
        from tui.cli import sarif

        sarif.print_analyses(analyses, unchecked)
    elif form == "markdown":
        from tui.cli import markdown

        say("\n".join([*markdown.of_analyses(group(analyses)), *markdown.of_unchecked(unchecked)]))
    else:
        print_text(files, group(analyses), unchecked, arguments.show_flags)


def _analysed(kernels: Sequence[Kernel], reports: Sequence[Report]) -> list[Analysis]:
    analyses = []
    for analysis in summarise(kernels, reports):
        analyses.append(analysis)
        progress(f"Analysed {len(analyses):,} of {len(kernels):,} kernels")
    return analyses


def _note_ignored_flags(report: Report, show_flags: bool) -> None:
    for flag in report.build.flags if report.build else ():
        if flag.may_change_code or (show_flags and flag.ignored_because):
            note(f"{report.path}: ignored {flag.why_ignored}")


def _input_json(report: Report) -> dict[str, object]:
    return {
        "path": str(report.path),
        "kind": report.kind,
        "build": asdict(report.build) if report.build else None,
        "notes": report.notes,
    }


def _amd_json(analysis: Analysis) -> dict[str, object]:
    resources = analysis.resources
    return {
        "vgprs": resources.registers,
        "agprs": resources.agprs,
        "sgprs": resources.sgprs,
        "scratch_bytes": resources.stack_bytes,
        "wave_size": resources.lanes,
        "waves_per_simd": waves_per_simd(analysis),
    }


def _kernel_json(analysis: Analysis) -> dict[str, object]:
    kernel, resources = analysis.kernel, analysis.resources
    return {
        "input": kernel.input,
        "name": kernel.public_name,
        "short_name": kernel.label,
        "signature": kernel.signature,
        "symbol": kernel.symbol,
        "arch": kernel.arch,
        "registers": resources.registers,
        "shared_bytes": kernel.compiled_shared_bytes,
        "spill_bytes": resources.spill_store_bytes,
        "spill_load_bytes": resources.spill_load_bytes,
        "stack_bytes": resources.stack_bytes,
        **(_amd_json(analysis) if kernel.vendor == "amd" else {}),
        "instructions": analysis.instruction_count or None,
        "samples": kernel.sample_count,
        "metrics": {name: metric.value for name, metric in kernel.metrics.items()},
        "findings": [finding_json(finding) for finding in analysis.findings],
        "accesses": [access._asdict() for access in analysis.accesses],
        "unknown_accesses": analysis.unknown_accesses,
        "unlisted_accesses": analysis.unlisted_accesses,
        "shapes": shapes_json(analysis),
        "arguments": arguments_json(analysis),
        "launches": len(kernel.launches) if kernel.launches else None,
        "total_ns": kernel.time_ns,
        "triton": variant_json(kernel),
        "estimate": analysis.estimate and estimate_json(analysis.estimate),
    }
