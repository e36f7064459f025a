"""Launching and timing a user's kernel on a GPU. It lives in a worker."""

import os
import resource
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import prod
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tui.engine.base.errors import InputError
from tui.engine.cpp.names import demangle
from tui.engine.devices import gpu_images
from tui.engine.devices.driver import (
    Context,
    DriverError,
    Function,
    call,
    constant,
    events,
    seconds_between,
)
from tui.engine.devices.launch import (
    Argument,
    Array,
    Buffers,
    Launched,
    Launcher,
    Shape,
    ThreadOrder,
    captured_output,
    parameters_of,
)
from tui.engine.devices.nvml import Monitor, Reading
from tui.engine.model.architecture import Gpu

BLOCK_TABLE = "gpulens_blocks"  # a variable of the header that reorders blocks
_GUARD, _GUARD_BYTE = 1024, 0xA5  # bytes on each side of a buffer, which no kernel may change
_LEAST_FLUSH = 256 << 20  # as triton.testing.do_bench has it
_TRANSFERS = 5
_NOTHING = Function("", None, [])


class Batch(NamedTuple):
    starts_s: list[float]  # from the first
    seconds: list[float]
    reading: Reading  # taken while they ran


class Transfers(NamedTuple):
    """Bytes per second, from and to pageable memory, of the largest buffer."""

    to_device: float
    to_host: float
    bytes: int


