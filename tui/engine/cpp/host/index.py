"""The functions, types and constants of a translation unit, by name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from tui.engine.cpp.host import nodes
from tui.engine.cpp.host.nodes import STRUCTS, ancestors, children, field, last_name, parameters
from tui.engine.cpp.syntax import Syntax, descendants

if TYPE_CHECKING:
    from tree_sitter import Node

_SCOPES = ("translation_unit", "namespace_definition", "declaration_list", "linkage_specification")
_WRAPPERS = ("template_declaration", "field_declaration_list", "ERROR")
_DECLARATIONS = ("declaration", "field_declaration", "type_definition")
_PARTS_OF_A_NAME = ("qualified_identifier", "template_function", "template_method")


class Declared(NamedTuple):
    declaration: Node
    declarator: Node  # the same, for an enumerator, an alias, a struct or a function


class Local(NamedTuple):
    found: Declared
    way_out: Sequence[tuple[Node, Node]]  # the nodes from its use up to its scope, as `ancestors`


class OfTemplate(NamedTuple):
    owner: Node
    position: int


def declared_by(statement: Node) -> Iterator[tuple[str, Declared]]:
    """List the names that one statement or member brings into its scope."""
    kind = field(statement, "type") if statement.type in _DECLARATIONS else statement
    if statement.type in _DECLARATIONS:
        for declarator in statement.children_by_field_name("declarator"):
            yield last_name(declarator), Declared(statement, declarator)
    if kind and kind.type == "enum_specifier":
        for enumerator in children(field(kind, "body")):
            yield last_name(field(enumerator, "name")), Declared(enumerator, enumerator)
    elif kind and (
        kind.type == "alias_declaration" or (kind.type in STRUCTS and field(kind, "body"))
    ):
        yield last_name(field(kind, "name")), Declared(kind, kind)
    elif statement.type == "template_declaration":
        yield from declared_by(statement.named_children[-1])


class Index:
    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self.globals: dict[str, list[Declared]] = defaultdict(list)
        self.functions: dict[str, list[Node]] = defaultdict(list)  # with a body, methods included
        self.prototypes: dict[str, list[Node]] = defaultdict(list)
        self.callers, self.meaning = cache(self._callers), cache(self._meaning)
        self.returns = cache(lambda body: list(descendants(body, "return_statement")))
        self.steps = 0  # that evaluators have taken
        self.mentions = cache(lambda name, start, end: list(syntax.uses(name, start, end)))
        self._visible = cache(lambda *place: dict(reversed(list(_declared_in(*place)))))
        pending = [(syntax.root, True)]
        while pending:
            node, is_global = pending.pop()
            if node.type == "function_definition":
                self.functions[last_name(field(node, "declarator"))].append(node)
            elif node.type in (*_SCOPES, *_WRAPPERS):
                pending += ((child, is_global) for child in node.named_children)
            else:
                for name, found in declared_by(node):
                    if found.declaration.type in STRUCTS and (
                        body := field(found.declaration, "body")
                    ):
                        pending.append((body, False))
                    if _is_prototype(found):
                        self.prototypes[name].append(found.declaration)
                    elif is_global:
                        self.globals[name].append(found)

    def _meaning(self, name: str, at: Node) -> Local | OfTemplate | None:
        way_out = []
        for parent, child in ancestors(at):
            way_out.append((parent, child))
            if found := self._visible(parent, child).get(name):
                return Local(found, way_out)
            if parent.type in ("function_definition", *STRUCTS):
                names = list(map(nodes.parameter_name, nodes.template_parameters(parent)))
                if name in names:
                    return OfTemplate(parent, names.index(name))
        return None

    def overloads(self, name: str, count: int) -> list[Node]:
        """List the definitions that take so many arguments."""
        return [found for found in self.functions.get(name, ()) if _takes(found, count)]

    def struct_named(self, name: str) -> Node | None:
        """Find the one definition. A template that is specialised has several."""
        kinds = (
            field(found.declaration, "type") or found.declaration
            for found in self.globals.get(name, ())
        )
        structs = {kind for kind in kinds if kind.type in STRUCTS and field(kind, "body")}
        return structs.pop() if len(structs) == 1 else None

    def _callers(self, function: Node) -> list[Node | None]:
        """List its calls, and None if there may be others, as when its address is taken."""
        name, calls, has_others = (
            last_name(field(function, "declarator")),
            list["Node | None"](),
            False,
        )
        for use in self.syntax.uses(name) if name else ():
            user, whole = next(
                (
                    (parent, child)
                    for parent, child in ancestors(use)
                    if not (parent.type in _PARTS_OF_A_NAME or field(parent, "field") == child)
                ),
                (use, use),
            )
            if user.type == "call_expression" and field(user, "function") == whole:
                fitting = self.overloads(name, len(children(field(user, "arguments"))))
                has_others |= function in fitting and len(fitting) > 1
                if fitting == [function]:
                    calls.append(user)
            elif user.type != "function_declarator":
                has_others = True
        return [*calls, None] if has_others and calls else calls


def _is_prototype(found: Declared) -> bool:
    """`const dim3 block(X, Y);` reads as one too, but no function returns a constant dim3."""
    declarator: Node | None = found.declarator
    while declarator and declarator.type == "pointer_declarator":
        declarator = field(declarator, "declarator")
    is_block = last_name(field(found.declaration, "type")) == "dim3"
    return bool(declarator and declarator.type == "function_declarator") and not is_block


def _takes(function: Node, count: int) -> bool:
    kinds = [parameter.type for parameter in parameters(function)]
    is_variadic = "variadic_parameter_declaration" in kinds
    return kinds.count("parameter_declaration") <= count and (is_variadic or count <= len(kinds))


def _declared_in(parent: Node, child: Node) -> Iterator[tuple[str, Declared]]:
    """List what a node declares that its child can see, the nearest first."""
    if parent.type in ("function_definition", "lambda_expression"):
        if child != field(parent, "declarator") and child != field(parent, "type"):
            for parameter in nodes.parameters(parent):
                yield nodes.parameter_name(parameter), Declared(parameter, parameter)
    elif parent.type == "for_range_loop":
        if child == field(parent, "body") and (declarator := field(parent, "declarator")):
            yield last_name(declarator), Declared(parent, declarator)
    elif parent.type == "field_declaration_list":
        for member in parent.named_children:
            yield from declared_by(member)
    elif parent.type in ("compound_statement", "case_statement", "for_statement", "declaration"):
        for statement in reversed(
            [parent] if parent.type == "declaration" else parent.named_children
        ):
            for name, found in (
                declared_by(statement) if statement.start_byte < child.start_byte else ()
            ):
                if found.declarator.end_byte <= child.start_byte:
                    yield name, found
