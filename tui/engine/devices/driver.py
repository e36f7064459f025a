"""The CUDA driver's calls. Use them only in a worker: a fault spoils the whole process."""

import ctypes
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from math import prod
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tui.engine.base.errors import InputError
from tui.engine.isa.elf import Cubin

# What the errors that users meet mean, by their names after CUDA_ERROR_.
_MEANINGS = {
    "NO_DEVICE": "no GPU is visible",
    "STUB_LIBRARY": "the libcuda.so.1 that was found is the toolkit's stub; see LD_LIBRARY_PATH",
    "SYSTEM_DRIVER_MISMATCH": "its library and kernel module differ, as they do until a reboot",
    "COMPAT_NOT_SUPPORTED_ON_DEVICE": "this GPU cannot use the container's cuda-compat library",
    "SYSTEM_NOT_READY": "a service that it needs, such as nvidia-fabricmanager, is not running",
    "DEVICE_UNAVAILABLE": "the GPU's compute mode is exclusive and it is in use, or is prohibited",
    "OUT_OF_MEMORY": "the GPU has too little free memory; nvidia-smi shows who holds it",
    "INVALID_IMAGE": "the code is not linked, or is from a newer CUDA than the driver",
    "NO_BINARY_FOR_GPU": "the code was built for another architecture",
    "ILLEGAL_ADDRESS": "the kernel accessed an illegal address",
    "MISALIGNED_ADDRESS": "an address is not a multiple of the size that is read or written",
    "LAUNCH_FAILED": "the kernel trapped, or accessed shared or local memory out of bounds",
    "LAUNCH_OUT_OF_RESOURCES": "a block of this size needs more registers than an SM has",
    "LAUNCH_TIMEOUT": "this GPU drives a display, and stops a kernel after a few seconds",
    "ASSERT": "an assert in the kernel failed",
}


class DriverError(InputError):
    """A failed driver call. Its text is a clause, for the caller to place."""


@cache
def _bindings() -> Any:
    try:
        from cuda.bindings import driver
    except ImportError as error:
        raise DriverError("cuda-python is not installed") from error
    return driver


def call(name: str, *arguments: object) -> Any:
    """Returns what the function gives after its status, if anything."""
    try:
        status, *values = getattr(_bindings(), name)(*arguments)
    except RuntimeError as error:  # no library, or one that lacks the function
        raise DriverError(str(error).partition("\n")[0]) from error
    _check(name, status)
    return values[0] if len(values) == 1 else values


def _check(name: str, status: Any) -> None:
    if status:
        meaning = _MEANINGS.get(status.name.removeprefix("CUDA_ERROR_"))
        answer = f"the driver answered {status.name} to {name}"
        raise DriverError(f"{answer} ({meaning})" if meaning else answer)


def seconds_between(start: Any, end: Any) -> float:
    """Two events that have happened. CUDA 13's bindings lack this call before driver 570."""
    milliseconds, name = ctypes.c_float(), "cuEventElapsedTime"
    events = (ctypes.c_void_p(int(each)) for each in (start, end))
    _check(name, _bindings().CUresult(_library()[name](ctypes.byref(milliseconds), *events)))
    return milliseconds.value / 1000


@contextmanager
def events(count: int) -> Iterator[list[Any]]:
    """Create events in the current context. A fault leaks them, as every call then fails."""
    made = [call("cuEventCreate", 0) for _ in range(count)]
    yield made
    for each in made:
        call("cuEventDestroy", each)


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def has_function(name: str) -> bool:
    return hasattr(_bindings(), name)


def constant(kind: str, name: str) -> Any:
    return getattr(getattr(_bindings(), kind), name)


def structure(name: str) -> Any:
    """Filled with zeros."""
    return getattr(_bindings(), name)()


