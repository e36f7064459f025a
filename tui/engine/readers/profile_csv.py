"""Text from Nsight Compute or Nsight Systems, and ncu's reports through their CSV export."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.base.files import stamps_of
from tui.engine.base.jobs import progress
from tui.engine.base.tables import LOG, Rows, header_separator, rows_of
from tui.engine.base.user_files import head_of, unpacked_head
from tui.engine.base.words import shortened
from tui.engine.model import Report
from tui.engine.project.options import Options

if TYPE_CHECKING:  # the pages' readers are imported late, as they bring in NumPy
    from tui.engine.model.exports import Export

NO_HEADER = "has no header of ncu's raw, details or source page, nor of nsys's cuda_gpu_trace"
_REPORT, _ZSTD = b"NVR\0", b"\x28\xb5\x2f\xfd"
_REPORT_SUFFIXES = (".ncu-rep", ".ncu-repz")
# Of ncu's plain text: the end of a launch's title, which no CSV has outside its quotes.
_PRINTED_LAUNCH = re.compile(
    rb"\S, (?:Context \d+, Stream \d+|Device \d+, CC \d+\.\d+, Invocations \d+)"
    rb"(?:, Device \d+)?(?:, CC \d+\.\d+)?[ \t]*[\r\n]"
)
_OTHERS = (".cu", ".cuh", ".ptx", ".py", ".md", ".json", ".toml")
_METRIC = re.compile(r"(?=.*__)[a-z][\w.]+")


def is_named_as_one(path: Path) -> bool:
    return path.name.lower().endswith((".csv", ".csv.gz", *_REPORT_SUFFIXES))


def belongs_in_folder(head: bytes, path: Path) -> bool:
    return is_named_as_one(path) or _is_printed(head)


def _is_printed(head: bytes) -> bool:
    return bool(_PRINTED_LAUNCH.search(unpacked_head(head)))


def _page_of(names: list[str]) -> Literal["trace", "details", "source", "raw", "by rows"] | None:
    """Tell which page has these columns."""
    if len(names) < 2:
        return None
    if "grdx" in names:
        return "trace"
    if "metric name" in names:
        return "details"
    if "source" in names and ("address" in names or "line no" in names or names[0] == "#"):
        return "source"
    if names[0] == "id" and names[1].isdecimal() and all(map(_is_id_or_empty, names[2:])):
        return "by rows"
    if names[:1] in (["kernel name"], ["function name"]):  # or it is a source page's title
        return "raw" if any("." in each and _METRIC.fullmatch(each) for each in names) else None
    is_launches = "id" in names or "kernel name" in names
    return "raw" if is_launches and any(map(_METRIC.fullmatch, names)) else None


def _is_id_or_empty(cell: str) -> bool:
    return not cell or cell.isdecimal()


def recognise(head: bytes, path: Path) -> bool:
    if head.startswith(_REPORT) or path.suffix.lower() in _REPORT_SUFFIXES:
        return True
    head = unpacked_head(head)
    is_other = b"\0" in head or head.startswith(b"{") or path.suffix.lower() in _OTHERS
    if is_other and not is_named_as_one(path):
        return False
    lines = head.decode("utf-8-sig", "replace").splitlines()

    def is_header(names: list[str]) -> bool:
        # Many a table has a row such as `id,7`.
        return (page := _page_of(names)) is not None and (page != "by rows" or b"__" in head)

    has_header = any(LOG.match(line) or header_separator(line, is_header) for line in lines)
    return has_header or _is_printed(head)


def read(path: Path, options: Options) -> Report:
    from tui.engine.readers.profile_kernels import kernels_of

    progress(f"Reading {path.name}")
    stamps = stamps_of([path])
    with path.open("rb") as file:
        is_report = file.read(4) in (_REPORT, _ZSTD)
    if path.suffix.lower() in _REPORT_SUFFIXES and not is_report:
        raise InputError(f"{path} is damaged: it does not start as Nsight Compute's reports do.")
    exports = _exports_of_report(path) if is_report else [_export(path)]
    kernels, notes = kernels_of(exports, options)
    kind = f"{exports[0].profile.origin if exports[0].profile else 'Nsight Compute'} profile"
    return Report(path, kind, kernels, notes=notes, stamps=stamps, exports=tuple(exports))


def _exports_of_report(path: Path) -> list["Export"]:
    from tui.engine.toolchain.ncu import exported

    exports = []
    for number, page in enumerate(exported(path)):
        try:
            exports.append(replace(_export(page), path=path))
        except InputError as error:
            if not number:  # the others need rules, code or lines that it may not have
                raise InputError(
                    f"{path} holds no launches. It is damaged, or no kernel was profiled."
                ) from error
    return exports


def _export(path: Path) -> "Export":
    from tui.engine.model.exports import Export
    from tui.engine.readers import (
        ncu_by_rows,
        ncu_details,
        ncu_raw,
        ncu_source,
        ncu_text,
    )
    from tui.engine.readers.traces import nsys_csv
    from tui.engine.readers.traces.launches import profile_of

    if _is_printed(head_of(path)) and (profile := ncu_text.read(path)):
        return Export(path, profile)
    with rows_of(path, _page_of) as rows:
        page = _page_of([name.strip().lower() for name in rows.header])
        if page is None:
            # The program's own output can fill the start of the file.
            if rows.line_number > len(rows.log) and (profile := ncu_text.read(path)):
                return Export(path, profile)
            raise _why_no_table(rows)
        if page == "trace":  # below more of the program's output than a trace is looked for in
            return Export(path, profile_of(nsys_csv.read(path)))
        if page == "source":
            return Export(path, page=ncu_source.read(rows))
        readers = {
            "details": ncu_details.read,
            "raw": ncu_raw.read,
            "by rows": ncu_by_rows.read,
        }
        return Export(path, readers[page](rows))


def _why_no_table(rows: Rows) -> InputError:
    if not rows.log:
        return InputError(f"{rows.path} holds no launches: it {NO_HEADER}.")
    said = shortened(rows.log[0], 160)
    message = f"{rows.path} holds no launches, only ncu's messages. ncu said: {said}"
    if "No lineinfo" in said:  # the report's other pages are valid
        hint = "Build with -lineinfo, or export with --print-source sass."
        return NoKernelsError(f"{message} {hint}")
    return InputError(message)
