"""A trace's operators on the GPU's roofline."""

from dataclasses import replace
from string import ascii_uppercase

from tui.engine.analysis.traces import Summary
from tui.engine.roofline.diagrams import rooflines
from tui.engine.traces.rates import Rated
from tui.views.diagram import diagram_rows
from tui.views.spans import Row

LETTERS = ascii_uppercase[:12]


def why_no_chart(summary: Summary) -> str | None:
    if not any(entry.placed for entry in summary.rated):
        return "The trace has no element types, so no operator's bytes are known"
    if summary.datasheet is None:
        return f"The table of GPUs has no peaks for {summary.parts[0].gpu.name or 'an unnamed GPU'}"
    return None


def chart_rows(summary: Summary, chosen: Rated | None, width: int, height: int) -> list[Row]:
    """Draw the costliest by their letters, and the chosen one on top."""
    if (sheet := summary.datasheet) is None:
        return []
    named = dict(zip(LETTERS, summary.rated, strict=False))
    if chosen:
        letter = next((letter for letter, entry in named.items() if entry is chosen), "")
        named = {chosen.name.removeprefix("aten::") + f" {letter}".rstrip(): chosen} | {
            other: entry for other, entry in named.items() if other != letter
        }
    roofs = {ceiling for entry in named.values() for ceiling in entry.roof(sheet) or ()}
    used = replace(sheet, ceilings=tuple(c for c in sheet.ceilings if c in roofs or not roofs))
    points = [replace(e.placed, name=name) for name, e in reversed(named.items()) if e.placed]
    if not points or (diagram := next(rooflines([used], points), None)) is None:
        return []
    series = [series for series in diagram.series if series.style != "ridge"]
    return diagram_rows(replace(diagram, series=series), width, height, None)
