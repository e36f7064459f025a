"""Styled text as plain pairs. Nothing here is markup, so the user's text cannot become any."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from tui.engine.model import Finding

Span = tuple[str, str]
"""Text, and the role that gives it its style. The empty role is plain."""

SEVERITY_MARKS = {"warning": "▲", "info": "●"}
_BARS = " ▏▎▍▌▋▊▉█"


class Row(NamedTuple):
    body: Sequence[Span] = ()  # scrolls sideways, and is cut to fit
    gutter: Sequence[Span] = ()
    tail: Sequence[Span] = ()  # at the right edge

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.body)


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
