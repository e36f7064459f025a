"""What each chart shows, in the data's own units. The terminal and image files both draw these."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import ceil, floor, inf, log10
from typing import Literal, NamedTuple

from tui.engine.roofline import wording
from tui.engine.roofline.gables import Model
from tui.engine.roofline.model import TO_DEVICE, TO_HOST, Ceiling, Mix, Point, Roofline
from tui.engine.roofline.placing import Placed, usual_roof
from tui.engine.roofline.quantities import brief, figure, spelled_bytes, spelled_time
from tui.engine.words import counted

XY = tuple[float, float]
_CURVE_METHODS = ("", "through L1", "NEON")
_MOST_TRIAL_LINES = 5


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


@dataclass(frozen=True)
class Diagram:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    legend: Sequence[tuple[str, int]] = ()  # what colours mean, where labels do not say
    borders: dict[str, int] = field(default_factory=dict)  # along x, the end of each cache


def _log_axis(label: str, values: Iterable[float], spell: Callable[[float], str] = brief) -> Axis:
    given = list(values)
    return Axis(label, min(given) / 1.3, max(given) * 2, 10, spell)


def _linear_axis(label: str, values: Iterable[float]) -> Axis:
    return Axis(label, 0, max(values) * 1.12, None)


def _rooflike(title: str, series: list[Series], x: Axis, lowest: float, **more: object) -> Diagram:
    heights = [y for each in series for _, y in each.points[-1:]]
    y = Axis("GFLOP/s", min(lowest, *heights) / 1.5, max(heights) * 2.5)
    return Diagram(title, x, y, series, **more)  # type: ignore[arg-type]


def _intensity_axis(lowest: float, highest: float) -> Axis:
    return Axis("FLOP/B", 10 ** floor(log10(lowest)), 10 ** ceil(log10(highest)))


def _legend(results: Sequence[Roofline]) -> list[tuple[str, int]]:
    def named(each: Roofline) -> str:
        is_twin = sum(other.device == each.device for other in results) > 1
        return wording.heading(each) if is_twin else wording.title(each)

    return [(named(each), number) for number, each in enumerate(results)]


def roofline(results: Sequence[Roofline], placed: Sequence[Placed] = ()) -> Diagram | None:
    parts = [part for each in results for part in each.processors()]
    drawn = [(part, roof) for part in parts if (roof := usual_roof(part))]
    if not drawn:
        return None
    ridges = [
        top.value / slope.value
        for part, _ in drawn
        for top in _roofs(part, "compute")
        for slope in _roofs(part, "memory")
        if slope.name not in (TO_DEVICE, TO_HOST) or len(_roofs(part, "memory")) == 1
    ]
    intensities = [each.intensity for each in placed]
    x = _intensity_axis(
        min(*intensities, min(ridges) / 3, inf), max(*intensities, max(ridges) * 4, 0)
    )
    series: list[Series] = []
    for number, (part, roof) in enumerate(drawn):
        tops, slopes = _roofs(part, "compute"), _roofs(part, "memory")
        colours = (number, number) if len(drawn) > 1 else (0, 1)
        for each in sorted(slopes, key=lambda each: each is not roof.memory):
            end = min(tops[0].value / each.value, x.high)
            line = [(x.low, x.low * each.value), (end, end * each.value)]
            series.append(Series(_roof_label(each), line, colours[0]))
        for each in sorted(tops, key=lambda each: each is not roof.compute):
            line = [(each.value / slopes[0].value, each.value), (x.high, each.value)]
            series.append(Series(_roof_label(each), line, colours[1]))
        for each in tops:
            ridge = each.value / roof.memory.value
            series.append(Series(figure(ridge), [(ridge, each.value)], colours[1], "ridge"))
    series += [Series(each.name, [(each.intensity, each.gflops)], 0, "placed") for each in placed]
    lowest = min(roof.memory.value for _, roof in drawn) * x.low
    legend = _legend([part for part, _ in drawn]) if len(drawn) > 1 else []
    return _rooflike("Roofline", series, x, lowest, legend=legend)


def _roofs(result: Roofline, kind: str) -> list[Ceiling]:
    return [each for each in result.roofs if each.kind == kind]


def _roof_label(ceiling: Ceiling) -> str:
    return f"{ceiling.name} {brief(ceiling.value)}"


def rooflines(results: Sequence[Roofline], placed: Sequence[Placed] = ()) -> Iterator[Diagram]:
    """With all threads, and then with each smaller team."""
    first, *others = results
    teams = {each.threads: each for each in first.ceilings if first.is_by_team}
    for threads, ceiling in teams.items() if len(teams) > 1 else [(None, None)]:
        if diagram := roofline([first.of_team(ceiling) if ceiling else first, *others], placed):
            title = f"Roofline, {counted(threads, 'thread')}" if threads else diagram.title
            yield Diagram(title, diagram.x, diagram.y, diagram.series, diagram.legend)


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


def _by_size(points: Iterable[Point], rate: Callable[[Point], float]) -> list[XY]:
    """The best at each size."""
    return sorted(dict(sorted((each.case.working_set, rate(each)) for each in points)).items())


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
                title, _size_axis(series), y, series, _legend(results) * bool(others), first.caches
            )


def throughputs(result: Roofline) -> Iterator[Diagram]:
    def kind(point: Point) -> str:
        case = point.case
        return f"{case.precision} {case.pattern if result.source == 'measured' else _launch(point)}"

    points = (each for each in _on_curves(result) if each.flops_a_trial and not each.case.level)
    for name, group in _grouped(points, kind).items():
        curves = [(label, each) for label, each in _grouped(group, _operations).items()]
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
                for number, point in zip(count(), points[:: len(points) // _MOST_TRIAL_LINES + 1])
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
            y = _linear_axis("speed-up", (y for each in series for _, y in each.points))
            yield Diagram(f"Speed-up over one thread, {pattern}", x, y, series)


def offloading(model: Model, mix: Mix | None) -> Iterator[Diagram]:
    if len(model.processors) < 2:
        return
    best = 1 - model.best().shares[0]
    offloads = sorted({best, *(step / 128 for step in range(129))})
    series = [Series("model", [(each, model.offloading(each).gflops) for each in offloads], 0)]
    if mix and mix.splits:
        series.append(Series("measured", [(e.offload, e.gflops) for e in mix.splits], 1, "dots"))
    series.append(Series("f", [(1 - model.shares[0], model.gflops)], 0, "ridge"))
    y = _linear_axis("GFLOP/s", (y for each in series for _, y in each.points))
    yield Diagram("Rate against offload", Axis("f", 0, 1, None), y, series)


def scaled_rooflines(model: Model) -> Iterator[Diagram]:
    bounds = model.bounds
    knees = [each.intensity for each in bounds] + [e.top / e.slope for e in bounds if e.top < inf]
    x = _intensity_axis(min(knees) / 3, max(knees) * 3)
    lowest = min(each.slope for each in bounds) * x.low
    highest = max(each.top if each.top < inf else each.gflops * 2 for each in bounds)
    series = []
    for number, each in enumerate(bounds):
        knee = min(min(each.top, highest * 2) / each.slope, x.high)
        line = [(x.low, x.low * each.slope), (knee, knee * each.slope)]
        series.append(Series(each.name, line + [(x.high, each.top)] * (each.top < inf), number))
        meeting = (each.intensity, each.gflops)
        series.append(Series("", [(each.intensity, lowest / 1.5), meeting], number, "drop"))
        style: Literal["placed", "ridge"] = "placed" if each in model.bottlenecks else "ridge"
        series.append(Series(brief(each.gflops), [meeting], number, style))
    yield _rooflike("Scaled rooflines", series, x, lowest)
