"""Chrome's trace format, as PyTorch's profiler (Kineto) and `gpulens run --trace` write it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.words import shortened
from tui.engine.gpu.amd import find_amd_board
from tui.engine.model.trace import NONE, Gpu, Host, Inputs, Ints, Shape, Trace, Work
from tui.engine.readers.traces.builder import Builder, dim3, in_blocks, whole_or_none
from tui.engine.readers.traces.json_array import ArrayReader
from tui.engine.readers.traces.packed import Pieces

LABEL_KEY = "gpulens_label"
_WORK = {
    **dict.fromkeys(("kernel", "Kernel"), Work.KERNEL),
    **dict.fromkeys(("gpu_memcpy", "Memcpy"), Work.COPY),
    **dict.fromkeys(("gpu_memset", "Memset"), Work.MEMSET),
}
_HOST = {
    **dict.fromkeys(("cuda_runtime", "cuda_driver", "Runtime"), Host.CALL),
    **dict.fromkeys(("cpu_op", "Operator"), Host.OPERATOR),
    "user_annotation": Host.RANGE,
    "python_function": Host.FRAME,
}
_EVENTS = re.compile(rb'"traceEvents"\s*:\s*\[|\A(?:\xef\xbb\xbf)?\s*\[')
_MOST_PIECES = 128  # before and after the events
_ELEMENT_BITS = re.compile(r"(?:B?Float|U?Int)(8|16|32|64)")
_ELEMENT_BYTES = {"Float": 4, "Half": 2, "Double": 8, "Long": 8, "Int": 4, "Byte": 1, "Char": 1}
_COUNTS_WORK_ITEMS = ("hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel")
_HOW = "Give torch.profiler.profile activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]."
_NOTHING = msgspec.Raw()


class _Arguments(msgspec.Struct, gc=False, frozen=True):
    """Kinds of event use one key for values of different types, so most may be anything."""

    correlation: Any = 0
    device: Any = None
    stream: Any = None
    bytes: Any = 0
    name: Any = ""
    grid: msgspec.Raw = _NOTHING
    block: msgspec.Raw = _NOTHING
    registers: Any = msgspec.field(name="registers per thread", default=None)
    shared: Any = msgspec.field(name="shared memory", default=None)
    elements: Any = msgspec.field(name="In msg nelems", default=0)
    dtype: Any = ""
    dims: msgspec.Raw = msgspec.field(name="Input Dims", default=_NOTHING)
    types: msgspec.Raw = msgspec.field(name="Input type", default=_NOTHING)
    scalars: msgspec.Raw = msgspec.field(name="Concrete Inputs", default=_NOTHING)
    stack: str = msgspec.field(name="Call stack", default="")
    kernel_file: str | None = ""
    sequence: int = msgspec.field(name="Sequence number", default=-1)
    forward_thread: int = msgspec.field(name="Fwd thread id", default=0)


_NO_ARGUMENTS = _Arguments()


class _Event(msgspec.Struct, gc=False):
    ph: str = ""
    cat: str | None = None
    name: str = ""
    pid: int | str | None = 0
    tid: int | str | None = 0
    ts: float | str | None = None
    dur: float | str | None = 0
    args: _Arguments | None = _NO_ARGUMENTS


def read(path: Path) -> Trace:
    file, reader = Pieces(path), _Reader(path)
    pieces = iter(file)
    before, start = _up_to_events(path, pieces)
    events = ArrayReader(_Event, start, pieces)
    for batch in events:
        reader.add(batch)
    after = events.rest + b"".join(islice(pieces, _MOST_PIECES)) if events.is_closed else b""
    header, is_whole = _header(before, after)
    if file.is_cut_off or not (events.is_closed and is_whole):
        reader.builder.is_cut_off()
    if events.damaged:
        reader.builder.lacks(f"{events.damaged:,} of its events are damaged, and are left out.")
    return reader.finish(header)


def _up_to_events(path: Path, pieces: Iterator[bytes]) -> tuple[bytes, bytes]:
    text = b""
    for piece in islice(pieces, _MOST_PIECES):
        text += piece
        if found := _EVENTS.search(text, max(len(text) - len(piece) - 100, 0)):
            return text[: found.end()], text[found.end() :]
    raise InputError(f"{path} has no list of traceEvents: it is cut off before it, or no trace.")


def _header(before: bytes, after: bytes) -> tuple[dict[str, Any], bool]:
    """Read the keys around the events, and tell if the file goes on to its end."""
    is_whole = after.rstrip().endswith(b"}") or b"{" not in before
    for ending in (after, b"}"):
        text = (before + b"]" + ending).decode("utf-8-sig", "replace")
        for version in (text, text.replace("\\", "/")):  # a path on Windows, in `traceName`
            with suppress(ValueError, RecursionError):
                header = json.loads(version, strict=False)
                return header if isinstance(header, dict) else {}, is_whole
    return {}, is_whole


class _Reader:
    def __init__(self, path: Path) -> None:
        self.builder = Builder(path)
        self._base_us: int | None = None
        self._shapes: dict[tuple[bytes, bytes, int | None, int | None], int] = {}
        self._inputs: dict[tuple[bytes, bytes, bytes, str, str], int] = {}
        self._is_own = False
        self._label = ""

    def add(self, events: Sequence[_Event]) -> None:
        groups: defaultdict[str | None, list[_Event]] = defaultdict(list)
        for event in events:
            if event.ph == "X":
                groups[event.cat].append(event)
            elif event.ph == "M":
                self._note_name(event)
        for category, group in groups.items():
            if category in _WORK:
                self._add_activities(group, _WORK[category])
            elif category in _HOST:
                self._add_host(group, _HOST[category])
            elif category is None and self._is_own:
                self._add_own(group)

    def _note_name(self, event: _Event) -> None:
        name = str((event.args or _NO_ARGUMENTS).name).strip()
        if event.name == "thread_name":
            self.builder.thread_names[str(event.pid), str(event.tid)] = name
        self._is_own |= (event.name, name) == ("process_name", "gpulens")

    def _times(self, events: Sequence[_Event]) -> dict[str, Ints]:
        try:
            start = np.array([event.ts for event in events], float)
            length = np.array([event.dur for event in events], float)
        except ValueError as error:
            raise InputError(f"{self.builder.path} is damaged: a time is no number.") from error
        is_valid = (np.abs(start) < 4e15) & (length >= 0) & (length < 4e14)
        if self._base_us is None and is_valid.any():
            self._base_us = int(start[is_valid][0])
        if (self._base_us or 0) > 1e11:  # CUPTI gives 0 for a time that it lost
            is_valid &= start > 0
        # A double cannot hold the nanoseconds since 1970, so the base comes off first.
        start_ns = np.rint(np.where(is_valid, start - (self._base_us or 0), 0) * 1000)
        length_ns = np.rint(np.where(is_valid, length, -1) * 1000)
        first = start_ns.astype(np.int64)
        return {"start": first, "end": first + length_ns.astype(np.int64)}

    def _add_activities(self, events: Sequence[_Event], kind: Work) -> None:
        given = [event.args or _NO_ARGUMENTS for event in events]
        is_kernel = kind is Work.KERNEL
        self.builder.add_activities(
            **self._times(events),
            kind=kind,
            name=self.builder.names.of([event.name for event in events]),
            device=[
                args.device if type(args.device) is int else _number_in(args.device, event.pid)
                for event, args in zip(events, given, strict=True)
            ],
            stream=[
                args.stream if type(args.stream) is int else _number_in(args.stream, event.tid)
                for event, args in zip(events, given, strict=True)
            ],
            correlation=[args.correlation or 0 for args in given],
            shape=[*map(self._shape, given)] if is_kernel else NONE,
            bytes=[_message_bytes(args) if args.elements else 0 for args in given]
            if is_kernel
            else [whole_or_none(args.bytes) or 0 for args in given],
        )

    def _shape(self, args: _Arguments) -> int:
        sizes = whole_or_none(args.registers), whole_or_none(args.shared)
        key = bytes(args.grid), bytes(args.block), *sizes
        if (number := self._shapes.get(key)) is None:
            grid, block = (dim3(msgspec.json.decode(sides or b"0")) for sides in key[:2])
            static = 0 if sizes[1] == 0 else None
            number = self._shapes[key] = self.builder.shapes[Shape(grid, block, *sizes, static)]
        return number

    def _add_host(self, events: Sequence[_Event], kind: Host) -> None:
        builder, more = self.builder, dict[str, Any]()
        if kind is Host.CALL:
            more["correlation"] = [(e.args or _NO_ARGUMENTS).correlation or 0 for e in events]
        elif kind is Host.OPERATOR:
            given = [event.args or _NO_ARGUMENTS for event in events]
            more["inputs"] = [
                self._inputs_of(args) if args.dims or args.stack or args.kernel_file else NONE
                for args in given
            ]
            more["sequence"] = [
                -args.sequence - 1 if args.forward_thread else args.sequence + 1 for args in given
            ]
        # One thread's id is a number in some events, and text in others.
        places = [(event.pid, event.tid) for event in events]
        threads = {
            place: builder.threads[str(place[0]), str(place[1])] for place in dict.fromkeys(places)
        }
        builder.add_host(
            **self._times(events),
            kind=kind,
            name=builder.names.of([event.name for event in events]),
            thread=[*map(threads.__getitem__, places)],
            **more,
        )

    def _inputs_of(self, args: _Arguments) -> int:
        file = args.kernel_file or ""
        key = bytes(args.dims), bytes(args.types), bytes(args.scalars), args.stack, file
        if (number := self._inputs.get(key)) is None:
            number = self._inputs[key] = self.builder.inputs[Inputs(*key)]
        return number

    def _add_own(self, events: Sequence[_Event]) -> None:
        """A run's spans have no category. Their track says where they ran."""
        for event in events:
            track = self.builder.thread_names.get((str(event.pid), str(event.tid)), "")
            if track.startswith("emulator"):
                self._label = "Emulated on the CPU: these are not a GPU's times"
            if track.startswith(("GPU", "emulator")):
                event.pid = event.tid = 0
                self._add_activities([event], Work.KERNEL)
            else:
                self._add_host([event], Host.RANGE)

    def finish(self, header: Mapping[str, Any]) -> Trace:
        calls = (name for name in self.builder.names.values if re.match(r"hip[A-Z]", name))
        is_amd = any(calls) or "roctracer_version" in header or "hip_runtime_version" in header
        ranks = header.get("distributedInfo")
        base_ns = whole_or_none(header.get("baseTimeNanoseconds")) or 0
        trace = self.builder.finish(
            "gpulens run" if self._is_own else "PyTorch profiler",
            base_ns + 1000 * (self._base_us or 0),
            vendor="amd" if is_amd else "nvidia",
            gpus=_gpus(header.get("deviceProperties") or header.get("computeProperties"), is_amd),
            rank=whole_or_none(ranks.get("rank")) if isinstance(ranks, dict) else None,
            label=shortened(str(header.get(LABEL_KEY) or self._label), 100),
            how_to_record="Only a run that is timed has them." if self._is_own else _HOW,
        )
        return _as_rocm_means_it(trace) if is_amd else trace


