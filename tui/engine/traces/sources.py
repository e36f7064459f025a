"""The Python source behind a trace's frames. It is parsed, and never run."""

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.user_files import Limit, text_in
from tui.engine.model import Location
from tui.engine.model.trace import Event, Host, Trace
from tui.engine.python.syntax import calls_in, tree_of
from tui.engine.traces.links import Links, frame_location

_LIMIT = Limit(4 << 20, "a traced program's source")
_CALLEE = re.compile(r"<built-in (?:method|function) (\w+).*|.+\(\d+\): (\w+)")


def python_file(location: Location, trace: Trace) -> Path | None:
    """PyTorch cuts the start off a frame's path, so look from here and from the trace's folder."""
    for folder in (Path(), trace.path.parent, trace.path.parent.parent):
        if os.path.isfile(path := folder / location.file):
            return path.absolute()
    return None


def exact_frame(links: Links, row: int) -> str | None:
    """Give the user's frame behind a host event, at the line of the call if the source tells it.

    PyTorch records the line on which a function starts, and the name of what it calls.
    """
    frame = links.line_of(row)
    frames = [event.name for event in links.enclosing(Host.FRAME, row)]
    if frame is None or frame not in frames[1:]:
        return frame
    location, callee = frame_location(frame), _CALLEE.fullmatch(frames[frames.index(frame, 1) - 1])
    if not (location and callee and (path := python_file(location, links.trace))):
        return frame
    function = frame.rpartition(": ")[2]
    with suppress(InputError):
        scopes = _scopes(tree_of(text_in(path, _LIMIT)), function, location.line)
        calls = (call for scope in scopes for call in calls_in(scope, callee[1] or callee[2]))
        if len(lines := {call.func.end_lineno for call in calls}) == 1:
            return f"{location.file}({lines.pop()}): {function}"
    return frame


def _scopes(tree: ast.Module, function: str, line: int) -> Iterator[ast.AST]:
    """Find the code of the function of that name around a line. An edited file may have none."""
    functions = (ast.FunctionDef, ast.AsyncFunctionDef)
    if function == "<module>":
        yield from (node for node in tree.body if not isinstance(node, (*functions, ast.ClassDef)))
    for node in ast.walk(tree):
        if isinstance(node, functions) and node.name == function:
            first = min(part.lineno for part in (node, *node.decorator_list))
            if first <= line <= (node.end_lineno or first):
                yield node


def python_place(links: Links, event: Event) -> tuple[Path, int] | None:
    """Find the file and line on this machine that an event is, or was launched from."""
    row = int(event.trace.activities.call[event.row]) if event.is_on_gpu else event.row
    is_frame = not event.is_on_gpu and event.trace.host.kind[row] == Host.FRAME
    location = frame_location((event.name if is_frame else exact_frame(links, row)) or "")
    path = location and python_file(location, event.trace)
    return (path, location.line) if path and location else None
