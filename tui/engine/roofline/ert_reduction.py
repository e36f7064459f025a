"""Reduces raw rows to ceilings, by ERT's method: plateaus in the best curve of bandwidth."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from math import log
from statistics import fmean, median_high

from tui.engine.base.words import printable
from tui.engine.model.roofline import DRAM, Case, Ceiling, Point, Roofline, Run
from tui.engine.roofline.ert_files import RawRun, Row

Curve = list[Point]
_SCANNED = 10_000
_ALIKE = 1.05
_FEWEST_ON_PLATEAU = 7
_LEAST_STEP = 1.25
_FEW_OPERATIONS, _MANY_OPERATIONS = 4, 64
_BY_POSITION = (
    "The file gives no cache sizes, so levels are named by position, as ERT names them, and may "
    "be misnamed. gpulens roofline --caches L2=4M names them by size."
)
_SHADER = (
    "Gables' GPU shader counts a write that it never makes, so its bandwidths are twice too high."
)


def rooflines_of(runs: Iterable[RawRun], caches: Mapping[str, int]) -> list[Roofline]:
    """Reduce the runs to a roofline for each device."""
    devices: dict[object, list[RawRun]] = defaultdict(list)
    for run in runs:
        # Gables names no host, and ERT keeps each run of a host in a folder of its own.
        numbered = (each for each in run.path.parents if each.name.startswith("Run."))
        place = next(numbered, None) if run.host else run.path.parent
        devices[run.host, place, run.kind, run.precision].append(run)
    return [_roofline(each, caches) for each in devices.values()]


def _roofline(runs: Sequence[RawRun], caches: Mapping[str, int]) -> Roofline:
    repeats: dict[Case, list[Row]] = defaultdict(list)
    for run in runs:
        method = "NEON" if "neon-true" in run.path.name.lower() else ""
        blocks, flops = run.counts.get("GPU_BLOCKS"), run.counts["FLOPS"]
        repeats[Case("update", 0, run.threads, run.precision, flops, None, method, blocks)] += (
            run.rows
        )
    curves = [_curve(case, rows) for case, rows in repeats.items()]
    points = [point for curve in curves for point in curve]
    fastest, first = max(points, key=lambda each: each.gflops), runs[0]
    ceilings = [_ceiling(Ceiling("compute", first.precision, fastest.gflops), fastest)]
    ceilings += _memory_ceilings(max(curves, key=_area), caches)
    is_shader = first.kind == "gpu" and first.path.suffix.lower() == ".gables"
    return Roofline(
        printable(f"{first.kind.upper()} of {first.host or first.path.absolute().parent.name}"),
        first.kind,
        "file",
        tuple(ceilings),
        tuple(points),
        first.host,
        caches=dict(caches),
        notes=(
            *_lower_bounds(points),
            *([] if caches else [_BY_POSITION]),
            *([_SHADER] if is_shader else []),
        ),
    )


def _lower_bounds(points: Sequence[Point]) -> Iterator[str]:
    """Few operations wait for memory, and many hide it. Each roof needs a run of its own kind."""
    counts = {each.case.operations for each in points}
    if min(counts) > _FEW_OPERATIONS:
        yield f"Runs have {min(counts)} or more ops per element: memory roofs may be far too low."
    if max(counts) < _MANY_OPERATIONS:
        yield f"Runs have up to {max(counts)} ops per element: the compute roof may be far too low."


def _curve(case: Case, rows: Iterable[Row]) -> Curve:
    points = []
    for size, of_size in groupby(sorted(rows), lambda row: row.working_set):
        by_trials = [[*each] for _, each in groupby(of_size, lambda row: row.trials)]
        runs = (
            Run(same[0].trials, tuple(r.microseconds / 1e6 for r in same)) for same in by_trials
        )
        last = by_trials[-1][0]
        counts = last.bytes / last.trials, last.operations / last.trials
        points.append(Point(replace(case, working_set=size), *counts, tuple(runs)))
    return points


def _area(curve: Curve) -> tuple[float, float]:
    strips = (
        (a.gbytes + b.gbytes) * log(b.case.working_set / a.case.working_set)
        for a, b in pairwise(curve)
    )
    return sum(strips), curve[0].gbytes


def _ceiling(ceiling: Ceiling, point: Point) -> Ceiling:
    case = point.case
    return replace(
        ceiling,
        spread=point.spread,
        threads=case.threads,
        blocks=case.blocks,
        working_set=case.working_set,
    )


def _plateaus(curve: Curve) -> list[Curve]:
    """Find the most crowded band of each stretch of crowded bands, from the fastest down."""
    points = sorted(curve, key=lambda each: each.gbytes)
    rates = [each.gbytes for each in points]
    levels = (rates[-1] * step / _SCANNED for step in range(_SCANNED, 0, -1))
    bands = [
        range(bisect_left(rates, at / _ALIKE), bisect_right(rates, at * _ALIKE)) for at in levels
    ]
    stretches = groupby(bands, lambda band: len(band) >= _FEWEST_ON_PLATEAU)
    return [
        [points[at] for at in max(each, key=len)] for is_crowded, each in stretches if is_crowded
    ]


def _memory_ceilings(curve: Curve, caches: Mapping[str, int]) -> list[Ceiling]:
    def rate(level: Curve) -> float:
        return fmean(each.gbytes for each in level)

    peak = max(curve, key=lambda each: each.gbytes)
    falling, levels = curve[curve.index(peak) :], [[peak]]
    # A curve with too few points for any plateau still ends somewhere.
    for plateau in _plateaus(falling) or [falling[-1:]]:
        if rate(plateau) * _LEAST_STEP < rate(levels[-1]):
            levels.append(plateau)
        elif len(levels) > 1:  # the peak stands as it is
            levels[-1] += plateau
    named: dict[str, Ceiling] = {}
    for number, level in enumerate(levels, 1):
        size = median_high(each.case.working_set for each in level)
        name = DRAM if number == len(levels) else f"L{number}"
        if caches:
            holding = sorted(
                (each for each in caches if caches[each] >= size), key=caches.__getitem__
            )
            beyond = f"past {max(caches, key=caches.__getitem__)}"
            name = holding[0] if holding else DRAM if name == DRAM else beyond
        middle = next(each for each in level if each.case.working_set == size)
        named.setdefault(name, _ceiling(Ceiling("memory", name, rate(level), "update"), middle))
    return list(named.values())
