"""rocpd, the SQLite database that rocprofv3 writes by default."""

import json
from contextlib import suppress
from typing import Any

from tui.engine.base.errors import InputError
from tui.engine.model.trace import Gpu, Host, Work
from tui.engine.readers.traces import rocprof
from tui.engine.readers.traces.builder import Builder, whole_or_none
from tui.engine.readers.traces.database import Database

_COMMON = ("guid", "start", "end", "event_id", "stream_id", "queue_id")
_SHAPE = (
    *(f"{part}_size_{axis}" for part in ("grid", "workgroup") for axis in "xyz"),
    "group_segment_size",
)


def recognise(database: Database) -> bool:
    return any(name.startswith("rocpd_") for name in database.tables)


def read(database: Database, builder: Builder) -> dict[str, Any]:
    """Fill the builder, and return the trace's other facts. Ids count within one `guid`."""
    if "rocpd_kernel_dispatch" not in database.tables:
        raise InputError(
            f"{builder.path} has no view rocpd_kernel_dispatch, so it is not of rocprofv3's schema."
        )

    def by_id(table: str, *columns: str) -> dict[tuple[str, int], Any]:
        rows = database.rows(f"rocpd_{table}", "guid", "id", *columns)
        return {row[:2]: row[2:] if columns[1:] else row[2] for row in rows}

    strings = by_id("string", "string")
    agents = by_id("info_agent", "logical_index", "type", "product_name", "name", "extdata")
    symbols = by_id("info_kernel_symbol", "display_name", "kernel_name")
    stacks = by_id("event", "stack_id")

    def add(batch: list[Any], kind: Work, names: Any, devices: Any, **more: Any) -> None:
        guids, start, end, events, streams, queues = batch[: len(_COMMON)]
        builder.add_activities(
            start=start,
            end=end,
            kind=kind,
            name=builder.names.of(map(str, names)),
            device=devices,
            stream=[stream or queue or 0 for stream, queue in zip(streams, queues, strict=True)],
            correlation=[stacks.get(key) or 0 for key in zip(guids, events, strict=True)],
            process=builder.processes.of(guids),
            **more,
        )

    def devices(guids: Any, ids: Any) -> list[int]:
        return [agents.get(key, [0])[0] for key in zip(guids, ids, strict=True)]

    own, columns = len(_COMMON), (*_COMMON, "agent_id", "kernel_id", *_SHAPE)
    for batch in database.batches("rocpd_kernel_dispatch", columns):
        keys = zip(batch[0], batch[own + 1], strict=True)
        names = [next(filter(None, symbols.get(key, ())), "(unnamed)") for key in keys]
        sizes = zip(*batch[own + 2 :], strict=True)
        shapes = (rocprof.shape_of(row[:3], row[3:6], whole_or_none(row[6])) for row in sizes)
        where = devices(batch[0], batch[own])
        add(batch, Work.KERNEL, names, where, shape=builder.shapes.of(shapes))
    copy = ("size", "name_id", "src_agent_id", "dst_agent_id")
    for batch in database.batches("rocpd_memory_copy", (*_COMMON, *copy)):
        directions = (strings.get(key) or "" for key in zip(batch[0], batch[own + 1], strict=True))
        ends = (devices(batch[0], ids) for ids in batch[own + 2 :])
        copies, on = zip(*map(rocprof.copy_of, directions, *ends), strict=True)
        add(batch, Work.COPY, copies, on, bytes=[size or 0 for size in batch[own]])
    _add_regions(database, builder, strings, stacks)
    gpus = {
        number: Gpu(str(product or ""), whole_or_none(_field(extra, "cu_count")), name)
        for number, kind, product, name, extra in agents.values()
        if kind == "GPU"
    }
    return {**rocprof.FACTS, "gpus": gpus}


def _add_regions(
    database: Database, builder: Builder, strings: dict[Any, Any], stacks: dict[Any, Any]
) -> None:
    marking = {key for key, text in strings.items() if rocprof.is_range(str(text))}
    events = database.rows("rocpd_event", "guid", "id", "category_id", "extdata") if marking else ()
    messages = {row[:2]: _field(row[3], "message") for row in events if row[::2] in marking}
    columns = ("guid", "start", "end", "event_id", "name_id", "pid", "tid")
    for guids, start, end, ids, name_ids, pids, tids in database.batches("rocpd_region", columns):
        keys = list(zip(guids, ids, strict=True))
        names = (strings.get(key) for key in zip(guids, name_ids, strict=True))
        builder.add_host(
            start=start,
            end=end,
            kind=[Host.RANGE if key in messages else Host.CALL for key in keys],
            name=builder.names.of(
                str(messages.get(key) or name) for key, name in zip(keys, names, strict=True)
            ),
            thread=builder.threads.of(zip(pids, tids, strict=True)),
            correlation=[0 if key in messages else stacks.get(key) or 0 for key in keys],
            process=builder.processes.of(guids),
        )


def _field(extra: Any, name: str) -> object:
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        return json.loads(extra).get(name)
    return None
