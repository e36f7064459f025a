"""Telling a trace's format from its first bytes, with none of the slow imports."""

import re
from pathlib import Path

from tui.engine.base.tables import header_separator
from tui.engine.base.user_files import unpacked_head

FORMATS = ("kineto", "database", "nsys_report", "rocprof_json", "rocprof_csv", "nsys_csv")
"""Of two forms of one run, the earlier is read."""
_SQLITE, _NSYS_REPORT = b"SQLite format 3\0", b"NVIDIA Tegra Profiler Report"
_ENDING = re.compile(
    r"(?:[._]?(?:results|cuda_gpu_trace|gputrace|"
    r"(?:kernel|memory_copy|hip_api|marker_api|regions)_trace))?"
    r"\.(?:json|csv|db|sqlite3?|rocpd|nsys-rep|qdrep)(?:\.gz)?(?:\.tmp)?$",
    re.IGNORECASE,
)
_KINETO_KEYS = (b'"traceEvents"', b'"deviceProperties"', b'"distributedInfo"')
_BARE_EVENTS = re.compile(rb'\[\s*\{[^\]]{0,2000}?"ph"\s*:')
_CODE = (".cu", ".cuh", ".hip", ".ptx", ".cubin", ".fatbin", ".hsaco", ".o", ".so", ".ncu-rep")
_SOURCES = (*_CODE, ".py", ".md", ".toml", ".h", ".hpp", ".cpp")
_COUNTER = re.compile(r"(?:sqc?|tc[pc]|t[ad]|grbm|spi|cp[cf])_")
_FEW_BYTES = 4096  # past which a trace has shown what it is
_TITLE_LINES = 200  # a program's output may come before nsys's table


def is_named_as_one(name: str) -> bool:
    return bool(_ENDING.search(name)) and not name.startswith(".")


def is_code(name: str) -> bool:
    return name.lower().endswith(_CODE)


def run_name(name: str) -> str:
    return _ENDING.sub("", name)


def is_nsys_header(names: list[str]) -> bool:
    return len(names) > 1 and "grdx" in names


def is_rocprof_header(names: list[str]) -> bool:
    """A file of counters has times too, and belongs to an AMD workload."""
    is_of_events = not {"kind", "domain", "direction"}.isdisjoint(names)
    has_counters = any(name == "counter_name" or _COUNTER.match(name) for name in names)
    return is_of_events and "start_timestamp" in names and not has_counters


def format_of(head: bytes, path: Path) -> str | None:
    if path.suffix.lower() in (".nsys-rep", ".qdrep") or head.startswith(_NSYS_REPORT):
        return "nsys_report"
    head = unpacked_head(head).removeprefix(b"\xef\xbb\xbf").lstrip()
    if head.startswith(_SQLITE):
        return "database"
    if re.match(rb'\{\s*"rocprofiler-sdk-tool"', head):
        return "rocprof_json"
    if _BARE_EVENTS.match(head) or (head[:1] == b"{" and any(k in head for k in _KINETO_KEYS)):
        return "kineto"
    if b"\0" in head or head[:1] == b"{" or path.suffix.lower() in _SOURCES:
        return None
    lines = head.decode(errors="replace").splitlines()[:_TITLE_LINES]
    for line in lines:
        if "start_timestamp" in line.lower() and header_separator(line, is_rocprof_header):
            return "rocprof_csv"
        if "grdx" in line.lower() and header_separator(line, is_nsys_header):
            return "nsys_csv"
    return None


def may_be_remains(head: bytes, path: Path) -> bool:
    """Tell whether it can be what a rank that died has left: nothing, zeros, or a few bytes."""
    start = unpacked_head(head).strip(b"\0 \t\r\n")
    if ".csv" in map(str.lower, path.suffixes):  # rocprofv3 writes many, of which some are empty
        return not start and bool(re.search("trace|rank", path.name))
    is_open_object = start[:1] == b"{" and start.count(b"{") > start.count(b"}")
    return _SQLITE.startswith(start) or (is_open_object and len(head) < _FEW_BYTES)
