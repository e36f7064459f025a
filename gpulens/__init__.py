"""gpulens for scripts and plugins. All else in the distribution is private."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from tui import __version__
from tui.engine.errors import InputError
from tui.engine.public import Advice, Finding, Instruction, Kernel, kernel_of

__all__ = ["Advice", "Finding", "InputError", "Instruction", "Kernel", "__version__", "analyze"]


def analyze(
    path: str | PathLike[str],
    *,
    arch: str | None = None,
    flags: Iterable[str] = (),
    instantiate: Iterable[str] = (),
) -> list[Kernel]:
    """What `gpulens analyze` reports. `flags` are spelled as for nvcc, -I and -D included."""
    from tui.engine.analysis import analyse_all
    from tui.engine.opening import open_path
    from tui.engine.options import Options, parse_arch

    target = None if arch is None else parse_arch(arch)
    report = open_path(Path(path), Options(target, tuple(flags), tuple(instantiate), None, True))
    if report.failures:
        raise InputError("\n".join(report.failures))
    return [*map(kernel_of, analyse_all(report.kernels))]