def attribute(device: object, name: str) -> int:
    key = constant("CUdevice_attribute", f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(call("cuDeviceGetAttribute", key, device))


class Enqueue(Protocol):
    def __call__(self, stream: object = 0) -> None: ...


class Function(NamedTuple):
    name: str
    handle: object
    parameter_sizes: list[int]
    module: object = None
    may_sync_its_grid: bool = False


def kernels_that_may_sync_their_grid(cubin: Cubin) -> set[str]:
    """A grid's barrier reads the register of its workspace, which the embedded PTX shows.

    Machine code has no mark of it. There, and behind a call, any kernel with a barrier may have
    one. A cooperative launch does no harm to a kernel that needs none.
    """
    ptx = cubin.section(".nv_debug_ptx_txt").decode(errors="replace")
    parts = re.findall(r"\.(entry|func)\s+([\w$]*)(.*?)(?=\.(?:entry|func)\s|\Z)", ptx, re.DOTALL)
    users = [(kind, name) for kind, name, body in parts if "%envreg1" in body]
    shown = {name for kind, name, _ in parts if kind == "entry"}
    is_in_a_function = any(kind == "func" for kind, _ in users)
    return {name for kind, name in users if kind == "entry"} | {
        entry.symbol
        for entry in cubin.entries
        if entry.resources.barriers and (is_in_a_function or entry.symbol not in shown)
    }


class Context:
    """A GPU's primary context. Everything goes to the default stream, and so runs in order."""

    def __init__(self, index: int) -> None:
        call("cuInit", 0)
        device = call("cuDeviceGet", index)
        call("cuCtxSetCurrent", call("cuDevicePrimaryCtxRetain", device))
        self.sms = attribute(device, "MULTIPROCESSOR_COUNT")  # that launches may use
        self._device = device

    def confine(self, sms: int) -> None:
        """Makes a green context current. The driver rounds the count up."""
        if sms >= self.sms:
            return
        kind = constant("CUdevResourceType", "CU_DEV_RESOURCE_TYPE_SM")
        whole = call("cuDeviceGetDevResource", self._device, kind)
        groups, count, _ = call("cuDevSmResourceSplitByCount", 1, whole, 0, sms)
        if not count:
            raise DriverError(f"this GPU has no group of {sms} SMs")
        wanted = call("cuDevResourceGenerateDesc", groups[:1], 1)
        flags = constant("CUgreenCtxCreate_flags", "CU_GREEN_CTX_DEFAULT_STREAM")
        green = call("cuGreenCtxCreate", wanted, self._device, flags)
        call("cuCtxSetCurrent", call("cuCtxFromGreenCtx", green))
        self.sms = int(groups[0].sm.smCount)

    @property
    def most_shared_bytes(self) -> int:
        """The limit on shared memory per block."""
        return attribute(self._device, "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")

    @property
    def free_bytes(self) -> int:
        return int(call("cuMemGetInfo")[0])

    def allocate(self, size: int) -> np.uint64:
        return np.uint64(int(call("cuMemAlloc", size)))

    def allocate_pinned(self, size: int) -> tuple[int, np.uint64]:
        """Memory of the host: its address there, and for kernels."""
        host = call("cuMemHostAlloc", size, _bindings().CU_MEMHOSTALLOC_DEVICEMAP)
        return int(host), np.uint64(int(call("cuMemHostGetDevicePointer", host, 0)))

    def upload(self, address: np.uint64, values: NDArray[Any]) -> None:
        call("cuMemcpyHtoD", int(address), values.ctypes.data, values.nbytes)

    def download(self, address: np.uint64, values: NDArray[Any]) -> None:
        call("cuMemcpyDtoH", values.ctypes.data, int(address), values.nbytes)

    def clear(self, address: np.uint64, size: int, byte: int = 0) -> None:
        call("cuMemsetD8", int(address), byte, size)

    def load(self, cubin: bytes) -> dict[str, Function]:
        image = np.frombuffer(cubin, np.uint8)
        module, tables = call("cuModuleLoadData", image.ctypes.data), Cubin(cubin)
        cooperating = kernels_that_may_sync_their_grid(tables)
        return {
            entry.symbol: Function(
                entry.symbol,
                call("cuModuleGetFunction", module, entry.symbol.encode()),
                [parameter.size for parameter in entry.parameters],
                module,
                entry.symbol in cooperating,
            )
            for entry in tables.entries
        }

    def resident_blocks(self, function: Function, threads: int, shared_bytes: int = 0) -> int:
        """Ask the driver for the blocks per SM."""
        name = "cuOccupancyMaxActiveBlocksPerMultiprocessor"
        return int(call(name, function.handle, threads, shared_bytes))

    def most_cooperating(self, function: Function, threads: int, shared_bytes: int) -> int:
        """Count the blocks that can meet at a barrier of the grid: those that all fit at once."""
        if not attribute(self._device, "COOPERATIVE_LAUNCH"):
            return 0
        return self.sms * self.resident_blocks(function, threads, shared_bytes)

    def prepared(
        self,
        function: Function,
        grid: Sequence[int],
        block: Sequence[int],
        arguments: Sequence[np.generic | NDArray[Any]],
        shared_bytes: int = 0,
    ) -> Enqueue:
        """Returns what launches it. The driver would misread a value of the wrong size."""
        values = [np.array(each) for each in arguments]
        if (sizes := [each.nbytes for each in values]) != function.parameter_sizes:
            raise TypeError(f"{function.name} takes {function.parameter_sizes} bytes, not {sizes}")
        pointers = np.array([each.ctypes.data for each in values], np.uint64)
        shape = (*[*grid, 1, 1][:3], *[*block, 1, 1][:3], shared_bytes)
        # A barrier of the grid traps in a plain launch.
        is_cooperative = function.may_sync_its_grid and (
            prod(grid) <= self.most_cooperating(function, prod(block), shared_bytes)
        )

        def launch(stream: object = 0, kept: object = values) -> None:  # the driver reads these
            words = function.handle, *shape, stream, pointers.ctypes.data if values else 0
            if is_cooperative:
                call("cuLaunchCooperativeKernel", *words)
            else:
                call("cuLaunchKernel", *words, 0)

        return launch

    def launch(
        self,
        function: Function,
        grid: Sequence[int],
        block: Sequence[int],
        arguments: Sequence[np.generic],
    ) -> None:
        self.prepared(function, grid, block, arguments)()

    def synchronise(self) -> None:
        call("cuStreamSynchronize", 0)

    def timed(self, enqueue: Callable[[], object], meanwhile: Callable[[], object]) -> float:
        """Seconds between events on the GPU. `meanwhile` runs on the host as the GPU works.

        An idle GPU stamps the first event at once, and the host's time to launch then counts too.
        """
        with events(2) as (start, end):
            call("cuEventRecord", start, 0)
            enqueue()
            call("cuEventRecord", end, 0)
            meanwhile()
            call("cuEventSynchronize", end)
            return seconds_between(start, end)
