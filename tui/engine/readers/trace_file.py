"""A whole-program trace as an input. Its kernels are those of a profile with no counters."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.base.files import stamps_of
from tui.engine.base.user_files import head_of
from tui.engine.model import Kernel, Report
from tui.engine.model.architecture import fixed_lanes
from tui.engine.project.folders import walk
from tui.engine.project.options import Options
from tui.engine.readers.amd_folder import is_workload
from tui.engine.readers.traces.signatures import format_of, is_code, is_named_as_one


def recognise(head: bytes, path: Path) -> bool:
    return format_of(head, path) is not None


def belongs_in_folder(head: bytes, path: Path) -> bool:
    """The others are large, and are read only where a folder has nothing else."""
    return format_of(head, path) == "nsys_csv" and is_named_as_one(path.name)


def format_at(path: Path) -> str | None:
    """Name a file's format as a trace. A folder has one if it holds traces and no code."""
    try:
        if not os.path.isdir(path):
            return format_of(head_of(path), path)
        names = [name for _, some in walk(path) for name in some]
        if any(map(is_code, names)) or is_workload(names) or not any(map(is_named_as_one, names)):
            return None
        from tui.engine.readers.traces.files import traces_in

        return next(filter(None, map(format_at, traces_in(path))), None)
    except InputError:
        return None


def read(path: Path, options: Options) -> Report:
    from tui.engine.model.exports import Export
    from tui.engine.readers.profile_kernels import kernels_of
    from tui.engine.readers.traces.files import read_trace
    from tui.engine.readers.traces.launches import profile_of

    stamps, trace = stamps_of([path]), read_trace(path)
    if not trace.activities.start.size:
        why = trace.unchecked[0].reason if trace.unchecked else trace.how_to_record
        raise NoKernelsError(f"{path} has no GPU events. {why}")
    exports = (Export(path, profile_of(trace)),)
    kernels, notes = kernels_of(exports, options)
    return Report(
        path,
        # `gpulens profile` filters nsys's list, whose gaps then say nothing.
        f"{trace.origin} profile" if format_at(path) == "nsys_csv" else "trace",
        tuple(_of_vendor(kernel, trace.vendor) for kernel in kernels),
        notes=notes,
        stamps={**stamps_of(trace.files), **stamps},
        unchecked=tuple(trace.unchecked),
        exports=exports,
    )


def _of_vendor(kernel: Kernel, vendor: Literal["nvidia", "amd"]) -> Kernel:
    lanes = fixed_lanes(kernel.arch)
    return replace(kernel, vendor=vendor, resources=replace(kernel.resources, lanes=lanes))
