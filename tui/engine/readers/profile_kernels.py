"""The kernels of a profile, from one of its exports or from several together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from math import prod
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.words import shortened
from tui.engine.cpp.names import base_name, best_named, demangle, name_key, short_name, told_apart
from tui.engine.cpp.sources import SourceFiles
from tui.engine.gpu.vendors import any_device
from tui.engine.model import Dim3, Finding, Kernel, Launch, Resources, Unchecked
from tui.engine.model.exports import Export, ProfiledCode, SourcePage
from tui.engine.model.launches import DURATION, Launches, Profile, merged
from tui.engine.project.options import Options
from tui.engine.readers.ncu_flops import Paired, with_flops
from tui.engine.readers.ncu_sass import ProfileCode, is_disassembled

ORIGIN = "profile"  # of a launch
_MOST_SHAPES = 8  # of one kernel. Each is analysed


def _base(name: str) -> str:
    return base_name(short_name(demangle(name)))


def _names(export: Export) -> Counter[str]:
    launched = Counter(each.name for each in (export.profile.dispatches if export.profile else ()))
    for code in export.page.kernels if export.page else ():
        launched[code.name] += code.launches
    counts: Counter[str] = Counter()
    for name, count in launched.items():
        counts[_base(name)] += count
    return counts


def _instructions(export: Export) -> float | None:
    if export.profile:
        at = export.profile.columns.get("smsp__inst_executed.sum")
        return None if at is None else float(export.profile.values[:, at].sum())
    kernels = export.page.kernels if export.page else []
    if not all("warps" in each.figures for each in kernels):
        return None
    return sum(float(each.figures["warps"].sum()) for each in kernels)


def _are_of_one_report(one: Export, other: Export) -> bool:
    if one.profile and other.profile:
        ids = (
            [(d.id, d.process, d.name[:20]) for d in each.dispatches]
            for each in (one.profile, other.profile)
        )
        times = [
            Launches(((each, range(len(each.dispatches))),)).column(DURATION)
            for each in (one.profile, other.profile)
        ]
        return next(ids) == next(ids) and not (abs(times[0] - times[1]) > 0.011 * times[0]).any()
    if one.page and other.page and one.page.has_lines == other.page.has_lines:
        return False
    fewer, more = sorted((_names(one), _names(other)), key=Counter.total)
    if fewer != more:  # by source line, kernels with no line information are left out
        return any(each.page and each.page.has_lines for each in (one, other)) and fewer <= more
    counts = _instructions(one), _instructions(other)
    return not (counts[0] and counts[1] and abs(counts[0] - counts[1]) > 0.02 * counts[0])


def by_report(exports: Sequence[Export]) -> list[list[Export]]:
    """Group exports by report. A source page that fits several goes by the closest file name."""
    groups: list[list[Export]] = []
    for export in sorted(exports, key=lambda each: each.profile is None):
        fitting = [
            group for group in groups if all(_are_of_one_report(export, each) for each in group)
        ]
        if fitting:
            names = [str(group[0].path) for group in fitting]
            closest = get_close_matches(str(export.path), names, n=1, cutoff=0)[0]
            fitting[names.index(closest)].append(export)
        else:
            groups.append([export])
    return groups


def _code_of(pages: Sequence[SourcePage]) -> list[ProfiledCode]:
    """The page by address is whole. The one by source line lends it lines."""
    whole, *others = sorted(pages, key=lambda each: each.has_lines)
    lines = {
        code.start + offset: places
        for page in others
        for code in page.kernels
        for offset, places in code.lines.items()
    }
    return [
        replace(
            code,
            lines={at: lines[code.start + at] for at in code.offsets if code.start + at in lines},
        )
        if lines
        else code
        for code in whole.kernels
    ]


def _sources(path: Path, pages: Sequence[SourcePage]) -> SourceFiles:
    quoted = {file: lines for page in pages for file, lines in page.sources.items()}
    on_disk, embedded = SourceFiles(path), {}
    for file, lines in quoted.items():
        source = on_disk.get(file)  # it has the lines between, unless it has changed since
        if source is None or any(
            source.line(at).strip() != text.strip() for at, text in lines.items()
        ):
            embedded[file] = "\n".join(
                lines.get(at, "") for at in range(1, min(max(lines), 10**6) + 1)
            )
    return SourceFiles(path, embedded)


def kernels_of(
    exports: Sequence[Export], options: Options
) -> tuple[tuple[Kernel, ...], tuple[str, ...]]:
    """Return the kernels, the longest first, and notes on what the exports lack."""
    path = exports[0].path
    profiles, pages = (
        [each.profile for each in exports if each.profile],
        [each.page for each in exports if each.page],
    )
    profile = merged(profiles) if profiles[1:] else next(iter(profiles), None)
    codes = _code_of(pages) if pages else []
    by_symbol: dict[str, ProfiledCode] = {}
    source = ProfileCode(by_symbol, _sources(path, pages))
    kernels, symbols = [], Counter[str]()
    for name, launches, code in with_flops(profile, list(_paired(profile, codes))):
        signature = demangle(max(name, code.name if code else "", key=len))
        symbols[name] += 1
        symbol = name if symbols[name] == 1 else f"{name} #{symbols[name]}"
        kernel = Kernel(str(path), symbol, short_name(signature), signature, options.arch, source)
        if code:
            by_symbol[symbol] = code
            kernel = replace(
                kernel, samples=code.samples, executed=code.executed, profiled_code=code
            )
            kernel = replace(kernel, unchecked=tuple(_holes(kernel, code)))
        kernels.append(_with_launches(kernel, launches) if launches else kernel)
    kernels.sort(key=lambda each: (-(each.time_ns or 0), -(each.sample_count or 0)))
    notes = [f"{path.name}: {profile.caveat}"] if profile and profile.caveat else []
    if not all(map(is_disassembled, codes)):
        notes.append(
            f"{path.name}: this ncu could not disassemble that GPU's code. Use an older one."
        )
    if missing := sum(map(_missing_instructions, codes)):
        notes.append(
            f"{path.name} lacks {missing:,} or more instructions: it is cut short, or they have "
            "no source line. Open the export of --print-source sass with it."
        )
    return told_apart(kernels), tuple(notes)


def _holes(kernel: Kernel, code: ProfiledCode) -> Iterator[Unchecked]:
    if missing := _missing_instructions(code):
        reason = f"The export lacks {missing:,} or more of its instructions."
        advice = "Open the export of --print-source sass with it."
        yield Unchecked("kernel", kernel.name, reason, advice, kernel.input)


def _missing_instructions(code: ProfiledCode) -> int:
    """Count the holes, which only a page by source line can have."""
    if not code.lines or any(each % 16 for each in code.offsets):
        return 0
    return max(code.offsets) // 16 + 1 - len(code.offsets)


def _paired(profile: Profile | None, codes: Sequence[ProfiledCode]) -> Iterator[Paired]:
    rows: dict[tuple[str, str | None], list[int]] = {}
    for row, dispatch in enumerate(profile.dispatches if profile else ()):
        rows.setdefault((dispatch.name, dispatch.arch), []).append(row)
    left, alike = dict.fromkeys(codes), defaultdict(list)
    for each in codes:
        alike[name_key(each.name)].append(each)
    for (name, _), some in rows.items():
        namesakes = [each for each in alike[name_key(name)] if each in left]
        found = best_named(name, namesakes, _name_of) or best_named(name, [*left], _name_of)
        # Names that were cut alike are told apart by their order, which both pages share.
        if code := next(iter(found), None):
            del left[code]
        yield name, Launches(((profile, some),)) if profile else None, code
    yield from ((each.name, None, each) for each in left)


def _name_of(code: ProfiledCode) -> str:
    return code.name


def _whole(launch: Launches, name: str) -> int | None:
    value = launch.first(name)
    return round(value) if value is not None and 0 <= value < 2**63 else None


def launch_of(one: Launches) -> Launch | None:
    def shape(given: Dim3 | None, name: str) -> Dim3 | None:
        x, y, z = (_whole(one, f"launch__{name}_dim_{axis}") for axis in "xyz")
        return given or ((x, y, z) if x and y and z else None)

    block, grid = shape(one.dispatches[0].block, "block"), shape(one.dispatches[0].grid, "grid")
    if not (block and 0 < prod(block) <= 1024):
        return None
    dynamic = _whole(one, "launch__shared_mem_per_block_dynamic")
    return Launch(block, ORIGIN, dynamic, grid, _whole(one, "launch__shared_mem_config_size"))


def _shapes(launches: Launches) -> list[Launch]:
    """Take the longest launch of each block, the longest first."""
    rows: dict[Dim3 | None, list[tuple[Profile, list[int]]]] = defaultdict(list)
    for profile, some in launches.parts:
        of_block = defaultdict(list)
        for row in some:
            of_block[profile.dispatches[row].block].append(row)
        for block, own in of_block.items():
            rows[block].append((profile, own))
    longest = [Launches(tuple(parts)).longest for parts in rows.values()]
    longest.sort(key=lambda one: -(one.total_ns or 0))
    return [*filter(None, map(launch_of, longest[:_MOST_SHAPES]))]


def _with_launches(kernel: Kernel, launches: Launches) -> Kernel:
    longest, shapes = launches.longest, _shapes(launches)
    dispatch, whole = longest.dispatches[0], partial(_whole, longest)
    version = [whole(f"device__attribute_compute_capability_{part}") for part in ("major", "minor")]
    arch = dispatch.arch or (
        f"sm_{version[0]}{version[1] or 0}" if version[0] else _arch_of(launches.device)
    )
    return replace(
        kernel,
        arch=arch or kernel.arch,
        resources=Resources(
            whole("launch__registers_per_thread"), whole("launch__shared_mem_per_block_static")
        ),
        launch=next(iter(shapes), None),
        other_launches=tuple(shapes[1:]),
        launches=launches,
        imported_findings=tuple(_findings(launches)),
    )


def _arch_of(device: str | None) -> str | None:
    try:
        return any_device(device).capability.arch if device else None
    except InputError:
        return None


def _findings(launches: Launches) -> Iterator[Finding]:
    for rule in (each for each in launches.rules if each.severity == "warning"):
        first, *rest = re.split(r"(?<=[a-z)%]\.)\s+(?=[A-Z])", rule.text, maxsplit=1)
        gain = f"Nsight Compute estimates a speedup of {rule.speedup:.0f}%." if rule.speedup else ""
        yield Finding(
            rule.name,
            "warning",
            shortened(first, 240),
            " ".join(rest),
            gain,
            (),
            None,
            origin="ncu",
        )
