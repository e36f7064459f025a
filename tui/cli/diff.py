"""`gpulens diff`: what changed in each kernel, and whether that should fail a build."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tui.cli import markdown, sarif
from tui.cli.estimate_json import estimate_json
from tui.cli.finding_json import finding_json
from tui.cli.gate import end_gate, note_unchecked, unchecked_json
from tui.cli.kernel_choice import add_kernel_option, chosen_kernels
from tui.cli.output import (
    REPORT_FORMATS,
    add_format_option,
    note,
    print_json,
    say,
    text_width,
    with_progress,
)
from tui.engine.analysis.coverage import unchecked_in
from tui.engine.analysis.inputs import open_all, read_topology, refusal_of
from tui.engine.analysis.launch_text import require_arguments
from tui.engine.analysis.profile_links import link
from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path
from tui.engine.base.words import counted, shortened
from tui.engine.comparison.builds import Opened, open_both, open_since
from tui.engine.comparison.changes import (
    FAULTS,
    REGRESSION,
    TOLERANCE,
    Comparison,
    compared,
    unchecked_between,
)
from tui.engine.comparison.pairs import pairs_of
from tui.engine.comparison.sides import State
from tui.engine.comparison.trends import Amounts, Trend
from tui.engine.cpp.names import matches
from tui.engine.model import Kernel, Report
from tui.engine.project.build_options import (
    add_build_options,
    add_time_options,
    add_workload_options,
    options_from,
)
from tui.engine.project.options import Options
from tui.engine.readers import trace_file
from tui.engine.roofline.settings import parse_share
from tui.views import comparison_rows


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    parser.usage = "%(prog)s [options] OLD NEW\n       %(prog)s [options] --since REV PATH"
    add(
        "paths",
        type=Path,
        nargs="+",
        metavar="OLD NEW",
        help="the baseline, then the current side: source, a binary, a profile, a GPUscout "
        "result, a trace or a folder",
    )
    add("--since", metavar="REV", help="compare one path with itself at this git revision")
    add_kernel_option(parser)
    add(
        "--pair",
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="compare two kernels of different names",
    )
    add(
        "--fail-on",
        action="append",
        type=str.lower,
        choices=FAULTS,
        help="exit with 1 on this, and else with 2 if anything is unchecked; it can be repeated. "
        "A regression is lost time or, where time cannot tell, a new spill or warning",
    )
    add(
        "--tolerance",
        default=f"{TOLERANCE:.0%}",
        metavar="SHARE",
        help="of time; default: %(default)s",
    )
    add("--code", action="store_true", help="also print the diff of the machine code")
    add("--topology", type=Path, metavar="FILE", help="MT4G's, for the new memory graph")
    add("--baseline-topology", type=Path, metavar="FILE", help="and for the baseline's")
    add_format_option(parser, REPORT_FORMATS)
    add_build_options(parser)
    add_time_options(parser)
    add_workload_options(parser)


def run(arguments: Namespace) -> int:
    if _are_traces(arguments.paths, 2 if arguments.since is None else 1):
        from tui.cli import trace_diff

        return trace_diff.run(arguments)
    tolerance = parse_share(arguments.tolerance)
    options = options_from(arguments, every_arch=True)
    opened = with_progress(lambda: _opened(arguments, options))
    reports = [opened.old] if opened.old is opened.new else [opened.old, opened.new]
    for text in dict.fromkeys(
        text for report in reports if report.kernels for text in report.notes
    ):
        note(text)
    if empty := [report for report in reports if not report.kernels]:
        if arguments.format == "sarif":
            sarif.print_comparisons([], unchecked_in(empty), is_complete=False)
        raise refusal_of(empty)
    old, new = with_progress(lambda: _states(reports, arguments, options))
    old.label = opened.old_label
    chosen = dict(_pair(text, old, new) for text in arguments.pair)
    pairs = pairs_of(old.kernels, new.kernels, chosen)
    if old.kernels is new.kernels:
        pairs = [each for each in pairs if each.new in chosen]
    if not (arguments.since or any(each.old and each.new for each in pairs)):
        names = [shortened(each.kernels[0].label, 60) for each in (old, new)]
        raise InputError(
            f"{old.label} and {new.label} have no kernel in common. "
            f"Pair two by hand, as in --pair '{names[0]}={names[1]}'."
        )
    chosen_kernels([*old.kernels, *new.kernels], arguments.kernel)
    pairs = [
        p
        for p in pairs
        if not arguments.kernel or any(e and matches(e, arguments.kernel) for e in p)
    ]
    faults = arguments.fail_on or [REGRESSION]
    comparisons = with_progress(lambda: list(compared(pairs, old, new, tolerance, faults)))
    require_arguments(options.sizes, [*old.analyses.values(), *new.analyses.values()])
    unchecked = unchecked_between(reports[0], reports[-1], comparisons, arguments.kernel)
    unchecked += opened.unchecked
    if arguments.format == "json":
        print_json(
            {
                "baseline": old.label,
                "current": new.label,
                "kernels": [*map(_json, comparisons)],
                "notes": opened.notes,
                "failed": [str(error) for report in reports for error in report.errors],
                "unchecked": unchecked_json(unchecked),
            }
        )
    elif arguments.format == "sarif":
        sarif.print_comparisons(comparisons, unchecked)
    elif arguments.format == "markdown":
        lines = markdown.of_comparisons(
            old.label, new.label, comparisons, opened.notes, arguments.code
        )
        say("\n".join([*lines, *markdown.of_unchecked(unchecked)]))
    else:
        say("\n".join([f"baseline: {old.label}", f"current:  {new.label}", *opened.notes]))
        _print_text(old, new, comparisons, arguments.code)
    if arguments.fail_on:
        return end_gate(any(each.regressions for each in comparisons), unchecked)
    note_unchecked(unchecked)
    return 0


def _are_traces(paths: Sequence[Path], count: int) -> bool:
    """Two of nsys's CSV have no host side, and are compared as the profiles that they also are."""
    kinds = [trace_file.format_at(path) for path in paths]
    return len(kinds) == count and all(kinds) and kinds != ["nsys_csv"] * count


