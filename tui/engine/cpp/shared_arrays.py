"""A shared array in the source: its declaration, and whether its layout can be changed."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from tui.engine.cpp.by_value import is_by_value
from tui.engine.cpp.heads import statement_start
from tui.engine.cpp.layouts import size_of
from tui.engine.cpp.preprocessor import are_exclusive, past, preprocessed
from tui.engine.cpp.syntax import Span, Syntax, Variable, enclosing, syntax_of

if TYPE_CHECKING:
    from tree_sitter import Node

_ZERO = re.compile(r"\(*0[xX]?0*[uUlL]*\)*")
_CAST = r"(?:reinterpret_cast\s*<([\w\s]+)\*\s*>\s*\(|\(([\w\s]+)\*\s*\)[\s(]*)"
_ALIGNED_SIZES = (1, 2, 4, 8, 16)  # a float3 can lie across a gap
_DEEPEST_CAST = 6  # nodes
_HAS_EFFECT = re.compile(r"\+\+|--|(?<![=!<>])=(?!=)|<<=|>>=|\w\s*\(|[\[\n]")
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
    return uses_of(text, name, line) is not None


def can_be_reindexed(text: str, name: str, line: int) -> bool:
    """Tell whether, besides that, no other file can use it, and each index can be written twice."""
    uses, root = uses_of(text, name, line), syntax_of(text).root
    is_local = all(
        enclosing(root.descendant_for_byte_range(position, position + 1), "function_definition")
        for position in (array.variable.position for array in declarations_of(text, name, line))
    )
    indices = [text[slice(*index)] for use in uses or () for index in use]
    return uses is not None and is_local and not any(map(_HAS_EFFECT.search, indices))


def widest_cast(text: str, name: str) -> int:
    """Find the size of the largest vector that an element's address is cast to, or 0."""
    kinds = re.findall(rf"{_CAST}\s*&\s*{re.escape(name)}\s*\[", text)
    return max((size_of("".join(kind)) or 0 for kind in kinds), default=0)


def uses_of(text: str, name: str, line: int) -> list[tuple[Span, ...]] | None:
    """List the indices of each use. None unless all take one element, or one vector of them."""
    arrays, source = declarations_of(text, name, line), preprocessed(text)
    ranks = {len(array.variable.extents) for array in arrays}
    if len(ranks) != 1 or not (rank := ranks.pop()) or any(array.is_dynamic for array in arrays):
        return None
    mention = re.compile(rf"(?<![\w.])(?<!->){re.escape(name)}\b")
    if any(mention.search(macro.body or "") for macro in source.macros):
        return None
    syntax, declared = syntax_of(text), {array.variable.position for array in arrays}
    uses = [
        _indices(text, syntax, use)
        for use in mention.finditer(source.code, min(declared), arrays[0].scope_end)
        if use.start() not in declared
    ]
    return uses if all(len(use) == rank for use in uses) else None


def _indices(text: str, syntax: Syntax, use: re.Match[str]) -> tuple[Span, ...]:
    """Find nothing if more than that element can be reached from here."""
    node: Node | None = syntax.root.descendant_for_byte_range(*use.span())
    if node is None or node.type != "identifier":
        return ()
    indices = []
    while node.parent and node.parent.type == "subscript_expression":
        node = node.parent
        indices.append(Span(node.children[-1].start_byte + 1, node.end_byte - 1))
    texts = [syntax.text(index) for index in indices]
    # `tile[0][t]` is the usual way to treat all of it as one row.
    is_flat = len(texts) > 1 and _ZERO.fullmatch(texts[0]) and not _NUMBER.fullmatch(texts[-1])
    return tuple(indices) if not is_flat and is_by_value(text, _vector_at(syntax, node)) else ()


def _vector_at(syntax: Syntax, element: Node) -> Node:
    """Widen an element to `*(float4 *)&element` or `((float4 *)&element)[0]`, if it is in one."""
    node = element
    for _ in range(_DEEPEST_CAST):
        if (parent := node.parent) is None:
            break
        node = parent
        before = syntax.text(Span(node.start_byte, element.start_byte))
        after = syntax.text(Span(element.end_byte, node.end_byte)).replace(")", "").strip()
        match = re.fullmatch(rf"(\*?)[\s(]*?{_CAST}[\s(]*&[\s(]*", before)
        is_one = match and after == ("" if match[1] else "[0]")
        if match and is_one and size_of(match[2] or match[3]) in _ALIGNED_SIZES:
            return node
    return element
