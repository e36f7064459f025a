"""Which cases a GPU is timed on, and in what order."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from math import prod
from typing import NamedTuple

from tui.engine.base.units import spelled_bytes
from tui.engine.model.architecture import Gpu
from tui.engine.model.roofline import DRAM, TO_DEVICE, TO_HOST, Case
from tui.engine.roofline.plan import Plan, Step, level_of, sizes_between, stream_case
from tui.engine.roofline.settings import Settings

# These follow memory.cu, peak.cu and tensor.cu. A tally that disagrees fails its kernel.
TILE_BYTES_PER_THREAD = 64
WINDOW_BYTES = 8192
_PEAK_MULTIPLY_ADDS = 8 * 64 * 24
_TENSOR = {"mma": (32, 56 * 4), "wgmma": (128, 56), "tcgen05": (128, 256)}  # threads, instructions

THROUGH_L1, BLOCK_PER_TILE, WINDOW = "through L1", "a block for each tile", "window"
TRANSFER, ON_HOST = "the driver's copy", "in the host's memory"
DEFAULT_THREADS = 256
_DEFAULT_OPERATIONS = 1024
_QUICK_S, _FULL_S = 8.0, 50.0
_MOST_TRANSFERRED = 256 << 20


class Peak(NamedTuple):
    precision: str
    threads: int  # that work together
    multiply_adds: int  # by those, in a trial


def peak_of(kernel: str) -> Peak:
    """Read a kernel's work from its name, as in peak_fp32 or wgmma_bf16_64x256x16."""
    instruction, precision, *shape = kernel.split("_")
    if instruction == "peak":
        return Peak(precision, 1, _PEAK_MULTIPLY_ADDS * (2 if precision == "fp16" else 1))
    threads, count = _TENSOR[instruction]
    name = f"tensor-{re.sub('acc', '-acc', precision)}"
    return Peak(name, threads, count * prod(map(int, shape[0].split("x"))))


def largest_for(settings: Settings, gpu: Gpu, free: int) -> int:
    """Choose a working set far past L2, so large that launch overhead is lost in one pass."""
    return settings.largest(min(128 * gpu.l2_bytes, 4 << 30), free, gpu.name)


def caches_of(gpu: Gpu) -> dict[str, int]:
    # From Volta on, L1 and shared memory are one store, of which L1 keeps 28 or 32 KiB.
    store = (gpu.shared_bytes + (32 << 10)) // (32 << 10) * (32 << 10)
    near = {"L1": store * gpu.multiprocessors} if gpu.major >= 7 else {}
    return {**near, "L2": gpu.l2_bytes}


class _GpuPlan:
    def __init__(self, settings: Settings, gpu: Gpu, largest: int) -> None:
        self.settings, self.gpu, self.largest = settings, gpu, largest
        self.threads = settings.block_threads or DEFAULT_THREADS
        self.wave = gpu.multiprocessors * self.threads * TILE_BYTES_PER_THREAD  # a tile on each SM
        self.floors = {"L2": 0}  # these loads pass L1 by
        if largest >= 4 * gpu.l2_bytes:
            self.floors[DRAM] = largest

    def step(self, case: Case, is_optional: bool = False) -> Step:
        case = replace(case, blocks=self.settings.blocks)
        return Step(case, 0.001, 5, True) if is_optional else Step(case, 0.005, 9)

    def stream(self, pattern: str, size: int) -> Case:
        level = level_of(size, self.floors)
        return stream_case(pattern, size, self.threads, self.settings.precisions[0], level)

    def peaks(self, kernels: Iterable[str]) -> Iterator[Step]:
        for kernel in kernels:
            peak = peak_of(kernel)
            threads = max(peak.threads, 128) if peak.threads > 1 else self.threads
            yield self.step(Case("peak", 0, threads, peak.precision, method=kernel))

    def memory_roofs(self) -> Iterator[Step]:
        for level in ("shared", "L1"):
            yield self.step(Case("read", WINDOW_BYTES, self.threads, level=level, method=WINDOW))
        for pattern in ("read",) if self.settings.is_quick else self.settings.patterns:
            # A split L2 may hold a line in both halves, so that only half of its size counts.
            wave = self.wave * (1 + (pattern == "copy"))
            sizes = (self.gpu.l2_bytes * eighths // 8 for eighths in (2, 3, 4, 6))
            for size in dict.fromkeys(each // wave * wave or each for each in sizes):
                if size < self.largest:
                    yield self.step(self.stream(pattern, size))
            if DRAM in self.floors:
                case = self.stream(pattern, self.largest)
                yield self.step(case)
                if not self.settings.blocks:
                    yield self.step(replace(case, method=BLOCK_PER_TILE))
        size = min(self.largest, _MOST_TRANSFERRED)
        for level in (TO_DEVICE, TO_HOST):
            yield Step(Case("copy", size, 0, level=level, method=TRANSFER), 0.005, 5)

    def curves(self) -> Iterator[Step]:
        settings = self.settings
        sizes = [*sizes_between(self.wave // 4, self.largest, 2**0.5)]
        for pattern, size in product(settings.patterns, sizes):
            yield self.step(self.stream(pattern, size), is_optional=True)
        for size in sizes if "read" in settings.patterns else ():
            yield self.step(Case("read", size, self.threads, method=THROUGH_L1), is_optional=True)
        counts = settings.operation_counts(_DEFAULT_OPERATIONS)
        for pattern, precision, count in product(settings.patterns, settings.precisions, counts):
            for size in sizes_between(self.wave, min(self.largest, 16 * self.gpu.l2_bytes), 4):
                case = Case(pattern, size, self.threads, precision, count)
                yield self.step(case, is_optional=True)


def gpu_plan(settings: Settings, gpu: Gpu, largest: int, peaks: Iterable[str]) -> Plan:
    plan = _GpuPlan(settings, gpu, largest)
    kernels = sorted(peaks, key=lambda name: (not name.startswith("peak"), name))
    # A long one first, which brings an idle GPU's clock up. The same case follows again.
    warm_up = next(plan.peaks(["peak_fp32"]))._replace(sample_s=0.03, samples=5)
    steps = [warm_up, *plan.peaks(each for each in kernels if each.startswith("peak"))]
    steps += plan.memory_roofs()
    steps += [] if settings.is_quick else plan.curves()
    # Last, since they heat the card most, and are the likeliest to fail on a new one.
    steps += plan.peaks(each for each in kernels if not each.startswith("peak"))
    notes = []
    if DRAM not in plan.floors:
        notes.append(f"There is no DRAM roof: {spelled_bytes(largest)} is less than four times L2.")
    if settings.blocks or settings.block_threads:
        notes.append("The launch was set by hand, so these may be below the GPU's own roofs.")
    return Plan(steps, _QUICK_S if settings.is_quick else _FULL_S, caches_of(gpu), tuple(notes))
