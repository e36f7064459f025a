"""The memory graph in characters, 78 columns wide."""

from collections.abc import Iterator
from math import inf

from tui.engine.base.units import percent, spelled_bytes
from tui.engine.counters import phrases
from tui.engine.counters.memory_graph import Flow, MemoryGraph, Node
from tui.engine.model.topology import Topology
from tui.views.canvas import Canvas
from tui.views.spans import Row, plain

WIDTH = 78
_SPACE, _FIRST_LEVEL, _BOX, _EDGE = 11, 29, 11, 9  # two columns, and two widths


class _Canvas(Canvas):
    def __init__(self, height: int, width: int, is_change: bool) -> None:
        super().__init__(height, width)
        self.is_change = is_change  # amounts are then ratios, and hit rates differences

    def edge(
        self, row: int, left: int, width: int, text: str, is_load: bool, amount: float | None
    ) -> None:
        role = "dim" if not amount else "info" if is_load else "warning"
        if amount is None:
            text = " - "
        elif self.is_change:
            text, role = _ratio(amount)
        self.arrow(row, left, width, text, is_load, role)

    def hit(self, row: int, column: int, hit: float | None, width: int = 0) -> None:
        """Write a flow's hit rate in that width, or with none a level's beside its name."""
        if hit is None:
            return
        text, role = f"{hit:.0f}% hit" if width else percent(hit / 100), ""
        if self.is_change:
            points, role = _points(hit)
            text = f"hit {points}" if width else points
        self.write(row, column, text.rjust(width), role)


def _ratio(ratio: float) -> tuple[str, str]:
    if abs(ratio - 1) < 0.005:
        return "=", "dim"
    if ratio < 1:
        return f"▼{1 - ratio:.0%}", "good"
    growth = (
        "new" if ratio == inf else f"{ratio - 1:.0%}" if ratio < 2 else f"{phrases.count(ratio)}x"
    )
    return f"▲{growth}", "error"


def _points(points: float) -> tuple[str, str]:
    if abs(points) <= 0.5:
        return "=", "dim"
    return (f"▲{points:.0f}", "good") if points > 0 else (f"▼{-points:.0f}", "error")


def _ways(node: Node) -> Iterator[tuple[bool, Flow]]:
    yield from (
        (is_load, flow) for is_load, flow in ((True, node.loads), (False, node.stores)) if flow
    )


def _physical(topology: Topology | None, name: str) -> list[str]:
    level = topology.level(name) if topology else None
    size = (
        [f"{'≥' if level.is_at_least else ''}{spelled_bytes(level.size_bytes)}"]
        if level and level.size_bytes
        else []
    )
    return size + ([f"{level.latency_cycles:.0f} cyc"] if level and level.latency_cycles else [])


def graph_rows(graph: MemoryGraph, topology: Topology | None, is_change: bool = False) -> list[Row]:
    """A space has a row for its loads and one for its stores, under its name."""
    spaces = (*graph.spaces, graph.shared)
    tops = [
        sum(1 + len([*_ways(each)]) for each in spaces[:number])
        for number in range(len(spaces) + 1)
    ]
    canvas = _Canvas(
        tops[-1] + 1, _FIRST_LEVEL + len(graph.levels) * (_BOX + _EDGE) - _EDGE - 2, is_change
    )
    canvas.box(0, 0, tops[-1] + 1, 3)
    for row, letter in enumerate("KERNEL", max((tops[-1] - 5) // 2, 1)):
        canvas.write(row, 1, letter, "strong")
    canvas.box(0, _FIRST_LEVEL, tops[-2] + 1, _BOX)
    for top, space in zip(tops, spaces, strict=False):
        _space(canvas, top, space, space is graph.shared)
    canvas.write(tops[-1], _SPACE, f"└{'─' * 7}┘", "dim")
    canvas.write(tops[-1], _SPACE + 10, " · ".join(_physical(topology, "shared")), "good")
    first, *outer = graph.levels
    canvas.write(0, _FIRST_LEVEL + 2, first.name, "strong")
    free = tops[1:-2]  # the rows between spaces
    about = _physical(topology, first.name)
    canvas.hit(0, _FIRST_LEVEL + 3 + len(first.name), first.hit)
    for row, text in zip(free, about, strict=False):
        canvas.write(row, _FIRST_LEVEL + 1, text.rjust(_BOX - 2), "good")
    for number, level in enumerate(outer):
        left = _FIRST_LEVEL + _BOX + _EDGE + number * (_BOX + _EDGE - 1)
        width = _BOX - 1
        canvas.box(0, left, tops[-2] + 1, width, level.name)
        canvas.hit(0, left + 3 + len(level.name), level.hit)
        for row, (is_load, flow) in enumerate(_ways(level), 1):
            canvas.edge(row, left - _EDGE, _EDGE, phrases.size(flow.bytes), is_load, flow.bytes)
            canvas.hit(row, left + 1, flow.hit, width - 2)
        for row, text in zip(free, _physical(topology, level.name), strict=False):
            canvas.write(row, left + 1, text[: width - 2].rjust(width - 2), "good")
    legend = (
        "▲ more and ▼ less than the baseline; hit rates in points. - is not measured."
        if is_change
        else "◀ loads and ▶ stores: requests, then bytes, per launch. - is not measured."
    )
    return [*canvas.rows(), plain(legend, "dim")]


def _space(canvas: _Canvas, top: int, space: Node, is_shared: bool) -> None:
    canvas.write(top, _SPACE, f"├{'─' * 7}┤" if top else f"┌{'─' * 7}┐", "dim")
    for row, (is_load, flow) in enumerate(_ways(space), top + 1):
        canvas.edge(row, 3, _SPACE - 3, phrases.count(flow.requests), is_load, flow.requests)
        canvas.write(row, _SPACE, f"│{' ' * 7}│", "dim")
        if is_shared:
            mean = f"{flow.passes or 0:.3g}"
            passes = (
                f"{mean} wavefront{'' if mean == '1' else 's'} per request" if flow.passes else ""
            )
            canvas.write(row, _SPACE + 10, passes)
        else:
            canvas.edge(row, _SPACE + 9, _EDGE, phrases.size(flow.bytes), is_load, flow.bytes)
            canvas.hit(row, _FIRST_LEVEL + 1, flow.hit, _BOX - 2)
    canvas.write(top + 1, _SPACE + 1, space.name, "strong")


def path_rows(graph: MemoryGraph, keys: list[str]) -> Iterator[Row]:
    """A small graph: a line for each way through the named spaces, and one for the levels."""

    def step(level: Node, flow: Flow) -> str:
        hit = "" if flow.hit is None else f" {flow.hit:.0f}% hit"
        return f"{phrases.size(flow.bytes)} {level.name}{hit}"

    for space in (space for space in graph.spaces if space.key in keys):
        for is_load, flow in _ways(space):
            if flow.requests or flow.bytes:
                arrow = " ◀─" if is_load else " ─▶"
                start = f"{phrases.count(flow.requests)} {space.name.lower()}"
                text = f"{start}{arrow} {step(graph.levels[0], flow)}"
                yield plain(text, "info" if is_load else "warning")
    for is_load in (True, False) if keys else ():
        flows = [(level, dict(_ways(level))[is_load]) for level in graph.levels[1:]]
        if any(flow.bytes for _, flow in flows):
            steps = [graph.levels[0].name, *(step(*each) for each in flows)]
            yield plain(
                (" ◀─ " if is_load else " ─▶ ").join(steps), "info" if is_load else "warning"
            )
