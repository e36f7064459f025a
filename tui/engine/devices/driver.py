"""The CUDA driver's calls. Use them only in a worker: a fault spoils the whole process."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.errors import InputError
from tui.engine.readers.elf import Cubin


class DriverError(InputError):
    """Its text is a clause, for the caller to place."""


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
    if status:
        raise DriverError(f"the driver answered {status.name} to {name}")
    return values[0] if len(values) == 1 else values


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


class Function(NamedTuple):
    name: str
    handle: object
    parameter_sizes: list[int]
    module: object = None


class Context:
    """A GPU's primary context. Everything goes to the default stream, and so runs in order."""

    def __init__(self, index: int) -> None:
        call("cuInit", 0)
        device = call("cuDeviceGet", index)
        call("cuCtxSetCurrent", call("cuDevicePrimaryCtxRetain", device))
        self._events = [call("cuEventCreate", 0) for _ in range(2)]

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
        module = call("cuModuleLoadData", image.ctypes.data)
        return {
            entry.symbol: Function(
                entry.symbol,
                call("cuModuleGetFunction", module, entry.symbol.encode()),
                [parameter.size for parameter in entry.parameters],
                module,
            )
            for entry in Cubin(cubin).entries
        }

    def resident_blocks(self, function: Function, threads: int, shared_bytes: int = 0) -> int:
        """On each SM."""
        name = "cuOccupancyMaxActiveBlocksPerMultiprocessor"
        return int(call(name, function.handle, threads, shared_bytes))

    def prepared(
        self,
        function: Function,
        grid: Sequence[int],
        block: Sequence[int],
        arguments: Sequence[np.generic | NDArray[Any]],
        shared_bytes: int = 0,
    ) -> Callable[[], None]:
        """Returns what launches it. The driver would misread a value of the wrong size."""
        values = [np.array(each) for each in arguments]
        if (sizes := [each.nbytes for each in values]) != function.parameter_sizes:
            raise TypeError(f"{function.name} takes {function.parameter_sizes} bytes, not {sizes}")
        pointers = np.array([each.ctypes.data for each in values], np.uint64)
        shape = (*[*grid, 1, 1][:3], *[*block, 1, 1][:3], shared_bytes)

        def launch(kept: object = values) -> None:  # the pointers are into these
            call("cuLaunchKernel", function.handle, *shape, 0, pointers.ctypes.data, 0)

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
        """Seconds between events on the GPU. `meanwhile` runs on the host as the GPU works."""
        start, end = self._events
        call("cuEventRecord", start, 0)
        enqueue()
        call("cuEventRecord", end, 0)
        meanwhile()
        call("cuEventSynchronize", end)
        return float(call("cuEventElapsedTime", start, end)) / 1000
