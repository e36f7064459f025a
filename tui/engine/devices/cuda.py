"""The NVIDIA driver and GPUs of this machine. They are asked in a worker, as they can hang."""

import ctypes
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TypeVar
from uuid import UUID

from tui.engine.base.errors import InputError
from tui.engine.base.worker import worker
from tui.engine.devices.nvml import Monitor, Use
from tui.engine.model.architecture import Gpu

Result = TypeVar("Result")


@dataclass(frozen=True)
class Driver:
    cuda_version: str | None = None
    gpus: tuple[Gpu, ...] = ()
    problem: str | None = None


@cache
def installed_driver() -> Driver:
    try:
        ctypes.CDLL("libcuda.so.1")  # starts nothing, and spares most machines the child process
    except OSError:
        return Driver(problem="no NVIDIA driver is installed: libcuda.so.1 was not found")
    try:
        return _ask(_describe_driver, ())
    except InputError as error:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        hint = "" if visible is None else f", with CUDA_VISIBLE_DEVICES set to '{visible}'"
        return Driver(problem=f"{str(error).rstrip('.')}{hint}")


def installed_gpu() -> Gpu | None:
    """The one that CUDA programs use by default."""
    return next(iter(installed_driver().gpus), None)


def use_of(gpus: Sequence[Gpu]) -> list[Use]:
    """Read a GPU's current use."""
    return _ask(_uses, gpus) if gpus else []


def _ask(question: Callable[[Sequence[Gpu]], Result], gpus: Sequence[Gpu]) -> Result:
    given: Callable[[], Sequence[Gpu]] = partial(list, gpus)
    # Without persistence mode, starting the driver takes seconds for each GPU.
    with worker("the driver", given, patience_s=90) as child:
        return child.call(question)


def _uses(gpus: Sequence[Gpu]) -> list[Use]:
    return [Monitor(gpu.uuid).use for gpu in gpus]


def _describe_driver(_: object) -> Driver:
    from tui.engine.devices.driver import attribute, call, has_function

    def describe(index: int) -> Gpu:
        device = call("cuDeviceGet", index)
        # Before CUDA 13, only the second version gives a MIG instance's own.
        name = "cuDeviceGetUuid_v2" if has_function("cuDeviceGetUuid_v2") else "cuDeviceGetUuid"
        uuid = str(UUID(bytes=bytes(call(name, device).bytes)))
        return Gpu(
            call("cuDeviceGetName", 256, device).split(b"\0")[0].decode(errors="replace"),
            attribute(device, "COMPUTE_CAPABILITY_MAJOR"),
            attribute(device, "COMPUTE_CAPABILITY_MINOR"),
            attribute(device, "MULTIPROCESSOR_COUNT"),
            index,
            uuid,
            call("cuDeviceTotalMem", device),
            attribute(device, "L2_CACHE_SIZE"),
            bool(attribute(device, "INTEGRATED")),
            Monitor(uuid).is_mig,
            attribute(device, "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR"),
        )

    call("cuInit", 0)
    version = call("cuDriverGetVersion")
    gpus = tuple(map(describe, range(call("cuDeviceGetCount"))))
    return Driver(f"{version // 1000}.{version % 1000 // 10}", gpus)
