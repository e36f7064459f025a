"""gpulens for scripts and plugins. All else in the distribution is private."""

import warnings
from collections.abc import Iterable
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
    "UncheckedWarning",
    "__version__",
    "analyze",
]


def analyze(
    path: str | PathLike[str],
    *,
    arch: str | None = None,
    flags: Iterable[str] = (),
    instantiate: Iterable[str] = (),
) -> list[Kernel]:
    """What `gpulens analyze` reports. `flags` are spelled as for nvcc, -I and -D included.

    Whatever is left unchecked gives an `UncheckedWarning`.
    """
    from tui.engine.analysis import descriptions
    from tui.engine.analysis.coverage import unchecked_in
    from tui.engine.analysis.inputs import open_path
    from tui.engine.analysis.kernels import analyse_all
    from tui.engine.project.options import Options, parse_arch

    target = None if arch is None else parse_arch(arch)
    report = open_path(Path(path), Options(target, tuple(flags), tuple(instantiate), None, True))
    if report.errors:
        raise InputError("\n".join(map(str, report.errors)))
    analyses = [replace(analysis, listing=None) for analysis in analyse_all(report.kernels)]
    for line in descriptions.unchecked_lines(unchecked_in([report], analyses)):
        warnings.warn(line, UncheckedWarning, stacklevel=2)
    return [*map(kernel_of, analyses)]
