"""The values of the constant expressions in a kernel's source, such as an array's extents."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from tui.engine.cpp.host.values import applied, number_in
from tui.engine.cpp.layouts import size_of
from tui.engine.cpp.preprocessor import preprocessed
from tui.engine.cpp.syntax import Syntax, descendants

if TYPE_CHECKING:
    from tree_sitter import Node

_DEEPEST = 12


class Constants:
    """Works from `known` names, and else from the one macro or constant of that name in `texts`."""

    def __init__(self, known: Mapping[str, str], texts: Sequence[str]) -> None:
        self._known, self._texts = known, texts
        self.macros: set[str] = set()  # those relied on, which a flag may have overridden

    def value(self, expression: str, depth: int = 0) -> int | None:
        syntax = Syntax(f"int x = ({expression});")
        node = next(descendants(syntax.root, "parenthesized_expression"), None)
        if node is None or syntax.root.has_error or depth > _DEEPEST:
            return None
        return self._value(syntax, node, depth)

    def size(self, type_text: str, depth: int = 0) -> int | None:
        if (size := size_of(type_text)) or depth > _DEEPEST:
            return size
        meaning = self._meaning(type_text)
        return self.size(meaning, depth + 1) if meaning else None

    def _value(self, syntax: Syntax, node: Node, depth: int) -> int | None:
        text, result = syntax.text(node), None
        match node.type:
            case "number_literal":
                result = number_in(text)
            case "identifier" if meaning := self._meaning(text):
                return self.value(meaning, depth + 1)
            case "parenthesized_expression" if node.named_children:
                return self._value(syntax, node.named_children[-1], depth)
            case "sizeof_expression":
                return self.size(text.removeprefix("sizeof").strip("( )"))
            case "unary_expression" | "binary_expression":
                operands = [self._value(syntax, child, depth) for child in node.named_children]
                value = applied(syntax.text(node.child_by_field_name("operator")), operands)
                return value if isinstance(value, int) else None
        return result if isinstance(result, int) else None

    def _meaning(self, name: str) -> str | None:
        if name in self._known or not name.isidentifier():
            return self._known.get(name)
        texts = [text for text in self._texts if name in text]
        macros = (macro for text in texts for macro in preprocessed(text).macros)
        if bodies := {macro.body for macro in macros if macro.name == name and macro.body}:
            self.macros.add(name)
            return bodies.pop() if len(bodies) == 1 else None
        pattern = re.compile(
            rf"\b(?:const|constexpr|using)\b[\w\s:]*?\b{name}\s*=\s*([^;,]+)[;,]"
            rf"|\btypedef\s+([\w\s:]+?)\s+{name}\s*;"
        )
        found = {"".join(groups).strip() for text in texts for groups in pattern.findall(text)}
        return found.pop() if len(found) == 1 else None
