"""Small questions about nodes of the syntax tree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from tui.engine.cpp.syntax import Syntax, descendants

if TYPE_CHECKING:
    from tree_sitter import Node

STRUCTS = ("struct_specifier", "class_specifier")
LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
_JUMPS = ("return_statement", "throw_statement", "break_statement", "continue_statement")
_NAMES = ("identifier", "field_identifier", "type_identifier", "namespace_identifier")
_AROUND_A_NAME = ("qualified_identifier", "template_function", "template_type", "template_method")


def text(node: Node | None) -> str:
    return " ".join((node.text or b"").decode().split()) if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def children(node: Node | None) -> list[Node]:
    return node.named_children if node else []


def ancestors(node: Node) -> Iterator[tuple[Node, Node]]:
    """Yield each node around this one, with its child that leads here."""
    while parent := node.parent:
        yield parent, node
        node = parent


def last_name(node: Node | None) -> str:
    """`run` for `a::run<4>` and `b.run`, and the name that a declarator declares."""
    while node and node.type not in _NAMES:
        if node.type in _AROUND_A_NAME:
            node = field(node, "name")
        elif node.type in ("reference_declarator", "variadic_declarator"):
            node = next(iter(node.named_children), None)
        else:
            node = field(node, "field") or field(node, "declarator")
    return text(node)


def template_arguments(name: Node | None) -> list[Node]:
    while name and name.type in ("qualified_identifier", "field_expression"):
        name = field(name, "name") or field(name, "field")
    is_template = name and name.type.startswith("template_")
    return children(field(name, "arguments")) if is_template else []


def parameters(function: Node) -> list[Node]:
    declarator = field(function, "declarator")
    while declarator and not field(declarator, "parameters"):
        declarator = field(declarator, "declarator") or next(iter(declarator.named_children), None)
    return children(field(declarator, "parameters"))


def template_parameters(definition: Node) -> list[Node]:
    parent = definition.parent
    is_template = parent and parent.type == "template_declaration"
    return children(field(parent, "parameters")) if is_template else []


def parameter_name(parameter: Node) -> str:
    if "type_parameter" in parameter.type:
        return text(field(parameter, "name") or next(iter(parameter.named_children), None))
    return last_name(field(parameter, "declarator"))


def is_constant(declaration: Node) -> bool:
    qualifiers = (text(child) for child in declaration.children if child.type == "type_qualifier")
    return any(word in ("const", "constexpr") for word in qualifiers)


def always_leaves(statement: Node | None) -> bool:
    while statement and statement.type in ("compound_statement", "else_clause", "case_statement"):
        statement = next(reversed(statement.named_children), None)
    if statement is None:
        return False
    return statement.type in _JUMPS or bool(re.match(r"(std::)?(exit|abort) ?\(", text(statement)))


def namespaces_around(node: Node) -> tuple[str, ...]:
    around = [parent for parent, _ in ancestors(node) if parent.type == "namespace_definition"]
    names = (text(field(namespace, "name")) for namespace in reversed(around))
    return tuple(word for name in names for word in re.findall(r"\w+", name))


@lru_cache(maxsize=1024)
def as_arguments(listed: str) -> list[Node] | None:
    """Parse as expressions what the grammar took for types, as it does in `dim3 block(a, b)`."""
    root = Syntax(f"auto _ = _({listed});").root
    call = next(descendants(root, "argument_list"), None)
    return None if call is None or root.has_error else call.named_children
