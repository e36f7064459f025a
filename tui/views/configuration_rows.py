"""The table of a Triton kernel's configurations."""

from collections.abc import Sequence

from tui.engine.analysis.configurations import Configuration, Table, table_of
from tui.engine.analysis.time_text import rounded_time
from tui.engine.base.text_table import text_table
from tui.engine.base.units import percent
from tui.engine.base.words import counted, or_dash
from tui.engine.model import Analysis
from tui.engine.model.triton import short_names
from tui.views.spans import SEVERITY_MARKS, Row, plain

_FIGURES = ("fits", "regs", "spill", "shared", "occ", "findings", "time", "pruned")
_LEAST_NEEDED = (
    "fits",
    "findings",
    "spill",
    "occ",
    "regs",
)  # the reason for pruning tells the first


def title_of(table: Table) -> str:
    kernel, rows = table.kernel, table.configurations
    assert kernel.triton
    gpu = next((row.analysis.estimate.gpu for row in rows if row.analysis.estimate), None)
    modelled = f", modelled on {gpu}" if gpu and any(row.time_ns for row in rows) else ""
    count = counted(len(rows), "configuration")
    return f"{kernel.triton.function} on {kernel.arch}: {count}{modelled}"


def standing(analysis: Analysis, family: Sequence[Analysis]) -> str:
    """Say how a configuration with no fault of its own compares with the others."""
    table = table_of(family)
    best, count = table.configurations[0], len(family)
    own = next(row for row in table.configurations if row.analysis.kernel is analysis.kernel)
    left = f"U keeps {len(table.kept)} of {count} configurations."
    if own.why_pruned and best.time_ns:
        return f"The best takes ~{rounded_time(best.time_ns)}. {left}"
    if len(table.kept) == count:
        return f"Nothing found. U lists its {count} configurations."
    return f"Nothing found. {left}"


def table_rows(table: Table, width: int | None = None) -> list[Row]:
    """Lay out the heading, and then a row for each configuration. Figures give way to a width."""
    settings = [dict(row.settings) for row in table.configurations]
    every = dict.fromkeys(name for own in settings for name in own)
    names = [name for name in every if len({own.get(name) for own in settings}) > 1]
    cells = [
        [*(own.get(name, "-") for name in names), *_figures(row)]
        for own, row in zip(settings, table.configurations, strict=True)
    ]
    heading = [*short_names(names), *_FIGURES]
    first, *lines = text_table(cells, heading, left=[len(heading) - 1])
    for figure in _LEAST_NEEDED:
        if width and max(map(len, [first, *lines])) > width:
            for row in cells:
                row[len(names) + _FIGURES.index(figure)] = ""
            first, *lines = text_table(cells, heading, left=[len(heading) - 1])
    roles = (
        "error" if c.why_unfit else "dim" if c.why_pruned else "" for c in table.configurations
    )
    return [plain(first, "strong"), *map(plain, lines, roles)]


def _figures(row: Configuration) -> list[str]:
    analysis, found = row.analysis, row.analysis.estimate
    counts = ((analysis.count(severity), mark) for severity, mark in SEVERITY_MARKS.items())
    is_modelled = not (found and found.measured_ns)
    return [
        "no" if row.why_unfit else "yes",
        or_dash(analysis.resources.registers),
        or_dash(row.spill_bytes),
        f"{row.shared_bytes:,}",
        "-" if row.occupancy is None else percent(row.occupancy),
        " ".join(f"{count} {mark}" for count, mark in counts if count) or "0",
        f"{'~' if is_modelled else ''}{rounded_time(row.time_ns)}" if row.time_ns else "-",
        row.why_pruned or "",
    ]


def pruning_note(table: Table) -> str:
    rows = table.configurations
    if not table.kept:
        return "None of them can be launched."
    start = f"{len(table.kept)} of {len(rows)} are left"
    if any(row.time_ns for row in rows):
        return f"{start}. Those within the model's error of the best are kept, for these sizes."
    return f"{start}. For times, give the sizes and the grid, as in --grid 'cdiv(n, BLOCK)'."
