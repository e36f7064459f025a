"""The JSON of rocprofv3."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec

from tui.engine.base.errors import InputError
from tui.engine.base.user_files import Limit
from tui.engine.model.trace import Gpu, Host, Trace, Work
from tui.engine.readers.traces import rocprof
from tui.engine.readers.traces.builder import Builder
from tui.engine.readers.traces.packed import Pieces

_LIMIT = Limit(4 << 30, "rocprofv3's JSON, which is read whole; its rocpd and CSV are not")
_GPU = 2  # an agent's type
_RECORD_END = re.compile(rb'\}\s*(?:,\s*\{\s*"size"|\])')
_MOST_TRIES = 20


class _Handle(msgspec.Struct, gc=False, frozen=True):
    handle: int = 0


class _Correlation(msgspec.Struct, gc=False, frozen=True):
    internal: int = 0


class _Sides(msgspec.Struct, gc=False):
    x: int
    y: int
    z: int


class _Dispatch(msgspec.Struct, gc=False):
    agent_id: _Handle
    kernel_id: int
    workgroup_size: _Sides
    grid_size: _Sides
    queue_id: _Handle = _Handle()
    group_segment_size: int | None = None


class _Record(msgspec.Struct, gc=False):
    start_timestamp: int
    end_timestamp: int
    kind: int = 0
    operation: int = 0
    thread_id: int = 0
    correlation_id: _Correlation = _Correlation()
    stream_id: _Handle = _Handle()
    dispatch_info: _Dispatch | None = None
    src_agent_id: _Handle = _Handle()
    dst_agent_id: _Handle = _Handle()
    bytes: int = 0


class _Records(msgspec.Struct):
    kernel_dispatch: list[_Record] = []
    memory_copy: list[_Record] = []
    hip_api: list[_Record] = []
    marker_api: list[_Record] = []


class _Agent(msgspec.Struct):
    id: _Handle
    logical_node_id: int
    type: int = 0
    cu_count: int | None = None
    name: str = ""
    product_name: str = ""


class _Symbol(msgspec.Struct):
    kernel_id: int
    formatted_kernel_name: str = ""
    kernel_name: str = ""


class _Kind(msgspec.Struct):
    operations: list[str] = []


class _Message(msgspec.Struct):
    key: int
    value: str


class _Strings(msgspec.Struct):
    buffer_records: list[_Kind] = []
    marker_api: list[_Message] = []


class _Metadata(msgspec.Struct):
    pid: int = 0
    command: list[str] = []


class _Process(msgspec.Struct):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    agents: list[_Agent] = []
    kernel_symbols: list[_Symbol] = []
    strings: _Strings = msgspec.field(default_factory=_Strings)
    buffer_records: _Records = msgspec.field(default_factory=_Records)


class _File(msgspec.Struct):
    processes: list[_Process] = msgspec.field(name="rocprofiler-sdk-tool")


def read(path: Path) -> Trace:
    builder, gpus = Builder(path), dict[int, Gpu]()
    processes = _decoded(builder).processes
    for number, process in enumerate(processes):
        _add(builder, process, number)
        for agent in (agent for agent in process.agents if agent.type == _GPU):
            gpus[agent.logical_node_id] = Gpu(agent.product_name, agent.cu_count, agent.name)
    command = processes[0].metadata.command if processes else []
    return builder.finish(**rocprof.FACTS, gpus=gpus, command=command)  # type: ignore[arg-type]


def _decoded(builder: Builder) -> _File:
    _LIMIT.check(builder.path)
    pieces, text = Pieces(builder.path), bytearray()
    for piece in pieces:
        text += piece
        _LIMIT.check(builder.path, len(text))
    try:
        whole = msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        refusal = InputError(f"{builder.path} is damaged or cut-off JSON: {error}.")
    else:
        if pieces.is_cut_off:
            builder.is_cut_off()
        return whole
    # The records come last, so closing the brackets after a whole one mends a cut.
    ends = [found.start() + 1 for found in _RECORD_END.finditer(text, max(len(text) - 20_000, 0))]
    for end in ends[: -_MOST_TRIES - 1 : -1]:
        text[end:] = b"]}}]}"
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            part = msgspec.json.decode(text, type=_File)
            builder.is_cut_off()
            return part
    raise refusal


def _add(builder: Builder, process: _Process, number: int) -> None:
    records, kinds = process.buffer_records, process.strings.buffer_records
    devices = {agent.id: agent.logical_node_id for agent in process.agents}
    names = {s.kernel_id: s.formatted_kernel_name or s.kernel_name for s in process.kernel_symbols}
    messages = {message.key: message.value for message in process.strings.marker_api}

    def operation(record: _Record) -> str:
        with suppress(IndexError):
            return kinds[record.kind].operations[record.operation]
        return "(unnamed)"

    def common(some: list[_Record]) -> dict[str, list[int] | int]:
        return {
            "start": [record.start_timestamp for record in some],
            "end": [record.end_timestamp for record in some],
            "correlation": [record.correlation_id.internal for record in some],
            "process": number,
        }

    launched = [(r, r.dispatch_info) for r in records.kernel_dispatch if r.dispatch_info]
    sides = msgspec.structs.astuple
    builder.add_activities(
        **common([record for record, _ in launched]),
        kind=Work.KERNEL,
        name=builder.names.of(names.get(info.kernel_id, "(unnamed)") for _, info in launched),
        device=[devices.get(info.agent_id, 0) for _, info in launched],
        stream=[record.stream_id.handle or info.queue_id.handle for record, info in launched],
        shape=builder.shapes.of(
            rocprof.shape_of(
                sides(info.grid_size), sides(info.workgroup_size), info.group_segment_size
            )
            for _, info in launched
        ),
    )
    copies = [
        rocprof.copy_of(
            operation(copy), devices.get(copy.src_agent_id, 0), devices.get(copy.dst_agent_id, 0)
        )
        for copy in records.memory_copy
    ]
    builder.add_activities(
        **common(records.memory_copy),
        kind=Work.COPY,
        name=builder.names.of(name for name, _ in copies),
        device=[device for _, device in copies],
        stream=[copy.stream_id.handle for copy in records.memory_copy],
        bytes=[copy.bytes for copy in records.memory_copy],
    )
    for kind, events in ((Host.CALL, records.hip_api), (Host.RANGE, records.marker_api)):
        labels = messages if kind is Host.RANGE else {}
        builder.add_host(
            **common(events) | ({"correlation": 0} if kind is Host.RANGE else {}),
            kind=kind,
            name=builder.names.of(
                labels.get(event.correlation_id.internal) or operation(event) for event in events
            ),
            thread=builder.threads.of((process.metadata.pid, event.thread_id) for event in events),
        )
