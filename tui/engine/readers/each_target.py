"""Compiled code, read once for each `--arch`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.devices.cuda import installed_gpu
from tui.engine.model import Report, Unchecked
from tui.engine.model.architecture import arch_number
from tui.engine.project.options import Options
from tui.engine.toolchain.targets import likeliest_arch, not_shown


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


def chosen_targets(offered: list[str], options: Options) -> list[str]:
    """Choose among a file's targets, which come oldest first."""
    if options.arch:
        wanted = arch_number(options.arch)
        family = [arch for arch in offered if arch_number(arch) == wanted]
        # A GPU also runs the code of an earlier minor version, unless that is an `a` target.
        runs = [a for a in offered if wanted // 10 * 10 <= arch_number(a) < wanted and a[-1] != "a"]
        family = family or runs[-1:]
        return [options.arch] if options.arch in family and options.arch[-1] in "af" else family
    if options.every_arch or not offered:
        return offered
    likeliest = arch_number(likeliest_arch(offered, options.wanted_target, installed_gpu))
    return [arch for arch in offered if arch_number(arch) == likeliest]
