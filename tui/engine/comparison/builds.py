"""Opening both sides of a comparison so that they differ only in what was changed."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tui.engine.analysis.coverage import unchecked_in
from tui.engine.analysis.inputs import open_all, open_sides, require_kernels
from tui.engine.base.files import real_path
from tui.engine.base.words import listed
from tui.engine.comparison.revisions import revision_of
from tui.engine.model import Build, Report, Unchecked
from tui.engine.project.options import Options
from tui.engine.project.twins import Twin
from tui.engine.readers import source_unit
from tui.engine.toolchain.shared_flags import FALLBACK


class Opened(NamedTuple):
    old: Report
    new: Report
    old_label: str
    notes: Sequence[str] = ()
    unchecked: Sequence[Unchecked] = ()


def open_both(old: Path, new: Path, options: Options) -> Opened:
    twin = Twin.between(old, new)
    sides = [(old, replace(options, twin=twin)), (new, replace(options, twin=twin.reversed))]
    return _opened(*open_sides(sides), label=str(old), twin=twin)


def open_since(name: str, path: Path, options: Options) -> Opened:
    revision = revision_of(path, name)
    then, now = revision.options_then(options), revision.options_now(options)
    reports = open_sides([(revision.path_of(path), then), (path, now)])
    twin = Twin(revision.copy, revision.work_tree)
    opened = _opened(*reports, label=f"{path} at {revision.label}", twin=twin)
    return opened._replace(unchecked=[*revision.unchecked, *revision.leaks(opened.old)])


class Earlier(NamedTuple):
    reports: Sequence[Report]
    label: str
    notes: Sequence[str]
    unchecked: Sequence[Unchecked]
    left_out: frozenset[str]  # the files of an open folder that git ignores


def open_at(name: str, current: Sequence[Report], options: Options) -> Earlier:
    """Open what these were at a revision. Those that it lacks, such as a profile, are left out."""
    code = [report for report in current if not report.exports] or current
    revision = revision_of(code[0].path, name)
    places = {revision.path_of(now.path): now for now in code if revision.has(now.path)}
    paths = [*places] or [revision.path_of(code[0].path)]
    reports = [*open_all(paths, revision.options_then(options)).values()]
    require_kernels(reports)
    twin = Twin(revision.copy, revision.work_tree)
    notes = [note for then in reports for note in flag_changes(then, places[then.path], twin)]
    unread = (gap for gap in unchecked_in(reports) if gap.kind == "input")
    leaks = (gap for then in reports for gap in revision.leaks(then))
    label = f"{', '.join(now.path.name for now in places.values())} at {revision.label}"
    members = (member.path for now in places.values() for member in now.members)
    ignored = frozenset(str(path) for path in members if revision.ignores(path))
    return Earlier(reports, label, notes, [*revision.unchecked, *unread, *leaks], ignored)


def _opened(*reports: Report, label: str, twin: Twin) -> Opened:
    old, new = reports
    products = [*_lone_products(old, new), *_lone_products(new, old)]
    notes = [*flag_changes(old, new, twin)]
    if products:
        names = listed(str(member.path) for member in products)
        notes.append(f"Left out, as only one side has built its sources: {names}.")
    return Opened(_without(old, products), _without(new, products), label, notes)


def _lone_products(folder: Report, other: Report) -> Iterator[Report]:
    """Find binaries that only this side has, and whose kernels its sources have too."""
    sources = (member for member in folder.members if member.kind == source_unit.KIND)
    compiled = {kernel.signature for member in sources for kernel in member.kernels}
    for member in folder.members if other.members else ():
        is_built = member.kernels and member.kind != source_unit.KIND and not member.exports
        is_lone = not os.path.exists(other.path / member.path.relative_to(folder.path))
        if is_built and is_lone and compiled.issuperset(k.signature for k in member.kernels):
            yield member


def _without(report: Report, products: Sequence[Report]) -> Report:
    paths = {product.path for product in products}
    members = tuple(member for member in report.members if member.path not in paths)
    if len(members) == len(report.members):
        return report
    kernels = tuple(kernel for member in members for kernel in member.kernels)
    return replace(report, members=members, kernels=kernels)


def flag_changes(old: Report, new: Report, twin: Twin) -> Iterator[str]:
    """Say how the two sides' flags differ, once for all the files that differ alike."""
    builds = {real_path(file.path): file.build for file in new.files}
    files: dict[str, list[str]] = {}
    for file in old.files:
        path = twin.counterpart(file.path)
        if file.build and (build := builds.get(path)):
            before, after = _flags(file.build, twin), _flags(build, twin)
            if change := _difference(before, after):
                files.setdefault(change, []).append(path.name)
    for change, names in files.items():
        more = [f"{len(names) - 3} more"] if names[3:] else []
        yield f"The flags of {listed([*names[:3], *more])} differ: {change}."


def _flags(build: Build, twin: Twin) -> dict[str, str]:
    """Map each flag, as the new side would spell it, to the words that describe it."""
    used = [(flag.text, flag.origin) for flag in build.flags if not flag.ignored_because]
    spelled = (
        (text.replace(str(twin.own), str(twin.other)), origin)
        for text, origin in [*used, (build.arch, build.arch_origin)]
        if origin != FALLBACK
    )
    return {text: f"{text} ({origin})" for text, origin in spelled}


def _difference(before: dict[str, str], after: dict[str, str]) -> str:
    sides = {
        "the baseline": [about for text, about in before.items() if text not in after],
        "the current side": [about for text, about in after.items() if text not in before],
    }
    return "; ".join(f"only {side} has {listed(own)}" for side, own in sides.items() if own)
