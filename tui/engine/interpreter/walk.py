"""Taking the sample warps through a kernel: down both sides of branches, and through its loops.

Where a branch rests on an unknown and no sample takes one side, every lane is sent that way too.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from tui.engine.base.jobs import checkpoint
from tui.engine.dataflow.flow import Block, Loop
from tui.engine.dataflow.program import Program
from tui.engine.dataflow.values import UNDEFINED, Condition, Value
from tui.engine.interpreter.machine import UNSET, Machine
from tui.engine.interpreter.needs import Needs
from tui.engine.interpreter.samples import Samples
from tui.engine.interpreter.words import (
    DATA,
    ON_DATA,
    UNSURE,
    Bits,
    Fact,
    Lanes,
    Partly,
    UnmodelledError,
    Word,
    agrees_within_warps,
    picked,
)
from tui.engine.model.operation import Access, Flow, Trait

_MOST_ITERATIONS = 12  # of a loop whose requests keep changing
_STEPS_EACH, _STEPS_MORE = 12, 2000  # past these, loops get one iteration
_BY_LANE = 1 << 16  # what forcing counts as where the test differs by lane
_DEEPEST_CALL = 4
_SPACES = ("global", "shared", "constant")
_ON_WARP_STATE = {Trait.IF_DIVERGED, Trait.IF_CONVERGED}
_ON_A_BRANCH = "it depends on which way a branch goes"


_Splits = frozenset[tuple[Block | None, Lanes]]
"""The branches that may have left lanes behind: where those come back, and what decides."""


class _Edge(NamedTuple):
    active: Bits
    forced: int  # how many branches its lanes were sent down against the samples
    facts: Sequence[Fact]  # of the merges that it leads to
    splits: _Splits = frozenset()


class _Side(NamedTuple):
    active: Bits
    forced: int
    doubt: Lanes = Lanes.SURE


class Visit(NamedTuple):
    """The requests of the sample warps, on one pass over an access."""

    base: Word
    offset: int
    active: Bits
    is_forced: bool
    lanes: Lanes
    source: Word | None  # the global address, on the shared side of a copy


class Tally(Protocol):
    """What is told of the requests that one access makes."""

    why_unknown: str

    def add(self, visit: Visit) -> int:
        """Return the same number for requests that are alike, so that a loop can be left."""


Tallied = TypeVar("Tallied", bound=Tally)


class Walk(Generic[Tallied]):
    def __init__(
        self,
        program: Program,
        needs: Needs,
        samples: Samples,
        new_tally: Callable[[Access], Tallied],
    ) -> None:
        self._new_tally = new_tally
        self._program, self._needs, self._values = program, needs, program.values
        self._machine, self._present = Machine(program, needs, samples), samples.present
        self.tallies: dict[tuple[int, str], Tallied] = {}
        self._edges: dict[Block, list[_Edge]] = defaultdict(list)
        self._returns: list[tuple[Block, _Edge]] = []
        self._made: list[int] = []  # the pattern of each visit to an access
        self._calls, self._wanted = 0, needs.accesses
        self._steps_left = _STEPS_MORE + _STEPS_EACH * len(program.instructions)
        # A loop stands among the blocks of the one around it, as its header.
        self._bodies: dict[Loop | str, list[Block]] = defaultdict(list)
        for block in program.graph.order:
            self._bodies[block.loop or block.routine].append(block)
            if block.loop and block.loop.header is block:
                self._bodies[block.loop.parent or block.routine].append(block)

    def run(self) -> Self:
        entry = self._program.graph.entries[""]
        self._edges[entry].append(_Edge(self._present, 0, [UNSET] * len(self._needs.merges[entry])))
        with np.errstate(all="ignore"):
            self._body("")
        return self

    def _body(self, owner: Loop | str) -> None:
        for block in self._bodies[owner]:
            if self._edges[block] and block.loop and block.loop is not owner:
                self._loop(block.loop)
            elif self._edges[block]:
                self._block(block)

    def _loop(self, loop: Loop) -> None:
        """Iterate until no lane is left, or the requests repeat those of the last iteration."""
        seen: list[list[int]] = []
        while self._edges[loop.header] and len(seen) < _MOST_ITERATIONS:
            before = len(self._made)
            self._body(loop)
            seen.append(self._made[before:])
            is_steady = len(seen) > 1 and seen[-1] == seen[-2] and (seen[-1] or seen[3:])
            if is_steady or self._steps_left < 0:
                break
        if left := self._edges.pop(loop.header, None):
            self._reach_rest(loop, left)
            # Lanes that would have gone on take every way out, with what the last iteration left.
            active, forced = self._together(left), min(each.forced for each in left)
            splits = frozenset().union(*(edge.splits for edge in left))
            for source, target in loop.exits:
                facts = self._arriving(source, target, loop)
                self._edges[target].append(_Edge(active, forced, facts, splits))

    def _reach_rest(self, loop: Loop, left: Sequence[_Edge]) -> None:
        """Find the accesses that only a later iteration makes, by one in which no count is sure."""
        wanted = self._wanted.intersection(loop.indices)
        unmet = {i for i in wanted if not any((i, space) in self.tallies for space in _SPACES)}
        if not unmet or self._steps_left < 0:
            return
        merges = self._needs.merges[loop.header]
        for edge in left:
            facts = [
                _unsure(fact) if self._needs.changes_in(merge, loop) else fact
                for merge, fact in zip(merges, edge.facts, strict=True)
            ]
            self._edges[loop.header].append(edge._replace(facts=facts))
        wanted, self._wanted, edges = self._wanted, unmet, self._edges
        self._edges = defaultdict(list, {loop.header: edges.pop(loop.header)})
        with self._machine.trying():
            self._body(loop)
        self._wanted, self._edges = wanted, edges

    def _arriving(self, source: Block, target: Block, cut: Loop | None) -> list[Fact]:
        """`cut` is a loop that is left before its time, so that what it counts is not sure."""
        values = (
            self._values.incoming[e].get(source, UNDEFINED) for e in self._needs.merges[target]
        )
        return [
            _unsure(fact) if cut and self._needs.changes_in(value, cut) else fact
            for value in values
            for fact in [self._machine.fact(value)]
        ]

    def _block(self, block: Block) -> None:
        checkpoint()
        machine, edges = self._machine, self._edges.pop(block)
        edges.sort(key=lambda each: each.forced)
        for at, merge in enumerate(self._needs.merges[block]):
            machine.facts[merge] = self._merged(merge, [(e, e.facts[at]) for e in edges])
        splits = (split for edge in edges for split in edge.splits if split[0] is not block)
        here = _Edge(self._together(edges), edges[0].forced, (), frozenset(splits))
        steps = self._needs.steps[block]
        self._steps_left -= len(steps) + 1
        for index in steps:
            machine.active = here.active
            if index in self._wanted:
                self._access(index, here)
            if self._program.operation(index).flow is Flow.CALL:
                self._call(index, here)
            else:
                machine.step(index)
            if index in self._needs.guarded:
                machine.settle_guard(index)
        self._go_on(block, here)

    def _together(self, edges: Sequence[_Edge]) -> Bits:
        active = edges[0].active
        for each in edges[1:]:
            active = active if each.active is active else active | each.active
        return self._present if len(edges) > 1 and (active == self._present).all() else active

    def _merged(self, merge: Value | None, options: Sequence[tuple[_Edge, Fact]]) -> Fact:
        """Each lane takes its value from the least forced edge that has it."""
        options = [each for each in options if each[1] is not UNSET]
        if len(options) < 2:
            return options[0][1] if options else UNSET
        taken, result = options[0][0].active, options[0][1]
        for edge, fact in options[1:]:
            is_rival = bool((edge.active & taken).any())
            fresh = edge.active & ~taken
            if is_rival and isinstance(result, Word) and fact is not result:
                result = self._against(merge, result, fact, edge.active & taken)
            if fresh.any() and isinstance(result, Word) and fact is not result:
                test = Word(fresh[..., :1] if agrees_within_warps(fresh) else fresh)
                result = picked(test, fact, result) if isinstance(fact, Word) else str(fact)
            if isinstance(result, Partly) and result is not fact:
                result = str(result)
            taken = taken | edge.active
        return result

    def _against(self, merge: Value | None, kept: Word, other: Fact, lanes: Bits) -> Fact:
        """Some lanes came two ways, as it is not known which they take."""
        if isinstance(other, Word) and not ((kept.bits != other.bits) & lanes).any():
            return kept._replace(unknowns=kept.unknowns | other.unknowns & UNSURE)
        controls = self._values.controls(merge) if merge else []
        tests = [(each, self._machine.fact(each)) for each in controls]
        if any(self._splits_unseen(value, test) for value, test in tests):
            return ON_DATA
        is_bound = any(isinstance(test, Word) and test.varies for _, test in tests)
        if isinstance(other, str):
            return _unsure(kept) if is_bound else str(other)
        if kept.bits.itemsize == 1:  # a predicate
            return _ON_A_BRANCH
        apart = np.where(lanes, kept.bits - other.bits, 0)
        is_shift = ((apart == apart.max(-1, keepdims=True)) | ~lanes)[0].all()
        if is_bound or is_shift:
            return _unsure(kept)
        choice = self._choice(merge, [test for _, test in tests]) if merge else None
        return picked(choice, kept, other) if choice else _ON_A_BRANCH

    def _choice(self, merge: Value, tests: Sequence[Fact]) -> Word | None:
        """Where one test of the arguments picks between two ways, find the trials that agree."""
        ways = self._values.incoming[merge]
        block = self._program.block_at(merge.index)
        if len(tests) != 1 or len(ways) != 2 or any(way.loop is not block.loop for way in ways):
            return None
        if isinstance(test := tests[0], str) or test.unknowns & (DATA | UNSURE):
            return None
        return test._replace(bits=test.bits == test.bits[:1])

    def _splits_unseen(self, value: Value, test: Fact) -> bool:
        if isinstance(test, Word):
            return bool(test.spread & DATA)
        return test is not UNSET and self._program.lanes.varies(value)

    def _sides(self, conditions: Sequence[Condition], active: Bits) -> list[_Side | None]:
        """The lanes for which all hold and those for which they do not, and whether by force."""
        tests = [self._machine.test(*condition) for condition in conditions]
        doubt = max(map(self._doubt, conditions, tests), default=Lanes.SURE)
        known = [test for test in tests if isinstance(test, Word) and not _splits_unsurely(test)]
        holds = active
        for test in known:
            holds = holds & test.bits[:1]
        fails, is_open = active & ~holds, any(test.unknowns for test in known)
        has_any, has_other = bool(holds.any()), bool(fails.any())
        everyone = _Side(active, 0, doubt)
        if len(known) < len(tests) or not tests:
            taken = holds if has_any and has_other else active
            return [_Side(taken, int(not has_any), doubt), everyone]
        if has_any and has_other:
            return [_Side(holds, 0, doubt), _Side(fails, 0, doubt)]
        force = _BY_LANE if any(test.varies for test in known) else 1
        otherwise = _Side(active, force, doubt) if is_open else None
        return [everyone, otherwise] if has_any else [otherwise, everyone]

    def _doubt(self, condition: Condition, test: Fact) -> Lanes:
        """Tell what the split of a warp at this test rests on."""
        splits = test.varies if isinstance(test, Word) else self._splits_unseen(condition[0], test)
        return _resting_on(test) if splits else Lanes.SURE

    def _go_on(self, block: Block, here: _Edge) -> None:
        last, targets = self._program.operation(block.end - 1), block.successors
        conditions, active = self._values.branch_conditions(block), here.active
        sides: Sequence[_Side | None] = [_Side(active, 0)] * len(targets)
        if last.flow is Flow.RETURN:
            self._returns.append((block, here))
        elif last.flow is Flow.EXIT and conditions:
            sides = self._sides(conditions, active)[1:]
        elif last.traits & _ON_WARP_STATE and len(targets) == 2:
            # One way is for a warp that has diverged, and does the same more slowly.
            sides = [
                _Side(active, int(Trait.IF_DIVERGED in last.traits)),
                _Side(active, int(Trait.IF_CONVERGED in last.traits)),
            ]
        elif conditions and len(targets) == 2:
            sides = self._sides(conditions, active)
        elif len(targets) > 1 and self._indexes_table_by_lane(block):
            sides = [_Side(active, 0, Lanes.DATA)] * len(targets)
        for target, side in zip(targets, sides, strict=False):
            if side:
                is_cut = side.forced and block.loop and target not in block.loop.blocks
                facts = self._arriving(block, target, block.loop if is_cut else None)
                splits = here.splits
                if side.doubt:
                    meeting = self._program.graph.meeting_point.get(block) if targets[1:] else None
                    splits |= {(meeting, side.doubt)}
                edge = _Edge(side.active, here.forced + side.forced, facts, splits)
                self._edges[target].append(edge)

    def _indexes_table_by_lane(self, switch: Block) -> bool:
        return any(map(self._program.lanes.varies, self._values.inputs[switch.end - 1].values()))

    def _access(self, index: int, here: _Edge) -> None:
        active, forced = here.active, here.forced
        lanes = max((doubt for _, doubt in here.splits), default=Lanes.SURE)
        if guard := self._values.guard(index):
            if (side := self._sides([guard], active)[0]) is None:
                return
            active, forced = side.active, forced + side.forced
            # An instruction counts as executed even where its predicate turns all lanes away.
            lanes = max(lanes, _resting_on(self._machine.fact(guard[0])))
        source = None
        for access in reversed(self._program.operation(index).addressed):
            if access.space not in _SPACES:
                continue
            if (key := (index, access.space)) not in self.tallies:
                self.tallies[key] = self._new_tally(access)
            try:
                base, offset = self._machine.base(index, access.address), access.address.number
            except UnmodelledError as error:
                self.tallies[key].why_unknown = str(error)
                continue
            visit = Visit(base, offset, active, forced >= _BY_LANE, lanes, source)
            self._made.append(self.tallies[key].add(visit))
            if access.form == "copy":
                source = base._replace(bits=base.bits + np.uint32(offset % 2**32))

    def _call(self, index: int, here: _Edge) -> None:
        callee, machine = self._program.graph.callee(index), self._machine
        returns: list[tuple[Block, _Edge]] = []
        if callee and self._calls < _DEEPEST_CALL and self._steps_left > 0:
            inputs = self._values.inputs[index]
            given = [
                machine.fact(inputs.get(e.register, UNDEFINED)) for e in self._needs.merges[callee]
            ]
            self._edges[callee].append(here._replace(facts=given))
            outer, self._returns, self._calls = self._returns, returns, self._calls + 1
            self._body(callee.routine)
            self._returns, self._calls = outer, self._calls - 1
        ends = self._values.at_returns.get(callee.routine, {}) if callee else {}
        returns.sort(key=lambda each: each[1].forced)
        for value in (each for each in self._values.outputs[index] if each in self._needs.values):
            options = [
                (e, machine.fact(ends[at].get(value.register, UNDEFINED))) for at, e in returns
            ]
            machine.facts[value] = self._merged(None, options) if options else ON_DATA


def _unsure(fact: Fact) -> Fact:
    return fact._replace(unknowns=fact.unknowns | UNSURE) if isinstance(fact, Word) else fact


def _splits_unsurely(test: Word) -> bool:
    return bool(test.spread & DATA or (test.varies and test.unknowns & UNSURE))


def _resting_on(test: Fact) -> Lanes:
    if isinstance(test, str) or test.unknowns & DATA:
        return Lanes.DATA
    return Lanes.ARGUMENTS if test.unknowns else Lanes.SURE
