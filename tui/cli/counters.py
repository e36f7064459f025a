"""`gpulens counters`: what a profile measured, kernel by kernel."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from tui.cli.build_options import add_build_options, options_from
from tui.cli.kernel_choice import add_kernel_option, chosen_kernels
from tui.cli.output import add_format_option, note, print_json, say, text_width, with_progress
from tui.engine.counters import wording
from tui.engine.counters.filters import Filter, select, why_none
from tui.engine.counters.memory_graph import Node, memory_graph
from tui.engine.counters.profile import Launches
from tui.engine.counters.sheet import AGGREGATES, NORMALIZATIONS, Method, Sheet, Table, stall_table
from tui.engine.errors import InputError
from tui.engine.linking import link
from tui.engine.model import Analysis, Kernel
from tui.engine.opening import open_paths, read_topology
from tui.engine.roofline.settings import parse_count
from tui.engine.topology import topology_for
from tui.engine.words import counted, shortened
from tui.widgets import counter_panels as panels
from tui.widgets.counter_panels import Measured
from tui.widgets.spans import fitted

_DETAILED = 5  # kernels, unless --top says
_NOT_PRINTED = (panels.LAUNCHES, panels.EVERY, panels.TOPOLOGY, "Speed of light")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="profiles, with their code if you like")
    add_kernel_option(parser)
    add("--dispatch", default="", metavar="IDS", help="only these launches, as in 0,4-7 or '>20'")
    add("--gpu", default="", metavar="IDS", help="only the launches on these GPUs")
    add("--top", metavar="N", help="only the N kernels that take longest")
    add(
        "--normalize",
        type=str.lower,
        choices=NORMALIZATIONS,
        default="per_kernel",
        help="what counts are for",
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
    add("--topology", type=Path, metavar="FILE", help="MT4G's, for the memory graph")
    add_format_option(parser)
    add_build_options(parser)


def run(arguments: Namespace) -> int:
    options = options_from(arguments)
    top = None if arguments.top is None else parse_count(arguments.top, 10**9)
    wanted, method = (
        Filter(arguments.dispatch, arguments.gpu, top),
        Method(arguments.normalize, arguments.aggregate),
    )
    reports = with_progress(partial(open_paths, arguments.paths, options))
    linked = with_progress(partial(link, reports, options))
    for text in (
        *(e for report in reports for e in (*report.notes, *report.failures)),
        *linked.notes,
    ):
        note(text)
    topologies = [file.topology for each in reports for file in each.files if file.topology]
    topologies = [read_topology(arguments.topology)] if arguments.topology else topologies
    kernels = chosen_kernels(linked.kernels, arguments.kernel)
    rows: list[tuple[Kernel, Launches | None]] = [*select(kernels, wanted)]
    rows = rows or [(each, None) for each in kernels[:top]]
    if rows[0][1] is None and (wanted.dispatches or wanted.gpus):
        raise InputError(why_none(kernels, wanted))
    count = top or _DETAILED
    is_json = arguments.format == "json"
    # A profile's own code adds only its mix, which JSON has no place for.
    described = [] if is_json or arguments.metric else [kernel for kernel, _ in rows[:count]]
    analyses = with_progress(partial(_analyses, described)) if described else {}
    measured = [
        Measured(
            kernel,
            each,
            method,
            analyses.get(kernel),
            topology_for(each.device if each else None, topologies),
        )
        for kernel, each in rows
    ]
    if is_json:
        print_json(_document(measured, method, arguments.metric))
    else:
        _print_text(measured, count, arguments.metric)
    return 0


def _analyses(kernels: Sequence[Kernel]) -> dict[Kernel, Analysis]:
    from tui.engine.analysis import analyse_all  # the rules take a tenth of a second to import

    return {each.kernel: each for each in analyse_all(kernels)}


def _counters(sheet: Sheet | None, patterns: Sequence[str]) -> Table:
    table = sheet.every_counter if sheet else Table("9.1", "Every counter", [])
    rows = [
        row
        for row in table.rows
        if any(fnmatchcase(row.name, each.lower()) for each in patterns or "*")
    ]
    if patterns and not rows:
        raise InputError(f"No counter matches '{patterns[0]}'. --metric '*' lists them all.")
    return table._replace(rows=rows)


def _print_text(measured: Sequence[Measured], count: int, patterns: Sequence[str]) -> None:
    width, total_ns = (
        text_width(),
        sum(each.launches.total_ns or 0 for each in measured if each.launches),
    )
    launches = sum(len(each.launches or ()) for each in measured)
    say(
        f"{counted(len(measured), 'kernel')}, {counted(launches, 'launch', 'launches')}, "
        f"{wording.duration(total_ns or None)}"
    )
    for each in measured:
        say(
            "".join(
                text for text, _ in fitted(panels.kernel_row(each, total_ns, False), width, 0)
            ).rstrip()
        )
    for each in measured[:count]:
        say(f"\n== {shortened(each.kernel.name, 200)} ==")
        if patterns:
            say(
                "\n".join(
                    e.row.whole
                    for e in panels.figure_entries(_counters(each.sheet, patterns).rows, 200)
                )
            )
            continue
        shown = {
            name: panel
            for name, panel in panels.panels_of(each).items()
            if name not in _NOT_PRINTED
        }
        for name, panel in shown.items():
            if name != "Instruction mix" or (
                each.verdict and each.verdict.bound
            ):  # or it is in the overview
                say(
                    "\n".join(
                        [
                            f"\n{name}",
                            *(f"  {entry.row.whole}".rstrip() for entry in panel(each, width - 2)),
                        ]
                    )
                )
    if len(measured) > count:
        note(f"Only the first {count} are shown in full. --kernel or --top chooses others.")


def _table_json(table: Table) -> dict[str, object]:
    return {**table._asdict(), "rows": [row._asdict() for row in table.rows]}


def _node_json(node: Node) -> dict[str, object]:
    flows = {"loads": node.loads, "stores": node.stores}
    return {
        "name": node.name,
        "hit": node.hit,
        **{way: flow and flow._asdict() for way, flow in flows.items()},
    }


def _kernel_json(measured: Measured) -> dict[str, object]:
    launches, verdict = measured.launches, measured.verdict
    graph = memory_graph(measured.sheet) if measured.sheet else None
    return {
        "name": measured.kernel.name,
        "input": measured.kernel.input,
        "count": len(launches or ()),
        "total_ns": launches.total_ns if launches else None,
        "device": launches.device if launches else None,
        "samples": measured.kernel.sample_count,
        "bound": verdict.bound if verdict else None,
        "evidence": verdict.evidence if verdict else None,
        "stalls": measured.stalls,
        "memory": [*map(_node_json, (*graph.spaces, graph.shared, *graph.levels))] if graph else [],
        "rules": [each._asdict() for each in (launches.rules if launches else ())],
    }


def _document(
    measured: Sequence[Measured], method: Method, patterns: Sequence[str]
) -> dict[str, object]:
    launches = Launches.joined(each.launches for each in measured if each.launches)
    sheet = Sheet(launches, method) if launches else None
    tables = sheet.tables if sheet else [stall_table({})]
    if len(measured) == 1:  # its samples may have the stalls that its counters lack
        tables = measured[0].tables
    return {
        "dispatches": len(launches),
        "kernels": [*map(_kernel_json, measured)],
        "tables": [*map(_table_json, [*tables, _counters(sheet, patterns)])],
    }
