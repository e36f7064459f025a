"""Taking errors out of host code, so that the kernels beside it compile.

Host code matters only for the templates that it instantiates. So a statement that instantiates
none goes whole, and in any other the least part that holds the error gives way to a placeholder
that converts to anything. The placeholder is host code itself, so device code cannot use it.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from tui.engine.cpp import dependents
from tui.engine.cpp.syntax import enclosing
from tui.engine.cpp.translation_unit import Part, TranslationUnit, mentions_device
from tui.engine.model import Location

if TYPE_CHECKING:
    from tree_sitter import Node

PLACEHOLDER = "gpulens_unknown"
DEFINITION = f"""template <unsigned> struct {PLACEHOLDER} {{
  void *handle;
  template <class... Any> {PLACEHOLDER}(const Any &...);
  template <class Any> operator Any() const &;
  template <class Any> operator Any() &&;
}};
"""
_VALUE = f"{PLACEHOLDER}<0>()"
_OF_A_NAME = ("qualified_identifier", "template_type", "template_function", "dependent_name")
_LISTS = (
    *("argument_list", "kernel_call_syntax", "initializer_list"),
    *("condition_clause", "parenthesized_expression"),
)
_VALUE_FIELDS = ("value", "default_value", "condition", "update")
_BODY_FIELDS = ("body", "consequence")
_BLOCKS = ("compound_statement", "case_statement", "else_clause", "labeled_statement")
_NAMES_ONLY = ("using_declaration", "namespace_alias_definition")


class DeviceCodeError(Exception):
    """The error is, or may be, in what a kernel is made from."""


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


class HostEdits:
    """The edits for one run's errors. Methods raise DeviceCodeError for one in device code."""

    def __init__(self, unit: TranslationUnit, is_own: Callable[[str], bool]) -> None:
        self._unit = unit
        self._instantiating = dependents.instantiating_names(unit.parts(is_own))
        self._edits: set[_Edit] = set()
        self.losses: dict[Location, str] = {}  # templates that may have lost an instantiation
        self.altered_types: set[str] = set()  # whose layout is no longer the real one

    def mend(self, position: int, is_unknown_name: bool) -> None:
        part = self._unit.part_at(position)
        token = part.token_at(position)
        self._require_host(part, token)
        if names_only := enclosing(token, *_NAMES_ONLY):
            self._replace(part, names_only, ";")
        elif not is_unknown_name:
            self._mend_value(part, token)
        elif _is_type(part, name := _whole_name(token)):
            self._mend_type(part, name)
        else:
            # The compiler reports a name once in each block.
            scope = enclosing(token, "compound_statement") or token
            for use in part.syntax.uses(part.syntax.text(token), token.end_byte, scope.end_byte):
                if use.type == "identifier":
                    self._require_host(part, use)
                    self._mend_value(part, use)
            self._mend_value(part, name)

    def remove_uses(self, place: Location) -> None:
        """Remove the statements on a line that instantiate templates, or else its first."""
        for start, line in self._unit.lines_of(place):
            words = list(re.finditer(r"\w+", line))
            for word in [w for w in words if w[0] in self._instantiating] or words[:1]:
                part = self._unit.part_at(start)
                token = part.token_at(start + word.start())
                self._require_host(part, token)
                self._remove(part, _statement_of(token))

    def applied(self) -> str:
        """Give the text, with every line in its place."""
        text, pieces, done = self._unit.text, [], 0
        for start, end, new in sorted(self._edits, key=lambda edit: (edit.start, -edit.end)):
            if start >= done:
                kept = "".join(re.findall(r"\n(?:#.*)?", text[start:end]))
                pieces += [text[done:start], new, kept]
                done = end
        return "".join(pieces) + text[done:]

    def _require_host(self, part: Part, token: Node) -> None:
        for node in _outwards(token):
            is_function = node.type in ("function_definition", "lambda_expression")
            if is_function or node.type in ("declaration", "field_declaration"):
                head = part.head(node)
                # What is constant can be worked out for a kernel, or be its template argument.
                if is_function and re.search(r"\bconst(?:expr|eval)\b", head):
                    raise DeviceCodeError
                if mentions_device(head) and (is_function or not _statement_of(node)):
                    raise DeviceCodeError
            elif node.type == "static_assert_declaration":  # the author's own refusal
                raise DeviceCodeError

    def _mend_type(self, part: Part, name: Node) -> None:
        # Distinct types keep overloads distinct.
        number = zlib.crc32(part.syntax.text(name).encode())
        self._replace(part, name, f"{PLACEHOLDER}<{number}u>")
        self._note_altered(part, name)

    def _note_altered(self, part: Part, node: Node) -> None:
        functions = ("function_definition", "function_declarator")
        holder = enclosing(node, *dependents.TYPE_DECLARATIONS, *functions)
        if holder and holder.type in dependents.TYPE_DECLARATIONS:
            outer = enclosing(holder, "type_definition") or holder  # `typedef struct { } name;`
            self.altered_types |= {dependents.declared_name(part, n) for n in (holder, outer)}

    def _mend_value(self, part: Part, token: Node) -> None:
        statement = _statement_of(token)
        if statement and statement.type == "case_statement":
            colon = next(child for child in statement.children if child.type == ":")
            self._edits.add(
                _Edit(part.start + statement.start_byte, part.start + colon.end_byte, "")
            )
            return
        is_declaration = statement is None or statement.type == "declaration"
        if is_declaration or (statement and self._template_in(part, statement)):
            for node in _outwards(token):
                if node == statement:
                    break
                if _is_operand(node) and part.syntax.text(node) != _VALUE:
                    self._replace(part, node, _VALUE)
                    self._note_altered(part, node)
                    return
        self._remove(part, statement)

    def _remove(self, part: Part, statement: Node | None) -> None:
        """An error outside any function stays, as it may follow from one that is mended."""
        if statement and re.search(r"\(\( *global\b", part.syntax.text(statement)):
            raise DeviceCodeError
        if statement:
            self._replace(part, statement, ";")

    def _replace(self, part: Part, node: Node, text: str) -> None:
        start = part.start + node.start_byte
        self._edits.add(_Edit(start, part.start + node.end_byte, text))
        if template := self._template_in(part, node):
            self.losses[self._unit.location_at(start)] = template

    def _template_in(self, part: Part, node: Node) -> str | None:
        code = part.syntax.text(node)
        named = dependents.words_in(code) & self._instantiating
        return min(named, key=code.index, default="a lambda" if mentions_device(code) else None)


