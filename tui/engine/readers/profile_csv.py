"""CSV from Nsight Compute or Nsight Systems, and Nsight Compute's reports by way of it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tui.engine.errors import InputError, NoKernelsInSourceError
from tui.engine.files import stamp_of
from tui.engine.jobs import progress
from tui.engine.model import Report
from tui.engine.options import Options
from tui.engine.words import shortened

if TYPE_CHECKING:
    from tui.engine.readers.profile_kernels import Export

ENDINGS = (".csv", ".ncu-rep")
_REPORT = b"NVR\0"
_TITLE = re.compile(r'"?(?:kernel name|function name|file path)"?[,;\t]', re.IGNORECASE)
_HEADER = re.compile(
    r'(?=[^,;\t]*([,;\t]))(?:(?P<titled>"?address"?[,;\t]\s*"?source\b|"?line no\b'
    r'|"?#"?[,;\t] *"?(?:address|source)\b)|"?id"?[,;\t].*\w__\w|"?kernel name"?[,;\t].*__\w+\.\w'
    r'|.*[,;\t] *"?(?:kernel name|metric name|grdx)"?\s*(?:[,;\t]|$))',
    re.IGNORECASE,
)


def recognise(head: bytes, path: Path) -> bool:
    if head.startswith(_REPORT) or path.suffix.lower() == ".ncu-rep":
        return True
    if b"\0" in head or path.suffix.lower() in (".cu", ".cuh", ".py", ".md", ".json", ".ptx"):
        return False
    lines = head.decode("utf-8-sig", "replace").splitlines()
    return any(
        each.startswith(("==PROF==", "==WARNING==", "==ERROR=="))
        or _HEADER.match(each)
        or _TITLE.match(each)
        for each in lines
    )


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == _REPORT


def read(path: Path, options: Options) -> Report:
    from tui.engine.readers.profile_kernels import kernels_of

    progress(f"Reading {path.name}")
    stamps = {path: stamp_of(path)}
    if is_report(path):
        exports = _exports_of_report(path)
    elif path.suffix.lower() == ".ncu-rep":
        raise InputError(f"{path} is damaged: it does not start as Nsight Compute's reports do.")
    else:
        exports = [_export(path)]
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
    from tui.engine.readers import ncu_metrics, ncu_source, nsys_trace
    from tui.engine.readers.profile_kernels import Export
    from tui.engine.readers.tables import columns_of, rows_of

    with rows_of(path, _HEADER, _TITLE) as rows:
        if not rows.has_header:
            said = f" ncu said: {shortened(rows.log[0], 160)}" if rows.log else ""
            message = f"{path} holds no launches, only ncu's messages.{said}"
            if not said:
                message = f"{path} holds no launches: it has no header of ncu's or nsys's tables."
            if "No lineinfo" in said:  # the report's other pages are sound
                hint = "Build with -lineinfo, or export with --print-source sass."
                raise NoKernelsInSourceError(f"{message} {hint}", has_templates=False)
            raise InputError(message)
        rest = iter(rows)
        first = next(rest)
        columns = columns_of(first)
        if "grdx" in columns:
            return Export(path, nsys_trace.read_trace(rows, first, rest))
        is_titled = sum(map(bool, first)) == 2 and not re.fullmatch(
            r"[\w.]+__[\w.]+\.\w+", first[1]
        )
        if is_titled or "source" in columns:
            return Export(path, page=ncu_source.read_source(rows, first, rest))
        return Export(path, ncu_metrics.read_metrics(rows, first, rest))
