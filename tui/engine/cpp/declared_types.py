"""What the source declares of its structs and its device variables."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from tui.engine.cpp.preprocessor import preprocessed
from tui.engine.cpp.syntax import Syntax, Variable, syntax_of

if TYPE_CHECKING:
    from tree_sitter import Node

_NOT_A_TYPE = r"<.*>|\b(?:const|volatile|struct|__\w+__)\b"
_STRUCTS = ("struct_specifier", "class_specifier")


class Member(NamedTuple):
    name: str
    type: str  # with a star, if it is a pointer
    extents: str = ""  # as in [3][N]

    def __str__(self) -> str:
        return f"{self.type} {self.name}{self.extents}"


def members_of(type_text: str, text: str) -> list[Member]:
    """List a struct's members. Empty unless the source has one of that name, of plain members."""
    words = re.findall(r"\w+", re.sub(_NOT_A_TYPE, " ", type_text))
    if not words or words[-1] not in text:
        return []
    syntax = syntax_of(text)
    structs = filter(None, map(_struct_named, syntax.uses(words[-1])))
    layouts = {tuple(_members(text, struct)) for struct in structs}
    return list(layouts.pop()) if len(layouts) == 1 else []


def _struct_named(name: Node) -> Node | None:
    """Find the struct that this mention defines, directly or through a typedef."""
    owner = name.parent
    if owner and owner.type == "type_definition":
        owner = owner.child_by_field_name("type")
    return owner if owner and owner.type in _STRUCTS and owner.child_by_field_name("body") else None


def _members(text: str, struct: Node) -> list[Member]:
    syntax, body = syntax_of(text), struct.child_by_field_name("body")
    has_base = any(child.type == "base_class_clause" for child in struct.children)
    if body is None or has_base or preprocessed(text).has_branches(*body.byte_range):
        return []
    members = []
    for field in body.named_children:
        kind = field.child_by_field_name("type")
        if field.is_error or (field.has_error and not field.child_by_field_name("body")):
            return []
        if field.type != "field_declaration" or "static" in map(syntax.text, field.children):
            continue
        is_nested = kind and kind.type != "enum_specifier" and kind.child_by_field_name("body")
        if is_nested or any(child.type == "bitfield_clause" for child in field.children):
            return []
        members += [_member(syntax, v) for v in syntax.variables(field) if not v.is_function]
    return members


def _member(syntax: Syntax, variable: Variable) -> Member:
    extents = "".join(f"[{syntax.text(extent)}]" for extent in variable.extents)
    return Member(variable.name, variable.type + "*" * variable.stars, extents)


def _variables(text: str, keyword: str) -> list[Member]:
    syntax = syntax_of(text)
    declared = (v for node in syntax.declarations_with(keyword) for v in syntax.variables(node))
    return [_member(syntax, variable) for variable in declared if not variable.is_function]


def variable_type(name: str, text: str) -> str:
    """Find the type of a device variable, or of its elements. Empty if it is in doubt."""
    variables = _variables(text, "__constant__|__device__|__managed__")
    kinds = {variable.type for variable in variables if variable.name == name}
    return kinds.pop() if len(kinds) == 1 else ""


def constant_variables(text: str) -> list[Member]:
    """List the `__constant__` variables that have no initialiser."""
    syntax = syntax_of(text)
    return [
        _member(syntax, variable)
        for node in syntax.declarations_with("__constant__")
        if not any(child.type == "init_declarator" for child in node.children)
        for variable in syntax.variables(node)
    ]
