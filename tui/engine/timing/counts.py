"""Runs the control flow of sample blocks, to count how often each instruction runs.

A loop is run for two iterations. If its counters step evenly, the iterations until any test in it
would change are run as one, the middle one, which is counted for them all. So a loop's length costs
nothing.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, partial
from math import prod

import numpy as np

from tui.engine.base.jobs import checkpoint
from tui.engine.dataflow.flow import Block, Loop
from tui.engine.interpreter.needs import Needs
from tui.engine.interpreter.registers import Registers, floats_in_indices
from tui.engine.interpreter.words import DATA, Bits, Word
from tui.engine.model.operation import Flow, Kind, Operation, Trait
from tui.engine.model.pipes import Order
from tui.engine.timing.code import TimedCode
from tui.engine.timing.guesses import Guesses, Way
from tui.engine.timing.loops import NEVER, Iteration, exits_of, horizons, steady_steps
from tui.engine.timing.requests import Requests
from tui.engine.timing.sample_blocks import LaunchSamples

ASSUMED_ITERATIONS = 16  # of a loop that data ends
_EXACT_ITERATIONS, _MOST_ITERATIONS = 8, 48
_MOST_STEPS = 10_000  # after which loops are hurried. After twice as many, it gives up
_ON_WARP_STATE = {Trait.IF_DIVERGED, Trait.IF_CONVERGED}


@dataclass
class _Run:
    """A loop that is being run."""

    loop: Loop
    number: int = 0  # of the iteration
    recent: list[Iteration] = field(default_factory=list)  # the last ones, if they were adjacent
    is_guessed: bool = False  # data decides when it ends
    is_ending: bool = False


class Counter:
    def __init__(self, code: TimedCode, samples: LaunchSamples) -> None:
        program = self._program = code.program
        self._code, self.samples = code, samples
        self._accesses = {
            index for index, operation in enumerate(code.operations) if operation.accesses
        }
        self._expecting = {
            i for i, load in enumerate(code.loads) if load.order is Order.EXPECTS_BYTES
        }
        sizes = (
            value for index in self._expecting for value in program.values.inputs[index].values()
        )
        addressed = (i for i in self._accesses if code.operations[i].accesses[0].space != "local")
        self._needs = Needs(program, addressed, sizes, floats_in_indices(program))
        self._registers = Registers(program, self._needs, samples)
        self._steps = cache(self._steps_in)
        self._exits = cache(partial(exits_of, program))
        self._pending: dict[Block, Bits] = {}
        self._runs: list[_Run] = []
        self._returned: Bits | None = None
        self._calls: list[Block] = []
        self._steps_left = _MOST_STEPS + 2 * len(code.operations)
        self.is_cut_short = False  # by a recursion, or for want of steps
        self.guesses, self.requests = Guesses(code), Requests()
        # By sample block, for one block: warps that ran each basic block, and entries to each loop.
        self.runs: dict[Block, Bits] = defaultdict(lambda: np.zeros(len(samples.shares)))
        self.entries: dict[Loop, Bits] = defaultdict(lambda: np.zeros(len(samples.shares)))
        self.lanes: dict[Block, float] = defaultdict(float)  # over the whole launch
        self.bulk_bytes = 0.0
        self.guessed_loops: set[Loop] = set()  # that data ends
        self.unsized_loops: set[Loop] = set()  # that an argument ends, which was not given
        self.cut_loops: set[Loop] = set()
        self.in_loop_tests = self.in_other_tests = 0  # the unknowns
        self._stands_for = (samples.shares * prod(samples.grid)).reshape(1, -1, 1, 1)
        self._set_weight(np.ones((1, len(samples.shares), samples.present.shape[2], 1)))
        self._pending[program.graph.entries[""]] = samples.present
        with np.errstate(all="ignore"):
            self._body("")

    @property
    def block_sizes(self) -> Bits:
        """The warp instructions of each sample block."""
        return np.asarray(sum(warps * len(part.indices) for part, warps in self.runs.items()))

    @property
    def evenness(self) -> float:
        """The work of the mean block over that of the grid's first, up to 1."""
        sizes, first = self.block_sizes, self.samples.places.sum(1).argmin()
        return min(float(sizes @ self.samples.shares / sizes[first]), 1)

    @property
    def _is_spent(self) -> bool:
        """With a size missing there will be no time, so less effort is worth while."""
        return self._steps_left < (0 if self.unsized_loops else -_MOST_STEPS)

    def _set_weight(self, weight: Bits) -> None:
        """Set how many iterations each warp's present one is counted for."""
        self._weight, self._whole_weight = weight, weight * self._stands_for

    def _steps_in(self, block: Block) -> list[int]:
        own = {*self._needs.steps.get(block, ())}
        return [
            index
            for index in block.indices
            if index in own
            or index in self._accesses
            or index in self._expecting
            or self._code.operations[index].flow is Flow.CALL
        ]

    def _body(self, owner: Loop | str) -> None:
        for step in self._code.bodies[owner]:
            if isinstance(step, Loop):
                if step.header in self._pending:
                    self._loop(step)
            elif step in self._pending:
                self._block(step, self._pending.pop(step))

    def _warps(self, active: Bits) -> Bits:
        return np.asarray((self._weight * active.any(-1, keepdims=True)).sum((0, 2, 3)))

    def _loop(self, loop: Loop) -> None:
        checkpoint()
        run, outer = _Run(loop, is_ending=self.guesses.is_retry(loop)), self._weight
        self._runs.append(run)
        self.entries[loop] = self.entries[loop] + self._warps(self._pending[loop.header])
        carried = [merge.register for merge in self._needs.merges.get(loop.header, ())]
        for passes in range(_MOST_ITERATIONS):
            if (active := self._pending.get(loop.header)) is None:
                break
            now = self._registers.snapshot(carried)
            is_hurried = passes >= _EXACT_ITERATIONS or self._steps_left < 0
            if self._is_spent and passes:
                self.is_cut_short = True
                break
            if run.recent[1:] and self._skip(run, now, active, is_hurried):
                self._set_weight(outer)
                run.recent = []
            else:
                run.recent = [*run.recent[-1:], Iteration(now)]
                self._body(loop)
                run.number += 1
        self._runs.pop()
        if (left := self._pending.pop(loop.header, None)) is not None:
            self.cut_loops.add(loop)
            if loop.exits:
                self._send(loop.exits[-1][1], left)

    def _skip(self, run: _Run, now: dict[int, Bits], active: Bits, is_hurried: bool) -> bool:
        """Run as one the coming iterations that are alike. Tell whether there were any."""
        (first, second), exits = run.recent, self._exits(run.loop)
        steps, unsteady = steady_steps(first, second, now, active)
        found = {} if unsteady & exits.registers else dict(horizons(first, second))
        ends = [left for index, left in found.items() if index in exits.comparisons]
        never = np.full_like(active, NEVER, np.int64)
        to_end = _least([never, *ends])
        if run.is_guessed:
            if (active & (to_end == NEVER)).any():
                self.guessed_loops.add(run.loop)
            to_end = np.where(to_end == NEVER, max(ASSUMED_ITERATIONS - run.number - 1, 0), to_end)
            is_hurried = True
        to_end = np.where(active & (to_end < NEVER), to_end, 0)
        if is_hurried:  # each lane goes to its own end, and its warp as far as its last lane
            times, count = to_end, to_end.max(-1, keepdims=True)
        else:
            soonest = np.where(active, _least([to_end, *found.values()]), NEVER).min(
                -1, keepdims=True
            )
            count = np.where(soonest < NEVER, soonest, 0)
            times = count if active is self._registers.alive else np.where(active, count, 0)
        if (most := int(count.max())) < 2:
            run.is_ending |= run.is_guessed
            return False
        if (times == most).all():  # one number keeps what is uniform small
            times = times[:1, :1, :1, :1]
        before = times // 2
        self._registers.advance(steps, before)
        self._set_weight(self._weight * np.maximum(count, 1))
        run.number += most // 2
        run.recent = [Iteration(now)]
        self._body(run.loop)
        run.number += most - most // 2
        self._registers.advance(steps, np.maximum(times - before - 1, 0))
        run.is_ending |= run.is_guessed
        return True

    def _block(self, block: Block, active: Bits) -> None:
        registers, steps = self._registers, self._steps(block)
        self.runs[block] = self.runs[block] + self._warps(active)
        self.lanes[block] += float((self._whole_weight * active.sum(-1, keepdims=True)).sum())
        self._steps_left -= len(steps) + 2
        run = self._runs[-1] if self._runs and self._runs[-1].loop is block.loop else None
        for index in steps:
            operation = self._code.operations[index]
            running, is_sure = registers.enter(operation, active)
            if running is not active and not running.any():
                continue
            if operation.flow is Flow.CALL:
                if is_sure:  # one that data decides is a slow path
                    self._call(index, running)
                continue
            if operation.accesses:
                self._access(index, operation, running)
            elif run and run.recent and Trait.COMPARES in operation.traits:
                self._compare(index, operation, running, run)
            elif index in self._expecting:
                self._expect(operation, running)
            registers.step(index, is_sure)
        self._go_on(block, active)

    def _access(self, index: int, operation: Operation, running: Bits) -> None:
        place = tuple((run.loop, run.number) for run in self._runs)
        for access in operation.accesses:
            is_addressed = access.space != "local" and access.address.kind is not Kind.OTHER
            base = self._registers.base(access.address) if is_addressed else None
            self.requests.add(index, access, base, running, self._whole_weight, place)

    def _compare(self, index: int, operation: Operation, running: Bits, run: _Run) -> None:
        operands = [source for source in operation.sources if source.kind is not Kind.PREDICATE]
        if not callable(self._needs.meanings.get(index)) or len(operands) != 2:
            return
        one, other = map(self._registers.read, operands)
        if not (unknowns := one.unknowns | other.unknowns) & DATA:
            run.recent[-1].gaps[index] = one.bits - other.bits, running
            if index in self._exits(run.loop).comparisons:
                self.in_loop_tests |= unknowns
                if self.samples.arguments_among(unknowns):
                    self.unsized_loops.add(run.loop)

    def _expect(self, operation: Operation, running: Bits) -> None:
        """Count the bytes that a barrier is told to wait for, which bulk copies then bring."""
        size = self._registers.read(operation.sources[-1])
        if not size.unknowns & DATA:
            self.bulk_bytes += float((size.bits * running * self._whole_weight).sum())

    def _call(self, index: int, running: Bits) -> None:
        callee = self._program.graph.callee(index)
        if callee and (callee in self._calls or self._is_spent):
            self.is_cut_short = True
        elif callee:
            self._pending[callee] = running
            self._calls.append(callee)
            self._body(callee.routine)
            self._calls.pop()

    def _send(self, target: Block, lanes: Bits) -> None:
        if (earlier := self._pending.get(target)) is not None:
            lanes = lanes | earlier
            if (lanes == self._registers.alive).all():
                lanes = self._registers.alive
        self._pending[target] = lanes

    def _go_on(self, block: Block, active: Bits) -> None:
        last, targets, registers = (
            self._code.operations[block.end - 1],
            block.successors,
            self._registers,
        )
        taken: Bits | None
        rest: Bits | None
        if last.flow in (Flow.NEXT, Flow.CALL):
            taken, rest = None, active
        elif last.traits & _ON_WARP_STATE:  # warps are taken to stay together
            taken, rest = (None, active) if Trait.IF_DIVERGED in last.traits else (active, None)
        else:
            taken, rest = self._split(block, last, active)
        if last.flow is Flow.EXIT and taken is not None:
            is_whole = active is registers.alive
            registers.alive = rest if is_whole and rest is not None else registers.alive & ~taken
        if last.flow is Flow.BRANCH and taken is not None and targets:
            if len(last.targets) > 1:  # a switch, whose table is not read
                self.guesses.branches.add(block.end - 1)
            self._send(targets[0], taken)
        if rest is not None and targets:
            self._send(targets[-1], rest)

    def _split(
        self, block: Block, last: Operation, active: Bits
    ) -> tuple[Bits | None, Bits | None]:
        """Give the lanes that take a branch or an exit, and those that do not."""
        predicates = [last.guard, *(s for s in last.sources if s.kind is Kind.PREDICATE)]
        tests = [self._registers.test(p, active) for p in predicates if p]
        holds = active
        for test in tests:
            if test:
                holds = holds & test.bits
                self.in_other_tests |= test.unknowns
        if None in tests and holds.any():
            holds = holds & self._guess(block, last).bits
        if not holds.any():
            return None, active
        rest = active & ~holds
        return (holds, rest) if rest.any() else (active, None)

    def _guess(self, block: Block, last: Operation) -> Word:
        run = next((run for run in reversed(self._runs) if run.loop is block.loop), None)
        inside = [target in run.loop.blocks for target in block.successors] if run else []
        if last.flow is Flow.EXIT and run:
            inside = [False, *inside]
        if run and len(set(inside)) == 2:
            run.is_guessed = True
            if not run.is_ending:
                self.guesses.branches.add(block.end - 1)
                self.guesses.optional |= run.loop.blocks
            return Word(np.full((1, 1, 1, 1), inside[0] != run.is_ending))
        if (way := self.guesses.way(block)) is not Way.BOTH:
            return Word(np.full((1, 1, 1, 1), way is Way.TAKEN))
        conditions = self._program.values.branch_conditions(block)
        if any(self._program.lanes.varies(value) for value, _ in conditions):
            return Word(np.arange(self._program.isa.lanes).reshape(1, 1, 1, -1) % 2 == 0)
        return Word(np.indices(self._weight.shape).sum(0) % 2 == 0)


def _least(arrays: list[Bits]) -> Bits:
    least = arrays[0]
    for array in arrays[1:]:
        least = np.minimum(least, array)
    return least
