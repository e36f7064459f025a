"""The SQLite export of Nsight Systems. Its environment variables are never read."""

import re
from collections.abc import Sequence
from typing import Any

from tui.engine.model.trace import NONE, Gpu, Host, Inputs, Shape, Work
from tui.engine.readers.traces.builder import Builder, copy_name, dim3, whole_or_none
from tui.engine.readers.traces.database import Database

ORIGIN = "Nsight Systems"
HOW_TO_RECORD = (
    "Record with `gpulens profile --trace -- COMMAND`, or give nsys --trace=cuda. A program that "
    "ends in _exit or is killed loses its last events."
)
_KIND = "CUPTI_ACTIVITY_KIND_"
_COMMON = ("start", "end", "deviceId", "streamId", "correlationId", "globalPid")
_SHAPE = (
    *(f"{part}{axis}" for part in ("grid", "block") for axis in "XYZ"),
    *("registersPerThread", "staticSharedMemory", "dynamicSharedMemory"),
)
_DIRECTIONS = {
    **{1: "HtoD", 2: "DtoH", 3: "HtoA", 4: "AtoH", 5: "AtoA", 6: "AtoD", 7: "DtoA", 8: "DtoD"},
    **{9: "HtoH", 10: "PtoP", 11: "Unified HtoD", 12: "Unified DtoH", 13: "Unified DtoD"},
}
_MEMORIES = {0: "Pageable", 1: "Pinned", 2: "Device", 3: "Array", 4: "Managed", 5: "Device"}
_RANGES = "eventType IN (59, 60, 70, 71) AND end IS NOT NULL"
_OPERATOR = re.compile(r"(.*?), (?:seq|op_id|sizes) = ", re.DOTALL)
_SIZES = re.compile(r", sizes = (\[[\[\]\d, ]*\])")
_SEQUENCE = re.compile(r", seq = (\d{1,15})")
_VERSION = re.compile(r"_v\d{4,}$")
_THREAD_BITS = 24


def recognise(database: Database) -> bool:
    return "StringIds" in database.tables or f"{_KIND}KERNEL" in database.tables


def read(database: Database, builder: Builder) -> dict[str, Any]:
    """Fill the builder, and return the trace's other facts."""
    strings = _Strings(database)
    _add_activities(database, builder, strings)
    for table in (f"{_KIND}RUNTIME", f"{_KIND}DRIVER"):
        columns = ("start", "end", "globalTid", "correlationId", "nameId")
        for start, end, threads, correlation, ids in database.batches(table, columns):
            names = {key: builder.names[_VERSION.sub("", strings[key])] for key in set(ids)}
            builder.add_host(
                start=start,
                end=end,
                kind=Host.CALL,
                name=[*map(names.__getitem__, ids)],
                thread=_threads(builder, threads),
                process=_processes(builder, threads),
                correlation=[number or 0 for number in correlation],
            )
    _add_ranges(database, builder, strings)
    for name, thread in database.rows("ThreadNames", "nameId", "globalTid"):
        place = _place(thread)
        builder.thread_names[place] = f"thread {place[1]} ({strings[name]})"
    return {
        "origin": ORIGIN,
        "gpus": _gpus(database),
        "command": _command(database),
        "how_to_record": HOW_TO_RECORD,
    }


