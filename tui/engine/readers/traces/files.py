"""Choosing a trace's reader, and finding the traces in a folder."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.user_files import head_of, reading, refuse_nuls, refuse_utf16, unpacked_head
from tui.engine.model.trace import Trace
from tui.engine.project.folders import walk
from tui.engine.readers.traces import signatures
from tui.engine.readers.traces.builder import Builder

_WHAT_IS_LACKING = {
    ".csv": " Its start has no header with nsys's GrdX, or rocprofv3's Start_Timestamp.",
    ".json": " It does not start with an object that has traceEvents or rocprofiler-sdk-tool.",
}


def read_trace(path: Path) -> Trace:
    from tui.engine.readers.traces import kineto, nsys_csv, rocprof_csv, rocprof_json

    readers = {
        "kineto": kineto.read,
        "rocprof_json": rocprof_json.read,
        "rocprof_csv": rocprof_csv.read,
        "nsys_csv": nsys_csv.read,
        "database": _read_database,
        "nsys_report": _read_report,
    }
    head = head_of(path)
    if (kind := signatures.format_of(head, path)) is None:
        refuse_utf16(head, path)
        refuse_nuls(head, path, signatures.format_of)
        if path.suffix == ".qdstrm":
            command = shlex.join(["QdstrmImporter", "--input-file", str(path)])
            raise InputError(f"{path} is a recording that nsys has not imported. Run: {command}")
        raise InputError(
            f"{path} is no trace of PyTorch's profiler, Nsight Systems, rocprofv3 or `gpulens run`."
            f"{_WHAT_IS_LACKING.get(path.suffix.lower(), '')}"
            if unpacked_head(head).strip()
            else f"{path} is empty, or damaged from its start."
        )
    with reading(path):
        return readers[kind](path)


def _read_database(path: Path, named: Path | None = None) -> Trace:
    from tui.engine.readers.traces import database, nsys_sqlite, rocpd

    builder = Builder(named or path)
    with database.opened(path, builder) as tables:
        if rocpd.recognise(tables):
            facts = rocpd.read(tables, builder)
        elif nsys_sqlite.recognise(tables):
            facts = nsys_sqlite.read(tables, builder)
        else:
            raise InputError(f"{path} is a database, but not of Nsight Systems or rocprofv3.")
    return builder.finish(**facts)


def _read_report(path: Path) -> Trace:
    from tui.engine.toolchain.nsys import exported

    with exported(path) as export:
        return _read_database(export, path)


def traces_in(folder: Path) -> list[Path]:
    """List each run once, though it may be there in several forms."""
    from tui.engine.readers.traces.rocprof_csv import main_file

    found: dict[tuple[Path, str], tuple[int, Path]] = {}
    for place, names in walk(folder):
        for path, kind in _candidates(place, names):
            path = main_file(path) if kind == "rocprof_csv" else path
            choice = signatures.FORMATS.index(kind), path
            run = place, signatures.run_name(path.name)
            found[run] = min(found.get(run, choice), choice)
    paths = [path for _, path in found.values()]
    return sorted([*paths, *filter(None, map(_other_run_packed, paths))], key=_in_counting_order)


def _other_run_packed(path: Path) -> Path | None:
    """Find a .gz of that name that is no copy, by the size that gzip records last."""
    with suppress(OSError), (packed := Path(f"{path}.gz")).open("rb") as file:
        file.seek(-4, os.SEEK_END)
        if int.from_bytes(file.read(), "little") != path.stat().st_size % 2**32:
            return packed
    return None


def _candidates(place: Path, names: Sequence[str]) -> Iterator[tuple[Path, str]]:
    for path in (place / name for name in names if signatures.is_named_as_one(name)):
        kind = None
        with suppress(InputError):
            head = head_of(path)
            kind = signatures.format_of(head, path)
            if kind is None and not signatures.may_be_remains(head, path):
                continue
        if not os.path.isdir(path):
            yield path, kind or signatures.FORMATS[-1]


def _in_counting_order(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]
