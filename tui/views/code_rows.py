"""The rows of the source, PTX and machine-code panes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rich.cells import cell_len

from tui.engine.analysis import descriptions, time_text
from tui.engine.analysis.code_map import CodeMap, PtxMap
from tui.engine.base.units import brief
from tui.engine.dataflow.flow import Loop
from tui.engine.model import Executed, Location, Source
from tui.views.schedule_rows import ScheduleColumns
from tui.views.spans import Row, Span, bar, finding_mark
from tui.views.syntax import colours_of, instruction_spans, ptx_spans

_DEEPEST_DRAWN = 4
_OVERHEAD = ("control", "other")


@dataclass
class Shown:
    """What the user has switched on, which holds for every kernel."""

    counts: bool = True
    tints: bool = True
    schedule: bool = False


class Ties:
    """Ties each instruction to its line of the file in view, by a tint and by the line's number."""

    def __init__(self, code: CodeMap, shown: Shown) -> None:
        self._shown = shown
        self._chains = {instruction.locations for instruction in code.instructions}
        self._digits = len(str(max((place.line for place in code.indices_at), default=0)))
        self._file = ""
        self._tints: dict[int, int] = {}

    def follow(self, file: str) -> bool:
        """Tie them to that file's lines. Tell whether it is another than before."""
        if file == self._file:
            return False
        self._file = file
        lines = sorted({line for chain in self._chains if (line := self.line_of(chain))})
        self._tints = {line: number for number, line in enumerate(lines)}
        return True

    def line_of(self, chain: Sequence[Location]) -> int | None:
        return next((place.line for place in chain if place.file == self._file), None) or None

    def tint(self, line: int | None) -> int | None:
        return self._tints.get(line) if line and self._shown.tints else None

    def tag(self, line: int | None) -> Span:
        is_shown = self._shown.tints and self._tints
        return f"{f':{line}' if line else '':<{self._digits + 2}}" if is_shown else "", ""


def _measures(
    code: CodeMap, shown: Shown, live: int | None, share: float, most: float
) -> list[Span]:
    limit = code.analysis.resources.registers_allowed
    role = "warning" if live is not None and live >= limit - 4 else "dim"
    spans = [(f" {'' if live is None else live:>3}", role)]
    role = "error" if share >= 0.1 else "warning" if share >= 0.025 else "dim"
    if code.total_samples:
        percent = "" if not share else f"{share:.0%}" if share >= 0.005 else "<1%"
        spans.append((f" {percent:>4} {bar(share / (most or 1), 4)}", role))
    elif code.is_modelled and shown.counts:
        spans.append((f" {f'~{min(share, 0.99):.0%}' if share >= 0.005 else '':>4}", role))
    return spans


def _predicted(excess: float, least: float = 0) -> list[Span]:
    return [(f" ~{round(excess, 1):g}x", _role_of(excess))] if excess > least else []


def _role_of(excess: float) -> str:
    return "error" if excess >= 2 else "warning" if excess > 1.1 else "dim"


def _counts(executed: Executed | None) -> list[Span]:
    """How many times the ideal its sectors or wavefronts are, and how often it ran."""
    traffic = [
        (measured, ideal)
        for measured, ideal in (executed.traffic.values() if executed else ())
        if ideal
    ]
    excess = max((measured / ideal for measured, ideal in traffic), default=0)
    times = f" {excess:.2g}x" if excess else ""
    count = brief(executed.warps) if executed and executed.warps else ""
    return [
        (times, _role_of(excess)),
        (f" {count:>5}", "dim"),
    ]


class SourceRows:
    def __init__(self, machine: "MachineRows", file: str, source: Source) -> None:
        self._machine, self.file, self.source = machine, file, source
        self._code = code = machine.code
        self._colours = colours_of(source, file)
        self._digits = len(str(len(source.lines)))
        here = [facts for place, facts in code.line_facts.items() if place.file == file]
        self._most = max((facts.share for facts in here), default=0)
        self._depth = min(max((facts.loop_depth for facts in here), default=0), _DEEPEST_DRAWN)

    @cached_property
    def texts(self) -> list[str]:
        return [line.lower() for line in self.source.lines]

    def draw(self, row: int) -> Row:
        location = Location(self.file, row + 1)
        facts, spans = self._code.line_facts.get(location), self._colours.spans(row + 1)
        loops = "│" * min(facts.loop_depth if facts else 0, self._depth)
        gutter = [
            finding_mark(self._code.findings_by_line.get(location, ())),
            (f"{row + 1:>{self._digits}} ", "" if facts else "dim"),
            (f"{loops:<{self._depth}} " if self._depth else "", "info"),
        ]
        if facts is None:
            return Row(spans, gutter)
        tail = [
            *_predicted(facts.predicted_excess, least=1.1),
            *self._machine.counts(facts.executed),
            *_measures(self._code, self._machine.shown, facts.live, facts.share, self._most),
        ]
        return Row(spans, gutter, tail, self._machine.ties.tint(row + 1))


