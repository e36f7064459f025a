"""Which names of a translation unit lead to a kernel's instantiation, or rest on a given type.

Names are matched as words, whatever their scope, so both answers err towards yes.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from tui.engine.cpp.syntax import Syntax, descendants, syntax_of
from tui.engine.cpp.translation_unit import Part, mentions_device

if TYPE_CHECKING:
    from tree_sitter import Node

TYPE_DECLARATIONS = (
    *("struct_specifier", "class_specifier", "union_specifier"),
    *("type_definition", "alias_declaration"),
)
_LAUNCHING_LIBRARIES = ("thrust", "cub", "Kokkos", "RAJA", "cutlass")
_LAUNCHES = re.compile(r"<<<|\(\( *global\b")
_WORD = re.compile(r"[A-Za-z_]\w*")


def words_in(code: str) -> set[str]:
    return set(_WORD.findall(code))


def declared_name(part: Part, node: Node) -> str:
    return _name_in(part.syntax, node)


def _name_in(syntax: Syntax, node: Node) -> str:
    """The last word of what a function, class, alias or variable is called."""
    while inner := node.child_by_field_name("declarator") or node.child_by_field_name("name"):
        node = inner
    if node.type == "reference_declarator":
        return _name_in(syntax, node.named_children[-1])
    return syntax.text(node)


def launching_templates(header: str) -> set[str]:
    """Its function templates that launch a kernel, which a file that calls one may instantiate."""
    syntax = syntax_of(header)
    bodies = [
        (_name_in(syntax, function), syntax.text(function))
        for template in descendants(syntax.root, "template_declaration")
        for function in descendants(template, "function_definition")
    ]
    return _with_dependents({name for name, code in bodies if _LAUNCHES.search(code)}, bodies)


def instantiating_names(parts: Sequence[Part]) -> set[str]:
    """The templates and lambdas whose use may be what makes a kernel."""
    bodies = [
        (declared_name(part, node), part.head(node) + part.syntax.text(node))
        for part in parts
        for node in _generic_code(part)
    ]
    launching = {name for name, code in bodies if _LAUNCHES.search(code)}
    return _with_dependents({*launching, *_LAUNCHING_LIBRARIES}, bodies)


def _generic_code(part: Part) -> Iterator[Node]:
    for node in descendants(part.syntax.root, "template_declaration", "init_declarator"):
        if node.type == "template_declaration":
            yield from descendants(node, "function_definition", *TYPE_DECLARATIONS)
            yield from (child for child in node.children if child.type == "declaration")
        elif (value := node.child_by_field_name("value")) and value.type == "lambda_expression":
            yield node


def types_built_on(names: Collection[str], parts: Sequence[Part]) -> set[str]:
    bodies = [
        (declared_name(part, node), part.syntax.text(node))
        for part in parts
        for node in descendants(part.syntax.root, *TYPE_DECLARATIONS)
    ]
    return _with_dependents(set(names), bodies)


def words_in_device_code(parts: Sequence[Part]) -> set[str]:
    kinds = ("function_definition", "lambda_expression", "declaration")
    return {
        word
        for part in parts
        if mentions_device(part.syntax.code)
        for node in descendants(part.syntax.root, *kinds)
        if part.is_for_device(node)
        for word in words_in(part.syntax.text(node))
    }


def _with_dependents(names: set[str], bodies: Sequence[tuple[str, str]]) -> set[str]:
    uses = [(name, words_in(code)) for name, code in bodies]
    while more := {name for name, words in uses if not words.isdisjoint(names)} - names:
        names |= more
    return names
