"""A preprocessor's output: which file each part came from, and its syntax, a part at a time."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from tui.engine.cpp.literals import blanked, spaces
from tui.engine.cpp.syntax import Syntax
from tui.engine.model import Location

if TYPE_CHECKING:
    from tree_sitter import Node

DIRECTIVE = re.compile(r"^#.*", re.MULTILINE)
_MARKER = re.compile(r'^# (\d+) "(.*)"[ \d]*\n', re.MULTILINE)
_FOR_THE_DEVICE = re.compile(r"__attribute__ *\(\( *(?:global|device|shared|constant|managed)\b")


class _Run(NamedTuple):
    """The lines between two line markers."""

    file: str
    line: int
    start: int
    end: int


class Part:
    """What one file gave between two includes. Nodes count their offsets from `start`."""

    def __init__(self, text: str, file: str, start: int, end: int) -> None:
        self._text, self.file, self.start, self.end = text, file, start, end

    @cached_property
    def syntax(self) -> Syntax:
        code = DIRECTIVE.sub(lambda line: spaces(line[0]), self._text[self.start : self.end])
        return Syntax(blanked(code))

    def token_at(self, position: int) -> Node:
        offset = position - self.start
        return self.syntax.root.descendant_for_byte_range(offset, offset + 1) or self.syntax.root

    def head(self, node: Node) -> str:
        """A declaration up to its body, with the attributes before it, which the tree lacks."""
        before = node.prev_sibling
        body = node.child_by_field_name("body") or node
        end = node.end_byte if body is node else body.start_byte
        if before is None and node.parent and node.parent.parent:
            return self.syntax.code[node.start_byte : end]
        return self.syntax.code[before.end_byte if before else 0 : end]

    def is_for_device(self, node: Node) -> bool:
        return mentions_device(self.head(node))


def mentions_device(code: str) -> bool:
    return bool(_FOR_THE_DEVICE.search(code))


class TranslationUnit:
    def __init__(self, text: str) -> None:
        self.text = text
        markers = list(_MARKER.finditer(text))
        ends = [*(marker.start() for marker in markers[1:]), len(text)]
        self._runs = [
            _Run(re.sub(r"\\(.)", r"\1", marker[2]), int(marker[1]), marker.end(), end)
            for marker, end in zip(markers, ends, strict=False)
        ]
        self._parts = []
        for file, group in groupby(self._runs, lambda run: run.file):
            runs = list(group)
            self._parts.append(Part(text, file, runs[0].start, runs[-1].end))

    def parts(self, is_wanted: Callable[[str], bool]) -> list[Part]:
        return [part for part in self._parts if is_wanted(part.file)]

    def part_at(self, position: int) -> Part:
        return self._parts[bisect_right(self._parts, position, key=lambda part: part.start) - 1]

    def location_at(self, position: int) -> Location:
        run = self._runs[bisect_right(self._runs, position, key=lambda run: run.start) - 1]
        return Location(run.file, run.line + self.text.count("\n", run.start, position))

    def lines_of(self, place: Location) -> Iterator[tuple[int, str]]:
        """Find the start and text of each line that came from there. A macro can make several."""
        for run in self._runs:
            if run.file == place.file and run.line <= place.line:
                lines = self.text[run.start : run.end].split("\n")
                if (index := place.line - run.line) < len(lines) and lines[index].strip():
                    yield run.start + sum(map(len, lines[:index])) + index, lines[index]
