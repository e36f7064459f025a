"""The links between a kernel's source lines, PTX lines and instructions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from tui.engine.access_model.predictions import Prediction
from tui.engine.analysis.kernels import program_of
from tui.engine.cpp.sources import is_library_file, user_frames
from tui.engine.dataflow.flow import Loop
from tui.engine.model import AccessSite, Analysis, Executed, Finding, Location, PtxLine, Source
from tui.engine.model.estimate import LoopCost
from tui.engine.model.operation import Trait, is_predicate, registers_in
from tui.engine.rules.subject import Subject

_FAR = ("global", "local", "texture")
_SLOW = (*_FAR, "shared", "special", "convert", "fp64", "tensor")


class LineFacts(NamedTuple):
    live: int | None  # the most at any of its instructions
    share: float  # of the samples, or else of the modelled time
    loop_depth: int
    executed: Executed | None
    predicted_excess: float


class CodeMap:
    """The links, worked out up front so that every later question is quick."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.kernel = kernel = analysis.kernel
        self.program = program = program_of(kernel, analysis.listing)
        self.instructions = program.instructions
        self.live: Sequence[int | None]
        if program.isa.decodes_operands:
            self.live = program.liveness.general_counts
            if self.instructions:  # a profile can have none
                program.values.uses(0)
        else:
            self.live = [(kernel.recorded_live or {}).get(e.offset) for e in self.instructions]
        sampled = {offset: sum(each.values()) for offset, each in (kernel.samples or {}).items()}
        self.samples = [sampled.get(each.offset, 0) for each in self.instructions]
        self.total_samples = sum(sampled.values())
        estimate = analysis.estimate
        self.is_modelled = bool(estimate and estimate.shares and not self.total_samples)
        sampled_shares = [count / max(self.total_samples, 1) for count in self.samples]
        self.shares = list(estimate.shares) if estimate and self.is_modelled else sampled_shares
        self._loop_costs = {cost.offset: cost for cost in estimate.loops} if estimate else {}
        # A line owns the code inlined into it, so that a call shows what it costs.
        self.indices_at: dict[Location, list[int]] = defaultdict(list)
        for index, instruction in enumerate(self.instructions):
            for location in dict.fromkeys(instruction.locations):
                self.indices_at[location].append(index)
        self.indices_at = dict(self.indices_at)
        self._accesses: dict[int, list[AccessSite]] = defaultdict(list)
        for access in analysis.accesses if program.isa.decodes_operands else ():
            self._accesses[program.index_of[access.offset]].append(access)
        self.line_facts = {place: self._facts(each) for place, each in self.indices_at.items()}
        self.loop_mixes = {loop: program.mix(loop.indices) for loop in program.graph.loops}
        self.findings_by_index: dict[int, list[Finding]] = {}
        self.findings_by_line: dict[Location, list[Finding]] = {}
        for finding in analysis.findings:
            for index in program.indices_of(finding.offsets):
                self.findings_by_index.setdefault(index, []).append(finding)
            for location in filter(None, (finding.location, *finding.inlined_at)):
                self.findings_by_line.setdefault(location, []).append(finding)
        self.files = sorted(dict.fromkeys(e.file for e in self.indices_at), key=is_library_file)

    def _facts(self, indices: list[int]) -> LineFacts:
        return LineFacts(
            max(
                (live for index in indices if (live := self.live[index]) is not None), default=None
            ),
            sum(self.shares[index] for index in indices),
            max(map(self.program.depth_at, indices)),
            self.executed(indices),
            self.predicted_excess(indices),
        )

    def worst_access(self, indices: Iterable[int]) -> AccessSite | None:
        found = (access for index in indices for access in self._accesses.get(index, ()))
        return max(found, key=lambda each: each.predicted_excess, default=None)

    def predicted_excess(self, indices: Iterable[int]) -> float:
        return worst.predicted_excess if (worst := self.worst_access(indices)) else 0

    @cached_property
    def _subject(self) -> Subject:
        return Subject(self.kernel, self.program)

    def prediction_of(self, access: AccessSite) -> Prediction:
        """Predict again for the lanes, which an analysis drops. The first call is slow."""
        return self._subject.predictions[self.program.index_of[access.offset], access.space]

    def executed(self, indices: Sequence[int]) -> Executed | None:
        """Add up the executed counts. None if no profile has them."""
        counts = self.kernel.executed or {}
        found = (
            [counts[at] for index in indices if (at := self.instructions[index].offset) in counts]
            if counts
            else []
        )
        if len(found) < 2:
            return next(iter(found), None)
        traffic: dict[str, tuple[int, int | None]] = {}
        for space, (measured, ideal) in (item for each in found for item in each.traffic.items()):
            so_far, least = traffic.get(space, (0, 0))
            traffic[space] = (
                so_far + measured,
                None if ideal is None or least is None else least + ideal,
            )
        threads = None if found[0].threads is None else sum(each.threads or 0 for each in found)
        return Executed(sum(each.warps for each in found), threads, traffic)

    def live_predicates(self, index: int) -> int | None:
        if not self.program.isa.decodes_operands:
            return None
        return sum(map(is_predicate, registers_in(self.program.liveness.occupied[index])))

    def waits(self, index: int) -> int:
        return sum(n for reason, n in self.stalls([index]).items() if reason.endswith("scoreboard"))

    def awaited(self, index: int) -> list[tuple[str, int]]:
        """The slow instructions whose results it needs, which is what a scoreboard stall is."""
        operation = self.program.operation
        found = [
            (names, at)
            for names, at in self.definitions(index)
            if operation(at).unit in _SLOW or Trait.VARIABLE_LATENCY in operation(at).traits
        ]
        stalls = self.stalls([index])
        is_far = stalls["long_scoreboard"] >= stalls["short_scoreboard"]
        fitting = [each for each in found if (operation(each[1]).unit in _FAR) == is_far]
        return fitting or found

    def location_of(self, index: int) -> Location | None:
        return self.best_of(self.instructions[index].locations)

    def best_of(self, chain: Sequence[Location]) -> Location | None:
        """The innermost line that the user wrote and that can be shown."""
        frames = user_frames(chain)
        readable = (each for each in frames if self.kernel.code.source(each.file))
        return next(readable, frames[0] if frames else None)

    def hottest(self, indices: Sequence[int]) -> int:
        """Pick which of a line's scattered instructions to scroll to."""
        return max(indices[:2000], key=self.program.depth_at)

    def stalls(self, indices: Iterable[int]) -> Counter[str]:
        total: Counter[str] = Counter()
        for index in indices if self.kernel.samples else ():
            total.update((self.kernel.samples or {}).get(self.instructions[index].offset, {}))
        return total

    def cost_of(self, loop: Loop) -> LoopCost | None:
        return self._loop_costs.get(self.instructions[loop.header.start].offset)

    def loop_name(self, loop: Loop) -> str:
        return f"loop {self.program.graph.loops.index(loop) + 1}"

    def targets(self, index: int) -> list[int]:
        labels = self.program.graph.labels
        return [labels[each] for each in self.program.operation(index).targets if each in labels]

    def definitions(self, index: int) -> list[tuple[str, int]]:
        """Each register that the instruction reads, with where it can have been written."""
        return self._merged(
            (self.program.isa.register_name(register), writer)
            for register, value in self.program.values.inputs[index].items()
            for writer in self.program.values.definitions(value)
        )

    def uses(self, index: int) -> list[tuple[str, int]]:
        written = self.program.operation(index).writes
        return self._merged(
            (self.program.isa.register_name(register), reader)
            for reader in self.program.values.uses(index)
            for register in self.program.values.inputs[reader]
            if register in written
        )

    @staticmethod
    def _merged(pairs: Iterable[tuple[str, int]]) -> list[tuple[str, int]]:
        names: dict[int, list[str]] = defaultdict(list)
        for name, index in pairs:
            names[index].append(name)
        return [(" ".join(each), index) for index, each in names.items()]

    def explain(self, index: int) -> str:
        return self.program.isa.explain(self.program.operation(index))


