"""A modelled time with its bars, loops and assumptions, for the app and for `gpulens estimate`."""

from collections.abc import Iterator, Sequence

from tui.engine.analysis import time_text
from tui.engine.base.units import brief, percent
from tui.engine.model.estimate import Estimate
from tui.views.spans import Block, Row, bar, paragraph, plain

_BAR, _MOST_LOOPS = 20, 6
INDENT = " " * 7


def unit_rows(estimate: Estimate, most: int | None = None) -> Iterator[Row]:
    """The share of the time that each unit is busy, or that waiting alone would take."""
    shown = [*estimate.busy.items()][:most]
    width = max(len(unit) for unit, _ in shown)
    for unit, share in shown:
        alone = f"  {time_text.rounded_time(ns)}" if (ns := estimate.bounds.get(unit)) else ""
        role = "warning" if unit is estimate.limiter else "info"
        body = [(bar(share, _BAR).replace(" ", "·"), role), (f" {min(share, 1):>4.0%}{alone}", "")]
        yield Row(body, [(f"{INDENT}{unit:<{width}} ", "")])


def loop_rows(estimate: Estimate) -> Iterator[Row]:
    shown = [loop for loop in estimate.loops[:_MOST_LOOPS] if loop.share >= 0.01]
    for number, loop in enumerate(shown):
        where = str(loop.location or f"{loop.offset:04x}")
        count = "" if loop.iterations is None else f"{brief(loop.iterations)} iterations of "
        text = f"{percent(loop.share)} at {where}: {count}{time_text.loop_cost(loop)}"
        yield Row([(text, "")], [(INDENT if number else "Loops  ", "strong")])
    if shown:
        yield plain(f"{INDENT}A busy SM's cycles, for one warp's iteration as unrolled.", "dim")


def assumption_blocks(estimate: Estimate) -> Iterator[Block]:
    yield paragraph(time_text.basis(estimate), "Basis  ")
    yield from (paragraph(text, INDENT) for text in estimate.assumptions)


def gpu_rows(own: Estimate, others: Sequence[tuple[str, Estimate | None]]) -> Iterator[Row]:
    """The fastest first. With a size missing, they compare as they would in a large launch."""
    ordered = sorted(others, key=lambda other: other[1].modelled_ns if other[1] else float("inf"))
    width = max((len(name) for name, _ in others), default=0)
    for number, (name, estimate) in enumerate(ordered):
        gutter = [(INDENT if number else "GPUs   ", "strong"), (f"{name:<{width}}  ", "")]
        if estimate is None:
            yield Row([("cannot launch it", "dim")], gutter)
            continue
        speedup = own.modelled_ns / estimate.modelled_ns
        time = f"{time_text.brief_time(estimate):>8}  " if estimate.time_ns else ""
        change = "the same" if abs(speedup - 1) < 0.01 else time_text.ratio(speedup)
        doubt = "" if estimate.is_held else "  never held against measurements"
        yield Row([(f"{time}{change:<12} {estimate.limiter}", ""), (doubt, "dim")], gutter)
    if others:
        yield plain(
            f"{INDENT}These run the same code. A build for each would differ a little.", "dim"
        )
