"""Measuring a CPU or a GPU. Each gives the result so far after every point."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tui.kernels
from tui.engine.base.errors import InputError
from tui.engine.base.jobs import in_parallel, progress
from tui.engine.base.worker import Worker, worker
from tui.engine.devices.cuda import installed_driver
from tui.engine.devices.driver import DriverError
from tui.engine.model.architecture import Gpu
from tui.engine.model.roofline import Update
from tui.engine.roofline.cpu_bench import CpuBench
from tui.engine.roofline.cpu_plan import cpu_plan, team_of, this_host
from tui.engine.roofline.gpu_bench import GpuBench
from tui.engine.roofline.gpu_plan import gpu_plan, largest_for
from tui.engine.roofline.settings import Settings
from tui.engine.roofline.sweep import begun, follow
from tui.engine.toolchain.runnable import cubin_for

KERNELS = Path(tui.kernels.__file__).parent


def cpu_worker(cpus: Sequence[int], loop: str) -> AbstractContextManager[Worker[CpuBench]]:
    return worker("the CPU's loops", partial(CpuBench, cpus, loop))


def measure_cpu(settings: Settings) -> Iterator[Update]:
    began, host = time.monotonic(), this_host()
    cpus = team_of(settings, host)
    plan = cpu_plan(settings, host, cpus)
    progress("Starting the CPU's threads")
    with cpu_worker(cpus, settings.loop) as bench:
        loop = "numpy" if settings.loop == "numpy" else f"vector, {bench.call(CpuBench.unit_name)}"
        yield from follow(plan, bench, replace(begun(host.name, "cpu", "cpu"), loop=loop), began)


class LoadedGpu(NamedTuple):
    bench: Worker[GpuBench]
    largest: int  # the working set that it has room for
    peaks: list[str]  # kernels
    notes: list[str]


@contextmanager
def gpu_worker(gpu: Gpu, settings: Settings, with_tensor: bool = True) -> Iterator[LoadedGpu]:
    def compiled(name: str) -> bytes:
        version = installed_driver().cuda_version or ""
        return cubin_for(KERNELS / f"{name}.cu", gpu.arch, version)

    def optional(name: str) -> bytes | InputError:
        try:
            return compiled(name)
        except InputError as error:
            if name != "tensor":
                raise
            return error

    progress(f"Compiling for {gpu.name}")
    names = ["memory", "peak", *(["tensor"] if with_tensor and gpu.major >= 7 else [])]
    cubins = dict(zip(names, in_parallel(optional, names), strict=True))
    try:
        with worker(gpu.name, partial(GpuBench, gpu)) as bench:
            peaks, notes = [], []
            for name, cubin in cubins.items():
                try:
                    if isinstance(cubin, InputError):
                        raise cubin
                    loaded = bench.call(GpuBench.load, cubin)
                    if name != "memory":
                        peaks += loaded
                except InputError as error:
                    if name != "tensor":
                        raise
                    notes.append(f"Tensor cores are not measured: {str(error).rstrip('.')}.")
            if not bench.call(GpuBench.is_watched):
                notes.append("NVML does not answer, so throttling and use by others are unknown.")
            largest = largest_for(settings, gpu, bench.call(GpuBench.free_bytes))
            bench.call(GpuBench.reserve, largest)
            yield LoadedGpu(bench, largest, peaks, notes)
    except DriverError as error:
        raise InputError(f"{gpu.name} ({gpu.address}) failed: {error}.") from error


def measure_gpu(gpu: Gpu, settings: Settings) -> Iterator[Update]:
    began = time.monotonic()
    with gpu_worker(gpu, settings) as (bench, largest, peaks, notes):
        result = replace(begun(gpu.name, "gpu", gpu.address), uuid=gpu.uuid, notes=tuple(notes))
        yield from follow(gpu_plan(settings, gpu, largest, peaks), bench, result, began)
