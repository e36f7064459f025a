"""How long a warp that has its SM to itself waits at each instruction.

The instructions that run are issued in order. Each waits for its operands, its scoreboards and its
pipe. A loop's body is walked twice: for its first iteration, and for all the others.
"""

from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np

from tui.engine.dataflow.flow import Block, Loop
from tui.engine.gpu.machine import Machine
from tui.engine.model.operation import Flow, is_predicate
from tui.engine.model.pipes import Order, Pipe
from tui.engine.timing.code import SCOREBOARDS, Step, TimedCode
from tui.engine.timing.demand import pipe_clocks, wavefronts
from tui.engine.timing.latencies import latencies, memory_latency
from tui.engine.timing.work import Counts, Work

_MOST_STEPS = 4  # for each instruction, past which loops are walked once
# Clocks. The first two are ptxas's stall counts, for listings that have none.
_PREDICATE_CROSSING, _CONTROL = 9, 5
_TAKEN, _NOT_TAKEN, _BARRIER, _MATRIX_DRAIN, _LSU_ISSUE = 14, 7, 25, 60, 4
_NEVER_WRITTEN = (-float(_PREDICATE_CROSSING), 0)


class OneWarp:
    def __init__(self, code: TimedCode, work: Work, machine: Machine) -> None:
        self._code = code
        self._reached: list[float] = work.reached.tolist()
        self._executed: list[float] = work.executed.tolist()
        held = pipe_clocks(code, machine)
        self._latencies = latencies(code, work, machine, held).tolist()
        passes = wavefronts(code, work) / np.maximum(work.executed, 1e-9) * machine.pipes.wavefront
        self._held = np.where(code.on(Pipe.MEMORY), np.maximum(passes, _LSU_ISSUE), held).tolist()
        self._pipes = [
            (Pipe.SUM if load.pipe is Pipe.LOGIC else load.pipe).value for load in code.loads
        ]
        self._from_l2 = memory_latency(code, work, machine)[1]
        self._clock = self._copied = 0.0
        self._ready: dict[int, tuple[float, int]] = {}  # by register: when, and from where
        self._free = [0.0] * (len(Pipe) + 1)
        self._groups: dict[Order, deque[float]] = defaultdict(lambda: deque(maxlen=16))
        self._steps_left = _MOST_STEPS * len(self._executed)
        self._delay = 0.0  # that the last instruction puts before the next
        self._waits = [0.0] * len(self._executed)
        self.consumers: dict[int, int] = {}  # the first instruction to wait for each
        for routine in code.program.graph.entries:
            steps = code.bodies[routine]
            self._walk(steps, 1, self._count(steps[0]))

    @property
    def waits(self) -> Counts:
        """The clocks before each instruction issues, each time that it does."""
        return np.array(self._waits)

    def _count(self, step: Step) -> float:
        return self._reached[(step.header if isinstance(step, Loop) else step).start]

    def _walk(self, steps: Sequence[Step], share: float, passes: float) -> None:
        """`share` of their executions are like this one. `passes` counts those of their head."""
        for step in steps:
            if not (count := self._count(step)):
                continue
            if isinstance(step, Block):
                self._block(step, share, count / max(passes, count))
                continue
            outside = (block for block in step.header.predecessors if block not in step.blocks)
            entries = min(sum(map(self._count, outside)), passes, count)
            first = entries / count if self._steps_left > 0 and entries < 0.8 * count else 1
            self._walk(self._code.bodies[step], share * first, count)
            if first < 1:
                self._walk(self._code.bodies[step], share * (1 - first), count)

    def _block(self, block: Block, share: float, chance: float) -> None:
        start = self._clock
        self._steps_left -= block.end - block.start
        for index in block.indices:
            if self._executed[index]:
                self._issue(index, share)
            else:
                self._pass_through(index)
        last = self._code.operations[block.end - 1]
        if last.flow is Flow.BRANCH and self._executed[block.end - 1]:
            following = sum(self._reached[block.end : block.end + 1])
            falls = min(following / self._count(block), 1) if last.conditional else 0
            self._delay = max(self._delay, _TAKEN - falls * (_TAKEN - _NOT_TAKEN))
        if chance < 0.5:  # what seldom runs hides little of what other blocks wait for
            end, self._clock = self._clock, start + chance * (self._clock - start)
            for register, (ready, source) in self._ready.items():
                if block.start <= source < block.end:
                    self._ready[register] = self._clock + chance * (ready - end), source
            self._free = [min(free, self._clock) for free in self._free]

    def _pass_through(self, index: int) -> None:
        """What a cure has removed takes no time, and its results are ready with its operands."""
        awaited = (self._ready.get(each, _NEVER_WRITTEN) for each in self._code.awaited[index])
        ready = max(awaited, default=_NEVER_WRITTEN)
        self._ready |= dict.fromkeys(self._code.operations[index].writes, ready)

    def _issue(self, index: int, share: float) -> None:
        code, pipe, ready_at = self._code, self._pipes[index], self._ready
        operation, load, schedule = code.operations[index], code.loads[index], code.schedules[index]
        at, cause = self._clock + max(self._delay, 1), index
        is_in_step = load.order is not Order.STARTS_MATRIX
        if is_in_step and self._free[pipe] > at:
            at = self._free[pipe]
        for register in code.awaited[index]:
            ready, source = ready_at.get(register, _NEVER_WRITTEN)
            if schedule is None and ready + _PREDICATE_CROSSING > at:
                ready += self._crossing(source, index, register)
            if ready > at:
                at, cause = ready, source
        if cause != index:
            self.consumers.setdefault(cause, index)
        self._delay = schedule.stall if schedule else _CONTROL if load.pipe is Pipe.BRANCH else 1
        done = at + self._latencies[index]
        if load.order is not Order.NONE:
            at, done = self._ordered(index, at, done)
        elif operation.accesses and operation.accesses[0].form == "copy":
            self._copied = max(self._copied, at + self._from_l2)
        elif operation.flow is Flow.CALL or operation.flow is Flow.RETURN:
            self._delay = _TAKEN
        if is_in_step:
            self._free[pipe] = at + self._held[index]
        for register in operation.writes:
            ready_at[register] = done, index
        if schedule and schedule.write_scoreboard is not None and operation.writes:
            board = SCOREBOARDS + schedule.write_scoreboard
            ready_at[board] = max(ready_at.get(board, _NEVER_WRITTEN), (done, index))
        self._waits[index] += (at - self._clock) * share
        self._clock = at

    def _crossing(self, source: int, index: int, register: int) -> float:
        """Give what a result takes longer to reach another pipe, as ptxas schedules it."""
        guard = self._code.operations[index].guard
        is_guard = guard is not None and guard.register == register
        if is_predicate(register) and (is_guard or self._code.loads[index].pipe is Pipe.BRANCH):
            return _PREDICATE_CROSSING
        return float(self._pipes[source] != self._pipes[index])

    def _ordered(self, index: int, at: float, done: float) -> tuple[float, float]:
        """Give when an instruction that starts or awaits other work issues, and when it is done."""
        load, tensor = self._code.loads[index], Pipe.TENSOR.value
        match load.order:
            case Order.BARRIER:
                self._delay = _BARRIER
            case Order.FENCE:
                self._delay = 2 * self._from_l2
            case Order.COMMITS_COPIES:
                self._groups[Order.AWAITS_COPIES].append(self._copied)
            case Order.STARTS_MATRIX:
                self._free[tensor] = max(self._free[tensor], at) + self._held[index]
                if load.ends_group:
                    self._groups[Order.AWAITS_MATRICES].append(self._free[tensor] + _MATRIX_DRAIN)
                return at, at
            case Order.AWAITS_COPIES | Order.AWAITS_MATRICES:
                groups = self._groups[load.order]
                while len(groups) > load.pending:
                    at = max(at, groups.popleft())
        return at, done
