"""Which reader a file belongs to, judged by what is in it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from tui.engine.discovery import head_of
from tui.engine.errors import InputError, NoKernelsError
from tui.engine.model import Launch, Report
from tui.engine.options import Options
from tui.engine.project import FILE_NAME, find_project
from tui.engine.readers import binary, cubin, cuda_source, gpuscout, ptx_source, roofline


class Reader(Protocol):
    def recognise(self, head: bytes, path: Path) -> bool: ...

    def read(self, path: Path, options: Options) -> Report: ...


READERS: Sequence[Reader] = (cubin, binary, roofline, gpuscout, ptx_source, cuda_source)


def reader_for(head: bytes, path: Path) -> Reader | None:
    return next((reader for reader in READERS if reader.recognise(head, path)), None)


def read_file(path: Path, options: Options) -> Report:
    head = head_of(path)
    if not head.strip():
        raise NoKernelsError(f"{path} is empty.")
    reader = reader_for(head, path)
    if reader is None:
        raise InputError(_why_foreign(head, path))
    try:
        report = reader.read(path, options)
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}.") from error
    if not (report.kernels or report.rooflines):
        raise NoKernelsError(f"{path} holds no kernels.")
    return _with_block(report, options)


def _with_block(report: Report, options: Options) -> Report:
    """The user's block shape goes to the kernels that do not know their own."""
    if options.block:
        launch = Launch(options.block, "--block")
    elif (project := find_project(report.path)) and project.options.block:
        launch = Launch(project.options.block, FILE_NAME)
    else:
        return report
    kernels = tuple(
        each if each.launch else replace(each, launch=launch) for each in report.kernels
    )
    return replace(report, kernels=kernels)


def _why_foreign(head: bytes, path: Path) -> str:
    if path.suffix == ".py":
        return (
            f"{path} is Python. Run it once, then open the cache that it leaves: "
            "~/.triton/cache, /tmp/torchinductor_$USER or ~/.cupy/kernel_cache."
        )
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return f"{path} is UTF-16 text, which the compilers do not read. Save it as UTF-8."
    return f"{path} is not CUDA source, PTX, a CUDA binary, a GPUscout result or a roofline."
