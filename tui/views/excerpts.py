"""The source and the instructions around a finding, to fill the rows that there are."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tui.engine.analysis.hot_spots import hot_spots
from tui.engine.model import Analysis, Finding, Instruction, Kernel, Location, Source
from tui.views.spans import Block, Row, paragraph, plain
from tui.views.syntax import colours_of, instruction_spans


class Focus(NamedTuple):
    title: str
    location: Location | None
    offsets: Sequence[int]


def focus_of(finding: Finding | None, analysis: Analysis) -> Focus:
    """Take the finding's place, or else the kernel's costliest."""
    if finding and (finding.location or finding.offsets):
        return Focus(str(finding.location or "Code"), finding.location, finding.offsets)
    for spot in hot_spots(analysis)[:1]:
        title = f"Costliest: {spot.place}, {spot.spelled_share}"
        return Focus(title, spot.location, [spot.instruction.offset])
    firsts = analysis.listing.first_locations if analysis.listing else ()
    return Focus("Code", firsts[-1] if firsts else None, ())


def filling(focus: Focus, analysis: Analysis, rows: int) -> list[Block]:
    location, above = focus.location, list[Block]()
    if location and (source := analysis.kernel.code.source(location.file)):
        above += source_excerpt(source, location, max(rows // 4, 2))
        stale = "The file was edited after this code was built."
        above.append(paragraph(stale, role="warning") if source.is_stale else Row())
    elif location:
        above.append(plain(f"{location.file} was not found.", "dim"))
    listed = analysis.listing.instructions if analysis.listing else ()
    return [*above, *_instruction_rows(listed, focus.offsets, max(rows - len(above), 2))]


def _instruction_rows(
    listed: Sequence[Instruction], offsets: Sequence[int], rows: int
) -> Iterator[Row]:
    """Show its own instructions, and around the first of them as many others as fit."""
    places = (bisect_left(listed, at, key=lambda item: item.offset) for at in offsets[:rows])
    own = {place for place in places if place < len(listed)}
    hidden = len(offsets) - rows + 1 if len(offsets) > rows else 0
    shown = set(sorted(own)[: rows - bool(hidden)])
    first = min(own, default=0)
    for place in sorted(range(max(first - rows, 0), first + rows), key=lambda at: abs(at - first)):
        if len(shown) + bool(hidden) < rows and place < len(listed):
            shown.add(place)
    for place in sorted(shown):
        operation, is_own = listed[place].operation, place in own
        gutter = f"{'▸' if is_own else ' '}{listed[place].offset:04x}  "
        spans = instruction_spans(operation.text, operation.unit)
        yield Row(spans if is_own or not own else [(operation.text, "dim")], [(gutter, "dim")])
    if hidden:
        yield plain(f"       and {hidden:,} more", "dim")


def source_excerpt(source: Source, location: Location, around: int) -> Iterator[Row]:
    colours = colours_of(source, location.file)
    last = min(location.line + around, len(source.lines))
    for number in range(max(location.line - around, 1), last + 1):
        is_it = number == location.line
        gutter = f"{'▸' if is_it else ' '}{number:>{len(str(last)) + 1}}  "
        yield Row(colours.spans(number), [(gutter, "strong" if is_it else "dim")])


def one_line(finding: Finding, kernel: Kernel) -> Iterator[Row]:
    """The line itself without its indent, for a pane in which the excerpt is out of view."""
    if (at := finding.location) and (source := kernel.code.source(at.file)):
        (indent, role), *rest = colours_of(source, at.file).spans(at.line)
        yield Row([(indent.lstrip(), role), *rest], [(f"{at.line:<4} ", "dim")])
