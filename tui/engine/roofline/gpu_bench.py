"""The GPU's side of a measurement: memory, launches, their checks, and NVML's view of them."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from tui.engine.devices.driver import Context, Function, call
from tui.engine.devices.nvml import Monitor
from tui.engine.model.architecture import Gpu
from tui.engine.model.roofline import CONTENDED, DRAM, TO_DEVICE, Case
from tui.engine.roofline import checks, gpu_plan
from tui.engine.roofline.timer import Bench, Sample, Work, WrongOutputError

_TALLIES = 4096  # as in tally.cuh
_MOST_TRIALS = 1 << 24
_LEAD_IN_STEPS = 1 << 16  # each waits four cycles or more for the last
_SPARE_BYTES = 1 << 18  # a working set is rounded to whole tiles


class _Trial(NamedTuple):
    """How to run a prepared case."""

    work: Work
    enqueue: Callable[[int], None]
    is_tally_right: Callable[[int, int], bool] = lambda tally, trials: tally == 0
    verify: Callable[[], None] = lambda: None


class GpuBench(Bench):
    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._monitor = gpu, Monitor(gpu.uuid)
        self._was_busy = self._monitor.use.is_busy
        self.context = Context(gpu.index)
        self._kernels: dict[str, Function] = {}
        self._tallies = self.context.allocate(8 * _TALLIES)
        self._pattern = self.context.allocate(8 * checks.PERIOD)
        self._pinned_bytes, self._pinned_at = 0, (0, np.uint64(0))

    def load(self, cubin: bytes) -> list[str]:
        kernels = self.context.load(cubin)
        self._kernels.update(kernels)
        return list(kernels)

    def free_bytes(self) -> int:
        return self.context.free_bytes

    def is_watched(self) -> bool:
        return self._monitor.clock_mhz is not None

    def reserve(self, size: int) -> None:
        self.arena = self.context.allocate(size + _SPARE_BYTES)

    def _pinned(self, size: int) -> tuple[int, np.uint64]:
        if size > self._pinned_bytes:
            if self._pinned_bytes:
                call("cuMemFreeHost", self._pinned_at[0])
            self._pinned_bytes = size + _SPARE_BYTES
            self._pinned_at = self.context.allocate_pinned(self._pinned_bytes)
        return self._pinned_at

    @cached_property
    def _whole_gpu(self) -> int:
        return self._blocks(self._kernels["fill"], gpu_plan.DEFAULT_THREADS)

    def _blocks(self, kernel: Function, threads: int) -> int:
        """Count the blocks that are resident at once."""
        return self._gpu.multiprocessors * max(self.context.resident_blocks(kernel, threads), 1)

    def _prepared(self, kernel: Function, case: Case, *arguments: np.generic) -> Callable[[], None]:
        return self.context.prepared(kernel, [case.blocks or 1], [case.threads], arguments)

    def _lead_in(self) -> None:
        """Keep the GPU busy, and its caches as they are, while a sample is being queued."""
        arguments = np.int32(_LEAD_IN_STEPS), np.float32(1), self._tallies
        self.context.launch(self._kernels["lead_in"], [1], [1], arguments)

    def _take_tally(self) -> int:
        counts = np.empty(_TALLIES, np.uint64)
        self.context.download(self._tallies, counts)
        self.context.clear(self._tallies, counts.nbytes)
        return sum(counts.tolist())

    def _over(self, kernel: str, address: np.uint64, size: int, tile: checks.Array) -> None:
        self.context.upload(self._pattern, tile)
        words, period = np.uint64(size // 4), np.uint32(tile.nbytes // 4)
        arguments: list[np.generic] = [address, words, self._pattern, period]
        if kernel == "count_equal":
            arguments.append(self._tallies)
        shape = [self._whole_gpu], [gpu_plan.DEFAULT_THREADS]
        self.context.launch(self._kernels[kernel], *shape, arguments)

    def _expect(self, address: np.uint64, size: int, tile: checks.Array) -> None:
        self._over("count_equal", address, size, tile)
        if self._take_tally() != size // 4:
            raise WrongOutputError("the values that it wrote are wrong")

    def prepare(self, case: Case) -> Work:
        self._take_tally()
        ways = {gpu_plan.WINDOW: self._window, gpu_plan.TRANSFER: self._transfer}
        way = self._peak if case.pattern == "peak" else ways.get(case.method, self._stream)
        self._trial = way(case)
        return self._trial.work

    def _peak(self, case: Case) -> _Trial:
        kernel, peak = self._kernels[case.method], gpu_plan.peak_of(case.method)
        case = replace(case, blocks=case.blocks or self._blocks(kernel, case.threads))
        count = (case.blocks or 0) * case.threads // peak.threads * peak.multiply_adds
        return _Trial(
            Work(case, 0, 2 * count, _MOST_TRIALS),
            lambda trials: self._prepared(
                kernel, case, np.int32(trials), np.float32(1), self._tallies
            )(),
            lambda tally, trials: tally == count * trials,
        )

    def _window(self, case: Case) -> _Trial:
        kernel = self._kernels[f"window_in_{(case.level or '').lower()}"]
        case = replace(case, blocks=case.blocks or self._blocks(kernel, case.threads))
        warps = (case.blocks or 0) * case.threads // 32
        self._over("fill", self.arena, case.working_set, checks.tile(None))
        return _Trial(
            Work(case, warps * case.working_set, 0, _MOST_TRIALS),
            lambda trials: self._prepared(
                kernel, case, self.arena, np.int32(trials), self._tallies
            )(),
            lambda tally, trials: (
                tally % 2**32 == checks.checksum(case, case.working_set // 4, trials * warps)
            ),
        )

    def _transfer(self, case: Case) -> _Trial:
        size, tile = case.working_set // 4 * 4, checks.tile(None)
        host, mapped = self._pinned(size)
        source, target = (mapped, self.arena) if case.level == TO_DEVICE else (self.arena, mapped)
        self._over("fill", source, size, tile)
        self._over("fill", target, size, ~tile)

        def enqueue(trials: int) -> None:
            for _ in range(trials):
                if case.level == TO_DEVICE:
                    call("cuMemcpyHtoDAsync", int(self.arena), host, size, 0)
                else:
                    call("cuMemcpyDtoHAsync", host, int(self.arena), size, 0)

        work = Work(case, size, 0, 256)
        return _Trial(work, enqueue, verify=lambda: self._expect(target, size, tile))

    def _stream(self, case: Case) -> _Trial:
        buffers, tile = 1 + (case.pattern == "copy"), checks.tile(case.precision)
        tile_bytes = case.threads * gpu_plan.TILE_BYTES_PER_THREAD
        tiles = max(case.working_set // buffers // tile_bytes, 1)
        size, kernel = tiles * tile_bytes, self._kernels[_stream_kernel(case)]
        resident = self._blocks(kernel, case.threads)
        blocks = tiles if case.method == gpu_plan.BLOCK_PER_TILE else case.blocks or resident
        case = replace(case, working_set=size * buffers, blocks=min(blocks, tiles))
        is_on_host = case.method == gpu_plan.ON_HOST
        first = self._pinned(case.working_set)[1] if is_on_host else self.arena
        places = [first, first + np.uint64(size * (buffers - 1))]
        if buffers == 2:
            self.context.clear(places[1], size, 0xFF)
        self._over("fill", first, size, tile)
        # Within one launch, a block that ran its trials while others waited, or lagged behind
        # them, would find its own tiles in the cache.
        is_launch_a_trial = blocks > resident or case.level == DRAM or is_on_host
        operations = [np.int32(case.operations), tile.dtype.type(1)] if case.operations else []
        done = 0

        @cache  # so that the host keeps ahead of short launches
        def launch_of(count: int, source: int) -> Callable[[], None]:
            counts = np.uint32(tiles), np.int32(count), *operations
            if case.pattern == "read":
                return self._prepared(kernel, case, first, *counts, self._tallies)
            return self._prepared(kernel, case, places[source], places[1 - source], *counts)

        def enqueue(trials: int) -> None:
            nonlocal done
            for count in [1] * trials if is_launch_a_trial else [trials]:
                launch_of(count, done % 2)()
                done += count

        elements = size // tile.itemsize
        # A read's sums grow through a launch, and an update's values through every sample.
        growth = checks.LARGEST * -(-tiles // blocks) if case.pattern == "read" else 32
        most = 512 if is_launch_a_trial else checks.EXACT // (checks.gain(case) * growth)
        work = Work(case, size * (1 + (case.pattern != "read")), elements * case.operations, most)
        if case.pattern == "read":
            return _Trial(
                work,
                enqueue,
                lambda tally, trials: tally % 2**32 == checks.checksum(case, elements, trials),
            )
        return _Trial(
            work,
            enqueue,
            verify=lambda: self._expect(places[done % 2], size, checks.after(case, done)),
        )

    def run(self, trials: int, start_at: float = 0) -> Sample:
        flags, clocks = [CONTENDED] if self._was_busy else [], []

        def look() -> None:
            if not start_at:  # the mixer goes by the host's clock, which this would hold up
                clocks.append(self._monitor.clock_mhz)
                flags.extend(f"throttled by {limit}" for limit in self._monitor.limits)

        self.context.synchronise()
        time.sleep(max(start_at - time.clock_gettime(time.CLOCK_MONOTONIC), 0))
        if not start_at:
            self._lead_in()
        began = time.clock_gettime(time.CLOCK_MONOTONIC)
        seconds = self.context.timed(lambda: self._trial.enqueue(trials), look)
        ended = time.clock_gettime(time.CLOCK_MONOTONIC)
        if not self._trial.is_tally_right(self._take_tally(), trials):
            raise WrongOutputError("its checksum is wrong")
        if not self._was_busy and (self._monitor.processes or 0) > 1:
            flags.append(CONTENDED)
        return Sample(max(seconds, 1e-9), began, ended, tuple(flags), next(iter(clocks), None))

    def verify(self) -> None:
        self._trial.verify()


def _stream_kernel(case: Case) -> str:
    if case.operations:
        return f"{'read' if case.pattern == 'read' else 'write'}_{case.precision}"
    return "read_through_l1" if case.method == gpu_plan.THROUGH_L1 else "read_past_l1"
