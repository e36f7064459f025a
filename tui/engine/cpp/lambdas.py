"""Finding a lambda in its source file, from the places that the compiler gives its code."""

import re
from typing import NamedTuple

from tui.engine.cpp.sources import text_of
from tui.engine.cpp.syntax import enclosing, syntax_of
from tui.engine.model import Source

_TOKEN = re.compile(r"\w+|[^\w\s(),;\[\]{}]")
# Behind a macro, such as KOKKOS_LAMBDA, the grammar sees a block where none can stand.
_AROUND_A_LAMBDA = ("lambda_expression", "argument_list", "ERROR")

Position = tuple[int, int]
"""A line and a column, from 1."""


class Written(NamedTuple):
    line: int  # of its head
    tokens: tuple[str, ...]  # of its body


def lambda_around(source: Source, first: Position, last: Position) -> Written:
    """Find the innermost lambda around both places, or else take the lines between them."""
    text = text_of(source)
    start, end = ((line - 1, max(column - 1, 0)) for line, column in (first, last))
    node = syntax_of(text).root.descendant_for_point_range(start, end)
    while (block := enclosing(node, "compound_statement")) and (node := block.parent):
        if node.type in _AROUND_A_LAMBDA:
            head = node if node.type == "lambda_expression" else block.prev_sibling or block
            body = text[block.start_byte : block.end_byte]
            return Written(head.start_point.row + 1, tuple(_TOKEN.findall(body)))
    lines = text.split("\n")[first[0] - 1 : last[0]]
    return Written(first[0], tuple(_TOKEN.findall(" ".join(lines))))
