"""`gpulens trace`: where a program's time goes, and what to try."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from tui.cli.gate import end_gate, note_unchecked
from tui.cli.output import add_format_option, note, print_json, say, text_width, with_progress
from tui.cli.trace_json import summary_json
from tui.engine.analysis.traces import Summary, open_recording
from tui.engine.base.errors import InputError
from tui.engine.base.units import parse_count, percent
from tui.engine.base.words import shortened
from tui.engine.model import Unchecked
from tui.engine.model.trace import TraceFinding
from tui.engine.rules.trace.findings import trace_rules, unchecked_rules
from tui.views import trace_details, trace_rows
from tui.views.spans import Row, plain, wrapped
from tui.views.trace_rows import Table, time

TOP = 10


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        type=Path,
        nargs="+",
        metavar="PATH",
        help="a trace of PyTorch's profiler, Nsight Systems or rocprofv3, or a folder of ranks",
    )
    add("--gpu", metavar="ID", help="only this GPU, by the trace's own number; or several: 0,1")
    add("--step", metavar="N", help="only the work launched in ProfilerStep#N")
    add("--top", default=str(TOP), metavar="N", help="rows of each list; default: %(default)s")
    add(
        "--fail-on",
        type=str.lower,
        choices=("warning", "info"),
        help="exit with 1 on a finding this severe or worse, else with 2 if anything is unchecked",
    )
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="RULE",
        help="leave out this rule's findings; it can be repeated",
    )
    add_format_option(parser)


def run(arguments: Namespace) -> int:
    devices = [] if arguments.gpu is None else [*map(parse_count, arguments.gpu.split(","))]
    step = None if arguments.step is None else parse_count(arguments.step)
    top, rules = parse_count(arguments.top), [rule.name for rule in trace_rules()]
    for name in arguments.ignore:
        if name not in rules:
            raise InputError(f"--ignore: there is no rule '{name}'. There are: {', '.join(rules)}.")
    summary = with_progress(
        lambda: open_recording(arguments.paths).summary(devices, step).complete()
    )
    findings = [finding for finding in summary.findings if finding.rule not in arguments.ignore]
    unchecked = [*summary.unchecked, *unchecked_rules(summary.gaps, arguments.ignore)]
    _print(summary, findings, unchecked, arguments.format, top)
    if arguments.fail_on:
        failing = (f for f in findings if arguments.fail_on in ("info", f.severity))
        return end_gate(any(failing), unchecked)
    note_unchecked(unchecked)
    return 0


def print_trace(path: Path, form: str) -> None:
    summary = with_progress(lambda: open_recording([path]).summary().complete())
    unchecked = [*summary.unchecked, *unchecked_rules(summary.gaps)]
    _print(summary, summary.findings, unchecked, form, TOP)
    note_unchecked(unchecked)


def _print(
    summary: Summary,
    findings: Sequence[TraceFinding],
    unchecked: Sequence[Unchecked],
    form: str,
    top: int,
) -> None:
    if form == "json":
        print_json(summary_json(summary, findings, unchecked))
    else:
        width = text_width()
        rows = _rows(summary, findings, top, width)
        say("\n".join(shortened(row.whole.rstrip(), width) for row in rows))
    for text in summary.notes:
        note(text)


def _rows(
    summary: Summary, findings: Sequence[TraceFinding], top: int, width: int
) -> Iterator[Row]:
    yield Row(trace_rows.conclusion(summary))
    for text in filter(None, [summary.recording.label, trace_rows.source(summary)]):
        yield from wrapped(plain(text), width - 1)
    yield Row()
    yield from (line.row for line in trace_rows.breakdown(summary, top))
    yield plain("")
    yield plain("Findings" if findings else "No findings.")
    for finding in findings:
        cost = (
            f"{time(finding.cost_ns)}, {percent(finding.share)}{trace_rows.where(summary, finding)}"
        )
        for label, text in (
            (f"{finding.severity}: ", f"{finding.message} [{finding.rule}]"),
            ("  Cost: ", f"up to {cost}"),
            ("  Why:  ", finding.cause),
            ("  Try:  ", finding.advice),
        ):
            yield from wrapped(Row([(text, "")], [(label, "")]), width - 1)
    for what, advice in trace_details.other_costs(summary):
        yield Row()
        for label, text in (("Also: ", what), ("  Try:  ", advice)):
            yield from wrapped(Row([(text, "")], [(label, "")]), width - 1)
    if summary.parts[1:]:
        yield from table_rows(trace_rows.by_gpu(summary, width), len(summary.parts))
    if summary.step_count > 1:
        yield from table_rows(trace_rows.by_step(summary, width), top)
    for title, (entries, whole, spell) in trace_rows.rankings(summary).items():
        yield from table_rows(trace_rows.ranking(entries, whole, title, spell, width), top)
        if title == "Operators" and entries and summary.no_operator_ns:
            yield plain(f"  {time(summary.no_operator_ns)} of kernels have no operator.")
    yield from table_rows(trace_rows.rates(summary, summary.rated), top)
    if summary.rated and summary.datasheet:
        yield plain(f"  The roofs are the datasheet's, of the {summary.datasheet.device}.")


def table_rows(table: Table, most: int) -> Iterator[Row]:
    if table.count and most:
        yield from (Row(), table.heading)
        yield from (table.line(index).row for index in range(min(table.count, most)))
        if table.count > most:
            yield plain(f"  and {table.count - most:,} more; --top lists them")
