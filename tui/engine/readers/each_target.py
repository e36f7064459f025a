"""Compiled code, read once for each `--arch`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.model import Report, Unchecked
from tui.engine.project.options import Options
from tui.engine.toolchain.targets import not_shown


def read_each_target(
    read: Callable[[Path, Options], Report], path: Path, options: Options
) -> Report:
    """Merge the reports. A target that the file lacks is unchecked, if it has another."""
    if not options.archs[1:]:
        return read(path, options)
    reports: list[Report] = []
    errors: list[InputError] = []
    unchecked: list[Unchecked] = []
    for arch in options.archs:
        if reports and not options.every_arch:
            unchecked.append(not_shown(arch, path))
            continue
        try:
            reports.append(read(path, replace(options, arch=arch, more_archs=())))
        except InputError as error:
            errors.append(error)
            advice = "Build it for that target, or leave that --arch out."
            unchecked.append(Unchecked("target", arch, str(error), advice, str(path)))
    if not reports:
        raise errors[0]
    # Two GPUs can run the same code.
    kernels = {(k.symbol, k.arch): k for report in reports for k in report.kernels}
    unchecked += (gap for report in reports for gap in report.unchecked)
    return replace(
        reports[0],
        kernels=tuple(kernels.values()),
        notes=tuple(dict.fromkeys(note for report in reports for note in report.notes)),
        unchecked=tuple(dict.fromkeys(unchecked)),
    )