def width_for_findings(machine: "MachineRows") -> int:
    """Measure the widest source row that has a finding, up to its comment."""
    code, widths = machine.code, [0]
    for file in {place.file for place in code.findings_by_line}:
        if source := code.kernel.code.source(file):
            rows = SourceRows(machine, file, source)
            for row in (rows.draw(at.line - 1) for at in code.findings_by_line if at.file == file):
                body = "".join(text for text, role in row.body if role != "comment").rstrip()
                widths.append(cell_len(row._replace(body=[(body, "")]).whole))
    return max(widths)


class PtxRows:
    def __init__(self, ptx: PtxMap, ties: Ties) -> None:
        self.map, self._ties = ptx, ties
        self.texts = [" ".join(line.text.lower().split()) for line in ptx.lines]
        self._digits = len(str(ptx.lines[-1].number)) if ptx.lines else 1

    def draw(self, row: int) -> Row:
        line = self.map.lines[row]
        origin = self._ties.line_of(line.locations)
        gutter = [(f"{line.number:>{self._digits}} ", "dim"), self._ties.tag(origin)]
        return Row(ptx_spans(line.text), gutter, tint=self._ties.tint(origin))


class MachineRows:
    """A row for each instruction, and above it one for a label or the head of a loop."""

    def __init__(self, code: CodeMap, shown: Shown) -> None:
        self.code, self.shown = code, shown
        self.ties, self.schedules = Ties(code, shown), ScheduleColumns(code.instructions)
        graph = code.program.graph
        self._heads = {loop.header.start: loop for loop in graph.loops}
        self._ends = {loop.indices[-1]: loop for loop in graph.loops}
        operations = (each.operation for each in code.instructions)
        targets = {label for operation in operations for label in operation.targets}
        self.index_of_row: list[int] = []
        self.row_of_index: list[int] = []
        self._labels: dict[int, str] = {}
        self.texts: list[str] = []
        for index, instruction in enumerate(code.instructions):
            if instruction.labels or index in self._heads:
                named = [e for e in instruction.labels if e in targets or not e.startswith(".L")]
                if named or index in self._heads:
                    self._labels[index] = " ".join(f"{label}:" for label in named)
                    self.index_of_row.append(index)
                    self.texts.append(self._labels[index].lower())
            self.row_of_index.append(len(self.texts))
            self.index_of_row.append(index)
            self.texts.append(f"{instruction.offset:04x} {instruction.operation.text.lower()}")
        self._digits = max(len(f"{code.instructions[-1].offset:x}"), 4) if code.instructions else 4
        self._depth = min(max((loop.depth for loop in graph.loops), default=0), _DEEPEST_DRAWN)
        self._most = max(code.shares, default=0)

    def draw(self, row: int) -> Row:
        code, index = self.code, self.index_of_row[row]
        instruction, loop = code.instructions[index], code.program.loop_at(index)
        if row != self.row_of_index[index]:
            head = self._heads.get(index)
            about = f" {describe_loop(code, head)}" if head else ""
            blank = (" " * (self._digits + 2), ""), self.ties.tag(None)
            gutter = [*blank, self._brackets(loop, "╭" if head else "│")]
            return Row([(self._labels[index], "string"), (about, "info")], gutter)
        line = self.ties.line_of(instruction.locations)
        gutter = [
            finding_mark(code.findings_by_index.get(index, ())),
            (f"{instruction.offset:0{self._digits}x} ", "dim"),
            self.ties.tag(line),
            self._brackets(loop, "╰" if loop and self._ends.get(index) is loop else "│"),
        ]
        spans = instruction_spans(instruction.operation.text, instruction.operation.unit)
        body = [*spans, ("  spill", "warning")] if instruction.is_spill else spans
        tail = [
            *_predicted(code.predicted_excess([index])),
            *self.counts(code.executed([index])),
            *self.schedules.spans(instruction.schedule if self.shown.schedule else None),
            *_measures(code, self.shown, code.live[index], code.shares[index], self._most),
        ]
        return Row(body, gutter, tail, self.ties.tint(line))

    def counts(self, executed: Executed | None) -> list[Span]:
        return _counts(executed) if self.code.kernel.executed and self.shown.counts else []

    def _brackets(self, loop: Loop | None, innermost: str) -> Span:
        drawn = "│" * (min(loop.depth, self._depth) - 1) + innermost if loop else ""
        return f"{drawn:<{self._depth}} " if self._depth else "", "info"


def describe_loop(code: CodeMap, loop: Loop) -> str:
    work = {unit: n for unit, n in code.loop_mixes[loop].items() if unit not in _OVERHEAD}
    mix = descriptions.instruction_mix(work or code.loop_mixes[loop])
    cycles = f"{time_text.loop_cost(cost)}; " if (cost := code.cost_of(loop)) else ""
    return f"{code.loop_name(loop)}: {cycles}{mix} of {len(loop.indices):,}"
