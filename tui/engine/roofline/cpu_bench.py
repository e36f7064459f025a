"""The CPU's side of a measurement: a team, its memory, and either inner loop."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tui.engine.devices.cpu.team import Team
from tui.engine.model.roofline import CONTENDED, Case
from tui.engine.roofline import checks
from tui.engine.roofline.checks import Array
from tui.engine.roofline.cpu_plan import METHODS
from tui.engine.roofline.timer import Bench, Sample, Work, WrongOutputError
from tui.kernels import numpy_loops, vector_loops

_HUGE_PAGE = 2 << 20  # slices start on one, so that no page has two owners
_PAGE = 4096
_TILES_AT_ONCE = 32
_LEAST_CPU_SHARE = 0.9


class _Stint(NamedTuple):
    began: float
    ended: float
    cpu_s: float
    checksum: int


class CpuBench(Bench):
    def __init__(self, cpus: Sequence[int], loop: str) -> None:
        self._cpus, self._is_numpy = cpus, loop == "numpy"
        self._team = Team(cpus[:1])
        self._arena = np.empty((1, 0), np.uint8)
        self._arrived, self._everyone = np.zeros(1, np.int64), 0
        self._together = vector_loops.together()

    def unit_name(self) -> str:
        return vector_loops.host_unit().name

    def prepare(self, case: Case) -> Work:
        buffers, step = 1 + (case.pattern == "copy"), vector_loops.host_unit().step_bytes
        size = max(round(case.working_set / case.threads / buffers / step), 1) * step
        self._case = replace(case, working_set=size * buffers * case.threads)
        dtype = checks.tile(case.precision).dtype
        # Half a page apart, or the CPU takes a load for one from a recent store's address.
        second = -(-size // _PAGE) * _PAGE + _PAGE // 2 if buffers == 2 else 0
        self._slices = [
            (row[:size].view(dtype), row[second : second + size].view(dtype))
            for row in self._rows(case.threads, second + size)
        ]
        loop = vector_loops.Loop(
            case.pattern, dtype.itemsize, case.operations, *METHODS[case.method]
        )
        self._address = None if self._is_numpy else vector_loops.address_of(loop)
        self._reset()
        total = size * case.threads
        return Work(
            self._case,
            total * (1 if case.pattern == "read" else 2),
            total // dtype.itemsize * case.operations,
            checks.EXACT // checks.gain(case),
        )

    def _rows(self, threads: int, size: int) -> Array:
        """Allocate anew for another team: a page stays near the thread that touched it first."""
        if threads != self._team.size:
            self._team.disband()
            self._team = Team(self._cpus[:threads])
        if threads != len(self._arena) or size > self._arena.shape[1]:
            stride = (size // _HUGE_PAGE + 2) * _HUGE_PAGE
            self._slices = []
            del self._arena
            memory = np.empty(threads * stride + _HUGE_PAGE, np.uint8)
            start = -memory.ctypes.data % _HUGE_PAGE
            self._arena = memory[start : start + threads * stride].reshape(threads, stride)
        return self._arena

    def _reset(self) -> None:
        block = np.tile(checks.tile(self._case.precision), _TILES_AT_ONCE)

        def fill(member: int) -> None:
            first, second = self._slices[member]
            if self._case.pattern == "copy":
                second.fill(np.nan)
            whole = len(first) - len(first) % len(block)
            first[:whole].reshape(-1, len(block))[:] = block
            first[whole:] = block[: len(first) - whole]

        self._team.each(fill)
        self._trials = 0

    def run(self, trials: int, start_at: float = 0) -> Sample:
        case = self._case
        if case.pattern != "read" and (self._trials + trials) * checks.gain(case) > checks.EXACT:
            self.verify()
            self._reset()
        self._everyone += self._team.size
        stints = self._team.each(lambda member: self._stint(member, trials, start_at))
        self._trials += trials
        if case.pattern == "copy" and trials % 2:
            self._slices = [(second, first) for first, second in self._slices]
        if case.pattern == "read":
            expected = checks.checksum(case, len(self._slices[0][0]), trials)
            if any(each.checksum != expected for each in stints):
                raise WrongOutputError("its checksum is wrong")
        began, ended = min(each.began for each in stints), max(each.ended for each in stints)
        # Under NumPy, threads also wait for the GIL, which is part of what it attains.
        was_displaced = not self._is_numpy and any(
            each.cpu_s < _LEAST_CPU_SHARE * (each.ended - each.began) for each in stints
        )
        return Sample(max(ended - began, 1e-9), began, ended, (CONTENDED,) if was_displaced else ())

    def _stint(self, member: int, trials: int, start_at: float) -> _Stint:
        first, second = self._slices[member]
        times = np.zeros((2, 2), np.int64)  # two of the C library's timespec
        gate = self._arrived.ctypes.data, self._everyone, times.ctypes.data
        buffers = first.ctypes.data, second.ctypes.data, first.nbytes
        if start_at:
            time.sleep(max(start_at - time.clock_gettime(time.CLOCK_MONOTONIC), 0))
        before = time.thread_time()
        checksum = self._together(*gate, self._address, *buffers, trials, 1.0)
        if self._is_numpy:
            case = self._case
            checksum = numpy_loops.run(case.pattern, first, second, case.operations, trials)
            times[1] = divmod(time.clock_gettime_ns(time.CLOCK_MONOTONIC), 10**9)
        began, ended = (seconds + nanoseconds / 1e9 for seconds, nanoseconds in times.tolist())
        return _Stint(began, ended, time.thread_time() - before, checksum)

    def verify(self) -> None:
        if self._case.pattern == "read":
            return
        block = np.tile(checks.after(self._case, self._trials), _TILES_AT_ONCE * 8)

        def is_right(member: int) -> bool:
            values = self._slices[member][0]
            parts = (values[at : at + len(block)] for at in range(0, len(values), len(block)))
            return all((part == block[: len(part)]).all() for part in parts)

        if not all(self._team.each(is_right)):
            raise WrongOutputError("the values that it wrote are wrong")
