"""The table of a Triton kernel's configurations."""

from tui.engine.analysis.configurations import Configuration, Table
from tui.engine.analysis.time_text import rounded_time
from tui.engine.base.text_table import text_table
from tui.engine.base.units import percent
from tui.engine.base.words import counted, or_dash
from tui.engine.model.triton import short_names
from tui.views.spans import SEVERITY_MARKS, Row, plain

_FIGURES = ("fits", "regs", "spill", "shared", "occ", "findings", "time", "pruned")


def title_of(table: Table) -> str:
    kernel, rows = table.kernel, table.configurations
    assert kernel.triton
    gpu = next((row.analysis.estimate.gpu for row in rows if row.analysis.estimate), None)
    modelled = f", modelled on {gpu}" if gpu and any(row.time_ns for row in rows) else ""
    count = counted(len(rows), "configuration")
    return f"{kernel.triton.function} on {kernel.arch}: {count}{modelled}"


def table_rows(table: Table) -> list[Row]:
    """Lay out the heading, and then a row for each configuration."""
    settings = [dict(row.settings) for row in table.configurations]
    every = dict.fromkeys(name for own in settings for name in own)
    names = [name for name in every if len({own.get(name) for own in settings}) > 1]
    cells = [
        [*(own.get(name, "-") for name in names), *_figures(row)]
        for own, row in zip(settings, table.configurations, strict=True)
    ]
    heading = [*short_names(names), *_FIGURES]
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
