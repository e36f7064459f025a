"""The rows of a comparison, for the Compare tab and `gpulens diff`."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from tui.engine.analysis import descriptions, time_text
from tui.engine.base.words import capitalised, listed, shortened
from tui.engine.comparison.changes import REGRESSION, Comparison
from tui.engine.comparison.code_diff import Step, hunks
from tui.engine.comparison.figures import MODELLED, RESOURCES, Change
from tui.engine.comparison.sides import Side, State
from tui.engine.counters import phrases
from tui.engine.counters.memory_graph import change_between, memory_graph
from tui.engine.cpp.sources import user_frames
from tui.engine.dataflow.program import Program
from tui.engine.model import Finding, Unchecked
from tui.engine.model.estimate import Estimate
from tui.engine.model.topology import Topology, topology_for
from tui.views import memory_graph as graphs
from tui.views.amd_memory_chart import chart_rows
from tui.views.conclusions import time_of
from tui.views.spans import Row, Span, bar, finding_mark, plain, with_code

_ROLES = {"better": "good", "worse": "error", None: ""}
_MOST_UNITS, _BAR = 6, 10
_STATE_ROLES = {"added": "error", "fixed": "good", "kept": "dim", **_ROLES}


def _finding_row(word: str, role: str, finding: Finding) -> Row:
    origin = "" if finding.origin == "gpulens" else f"{descriptions.ORIGINS[finding.origin]}: "
    gutter = [(f"{word:<5} ", role), finding_mark([finding]), (" ", "")]
    return Row(with_code(origin + finding.message), gutter, [(f" {finding.location or ''}", "dim")])


def change_row(change: Change) -> Row:
    old, new = (phrases.spelled(each, change.unit) for each in (change.old, change.new))
    text = f" {change.name[:28]:<28}{_figure(old, change):>11} {_figure(new, change):>11}"
    if change.old == change.new:
        return plain(text, "dim")
    arrow = "↑" if change.new > change.old else "↓"
    return Row(
        [
            (text, ""),
            (f"  {arrow} {change.difference} {change.verdict or ''}", _ROLES[change.verdict]),
        ]
    )


def _figure(spelled: str, change: Change) -> str:
    """Keep only a unit that scales, since the name says what is counted."""
    return (
        spelled.removesuffix(f" {change.unit}")
        if len(change.unit) > 2
        else spelled.partition("/")[0]
    )


def _unchecked_rows(unchecked: Sequence[Unchecked]) -> Iterator[Row]:
    for what, why in descriptions.unchecked_groups(unchecked):
        yield Row([(f"{what}: {why}", "warning")], [("Unchecked ", "strong")])


def baseline_rows(baseline: State) -> Iterator[Row]:
    """What holds for all of its kernels."""
    yield from (plain(note, "warning") for note in baseline.notes)
    yield from _unchecked_rows(baseline.unchecked)


def _time_rows(comparison: Comparison) -> Iterator[Row]:
    time = comparison.time
    if change := comparison.time_change:
        role = {"faster": "good", "slower": "error"}.get(time.verdict, "strong")
        yield plain(capitalised(change), role)
    if REGRESSION in comparison.faults:
        yield Row(with_code(str(time), "dim"))


def _estimates(comparison: Comparison) -> tuple[Estimate, Estimate] | None:
    old, new = (side and side.analysis.estimate for side in (comparison.old, comparison.new))
    return (old, new) if old and new else None


def conclusion(comparison: Comparison) -> Iterator[Span]:
    """Give the old and the new time, and what explains the difference."""
    yield shortened(comparison.pair.name, 44), "strong"
    if comparison.status != "changed":
        time = time_of(comparison.new.analysis) if comparison.new else ""
        yield f" is {comparison.status}{f', at {time}' if time else ''}.", ""
        return
    role = (
        "error" if comparison.regressions else "good" if comparison.time.verdict == "faster" else ""
    )
    yield f": {comparison.time_change or 'changed'}. ", role
    reasons = [text for text in comparison.regressions if text != comparison.time_change]
    fixed = (found.rule for state, found, _ in comparison.findings_by_state if state == "fixed")
    if rules := [*dict.fromkeys(fixed)]:
        reasons.append(f"fixed {listed(rules[:3])}")
    if (both := _estimates(comparison)) and both[0].limiter is not both[1].limiter:
        reasons.append(f"was limited by {both[0].limiter}, now by {both[1].limiter}")
    reasons += (str(change) for change in comparison.changes if change.group == RESOURCES)
    yield capitalised("; ".join(reasons)), ""


def explanation_rows(comparison: Comparison) -> Iterator[Row]:
    """Set side by side the time that each unit alone would take."""
    both = _estimates(comparison)
    if not (both and both[0].time_ns and both[1].time_ns):
        return
    old, new = ({"Whole launch": side.modelled_ns, **side.bounds} for side in both)
    longest = max(old["Whole launch"], new["Whole launch"])
    units = sorted({**old, **new}, key=lambda unit: -max(old.get(unit, 0), new.get(unit, 0)))
    yield plain(f"{'Modelled time, by unit':<29}{'baseline':>11} {'current':>11}", "info")
    for unit in units[:_MOST_UNITS]:
        before, after = old.get(unit, 0), new.get(unit, 0)
        times = (f"~{time_text.rounded_time(ns)}" if ns else "-" for ns in (before, after))
        yield Row(
            [
                (" {:<28}{:>11} {:>11}  ".format(unit, *times), ""),
                (bar(before / longest, _BAR).replace(" ", "·") + " ", "dim"),
                (
                    bar(after / longest, _BAR).replace(" ", "·"),
                    "error" if after > before else "info",
                ),
            ]
        )


def summary_rows(comparison: Comparison, with_unchanged: bool = False) -> Iterator[Row]:
    if comparison.status == "changed":
        yield from _time_rows(comparison)
    if comparison.status == "unchanged":
        yield plain(
            "Nothing differs, apart from addresses and register names."
            if comparison.steps
            else "Nothing differs."
        )
    yield from (
        Row([(each, "error")], [("Regression: ", "strong")]) for each in comparison.regressions
    )
    yield from _unchecked_rows(comparison.unchecked)
    if comparison.status in ("added", "removed"):
        yield plain(
            "Only the baseline has this kernel."
            if comparison.old
            else "The baseline has no such kernel."
        )
    for label, side in (("baseline", comparison.old), ("current side", comparison.new)):
        for doubt in side.sheet.doubts if side and side.sheet else ():
            yield Row([(doubt.message, "warning")], [(f"Left out of the {label}: ", "strong")])
    for state, finding, trend in comparison.findings_by_state:
        yield _finding_row(state, _STATE_ROLES[state], finding)
        if trend:
            yield Row([(trend.change, _ROLES[trend.verdict])], [(" " * 8, "")])
    for group, changes in groupby(
        (f for f in comparison.figures if f.key != MODELLED and (with_unchanged or f.old != f.new)),
        lambda e: e.group,
    ):
        yield plain(f"{group[:29]:<29}{'baseline':>11} {'current':>11}", "info")
        yield from map(change_row, changes)


def graph_rows(
    comparison: Comparison, topologies: tuple[Sequence[Topology], Sequence[Topology]], width: int
) -> list[Row]:
    def drawn(label: str, side: Side | None, opened: Sequence[Topology]) -> list[Row]:
        sheet = side.sheet if side else None
        if sheet and (workload := sheet.launches.workload) and workload.catalogue.is_known:
            title = f"{label} · {workload.model}".ljust(graphs.WIDTH)
            return [plain(title, "strong"), *chart_rows(sheet.table("3.1", False), sheet.per)]
        if sheet is None or (graph := memory_graph(sheet)).is_empty:
            return []
        device = sheet.launches.device
        topology = topology_for(device, opened)
        about = [device, f"topology of {topology.name}" if topology else None]
        return [
            plain(
                " · ".join(filter(None, [label, *about]))[: graphs.WIDTH].ljust(graphs.WIDTH),
                "strong",
            ),
            *graphs.graph_rows(graph, topology),
        ]

    sides = comparison.old, comparison.new
    old, new = map(drawn, ("Baseline", "Current"), sides, topologies)
    both = old + new
    if old and len(old) == len(new) and width > 2 * graphs.WIDTH:
        both = [
            Row([*left.body, (" " * (graphs.WIDTH + 1 - len(left.text)), ""), *right.body])
            for left, right in zip(old, new, strict=True)
        ]
    flows = [memory_graph(side.sheet) for side in sides if side and side.sheet]
    if not (old and new) or any(graph.is_empty for graph in flows):
        return both
    change = change_between(*flows)
    return [plain("Change", "strong"), *graphs.graph_rows(change, None, is_change=True), *both]


def _instruction_row(mark: str, role: str, program: Program, index: int) -> Row:
    instruction = program.instructions[index]
    place = next(iter(user_frames(instruction.locations)), "")
    gutter = [(f"{mark} ", role), (f"{instruction.offset:04x} ", "dim")]
    return Row([(instruction.operation.text, role)], gutter, [(f" {place}", "dim")])


def _step_rows(step: Step, old: Program, new: Program) -> Iterator[Row]:
    if step.kind == "same":
        yield _instruction_row(" ", "", new, step.new or 0)
        return
    if step.old is not None:
        yield _instruction_row("-" if step.new is None else "<", "error", old, step.old)
    if step.new is not None:
        yield _instruction_row("+" if step.old is None else ">", "good", new, step.new)


def code_rows(comparison: Comparison) -> Iterator[Row]:
    if comparison.programs is None:
        return
    groups = hunks(comparison.steps)
    if not groups:
        yield plain("The code is the same, apart from addresses and register names.")
    else:
        yield plain("- baseline  + current  < > same instruction, other operands or target", "dim")
    for number, group in enumerate(groups, 1):
        yield plain(f"@@ {number} of {len(groups)}", "info")
        for step in group:
            yield from _step_rows(step, *comparison.programs)
