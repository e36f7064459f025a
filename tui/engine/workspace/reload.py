"""Opening files for the app, where a failure is an outcome and the selected kernel carries over."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tui.engine.analysis.batches import analyse_all
from tui.engine.analysis.coverage import unchecked_in
from tui.engine.analysis.inputs import INCLUDED, open_all, refusal_of
from tui.engine.analysis.profile_links import Linked, link, runs_on
from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path
from tui.engine.cpp.names import base_name
from tui.engine.model import Analysis, Kernel, Report, Unchecked
from tui.engine.project.options import Options
from tui.engine.readers.formats import profiled_arch
from tui.engine.readers.triton.python_file import NOT_LOADED


class Reopened(NamedTuple):
    outcomes: dict[Path, Report | InputError]
    linked: Linked  # of all that is open afterwards
    successor: Analysis | None
    unchecked: Sequence[Unchecked]
    unloaded: Mapping[Path, Sequence[Path]]  # the Python in each path that is not allowed yet


def reopen(
    paths: Sequence[Path],
    options: Options,
    reports: Mapping[Path, Report],
    *,
    reusable: Collection[Path],
    replaced: Collection[Path],
    selected: Kernel | None,
) -> Reopened:
    """Open paths again and analyse the selected kernel, so that the screen changes in one step.

    `reports` are those open now. The `replaced` go if any new path has kernels.
    """

    staying = {path: each for path, each in reports.items() if path not in replaced}
    options = replace(options, profiled_arch=profiled_arch(staying.values()))
    beside = [each for path, each in staying.items() if path not in paths]
    found = open_all(paths, options, (reports[path] for path in reusable), beside)
    arch = profiled_arch(found.values())
    if arch and not options.arch:  # code that was open before the profile is built for its GPU too
        others = [e.path for e in beside if e.build and not runs_on(e.build.arch, arch)]
        found |= open_all(others, replace(options, profiled_arch=arch))
    # A header that was open on its own may be included now.
    included = {real_path(file) for report in found.values() for file in report.sources}
    headers = [e.path for e in beside if e.kernels and real_path(e.path) in included]
    found |= open_all([e for e in headers if e not in found], options, beside, found.values())
    found = {path: _with_last_good(each, reports.get(path)) for path, each in found.items()}
    # A source without kernels, as `src/*.cu` brings in, is no problem among others.
    has_kernels = any(each.kernels for each in found.values())
    outcomes = {
        path: refusal_of([each])
        if each.is_empty and each.kind != INCLUDED and (each.errors or not has_kernels)
        else each
        for path, each in found.items()
    }
    opened = {path: each for path, each in outcomes.items() if isinstance(each, Report)}
    is_new = any(each.kernels for path, each in opened.items() if path not in reports)
    every = list({**(staying if is_new else reports), **opened}.values())
    linked = link(every, options)
    unread = {str(file.path) for report in every for file in report.files if file.error}
    unchecked = [e for e in unchecked_in(every) if e.kind != "input" or e.input not in unread]
    is_kept = selected is None or selected in linked.kernels
    earlier = [kernel for report in reports.values() for kernel in report.kernels]
    successor = _successor(selected, earlier, linked.kernels) if selected and not is_kept else None
    try:
        analysis = next(analyse_all([successor])) if successor else None
    except InputError:
        analysis = None  # selecting it says why
    unloaded = {
        path: [file.path for file in report.files if file.kind == NOT_LOADED]
        for path, report in found.items()
    }
    return Reopened(outcomes, linked, analysis, unchecked, unloaded)


def _with_last_good(folder: Report, before: Report | None) -> Report:
    """A file of it that no longer builds keeps its kernels, as one opened alone does."""
    earlier = {each.path: each for each in before.members if each.kernels} if before else {}
    if not any(each.error and each.path in earlier for each in folder.members):
        return folder
    members = tuple(
        replace(earlier[each.path], error=each.error)
        if each.error and each.path in earlier
        else each
        for each in folder.members
    )
    kernels = tuple(kernel for each in members for kernel in each.kernels)
    return replace(folder, members=members, kernels=kernels)


def _successor(old: Kernel, earlier: Sequence[Kernel], kernels: Sequence[Kernel]) -> Kernel | None:
    """The same kernel, or else the same under other parameters or template arguments."""
    kin = [k for k in kernels if k.input == old.input and base_name(k.name) == base_name(old.name)]
    if old.body:  # its name may be another lambda's by now
        from tui.engine.comparison.pairs import pairs_of

        siblings = [kernel for kernel in earlier if kernel.input == old.input]
        for before, after in pairs_of(siblings, kin, {}):
            if before and after and before.key == old.key:
                return after
    return max(
        kin,
        key=lambda k: (k.signature == old.signature, k.name == old.name, k.arch == old.arch),
        default=None,
    )
