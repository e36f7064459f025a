"""A folder that Omniperf or rocprofiler-compute wrote. Nothing is ever written into it."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from math import isnan, nan
from pathlib import Path

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.files import stamps_of
from tui.engine.base.outputs import store_folder
from tui.engine.base.user_files import reading
from tui.engine.base.words import counted, listed
from tui.engine.counters.amd.catalogue import catalogue_for, known_architectures
from tui.engine.cpp.names import demangle, short_name, told_apart
from tui.engine.cpp.sources import SourceFiles
from tui.engine.model import Kernel, Report, Resources
from tui.engine.model.architecture import fixed_lanes
from tui.engine.model.launches import DURATION, Dispatch, Launches, Profile
from tui.engine.model.workload import LAUNCH_COLUMNS, TIME, Counts, Workload
from tui.engine.occupancy.calculator import MOST_SGPRS
from tui.engine.project.options import Options
from tui.engine.readers.amd_folder import KIND, LEVEL, RESULTS, ROOFS, SYSTEM, WHOLE
from tui.engine.readers.amd_system import read_roofs, read_system
from tui.engine.readers.amd_tables import MOST_CHANNELS, Pass, read_passes
from tui.engine.readers.ncu_sass import ProfileCode

_DESCRIPTOR = re.compile(r"(\.kd|\s*\[clone \.kd\]|\s*\(\.kd\))$")
_RESOURCES = (
    *("Arch_VGPR", "LDS_Per_Workgroup", "Scratch_Per_Workitem"),
    *("Accum_VGPR", "SGPR", "Workgroup_Size"),
)
_ACCUMULATOR = "SQ_ACCUM_PREV_HIRES"  # what it counts is told only by its file's name


def read_workload(folder: Path, options: Options) -> Report:
    usual = store_folder("config") / "metrics.toml"
    catalogues = [*([usual] if usual.is_file() else []), *options.catalogues]
    stamps = stamps_of([folder, usual, *catalogues])
    try:
        with reading(folder):
            files = sorted(each for each in folder.iterdir() if each.is_file())
            stamps |= stamps_of(each for each in files if _is_part(each.name))
            profile, notes = _read(folder, files, options, catalogues)
    except InputError as error:
        error.stamps = stamps
        raise
    return Report(folder, KIND, _kernels(folder, profile), notes=tuple(notes), stamps=stamps)


def _is_part(name: str) -> bool:
    is_table = WHOLE.fullmatch(name) or RESULTS.fullmatch(name) or LEVEL.search(name)
    return bool(is_table) or name.lower() in (SYSTEM, ROOFS, "timestamps.csv")


def _read(
    folder: Path, files: Sequence[Path], options: Options, catalogues: Sequence[Path]
) -> tuple[Profile, list[str]]:
    named = {each.name.lower(): each for each in files}
    tables = [each for each in files if WHOLE.fullmatch(each.name)][:1]
    tables = tables or _once([each for each in files if RESULTS.fullmatch(each.name)])
    if not tables:
        raise InputError(f"{folder} has no counters: it needs pmc_perf.csv or results_*.csv.")
    if SYSTEM not in named:
        raise InputError(f"{folder} has no {SYSTEM}, which describes the GPU and gives the peaks.")
    system = read_system(named[SYSTEM], options.overrides_for(folder))
    catalogue = catalogue_for(system["gpu_arch"].text.lower(), catalogues)
    main, *others = sorted(read_passes(tables), key=lambda each: bool(LEVEL.search(each.path.name)))
    notes, roofs = [], {}
    for path in _once([each for each in files if LEVEL.match(each.name) and each not in tables]):
        try:
            others += read_passes([path])
        except InputError as error:
            notes.append(f"{error} Metrics that need that file are blank.")
    try:
        roofs = read_roofs(named[ROOFS]) if ROOFS in named else {}
    except InputError as error:
        notes.append(f"{error} The roofline has nominal peaks.")
    counters = dict(main.counters)
    cut = (each.path.name for each in (main, *others) if each.may_be_cut)
    notes += [
        f"{name} does not end in a newline, so its last value may be cut short." for name in cut
    ]
    for other in others:
        notes += _join(counters, main, other)
    counters = _same_channels(counters, system["total_l2_chan"].number)
    workload = Workload(counters, system, catalogue, roofs)
    notes += _what_is_missing(workload, main.path.name)
    dispatches = [Dispatch(each.id, each.name, each.gpu, catalogue.arch) for each in main.labels]
    return Profile(
        KIND,
        dispatches,
        {DURATION: "ns"},
        counters[TIME].astype(np.float64),
        devices=dict.fromkeys({each.gpu for each in dispatches}, workload.model),
        caveat=" ".join(notes),
        workload=workload,
    ), notes


def _once(paths: Sequence[Path]) -> list[Path]:
    """A table that was unpacked beside its .gz is there twice."""
    return [each for each in paths if each.suffix != ".gz" or each.with_suffix("") not in paths]


def _by_launch(table: Pass) -> list[Hashable]:
    """Another run can order its dispatches otherwise, but a kernel's n-th launch is its n-th."""
    seen: Counter[Hashable] = Counter()
    keys: list[Hashable] = [None] * len(table.labels)
    for row, label in sorted(enumerate(table.labels), key=lambda each: each[1].id):
        seen[label.name] += 1
        keys[row] = label.name, seen[label.name]
    return keys