def _outwards(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent


def _is_field(node: Node, fields: tuple[str, ...]) -> bool:
    parent = node.parent
    return parent is not None and any(parent.child_by_field_name(f) == node for f in fields)


def _is_operand(node: Node) -> bool:
    """Whether any value may stand in its place."""
    if not node.is_named or node.parent is None or node.type in (*_LISTS[:4], "declaration"):
        return False
    return node.parent.type in _LISTS or _is_field(node, _VALUE_FIELDS)


def _statement_of(token: Node) -> Node | None:
    """The innermost statement around it, if it is in a function's body."""
    for node in _outwards(token):
        if node.parent is None or node.type == "function_definition":
            break
        if node.parent.type == "case_statement" and _is_field(node, ("value",)):
            return node.parent
        is_body = node.parent.type.endswith(("_statement", "_loop")) and _is_field(
            node, _BODY_FIELDS
        )
        if node.is_named and (node.parent.type in _BLOCKS or is_body):
            return node if enclosing(node, "function_definition", "lambda_expression") else None
    return None


def _whole_name(token: Node) -> Node:
    while token.parent and token.parent.type in _OF_A_NAME:
        token = token.parent
    return token


def _is_type(part: Part, name: Node) -> bool:
    """`(name_t)(x)` and `sizeof(name_t)` parse as values, so the convention decides too."""
    is_base = name.parent is not None and name.parent.type == "base_class_clause"
    return is_base or _is_field(name, ("type",)) or part.syntax.text(name).endswith("_t")