def _number_in(*values: object) -> int:
    """Old files say `stream 7`."""
    found = (re.search(r"\d{1,9}", str(value)) for value in values)
    return next((int(match[0]) for match in found if match), 0)


def _message_bytes(args: _Arguments) -> int:
    bits = _ELEMENT_BITS.match(dtype := str(args.dtype))
    size = int(bits[1]) // 8 if bits else _ELEMENT_BYTES.get(dtype, 0)
    return whole_or_none((whole_or_none(args.elements) or 0) * size) or 0


def _gpus(listed: object, is_amd: bool) -> dict[int, Gpu]:
    gpus = {}
    for number, entry in enumerate(listed if isinstance(listed, list) else ()):
        if isinstance(entry, dict):
            major, minor, count, memory, own = (
                whole_or_none(entry.get(key))
                for key in ("computeMajor", "computeMinor", "numSms", "totalGlobalMem", "id")
            )
            name, arch = str(entry.get("name") or ""), f"sm_{major}{minor or 0}" if major else None
            if is_amd:  # its version lacks the last digit of gfx942
                arch = board.device.capability.arch if (board := find_amd_board(name)) else None
            gpus[number if own is None else own] = Gpu(name, count or None, arch, memory)
    return gpus


def _as_rocm_means_it(trace: Trace) -> Trace:
    """Its events number GPUs after the CPUs, and some launches' grids count work-items."""
    work, shapes = trace.activities, list(trace.shapes)
    kinds = set(trace.gpus.values())
    devices = np.unique(work.device).tolist()
    gpus = dict.fromkeys(devices, kinds.pop()) if len(kinds) == 1 else {}
    counts_items = np.array([name in _COUNTS_WORK_ITEMS for name in trace.names], bool)
    rows = np.flatnonzero((work.call != NONE) & (work.shape != NONE))
    rows = rows[counts_items[trace.host.name[work.call[rows]]]]
    numbers, places = np.unique(work.shape[rows], return_inverse=True)
    work.shape[rows] = len(shapes) + places
    for shape in (trace.shapes[number] for number in numbers.tolist()):
        shapes.append(shape._replace(grid=in_blocks(shape.grid, shape.block)))
    return replace(trace, gpus=gpus, shapes=shapes)