def _opened(arguments: Namespace, options: Options) -> Opened:
    paths = arguments.paths
    if arguments.pair and arguments.since is None and not paths[1:]:
        paths = [*paths, *paths]
    if len(paths) != (2 if arguments.since is None else 1):
        raise InputError("diff takes OLD and NEW, or one path with --since REV or --pair A=B.")
    if arguments.since is not None:
        return open_since(arguments.since, paths[0], options)
    if real_path(paths[0]) != real_path(paths[1]):
        return open_both(paths[0], paths[1], options)
    if not arguments.pair:
        raise InputError(
            f"{paths[0]} is both OLD and NEW. To compare two of its kernels, give --pair A=B."
        )
    report = open_all(paths[:1], options)[paths[0]]
    return Opened(report, report, str(paths[0]))


def _states(reports: list[Report], arguments: Namespace, options: Options) -> tuple[State, State]:
    linked = [link([report], options).kernels for report in reports]
    old, new = (
        State(
            str(report.path),
            kernels,
            [read_topology(given)] if given else [e.topology for e in report.files if e.topology],
        )
        for report, kernels, given in (
            (reports[0], linked[0], arguments.baseline_topology),
            (reports[-1], linked[-1], arguments.topology),
        )
    )
    return old, new


def _pair(text: str, old: State, new: State) -> tuple[Kernel, Kernel]:
    def only(state: State, pattern: str) -> Kernel:
        found = chosen_kernels(state.kernels, [pattern.strip()])
        if len({each.signature for each in found}) > 1:
            raise InputError(f"--pair: '{pattern}' fits {len(found)} kernels of {state.label}.")
        return found[-1]

    # A Triton kernel's name has signs of its own, as in k<BLOCK=64>=k<BLOCK=128>.
    signs = [at for at, sign in enumerate(text) if sign == "="]
    outside = [at for at in signs if text.count("<", 0, at) == text.count(">", 0, at)]
    place = (outside or signs or [-1])[len(outside) // 2]
    before, after = text[:place], text[place + 1 :]
    if place < 0:
        raise InputError(f"--pair takes two names, as in naive=tiled, and not '{text}'.")
    return only(new, after), only(old, before)


def _json(comparison: Comparison) -> dict[str, object]:
    old, new = comparison.pair
    kernel = new or old
    added, kept, fixed = ([*map(finding_json, each)] for each in comparison.findings)
    steps = Counter(each.kind for each in comparison.steps)
    return {
        "name": kernel and kernel.public_name,
        "short_name": kernel and kernel.label,
        "signature": kernel and kernel.signature,
        "baseline_name": old and old.public_name,
        "arch": kernel and kernel.arch,
        "status": comparison.status,
        "changes": [
            {
                "group": e.group,
                "name": e.name,
                "unit": e.unit,
                "old": e.old,
                "new": e.new,
                "difference": e.new - e.old,
                "verdict": e.verdict,
            }
            for e in comparison.changes
        ],
        "findings_added": added,
        "findings_kept": kept,
        "findings_fixed": fixed,
        "findings_worse": [_trend_json(t) for t in comparison.trends if t.verdict == "worse"],
        "findings_better": [_trend_json(t) for t in comparison.trends if t.verdict == "better"],
        "regressions": comparison.regressions,
        "time": _time_json(comparison),
        "unchecked": comparison.checks_not_made,
        "code": {kind: steps[kind] for kind in ("same", "removed", "added", "rewired")}
        if steps
        else None,
    }


def _time_json(comparison: Comparison) -> dict[str, object]:
    time = comparison.time
    old, new = (side and side.analysis.estimate for side in (comparison.old, comparison.new))
    return {
        "decides": time.decides,
        "verdict": time.verdict if time.decides else None,
        "measured": time.is_measured,
        "why_not": None if time.decides else time.verdict,
        "old": old and estimate_json(old),
        "new": new and estimate_json(new),
    }


def _trend_json(trend: Trend) -> dict[str, object]:
    amounts = trend.amounts._asdict() if trend.amounts else dict.fromkeys(Amounts._fields)
    return {**finding_json(trend.new), **amounts, "baseline_severity": trend.old.severity}


def _print_text(old: State, new: State, comparisons: Sequence[Comparison], with_code: bool) -> None:
    for each in (each for each in comparisons if each.status != "unchanged"):
        rows = [*comparison_rows.summary_rows(each)]
        rows += comparison_rows.graph_rows(each, (old.topologies, new.topologies), text_width())
        rows += comparison_rows.code_rows(each) if with_code else ()
        say(
            "\n".join(
                [f"\n{each.pair.name}: {each.status}", *(f"  {row.whole}".rstrip() for row in rows)]
            )
        )
        if not with_code and (count := sum(step.kind != "same" for step in each.steps)):
            say(f"  {counted(count, 'row')} of code differ; --code prints them.")
    statuses = Counter(each.status for each in comparisons)
    failing = sum(bool(each.regressions) for each in comparisons)
    say(
        f"\n{', '.join(f'{count} {status}' for status, count in statuses.items())}; "
        f"{failing} regressed"
    )
