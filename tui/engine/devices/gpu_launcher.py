"""Launching and timing a user's kernel on a GPU. It lives in a worker."""

import os
import resource
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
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
    Enqueue,
    Function,
    call,
    constant,
    events,
    seconds_between,
)
from tui.engine.devices.gpu_graph import Graph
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
_FEWEST_IN_GRAPH, _MOST_IN_GRAPH = 4, 32  # launches
_MOST_COPIED, _ALIGNMENT = 1 << 30, 256  # bytes
_NOTHING = Function("", None, [])


class Batch(NamedTuple):
    starts_s: list[float]  # from the first
    seconds: list[float]  # of one launch
    reading: Reading  # taken while they ran


class Transfers(NamedTuple):
    """Bytes per second, from and to pageable memory, of the largest buffer."""

    to_device: float
    to_host: float
    bytes: int


class _Copy(NamedTuple):
    target: int
    source: int
    bytes: int


class _Repeat(NamedTuple):
    """What one sample is made of."""

    enqueue: Callable[[], None]
    restoring: Sequence[_Copy]
    launches: int = 1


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
        self._shape: Shape | None = None
        self._repeat: _Repeat | None = None
        self._graph: Graph | None = None
        self._flush: tuple[np.uint64, int] | None = None
        self.enqueue: Callable[[], None] = lambda: None  # repeats the last launch

    def sms(self) -> int:
        return self._context.sms

    def load(self, image: bytes | str, symbol: str) -> None:
        assert isinstance(image, bytes)
        self._forget_timing()
        if self._function.module:
            call("cuModuleUnload", self._function.module)
            self._function = _NOTHING
        functions = self._context.load(image)
        # In an unnamed namespace, a kernel has another symbol each time that it is built.
        alike = (each for name, each in functions.items() if demangle(name) == demangle(symbol))
        if (function := functions.get(symbol) or next(alike, None)) is None:
            raise InputError(f"The code that was built for this driver lacks {demangle(symbol)}.")
        self._function = function

    def _forget_timing(self) -> None:
        if self._graph:
            self._graph.free()
        self._graph = self._repeat = None

    def _allocate(self, size: int) -> np.uint64:
        self._to_free.append(self._context.allocate(size))
        return self._to_free[-1]

    def upload(self, arguments: Sequence[Argument]) -> None:
        self._forget_timing()
        for place in self._to_free:
            call("cuMemFree", int(place))
        for image in self._images.values():
            image.free()
        self._arguments, self._to_free = arguments, []
        self._places, self._images = {}, {}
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
        self._shape, fault, hint = shape, "", ""
        with _captured() as printed:
            try:
                self._allow_shared(shape.shared_bytes)
                hint = self._why_no_grid_barrier(shape)  # as every call fails after a trap
                self.enqueue = self._prepared(shape, self._address)
                self.enqueue()
                call("cuCtxSynchronize")
                fault = self._overrun() if self._guard else ""
            except DriverError as error:
                fault = f"{error}{hint}" if "LAUNCH_FAILED" in str(error) else str(error)
        return Launched(fault, "fault" if fault else "done", "".join(printed))

    def _prepared(self, shape: Shape, address_of: Callable[[str], object]) -> Enqueue:
        values = parameters_of(self._arguments, address_of)
        return self._context.prepared(
            self._function, shape.grid, shape.block, values, shape.shared_bytes
        )

    def _why_no_grid_barrier(self, shape: Shape) -> str:
        if not self._function.may_sync_its_grid:
            return ""
        most = self._context.most_cooperating(self._function, prod(shape.block), shape.shared_bytes)
        why = f". A barrier of the grid traps with over {most:,} blocks, as no more fit at once"
        return why if prod(shape.grid) > most else ""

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

    def use_graph(self, is_cold: bool, restored: Collection[str]) -> int:
        """Make `time` take each sample from a graph of launches. Returns how many, or else 1.

        Nothing can be restored or flushed between them, so each gets its own copy of the buffers
        that it changes, and for a cold L2 of those that it reads too.
        """
        assert self._shape
        given = [argument for argument in self._arguments if argument.binding != "value"]
        copied = [e for e in given if e.name in restored or (is_cold and e.binding != "symbol")]
        strides = {e.name: -(-e.values.nbytes // _ALIGNMENT) * _ALIGNMENT for e in copied}
        # Warm copies must stay in L2, beside the originals that restore them.
        room = (
            min(_MOST_COPIED, self._context.free_bytes // 4) if is_cold else self._gpu.l2_bytes // 4
        )
        count = min(_MOST_IN_GRAPH, room // max(sum(strides.values()), 1))
        if count < _FEWEST_IN_GRAPH or any(argument.binding != "buffer" for argument in copied):
            return 1

        def filled(argument: Argument) -> int:
            start = self._allocate(count * strides[argument.name])
            for slot in range(count):
                self._context.upload(
                    start + np.uint64(slot * strides[argument.name]), argument.values
                )
            return int(start)

        def address(slot: int, name: str) -> int:
            return (
                starts[name] + slot * strides[name] if name in starts else int(self._address(name))
            )

        with suppress(DriverError):  # it is then timed launch by launch, and its floor says so
            starts = {argument.name: filled(argument) for argument in copied}
            restoring = [
                _Copy(starts[argument.name], filled(argument), count * strides[argument.name])
                for argument in copied
                if argument.name in restored
            ]
            launches = [self._prepared(self._shape, partial(address, at)) for at in range(count)]
            self._graph = Graph(launches)
            self._repeat = _Repeat(self._graph.enqueue, restoring, count)
            return count
        return 1

    def time(self, count: int, is_cold: bool, restored: Collection[str]) -> Batch:
        """Repeats the last launch. Each starts with the `restored` buffers as they were given."""
        if self._repeat is None:
            restoring = []
            for each in (
                e for e in self._arguments if e.name in restored and e.name in self._places
            ):
                self._context.upload(original := self._allocate(each.values.nbytes), each.values)
                restoring.append(
                    _Copy(int(self._places[each.name]), int(original), each.values.nbytes)
                )
            self._repeat = _Repeat(self.enqueue, restoring)
        return self._sampled(self._repeat, count, is_cold)

    def time_empty(self, image: bytes, count: int, per_sample: int) -> Batch:
        """Time the one kernel of `image`, which does nothing, alone or in a graph."""
        (function,) = self._context.load(image).values()
        launch = self._context.prepared(function, [1], [32], [])
        graph = Graph([launch] * per_sample) if per_sample > 1 else None
        batch = self._sampled(
            _Repeat(graph.enqueue if graph else launch, (), per_sample), count, True
        )
        if graph:
            graph.free()
        call("cuModuleUnload", function.module)
        return batch

    def _sampled(self, repeat: _Repeat, count: int, is_cold: bool) -> Batch:
        """The flush, or for a warm L2 some flushes at the start, keeps the GPU's queue ahead of the
        host, so that no sample holds the time that Python takes to launch.
        """
        if self._flush is None:
            size = min(max(_LEAST_FLUSH, 2 * self._gpu.l2_bytes), self._context.free_bytes // 4)
            self._flush = self._context.allocate(size), size
        flush = partial(self._context.clear, *self._flush)
        with events(2 * (count + (not is_cold))) as marks, _captured():
            pairs = list(zip(marks[::2], marks[1::2], strict=True))
            for _ in range(0 if is_cold else count):
                flush()
            for start, end in pairs:
                for copy in repeat.restoring:
                    call("cuMemcpyDtoDAsync", *copy, 0)
                if is_cold:
                    flush()
                call("cuEventRecord", start, 0)
                repeat.enqueue()
                call("cuEventRecord", end, 0)
            reading = self._monitor.reading
            call("cuCtxSynchronize")
            starts_s = [seconds_between(marks[0], start) for start, _ in pairs[-count:]]
            seconds = [seconds_between(*pair) / repeat.launches for pair in pairs[-count:]]
            return Batch(starts_s, seconds, reading)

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
