"""Choosing a file's reader by what is in it."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from tui.engine.base import cache, plugins
from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.base.files import stamps_of
from tui.engine.base.user_files import head_of, reading, refuse_nuls, refuse_utf16
from tui.engine.model import Report
from tui.engine.model.launch import LaunchFacts, Rank
from tui.engine.project.checkout import is_trusted
from tui.engine.project.launch_order import with_facts
from tui.engine.project.options import Options
from tui.engine.project.settings_file import FILE_NAME, places_for, project_for
from tui.engine.readers import profile_csv
from tui.engine.readers.amd_folder import KIND as WORKLOAD
from tui.engine.readers.launch_entries import with_asked, with_entries


class Reader(Protocol):
    """One that also has `belongs_in_folder(head, path)` is asked about the files of a folder."""

    def recognise(self, head: bytes, path: Path) -> bool: ...

    def read(self, path: Path, options: Options) -> Report: ...


# Modules here. Each is imported only when those before it have declined a file.
READERS = (
    "amd_folder",
    "trace_file",
    "profile_csv",
    "triton.cache_entry",
    "cubin",
    "amd_binary",
    "triton.capture",
    "triton.python_file",
    "binary",
    "amd_assembly",
    "sass_listing",
    "run_spec",
    "roofline",
    "mt4g",
    "gpuscout",
    "ptx_source",
    "cuda_source",
)
DEVICE_CODE = (".ptx", ".cubin", ".fatbin", ".hsaco", ".capture")
"""The suffixes of files that are damaged unless they hold some."""


def reader_for(head: bytes, path: Path) -> Reader | None:
    readers = (cast("Reader", import_module(f"{__package__}.{name}")) for name in READERS)
    return next((reader for reader in readers if reader.recognise(head, path)), None)


def profiled_arch(reports: Iterable[Report]) -> str | None:
    """What a source opened beside these should be built for."""
    profiles = (
        each for report in reports for each in report.files if each.exports or each.kind == WORKLOAD
    )
    return next((kernel.arch for each in profiles for kernel in each.kernels if kernel.arch), None)


def read_file(path: Path, options: Options) -> Report:
    """Read one file, which may have no kernels.

    Source that does not build gives its error in the report.
    """
    head = head_of(path)
    if not head.strip():
        fault = InputError if path.suffix.lower() in DEVICE_CODE else NoKernelsError
        raise fault(f"{path} is empty.")
    reader = reader_for(head, path)
    if reader is None and (content := plugins.converted(path)):
        return _converted(path, content, options)
    if reader is None:
        refuse_utf16(head, path)
        refuse_nuls(head, path, reader_for)
        raise InputError("\n".join([_why_foreign(head, path), *plugins.breakages()]))
    return read_with(reader, path, options)


def read_with(reader: Reader, path: Path, options: Options) -> Report:
    settings = stamps_of(places_for(path))
    with reading(path):
        report = reader.read(path, options)
    return _with_settings(replace(report, stamps={**settings, **report.stamps}), options)


def read_built(path: Path, options: Options) -> Report:
    report = read_file(path, options)
    if report.error:
        raise report.error
    return report


def _converted(path: Path, content: bytes, options: Options) -> Report:
    """What a plugin made of it is kept in the cache, where its lines can be shown from."""
    stamps, digest = stamps_of([path]), hashlib.sha256(content).hexdigest()
    made = cache.kept(f"{path.stem}.converted", digest, lambda each: each.write_bytes(content))
    if reader_for(head_of(made), made) is None:
        raise InputError(f"A plugin turned {path} into nothing that gpulens reads.")
    report = read_built(made, options)
    kernels = tuple(replace(each, input=str(path)) for each in report.kernels)
    return replace(report, path=path, kind="read by a plugin", kernels=kernels, stamps=stamps)


def _with_settings(report: Report, options: Options) -> Report:
    """Add what the command line and the project's settings say of each kernel."""
    project = project_for(report.path, options.twin)
    for_all: list[LaunchFacts] = []
    if project and project.options.block:
        for_all.append(LaunchFacts(Rank.BUILD_TABLE, FILE_NAME, project.options.block))
    notes = [
        f"{file} is another user's, so it is not read."
        for file in places_for(report.path)
        if os.path.isfile(file) and not is_trusted(file, report.path)
    ]
    report = replace(report, notes=(*report.notes, *notes))
    kernels = [with_asked(with_facts(kernel, for_all), options) for kernel in report.kernels]
    if project:
        kernels = [
            replace(with_entries(kernel, project.launches), ignored_rules=project.ignored_rules)
            for kernel in kernels
        ]
    return replace(report, kernels=tuple(kernels))


def _why_foreign(head: bytes, path: Path) -> str:
    if profile_csv.is_named_as_one(path):
        return f"{path} is no profile, roofline or topology: its start {profile_csv.NO_HEADER}."
    if path.suffix.lower() == ".toml":
        return f"{path} is no spec, as it lacks `source` or `kernel`."
    kinds = "CUDA or HIP source, PTX, a binary, a profile, a trace, a roofline or a topology"
    return f"{path} is not {kinds}."