class _Strings(dict[int | None, str]):
    """Only those that an event refers to are read, as the others include the environment."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __missing__(self, key: int | None) -> str:
        found = self._database.rows("StringIds", "value", where=f"id = {int(key or 0)}")
        self[key] = "(unnamed)" if key is None else str(next(found, ["(unnamed)"])[0])
        return self[key]


def _place(thread: int | None) -> tuple[int, int]:
    return divmod(thread or 0, 1 << _THREAD_BITS)


def _threads(builder: Builder, threads: Sequence[int | None]) -> list[int]:
    numbers = {thread: builder.threads[_place(thread)] for thread in dict.fromkeys(threads)}
    return [*map(numbers.__getitem__, threads)]


def _processes(builder: Builder, threads: Sequence[int | None]) -> list[int]:
    numbers = {thread: builder.processes[_place(thread)[0]] for thread in dict.fromkeys(threads)}
    return [*map(numbers.__getitem__, threads)]


def _add_activities(database: Database, builder: Builder, strings: _Strings) -> None:
    def add(batch: Sequence[Any], kind: Work, names: Sequence[str], **more: Any) -> None:
        start, end, device, stream, correlation, process = batch[: len(_COMMON)]
        builder.add_activities(
            start=start,
            end=end,
            kind=kind,
            name=builder.names.of(names),
            device=device,
            stream=[number or 0 for number in stream],
            correlation=[number or 0 for number in correlation],
            process=_processes(builder, process),
            **more,
        )

    own = len(_COMMON)
    for batch in database.batches(f"{_KIND}KERNEL", (*_COMMON, "demangledName", *_SHAPE)):
        launches = list(zip(*batch[own + 1 :], strict=True))
        shapes = {launch: builder.shapes[_shape(launch)] for launch in set(launches)}
        names = [*map(strings.__getitem__, batch[own])]
        add(batch, Work.KERNEL, names, shape=[*map(shapes.__getitem__, launches)])
    copy = ("bytes", "copyKind", "srcKind", "dstKind")
    for batch in database.batches(f"{_KIND}MEMCPY", (*_COMMON, *copy)):
        names = [
            copy_name(_DIRECTIONS.get(kind, ""), _MEMORIES.get(source, ""), _MEMORIES.get(to, ""))
            for kind, source, to in zip(*batch[own + 1 :], strict=True)
        ]
        add(batch, Work.COPY, names, bytes=[size or 0 for size in batch[own]])
    for batch in database.batches(f"{_KIND}MEMSET", (*_COMMON, "bytes")):
        sizes = [size or 0 for size in batch[own]]
        add(batch, Work.MEMSET, ["Memset"] * len(sizes), bytes=sizes)
    for batch in database.batches(f"{_KIND}GRAPH_TRACE", (*_COMMON, "graphId")):
        add(batch, Work.GRAPH, [f"CUDA graph {number}" for number in batch[own]])


def _shape(launch: Sequence[Any]) -> Shape:
    registers, static, dynamic = map(whole_or_none, launch[6:])
    shared = None if static is None or dynamic is None else static + dynamic
    return Shape(dim3(launch[:3]), dim3(launch[3:6]), registers, shared, static)


def _add_ranges(database: Database, builder: Builder, strings: _Strings) -> None:
    columns = ("start", "end", "globalTid", "text", "textId")
    for start, end, threads, texts, ids in database.batches("NVTX_EVENTS", columns, _RANGES):
        labels = (
            strings[key] if text is None else str(text)
            for text, key in zip(texts, ids, strict=True)
        )
        kinds, names, inputs, sequence = zip(
            *(_range(builder, text) for text in labels), strict=True
        )
        builder.add_host(
            start=start,
            end=end,
            kind=kinds,
            name=builder.names.of(names),
            thread=_threads(builder, threads),
            inputs=inputs,
            sequence=sequence,
        )


def _range(builder: Builder, label: str) -> tuple[Host, str, int, int]:
    """PyTorch's emit_nvtx writes its operators as ranges, with numbers and sizes after the name."""
    if (operator := _OPERATOR.match(label)) is None:
        return Host.RANGE, label, NONE, 0
    sizes, numbered, name = _SIZES.search(label), _SEQUENCE.search(label), operator[1]
    sequence = int(numbered[1]) + 1 if numbered else 0
    inputs = builder.inputs[Inputs(sizes[1].encode())] if sizes else NONE
    return Host.OPERATOR, name, inputs, -sequence if "Backward" in name else sequence


def _gpus(database: Database) -> dict[int, Gpu]:
    columns = ("id", "name", "smCount", "totalMemory", "computeMajor", "computeMinor")
    return {
        number: Gpu(
            str(name or ""),
            whole_or_none(count) or None,
            f"sm_{major}{minor or 0}" if whole_or_none(major) else None,
            whole_or_none(memory),
        )
        for number, name, count, memory, major, minor in database.rows("TARGET_INFO_GPU", *columns)
    }


def _command(database: Database) -> list[str]:
    where = "name = 'PROCESS_0:COMMAND' OR name GLOB 'PROCESS_0:ARGUMENT_*'"
    given = dict(database.rows("META_DATA_CAPTURE", "name", "value", where=where))
    keys = ["PROCESS_0:COMMAND", *(f"PROCESS_0:ARGUMENT_{at}" for at in range(len(given)))]
    return [str(given[key]) for key in keys if given.get(key)] if given.get(keys[0]) else []
