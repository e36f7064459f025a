"""gpulens for scripts and plugins. All else in the distribution is private."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from tui import __version__
from tui.engine.analysis.api import (
    Advice,
    Finding,
    Instruction,
    Kernel,
    UncheckedWarning,
    kernel_of,
)
from tui.engine.base.errors import InputError

__all__ = [
    "Advice",
    "Finding",
    "InputError",
    "Instruction",
    "Kernel",
    "KernelError",
    "UncheckedError",
    "UncheckedWarning",
    "__version__",
    "analyze",
    "launch",
]


def analyze(
    path: str | PathLike[str],
    *,
    arch: str | None = None,
    flags: Iterable[str] = (),
    instantiate: Iterable[str] = (),
    arguments: Mapping[str, object] | None = None,
) -> list[Kernel]:
    """What `gpulens analyze` reports. `flags` are spelled as for nvcc, -I and -D included.

    `arguments` are those of `--arg`, as in `{"x_ptr": "*fp16", "n": 4096}`. A Python file that
    defines Triton kernels is loaded.

    Whatever is left unchecked gives an `UncheckedWarning`.
    """
    from tui.engine.analysis import descriptions
    from tui.engine.analysis.batches import analyse_all
    from tui.engine.analysis.coverage import unchecked_in
    from tui.engine.analysis.inputs import open_path
    from tui.engine.model.launch import Rank
    from tui.engine.project.launch_table import facts_in
    from tui.engine.project.options import Options, parse_arch

    target = None if arch is None else parse_arch(arch)
    options = Options(target, tuple(flags), tuple(instantiate), None, True)
    table = {"args": dict(arguments or {})}
    sizes = facts_in(table, Rank.COMMAND_LINE, "the caller", Path(path).suffix == ".py")
    triton = options.triton.allowing(Path(path))
    report = open_path(
        Path(path), replace(options, sizes=sizes if arguments else None, triton=triton)
    )
    if report.errors:
        raise InputError("\n".join(map(str, report.errors)))
    analyses = [replace(analysis, listing=None) for analysis in analyse_all(report.kernels)]
    for line in descriptions.unchecked_lines(unchecked_in([report], analyses)):
        warnings.warn(line, UncheckedWarning, stacklevel=2)
    return [*map(kernel_of, analyses)]


class KernelError(AssertionError):
    """A kernel's fault, hazard or hang. `file` and `line` are None where they are not known."""

    file: str | None = None
    line: int | None = None


class UncheckedError(InputError):
    """The emulator cannot run a kernel, or cannot vouch for its result."""


def launch(
    source: str | PathLike[str] | Sequence[str | PathLike[str]],
    kernel: str,
    *arguments: object,
    grid: int | Sequence[int],
    block: int | Sequence[int],
    shared_bytes: int = 0,
    outputs: Sequence[object] = (),
    symbols: Mapping[str, object] | None = None,
    flags: Iterable[str] = (),
    device: str | None = None,
    races: bool = True,
    timeout_s: float = 10,
) -> str:
    """Run a kernel in a child process, and write what it changes back into the arrays.

    Arrays are NumPy's, or have DLPack. `outputs` are those that it must fill without reading, and
    `symbols` gives `__constant__` and `__device__` variables their values. It runs on `device`,
    which is by default the first GPU or else "emulator", and returns the one that it ran on.

    A fault, a hazard or a hang raises `KernelError`, and leaves the arrays as they were.
    """
    __tracebackhide__ = True  # pytest then shows the test's own line
    from tui.engine.runner.python_launch import case_keys, launched
    from tui.engine.runner.python_values import Given

    keys = {"kernel": kernel, "races": races, "timeout_s": timeout_s}
    keys |= case_keys(source, flags, grid=grid, block=block, shared_bytes=shared_bytes)
    result = launched(keys, lambda built: Given(built, arguments, outputs, symbols or {}), device)
    print(result.printed, end="")
    for note in result.notes:
        warnings.warn(f"{kernel}: {note}", stacklevel=2)
    if result.outcome == "fail":
        error = KernelError(f"{kernel}: {result.message}")
        error.file, error.line = result.location or (None, None)
        raise error
    if result.outcome == "skip":
        raise UncheckedError(f"{kernel}: {result.unchecked[0].reason}")
    if result.outcome == "error":
        raise InputError(result.message)
    return result.device
