"""`gpulens counters`: what a profile measured, kernel by kernel."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from tui.cli import counters_json
from tui.cli.gate import note_unchecked
from tui.cli.kernel_choice import add_kernel_option, chosen_kernels
from tui.cli.output import add_format_option, note, print_json, say, text_width, with_progress
from tui.engine.analysis.inputs import notes_of, open_paths, read_topology
from tui.engine.analysis.profile_links import link
from tui.engine.base.errors import InputError
from tui.engine.base.files import files_in
from tui.engine.base.outputs import Outputs
from tui.engine.base.words import counted, listed, shortened
from tui.engine.counters import phrases
from tui.engine.counters.figures import AGGREGATES, NORMALIZATIONS, Table
from tui.engine.counters.filters import Filter, Timed, select, why_none
from tui.engine.model import Analysis, Kernel
from tui.engine.model.launches import Launches
from tui.engine.project.build_options import add_build_options, add_workload_options, options_from
from tui.engine.project.options import Options
from tui.engine.roofline.settings import parse_count
from tui.views import counter_panels as panels
from tui.views import dashboard
from tui.views.counter_panels import Measured
from tui.views.panel_rows import Panel, figure_entries
from tui.views.spans import fitted

_DETAILED = 5  # kernels, unless --top says


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="profiles, with their code if you like")
    add_kernel_option(parser)
    add(
        "--dispatch",
        default="",
        metavar="IDS",
        help="only these launches, as in 0,4-7 or '>20'; @2 is each kernel's second",
    )
    add("--gpu", default="", metavar="IDS", help="only the launches on these GPUs")
    add("--top", metavar="N", help="list only the N kernels that take longest")
    add(
        "--normalize",
        type=str.lower,
        choices=NORMALIZATIONS,
        help="what counts are divided by; default: per_wave for AMD, else per_kernel",
    )
    add(
        "--aggregate",
        type=str.lower,
        choices=AGGREGATES,
        default="total",
        help="sums over sums, or the mean of ratios",
    )
    add(
        "--metric",
        action="append",
        default=[],
        metavar="GLOB",
        help="print these raw counters, and no panels",
    )
    add("--panel", action="append", default=[], metavar="GLOB", help="print only these panels")
    add(
        "--points",
        type=Path,
        metavar="FILE",
        help="write an AMD roofline: .csv, .svg, .png or .pdf",
    )
    add("--topology", type=Path, metavar="FILE", help="an MT4G topology, for the memory graph")
    add_format_option(parser)
    add_build_options(parser)
    add_workload_options(parser)


@dataclass(frozen=True)
class Request:
    """The command's own options, under their names there."""

    paths: Sequence[Path]
    kernel: Sequence[str] = ()
    format: str = "text"
    dispatch: str = ""
    gpu: str = ""
    top: str | None = None
    normalize: str | None = None
    aggregate: str = "total"
    metric: Sequence[str] = ()
    panel: Sequence[str] = ()
    points: Path | None = None
    topology: Path | None = None


def run(arguments: Namespace) -> int:
    given = {each.name: getattr(arguments, each.name) for each in fields(Request)}
    print_counters(Request(**given), options_from(arguments))
    return 0


def print_counters(arguments: Request, options: Options) -> None:
    top = None if arguments.top is None else parse_count(arguments.top, 10**9)
    wanted = Filter(arguments.dispatch, arguments.gpu, top)
    reports = with_progress(partial(open_paths, arguments.paths, options))
    linked = with_progress(partial(link, reports, options))
    for text in (*notes_of(reports), *(str(e) for r in reports for e in r.errors), *linked.notes):
        note(text)
    traces = (file for report in reports for file in report.files if file.kind == "trace")
    note_unchecked([gap for file in traces for gap in file.unchecked if gap.kind == "input"])
    topologies = [file.topology for each in reports for file in each.files if file.topology]
    topologies = [read_topology(arguments.topology)] if arguments.topology else topologies
    kernels = chosen_kernels(linked.kernels, arguments.kernel)
    ranked = select(kernels, wanted)
    if not ranked and (wanted.dispatches or wanted.gpus):
        raise InputError(why_none(kernels, wanted))
    _require_one_workload(ranked)
    rows: list[tuple[Kernel, Launches | None]] = [*ranked] or [(each, None) for each in kernels]
    method, is_json = (arguments.normalize, arguments.aggregate), arguments.format == "json"
    measured = [
        dashboard.measured(kernel, launches, *method, topologies=topologies)
        for kernel, launches in rows[:top]
    ]
    whole = replace(dashboard.together(measured[0], ranked), ranked=ranked, top=top)
    if arguments.points:
        _write_points(
            whole,
            arguments.points,
            Outputs(file for each in reports for file in files_in(each.stamps)),
        )
    if is_json:
        print_json(counters_json.document(measured, whole, _counters(whole, arguments.metric)))
    elif whole.IS_PRINTED_PER_KERNEL:
        _print_kernels(measured, ranked, top or _DETAILED, arguments)
    else:
        _print_heading(ranked, len(ranked))
        _print_panels(replace(whole, top=top or counters_json.USUAL_TOP), arguments)


