"""What each chart shows, in the data's own units. The terminal and image files both draw these."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from typing import Literal, NamedTuple

from tui.engine.base.units import brief, figure, rate, spelled_bytes, spelled_time
from tui.engine.base.words import counted
from tui.engine.model.roofline import DRAM, Ceiling, Mix, Point, Roofline
from tui.engine.roofline import phrases
from tui.engine.roofline.gables import Model
from tui.engine.roofline.gpu_plan import THROUGH_L1
from tui.engine.roofline.placement import Placed, Roof, usual_roof

XY = tuple[float, float]
_CURVE_METHODS = ("", THROUGH_L1, "NEON")
_MOST_TRIAL_LINES = 5
_MODEL = "the Gables model"


class Axis(NamedTuple):
    label: str
    low: float
    high: float
    base: int | None = 10  # of a logarithmic axis's ticks; None for a linear one
    spell: Callable[[float], str] = brief


class Series(NamedTuple):
    label: str
    points: Sequence[XY]
    colour: int
    style: Literal["line", "drop", "dots", "ridge", "placed"] = "line"
    short_label: str = ""  # for where the other does not fit


@dataclass(frozen=True)
class Diagram:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    legend: Sequence[tuple[str, int]] = ()  # what colours mean, where labels do not say
    borders: dict[str, int] = field(default_factory=dict)  # along x, the end of each cache
    subject: str = ""  # whose figures they are, if not the result's


def _log_axis(label: str, values: Iterable[float], spell: Callable[[float], str] = brief) -> Axis:
    given = list(values)
    return Axis(label, min(given) / 1.3, max(given) * 2, 10, spell)


def _linear_axis(label: str, values: Iterable[float]) -> Axis:
    return Axis(label, 0, max(values) * 1.12, None)


def _rate_axis(series: Sequence[Series], lowest: float, work: str = "FLOP") -> Axis:
    heights = [each.points[-1][1] for each in series]
    return Axis(f"{work}/s", min(lowest, *heights) / 1.5, max(heights) * 2, 10, _whole_rate)


def _whole_rate(giga: float) -> str:
    return brief(giga * 1e9)


def _legend(results: Sequence[Roofline]) -> list[tuple[str, int]]:
    def named(each: Roofline) -> str:
        is_twin = sum(other.device == each.device for other in results) > 1
        return phrases.heading(each) if is_twin else phrases.title(each)

    return [(named(each), number) for number, each in enumerate(results)]


def variants_of(result: Roofline) -> dict[str, Roofline]:
    """List the highest roofs, then those of each pattern, and those of each smaller team."""
    teams = {each.threads or 1: each for each in result.ceilings if result.is_by_team}
    named = {counted(count, "thread"): result.of_team(each) for count, each in teams.items()}
    (name, whole), *smaller = named.items() or [("", result)]
    patterns = dict.fromkeys(each.pattern for each in whole.ceilings if each.name == DRAM)
    by_pattern = {
        f"{name} {pattern}".strip(): replace(
            whole, ceilings=tuple(e for e in whole.ceilings if e.pattern in (None, pattern))
        )
        for pattern in (patterns if len(patterns) > 1 else ())
    }
    return {name: whole, **by_pattern, **dict(smaller)}


def rooflines(results: Sequence[Roofline], placed: Sequence[Placed] = ()) -> Iterator[Diagram]:
    """Draw a chart for each variant of the first result."""
    for name, variant in variants_of(results[0]).items() if results else ():
        parts = [part for each in (variant, *results[1:]) for part in each.processors()]
        if drawn := [(part, roof) for part in parts if (roof := usual_roof(part))]:
            yield _roofline(f"Roofline, {name}" if name else "Roofline", drawn, placed)


def _roofline(
    title: str, drawn: Sequence[tuple[Roofline, Roof]], placed: Sequence[Placed]
) -> Diagram:
    ridges = [
        top.value / slope.value
        for part, roof in drawn
        for top in _roofs(part, "compute")
        for slope in _roofs(part, "memory")
        if slope.value >= roof.memory.value  # transfers' would stretch the chart for little
    ]
    intensities = [each.intensity for each in placed]
    low = min([min(ridges) / 8, *(each / 2 for each in intensities)])
    work = phrases.unit_of_work(*(top.name for part, _ in drawn for top in _roofs(part, "compute")))
    x = Axis(f"{work}/B", low, max([max(ridges) * 16, *(each * 2 for each in intensities)]))
    series = [Series(each.name, [(each.intensity, each.gflops)], 0, "placed") for each in placed]
    for number, (part, roof) in enumerate(drawn):
        series += _roof_series(part, roof, x, *((number, number) if len(drawn) > 1 else (0, 1)))
    y = _rate_axis(series, min(roof.memory.value for _, roof in drawn) * x.low, work)
    legend = _legend([part for part, _ in drawn]) if len(drawn) > 1 else []
    return Diagram(title, x, y, series, legend)


def _roofs(result: Roofline, kind: str) -> list[Ceiling]:
    return [each for each in result.roofs if each.kind == kind]


def _roof_series(
    result: Roofline, roof: Roof, x: Axis, sloped: int, level: int
) -> Iterator[Series]:
    """The usual roofs come first, so that theirs are the labels that find room."""
    tops, slopes = _roofs(result, "compute"), _roofs(result, "memory")
    for alike in sorted([*_alike(tops), *_alike(slopes)], key=lambda each: not {*roof} & {*each}):
        value, names = alike[0].value, _names(alike)
        unit = alike[0].unit.replace("FLOP", phrases.unit_of_work(*(each.name for each in alike)))
        labels = f"{names} {rate(value, unit)}", f"{names} {_whole_rate(value)}"
        if alike[0].kind == "memory":
            end = min(tops[0].value / value, x.high)
            line = [(x.low, x.low * value), (end, end * value)]
            yield Series(labels[0], line, sloped, "line", labels[1])
        else:
            line = [(value / slopes[0].value, value), (x.high, value)]
            yield Series(labels[0], line, level, "line", labels[1])
            ridge = value / roof.memory.value
            yield Series(figure(ridge), [(ridge, value)], level, "ridge")


def _alike(roofs: Sequence[Ceiling]) -> list[list[Ceiling]]:
    """Roofs that would be drawn on top of each other share a line, at the highest of them."""
    groups: list[list[Ceiling]] = []
    for each in roofs:
        if not groups or each.value < groups[-1][0].value * 0.97:
            groups.append([])
        groups[-1].append(each)
    return groups


def _names(alike: Sequence[Ceiling]) -> str:
    first, *others = sorted(each.name for each in alike)
    prefix = "tensor-" if first.startswith("tensor-") else ""
    return "/".join([first, *(each.removeprefix(prefix) for each in others)])


def _grouped(points: Iterable[Point], key: Callable[[Point], str]) -> dict[str, list[Point]]:
    groups = defaultdict(list)
    for point in sorted(points, key=lambda each: (each.case.operations, each.case.working_set)):
        groups[key(point)].append(point)
    return groups


def _on_curves(result: Roofline) -> list[Point]:
    points = [e for e in result.points if e.bytes_a_trial and e.case.method in _CURVE_METHODS]
    team = max((each.case.threads for each in points), default=0)
    return [each for each in points if each.case.threads == team or not result.is_by_team]


def _launch(point: Point) -> str:
    case = point.case
    shape = (
        f"{case.blocks}x{case.threads} threads" if case.blocks else counted(case.threads, "thread")
    )
    return f"{shape} {case.method}".strip()


def _operations(point: Point) -> str:
    return counted(point.case.operations, "op")


def _size_axis(series: Sequence[Series]) -> Axis:
    sizes = [x for each in series for x, _ in each.points]
    return Axis("working set", min(sizes) / 1.2, max(sizes) * 1.2, 2, _short_size)


def _short_size(size: float) -> str:
    return spelled_bytes(size).replace(" ", "").removesuffix("iB")


def _by_size(points: Iterable[Point], height: Callable[[Point], float]) -> list[XY]:
    """Take the best point at each size."""
    return sorted(dict(sorted((each.case.working_set, height(each)) for each in points)).items())


def _bandwidth_curves(result: Roofline) -> dict[str, dict[str, list[Point]]]:
    points = _on_curves(result)
    if result.source != "measured":
        return {
            name: _grouped(each, _operations) for name, each in _grouped(points, _launch).items()
        }
    plain = (each for each in points if each.case.level or each.case.method)
    return {"": _grouped(plain, lambda each: f"{each.case.pattern} {each.case.method}".strip())}


def bandwidths(results: Sequence[Roofline]) -> Iterator[Diagram]:
    first, *others = results
    overlaid = [next(iter(_bandwidth_curves(each).values()), {}) for each in others]
    for name, curves in _bandwidth_curves(first).items():
        series = [
            Series(label, _by_size(points, lambda each: each.gbytes), owner if others else number)
            for owner, each_curves in enumerate([curves, *overlaid])
            for number, (label, points) in enumerate(each_curves.items())
        ]
        if series:
            y = _linear_axis("GB/s", (y for each in series for _, y in each.points))
            title = f"Bandwidth, {name}" if name else "Bandwidth"
            yield Diagram(
                title,
                _size_axis(series),
                y,
                series,
                _legend(results) if others else [],
                first.caches,
            )


def throughputs(result: Roofline) -> Iterator[Diagram]:
    def kind(point: Point) -> str:
        case = point.case
        return f"{case.precision} {case.pattern if result.source == 'measured' else _launch(point)}"

    points = (each for each in _on_curves(result) if each.flops_a_trial and not each.case.level)
    for name, group in _grouped(points, kind).items():
        curves = _grouped(group, _operations).items()
        lines = [(label, each) for label, each in curves if len(each) > 1]
        series = [
            Series(label, _by_size(each, lambda point: point.gflops), number)
            for number, (label, each) in enumerate(lines)
        ]
        if series:
            y = _log_axis("GFLOP/s", (y for each in series for _, y in each.points))
            yield Diagram(f"GFLOP/s, {name}", _size_axis(series), y, series, (), result.caches)


def trial_times(result: Roofline) -> Iterator[Diagram]:
    """A line that starts flat shows the fixed cost of starting a sample."""
    for name, curves in _bandwidth_curves(result).items():
        for label, curve in curves.items():
            points = [each for each in curve if len(each.runs) > 1]
            series = [
                Series(
                    spelled_bytes(point.case.working_set),
                    [(run.trials, min(run.seconds)) for run in point.runs],
                    number,
                )
                for number, point in enumerate(points[:: len(points) // _MOST_TRIAL_LINES + 1])
            ]
            if series:
                x = _log_axis("trials", (x for each in series for x, _ in each.points))
                y = _log_axis("time", (y for each in series for _, y in each.points), spelled_time)
                yield Diagram(
                    ", ".join(filter(None, ["Time against trials", label, name])), x, y, series
                )


def scaling(result: Roofline) -> Iterator[Diagram]:
    for pattern in dict.fromkeys(each.pattern for each in result.ceilings if each.pattern):
        rates: dict[str, list[XY]] = defaultdict(list)
        for each in sorted(result.ceilings, key=lambda each: each.threads or 0):
            if result.is_by_team and each.threads and each.pattern in (None, pattern):
                rates[each.name].append((each.threads, each.value))
        series = [
            Series(name, [(threads, value / line[0][1]) for threads, value in line], number)
            for number, (name, line) in enumerate(rates.items())
            if len(line) > 1
        ]
        if series:
            x = Axis("threads", 1, max(each.points[-1][0] for each in series), 2)
            y = _linear_axis("speedup", (y for each in series for _, y in each.points))
            yield Diagram(f"Speedup over one thread, {pattern}", x, y, series)


def offloading(model: Model, mix: Mix | None) -> Iterator[Diagram]:
    if len(model.processors) < 2:
        return
    best = 1 - model.best().shares[0]
    offloads = sorted({best, *(step / 128 for step in range(129))})
    series = [Series("model", [(each, model.offloading(each).gflops) for each in offloads], 0)]
    if mix and mix.splits:
        series.append(Series("measured", [(e.offload, e.gflops) for e in mix.splits], 1, "dots"))
    series.append(
        Series(f"f = {1 - model.shares[0]:.3g}", [(1 - model.shares[0], model.gflops)], 0, "ridge")
    )
    y = _linear_axis("GFLOP/s", (y for each in series for _, y in each.points))
    yield Diagram("Rate against offload", Axis("f", 0, 1, None), y, series, subject=_MODEL)


def scaled_rooflines(model: Model) -> Iterator[Diagram]:
    bounds = model.bounds
    knees = [each.intensity for each in bounds] + [e.top / e.slope for e in bounds if e.top < inf]
    x = Axis("FLOP/B", min(knees) / 4, max(knees) * 6)
    lowest = min(each.slope for each in bounds) * x.low
    highest = max(each.top if each.top < inf else each.gflops * 2 for each in bounds)
    series = []
    for number, each in enumerate(bounds):
        knee = min(min(each.top, highest * 2) / each.slope, x.high)  # the memory's leaves the chart
        line = [(x.low, x.low * each.slope), (knee, knee * each.slope)]
        series.append(
            Series(each.name, line + ([(x.high, each.top)] if each.top < inf else []), number)
        )
        meeting = (each.intensity, each.gflops)
        series.append(Series("", [(each.intensity, lowest / 1.5), meeting], number, "drop"))
        style: Literal["placed", "ridge"] = "placed" if each in model.bottlenecks else "ridge"
        series.append(Series(_whole_rate(each.gflops), [meeting], number, style))
    yield Diagram(
        "Scaled rooflines",
        x,
        _rate_axis(series, lowest)._replace(high=highest * 2),
        series,
        subject=_MODEL,
    )