class GpuLauncher(Launcher):
    def __init__(self, gpu: Gpu, most_sms: int | None = None, is_guarded: bool = True) -> None:
        self._guard = _GUARD if is_guarded else 0
        self._gpu, self._context, self._monitor = gpu, Context(gpu.index), Monitor(gpu.uuid)
        try:
            self._context.confine(most_sms or gpu.multiprocessors)
        except DriverError as error:
            need = "That needs driver 550 or later."
            raise InputError(f"The SMs cannot be limited: {error}. {need}") from error
        self._function = _NOTHING
        self._arguments: Sequence[Argument] = ()
        self._places: dict[str, np.uint64] = {}  # of buffers and symbols
        self._images: dict[str, gpu_images.Image] = {}
        self._to_free: list[np.uint64] = []
        self._originals: dict[str, np.uint64] = {}
        self._flush: tuple[np.uint64, int] | None = None
        self.enqueue: Callable[[], None] = lambda: None  # repeats the last launch

    def sms(self) -> int:
        return self._context.sms

    def load(self, image: bytes | str, symbol: str) -> None:
        assert isinstance(image, bytes)
        if self._function.module:
            call("cuModuleUnload", self._function.module)
            self._function = _NOTHING
        functions = self._context.load(image)
        # In an unnamed namespace, a kernel has another symbol each time that it is built.
        alike = (each for name, each in functions.items() if demangle(name) == demangle(symbol))
        if (function := functions.get(symbol) or next(alike, None)) is None:
            raise InputError(f"The code that was built for this driver lacks {demangle(symbol)}.")
        self._function = function

    def _allocate(self, size: int) -> np.uint64:
        self._to_free.append(self._context.allocate(size))
        return self._to_free[-1]

    def upload(self, arguments: Sequence[Argument]) -> None:
        for place in self._to_free:
            call("cuMemFree", int(place))
        for image in self._images.values():
            image.free()
        self._arguments, self._to_free = arguments, []
        self._places, self._images, self._originals = {}, {}, {}
        for each in (each for each in arguments if each.binding != "value"):
            if each.binding in ("texture", "surface"):
                self._images[each.name] = gpu_images.Image(each)
                continue
            if each.binding == "symbol":
                self._places[each.name] = self._variable(each.symbol, each.values.nbytes)
            else:
                start = self._allocate(size := each.values.nbytes + 2 * self._guard)
                self._context.clear(start, size, _GUARD_BYTE)
                self._places[each.name] = start + np.uint64(self._guard)
            self._context.upload(self._places[each.name], each.values)

    def _variable(self, name: str, wanted: int) -> np.uint64:
        try:
            place, size = call("cuModuleGetGlobal", self._function.module, name.encode())
        except DriverError as error:
            raise InputError(f"The kernel's file has no variable `{name}` ({error}).") from error
        if wanted > size:
            raise InputError(f"`{name}` has {size} bytes, not {wanted}.")
        return np.uint64(int(place))

    def _address(self, name: str) -> np.uint64:
        return self._images[name].handle if name in self._images else self._places[name]

    def _allow_shared(self, size: int) -> None:
        key = constant("CUfunction_attribute", "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES")
        call("cuFuncSetAttribute", self._function.handle, key, size)

    def blocks_on_an_sm(self, shape: Shape) -> int:
        self._allow_shared(shape.shared_bytes)
        return self._context.resident_blocks(self._function, prod(shape.block), shape.shared_bytes)

    def shared_for(self, shape: Shape, static_bytes: int, most_blocks: int) -> int:
        """The least dynamic shared memory that lets no more than so many blocks on an SM."""
        low, high = shape.shared_bytes, self._context.most_shared_bytes - static_bytes
        while low < high:
            middle = (low + high) // 2
            is_enough = self.blocks_on_an_sm(Shape(shape.grid, shape.block, middle)) <= most_blocks
            low, high = (low, middle) if is_enough else (middle + 1, high)
        return low

    def launch(
        self, shape: Shape, blocks: NDArray[np.uint32] | None, order: ThreadOrder, timeout_s: float
    ) -> Launched:
        """A GPU orders its own threads, and only ending this process stops it."""
        if blocks is not None:
            self._context.upload(table := self._allocate(blocks.nbytes), blocks)
            self._context.upload(self._variable(BLOCK_TABLE, 8), np.array(table))
        values = parameters_of(self._arguments, self._address)
        fault = ""
        with _captured() as printed:
            try:
                self._allow_shared(shape.shared_bytes)
                self.enqueue = self._context.prepared(
                    self._function, shape.grid, shape.block, values, shape.shared_bytes
                )
                self.enqueue()
                call("cuCtxSynchronize")
                fault = self._overrun() if self._guard else ""
            except DriverError as error:
                fault = str(error)
        return Launched(fault, "fault" if fault else "done", "".join(printed))

    def _overrun(self) -> str:
        guard = np.empty(_GUARD, np.uint8)
        for each in (each for each in self._arguments if each.binding == "buffer"):
            for offset in (each.values.nbytes, -_GUARD):
                self._context.download(np.uint64(int(self._places[each.name]) + offset), guard)
                if (changed := np.flatnonzero(guard != _GUARD_BYTE)).size:
                    where = f"offset {offset + changed[0]} of `{each.name}`"
                    return f"the kernel writes at {where}, which has {each.values.nbytes} bytes"
        return ""

    def download(self) -> Buffers:
        buffers = {e.name: np.empty_like(e.values) for e in self._arguments if e.binding != "value"}
        for name, values in buffers.items():
            if name in self._images:
                self._images[name].download(values)
            else:
                self._context.download(self._places[name], values)
        return buffers

    def time(self, count: int, is_cold: bool, restored: Collection[str]) -> Batch:
        """Repeats the last launch. Each starts with the `restored` buffers as they were given.

        The flush, or for a warm L2 some flushes at the start, keeps the GPU's queue ahead of the
        host, so that no sample holds the time that Python takes to launch.
        """
        changed = [e for e in self._arguments if e.name in restored and e.name in self._places]
        for each in (each for each in changed if each.name not in self._originals):
            self._originals[each.name] = self._allocate(each.values.nbytes)
            self._context.upload(self._originals[each.name], each.values)
        if self._flush is None:
            size = min(max(_LEAST_FLUSH, 2 * self._gpu.l2_bytes), self._context.free_bytes // 4)
            self._flush = self._context.allocate(size), size
        flush = partial(self._context.clear, *self._flush)
        with events(2 * (count + (not is_cold))) as marks, _captured():
            pairs = list(zip(marks[::2], marks[1::2], strict=True))
            for _ in range(0 if is_cold else count):
                flush()
            for start, end in pairs:
                for each in changed:
                    places = int(self._places[each.name]), int(self._originals[each.name])
                    call("cuMemcpyDtoDAsync", *places, each.values.nbytes, 0)
                if is_cold:
                    flush()
                call("cuEventRecord", start, 0)
                self.enqueue()
                call("cuEventRecord", end, 0)
            reading = self._monitor.reading
            call("cuCtxSynchronize")
            starts_s = [seconds_between(marks[0], start) for start, _ in pairs[-count:]]
            return Batch(starts_s, [seconds_between(*pair) for pair in pairs[-count:]], reading)

    def transfers(self) -> Transfers | None:
        plain = [each for each in self._arguments if each.binding == "buffer"]
        if not plain:
            return None
        largest = max(plain, key=lambda each: each.values.nbytes)
        place, values = self._places[largest.name], largest.values.copy()

        def rate(copy: Callable[[np.uint64, Array], None]) -> float:
            began = time.perf_counter()
            copy(place, values)
            self._context.synchronise()  # an upload can return before it has ended
            return values.nbytes / (time.perf_counter() - began)

        ways = self._context.upload, self._context.download
        up, down = (median(rate(way) for _ in range(_TRANSFERS)) for way in ways)
        return Transfers(up, down, values.nbytes)


def host_use(_: object) -> tuple[float, int]:
    """A worker's seconds of CPU time, and the most bytes that it has held."""
    use = resource.getrusage(resource.RUSAGE_SELF)
    return use.ru_utime + use.ru_stime, use.ru_maxrss * 1024


@contextmanager
def _captured() -> Iterator[list[str]]:
    """The driver prints a kernel's printf to standard output, and its asserts to standard error."""
    with captured_output() as printed:
        before = os.dup(2)
        os.dup2(1, 2)
        try:
            yield printed
        finally:
            os.dup2(before, 2)
            os.close(before)
