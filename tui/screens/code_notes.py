"""What the Code tab says about the place that the cursor is on."""

from collections.abc import Iterator, Sequence

from tui.engine.analysis import descriptions
from tui.engine.analysis.code_map import CodeMap
from tui.engine.base.units import percent
from tui.engine.base.words import capitalised, counted
from tui.engine.model import AccessSite, Finding
from tui.screens.details import explanation
from tui.screens.linked_panes import LinkedPanes
from tui.views.code_rows import describe_loop
from tui.views.lane_map import lane_map
from tui.views.schedule_rows import described
from tui.views.spans import Block, Paragraph, Row, Span, finding_mark, paragraph, plain, with_code
from tui.views.syntax import instruction_spans
from tui.widgets.line_list import LineList

_LIVE = "Near the kernel's limit, the compiler spills."


def status_title(panes: LinkedPanes, code: CodeMap) -> str:
    indices, facts = panes.indices, [str(panes.location or "no source line")]
    if len(indices) == 1:
        frames = code.instructions[indices[0]].locations
        if panes.location in frames:
            outer = frames[frames.index(panes.location) + 1 :]
            facts += descriptions.folded_calls(outer)
    else:
        facts.append(counted(len(indices), "instruction") if indices else "no code in this kernel")
    loop = code.program.loop_at(panes.index) if indices and panes.index is not None else None
    return " · ".join([*facts, *([describe_loop(code, loop)] if loop else [])])


def _executions(panes: LinkedPanes, code: CodeMap) -> str:
    executed = code.executed(panes.indices)
    return (
        capitalised(descriptions.executions(executed, len(panes.indices) == 1)) if executed else ""
    )


def status_rows(
    panes: LinkedPanes, code: CodeMap, findings: Sequence[Finding], pane: LineList
) -> Iterator[Row]:
    is_in_machine, layouts = pane is panes.machine, _layouts(panes, pane is panes.ir)
    if pane is panes.ir or not (findings or is_in_machine):
        yield from map(plain, layouts)
    index = panes.index if is_in_machine and panes.shown.schedule else None
    if index is not None and (schedule := code.instructions[index].schedule):
        yield plain(capitalised(described(schedule)))
    if stalls := code.stalls(panes.indices):
        total = counted(stalls.total(), "sample")
        yield Row([(f"{total}: ", "strong"), (descriptions.stall_reasons(stalls), "")])
    if executions := _executions(panes, code):
        yield plain(executions)
    if (access := code.worst_access(panes.indices)) and (is_in_machine or not findings):
        lanes = " M lanes" if access.predicted else ""
        yield Row(with_code(descriptions.prediction(access)), tail=[(lanes, "dim")])
    for finding in findings[:1]:
        origin = "" if finding.origin == "gpulens" else f"{descriptions.ORIGINS[finding.origin]}: "
        more = f" and {len(findings) - 1} more (x)" if len(findings) > 1 else ""
        body = [(f" {origin}", ""), *with_code(finding.message)]
        yield Row(body, [finding_mark([finding])], [(more, "dim")])
        yield Row(
            with_code(finding.advice),
            [("  Try ", "strong")],
            [(" t tries" if finding.remedy else "", "dim")],
        )
    if is_in_machine and panes.index is not None:
        operation = code.program.operation(panes.index)
        yield Row([(f"{operation.mnemonic}: ", "keyword"), (code.explain(panes.index), "")])
    if findings and pane is panes.source:
        yield from map(plain, layouts)
    if code.kernel.is_stale:
        yield plain("Its source was edited after this was compiled, so it has no lines.", "warning")
    elif code.instructions and not code.files:
        yield Row([(f"This code {descriptions.NO_LINES}", "dim")])
    if code.instructions:
        yield plain(_cost(panes, code), "dim")


def _layouts(panes: LinkedPanes, is_in_ir: bool) -> list[str]:
    """Describe the tensors under the TTGIR cursor, or those of the line's main operation."""
    ir = panes.ir_rows.map if panes.ir_rows else None
    if ir and is_in_ir:
        return list(ir.layouts(panes.ir.cursor))
    row = ir.main_row(panes.location) if ir and panes.location else None
    return [*ir.layouts(row)][:1] if ir and row is not None else []


def _cost(panes: LinkedPanes, code: CodeMap) -> str:
    line = code.indices_at.get(panes.location, ()) if panes.location else panes.indices
    if not line:
        return "This line has no code of its own. m goes to the most time, and n to a finding."
    facts = [counted(len(line), "instruction")]
    if code.total_samples or code.is_modelled:
        share = percent(sum(code.shares[index] for index in line))
        facts.append(f"{share} of the {'modelled time' if code.is_modelled else 'samples'}")
    if live := max(code.live[index] or 0 for index in line):
        facts.append(f"up to {counted(live, 'live register')}")
    return f"{'This line' if panes.location else 'Here'}: {', '.join(facts)}."


def instruction_blocks(
    panes: LinkedPanes, code: CodeMap, index: int, findings: Sequence[Finding]
) -> Iterator[Block]:
    yield from (instruction_row(code, index, ""), paragraph(code.explain(index)))
    if executions := _executions(panes, code):
        yield paragraph(executions, "Counts ")
    if schedule := code.instructions[index].schedule:
        yield paragraph(f"{capitalised(described(schedule))}.", "Issue  ")
    if access := code.worst_access([index]):
        yield paragraph(descriptions.prediction(access), "Memory ")
    if stalls := code.stalls(panes.indices):
        from tui.engine.counters.nvidia_sheet import stall_meaning

        for number, (reason, count) in enumerate(stalls.most_common()):
            text = (
                f"{count / stalls.total():.0%} {reason.replace('_', ' ')}. {stall_meaning(reason)}"
            )
            yield paragraph(text, " " * 7 if number else "Stalls ")
    if (live := code.live[index]) is not None:
        predicates = code.live_predicates(index)
        also = "" if predicates is None else f" and {counted(predicates, 'predicate')}"
        yield paragraph(f"{counted(live, 'register')}{also} live here. {_LIVE}", "Live   ")
    yield from (paragraph(text, "Layout ") for text in _layouts(panes, False))
    for depth, each in enumerate(code.instructions[index].locations):
        yield Paragraph([(f"{each.file}:{each.line}", "dim")], "In  " if depth else "At  ")
    for finding in findings:
        yield from (Row(), *explanation(finding, code.kernel))


def lane_blocks(code: CodeMap, access: AccessSite) -> list[Block]:
    found = code.prediction_of(access)
    heads = (
        instruction_row(code, code.program.index_of[access.offset], ""),
        paragraph(descriptions.prediction(access)),
    )
    drawn = lane_map(found.worst.lanes, found.shape) if found.worst and found.shape else ()
    return [*heads, Row(), *drawn]


def instruction_row(code: CodeMap, index: int, label: str) -> Row:
    instruction = code.instructions[index]
    spans: list[Span] = instruction_spans(instruction.operation.text, instruction.operation.unit)
    gutter = [(f"{label} " if label else "", "name"), (f"{instruction.offset:04x} ", "dim")]
    return Row(spans, gutter, [(f" {code.location_of(index) or ''}", "dim")])
