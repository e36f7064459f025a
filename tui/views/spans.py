"""Styled text as plain pairs. Nothing here is markup, so the user's text cannot become any."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from tui.engine.base.words import printable
from tui.engine.model import Finding

ROLES = (
    *("dim", "strong", "warning", "info", "error", "good"),
    *("keyword", "name", "number", "string", "comment", "memory", "match"),
)

Span = tuple[str, str]
"""Text, and the role that gives it its style. The empty role is plain."""

SEVERITY_MARKS = {"warning": "▲", "info": "●"}
_BARS = " ▏▎▍▌▋▊▉█"


class Row(NamedTuple):
    body: Sequence[Span] = ()  # scrolls sideways, and is cut to fit
    gutter: Sequence[Span] = ()
    tail: Sequence[Span] = ()  # at the right edge
    tint: int | None = None  # rows with one number get one background

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.body)

    @property
    def whole(self) -> str:
        return "".join(text for text, _ in (*self.gutter, *self.body, *self.tail))


def plain(text: str, role: str = "") -> Row:
    return Row([(text, role)])


def with_code(text: str, role: str = "") -> list[Span]:
    """Words in backquotes are names from the source."""
    parts = re.split(r"`([^`]+)`", text)
    return [(part, "name" if number % 2 else role) for number, part in enumerate(parts)]


def finding_mark(findings: Sequence[Finding]) -> Span:
    """Findings read from a file are drawn hollow."""
    if not findings:
        return " ", ""
    worst = min(findings, key=lambda each: (each.origin != "gpulens", each.severity != "warning"))
    if worst.origin != "gpulens":
        return "△" if worst.severity == "warning" else "○", "dim"
    return SEVERITY_MARKS[worst.severity], worst.severity


def bar(share: float, width: int) -> str:
    eighths = max(round(min(share, 1) * width * 8), share > 0)
    return ("█" * (eighths // 8) + _BARS[eighths % 8].strip()).ljust(width)


def wrapped(row: Row, width: int) -> Iterator[Row]:
    """Later lines are indented past the gutter."""
    indent = sum(cell_len(text) for text, _ in row.gutter)
    room, gutter = max(width - indent, 8), row.gutter
    line: list[Span] = []
    used = 0
    for text, role in row.body:
        for word in re.findall(rf"\s+|\S{{1,{room}}}", text):
            joins = line and not word.isspace() and not line[-1][0].isspace() and len(word) < 3
            if used + cell_len(word) > room + bool(joins) and line and not word.isspace():
                yield Row(line, gutter)
                line, used, gutter = [], 0, [(" " * indent, "")]
            line.append((word, role))
            used += cell_len(word)
    yield Row(line, gutter)


def with_match(spans: Sequence[Span], wanted: str) -> Sequence[Span]:
    start = "".join(text for text, _ in spans).lower().find(wanted) if wanted else -1
    if start < 0:
        return spans
    end, position, result = start + len(wanted), 0, []
    for text, role in spans:
        first, last = (max(edge - position, 0) for edge in (start, end))
        result += [(text[:first], role), (text[first:last], "match"), (text[last:], role)]
        position += len(text)
    return result


def fitted(row: Row, width: int, shift: int) -> list[Span]:
    """Exactly `width` cells, with the first `shift` characters of the body scrolled away."""
    gutter, tail, body = _safe(row.gutter), _safe(row.tail), []
    for text, role in _safe(row.body):
        body.append((text[shift:], role))
        shift = max(shift - len(text), 0)
    room = width - _cells(gutter) - _cells(tail)
    if room < 1:
        return _sized(gutter + body, width)
    if _cells(body) > room:
        return [*gutter, *_sized(body, room - 1), ("…", "dim"), *tail]
    return [*gutter, *_sized(body, room), *tail]


def _safe(spans: Sequence[Span]) -> list[Span]:
    return [
        (text if text.isprintable() else re.sub(r"\s", " ", printable(text)), role)
        for text, role in spans
        if text
    ]


def _cells(spans: Sequence[Span]) -> int:
    return cell_len("".join(text for text, _ in spans))


def _sized(spans: Sequence[Span], width: int) -> list[Span]:
    kept: list[Span] = []
    for text, role in spans:
        size = cell_len(text)
        if size >= width:
            return [*kept, (set_cell_size(text, width), role)]
        kept.append((text, role))
        width -= size
    return [*kept, (" " * width, "")]


class Paragraph(NamedTuple):
    """A row that wraps. Plain rows, such as code, are cut instead."""

    body: list[Span]
    label: str = ""


Block = Row | Paragraph


def paragraph(text: str, label: str = "", role: str = "") -> Paragraph:
    return Paragraph(with_code(text, role), label)
