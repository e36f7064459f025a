"""`gpulens diff` of two traces."""

from argparse import Namespace
from pathlib import Path

from tui.cli import markdown
from tui.cli.gate import end_gate, note_unchecked, unchecked_json
from tui.cli.output import print_json, say, text_width, with_progress
from tui.cli.trace_json import trace_finding_json
from tui.engine.analysis.traces import Recording, open_recording
from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path
from tui.engine.base.words import shortened
from tui.engine.comparison.revisions import revision_of
from tui.engine.comparison.traces import FIELDS, Difference, TraceComparison
from tui.engine.project.options import Options
from tui.engine.roofline.settings import parse_share
from tui.views import trace_diff_rows
from tui.views.spans import Row, plain

_TOP = 15
_FAULTS = ("regression", "time")


def run(arguments: Namespace) -> int:
    _refuse_others(arguments)
    tolerance, current = parse_share(arguments.tolerance), arguments.paths[-1]

    def compare() -> tuple[TraceComparison, list[str]]:
        old, label = _baseline(arguments.paths[0], arguments.since)
        sides = old.summary(), open_recording([current]).summary()
        return TraceComparison(*sides, tolerance, arguments.kernel or ()), [label, str(current)]

    comparison, paths = with_progress(compare)
    if arguments.format == "json":
        print_json(_json(comparison, paths))
    else:
        _print(comparison, paths, arguments.format == "markdown")
    if arguments.fail_on:
        # What is left of a trace that is cut off proves no regression either.
        return end_gate(bool(comparison.regressions) and comparison.is_whole, comparison.unchecked)
    note_unchecked(comparison.unchecked)
    return 0


def _baseline(path: Path, since: str | None) -> tuple[Recording, str]:
    if since is None:
        return open_recording([path]), str(path)
    revision = revision_of(path, since)
    untracked = revision.options_then(Options()).skipped
    return open_recording([revision.path_of(path)], untracked), f"{path} at {revision.label}"


def _refuse_others(arguments: Namespace) -> None:
    if arguments.since is None and real_path(arguments.paths[0]) == real_path(arguments.paths[1]):
        raise InputError(f"{arguments.paths[0]} is both OLD and NEW.")
    for option, is_given in (
        ("--pair", arguments.pair),
        ("--code", arguments.code),
        ("--format sarif", arguments.format == "sarif"),
        *((f"--fail-on {fault}", fault not in _FAULTS) for fault in arguments.fail_on or ()),
    ):
        if is_given:
            raise InputError(f"{option} needs code, and traces have only times.")


def _print(comparison: TraceComparison, paths: list[str], is_markdown: bool) -> None:
    regressions = comparison.regressions
    verdict = (
        "No regression in what could be checked." if comparison.unchecked else "No regression."
    )
    rows = [
        Row(trace_diff_rows.conclusion(comparison)),
        *map(plain, [f"baseline: {paths[0]}", f"current:  {paths[1]}", *comparison.notes]),
        Row(),
        *trace_diff_rows.rows(comparison, _TOP),
        Row(),
        *(plain(f"Regressed: {text}.") for text in regressions),
        *([] if regressions else [plain(verdict)]),
    ]
    lines = [shortened(row.whole.rstrip(), text_width()) for row in rows]
    if is_markdown:
        table = (line.replace("`", "'") for line in lines[1:])
        lines = [f"### {lines[0]}", "", "```", *table, "```"]
        lines += markdown.of_unchecked(comparison.unchecked)
    say("\n".join(lines))


def _change(name: str, unit: str, old: float, new: float) -> dict[str, object]:
    verdict = "worse" if new > old else "better"
    figures = {"old": old, "new": new, "difference": new - old}
    return {
        "group": "Time",
        "name": name,
        "unit": unit,
        **figures,
        "verdict": verdict if unit else None,
    }


def _difference(found: Difference) -> dict[str, object]:
    old, new = found.old, found.new
    changes = (
        [
            _change("GPU time", "ns", old.gpu_ns, new.gpu_ns),
            _change("Count", "", old.count, new.count),
        ]
        if old and new and found.status == "changed"
        else []
    )
    return {
        "name": found.name,
        "short_name": found.label,
        "status": found.status,
        "old": old and old._asdict(),
        "new": new and new._asdict(),
        "changes": [change for change in changes if change["difference"]],
        "regressions": ["time"] if found.is_regression else [],
    }


def _json(comparison: TraceComparison, paths: list[str]) -> dict[str, object]:
    old, new = comparison.sides
    added, fixed = comparison.findings

    def about(name: str) -> dict[str, object]:
        return {
            f"findings_{word}": [trace_finding_json(f) for f in found if f.subject == name]
            for word, found in (("added", added), ("fixed", fixed))
        }

    return {
        "baseline": paths[0],
        "current": paths[1],
        "per_step": comparison.is_by_step,
        "times": {
            "time_ns": {"old": old.time_ns, "new": new.time_ns},
            **{field: {"old": old.times[field], "new": new.times[field]} for field in FIELDS},
        },
        "kernels": [_difference(kernel) | about(kernel.name) for kernel in comparison.kernels],
        "operators": [*map(_difference, comparison.operators)],
        "findings_added": [*map(trace_finding_json, added)],
        "findings_fixed": [*map(trace_finding_json, fixed)],
        "regressions": comparison.regressions,
        "notes": comparison.notes,
        "unchecked": unchecked_json(comparison.unchecked),
    }
