"""What the Counters tab adds to a kernel's overview, as far as there is room."""

from collections import Counter
from collections.abc import Iterator

from tui.engine.analysis import descriptions
from tui.engine.analysis.hot_spots import HotSpot, hot_spots
from tui.engine.base.units import spelled_bytes
from tui.engine.model import Analysis
from tui.engine.model.estimate import Estimate
from tui.views import memory_graph
from tui.views.counter_panels import Measured
from tui.views.panel_rows import Entry, text_entries
from tui.views.spans import Row, bar, plain
from tui.views.time_rows import unit_rows

_FEWEST_HOT_ROWS = 4  # with their heading
_LEAST_SHARE = 0.005
_MOST_UNITS = 5


def extras(measured: Measured, width: int, room: int) -> list[Entry]:
    analysis, graph = measured.analysis, measured.graph
    hot = list(_hot_lines(analysis)) if analysis else []
    middle: list[Entry] = []
    if graph and not graph.is_empty and width >= memory_graph.WIDTH:
        middle = [Entry(row) for row in memory_graph.graph_rows(graph, measured.topology)]
    elif analysis and analysis.estimate and not measured.sheet:
        middle = list(_modelled(analysis.estimate, width))
    if len(middle) + min(len(hot), _FEWEST_HOT_ROWS) > room:
        middle = []
    left = room - len(middle)
    return [*middle, *(hot[:left] if left > 1 else ())]


def _modelled(estimate: Estimate, width: int) -> Iterator[Entry]:
    yield Entry(plain("How busy each unit is, as modelled", "dim"))
    for row in unit_rows(estimate, _MOST_UNITS):
        yield Entry(row._replace(gutter=[(row.gutter[0][0].lstrip(), "")]))
    if estimate.time_ns:
        sizes = [spelled_bytes(round(size)) for size in estimate.traffic]
        text = "Modelled traffic: L2 {} read, {} written; DRAM {} read, {} written.".format(*sizes)
        yield from text_entries(text, width)


def _hot_lines(analysis: Analysis) -> Iterator[Entry]:
    spots = [spot for spot in hot_spots(analysis) if spot.share >= _LEAST_SHARE]
    if spots:
        kind = "lines" if spots[0].location else "instructions"
        basis = "samples" if spots[0].is_sampled else "modelled time"
        yield Entry(plain(f"Hottest {kind}, by {basis}", "dim"))
    width = max((len(spot.place) for spot in spots), default=0)
    for spot in spots:
        gutter = [
            (f"{spot.place:<{width}} ", ""),
            (f"{spot.spelled_share:>4} ", "strong"),
            (bar(spot.share, 10).replace(" ", "·") + " ", "info"),
        ]
        yield Entry(Row([(_text_of(spot, analysis), "")], gutter), _about(spot, analysis), spot)


def _text_of(spot: HotSpot, analysis: Analysis) -> str:
    source = analysis.kernel.code.source(spot.location.file) if spot.location else None
    if source and spot.location and spot.location.line <= len(source.lines):
        return source.lines[spot.location.line - 1].strip()
    return spot.instruction.operation.text


def _about(spot: HotSpot, analysis: Analysis) -> str:
    reasons = Counter((analysis.kernel.samples or {}).get(spot.instruction.offset, {}))
    stalls = f" It stalls on {descriptions.stall_reasons(reasons)}." if reasons else ""
    return f"Most is at {spot.instruction.operation.text}.{stalls} Enter shows the code."