class PtxMap:
    """The PTX links, apart from the CodeMap as they take a second run of the disassembler."""

    def __init__(self, code: CodeMap) -> None:
        self._code = code
        self.lines: Sequence[PtxLine] = code.kernel.code.ptx(code.program.listing)
        self.row_of_offset: dict[int, int] = {}
        self.rows_at: dict[Location, list[int]] = {}
        for row, line in enumerate(self.lines):
            self.row_of_offset.update(dict.fromkeys(line.offsets, row))
            for location in dict.fromkeys(line.locations):
                self.rows_at.setdefault(location, []).append(row)

    def indices_of(self, row: int) -> list[int]:
        """Find the instructions made from the line or, if unrecorded, from its source line."""
        line = self.lines[row]
        location = self._code.best_of(line.locations)
        by_source = self._code.indices_at.get(location, []) if location else []
        return self._code.program.indices_of(line.offsets) or by_source


def line_after_edit(old: Source, new: Source, line: int) -> int:
    """Where a line went, or where it was if it is gone."""
    for tag, start, end, new_start, new_end in SequenceMatcher(
        None, old.lines, new.lines
    ).get_opcodes():
        if start < line <= end:
            moved = new_start + line - start
            return moved if tag == "equal" else max(min(moved, new_end), 1)
    return line


def find_row(texts: Sequence[str], wanted: str, start: int, step: int) -> int | None:
    """The first row from `start` on, or back, that holds the lower-case text. It wraps around."""
    if not texts:
        return None
    cut = (start + (step < 0)) % len(texts)
    for first, rows in ((cut, texts[cut:]), (0, texts[:cut]))[::step]:
        joined = "\n".join(rows)  # one search of it all is far quicker than one for each row
        at = joined.find(wanted) if step > 0 else joined.rfind(wanted)
        if at >= 0:
            return first + joined.count("\n", 0, at)
    return None