def _require_one_workload(ranked: Sequence[Timed]) -> None:
    if other := next((each for each in ranked if not dashboard.can_join(ranked[0], each)), None):
        raise InputError(
            f"{ranked[0].kernel.input} and {other.kernel.input} cannot be added up, as an AMD "
            "workload's metrics depend on its own GPU. Give one, or compare two with gpulens diff."
        )


def _write_points(whole: Measured, path: Path, outputs: Outputs) -> None:
    if whole.roofline is None:
        raise InputError("--points is for AMD workloads. Tab 5 of the app writes other rooflines.")
    whole.roofline.write(0, path, outputs)
    note(f"Wrote {path}")


def _analyses(kernels: Sequence[Kernel]) -> dict[Kernel, Analysis]:
    # Imported late, as the rules take a tenth of a second to load.
    from tui.engine.analysis.batches import analyse_all

    return {each.kernel: each for each in analyse_all(kernels)}


def _counters(measured: Measured, patterns: Sequence[str]) -> Table:
    table = measured.every_counter
    # AMD's have one name for the fabric's two, and one row for all channels.
    spelled = [re.sub(r"(?i)(?<=TCC_EA)0|(?<=\[)\d+(?=\])", _as_listed, each) for each in patterns]
    rows = [row for row in table.rows if _is_among(row.id, spelled or "*")]
    if patterns and not rows:
        raise InputError(f"No counter matches '{patterns[0]}'. --metric '*' lists them all.")
    return table._replace(rows=rows)


def _as_listed(match: re.Match[str]) -> str:
    return "c" if match.string[match.start() - 1] == "[" else ""


def _is_among(name: str, patterns: Sequence[str]) -> bool:
    name = name.lower()
    return any(name == each or fnmatchcase(name, each) for each in map(str.lower, patterns))


def _print_heading(ranked: Sequence[Timed], kernels: int) -> float:
    """Print the totals, and return the total time."""
    total_ns = sum(each.launches.total_ns or 0 for each in ranked)
    launches = counted(sum(len(each.launches) for each in ranked), "launch", "launches")
    say(f"{counted(kernels, 'kernel')}, {launches}, {phrases.duration(total_ns or None)}")
    return total_ns


def _print_kernels(
    measured: Sequence[Measured], ranked: Sequence[Timed], count: int, arguments: Request
) -> None:
    detailed = measured[:count]
    kernels = [subject.kernel for subject in detailed]
    analyses = {} if arguments.metric else with_progress(partial(_analyses, kernels))
    total_ns = _print_heading(ranked, len(ranked or measured))
    for subject in measured:
        spans = fitted(panels.kernel_row(subject, total_ns, False), text_width(), 0)
        say("".join(text for text, _ in spans).rstrip())
    for subject in detailed:
        say(f"\n== {shortened(subject.kernel.label, 200)} ==")
        _print_panels(replace(subject, analysis=analyses.get(subject.kernel)), arguments)
    if len(measured) > count:
        note(f"Only the first {count} are shown in full. --kernel or --top chooses others.")


def _print_panels(measured: Measured, arguments: Request) -> None:
    if arguments.metric:
        entries = figure_entries(_counters(measured, arguments.metric).rows, 200)
        say("\n".join(each.row.whole for each in entries))
        return
    for panel in _chosen_panels(measured.panels(), arguments.panel):
        rows = (f"  {entry.row.whole}".rstrip() for entry in panel.entries(text_width() - 2))
        say("\n".join([f"\n{panel.title}", *rows]))


def _chosen_panels(available: Sequence[Panel], patterns: Sequence[str]) -> list[Panel]:
    if not patterns:
        return [panel for panel in available if panel.is_printed]
    titles = [panel.title for panel in available]
    for pattern in patterns:
        if not any(_is_among(title, [pattern]) for title in titles):
            raise InputError(f"No panel matches '{pattern}'. There are {listed(titles)}.")
    return [panel for panel in available if _is_among(panel.title, patterns)]
