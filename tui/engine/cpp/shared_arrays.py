"""A shared array in the source: its declaration, and whether its layout can be changed."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from tui.engine.cpp.by_value import is_by_value
from tui.engine.cpp.heads import statement_start
from tui.engine.cpp.preprocessor import are_exclusive, past, preprocessed
from tui.engine.cpp.syntax import Syntax, Variable, syntax_of

if TYPE_CHECKING:
    from tree_sitter import Node

_ZERO = re.compile(r"\(*0[xX]?0*[uUlL]*\)*")
_NUMBER = re.compile(r"\d+[uUlL]*")


class SharedArray(NamedTuple):
    variable: Variable
    is_dynamic: bool
    scope_end: int


@lru_cache(maxsize=8)
def shared_variables(text: str) -> tuple[Variable, ...]:
    syntax = syntax_of(text)
    declarations = syntax.declarations_with("__shared__")
    return tuple(variable for node in declarations for variable in syntax.variables(node))


def declarations_of(text: str, name: str, line: int) -> list[SharedArray]:
    """Find the one in scope at a line, or one for each branch of an `#if` that may be live."""
    source = preprocessed(text)
    code, start, end = source.balanced, source.start_of(line), source.start_of(line + 1)
    here = source.branches_at(start)
    found: list[SharedArray] = []
    for variable in reversed(shared_variables(text)):
        position = variable.position
        if variable.name != name or position >= end:
            continue
        scope_end = past(code, position, "{}")
        if found and scope_end != found[0].scope_end:
            break
        if scope_end > start and not are_exclusive(source.branches_at(position), here):
            is_dynamic = "extern" in code[statement_start(code, position) : position].split()
            found.insert(0, SharedArray(variable, is_dynamic, scope_end))
    return found


def is_only_indexed(text: str, name: str, line: int) -> bool:
    """Tell whether each use is known to take one element by value, so padding changes no result."""
    arrays, source = declarations_of(text, name, line), preprocessed(text)
    ranks = {len(array.variable.extents) for array in arrays}
    if len(ranks) != 1 or (rank := ranks.pop()) < 2 or any(array.is_dynamic for array in arrays):
        return False
    mention = re.compile(rf"(?<![\w.])(?<!->){re.escape(name)}\b")
    if any(mention.search(macro.body or "") for macro in source.macros):
        return False
    syntax, declared = syntax_of(text), {array.variable.position for array in arrays}
    return all(
        use.start() in declared or _is_element(text, syntax, use, rank)
        for use in mention.finditer(source.code, min(declared), arrays[0].scope_end)
    )


def _is_element(text: str, syntax: Syntax, use: re.Match[str], rank: int) -> bool:
    node: Node | None = syntax.root.descendant_for_byte_range(*use.span())
    if node is None or node.type != "identifier":
        return False
    indices = []
    while node.parent and node.parent.type == "subscript_expression":
        node = node.parent
        indices.append(syntax.text(node.child_by_field_name("indices"))[1:-1].strip())
    if len(indices) != rank:
        return False
    # `tile[0][t]` is the usual way to treat all of it as one row.
    is_flat = _ZERO.fullmatch(indices[0]) and not _NUMBER.fullmatch(indices[-1])
    return not is_flat and is_by_value(text, node)
