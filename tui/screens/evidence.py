"""The measurements that bear on a finding, for the Findings tab."""

from collections.abc import Iterator
from functools import lru_cache

from tui.engine.counters import phrases
from tui.engine.counters.catalogue import nvidia
from tui.engine.counters.memory_graph import memory_graph
from tui.engine.counters.nvidia_sheet import stall_meaning
from tui.engine.model import Finding, Kernel
from tui.views import dashboard
from tui.views.counter_panels import Measured
from tui.views.memory_graph import path_rows
from tui.views.spans import Block, Paragraph, Row, bar

_INDENT = "     "


@lru_cache(maxsize=8)
def _measured(kernel: Kernel) -> Measured:
    return dashboard.measured(kernel, kernel.launches)


def verdict(kernel: Kernel) -> Paragraph:
    return Paragraph([(str(_measured(kernel).verdict), "")], "Limit  ")


def evidence(finding: Finding, kernel: Kernel, with_meanings: bool) -> Iterator[Block]:
    """Show metrics of the whole kernel, not of the finding's own instructions."""
    measured, wanted = _measured(kernel), nvidia().evidence.get(finding.rule)
    if wanted is None:
        return
    sheet = measured.sheet
    figures = [sheet.figure(key) for key in wanted.metrics] if sheet else []
    rows = [(e.name, e.value, e.unit, e.meaning) for e in figures if e.value is not None]
    rows += [
        (
            f"Stall: {reason.replace('_', ' ')}",
            measured.stalls.get(reason, 0),
            "%",
            stall_meaning(reason),
        )
        for reason in (wanted.stalls if measured.stalls else ())
    ]
    for number, (name, value, unit, meaning) in enumerate(rows):
        drawn = bar(value / 100, 12).replace(" ", "·") if unit == "%" else ""
        body = [
            (f"{name:<28}", ""),
            (f"{phrases.spelled(value, unit):>7} ", "strong"),
            (drawn, "info"),
        ]
        yield Row(body, [(_INDENT if number else "Seen ", "strong")])
        if with_meanings:
            yield Paragraph([(meaning, "dim")], f"{_INDENT}  ")
    for row in path_rows(memory_graph(sheet), wanted.spaces) if sheet else ():
        yield row._replace(gutter=[(_INDENT, "")])
