"""Opening files for the app, where a failure is an outcome and the selected kernel carries over."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tui.engine.analysis import analyse_all
from tui.engine.errors import InputError, NoKernelsInSourceError
from tui.engine.files import stamp_of
from tui.engine.linking import Linked, link, runs_on
from tui.engine.model import Analysis, Kernel, Report
from tui.engine.names import base_name
from tui.engine.opening import open_path
from tui.engine.options import Options
from tui.engine.readers.formats import profiled_arch, profiles_first


class Reopened(NamedTuple):
    outcomes: dict[Path, Report | InputError]
    linked: Linked  # of all that is open afterwards
    successor: Analysis | None


def reopen(
    paths: Sequence[Path],
    options: Options,
    reports: Mapping[Path, Report],
    *,
    reusable: Collection[Path],
    replaced: Collection[Path],
    selected: Kernel | None,
) -> Reopened:
    """Also analyses what the selected kernel has become, so that the screen changes in one step.

    `reports` are those open now. The `replaced` go if any new path has kernels.
    """

    def attempt(path: Path, options: Options) -> Report | InputError:
        stamp = stamp_of(path)
        try:
            return open_path(path, options, reports[path] if path in reusable else None)
        except InputError as error:
            error.stamps = {path: stamp, **error.stamps}
            return error

    staying = {path: each for path, each in reports.items() if path not in replaced}
    options = replace(options, profiled_arch=profiled_arch(staying.values()))
    outcomes = profiles_first(paths, options, attempt)
    arch = profiled_arch(each for each in outcomes.values() if isinstance(each, Report))
    if arch and not options.arch:  # code that was open before the profile is built for its GPU too
        for path, report in staying.items():
            if path not in outcomes and report.build and not runs_on(report.build.arch, arch):
                outcomes[path] = attempt(path, replace(options, profiled_arch=arch))
    if any(isinstance(each, Report) and each.kernels for each in outcomes.values()):
        for path, each in outcomes.items():  # as `src/*.cu` or `run.*.csv` brings in
            if isinstance(each, NoKernelsInSourceError):
                outcomes[path] = Report(path, "source", (), notes=(str(each),), stamps=each.stamps)
    opened = {path: each for path, each in outcomes.items() if isinstance(each, Report)}
    is_new = any(each.kernels for path, each in opened.items() if path not in reports)
    linked = link({**(staying if is_new else reports), **opened}.values(), options)
    is_kept = selected is None or selected in linked.kernels
    successor = _successor(selected, linked.kernels) if selected and not is_kept else None
    try:
        return Reopened(outcomes, linked, next(analyse_all([successor])) if successor else None)
    except InputError:
        return Reopened(outcomes, linked, None)  # selecting it says why


def _successor(old: Kernel, kernels: Sequence[Kernel]) -> Kernel | None:
    """The same kernel, or else the same under other parameters or template arguments."""
    kin = (k for k in kernels if k.input == old.input and base_name(k.name) == base_name(old.name))
    return max(
        kin,
        key=lambda k: (k.signature == old.signature, k.name == old.name, k.arch == old.arch),
        default=None,
    )
