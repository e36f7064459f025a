"""Which lambdas reach a launch. Their types have no name, so their lines tell them apart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

from tui.engine.cpp.host.index import Index, Local
from tui.engine.cpp.host.nodes import field, text
from tui.engine.cpp.line_markers import LineMarkers
from tui.engine.cpp.syntax import descendants, enclosing
from tui.engine.model import Location

if TYPE_CHECKING:
    from tree_sitter import Node

_Lines = tuple[str, range]  # with the name of their file


class PassedLambdas:
    def __init__(self, index: Index, markers: LineMarkers) -> None:
        self._index, self._markers = index, markers
        self._lines: dict[tuple[int, ...], set[_Lines]] = {}

    def reaches(self, written: Location, launch: Node, followed: Sequence[Node]) -> bool:
        """Tell whether the launch is given it, by the calls followed or, beyond them, any."""
        key = tuple(call.id for call in (launch, *followed))
        if key not in self._lines:
            self._lines[key] = set(
                filter(None, map(self._lines_of, self._holders(launch, followed)))
            )
        name = PurePath(written.file).name
        return any(file == name and written.line in lines for file, lines in self._lines[key])

    def _holders(self, launch: Node, followed: Sequence[Node]) -> Iterator[Node]:
        """Yield the calls on the way, and the declarations of the variables that they pass."""
        calls, seen = [launch], {launch.id}
        for call in calls:
            yield call
            arguments = field(call, "arguments") or call
            for name in descendants(arguments, "identifier"):
                is_inside = enclosing(name, "lambda_expression") != enclosing(
                    call, "lambda_expression"
                )
                meaning = None if is_inside else self._index.meaning(text(name), name)
                if not isinstance(meaning, Local):
                    continue
                declaration, owner = meaning.found.declaration, meaning.way_out[-1][0]
                if "parameter" not in declaration.type:
                    yield declaration
                elif owner.type == "function_definition":
                    callers = list(filter(None, self._index.callers(owner)))
                    chosen = [caller for caller in callers if caller in followed] or callers
                    calls += (caller for caller in chosen if caller.id not in seen)
                    seen.update(caller.id for caller in chosen)

    def _lines_of(self, node: Node) -> _Lines | None:
        first, last = map(self._markers.location_at, (node.start_byte, node.end_byte))
        if not (first and last):
            return None
        return PurePath(first.file).name, range(first.line, last.line + 1)
