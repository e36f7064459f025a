"""Writing each line's name beside it, so that a chart needs neither a legend nor colour."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from tui.views.spans import Span

Cell = tuple[int, int]  # column and row
_BLANK = " \u2800"


class Label(NamedTuple):
    texts: Sequence[str]
    role: str
    cells: Sequence[Cell]  # of what it names


def write_labels(
    rows: Sequence[Sequence[Span]], labels: Sequence[Label], columns: range, lines: range
) -> list[list[Span]]:
    """Each goes where it hides least, and is left out if it would hide a mark or another."""
    grid = [[(letter, role) for text, role in row for letter in text] for row in rows]
    for label in labels:
        own = set(label.cells)
        options = [
            (cost + 1.5 * number + order / 25, start, row, text)
            for number, whole in enumerate(label.texts)
            for text in [whole.encode("ascii", "replace").decode()]  # a cell for each letter
            for order, (start, row) in enumerate(_places(label.cells, len(text)))
            if row in lines and start in columns and start + len(text) - 1 in columns
            if (cost := _cost(grid[row], row, range(start, start + len(text)), own)) is not None
        ]
        if options:
            _, start, row, text = min(options)
            grid[row][start : start + len(text)] = [(letter, label.role) for letter in text]
    return [
        [("".join(letter for letter, _ in run), role) for role, run in groupby(row, lambda e: e[1])]
        for row in grid
    ]


def _places(cells: Sequence[Cell], length: int) -> Iterator[Cell]:
    """A level line carries its name, from the right. Another has it beside, from its start."""
    if len(cells) > 1 and len({row for _, row in cells}) == 1:
        yield from ((column - length + 1, row) for column, row in reversed(cells))
    for row, run in groupby(cells, lambda cell: cell[1]):
        across = [column for column, _ in run]
        yield from ((min(across) - length - 1, row), (max(across) + 2, row))
        if len(across) >= length / 2 or len(cells) == 1:
            middle = (min(across) + max(across) - length) // 2 + 1
            yield from ((middle, row - 1), (middle, row + 1))


def _cost(letters: Sequence[Span], row: int, span: range, own: set[Cell]) -> float | None:
    cost = 0.0
    for column in range(max(span.start - 1, 0), min(span.stop + 1, len(letters))):
        letter = letters[column][0]
        if "\u2800" < letter <= "\u28ff" or letter == "┊":
            cost += (column in span) * (0.05 if (column, row) in own or letter == "┊" else 1)
        elif letter not in _BLANK and (column in span or letter.isascii()):
            return None
    return cost