def _rows_in(other: Pass, main: Pass) -> list[int]:
    """Find each of the main table's dispatches in the other: its row, or -1."""

    def matched(keys_of: Callable[[Pass], Sequence[Hashable]]) -> list[int]:
        rows = {key: row for row, key in enumerate(keys_of(other))}
        return [rows.get(key, -1) for key in keys_of(main)]

    if other.labels == main.labels:
        return [*range(len(main.labels))]
    tries = [matched(lambda table: table.labels), matched(_by_launch)]
    if len(other.labels) == len(main.labels):  # the names may have been shortened in one of them
        tries.append(matched(lambda table: [each.id for each in table.labels]))
    return max(tries, key=lambda rows: len(set(rows) - {-1}))


def _join(counters: dict[str, Counts], main: Pass, other: Pass) -> Iterator[str]:
    rows, level = np.array(_rows_in(other, main)), LEVEL.search(other.path.name)
    for name, counts in other.counters.items():
        if level and name not in (TIME, *LAUNCH_COLUMNS):
            stem = level[1].upper()
            name = f"{stem}_ACCUM" if name in (_ACCUMULATOR, f"{stem}_ACCUM") else f"{stem}.{name}"
        if name not in counters:
            counters[name] = np.where(rows[:, None] < 0, nan, counts[rows])
    found = int((rows >= 0).sum())
    for short, whole in ((other, main), (main, other)):
        if (lacking := len(whole.labels) - found) > 0:
            count = counted(lacking, "dispatch", "dispatches")
            yield f"{short.path.name} lacks {count} of {whole.path.name}: it may be cut short."
            return


def _same_channels(counters: dict[str, Counts], stated: float | None) -> dict[str, Counts]:
    """Some profilers write more channels than the GPU has, and some only a part of them."""
    widths = {name: each.shape[1] for name, each in counters.items() if name.endswith("[c]")}
    width = max(widths.values(), default=0)
    is_partial = len(set(widths.values())) > 1
    stated_width = min(max(int(stated or width), 2), MOST_CHANNELS)
    width = stated_width if is_partial else min(width, stated_width)
    return counters | {
        name: np.pad(counters[name], ((0, 0), (0, width - own)), constant_values=nan)
        if own < width
        else counters[name][:, :width]
        for name, own in widths.items()
    }


def _what_is_missing(workload: Workload, table: str) -> Iterator[str]:
    catalogue, counters = workload.catalogue, workload.counters
    if not catalogue.is_known:
        subject = f"gpulens has no formulas for {catalogue.arch}" if catalogue.arch else ""
        yield (
            f"{subject or f'{SYSTEM} names no architecture'}, so there are only dispatches and raw "
            f"counters. --sysinfo gpu_arch=ARCH tries those of {listed(known_architectures())}."
        )
    if untimed := int(np.isnan(counters[TIME]).sum()):
        count = counted(untimed, "dispatch has", "dispatches have")
        yield f"{count} no duration in {table}: the timestamps are equal, cut or missing."
    own = {name: each for name, each in counters.items() if name not in (TIME, *LAUNCH_COLUMNS)}
    if not own:
        yield f"{table} has dispatches and no counters."
    # A column that is empty throughout, such as one of remarks, is no sign of a cut.
    if gaps := [name for name, counts in own.items() if _has_gaps(counts)]:
        more = f" and {counted(len(gaps) - 1, 'other counter')}" if gaps[1:] else ""
        yield (
            f"Some dispatches of {table} lack {gaps[0]}{more}, so it may be cut short. "
            "They are left out of the metrics that need it."
        )


def _has_gaps(counts: Counts) -> bool:
    is_missing = np.isnan(counts)
    return bool((is_missing.any(axis=0) & ~is_missing.all(axis=0)).any())


def _kernels(folder: Path, profile: Profile) -> tuple[Kernel, ...]:
    rows: dict[str, list[int]] = {}
    for row, dispatch in enumerate(profile.dispatches):
        rows.setdefault(dispatch.name, []).append(row)
    counters = profile.workload.counters if profile.workload else {}
    code, kernels = ProfileCode({}, SourceFiles(folder)), []
    for symbol, some in rows.items():
        launches = Launches(((profile, some),))
        [(_, [longest])] = launches.longest.parts
        values = (
            float(counters[name][longest, 0]) if name in counters else nan for name in _RESOURCES
        )
        registers, lds, scratch, agprs, sgprs, threads = (
            None if isnan(each) else int(each) for each in values
        )
        signature = demangle(_DESCRIPTOR.sub("", symbol))
        kernels.append(
            Kernel(
                str(folder),
                symbol,
                short_name(signature),
                signature,
                profile.dispatches[0].arch or None,
                code,
                "amd",
                # SGPRs are given out by 16, which can pass the most that a kernel can name.
                Resources(
                    registers,
                    lds,
                    scratch,
                    max_threads=threads,
                    agprs=agprs,
                    sgprs=sgprs and min(sgprs, MOST_SGPRS),
                    lanes=fixed_lanes(profile.dispatches[0].arch),
                ),
                launches=launches,
            )
        )
    return told_apart(sorted(kernels, key=lambda each: -(each.time_ns or 0)))
