"""Two processors at work at once, with a share of the work offloaded to the second."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from statistics import median
from typing import Any, NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import progress
from tui.engine.base.worker import Worker
from tui.engine.model.architecture import Gpu
from tui.engine.model.roofline import (
    DRAM,
    ELEMENT_BYTES,
    TO_DEVICE,
    Case,
    Mix,
    Processor,
    Roofline,
    Split,
    Update,
    spread_of,
)
from tui.engine.roofline import timer
from tui.engine.roofline.cpu_plan import largest_for, team_of, this_host
from tui.engine.roofline.gables import model_of
from tui.engine.roofline.gpu_plan import DEFAULT_THREADS, ON_HOST, TILE_BYTES_PER_THREAD
from tui.engine.roofline.measurements import cpu_worker, gpu_worker
from tui.engine.roofline.settings import MIXER_OPERATIONS, Settings
from tui.engine.roofline.sweep import begun, ceilings_of

_PEAK_OPERATIONS = 256
_SAMPLES, _SAMPLE_S = 5, 0.02
_NOTICE_S = 0.005  # for both workers to be waiting when the moment comes


class _Side(NamedTuple):
    name: str
    address: str
    bench: Worker[Any]
    case: Case  # an update of all the memory, with one operation
    nearby: int  # a working set that keeps it busy without waiting for memory
    shares_memory: bool = True


def measure_mix(gpu: Gpu | None, settings: Settings) -> Iterator[Update]:
    """Measure the mix. With no GPU, the second processor is half of the CPU's threads."""
    with ExitStack() as stack:
        device, sides = _start(stack, gpu, settings)
        loop = "numpy" if settings.loop == "numpy" else None
        result = replace(
            begun(device, "mixer", "+".join(each.address for each in sides)), loop=loop
        )
        try:
            yield from _mix(sides, settings, result)
        except timer.WrongOutputError as error:
            raise InputError(f"A kernel of the mixer failed its check: {error}.") from error


def _start(stack: ExitStack, gpu: Gpu | None, settings: Settings) -> tuple[str, list[_Side]]:
    host, precision = this_host(), settings.precisions[0]
    cpus = team_of(settings, host)
    caches = host.caches(cpus)
    memory = largest_for(
        settings, host, caches, 2 if gpu is None or settings.streams_from_host else 1
    )

    def level(last_cache: int) -> str:
        return DRAM if memory >= 4 * last_cache else "cache"

    def team(name: str, address: str, members: Sequence[int]) -> _Side:
        progress("Starting the CPU's threads")
        bench = stack.enter_context(cpu_worker(members, settings.loop))
        nearby = len(members) << (17 if settings.loop == "numpy" else 14)
        return _Side(
            name,
            address,
            bench,
            Case(
                "update", memory, len(members), precision, 1, level(max(caches.values(), default=0))
            ),
            nearby,
        )

    if gpu is None:
        if len(cpus) < 2:
            raise InputError("With no GPU, the mixer runs two CPU teams, and so needs two threads.")
        half = (len(cpus) + 1) // 2
        sides = [team("team A", "cpu A", cpus[:half]), team("team B", "cpu B", cpus[half:])]
        return f"{host.name}, two teams", sides
    loaded = stack.enter_context(gpu_worker(gpu, settings, with_tensor=False))
    memory, threads = min(memory, loaded.largest), settings.block_threads or DEFAULT_THREADS
    case = Case(
        "update", memory, threads, precision, 1, level(gpu.l2_bytes), blocks=settings.blocks
    )
    if settings.streams_from_host:
        case = replace(case, level=TO_DEVICE, method=ON_HOST)
    nearby = min(gpu.multiprocessors * 2048 * TILE_BYTES_PER_THREAD, memory)
    is_shared = gpu.is_integrated or settings.streams_from_host
    members = cpus if settings.threads else cpus[:-1] or cpus  # the driver spins on one as it waits
    sides = [
        team("CPU", "cpu", members),
        _Side("GPU", gpu.address, loaded.bench, case, nearby, is_shared),
    ]
    return f"{host.name} + {gpu.name}", sides


def _mix(sides: Sequence[_Side], settings: Settings, result: Roofline) -> Iterator[Update]:
    operations, processors = settings.operations or MIXER_OPERATIONS, []
    bytes_per_element = 2 * ELEMENT_BYTES[settings.precisions[0]]
    for side in sides:
        yield Update(result, f"{side.name} alone")
        busy = replace(
            side.case, working_set=side.nearby, operations=_PEAK_OPERATIONS, level=None, method=""
        )
        peak, link = (
            side.bench.call(timer.measure, case, _SAMPLE_S, 7) for case in (busy, side.case)
        )
        own = [replace(each, device=side.address) for each in ceilings_of([peak, link], False)]
        result = replace(result, ceilings=(*result.ceilings, *own))
        intensity = operations / bytes_per_element
        processors.append(
            Processor(side.name, peak.gflops, link.gbytes, intensity, side.shares_memory)
        )
    first, second = processors
    bandwidth = first.link
    if second.shares_memory:
        yield Update(result, "the memory that they share")
        both = _together(
            sides, second.link / (first.link + second.link), 1, first.link / bytes_per_element
        )
        bandwidth = max(both.gflops * bytes_per_element, first.link, second.link)
    mix, offloads = Mix((first, second), bandwidth), list(settings.offloads)
    if len(offloads) > 1:  # beside a large GPU, the best is far from any eighth
        offloads = sorted({*offloads, round(model_of(mix, 0).best().shares[1], 3)})
    began = time.monotonic()
    for number, offload in enumerate(offloads):
        left_s = (time.monotonic() - began) / number * (len(offloads) - number) if number else 0
        left = f"{max(left_s, 1):.0f} s left: " if number else ""
        yield Update(replace(result, mix=mix), f"{left}both, at f = {offload:g}")
        split = _together(sides, offload, operations, model_of(mix, offload).gflops)
        mix = replace(mix, splits=(*mix.splits, split))
    yield Update(replace(result, mix=mix, is_complete=True), "")


def _together(sides: Sequence[_Side], offload: float, operations: int, expected: float) -> Split:
    """Time from the first start to the last end. `expected` GFLOP/s sizes a sample."""
    benches, prepared = [], []
    for side, share in zip(sides, (1 - offload, offload), strict=True):
        if share:
            size = round(side.case.working_set * share)
            benches.append(side.bench)
            case = replace(side.case, working_set=size, operations=operations)
            prepared.append(side.bench.begin(timer.prepare, case))
    works = [wait() for wait in prepared]
    flops = sum(work.flops_per_trial for work in works)
    trials = max(min(round(_SAMPLE_S * expected * 1e9 / flops), *(w.most_trials for w in works)), 1)
    seconds = []
    for _ in range(1 + _SAMPLES):
        start_at = time.clock_gettime(time.CLOCK_MONOTONIC) + _NOTICE_S
        samples = [wait() for wait in [each.begin(timer.run, trials, start_at) for each in benches]]
        seconds.append(max(each.ended for each in samples) - min(each.began for each in samples))
    for wait in [each.begin(timer.verify) for each in benches]:
        wait()
    return Split(offload, flops * trials / median(seconds[1:]) / 1e9, spread_of(tuple(seconds[1:])))
