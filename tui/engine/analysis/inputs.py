"""The one way in: paths become Reports."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from tui.engine.analysis import descriptions
from tui.engine.analysis.coverage import offered_instantiations, unbuilt_kernels
from tui.engine.analysis.launch_sources import with_own_launches
from tui.engine.base.errors import InputError, NoKernelsError
from tui.engine.base.files import real_path, stamps_of
from tui.engine.base.jobs import in_parallel
from tui.engine.base.user_files import head_of
from tui.engine.model import Report
from tui.engine.model.topology import Topology
from tui.engine.project.options import Options
from tui.engine.project.settings_file import find_project
from tui.engine.readers import amd_folder, mt4g, profile_csv
from tui.engine.readers.formats import profiled_arch, read_file, read_with
from tui.engine.readers.traces import signatures

if TYPE_CHECKING:
    from tui.engine.readers.folder import Contents

INCLUDED = "included"  # the kind of a file that is compiled as part of another


def open_all(
    paths: Iterable[Path],
    options: Options,
    reusable: Iterable[Report] = (),
    beside: Iterable[Report] = (),
) -> dict[Path, Report]:
    """Open paths in the order given. What cannot be read has its error in its report.

    `reusable` were opened earlier with these options. `beside` stay open, and may include these.
    """
    wanted, folders = list(dict.fromkeys(paths)), dict[Path, "Contents"]()
    reading = _Reading(options, reusable, beside)
    for path in filter(os.path.isdir, wanted):
        from tui.engine.readers import folder  # which imports every reader

        try:
            if not amd_folder.is_workload(os.listdir(path)):  # noqa: PTH208
                folders[path] = folder.contents_of(path, options)
        except (InputError, OSError) as error:
            reading.reports[path] = _unread(path, error)
    reading.read([path for path in wanted if path not in folders], list(folders.values()))
    for path, contents in folders.items():
        try:
            reading.reports[path] = folder.folder_report(contents, reading.reports, options)
        except InputError as error:
            reading.reports[path] = _unread(path, error)
    return {path: reading.reports[path] for path in wanted}


class _Reading:
    """Files in such an order that each is known to be needed on its own before it is compiled."""

    def __init__(self, options: Options, reusable: Iterable[Report], beside: Iterable[Report]):
        self._options = options
        self._reusable = {
            file.path: file
            for report in reusable
            for file in report.files
            if file.kind != INCLUDED and not file.error and not file.members
        }
        self._includers: dict[Path, Report] = {}
        self.reports: dict[Path, Report] = {}
        self._beside: list[Path] = []
        for report in beside:
            self._beside += (file.path for file in report.files if file.build)
            self._note_includes(report.files)

    def read(self, named: Sequence[Path], folders: Sequence["Contents"]) -> None:
        inputs = [*named, *(path for contents in folders for path in contents.inputs)]
        self._read_each([path for path in inputs if _names_its_gpu(path)])
        if arch := profiled_arch(self.reports.values()):  # the others are built for its GPU
            self._options = replace(self._options, profiled_arch=arch)
        if not (folders or named[1:] or self._includers):
            self._read_each(named)
            return
        from tui.engine.readers.cuda_source import CPP_SUFFIXES, HEADER_SUFFIXES
        from tui.engine.readers.folder import named_by_includes, with_kernels

        headers = [path for path in named if path.suffix.lower() in HEADER_SUFFIXES]
        possible = [path for contents in folders for path in contents.sources]
        units = [path for path in inputs if path.suffix.lower() in (".cu", *CPP_SUFFIXES)]
        self._options = replace(self._options, companions=(*units, *self._beside))
        parts = named_by_includes(units, [*units, *headers, *possible])
        later = {*headers, *parts, *filter(self._includer_of, units)}
        self._read_each([path for path in inputs if path not in later])
        among = list({file for report in self.reports.values() for file in report.sources})
        unread = [path for path in possible if not self._includer_of(path)]
        loose = with_kernels(unread, among, self._options)
        self._read_unless_included([p for p in loose if p.suffix.lower() in CPP_SUFFIXES])
        self._read_parts(units, named)
        self._read_unless_included([*headers, *loose])
        for path in (*headers, *possible):
            if path not in self.reports and (includer := self._includer_of(path)):
                self._take_as_included(path, includer, is_named=path in headers)

    def _read_parts(self, units: Sequence[Path], named: Sequence[Path]) -> None:
        """A source that another includes is compiled alone only if its build does so too."""
        from tui.engine.toolchain.compile_commands import compiled_as_cuda

        self._read_unless_included(units)
        for path in units:
            # Its name may be in a header that only the compiler found, or behind a macro.
            includer = self._includer_of(path)
            if includer is None or includer.spec or real_path(path) in compiled_as_cuda(path):
                self._read_each([path])
            elif not self._is_included_by(includer.path, path):
                self.reports.pop(path, None)
                self._take_as_included(path, includer, is_named=path in named)

    def _is_included_by(self, path: Path, other: Path) -> bool:
        includer = self._includer_of(path)
        return includer is not None and includer.path == other

    def _includer_of(self, path: Path) -> Report | None:
        return self._includers.get(real_path(path))

    def _read_unless_included(self, paths: Sequence[Path]) -> None:
        """Compile them all, as only that tells which of them include others."""
        alone = [path for path in paths if path not in self.reports and not self._includer_of(path)]
        reports = dict(zip(alone, in_parallel(self._report_of, alone), strict=True))
        for path in sorted(reports, key=lambda path: -len(reports[path].sources)):
            if not self._includer_of(path):
                self.reports[path] = reports[path]
                self._note_includes([reports[path]])

    def _take_as_included(self, path: Path, includer: Report, is_named: bool) -> None:
        file = str(real_path(path))
        if is_named or any(each.location.file == file for each in includer.definitions):
            note = f"{path} is compiled as part of {includer.path}."
            self.reports[path] = Report(
                path, INCLUDED, (), notes=(note,), stamps=includer.stamps, sources=(path,)
            )

    def _read_each(self, paths: Sequence[Path]) -> None:
        unread = [path for path in dict.fromkeys(paths) if path not in self.reports]
        self.reports.update(zip(unread, in_parallel(self._report_of, unread), strict=True))
        self._note_includes(self.reports[path] for path in unread)

    def _note_includes(self, reports: Iterable[Report]) -> None:
        for report in reports:
            apart = {*map(real_path, (report.path, *report.linked))}
            for source in {*map(real_path, report.sources)} - apart:
                self._includers.setdefault(source, report)

    def _report_of(self, path: Path) -> Report:
        if (kept := self._reusable.get(path)) and not kept.is_outdated:
            return kept
        stamps = stamps_of([path])
        try:
            if os.path.isdir(path):
                report = read_with(amd_folder, path, self._options)
            else:
                report = with_own_launches(read_file(path, self._options), self._options)
            if any(kernel.ignored_rules for kernel in report.kernels[:1]):
                _check_ignored_rules(report)
        except InputError as error:
            error.stamps = {**stamps, **error.stamps}
            return _unread(path, error)
        return report


def _names_its_gpu(path: Path) -> bool:
    """Tell if it may be a profile or a trace, which is read before the code beside it."""
    is_named_so = profile_csv.is_named_as_one(path) or signatures.is_named_as_one(path.name)
    return is_named_so or amd_folder.is_workload_folder(path)


def _check_ignored_rules(report: Report) -> None:
    from tui.engine.rules import rule_names  # which take a tenth of a second to import

    if project := find_project(report.path):
        project.check_ignored_rules(rule_names())


def _unread(path: Path, error: InputError | OSError) -> Report:
    if isinstance(error, OSError):
        error = InputError(f"{path}: {error.strerror}.")
    error.stamps = error.stamps or stamps_of([path])
    if isinstance(error, NoKernelsError):
        return Report(path, "empty", (), notes=(str(error),), stamps=error.stamps)
    return Report(path, "unread", (), stamps=error.stamps, error=error)


def open_path(path: Path, options: Options) -> Report:
    report = open_all([path], options)[path]
    if report.is_empty:
        raise refusal_of([report])
    return report


def open_paths(paths: Iterable[Path], options: Options) -> list[Report]:
    """A source without kernels, as `src/*.cu` brings in, is only noted if there are others."""
    reports = list(open_all(paths, options).values())
    if error := next((report.error for report in reports if report.error), None):
        raise error
    require_kernels(reports)
    return reports


def open_sides(sides: Sequence[tuple[Path, Options]]) -> list[Report]:
    """Each alone, but that a profile says which GPU the others are built for."""
    profiles = {
        path: open_all([path], options)[path] for path, options in sides if _names_its_gpu(path)
    }
    arch = profiled_arch(profiles.values())

    def opened(side: tuple[Path, Options]) -> Report:
        path, options = side
        return profiles.get(path) or open_all([path], replace(options, profiled_arch=arch))[path]

    return list(in_parallel(opened, sides))


def require_kernels(reports: Sequence[Report]) -> None:
    if not any(report.kernels for report in reports):
        raise refusal_of(reports)


def refusal_of(reports: Sequence[Report]) -> InputError:
    """Why they have no kernels to show."""
    if errors := [error for report in reports for error in report.errors]:
        if any(report.error for report in reports) and not errors[1:]:
            return errors[0]
        more = f"\n{len(errors) - 1} more files failed." if errors[1:] else ""
        refusal = InputError(f"{errors[0]}{more}")
        refusal.wanted_options = errors[0].wanted_options
    else:
        files = (file for report in reports for file in report.files)
        unloaded = (gap for file in files for gap in file.unchecked if gap.kind == "input")
        unbuilt = descriptions.unchecked_lines([*unbuilt_kernels(reports), *unloaded])
        notes = (note for report in reports for note in report.notes)
        refusal = NoKernelsError("\n".join([*notes, *unbuilt] if unbuilt else notes_of(reports)))
        refusal.instantiations = offered_instantiations(reports)
    refusal.stamps = {file: stamp for report in reports for file, stamp in report.stamps.items()}
    return refusal


def notes_of(reports: Iterable[Report]) -> list[str]:
    """The reports' notes, plus one for each that adds no kernel and is not listed as unchecked."""
    notes: list[str] = []
    for report in reports:
        notes += report.notes
        is_listed = report.definitions or any(file.unchecked for file in report.files)
        if not (report.kernels or report.notes or report.errors or is_listed):
            notes.append(_why_no_kernels(report))
    return list(dict.fromkeys(notes))


def _why_no_kernels(report: Report) -> str:
    if report.rooflines or report.topology:
        kind, command = (
            ("rooflines", "roofline") if report.rooflines else ("a topology", "topology")
        )
        return f"{report.path} holds {kind} and no kernels. `gpulens {command}` reads it."
    if report.kind == "source":
        return f"{report.path} defines no __global__ function."
    return f"{report.path} holds no kernels that gpulens can read."


def read_topology(path: Path) -> Topology:
    if not mt4g.recognise(head_of(path), path) or not (
        found := mt4g.read(path, Options()).topology
    ):
        raise InputError(f"{path} is not a topology that MT4G wrote, as CSV or JSON.")
    return found
